"""The Data page: its tabs, and the export."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from firmgraph.api import Graph
from firmgraph.tables.writers import WRITERS
from firmgraph.ui import widgets
from firmgraph.ui.screens import (
    data_annual_reports,
    data_answers,
    data_by_hand,
    data_fetch,
    data_imports,
    data_review,
    data_upload,
)


def show(graph: Graph) -> None:
    totals = graph.totals()
    st.caption(" · ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items()))
    sections = {
        "Load files": data_upload.show,
        data_fetch.TITLE: data_fetch.show,
        "Annual reports": data_annual_reports.show,
        "Review": data_review.show,
        "Past answers": data_answers.show,
        "By hand": data_by_hand.show,
        "Imports": data_imports.show,
        "Export": _show_export,
    }
    tabs = st.tabs(list(sections), on_change="rerun", key="section")
    for tab, show_section in zip(tabs, sections.values(), strict=True):
        with tab, widgets.errors_shown_inline():
            if tab.open:
                show_section(graph)
            elif show_section is data_upload.show:
                data_upload.keep_while_closed(graph)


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
