"""The explorer's frame: its pages, and the graph that they share."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

import streamlit as st

import firmgraph
from firmgraph.api import Graph
from firmgraph.ui import actions, first_predictions, theme, view_state, widgets


class Page(NamedTuple):
    title: str
    # The fields of its view that it takes over from the page before, and passes on.
    shared: tuple[str, ...] = ()
    # The fields that hold the user's own work, and so outlast a change of the shared ones.
    kept: tuple[str, ...] = ()


# What a page is about: the firm, or else a typed list or an uploaded portfolio.
HOLDINGS = ("firm", "of", "names", "file", "weights")
# By the name of each page's module, which is also its URL path.
PAGES = {
    "explore": Page("Explore", ("firm", "as_of")),
    "partners": Page("Find partners", ("firm",)),
    "exposure": Page("Exposure", (*HOLDINGS, "as_of")),
    "changes": Page("Changes", HOLDINGS),
    "watch": Page("Watch lists", (*HOLDINGS, "as_of")),
    "gold": Page("Predictions against gold"),
    "benchmarks": Page("Benchmarks"),
    "label": Page("Label"),
    "cypher": Page("Cypher", ("firm", "as_of"), kept=("mode", "query", "cypher")),
    "data": Page("Data"),
    "jobs": Page("Jobs"),
}
STYLE = """<style>
.stMainBlockContainer { padding: 4.2rem 2rem 6rem; max-width: 1760px }
[data-testid="stText"] { overflow-wrap: anywhere }
div:has(> .st-key-menu) {
  position: fixed; left: 1.5rem; top: .9rem; z-index: 999991; width: calc(100vw - 9rem)
}
.st-key-menu { flex-wrap: nowrap; overflow: auto hidden; scrollbar-width: thin }
.st-key-menu > div { flex: none; margin: 0 }
.st-key-menu p { font-size: .875rem }
div:has(> .st-key-status) {
  position: fixed; left: 2rem; bottom: 1rem; z-index: 1000; width: min(40rem, 100vw - 4rem)
}
.st-key-status:has(.stAlert, .stProgress) {
  gap: .25rem; padding: .5rem; border-radius: .5rem;
  box-shadow: 0 2px 12px rgba(0, 0, 0, .3)
}
.st-key-status:has(button) { padding-right: 2.5rem }
.st-key-dismiss { position: absolute; top: .9rem; right: .75rem }
</style>"""

_connect = st.cache_resource(show_spinner=False)(firmgraph.connect)


def show_explorer(workspace: str | None = None) -> None:
    st.set_page_config(page_title="firmgraph", layout="wide")
    st.html(theme.STYLE + STYLE)
    pages = {
        name: st.Page(
            partial(_show_page, name, workspace),
            title=page.title,
            url_path=name,
            default=name == "explore",
        )
        for name, page in PAGES.items()
    }
    st.session_state.pages = pages
    st.navigation(list(pages.values()), position="hidden").run()


def _show_page(name: str, workspace: str | None) -> None:
    _show_menu(name)
    with actions.reported(name):
        _show_content(name, workspace)


def _show_menu(open_page: str) -> None:
    """Streamlit's own menu drops the address, and with it the view."""
    view_state.remember_address(open_page, PAGES[open_page].shared)
    with st.container(key="menu", horizontal=True, gap="xxsmall"):
        for name, page in PAGES.items():
            address = view_state.address_of(name, page.shared, page.kept)
            st.page_link(st.session_state.pages[name], query_params=address)


def _show_content(name: str, workspace: str | None) -> None:
    show: Callable[[Graph], None] = import_module(f"firmgraph.ui.screens.{name}").show
    try:
        graph = _connect(workspace)
        if graph.totals()["firms"] or name in ("data", "jobs", "cypher"):
            if name in ("explore", "partners"):
                # A container, so that the page's own elements stay put when the notice goes.
                with st.container():
                    first_predictions.show_notice(graph)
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
