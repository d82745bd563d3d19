"""The explorer's frame: its pages, and the graph that they share."""

from functools import partial

import streamlit as st

import firmgraph
from firmgraph.ui.benchmarks_page import show_benchmarks
from firmgraph.ui.explore_page import show_explore
from firmgraph.ui.jobs_page import show_jobs
from firmgraph.ui.launch import forbid_address_lookups
from firmgraph.ui.text import literal

_connect = st.cache_resource(show_spinner=False)(firmgraph.connect)


def show_explorer(workspace: str | None = None) -> None:
    forbid_address_lookups()
    st.set_page_config(page_title="firmgraph", layout="wide")
    st.html("<style>.stMainBlockContainer { padding: 4rem 2rem 2rem }</style>")
    try:
        graph = _connect(workspace)
        pages = [
            st.Page(
                partial(show_explore, graph), title="Explore", url_path="explore", default=True
            ),
            st.Page(partial(show_benchmarks, graph), title="Benchmarks", url_path="benchmarks"),
            st.Page(partial(show_jobs, graph), title="Jobs", url_path="jobs"),
        ]
        st.navigation(pages, position="top").run()
    except firmgraph.FirmgraphError as error:
        st.error(literal(str(error)))
