"""What became of one table: its counts, its notes and its rejected rows."""

import csv
import io
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Report
from firmgraph.domain.wording import counted
from firmgraph.tables.conventions import READ_AS
from firmgraph.tables.formats import MAX_CELL_CHARACTERS
from firmgraph.tables.formula_escaping import unescape_formula
from firmgraph.ui import widgets
from firmgraph.ui.advice import for_a_past_load, in_page_terms
from firmgraph.ui.text import escape_markdown

REJECTIONS_SHOWN = 200


def show_outcome(row: Mapping[Any, Any], key: str) -> None:
    """Show a row of a load's report, or of the imports. Its missing values are None."""
    if row["layout"]:
        reading = row["kind"] + f" ({row['layout']})" * (row["layout"] != row["kind"])
        first_load = _first_load(row)
        st.markdown(f"{describe_counts(first_load)} :gray[· read as {escape_markdown(reading)}]")
        if first_load["rejected"] != row["rejected"]:
            latest = counted(row["rejected"], "row")
            st.caption(f"That was its first load. The latest rejected {latest}.")
    if row.get("names"):
        encoding = f" Encoding: {row['encoding']}." if row["encoding"] else ""
        st.caption(escape_markdown(f"Names such as {row['names']}.{encoding}"))
    if row["notes"]:
        st.caption(escape_markdown(in_page_terms(row["notes"], has_settings=True)))
    if row["rejected"] and row["rejected_file"]:
        _show_rejected(Path(row["rejected_file"]), row["rejected"], key)
    if row.get("left_out"):
        lines = row["left_out"].splitlines()
        with st.expander(f":orange[Left out of the same load: {len(lines):,}]"):
            st.text("\n".join(map(for_a_past_load, lines)))


def _first_load(row: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """An import has its first load's counts, but the latest's `rows` and `rejected`."""
    if row.get("rows") is None:
        return row
    stored_then = row["added"] + row["updated"] + row["unchanged"]
    return {**row, "rejected": row["rows"] + row["rejected"] - stored_then}


def describe_counts(row: Mapping[Any, Any]) -> str:
    counts = [
        counted(row[name], "new firm") if name == "new_firms" else f"{row[name]:,} {name}"
        for name in (*Report.count_columns, "ended")
        if row.get(name) or (name == "added" and row[name] == 0)
    ]
    return ", ".join(counts).replace("_", " ")


def _show_rejected(file: Path, count: int, key: str) -> None:
    if not file.is_file():
        st.caption("The file of its rejected rows is gone. Loading the table again writes it anew.")
        return
    with st.expander(f":orange[Rejected rows: {count:,}]"):
        header, *rows = islice(_rejected_rows(file), REJECTIONS_SHOWN + 1)
        first = 2 + (READ_AS in header)
        cells = [
            (int(row[0]), unescape_formula(row[1]), " | ".join(map(unescape_formula, row[first:])))
            for row in rows
        ]
        # The table cuts a long cause short.
        for _, cause, _ in cells[:1]:
            st.text(f"The first: {cause}.")
        widgets.show_table(pd.DataFrame(cells, columns=["row", "cause", "cells"]))
        widgets.note_if_cut(count, len(rows))
        st.download_button(
            "Download the rejected rows",
            partial(_rejected_csv, file),
            file.name,
            key=f"rejected {key}",
            icon=":material/download:",
            on_click="ignore",
        )


def _rejected_rows(file: Path) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with file.open(encoding="utf-8-sig", newline="") as lines:
        for number, cause, *cells in csv.reader(lines):
            yield [number, in_page_terms(cause, has_settings=True), *cells]


def _rejected_csv(file: Path) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(_rejected_rows(file))
    return text.getvalue().encode("utf-8-sig")
