"""The Exposure page's tabs that show a table. Chart, table and download come from one result."""

import pandas as pd
import streamlit as st

from firmgraph.api import (
    COVERAGE_COLUMNS,
    Graph,
    describe_basis,
    describe_coverage,
    readable,
    row_labels,
    tier_charts,
)
from firmgraph.domain.relations import Relation
from firmgraph.ui import conditions, widgets
from firmgraph.ui.exposure_chart import bar_chart
from firmgraph.ui.portfolio_picker import Selection, show_matches
from firmgraph.ui.screens.exposure_view import ExposureView
from firmgraph.ui.text import escape_markdown

CHARTS_IN_A_ROW = 2


def show_dependence(graph: Graph, view: ExposureView, chosen: Selection) -> None:
    downstream = view.tab == "failure"
    result = _exposure(graph, view, chosen, view.by, downstream)
    heading = "Who is hit without" if downstream else "The supply behind"
    _show_heading(graph, view, f"{heading} {chosen.title}", result)
    show_matches(chosen, result.attrs["matches"])
    charts = tier_charts(result)
    for start in range(0, len(charts), CHARTS_IN_A_ROW):
        columns = st.columns(min(len(charts), CHARTS_IN_A_ROW), gap="medium")
        for column, chart in zip(columns, charts[start:], strict=False):
            column.altair_chart(bar_chart(chart))
    if not downstream:
        meaning = ""
    elif view.by == "firm":
        meaning = "A share is the part of that customer's supply which would be lost. "
    else:
        meaning = (
            "A share is the part of their supply which these customers would lose on average. "
        )
    st.caption(escape_markdown(meaning + describe_basis(result)))
    _show_table(_for_the_page(result), result, "exposure")


def show_shared_suppliers(graph: Graph, view: ExposureView, chosen: Selection) -> None:
    if chosen.firm:
        st.info("Choose “A list” or “A portfolio” to see the suppliers that several firms share.")
        return
    result = _exposure(graph, view, chosen)
    _show_heading(graph, view, f"Shared suppliers of {chosen.title}", result)
    show_matches(chosen, result.attrs["matches"])
    shared = result[result["holdings"].fillna(0) > 1]
    if shared.empty:
        st.info("No shared supplier is known.")
    else:
        shared = shared.sort_values(["holdings", "share"], ascending=False)
        shown = _for_the_page(shared)
        # The rows are in the order of this column, so it goes next to the name.
        shown.insert(1, "holdings", shown.pop("holdings"))
        _show_table(shown, shared, "shared-suppliers")


def show_substitutes(graph: Graph, view: ExposureView, firm: str, name: str) -> None:
    result = graph.alternatives(firm, view.k, where=view.where, **view.link_options)
    _show_heading(graph, view, f"Substitutes for {name}", result)
    shown = result.drop(columns=[*COVERAGE_COLUMNS, "firm", "candidate"])
    if result["candidate"].count() == view.k:
        st.caption("There may be more. Raise “How many” to see them.")
    _show_table(shown, result, "substitutes")


def show_coverage(result: pd.DataFrame) -> None:
    """Show how much was matched, where the weights come from, and what was passed over."""
    st.caption(describe_coverage(result))
    if weighting := result.attrs.get("weighting"):
        st.caption(escape_markdown(weighting))
    widgets.show_warnings(result.attrs.get("warnings", []))


def _exposure(
    graph: Graph, view: ExposureView, chosen: Selection, by: str = "firm", downstream: bool = False
) -> pd.DataFrame:
    with widgets.progress_indicator("Following links"), chosen.holdings() as holdings:
        return graph.exposure(
            holdings,
            view.tiers,
            by,
            downstream=downstream,
            weight_column=chosen.weight_column,
            **view.link_options,
        )


def _show_heading(graph: Graph, view: ExposureView, title: str, result: pd.DataFrame) -> None:
    title += f" ({view.product})" if view.product else ""
    dated = f"{title}, as of {view.as_of}" if view.as_of else title
    st.markdown(f"#### {escape_markdown(dated)}", anchors=False)
    show_coverage(result)
    conditions.show_notes(result)
    if result.attrs["predicted"]:
        widgets.warn_if_stale(graph, Relation.SUPPLY.default_model)


def _for_the_page(result: pd.DataFrame) -> pd.DataFrame:
    """The table with the chart's labels in place of ids."""
    shown = readable(result)
    if "direct_share" not in result:
        return shown
    return shown.iloc[:, 1:].assign(name=row_labels(result))


def _show_table(shown: pd.DataFrame, result: pd.DataFrame, file_name: str) -> None:
    widgets.show_table(shown.head(widgets.ROWS_SHOWN))
    widgets.note_if_cut(len(shown))
    widgets.download_buttons(result, file_name)
