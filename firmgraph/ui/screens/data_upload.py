"""Loading files: a card for each sheet or file, with what loading would do or has done."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from firmgraph.api import Graph, Report
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError
from firmgraph.ui import actions, widgets
from firmgraph.ui.advice import for_a_past_load, in_page_terms
from firmgraph.ui.screens.data_mapping import ask_options
from firmgraph.ui.screens.data_replaces import ask_replaces, show_ended
from firmgraph.ui.screens.data_report import describe_counts, show_outcome
from firmgraph.ui.text import escape_markdown, short_list
from firmgraph.ui.uploads import temporary_files

# With more tables than this, their first rows start folded.
MAX_UNFOLDED = 2

Row = dict[Any, Any]


@dataclass
class _Plan:
    """The tables as the user has set them. Both dicts are by a table's name."""

    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Where on the page the outcome of each goes.
    slots: dict[str, DeltaGenerator] = field(default_factory=dict)
    # Where its choice of an import to replace goes, and that choice's key.
    replacing: dict[str, tuple[DeltaGenerator, str]] = field(default_factory=dict)
    is_complete: bool = True


def keep_while_closed(graph: Graph) -> None:
    """Draw the uploads and their settings unseen, since Streamlit forgets a widget that is not."""
    if st.session_state.get(_uploader_key()):
        show(graph, is_open=False)


def _loads() -> list[Report]:
    loads: list[Report] = st.session_state.setdefault("loads", [])
    return loads


def _uploader_key() -> str:
    # Each load gives a new key, and so empties the uploader.
    return f"tables {len(_loads())}"


def show(graph: Graph, is_open: bool = True) -> None:
    loads, uploader = _loads(), _uploader_key()
    uploads = st.file_uploader(
        "CSV, Excel, Parquet, JSON or zip. FactSet, Compustat and CSMAR exports load as they are.",
        accept_multiple_files=True,
        key=uploader,
    )
    if not uploads:
        st.session_state.pop("previews", None)
        for report in loads[-1:]:
            _show_last_load(report)
        return
    # Above the cards, since a zip file or a workbook may have many.
    controls = st.container(horizontal=True, vertical_alignment="center")
    button_slot, problem_slot = controls.container(width="content"), st.container()
    plan = _Plan()
    with temporary_files(uploads) as files:
        for upload, file in zip(uploads, files, strict=True):
            _ask_about_file(graph, plan, file, upload.file_id, len(files))
    if plan.is_complete and is_open:
        with controls:
            _note_kinds(graph, uploads, plan)
    _ask_what_is_replaced(graph, plan)
    if not is_open:
        return
    rows = []
    if plan.is_complete:
        with controls:
            result = _dry_run(graph, uploads, plan)
        with problem_slot:
            rows = _show_dry_run(result, plan)
    names = short_list([file.name for file in files])
    checked = _settings(uploader, uploads)

    def load() -> str:
        try:
            with temporary_files(uploads) as copies:
                report = graph.ingest(*copies, tables=plan.options)
        except InputError as error:
            raise InputError(in_page_terms(str(error), has_settings=True)) from error
        loads.append(report)
        return _summary(names, report)

    def start() -> None:
        # The button can be clicked while a change of the settings is still being checked.
        now = _settings(uploader, uploads)
        if all(now.get(key, value) == value for key, value in checked.items()):
            actions.start(f"Loading {names}", load, checked)
        else:
            st.toast("Nothing is loaded yet, as the settings have just changed. Press Load again.")

    count = sum(bool(row["layout"]) for row in rows)
    button_slot.button("Load", type="primary", disabled=not count, on_click=start)
    if rows:
        colour = "gray" if count == len(rows) else "orange"
        controls.markdown(f":{colour}[{count:,} of {counted(len(rows), 'table')} would be loaded.]")
    elif not plan.is_complete:
        controls.markdown(":orange[A file or a setting below needs your attention first.]")


def _settings(uploader: str, uploads: Sequence[UploadedFile]) -> dict[str, Any]:
    """The values of the uploader and of the widgets on the cards, whose keys have a file's id."""
    state = st.session_state
    keys = [key for key in map(str, state) if any(upload.file_id in key for upload in uploads)]
    ids = [upload.file_id for upload in state.get(uploader) or uploads]
    return {uploader: ids} | {key: state[key] for key in keys}


