"""Watch lists: checking a firm or a portfolio, looking at matches, and loading lists."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
import streamlit as st
from pydantic import Field

from firmgraph.api import Graph
from firmgraph.domain.watch import DEFAULT_OWNERSHIP, DEFAULT_PATHS, DEFAULT_TIERS, Status
from firmgraph.ui import widgets
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.screens import watch_files, watch_matches
from firmgraph.ui.text import escape_markdown
from firmgraph.ui.uploads import temporary_files
from firmgraph.ui.view_state import View

SECTIONS = ("Check", "Matches", "Lists")
ROWS_SHOWN = 2_000


@dataclass(frozen=True)
class WatchView(View):
    section: Literal["Check", "Matches", "Lists"] = "Check"
    of: Literal["A firm", "A portfolio"] = "A firm"
    # An id, or a name to screen that the graph lacks.
    firm: str = ""
    tiers: Annotated[int, Field(ge=0, le=6)] = DEFAULT_TIERS
    ownership: Annotated[int, Field(ge=0, le=6)] = DEFAULT_OWNERSHIP
    paths: Annotated[int, Field(ge=1, le=1_000)] = DEFAULT_PATHS
    as_of: date | None = None
    lists: tuple[str, ...] = ()
    status: Literal["confirmed", "match", "near", "dismissed"] = "near"


def show(graph: Graph) -> None:
    with widgets.progress_indicator("Screening firms"):
        lists = graph.watch.lists()
    names = lists["list"].tolist()
    view = WatchView.current().within(lists=names)
    if lists.empty:
        st.info(
            "Load a list, such as a sanctions list, to mark the firms that it names and to find "
            "the paths to them. Its entries do not become firms."
        )
        watch_files.show(graph, lists)
        return
    input_column, result_column = st.columns([3, 9], gap="large")
    with input_column:
        st.segmented_control(
            "Section", SECTIONS, required=True, label_visibility="collapsed", **view.bind("section")
        )
        upload = _show_inputs(view) if view.section == "Check" else None
        if view.section == "Matches":
            st.radio(
                "Show",
                [status.value for status in Status],
                format_func=watch_matches.TITLES.__getitem__,
                **view.bind("status"),
            )
        if view.section != "Lists":
            st.multiselect("Lists", names, placeholder="All", **view.bind("lists"))
    with result_column, widgets.errors_shown_inline(), ExitStack() as stack:
        if view.section == "Lists":
            watch_files.show(graph, lists)
        elif view.section == "Matches":
            matches = graph.watch.matches(view.lists, view.status)
            watch_matches.show(graph, watch_matches.TITLES[view.status], matches)
            widgets.download_buttons(matches, "watch-matches")
        elif upload:
            _show_check(graph, view, *stack.enter_context(temporary_files([upload])))
        elif view.firm and view.of == "A firm":
            _show_check(graph, view, view.firm)
        else:
            st.info("Name a firm, or upload a portfolio, to see its paths to marked firms.")


def _show_inputs(view: WatchView) -> Any:
    """Show what to check and how far, and return the portfolio that is uploaded, if any."""
    upload = None
    st.radio("Check", ["A firm", "A portfolio"], horizontal=True, **view.bind("of"))
    if view.of == "A firm":
        # It is checked as typed, since a guess at the firm could clear the wrong one.
        st.text_input("Firm", placeholder="Name, ticker or id", **view.bind("firm"))
    else:
        upload = st.file_uploader("A fund's holdings, or a list of firms")
    left, right = st.columns(2)
    left.number_input("Tiers of supply", 0, 6, **view.bind("tiers"))
    right.number_input("Ownership links", 0, 6, **view.bind("ownership"))
    left.number_input("Paths", 1, 1_000, help="From one holding to one firm.", **view.bind("paths"))
    right.date_input(
        "As of", None, "1980-01-01", "2100-01-01", format="YYYY-MM-DD", **view.bind("as_of")
    )
    return upload


def _show_check(graph: Graph, view: WatchView, holdings: Path | str) -> None:
    with widgets.progress_indicator("Following links"):
        found = graph.watch.check(
            holdings,
            view.tiers,
            ownership=view.ownership,
            paths=view.paths,
            lists=view.lists,
            as_of=str(view.as_of or "today"),
        )
    if isinstance(holdings, str):
        title = holdings if found.unmatched else graph.firms(found.matched)["name"][0]
        st.markdown(f"#### {escape_markdown(str(title))}", anchors=False)
    st.caption(escape_markdown(" ".join(found.summary)))
    if found.warnings:
        st.warning("\n\n".join(escape_markdown(in_page_terms(text)) for text in found.warnings))
    if isinstance(holdings, str) and found.unmatched:
        _offer_firms(graph, view)
    st.markdown("##### Paths to marked firms", anchors=False)
    _show_paths(found.paths)
    watch_matches.show(graph, watch_matches.TITLES[Status.NEAR], found.near)
    widgets.download_buttons(found.table.assign(as_of=found.as_of), "watch-check")


def _offer_firms(graph: Graph, view: WatchView) -> None:
    firms = graph.search(view.firm, 5)
    if len(firms):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text("Did you mean")
            for id_, title in zip(firms["id"], widgets.firm_titles(firms), strict=True):
                label = escape_markdown(title)
                st.button(label, key=f"meant {id_}", on_click=view.go, kwargs={"firm": id_})


def _show_paths(paths: pd.DataFrame) -> None:
    if paths.empty:
        st.caption("None was found among the known links, within these limits.")
        return
    columns = ["path", "list", "entry", "tier", "reason", "read_from", "evidence"]
    widgets.show_table(paths[columns].head(ROWS_SHOWN))
    if len(paths) > ROWS_SHOWN:
        st.caption(f"The first {ROWS_SHOWN:,} of {len(paths):,} rows. A download has them all.")
