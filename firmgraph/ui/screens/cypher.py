"""The named queries as forms, and any read-only Cypher."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph, NamedQuery
from firmgraph.ui import canvas, parts
from firmgraph.ui.free_picture import MAX_FIRMS, with_known_links
from firmgraph.ui.text import literal, spelled

SECONDS = 15
ROWS = 10_000
EXAMPLE = "MATCH (a:Firm)-[:SUPPLIES]->(b:Firm)\nRETURN a, b LIMIT 25"
FIRM_COLUMNS = r"(.*[._])?id|firm(_[ab])?|next_firm|supplier|customer|neighbour|candidate|via"


def show(graph: Graph) -> None:
    asking, answering = st.columns([4, 8], gap="large")
    with asking:
        way = st.segmented_control(
            "Way",
            ["Named query", "Editor"],
            default="Named query",
            required=True,
            label_visibility="collapsed",
        )
        asked = _editor() if way == "Editor" else _form(graph)
    with answering, parts.saying_why():
        if asked:
            _results(graph, graph.query(*asked, timeout=SECONDS, max_rows=ROWS), asked[1])
        else:
            st.info(
                "Write a query and run it."
                if way == "Editor"
                else "Fill in the form to see the answer."
            )


def _editor() -> tuple[str, dict[str, Any]] | None:
    with st.form("editor", border=False):
        text = st.text_area("Cypher", EXAMPLE, height=260, key="cypher")
        if st.form_submit_button("Run", type="primary"):
            st.session_state.ran = text
    st.html("<style>.st-key-cypher textarea { font-family: monospace; font-size: .85rem }</style>")
    st.caption(f"It can only read, for at most {SECONDS} seconds and {ROWS:,} rows.")
    return (st.session_state.ran, {}) if "ran" in st.session_state else None


def _form(graph: Graph) -> tuple[str, dict[str, Any]] | None:
    names = graph.named_queries()["query"].tolist()
    query = graph.named_query(st.selectbox("Query", names, names.index("tier_suppliers"), spelled))
    st.caption(literal(query.summary))
    given = {name: _field(graph, query, name) for name in query.defaults}
    with st.expander("Its Cypher"):
        st.code(query.text, "cypher")
    return None if None in given.values() else (query.name, given)


def _field(graph: Graph, query: NamedQuery, name: str) -> Any:
    default, label, key = query.defaults[name], spelled(name), f"{query.name} {name}"
    if default is None:
        return parts.firm_picker(graph, label, f"cypher {name}")
    if choices := query.choices.get(name):
        return st.selectbox(label, choices, choices.index(default), key=key)
    if isinstance(default, str):
        return st.text_input(label, default, key=key)
    return st.number_input(label, type(default)(0), value=default, key=key)


def _results(graph: Graph, table: pd.DataFrame, given: dict[str, Any]) -> None:
    if table.empty:
        st.info("The query gave no rows.")
        return
    as_table, as_graph = st.tabs(["Table", "Graph"], on_change="rerun")
    with as_table:
        st.caption(f"{len(table):,} rows")
        parts.grid(table)
        parts.downloads(table, "query")
    if as_graph.open:
        asked = [value for name, value in given.items() if name.startswith("firm")]
        picture = with_known_links(graph, [*asked, *_firms_in(table)], "The firms in the result")
        with as_graph:
            if picture.network.nodes:
                st.caption(
                    f"Up to {MAX_FIRMS} firms of the result, with the known links between them."
                )
                canvas.show(picture, "result")
            else:
                st.info("Return firms, paths or ids to see them drawn.")


def _firms_in(table: pd.DataFrame) -> Iterator[str]:
    def found(value: Any, is_id: bool) -> Iterator[str]:
        if isinstance(value, list):
            yield from (id_ for item in value[:MAX_FIRMS] for id_ in found(item, is_id))
        elif isinstance(value, dict):
            yield from found(value.get("id"), True)
        elif is_id and isinstance(value, str):
            yield value

    of_ids = table.columns.str.fullmatch(FIRM_COLUMNS, case=False)
    for row in table.head(5 * MAX_FIRMS).to_numpy():
        for value, is_id in zip(row, of_ids, strict=True):
            yield from found(value, bool(is_id))
