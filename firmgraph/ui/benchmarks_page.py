"""The stored benchmark runs, one at a time."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.evaluation.leaderboard import METRICS, leaderboard

INDUSTRY = {"with": "With the industry label", "without": "Without the industry label"}


def show_benchmarks(graph: Graph) -> None:
    runs = graph.runs()
    runs = runs[runs["kind"] == "benchmark"]
    if runs.empty:
        st.info("There is no benchmark yet. Run `firmgraph benchmark supply` or `competitor`.")
        return
    ordered = runs.sort_values("relation", ascending=False, kind="stable").to_dict("records")
    run = st.selectbox("Run", ordered, format_func=_title, width=420)
    settings = run["settings"]
    st.caption(
        f"{settings['firms']:,} firms and {settings['links']:,} links. "
        f"{settings['splits']} in 10 firms were held out, and arrived with a profile and no links. "
        f"Names in profiles were {'kept' if settings['keep_names'] else 'masked'}. "
        "In brackets: the 95% bootstrap interval over firms."
    )
    table = leaderboard(graph.results(run["run"]))
    for industry, part in table.groupby("industry", sort=False):
        st.subheader(INDUSTRY[str(industry)], anchor=False)
        st.table(part.drop(columns="industry").set_index("metric"))
    with st.expander("What the metrics mean"):
        st.table({"metric": list(METRICS), "meaning": list(METRICS.values())})


def _title(run: dict[Any, Any]) -> str:
    return f"{run['relation'].title()} links, {run['finished'][:19].replace('T', ' ')} UTC"
