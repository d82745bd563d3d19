"""The named queries as forms, and any read-only Cypher."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import streamlit as st

from firmgraph.api import Graph, NamedQuery
from firmgraph.domain.days import today
from firmgraph.domain.wording import counted, display_name
from firmgraph.ui import canvas, widgets
from firmgraph.ui.as_of import AsOf, as_of_input
from firmgraph.ui.firm_search import chosen_firm
from firmgraph.ui.force_layout import MAX_FIRMS, picture_with_known_links
from firmgraph.ui.query_result import MAX_ROWS, TIMEOUT_SECONDS, QueryResult, run_query
from firmgraph.ui.text import escape_markdown
from firmgraph.ui.view_state import View

EXAMPLE = "MATCH (a:Firm)-[:SUPPLIES]->(b:Firm)\nRETURN a, b LIMIT 25"
MODES = {"named": "Named query", "editor": "Editor"}
TABS = ["Table", "Graph"]
# The view's fields for a query's first and second firm: the id, and the text that was searched.
FIRM_FIELDS = [("firm", "search"), ("other", "other_search")]
# The server hears of typing only when it ends. Until then, the earlier result has to be hidden.
EDITOR_STYLE = """<style>
.st-key-editor textarea { font-family: monospace; font-size: .85rem }
body:has(.st-key-editor [data-testid="InputInstructions"] > *) .st-key-answer { visibility: hidden }
</style>"""


@dataclass(frozen=True)
class CypherView(View):
    mode: str = "named"
    query: str = "tier_suppliers"
    firm: str = ""
    search: str = ""
    other: str = ""
    other_search: str = ""
    # The named query's other parameters, each as name=value.
    options: tuple[str, ...] = ()
    as_of: AsOf = None
    cypher: str = EXAMPLE
    tab: str = TABS[0]

    @property
    def day(self) -> str:
        return str(self.as_of or today())


class Request(NamedTuple):
    query: str
    parameters: dict[str, Any]
    firms: tuple[str, ...] = ()


def show(graph: Graph) -> None:
    names = graph.named_queries()["query"].tolist()
    view = CypherView.current().within(mode=MODES, query=names, tab=TABS)
    if st.session_state.arrived:
        st.session_state.pop("query result", None)
    input_column, result_column = st.columns([4, 8], gap="large")
    with input_column:
        st.segmented_control(
            "Way",
            MODES,
            format_func=MODES.__getitem__,
            required=True,
            label_visibility="collapsed",
            **view.bind("mode"),
        )
        request = _editor(view) if view.mode == "editor" else _named_query_form(graph, view, names)
    with result_column, st.container(key="answer"), widgets.errors_shown_inline():
        if request:
            _show_result(graph, view, request)
        elif view.mode == "editor":
            st.info("Press Run to see the answer to this query.")
        else:
            st.info("Fill in the form to see the answer.")


def _editor(view: CypherView) -> Request | None:
    """Show the editor, and return its query if the user has run that text."""
    # This is kept out of the address, so that a query in someone's link does not run unasked.
    asked: set[str] = st.session_state.setdefault("queries asked", set())

    def run() -> None:
        text = st.session_state[view.key("cypher")]
        asked.add(text)
        st.session_state.pop("query result", None)
        view.go(cypher=text)

    with st.container(key="editor"):
        st.text_area("Cypher", height=260, **view.bind("cypher"))
    st.button("Run", type="primary", on_click=run, shortcut="Ctrl+Enter")
    as_of_input(view)
    st.caption(
        f"A query can only read, for at most {TIMEOUT_SECONDS} seconds and {MAX_ROWS:,} rows. "
        "The date applies to the graph, and to a query that uses `$as_of`."
    )
    st.html(EDITOR_STYLE)
    is_asked = view.cypher in asked and view.cypher.strip()
    return Request(view.cypher, {"as_of": view.day}) if is_asked else None


def _named_query_form(graph: Graph, view: CypherView, names: list[str]) -> Request | None:
    """Show the form, and return the query once its firms are chosen."""
    st.selectbox("Query", names, format_func=display_name, **view.bind("query", options=()))
    query = graph.named_query(view.query)
    st.caption(escape_markdown(query.summary))
    firm_fields = iter(FIRM_FIELDS)
    firms, parameters = {}, {}
    for name, default in query.defaults.items():
        if default is None:
            firms[name] = chosen_firm(graph, view, display_name(name), *next(firm_fields)) or ""
        else:
            parameters[name] = view.day if name == "as_of" else _option_input(view, query, name)
    as_of_input(view)
    if "as_of" not in parameters:
        st.caption("This query takes no date, so the date applies only to the graph.")
    with st.expander("Its Cypher"):
        st.code(query.text, "cypher")
    if not all(firms.values()):
        return None
    return Request(query.name, firms | parameters, tuple(firms.values()))


def _option_input(view: CypherView, query: NamedQuery, name: str) -> Any:
    """Show the widget of one of the view's options, and return the option's value."""
    value = default = query.defaults[name]
    others = tuple(option for option in view.options if not option.startswith(f"{name}="))
    for option in view.options:
        if option not in others:
            with widgets.errors_shown_inline():
                value = query.parse_value(name, option.partition("=")[2])
    label, key = display_name(name), view.key(f"{query.name} {name}")
    if st.session_state.arrived or st.session_state.get(key) != value:
        st.session_state[key] = value

    def on_change() -> None:
        chosen = st.session_state[key]
        view.go(options=others if chosen == default else (*others, f"{name}={chosen}"))

    if choices := query.choices.get(name):
        st.selectbox(label, choices, key=key, on_change=on_change)
    elif isinstance(default, str):
        st.text_input(label, key=key, on_change=on_change)
    else:
        # Streamlit wants the minimum to be of the value's type, int or float.
        st.number_input(label, min_value=type(default)(0), key=key, on_change=on_change)
    return value


def _result(graph: Graph, request: Request) -> QueryResult:
    """The request's result. It is kept, so that a change of tab does not run the query again."""
    key = request, widgets.revision(graph)
    if st.session_state.get("query result", (None,))[0] != key:
        st.session_state["query result"] = key, run_query(graph, request.query, request.parameters)
    result: QueryResult = st.session_state["query result"][1]
    return result


def _show_result(graph: Graph, view: CypherView, request: Request) -> None:
    result = _result(graph, request)
    if result.cut:
        st.warning(result.cut)
    if result.table.empty:
        st.info("The query gave no rows.")
        return
    table_tab, graph_tab = st.tabs(TABS, **view.bind("tab"))
    if view.tab == "Graph":
        with graph_tab:
            _show_graph(graph, [*request.firms, *result.firm_ids()], view.day)
        return
    with table_tab:
        caption = counted(len(result.table), "row")
        if not result.shown.equals(result.downloaded):
            caption += ". Nodes and links are shortened here, and whole in a download."
        st.caption(caption)
        widgets.show_table(result.shown, keep_empty=view.mode == "editor")
        widgets.download_buttons(result.downloaded, "query")


def _show_graph(graph: Graph, possible_ids: list[str], day: str) -> None:
    if not (ids := graph.firms(possible_ids)["id"].tolist()):
        st.info("Return firms, paths or ids to see them drawn.")
        return
    which = f"The first {MAX_FIRMS} of the" if len(ids) > MAX_FIRMS else "The"
    st.caption(
        f"{which} result's {counted(len(ids), 'firm')}, with the known links that hold on {day}."
    )
    picture = picture_with_known_links(graph, ids[:MAX_FIRMS], "The firms in the result", day)
    canvas.show(picture, "result")
