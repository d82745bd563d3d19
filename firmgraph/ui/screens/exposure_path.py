"""The Exposure page's tab for a shortest chain of links between two firms."""

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.wording import describe_source
from firmgraph.ui import canvas, widgets
from firmgraph.ui.firm_search import chosen_firm
from firmgraph.ui.force_layout import picture_with_known_links
from firmgraph.ui.screens.exposure_view import ExposureView


def show_path(graph: Graph, view: ExposureView, firm: str) -> None:
    other = chosen_firm(graph, view, "To", "to", "to_search")
    if other in (None, firm):
        st.info("Name a second firm, to see a shortest chain of known links between the two.")
        return
    steps = graph.query("path", firm_a=firm, firm_b=other, as_of=view.day)
    when = f"on {view.as_of}" if view.as_of else "today"
    if steps.empty:
        st.info(
            f"No chain of up to ten known links joins them {when}. There may be an unknown one."
        )
        return
    for step in steps.to_dict("records"):
        words = f"{step['step']}. {step['name']} {step['link']} {step['next_name']}"
        st.text(" · ".join(filter(None, [words, describe_source(step)])))
    st.caption(f"The picture has every link that holds between these firms {when}.")
    firms = [firm, *steps["next_firm"]]
    canvas.show(picture_with_known_links(graph, firms, "The path", view.day), "path")
    widgets.download_buttons(steps, "path")
