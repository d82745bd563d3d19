"""Uploading annual reports to be read."""

from pathlib import Path

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.ui import actions, widgets
from firmgraph.ui.text import short_list
from firmgraph.ui.uploads import temporary_files


def show(graph: Graph) -> None:
    # The result of each reading. Their number is in the uploader's key, so each empties it.
    readings: list[pd.DataFrame] = st.session_state.setdefault("readings", [])
    uploads = st.file_uploader(
        "Annual reports as HTML, text or PDF",
        accept_multiple_files=True,
        key=f"reports {len(readings)}",
    )
    st.caption("Each report describes its firm, and the links that it names go to Review.")
    if not uploads:
        for table in readings[-1:]:
            widgets.show_table(table[["file", "firm", "to_review", "description"]])
        return
    firm = None
    if len(uploads) == 1:
        firm = widgets.firm_picker(graph, "Whose it is, if its cover does not say", "report firm")
    names = short_list([upload.name for upload in uploads])

    def read() -> str:
        with temporary_files(uploads) as files:
            table = graph.read_reports(*files, firm=firm)
        readings.append(table.assign(file=[Path(file).name for file in table["file"]]))
        return f"Read {names}. Links to review: {table['to_review'].sum():,}."

    inputs = [upload.file_id for upload in uploads]
    st.button(
        "Read", type="primary", on_click=actions.start, args=(f"Reading {names}", read, inputs)
    )