def _ask_about_file(graph: Graph, plan: _Plan, file: Path, key: str, file_count: int) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.markdown(f"##### {escape_markdown(file.name)}", width="stretch", anchors=False)
            encoding = None
            if not file.suffix.lower().startswith((".xls", ".parquet")):
                encoding = st.text_input(
                    "Encoding", placeholder="Automatic", key=f"encoding {key}", width=160
                ).strip()
        if encoding:
            plan.options.setdefault(file.name, {})["encoding"] = encoding
        try:
            tops = _previews(graph, file, key, encoding or None)
            if not tops:
                raise InputError(f"{file.name} is empty.")
        except InputError as error:
            problem = str(error).replace(str(file), file.name)
            _show_problem(problem + " To load the others, remove it above." * (file_count > 1))
            plan.is_complete = False
            return
        for name, top in tops.items():
            with st.container(border=name != file.name):
                if name != file.name:
                    st.markdown(f"**{escape_markdown(name)}**")
                if name in plan.slots:
                    st.caption("It has the settings of the table of this name above.")
                    continue
                plan.replacing[name] = st.container(), f"{key} {name}"
                unfolded = len(tops) * file_count <= MAX_UNFOLDED
                try:
                    options = ask_options(graph, top, f"{key} {name}", unfolded)
                    plan.options.setdefault(name, {}).update(options)
                except InputError as error:
                    st.info(escape_markdown(str(error)))
                    plan.is_complete = False
                plan.slots[name] = st.container(gap="xsmall")


def _note_kinds(graph: Graph, uploads: Sequence[UploadedFile], plan: _Plan) -> None:
    """Find out what each table holds, which decides the imports that it could replace."""
    result = _dry_run(graph, uploads, plan)
    if isinstance(result, Report):
        files = result.files.dropna(subset="kind")
        st.session_state["kinds"] = {Path(f).name: k for f, k in files[["file", "kind"]].to_numpy()}


def _ask_what_is_replaced(graph: Graph, plan: _Plan) -> None:
    kinds = st.session_state.get("kinds", {})
    for name, (slot, key) in plan.replacing.items():
        if name in kinds and name in plan.options:
            with slot:
                plan.options[name] |= ask_replaces(graph, name, kinds[name], key)


def _previews(graph: Graph, file: Path, key: str, encoding: str | None) -> dict[str, pd.DataFrame]:
    cache: dict[Any, dict[str, pd.DataFrame]] = st.session_state.setdefault("previews", {})
    if (key, encoding) not in cache:
        cache[key, encoding] = graph.previews(file, encoding)
    return cache[key, encoding]


def _dry_run(graph: Graph, uploads: Sequence[UploadedFile], plan: _Plan) -> Report | str:
    """What loading would do, or why it cannot. It reads every row, so the result is kept."""
    inputs = [upload.file_id for upload in uploads], deepcopy(plan.options), widgets.revision(graph)
    result: Report | str
    # A table is checked as it is, and again once it is to replace an import.
    is_replacing = any("replaces" in options for options in plan.options.values())
    checked_inputs, result = st.session_state.get(f"dry run {is_replacing}", (None, ""))
    if checked_inputs != inputs:
        try:
            with temporary_files(uploads) as files, widgets.progress_indicator("Checking"):
                result = graph.ingest(*files, dry_run=True, tables=plan.options)
        except InputError as error:
            result = str(error)
        st.session_state[f"dry run {is_replacing}"] = inputs, result
    return result


def _show_dry_run(result: Report | str, plan: _Plan) -> list[Row]:
    """Show on each table's card what loading would do, and return the rows of that report."""
    if isinstance(result, str):
        _show_problem(result)
        return []
    rows = widgets.records(result.files)
    for index, row in enumerate(rows):
        name = Path(row["file"]).name
        with plan.slots.get(name) or st.container():
            if row["layout"]:
                st.caption("What loading would do")
                show_outcome(row, f"dry run {index}")
                show_ended(result, row, "Links that would end", str(index + 1))
            elif not plan.options.get(name, {}).get("skip"):
                _show_left_out(row, "will not be loaded", in_page_terms(row["notes"], True))
    return rows


def _show_last_load(report: Report) -> None:
    st.markdown("**The last load** :gray[· each loaded table's report stays under Imports]")
    for index, row in enumerate(widgets.records(report.files)):
        if row["layout"]:
            with st.container(border=True, gap="xsmall"):
                st.markdown(f"**{escape_markdown(Path(row['file']).name)}**")
                show_outcome(row, f"loaded {index}")
                show_ended(report, row, "Links that ended", str(index + 1))
                if row["replaces"]:
                    page, address = st.session_state.pages["changes"], {"until": row["import"]}
                    st.page_link(page, label="See what changed", query_params=address)
        else:
            _show_left_out(row, "was not loaded", for_a_past_load(row["notes"]))


def _summary(names: str, report: Report) -> str:
    files = report.files
    counts = describe_counts(files[[*report.count_columns, "ended"]].sum().to_dict())
    if not files[["added", "updated", "unchanged", "new_firms"]].to_numpy().any():
        return f"Nothing of {names} was stored: {counts}."
    left_out = [Path(file).name for file in files["file"][files["layout"].isna()]]
    return f"Loaded {names}: {counts}." + (
        f" Left out: {short_list(left_out)}." if left_out else ""
    )


def _show_left_out(row: Row, verdict: str, cause: str) -> None:
    st.warning(escape_markdown(f"{Path(row['file']).name} {verdict}. {cause}"))


def _show_problem(message: str) -> None:
    st.error(escape_markdown(in_page_terms(message, has_settings=True)))
