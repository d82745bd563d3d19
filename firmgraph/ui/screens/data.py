"""What goes into the graph, and what comes out of it."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.tables.writers import WRITERS
from firmgraph.ui import parts
from firmgraph.ui.screens import data_by_hand, data_upload
from firmgraph.ui.text import literal, verb

SHOWN = 20
VERBS = {MATCH: "is the same firm as"} | {relation: verb(relation) for relation in Relation}


def show(graph: Graph) -> None:
    totals = graph.totals()
    st.caption(" · ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items()))
    sections = {
        "Load files": data_upload.tables,
        "Annual reports": data_upload.reports,
        "Review": _review,
        "By hand": data_by_hand.show,
        "Imports": _imports,
        "Export": _export,
    }
    for tab, section in zip(
        st.tabs(list(sections), on_change="rerun", key="section"), sections.values(), strict=True
    ):
        if tab.open:
            with tab, parts.saying_why():
                section(graph)


def _review(graph: Graph) -> None:
    waiting = graph.reviews()
    if waiting.empty:
        st.info("Nothing waits. Doubtful name matches and links found in annual reports come here.")
        return
    st.caption(f"{len(waiting):,} to review. Each answer is remembered.")
    for asked in waiting.head(SHOWN).fillna("").to_dict("records"):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xsmall"):
                first, second = literal(asked["name_a"]), literal(asked["name_b"])
                st.markdown(f"**{first}** {VERBS.get(asked['kind'], 'and')} **{second}**")
                evidence = asked["evidence"] if asked["kind"] == MATCH else f"“{asked['evidence']}”"
                st.text(f"{evidence} ({asked['file']})")
            for label, accept in (("Accept", True), ("Reject", False)):
                if st.button(label, f"{label} {asked['review']}"):
                    graph.decide(asked["review"], accept=accept)
                    st.rerun()


def _imports(graph: Graph) -> None:
    loaded = graph.imports()[::-1]
    if loaded.empty:
        st.info("Nothing has been loaded yet.")
        return
    text = st.text_input("Find an import", placeholder="Part of its name", width=360)
    found = loaded[loaded["file"].str.contains(text, case=False, regex=False)]
    for one in found.head(SHOWN).fillna(0).to_dict("records"):
        _import(graph, one)
    if len(found) > SHOWN:
        st.caption(f"The latest {SHOWN} of {len(found):,}.")


def _import(graph: Graph, one: dict[Any, Any]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        state = "" if one["state"] == "done" else " · :red[interrupted: load it again, or undo it]"
        when = one["loaded"][:16].replace("T", " ")
        st.markdown(
            f"**{literal(one['file'])}** "
            f":gray[{one['kind']} · {one['rows']:,.0f} rows · {when} UTC]{state}",
            width="stretch",
        )
        with st.popover("Undo"):
            st.caption("What other imports also state will stay.")
            if st.button("Take this import back", f"undo {one['import']}", type="primary"):
                with parts.working("Undoing"):
                    graph.undo(one["import"])
                st.rerun()


def _export(graph: Graph) -> None:
    def zipped() -> bytes:
        with TemporaryDirectory() as folder:
            graph.export(Path(folder, "graph"), form)
            archive = shutil.make_archive(str(Path(folder, "export")), "zip", Path(folder, "graph"))
            return Path(archive).read_bytes()

    st.caption(
        "Firms, links, gold, votes and decisions, in files that load back. With GraphML for Gephi."
    )
    form = st.radio("Tables as", list(WRITERS), horizontal=True)
    st.download_button(
        "Download everything",
        zipped,
        "firmgraph.zip",
        icon=":material/download:",
        on_click="ignore",
    )
