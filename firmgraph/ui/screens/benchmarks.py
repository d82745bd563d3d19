"""The stored benchmark runs: their figures and charts, and one run against another."""

from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.api.leaderboard import COLLABORATION_METRICS, METRICS, format_with_intervals
from firmgraph.domain.relations import Relation
from firmgraph.ui import benchmark_form, published_figures, widgets
from firmgraph.ui.text import display_name, escape_markdown

HEADLINE_METRICS = [
    "recall@10",
    "recall@10_never_seen",
    "recall@10_resumed",
    "recall@10_within_sector",
    "hits@10_filtered",
    "mrr_filtered",
    "direction_accuracy",
    "f1_inductive",
    "f1_fully_inductive",
    "f1_zero_shot",
    "auc_zero_shot",
    "auc_degree_matched",
    *COLLABORATION_METRICS,
]
# Each curve's title, x label and y label.
CHARTS = {
    "precision_recall": ("Precision and recall, balanced pairs", "Recall", "Precision"),
    "recall_at_k": ("Recall at k", "k", "Recall"),
    "hits_at_k_filtered": ("Filtered hits at k", "k", "Hits"),
    "calibration": ("Calibration", "Predicted probability", "Share that are links"),
}


def show(graph: Graph) -> None:
    runs = graph.runs()
    runs = runs[runs["kind"] == "benchmark"].sort_values("relation", ascending=False, kind="stable")
    with st.expander("New run", expanded=runs.empty):
        benchmark_form.show(graph)
    if runs.empty:
        st.info("There is no benchmark yet.")
        return
    run_records = runs.to_dict("records")
    run_column, other_column, variant_column = st.columns([3, 3, 2], vertical_alignment="bottom")
    run = run_column.selectbox("Run", run_records, format_func=_run_title)
    comparable_runs = [
        other
        for other in run_records
        if _run_kind(other) == _run_kind(run) and other["run"] != run["run"]
    ]
    hint = "Another run" if comparable_runs else "There is no other run of this kind"
    other_run = other_column.selectbox(
        "Against",
        comparable_runs,
        index=None,
        format_func=_run_title,
        placeholder=hint,
        disabled=not comparable_runs,
    )
    results = graph.results(run["run"])
    variants = list(results["industry"].unique())
    variant = variant_column.segmented_control(
        "Industry label", variants, default=variants[0], required=True, format_func=str.title
    )
    results = results[results["industry"] == variant]
    st.caption(_describe_method(run))
    _show_leaderboard(results, HEADLINE_METRICS)
    for note in run["settings"].get("notes", ()):
        st.caption(escape_markdown(note))
    if other_run:
        same_graph = run["fingerprint"] == other_run["fingerprint"]
        _show_comparison(results, graph.results(other_run["run"]), same_graph)
    _show_charts(graph.curves(run["run"]), list(results["model"].unique()))
    consistency = results[results["metric"].str.match(r"(order|language)\.")]
    if len(consistency):
        st.subheader("Order and language consistency", anchor=False)
        st.caption("The same pairs, shown the other way round or in the other language.")
        _show_pivot(consistency, rows="metric", columns="model")
    with st.expander("Every metric"):
        descriptions = results["metric"].map(METRICS | COLLABORATION_METRICS)
        widgets.show_table(results.drop(columns="industry").assign(meaning=descriptions).round(3))
        widgets.download_buttons(results, "benchmark")
    if _split_title(run["settings"]):
        return
    relation = Relation(run["relation"])
    st.subheader("In the papers", anchor=False)
    st.caption(
        "Measured on other data, so not comparable with the above: "
        f"{published_figures.SOURCES[relation]}."
    )
    widgets.show_table(published_figures.figures(relation))


def _show_leaderboard(results: pd.DataFrame, metrics: list[str]) -> None:
    """Show these metrics, with the models ranked by the first one that was measured."""
    measured = [metric for metric in metrics if metric in set(results["metric"])]
    best_first = results[results["metric"] == measured[0]].sort_values("value", ascending=False)
    ranks = {model: rank for rank, model in enumerate(best_first["model"])}
    table = results[results["metric"].isin(measured)]
    table = table.sort_values("metric", key=lambda names: names.map(measured.index), kind="stable")
    table = table.sort_values("model", key=lambda names: names.map(ranks), kind="stable")
    _show_pivot(table, rows="model", columns="metric")


def _show_pivot(results: pd.DataFrame, rows: str, columns: str) -> None:
    cells = results.assign(
        cell=format_with_intervals(results), metric=results["metric"].map(display_name)
    )
    table = cells.pivot(index=rows, columns=columns, values="cell").fillna("")
    table = table.loc[cells[rows].unique(), cells[columns].unique()]
    st.table(
        table.rename(index=escape_markdown, columns=escape_markdown).rename_axis(
            index=None, columns=None
        )
    )


