"""The Exposure page's tab that makes one page to hand on."""

import streamlit as st

from firmgraph.api import Graph
from firmgraph.ui import widgets
from firmgraph.ui.portfolio_picker import Selection
from firmgraph.ui.screens.exposure_view import ExposureView
from firmgraph.ui.text import escape_markdown


def show_brief(graph: Graph, view: ExposureView, chosen: Selection) -> None:
    with widgets.progress_indicator("Writing the brief"), chosen.holdings() as holdings:
        html = graph.brief(
            holdings,
            title=chosen.title,
            tiers=view.tiers,
            by="country" if view.by == "firm" else view.by,
            product=view.product or None,
            where=view.where,
            since=view.since or None,
            as_of=view.day,
            weight_column=chosen.weight_column,
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download",
            html,
            "brief.html",
            "text/html",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        st.caption(escape_markdown(f"One offline file on {chosen.title}, as shown below."))
    st.iframe(html, height=900)
