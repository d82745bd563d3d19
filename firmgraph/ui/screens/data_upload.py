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
from firmgraph.ui import parts
from firmgraph.ui.text import literal, spelled
from firmgraph.ui.uploads import saved

AUTOMATIC = "Tell from the columns"
LISTS = {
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
    **{option: ["name", "amount"] for option in LISTS},
}
REJECTIONS_SHOWN = 200


def tables(graph: Graph) -> None:
    _last_result()
    uploads = st.file_uploader(
        "CSV, Excel, Parquet or JSON Lines. FactSet, Compustat and CSMAR exports load as they are.",
        accept_multiple_files=True,
        key=f"tables {st.session_state.get('loads', 0)}",
    )
    if not uploads:
        return
    with saved(uploads) as files:
        options = _options(graph, files)
        asked = [upload.file_id for upload in uploads], options, graph.totals()
        # A dry run reads every row, so it is not repeated for each click.
        if st.session_state.get("previewed", [None])[0] != asked:
            with parts.working("Checking"):
                st.session_state.previewed = asked, graph.ingest(*files, dry_run=True, **options)
        st.markdown("**What loading would do**")
        _report(st.session_state.previewed[1])
        if st.button("Load", type="primary"):
            with parts.working("Loading"):
                st.session_state.loaded = graph.ingest(*files, **options)
            st.session_state.loads = st.session_state.get("loads", 0) + 1
            st.rerun()


def reports(graph: Graph) -> None:
    uploads = st.file_uploader("Annual reports as HTML, text or PDF", accept_multiple_files=True)
    st.caption(
        "The language model describes each firm, and the links that a report names go to Review."
    )
    firm = (
        parts.firm_picker(graph, "Whose it is, if its cover does not say", "report firm")
        if len(uploads) == 1
        else None
    )
    if uploads and st.button("Read", type="primary"):
        with saved(uploads) as files, parts.working("Reading"):
            read = graph.read_reports(*files, firm=firm)
        parts.grid(_named(read)[["file", "to_review", "description"]])


def _options(graph: Graph, files: list[Path]) -> dict[str, Any]:
    holds, *others = st.columns([3, 2, 2, 2, 2])
    kind = holds.selectbox(
        "The files hold", [AUTOMATIC, *FIELDS], format_func=lambda k: LISTS.get(k) or spelled(k)
    )
    options: dict[str, Any] = {
        "encoding": others[0].text_input("Encoding", placeholder="Automatic") or None
    }
    for column, (name, choices) in zip(others[1:], CONVENTION_CHOICES.items(), strict=True):
        options[name] = column.selectbox(
            spelled(name), choices, None, spelled, placeholder="Automatic"
        )
    top = graph.preview(files[0], options["encoding"])
    st.dataframe(top, hide_index=True)
    if kind == AUTOMATIC:
        return options
    chosen = {
        field: column.selectbox(
            spelled(field), top.columns, None, placeholder="Automatic", key=f"column {field}"
        )
        for column, field in zip(st.columns(6), FIELDS[kind], strict=False)
    }
    options["columns"] = {field: column for field, column in chosen.items() if column}
    if kind not in LISTS:
        return options | {"kind": kind}
    if not (owner := st.text_input("That firm's name or id").strip()):
        raise InputError("Say whose list it is.")
    return options | {kind: owner}


def _last_result() -> None:
    if report := st.session_state.pop("loaded", None):
        added, updated, asked = report.files[["added", "updated", "to_review"]].sum()
        st.success(
            f"Loaded: {added:,} added and {updated:,} updated. "
            + (f"{asked:,} wait under Review." if asked else "")
        )
        _report(report)


def _report(report: Report) -> None:
    parts.grid(
        _named(report.files)[["file", "kind", "layout", *report.count_columns, "encoding", "names"]]
    )
    if len(report.rejected):
        st.warning(
            f"Rejected rows: {len(report.rejected):,}. "
            f"The first: {literal(report.rejected['cause'][0])}."
        )
        parts.grid(_named(report.rejected.head(REJECTIONS_SHOWN)))
        for place, kept in enumerate(map(Path, report.files["rejected_file"].dropna())):
            st.download_button(
                f"The rejected rows, {literal(kept.name)}",
                kept.read_bytes,
                kept.name,
                key=f"rejected {place}",
                on_click="ignore",
            )


def _named(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(file=[Path(file).name for file in table["file"]])
