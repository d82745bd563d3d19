"""The stored benchmark runs, one at a time."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain import Relation
from firmgraph.evaluation.leaderboard import COLLABORATION_METRICS, METRICS, leaderboard
from firmgraph.ui.text import literal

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
    table = leaderboard(graph.results(run["run"]))
    if run["relation"] == Relation.COLLABORATION:
        _method(
            f"{settings['pairs']:,} pairs, from {settings['gold']}. "
            "No firm of a measured pair was trained on.",
            settings,
        )
        st.table(table.set_index("model"))
        meanings = COLLABORATION_METRICS
    else:
        _method(
            f"{settings['firms']:,} firms and {settings['links']:,} links. "
            f"{settings['splits']} in 10 firms were held out, with a profile and no links.",
            settings,
        )
        for industry, part in table.groupby("industry", sort=False):
            st.subheader(INDUSTRY[str(industry)], anchor=False)
            st.table(part.drop(columns="industry").set_index("metric"))
        meanings = METRICS
    with st.expander("What the metrics mean"):
        st.table({"metric": list(meanings), "meaning": list(meanings.values())})


def _method(measured: str, settings: dict[str, Any]) -> None:
    names = "kept" if settings["keep_names"] else "masked"
    llm = f" The LLM was {literal(settings['llm'])}." if "llm" in settings else ""
    st.caption(f"{measured} Firm names were {names}.{llm} In brackets: the 95% bootstrap interval.")


def _title(run: dict[Any, Any]) -> str:
    return f"{run['relation'].title()}, {run['finished'][:19].replace('T', ' ')} UTC"
