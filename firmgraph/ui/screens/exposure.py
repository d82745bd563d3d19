"""What a firm or a portfolio depends on, who depends on it, and who could stand in."""

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.arguments import MAX_K, MAX_TIERS
from firmgraph.ui import conditions, widgets
from firmgraph.ui.as_of import as_of_input
from firmgraph.ui.portfolio_picker import Selection, chosen_holdings
from firmgraph.ui.screens.exposure_path import show_path
from firmgraph.ui.screens.exposure_result import (
    show_dependence,
    show_shared_suppliers,
    show_substitutes,
)
from firmgraph.ui.screens.exposure_view import TABS, ExposureView


def show(graph: Graph) -> None:
    groupings = widgets.cached_until_graph_changes(graph, "groupings", graph.groupings)
    products = widgets.cached_until_graph_changes(graph, "products", graph.products)["product"]
    view = ExposureView.current().within(by=groupings, product=[*products])
    input_column, result_column = st.columns([3, 9], gap="medium")
    with input_column:
        chosen = chosen_holdings(graph, view, "Exposure of")
        _show_settings(graph, view, groupings, [*products])
    with result_column, widgets.errors_shown_inline():
        st.segmented_control(
            "Question",
            TABS,
            format_func=TABS.__getitem__,
            required=True,
            label_visibility="collapsed",
            **view.bind("tab"),
        )
        _show_answer(graph, view, chosen)


def _show_settings(
    graph: Graph, view: ExposureView, groupings: list[str], products: list[str]
) -> None:
    """Only the settings that the open tab uses."""
    if view.tab in ("dependence", "failure"):
        st.selectbox(
            "By",
            groupings,
            help="The firm, its parent (the ultimate owner), or any column of the firms",
            **view.bind("by"),
        )
    if products and view.tab != "path":
        st.selectbox(
            "Product",
            ["", *products],
            format_func=lambda product: product or "Any product",
            help="Keeps the first tier, or the substitutes, to the links that have this product",
            **view.bind("product"),
        )
    if view.tab == "substitutes":
        st.number_input("How many", 1, MAX_K, **view.bind("k"))
        conditions.conditions_control(graph, view.where, lambda where: view.go(where=where))
    elif view.tab != "path":
        st.slider("Tiers", 1, MAX_TIERS, **view.bind("tiers"))
    as_of_input(view)
    if view.tab != "path":
        st.toggle("Include predicted links", **view.bind("predicted"))


def _show_answer(graph: Graph, view: ExposureView, chosen: Selection | None) -> None:
    if chosen is None:
        st.info("Name a firm or several, or upload a portfolio, to see whom they depend on.")
    elif view.tab in ("dependence", "failure"):
        show_dependence(graph, view, chosen)
    elif view.tab == "shared":
        show_shared_suppliers(graph, view, chosen)
    elif chosen.firm is None:
        st.info("This question is about one firm. Choose “A firm” to ask it.")
    elif view.tab == "substitutes":
        show_substitutes(graph, view, chosen.firm, chosen.title)
    else:
        show_path(graph, view, chosen.firm)
