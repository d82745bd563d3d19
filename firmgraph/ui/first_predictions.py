"""A notice for a graph whose first predictions are still being made."""

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.requests import OPEN_STATES
from firmgraph.ui.text import escape_markdown


def show_notice(graph: Graph) -> None:
    """Say so, and draw the page again once they are there."""
    if not _awaited_jobs(graph).empty:
        _follow(graph)


@st.fragment(run_every=2)
def _follow(graph: Graph) -> None:
    jobs = _awaited_jobs(graph)
    if jobs.empty:
        st.rerun()
    first = jobs.fillna({"waiting": "", "step": ""}).iloc[-1]
    state = first["waiting"] or first["step"] or first["state"]
    st.info(escape_markdown(f"There are no predictions yet, but they are on their way: {state}."))


def _awaited_jobs(graph: Graph) -> pd.DataFrame:
    """The open jobs that train or predict, newest first, if they include the first prediction."""
    jobs = graph.queue.jobs()
    jobs = jobs[jobs["state"].isin(OPEN_STATES) & jobs["kind"].isin(["train", "predict"])]
    is_awaited = "predict" in set(jobs["kind"]) and "predict" not in set(graph.runs()["kind"])
    return jobs if is_awaited else jobs.iloc[:0]