def _show_comparison(results: pd.DataFrame, other_results: pd.DataFrame, same_graph: bool) -> None:
    """Show how the headline metrics differ from another run's, and if the intervals overlap."""
    merged = results.merge(
        other_results, on=["model", "industry", "metric"], suffixes=("", "_other")
    )
    merged = merged[merged["metric"].isin(HEADLINE_METRICS)]
    intervals_apart = (merged["low"] > merged["high_other"]) | (
        merged["high"] < merged["low_other"]
    )
    st.subheader("Against the other run", anchor=False)
    st.caption(
        "Both were measured on the same graph."
        if same_graph
        else "The graph differs between the two."
    )
    table = merged[["model", "metric"]].assign(
        this_run=merged["value"],
        other_run=merged["value_other"],
        change=merged["value"] - merged["value_other"],
        intervals_apart=intervals_apart,
    )
    widgets.show_table(table.round(3))


def _show_charts(curves: pd.DataFrame, models: list[str]) -> None:
    names = [name for name in CHARTS if name in set(curves["curve"])]
    if not names:
        return
    charted_models = [model for model in models if model in set(curves["model"])]
    colours = alt.Scale(domain=charted_models, scheme="tableau10")
    for column, name in zip(st.columns(len(names)), names, strict=True):
        column.altair_chart(_chart(name, curves[curves["curve"] == name], colours), height=380)


def _chart(name: str, points: pd.DataFrame, colours: alt.Scale) -> Any:
    """A line for each model. The calibration chart also has the diagonal of a perfect model."""
    title, x_label, y_label = CHARTS[name]
    chart: Any = (
        alt.Chart(points, title=title)
        .mark_line(point=name != "precision_recall")
        .encode(
            alt.X("x", title=x_label),
            alt.Y("y", title=y_label, scale=alt.Scale(zero=name != "precision_recall")),
            alt.Color(
                "model", title=None, scale=colours, legend=alt.Legend(orient="bottom", columns=3)
            ),
            tooltip=[
                "model",
                alt.Tooltip("x", title=x_label, format=".3~f"),
                alt.Tooltip("y", title=y_label, format=".3f"),
            ],
        )
    )
    if name == "calibration":
        ends = (0, points["x"].max())
        diagonal = alt.Chart(pd.DataFrame({"x": ends, "y": ends}))
        chart += diagonal.mark_line(color="grey", strokeDash=[4, 4]).encode(x="x", y="y")
    return chart


def _describe_method(run: dict[Any, Any]) -> str:
    settings = run["settings"]
    if run["relation"] == Relation.COLLABORATION:
        measured = f"{settings['pairs']:,} pairs, from {settings['gold']}. "
        measured += "No firm of a measured pair was trained on."
    elif settings.get("until"):
        measured = (
            f"The models saw the links known on {settings['until']}, and today's profiles. They "
            f"were asked for the links added by {settings['through']}."
        )
    elif _holds_out_all(run):
        measured = f"All {settings['links']:,} competitor links were held out."
    else:
        held_out = f"{settings['splits']} in 10 firms were held out"
        if settings.get("hold_out") == "sectors":
            held_out = f"Each of {settings['splits']} sectors' firms were held out in turn"
        measured = (
            f"{settings['firms']:,} firms and {settings['links']:,} links. "
            f"{held_out}, with a profile and no links."
        )
        if settings.get("training_links") is not None:
            measured += f" The models saw only {settings['training_links']:,} links."
    names = "kept" if settings["keep_names"] else "masked"
    llm = f" The LLM was {escape_markdown(settings['llm'])}." if "llm" in settings else ""
    return f"{measured} Firm names were {names}.{llm} In brackets: the 95% bootstrap interval."


def _holds_out_all(run: dict[Any, Any]) -> bool:
    return bool(run["relation"] == Relation.COMPETITOR and "graph_llm" in run["settings"])


def _split_title(settings: dict[str, Any]) -> list[str]:
    """How the split differs from the usual one of random firms. Older runs lack these settings."""
    parts = []
    if settings.get("until"):
        parts.append(f"forecast from {settings['until']} to {settings['through']}")
    if settings.get("hold_out") == "sectors":
        parts.append(f"{settings['splits']} sectors held out")
    if settings.get("training_links") is not None:
        parts.append(f"{settings['training_links']:,} training links")
    return parts


def _run_kind(run: dict[Any, Any]) -> str:
    """What a run tests. Only runs of one kind can be compared."""
    all_held_out = ["all held out"] if _holds_out_all(run) else []
    return ", ".join([run["relation"].title(), *all_held_out, *_split_title(run["settings"])])


def _run_title(run: dict[Any, Any]) -> str:
    return f"{_run_kind(run)}, {run['finished'][:19].replace('T', ' ')} UTC"
