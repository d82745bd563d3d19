"""Watch lists: checking a firm or a portfolio, looking at matches, and loading lists."""

from dataclasses import dataclass
from typing import Annotated, Literal

import pandas as pd
import streamlit as st
from pydantic import Field

from firmgraph.api import Graph
from firmgraph.domain.arguments import MAX_TIERS
from firmgraph.domain.watch import (
    DEFAULT_OWNERSHIP,
    DEFAULT_PATHS,
    DEFAULT_TIERS,
    MAX_PATHS,
    Status,
)
from firmgraph.ui import widgets
from firmgraph.ui.as_of import AsOf, as_of_input
from firmgraph.ui.portfolio_picker import PortfolioView, Selection, chosen_holdings, show_matches
from firmgraph.ui.screens import watch_files, watch_matches
from firmgraph.ui.text import escape_markdown

SECTIONS = ("Check", "Matches", "Lists")


@dataclass(frozen=True)
class WatchView(PortfolioView):
    section: Literal["Check", "Matches", "Lists"] = "Check"
    tiers: Annotated[int, Field(ge=0, le=MAX_TIERS)] = DEFAULT_TIERS
    ownership: Annotated[int, Field(ge=0, le=MAX_TIERS)] = DEFAULT_OWNERSHIP
    paths: Annotated[int, Field(ge=1, le=MAX_PATHS)] = DEFAULT_PATHS
    as_of: AsOf = None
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
        chosen = _show_inputs(graph, view) if view.section == "Check" else None
        if view.section == "Matches":
            st.radio(
                "Show",
                [status.value for status in Status],
                format_func=watch_matches.TITLES.__getitem__,
                **view.bind("status"),
            )
        if view.section != "Lists":
            st.multiselect("Lists", names, placeholder="All", **view.bind("lists"))
    with result_column, widgets.errors_shown_inline():
        if view.section == "Lists":
            watch_files.show(graph, lists)
        elif view.section == "Matches":
            matches = graph.watch.matches(view.lists, view.status)
            watch_matches.show(graph, watch_matches.TITLES[view.status], matches)
            widgets.download_buttons(matches, "watch-matches")
        elif chosen:
            _show_check(graph, view, chosen)
        else:
            st.info(
                "Choose a firm, a list or a portfolio, to see its paths to marked firms. A list or "
                "a portfolio may have names that the graph lacks, which are screened too."
            )


def _show_inputs(graph: Graph, view: WatchView) -> Selection | None:
    """Show what to check and how far, and return what is chosen."""
    chosen = chosen_holdings(graph, view, "Paths from")
    left, right = st.columns(2)
    left.number_input("Tiers of supply", 0, MAX_TIERS, **view.bind("tiers"))
    right.number_input("Ownership links", 0, MAX_TIERS, **view.bind("ownership"))
    left.number_input(
        "Paths", 1, MAX_PATHS, help="From one holding to one firm.", **view.bind("paths")
    )
    with right:
        as_of_input(view)
    if not chosen and view.of == "firm" and (name := view.search.strip()):
        # A firm that the graph lacks may still be on a list.
        return Selection(name, names=(name,))
    return chosen


def _show_check(graph: Graph, view: WatchView, chosen: Selection) -> None:
    st.markdown(f"#### {escape_markdown(chosen.title)}", anchors=False)
    with chosen.holdings() as holdings, widgets.progress_indicator("Following links"):
        found = graph.watch.check(
            holdings,
            view.tiers,
            ownership=view.ownership,
            paths=view.paths,
            lists=view.lists,
            as_of=str(view.as_of or "today"),
            weight_column=chosen.weight_column,
        )
    st.caption(escape_markdown(" ".join(found.summary)))
    widgets.show_warnings(found.warnings)
    show_matches(chosen, found.matches)
    st.markdown("##### Paths to marked firms", anchors=False)
    _show_paths(found.paths)
    watch_matches.show(graph, watch_matches.TITLES[Status.NEAR], found.near)
    widgets.download_buttons(found.table.assign(as_of=found.as_of), "watch-check")


def _show_paths(paths: pd.DataFrame) -> None:
    if paths.empty:
        st.caption("None was found among the known links, within these limits.")
        return
    columns = ["path", "list", "entry", "evidence", "tier", "reason", "read_from"]
    widgets.show_wrapped_table(paths[columns].head(widgets.ROWS_SHOWN))
    widgets.note_if_cut(len(paths))
