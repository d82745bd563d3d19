"""Uploads: tables with a preview and a choice of columns, and annual reports."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph, Report
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.tables.conventions import CONVENTION_CHOICES
from firmgraph.ui import widgets
from firmgraph.ui.text import display_name, escape_markdown
from firmgraph.ui.uploads import temporary_files

AUTOMATIC = "Tell from the columns"
LIST_OPTIONS = {
    "suppliers_of": "A list of one firm's suppliers",
    "customers_of": "A list of one firm's customers",
}


def _link_fields(relation: Relation) -> list[str]:
    """The fields of a table of links whose columns can be chosen."""
    if relation.spec.typed:
        return [*relation.end_columns, "type", "direction"]
    if relation.symmetric:
        return list(relation.end_columns)
    spec = relation.spec
    return [*relation.end_columns, "start", "end", *spec.shares[:1], *spec.amounts[:1]]


FIELDS: dict[str, list[str]] = {
    Kind.FIRMS: ["id", "name", "description", "industry", "country", "ticker"],
    **{Kind.of(relation): _link_fields(relation) for relation in Relation},
    Kind.ANNOTATIONS: ["firm_a", "firm_b", "opportunity", "strength", "type", "direction"],
    **{option: ["name", "amount"] for option in LIST_OPTIONS},
}
REJECTIONS_SHOWN = 200


def show_table_upload(graph: Graph) -> None:
    _show_last_load()
    uploads = st.file_uploader(
        "CSV, Excel, Parquet or JSON Lines. FactSet, Compustat and CSMAR exports load as they are.",
        accept_multiple_files=True,
        key=f"tables {st.session_state.get('loads', 0)}",
    )
    if not uploads:
        return
    with temporary_files(uploads) as files:
        options = _ask_ingest_options(graph, files)
        inputs = [upload.file_id for upload in uploads], options, graph.totals()
        # A dry run reads every row, so it is not repeated for each click.
        previewed_inputs, report = st.session_state.get("previewed", (None, None))
        if previewed_inputs != inputs:
            with widgets.progress_indicator("Checking"):
                report = graph.ingest(*files, dry_run=True, **options)
                st.session_state.previewed = inputs, report
        st.markdown("**What loading would do**")
        _show_report(report)
        if st.button("Load", type="primary"):
            with widgets.progress_indicator("Loading"):
                st.session_state.loaded = graph.ingest(*files, **options)
            # The count is in the uploader's key, so raising it empties the uploader.
            st.session_state.loads = st.session_state.get("loads", 0) + 1
            st.rerun()


def show_report_upload(graph: Graph) -> None:
    uploads = st.file_uploader("Annual reports as HTML, text or PDF", accept_multiple_files=True)
    st.caption(
        "The language model describes each firm, and the links that a report names go to Review."
    )
    firm = None
    if len(uploads) == 1:
        firm = widgets.firm_picker(graph, "Whose it is, if its cover does not say", "report firm")
    if uploads and st.button("Read", type="primary"):
        with temporary_files(uploads) as files, widgets.progress_indicator("Reading"):
            results = graph.read_reports(*files, firm=firm)
        widgets.show_table(_with_file_names(results)[["file", "to_review", "description"]])


def _ask_ingest_options(graph: Graph, files: list[Path]) -> dict[str, Any]:
    """Show the settings and the first file's preview, and return the options for `ingest`."""
    kind_column, encoding_column, *convention_columns = st.columns([3, 2, 2, 2, 2])
    kind = kind_column.selectbox(
        "The files hold",
        [AUTOMATIC, *FIELDS],
        format_func=lambda choice: LIST_OPTIONS.get(choice) or display_name(choice),
    )
    options: dict[str, Any] = {
        "encoding": encoding_column.text_input("Encoding", placeholder="Automatic") or None
    }
    for column, (name, choices) in zip(convention_columns, CONVENTION_CHOICES.items(), strict=True):
        options[name] = column.selectbox(
            display_name(name),
            choices,
            index=None,
            format_func=display_name,
            placeholder="Automatic",
        )
    preview = graph.preview(files[0], options["encoding"])
    st.dataframe(preview, hide_index=True)
    if kind == AUTOMATIC:
        return options
    selected = {
        field: column.selectbox(
            display_name(field),
            preview.columns,
            index=None,
            placeholder="Automatic",
            key=f"column {field}",
        )
        for column, field in zip(st.columns(6), FIELDS[kind], strict=False)
    }
    options["columns"] = {field: column for field, column in selected.items() if column}
    if kind not in LIST_OPTIONS:
        return options | {"kind": kind}
    owner = st.text_input("That firm's name or id").strip()
    if not owner:
        raise InputError("Say whose list it is.")
    return options | {kind: owner}


def _show_last_load() -> None:
    """Show the report of a load that has just ended, once."""
    report = st.session_state.pop("loaded", None)
    if report:
        added, updated, to_review = report.files[["added", "updated", "to_review"]].sum()
        st.success(
            f"Loaded: {added:,} added and {updated:,} updated. "
            + (f"{to_review:,} wait under Review." if to_review else "")
        )
        _show_report(report)


def _show_report(report: Report) -> None:
    widgets.show_table(
        _with_file_names(report.files)[
            ["file", "kind", "layout", *report.count_columns, "encoding", "names"]
        ]
    )
    if len(report.rejected):
        st.warning(
            f"Rejected rows: {len(report.rejected):,}. "
            f"The first: {escape_markdown(report.rejected['cause'][0])}."
        )
        widgets.show_table(_with_file_names(report.rejected.head(REJECTIONS_SHOWN)))
        for index, rejected_file in enumerate(map(Path, report.files["rejected_file"].dropna())):
            st.download_button(
                f"The rejected rows, {escape_markdown(rejected_file.name)}",
                rejected_file.read_bytes,
                rejected_file.name,
                key=f"rejected {index}",
                on_click="ignore",
            )


def _with_file_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with each path in `file` cut down to its name."""
    return table.assign(file=[Path(file).name for file in table["file"]])
