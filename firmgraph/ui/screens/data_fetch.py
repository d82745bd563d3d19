"""Fetching from a public source, as a job, and the way from a list of names to that."""

from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.requests import ACCEPT_ABOVE, MAX_FOLLOW
from firmgraph.tables.frames import named_table
from firmgraph.ui import actions
from firmgraph.ui.screens.jobs import show_jobs
from firmgraph.ui.text import split_items

TITLE = "Public sources"
# For each source: its label, what it brings, and what is sent.
SOURCES = {
    "listed": (
        "Listed firms",
        "Profiles, countries, industries, size bands and identifiers, from FinanceDatabase.",
        "The whole list is downloaded and matched on this computer. None of your names is sent.",
    ),
    "sec": (
        "SEC filings",
        "Each filer's latest annual report, and the suppliers, customers and rivals that it names.",
        "SEC is sent your name and e-mail address, and sees which filers you ask for.",
    ),
    "gleif": (
        "GLEIF",
        "Legal names, countries and parent companies, also of unlisted firms.",
        "The names or identifiers of all your firms are sent to GLEIF.",
    ),
}


def show(graph: Graph) -> None:
    form_column, jobs_column = st.columns([2, 3], gap="large")
    with form_column:
        has_firms = bool(graph.totals()["firms"])
        with st.expander("Start from a list of names", expanded=not has_firms):
            _show_list_form(graph)
        _show_fetch_form(graph)
    with jobs_column:
        show_jobs(graph, "fetch")


def _show_list_form(graph: Graph) -> None:
    buyer = st.text_input("Your firm").strip()
    typed = st.text_area("Its suppliers, one on each line", height=160)
    names = list(dict.fromkeys(split_items(typed)))

    def load() -> str:
        table = named_table([{"name": name} for name in names], f"Suppliers of {buyer}")
        report = graph.ingest(table, suppliers_of=buyer)
        return _describe_load(len(names), report.rejected)

    if st.button("Load the list", disabled=not (buyer and names)):
        actions.start(f"Loading the suppliers of {buyer}", load, names)
        st.rerun()


def _describe_load(count: int, rejected: pd.DataFrame) -> str:
    loaded = f"Names loaded: {count - len(rejected):,} of {count:,}. Now fetch listed firms."
    return loaded if rejected.empty else f"{loaded} One was left out as {rejected['cause'][0]}."


def _show_fetch_form(graph: Graph) -> None:
    source = st.radio(
        "Source",
        list(SOURCES),
        format_func=lambda name: SOURCES[name][0],
        captions=[brings for _, brings, _ in SOURCES.values()],
    )
    label, _, what_is_sent = SOURCES[source]
    options: dict[str, Any] = {}
    if source == "listed":
        options["country"] = _items(st.text_input("Also add the firms of these countries"))
        options["industry"] = _items(st.text_input("Also add the firms of these industries"))
        st.caption("Separate several with semicolons. With both, a firm has to fit both.")
        options["everything"] = st.checkbox("Also add every listed firm")
    elif source == "sec":
        options["identity"] = st.text_input("Your name and e-mail address").strip() or None
        options["firms"] = _items(st.text_input("Only these firms, separated by semicolons"))
        options["industry"] = _items(st.text_input("Or an industry, by SIC code or title"))
        options["follow"] = st.number_input(
            "Steps to follow to the filers they name", 0, MAX_FOLLOW
        )
        options["accept_above"] = st.slider(
            "Add links of at least this confidence, and review the others", 0.5, 1.0, ACCEPT_ABOVE
        )
    st.info(f"{what_is_sent} Your own values are kept, and Imports can undo the fetch.")

    def submit() -> str:
        return f"Queued “Fetch {label}” (id {graph.queue.fetch(source, **options)})."

    # Not in a callback, which would have the settings from before a change that is being drawn.
    if st.button("Fetch", type="primary"):
        actions.start(f"Queueing “Fetch {label}”", submit, options)
        st.rerun()


def _items(text: str) -> list[str]:
    return split_items(text, ";")
