"""The named queries as forms, and any read-only Cypher."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph, NamedQuery
from firmgraph.ui import canvas, widgets
from firmgraph.ui.force_layout import MAX_FIRMS, picture_with_known_links
from firmgraph.ui.text import display_name, escape_markdown

TIMEOUT_SECONDS = 15
MAX_ROWS = 10_000
EXAMPLE = "MATCH (a:Firm)-[:SUPPLIES]->(b:Firm)\nRETURN a, b LIMIT 25"
ID_COLUMN_PATTERN = r"(.*[._])?id|firm(_[ab])?|next_firm|supplier|customer|neighbour|candidate|via"


def show(graph: Graph) -> None:
    input_column, result_column = st.columns([4, 8], gap="large")
    with input_column:
        mode = st.segmented_control(
            "Way",
            ["Named query", "Editor"],
            default="Named query",
            required=True,
            label_visibility="collapsed",
        )
        request = _query_editor() if mode == "Editor" else _named_query_form(graph)
    with result_column, widgets.errors_shown_inline():
        if request:
            query, parameters = request
            table = graph.query(query, parameters, timeout=TIMEOUT_SECONDS, max_rows=MAX_ROWS)
            _show_results(graph, table, parameters)
        elif mode == "Editor":
            st.info("Write a query and run it.")
        else:
            st.info("Fill in the form to see the answer.")


def _query_editor() -> tuple[str, dict[str, Any]] | None:
    """Show the editor, and return the last query that was run, with no parameters."""
    with st.form("editor", border=False):
        text = st.text_area("Cypher", EXAMPLE, height=260, key="cypher")
        if st.form_submit_button("Run", type="primary"):
            st.session_state.ran = text
    st.html("<style>.st-key-cypher textarea { font-family: monospace; font-size: .85rem }</style>")
    st.caption(f"It can only read, for at most {TIMEOUT_SECONDS} seconds and {MAX_ROWS:,} rows.")
    return (st.session_state.ran, {}) if "ran" in st.session_state else None


def _named_query_form(graph: Graph) -> tuple[str, dict[str, Any]] | None:
    """Show the form, and return the query's name and parameters once they are all filled in."""
    names = graph.named_queries()["query"].tolist()
    selected = st.selectbox(
        "Query", names, index=names.index("tier_suppliers"), format_func=display_name
    )
    query = graph.named_query(selected)
    st.caption(escape_markdown(query.summary))
    parameters = {name: _parameter_input(graph, query, name) for name in query.defaults}
    with st.expander("Its Cypher"):
        st.code(query.text, "cypher")
    return None if None in parameters.values() else (query.name, parameters)


def _parameter_input(graph: Graph, query: NamedQuery, name: str) -> Any:
    """Show a parameter's widget, and return its value. One with no default is a firm."""
    default = query.defaults[name]
    label = display_name(name)
    key = f"{query.name} {name}"
    if default is None:
        return widgets.firm_picker(graph, label, f"cypher {name}")
    if choices := query.choices.get(name):
        return st.selectbox(label, choices, choices.index(default), key=key)
    if isinstance(default, str):
        return st.text_input(label, default, key=key)
    # Streamlit wants the minimum to be of the value's type, int or float.
    return st.number_input(label, min_value=type(default)(0), value=default, key=key)


def _show_results(graph: Graph, table: pd.DataFrame, parameters: dict[str, Any]) -> None:
    if table.empty:
        st.info("The query gave no rows.")
        return
    table_tab, graph_tab = st.tabs(["Table", "Graph"], on_change="rerun")
    with table_tab:
        st.caption(f"{len(table):,} rows")
        widgets.show_table(table)
        widgets.download_buttons(table, "query")
    if graph_tab.open:
        ids = [value for name, value in parameters.items() if name.startswith("firm")]
        ids.extend(_ids_in_table(table))
        picture = picture_with_known_links(graph, ids, "The firms in the result")
        with graph_tab:
            if picture.network.nodes:
                st.caption(
                    f"Up to {MAX_FIRMS} firms of the result, with the known links between them."
                )
                canvas.show(picture, "result")
            else:
                st.info("Return firms, paths or ids to see them drawn.")


def _ids_in_table(table: pd.DataFrame) -> Iterator[str]:
    """What may be firm ids in the first rows: the ids of nodes, and the text in id columns."""
    id_column_mask = table.columns.str.fullmatch(ID_COLUMN_PATTERN, case=False)
    for row in table.head(5 * MAX_FIRMS).to_numpy():
        for value, is_id_column in zip(row, id_column_mask, strict=True):
            yield from _ids_in_value(value, text_is_id=bool(is_id_column))


def _ids_in_value(value: Any, text_is_id: bool) -> Iterator[str]:
    if isinstance(value, list):
        for item in value[:MAX_FIRMS]:
            yield from _ids_in_value(item, text_is_id)
    elif isinstance(value, dict):
        yield from _ids_in_value(value.get("id"), text_is_id=True)
    elif text_is_id and isinstance(value, str):
        yield value
