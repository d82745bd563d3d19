"""Loading, reviewing, editing, undoing and exporting the graph's data."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.tables.writers import WRITERS
from firmgraph.ui import widgets
from firmgraph.ui.screens import data_by_hand, data_upload
from firmgraph.ui.text import escape_markdown, relation_verb

MAX_ITEMS_SHOWN = 20
VERBS = {MATCH: "is the same firm as"} | {
    relation: relation_verb(relation) for relation in Relation
}


def show(graph: Graph) -> None:
    totals = graph.totals()
    st.caption(" · ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items()))
    sections = {
        "Load files": data_upload.show_table_upload,
        "Annual reports": data_upload.show_report_upload,
        "Review": _show_reviews,
        "By hand": data_by_hand.show,
        "Imports": _show_imports,
        "Export": _show_export,
    }
    tabs = st.tabs(list(sections), on_change="rerun", key="section")
    for tab, show_section in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab, widgets.errors_shown_inline():
                show_section(graph)


def _show_reviews(graph: Graph) -> None:
    waiting = graph.reviews()
    if waiting.empty:
        st.info("Nothing waits. Doubtful name matches and links found in annual reports come here.")
        return
    st.caption(f"{len(waiting):,} to review. Each answer is remembered.")
    for review in waiting.head(MAX_ITEMS_SHOWN).fillna("").to_dict("records"):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                name_a = escape_markdown(review["name_a"])
                name_b = escape_markdown(review["name_b"])
                st.markdown(f"**{name_a}** {VERBS.get(review['kind'], 'and')} **{name_b}**")
                evidence = review["evidence"]
                if review["kind"] != MATCH:
                    evidence = f"“{evidence}”"
                st.text(f"{evidence} ({review['file']})")
            for label, accept in (("Accept", True), ("Reject", False)):
                if st.button(label, key=f"{label} {review['review']}"):
                    graph.decide(review["review"], accept=accept)
                    st.rerun()


def _show_imports(graph: Graph) -> None:
    newest_first = graph.imports()[::-1]
    if newest_first.empty:
        st.info("Nothing has been loaded yet.")
        return
    text = st.text_input("Find an import", placeholder="Part of its name", width=360)
    matches = newest_first[newest_first["file"].str.contains(text, case=False, regex=False)]
    for record in matches.head(MAX_ITEMS_SHOWN).fillna(0).to_dict("records"):
        _show_import(graph, record)
    if len(matches) > MAX_ITEMS_SHOWN:
        st.caption(f"The latest {MAX_ITEMS_SHOWN} of {len(matches):,}.")


def _show_import(graph: Graph, record: dict[Any, Any]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        warning = ""
        if record["state"] != "done":
            warning = " · :red[interrupted: load it again, or undo it]"
        loaded_at = record["loaded"][:16].replace("T", " ")
        st.markdown(
            f"**{escape_markdown(record['file'])}** "
            f":gray[{record['kind']} · {record['rows']:,.0f} rows · {loaded_at} UTC]{warning}",
            width="stretch",
        )
        with st.popover("Undo"):
            st.caption("What other imports also state will stay.")
            if st.button("Take this import back", key=f"undo {record['import']}", type="primary"):
                with widgets.progress_indicator("Undoing"):
                    graph.undo(record["import"])
                st.rerun()


def _show_export(graph: Graph) -> None:
    def export_as_zip() -> bytes:
        with TemporaryDirectory() as folder:
            graph.export(Path(folder, "graph"), table_format)
            archive = shutil.make_archive(str(Path(folder, "export")), "zip", Path(folder, "graph"))
            return Path(archive).read_bytes()

    st.caption(
        "Firms, links, gold, votes and decisions, in files that load back. With GraphML for Gephi."
    )
    table_format = st.radio("Tables as", list(WRITERS), horizontal=True)
    st.download_button(
        "Download everything",
        export_as_zip,
        "firmgraph.zip",
        icon=":material/download:",
        on_click="ignore",
    )
