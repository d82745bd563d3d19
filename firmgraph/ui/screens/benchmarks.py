"""The stored benchmark runs: their figures and charts, and one run against another."""

from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.api.leaderboard import COLLABORATION_METRICS, METRICS, format_with_intervals
from firmgraph.domain.relations import Relation
from firmgraph.ui import parts, published_figures
from firmgraph.ui.text import literal, spelled

HEADLINES = [
    "recall@10",
    "mrr",
    "f1_inductive",
    "f1_fully_inductive",
    "f1_zero_shot",
    "auc_zero_shot",
]
HEADLINES += ["auc_degree_matched", *COLLABORATION_METRICS]
CHARTS = {
    "precision_recall": ("Precision and recall, balanced pairs", "Recall", "Precision"),
    "recall_at_k": ("Recall at k", "k", "Recall"),
    "calibration": ("Calibration", "Predicted probability", "Share that are links"),
}


def show(graph: Graph) -> None:
    runs = graph.runs()
    runs = runs[runs["kind"] == "benchmark"].sort_values("relation", ascending=False, kind="stable")
    if runs.empty:
        st.info("There is no benchmark yet.")
        st.page_link(
            st.session_state.pages["jobs"], label="Start one", icon=":material/play_arrow:"
        )
        return
    ordered = runs.to_dict("records")
    first, second, third = st.columns([3, 3, 2], vertical_alignment="bottom")
    run = first.selectbox("Run", ordered, format_func=_title)
    alike = [
        other
        for other in ordered
        if other["relation"] == run["relation"] and other["run"] != run["run"]
    ]
    hint = "Another run" if alike else "There is no other run of this relation"
    other = second.selectbox("Against", alike, None, _title, placeholder=hint, disabled=not alike)
    results = graph.results(run["run"])
    variants = list(results["industry"].unique())
    variant = third.segmented_control(
        "Industry label", variants, default=variants[0], required=True, format_func=str.title
    )
    results = results[results["industry"] == variant]
    st.caption(_method(run))
    _leaderboard(results, HEADLINES)
    if other:
        _against(results, graph.results(other["run"]), run["fingerprint"] == other["fingerprint"])
    _charts(graph.curves(run["run"]), list(results["model"].unique()))
    consistency = results[results["metric"].str.match(r"(order|language)\.")]
    if len(consistency):
        st.subheader("Order and language consistency", anchor=False)
        st.caption("The same pairs, shown the other way round or in the other language.")
        _table(consistency, "metric", "model")
    with st.expander("Every metric"):
        meanings = results["metric"].map(METRICS | COLLABORATION_METRICS)
        parts.grid(results.drop(columns="industry").assign(meaning=meanings).round(3))
        parts.downloads(results, "benchmark")
    relation = Relation(run["relation"])
    st.subheader("In the papers", anchor=False)
    st.caption(
        "Measured on other data, so not comparable with the above: "
        f"{published_figures.SOURCES[relation]}."
    )
    parts.grid(published_figures.figures(relation))


def _leaderboard(results: pd.DataFrame, metrics: list[str]) -> None:
    present = [metric for metric in metrics if metric in set(results["metric"])]
    best = results[results["metric"] == present[0]].sort_values("value", ascending=False)["model"]
    order = {model: place for place, model in enumerate(best)}
    chosen = results[results["metric"].isin(present)]
    ranked = chosen.sort_values("metric", key=lambda m: m.map(present.index), kind="stable")
    _table(
        ranked.sort_values("model", key=lambda m: m.map(order), kind="stable"), "model", "metric"
    )


def _table(results: pd.DataFrame, rows: str, columns: str) -> None:
    cells = results.assign(
        cell=format_with_intervals(results), metric=results["metric"].map(spelled)
    )
    table = cells.pivot(index=rows, columns=columns, values="cell").fillna("")
    table = table.loc[cells[rows].unique(), cells[columns].unique()]
    st.table(table.rename(index=literal, columns=literal).rename_axis(index=None, columns=None))


def _against(results: pd.DataFrame, others: pd.DataFrame, same_graph: bool) -> None:
    both = results.merge(others, on=["model", "industry", "metric"], suffixes=("", "_other"))
    both = both[both["metric"].isin(HEADLINES)]
    apart = (both["low"] > both["high_other"]) | (both["high"] < both["low_other"])
    st.subheader("Against the other run", anchor=False)
    st.caption(
        "Both were measured on the same graph."
        if same_graph
        else "The graph differs between the two."
    )
    table = both[["model", "metric"]].assign(
        this_run=both["value"],
        other_run=both["value_other"],
        change=both["value"] - both["value_other"],
        intervals_apart=apart,
    )
    parts.grid(table.round(3))


def _charts(curves: pd.DataFrame, models: list[str]) -> None:
    present = [name for name in CHARTS if name in set(curves["curve"])]
    scale = alt.Scale(domain=[m for m in models if m in set(curves["model"])], scheme="tableau10")
    for column, name in zip(st.columns(len(present)) if present else [], present, strict=True):
        (title, x, y), points = CHARTS[name], curves[curves["curve"] == name]
        chart: Any = (
            alt.Chart(points, title=title)
            .mark_line(point=name != "precision_recall")
            .encode(
                alt.X("x", title=x),
                alt.Y("y", title=y, scale=alt.Scale(zero=name != "precision_recall")),
                alt.Color(
                    "model", title=None, scale=scale, legend=alt.Legend(orient="bottom", columns=3)
                ),
                tooltip=[
                    "model",
                    alt.Tooltip("x", title=x, format=".3~f"),
                    alt.Tooltip("y", title=y, format=".3f"),
                ],
            )
        )
        if name == "calibration":
            ideal = pd.DataFrame(dict.fromkeys("xy", (0, points["x"].max())))
            chart += (
                alt.Chart(ideal).mark_line(color="grey", strokeDash=[4, 4]).encode(x="x", y="y")
            )
        column.altair_chart(chart, height=380)


def _method(run: dict[Any, Any]) -> str:
    settings = run["settings"]
    if run["relation"] == Relation.COLLABORATION:
        measured = f"{settings['pairs']:,} pairs, from {settings['gold']}. "
        measured += "No firm of a measured pair was trained on."
    elif run["relation"] == Relation.COMPETITOR and "graph_llm" in settings:
        measured = f"All {settings['links']:,} competitor links were held out."
    else:
        measured = (
            f"{settings['firms']:,} firms and {settings['links']:,} links. "
            f"{settings['splits']} in 10 firms were held out, with a profile and no links."
        )
    names = "kept" if settings["keep_names"] else "masked"
    llm = f" The LLM was {literal(settings['llm'])}." if "llm" in settings else ""
    return f"{measured} Firm names were {names}.{llm} In brackets: the 95% bootstrap interval."


def _title(run: dict[Any, Any]) -> str:
    return f"{run['relation'].title()}, {run['finished'][:19].replace('T', ' ')} UTC"
