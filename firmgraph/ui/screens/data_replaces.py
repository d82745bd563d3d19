"""The choice, on an uploaded table's card, of the earlier import that it replaces."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import streamlit as st
from rapidfuzz import fuzz

from firmgraph.api import Graph, Report
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.ui import widgets
from firmgraph.ui.as_of import FIRST_DAY, LAST_DAY
from firmgraph.ui.text import escape_markdown, import_titles

LINK_KINDS = {Kind.of(relation).value for relation in Relation}
# A name that is this alike, from 0 to 100, may be of the same table a quarter later.
MIN_SIMILARITY = 75


def ask_replaces(graph: Graph, name: str, kinds: str, key: str) -> dict[str, Any]:
    """Offer the imports that the table could replace, and return its options for `ingest`.

    `kinds` is what the table was last read as. Nothing is chosen unasked, since links would end.
    """
    records = widgets.records(graph.imports())
    replaced = {record["replaces"] for record in records}
    held = LINK_KINDS.intersection(kinds.split(", "))
    chosen = st.session_state.get(f"replaces {key}")
    fitting = [
        record
        for record in records
        if record["import"] == chosen
        or (
            record["import"] not in replaced
            and record["state"] == "done"
            and not record["kind"].startswith("correction")
            and held.intersection(record["kind"].split(", "))
        )
    ]
    if not fitting:
        return {}
    # The likeliest comes last here, and first in the list.
    fitting.sort(key=lambda record: fuzz.ratio(name, record["file"], score_cutoff=MIN_SIMILARITY))
    titles = import_titles(fitting)
    choice_column, date_column = st.columns([3, 2])
    replaces = choice_column.selectbox(
        "Replaces",
        titles,
        index=None,
        format_func=titles.__getitem__,
        placeholder="Nothing: it adds to the graph",
        help="The links that the earlier file has and this one lacks end, and keep their history.",
        key=f"replaces {key}",
    )
    if not replaces:
        if fuzz.ratio(name, likeliest := fitting[-1]["file"]) >= MIN_SIMILARITY:
            hint = f"If this is a newer version of {likeliest}, choose that under “Replaces”."
            st.caption(escape_markdown(hint))
        return {}
    as_of = date_column.date_input(
        "As of",
        None,
        FIRST_DAY,
        LAST_DAY,
        format="YYYY-MM-DD",
        help="The day from which this file holds. Today, if it is left empty.",
        key=f"as of {key}",
    )
    return {"replaces": replaces, "as_of": as_of}


def show_ended(report: Report, row: Mapping[Any, Any], title: str, key: str) -> None:
    """List the links that a row of the report has ended, or would end."""
    ended = report.ended[report.ended["file"] == row["file"]].drop(columns="file")
    if len(ended):
        with st.expander(f":orange[{title}: {len(ended):,}]"):
            widgets.show_table(ended.drop(columns=["firm_a", "firm_b"]).head(widgets.ROWS_SHOWN))
            widgets.note_if_cut(len(ended))
            widgets.download_buttons(ended, f"ended-{key}-{Path(row['file']).stem}")
