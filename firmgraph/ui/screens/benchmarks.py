"""The stored benchmark runs: their figures and charts, and one run against another."""

from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.api.leaderboard import COLLABORATION_METRICS, METRICS, format_with_intervals
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import counted, display_name
from firmgraph.ui import benchmark_form, published_figures, widgets
from firmgraph.ui.text import escape_markdown, format_time
from firmgraph.ui.view_state import View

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


@dataclass(frozen=True)
class BenchmarksView(View):
    # By default, the first run of the list, and the first variant that it measured.
    run: str = ""
    industry: str = ""
    against: str | None = None


def show(graph: Graph) -> None:
    view = BenchmarksView.current()
    runs = graph.runs()
    runs = runs[runs["kind"] == "benchmark"].sort_values("relation", ascending=False, kind="stable")
    with st.expander("New run", expanded=runs.empty):
        benchmark_form.show(graph)
    if runs.empty:
        st.info("There is no benchmark yet.")
        return
    by_id = {run["run"]: run for run in runs.to_dict("records")}
    view = view.within(run=by_id)
    run = by_id[view.run or next(iter(by_id))]
    comparable = [
        id_
        for id_, other in by_id.items()
        if other is not run and _run_kind(other) == _run_kind(run)
    ]
    results = graph.results(run["run"])
    variants = list(results["industry"].unique())
    view = view.within(against=comparable, industry=variants)
    view = replace(view, run=run["run"], industry=view.industry or variants[0])
    titles = {id_: _run_title(each) for id_, each in by_id.items()}
    _show_choices(view, titles, comparable, variants)
    _show_run(graph, view, run, results[results["industry"] == view.industry])


def _show_choices(
    view: BenchmarksView, titles: dict[str, str], comparable: list[str], variants: list[str]
) -> None:
    run_column, other_column, variant_column = st.columns([4, 4, 2], vertical_alignment="bottom")
    run_column.selectbox(
        "Run", titles, format_func=titles.__getitem__, **view.bind("run", against=None, industry="")
    )
    # These name the run too, so that the address outlives a newer one.
    other_column.selectbox(
        "Against",
        comparable,
        index=None,
        format_func=titles.__getitem__,
        placeholder="Another run" if comparable else "There is no other run of this kind",
        disabled=not comparable,
        **view.bind("against", run=view.run),
    )
    variant_column.segmented_control(
        "Industry label",
        variants,
        required=True,
        format_func=str.title,
        **view.bind("industry", run=view.run),
    )


def _show_run(
    graph: Graph, view: BenchmarksView, run: dict[Any, Any], results: pd.DataFrame
) -> None:
    st.caption(_describe_method(run))
    _show_leaderboard(results)
    for note in run["settings"].get("notes", ()):
        st.caption(escape_markdown(note))
    if view.against:
        _show_comparison(graph.compare_runs(view.run, view.against), view.industry)
    curves = graph.curves(view.run, view.industry)
    if len(curves):
        _show_charts(curves, list(results["model"].unique()))
    elif len(graph.curves(view.run)):
        st.info(f"This run stored no charts {view.industry} industry labels. A new run will.")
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


def _show_leaderboard(results: pd.DataFrame) -> None:
    """Show the headline metrics, with the models ranked by the first one that was measured."""
    measured = [metric for metric in HEADLINE_METRICS if metric in set(results["metric"])]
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


def _show_comparison(comparison: pd.DataFrame, industry: str) -> None:
    """Name what differs between two runs, and then show how their headline metrics do."""
    st.subheader("Against the other run", anchor=False)
    if differences := comparison.attrs["differences"]:
        lines = [f"- {escape_markdown(difference)}" for difference in differences]
        st.warning("\n".join(["The two runs were not made alike:", *lines]))
    else:
        st.caption("Both runs have the same settings and data.")
    is_shown = comparison["metric"].isin(HEADLINE_METRICS) & (comparison["industry"] == industry)
    if is_shown.any():
        widgets.show_table(comparison[is_shown].drop(columns="industry").round(3))
    else:
        st.info(f"The two runs share no figure {industry} industry labels.")


def _show_charts(curves: pd.DataFrame, models: list[str]) -> None:
    names = [name for name in CHARTS if name in set(curves["curve"])]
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
            measured += f" The models saw only {counted(settings['training_links'], 'link')}."
    if settings.get("limit") and run["relation"] != Relation.COLLABORATION:
        measured += f" The run was limited to {counted(settings['limit'], 'firm')}."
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
        parts.append(counted(settings["training_links"], "training link"))
    return parts


def _run_kind(run: dict[Any, Any]) -> str:
    """What a run tests. Only runs of one kind can be compared."""
    all_held_out = ["all held out"] if _holds_out_all(run) else []
    return ", ".join([run["relation"].title(), *all_held_out, *_split_title(run["settings"])])


def _run_title(run: dict[Any, Any]) -> str:
    return f"{_run_kind(run)}, {format_time(run['finished'])} ({run['run']})"
