"""Loading, replacing and removing watch lists."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.api import Graph
from firmgraph.ui import actions, widgets
from firmgraph.ui.text import escape_markdown, format_time
from firmgraph.ui.uploads import temporary_files


def show(graph: Graph, lists: pd.DataFrame) -> None:
    for record in widgets.records(lists):
        _show_list(graph, record)
    with st.form("new list"):
        uploads = st.file_uploader(
            "A table or a list of names. For OFAC's list, SDN.CSV, ALT.CSV and ADD.CSV together",
            accept_multiple_files=True,
        )
        left, right = st.columns(2)
        name = left.text_input("Name of the list", placeholder="That of its first file")
        column = right.text_input("Column of names", placeholder="Automatic")
        is_submitted = st.form_submit_button("Load list", type="primary")
    if is_submitted and not uploads:
        st.error("Choose the list's file first.")
    elif is_submitted:
        name = " ".join(name.split()) or uploads[0].name.partition(".")[0]
        is_loaded = name in lists["list"].tolist()
        load = partial(_load, graph, name, uploads, column.strip() or None, is_loaded)
        if is_loaded:
            note = "What was confirmed or dismissed stays so."
            actions.confirm(f"Replace “{name}”?", "Replace it", f"Replacing “{name}”", load, note)
        else:
            actions.start(f"Loading “{name}”", load, [upload.file_id for upload in uploads])
            st.rerun()


def _load(
    graph: Graph, name: str, uploads: list[UploadedFile], column: str | None, replace: bool
) -> str:
    with temporary_files(uploads) as files:
        (added,) = widgets.records(
            graph.watch.add(name, *files, replace=replace, name_column=column)
        )
    return f"Loaded “{name}”. {_counts(added)} {added['notes']}".strip()


def _counts(record: dict[Any, Any]) -> str:
    return (
        f"Entries: {record['entries']:,}. Marked firms: {record['marked']:,}. "
        f"Near matches: {record['near']:,}."
    )


def _show_list(graph: Graph, record: dict[Any, Any]) -> None:
    name = record["list"]

    def remove() -> str:
        graph.watch.remove(name)
        return f"Removed “{name}”."

    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            source = f"{record['file']} · {format_time(record['loaded'])}"
            st.markdown(f"**{escape_markdown(name)}** · {escape_markdown(source)}", width="stretch")
            wants_removal = st.button("Remove", key=f"remove {name}")
        st.text(f"{_counts(record)} {record['notes']}".strip())
    if wants_removal:
        note = "Its firms lose their marks."
        actions.confirm(f"Remove “{name}”?", "Remove it", f"Removing “{name}”", remove, note)
