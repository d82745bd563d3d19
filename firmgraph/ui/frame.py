"""The explorer's frame: its pages, and the graph that they share."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

import streamlit as st

import firmgraph
from firmgraph.api import Graph
from firmgraph.ui import actions, widgets

# Each page's title, by the name of its module, which is also its URL path.
PAGES = {
    "explore": "Explore",
    "partners": "Find partners",
    "exposure": "Exposure",
    "gold": "Predictions against gold",
    "benchmarks": "Benchmarks",
    "label": "Label",
    "cypher": "Cypher",
    "data": "Data",
    "jobs": "Jobs",
}
STYLE = """<style>
.stMainBlockContainer { padding: 4.2rem 2rem 6rem; max-width: 1760px }
[data-testid="stText"] { overflow-wrap: anywhere }
div:has(> .st-key-status) {
  position: fixed; left: 2rem; bottom: 1rem; z-index: 1000; width: min(40rem, 100vw - 4rem)
}
.st-key-status:has(.stAlert, .stProgress) {
  gap: .25rem; padding: .5rem; border-radius: .5rem; background: Canvas;
  box-shadow: 0 2px 12px rgba(0, 0, 0, .3)
}
.st-key-status:has(button) { padding-right: 2.5rem }
.st-key-dismiss { position: absolute; top: .9rem; right: .75rem }
</style>"""

_connect = st.cache_resource(show_spinner=False)(firmgraph.connect)


def show_explorer(workspace: str | None = None) -> None:
    st.set_page_config(page_title="firmgraph", layout="wide")
    st.html(STYLE)
    pages = {
        name: st.Page(
            partial(_show_page, name, workspace),
            title=title,
            url_path=name,
            default=name == "explore",
        )
        for name, title in PAGES.items()
    }
    st.session_state.pages = pages
    st.navigation(list(pages.values()), position="top").run()


def _show_page(name: str, workspace: str | None) -> None:
    with actions.reported(name):
        _show_content(name, workspace)


def _show_content(name: str, workspace: str | None) -> None:
    show: Callable[[Graph], None] = import_module(f"firmgraph.ui.screens.{name}").show
    try:
        graph = _connect(workspace)
        if graph.totals()["firms"] or name in ("data", "jobs", "cypher"):
            show(graph)
        else:
            _show_ways_to_start()
    except firmgraph.FirmgraphError as error:
        widgets.show_error(error)
        st.button("Try again")


def _show_ways_to_start() -> None:
    from firmgraph.ui.screens import data_fetch

    st.info(
        "This graph is empty. A list of your suppliers' names is enough to start: public sources "
        "can fill in their profiles, countries and links."
    )
    if st.button("Start from a list of names", type="primary"):
        st.session_state.section = data_fetch.TITLE
        st.switch_page(st.session_state.pages["data"])
    st.page_link(st.session_state.pages["data"], label="Load files", icon=":material/upload:")
