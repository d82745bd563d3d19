"""The loaded tables and the corrections, each with its report, and taking one back."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.wording import counted
from firmgraph.ui import actions, widgets
from firmgraph.ui.screens.data_report import show_outcome
from firmgraph.ui.text import escape_markdown, format_time, name_with_id


def show(graph: Graph) -> None:
    newest_first = graph.imports()[::-1]
    if newest_first.empty:
        st.info("Nothing has been loaded yet.")
        return
    text = st.text_input("Find an import", placeholder="Part of its name or id", width=360)
    owners = widgets.records(graph.firms(newest_first["owner"].dropna()))
    titles = {firm["id"]: name_with_id(firm) for firm in owners}
    newest_first = newest_first.assign(owner=[titles.get(o, o) for o in newest_first["owner"]])
    matches = widgets.rows_containing(newest_first, ["file", "import", "kind", "owner"], text)
    successors = {record["replaces"]: record for record in widgets.records(newest_first)}
    if matches.empty:
        st.caption("No import matches.")
    for record in widgets.records(widgets.one_page(matches, "imports page")):
        _show_import(graph, record, successors.get(record["import"]))


def _show_import(graph: Graph, record: dict[Any, Any], successor: dict[Any, Any] | None) -> None:
    id_, name = record["import"], record["file"]
    is_correction = record["kind"].startswith("correction")
    facts = ["correction"] if is_correction else []
    if record["rows"] is not None and not is_correction:
        facts.append(counted(record["rows"] + (record["rejected"] or 0), "row"))
    if record["owner"]:
        facts.append(f"list of {record['owner']}")
    if successor:
        facts.append(f"replaced by {successor['file']} as of {successor['as_of']}")
    details = " · ".join([*facts, format_time(record["loaded"]), f"id {id_}"])
    with st.container(border=True, key=f"import-{id_}", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(
                f"**{escape_markdown(name)}** :gray[· {escape_markdown(details)}]", width="stretch"
            )
            wants_undo = st.button("Undo", key=f"undo {id_}")
        if record["state"] != "done":
            st.markdown(":red[Not finished. Unless it is still running, repeat it or undo it.]")
        show_outcome(record, id_)
    if wants_undo:
        actions.confirm(
            f"Take back “{name}”?",
            "Take it back",
            f"Taking back “{name}” (id {id_})",
            lambda: f"Took back “{graph.undo(id_)}” (id {id_}).",
            note="What other imports also state will stay.",
            targets=[details],
        )
