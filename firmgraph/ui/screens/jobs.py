"""Starting jobs for the worker, watching them, and cancelling them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import streamlit as st
from pydantic import Field
from streamlit.delta_generator import DeltaGenerator

from firmgraph.api import Graph
from firmgraph.domain.arguments import DEFAULT_K, MAX_K
from firmgraph.domain.models import (
    FITTING_LISTS,
    MODEL_NAMES,
    RERANKER,
    TRAINED_MODELS,
    GraphLLM,
    ZeroShot,
)
from firmgraph.domain.relations import PREDICTED_RELATIONS, PREDICTED_ROLES, Relation
from firmgraph.domain.requests import FOLDS, OPEN_STATES
from firmgraph.domain.wording import counted
from firmgraph.errors import FirmgraphError
from firmgraph.ui import actions, conditions, widgets
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.text import describe_training, escape_markdown
from firmgraph.ui.uploads import temporary_files
from firmgraph.ui.view_state import View

JOBS_SHOWN = 20
RESULT_ROWS_SHOWN = 1_000
DEFAULT = "default"
MODELS_BY_KIND = {
    "Train": list(TRAINED_MODELS),
    "Predict": list(MODEL_NAMES),
    "Score": [name for name in MODEL_NAMES if name != RERANKER],
    "Benchmark": [GraphLLM.name, RERANKER, ZeroShot.name],
}
RELATIONS = [relation.value for relation in PREDICTED_RELATIONS]
# A prompt of the reranker and its reply.
TOKENS_PER_LIST = 3_500
STATE_COLOURS: dict[str, Any] = {"running": "blue", "finished": "green", "failed": "red"}


@dataclass(frozen=True)
class JobsView(View):
    kind: str = "Train"
    model: str = DEFAULT
    relation: str = Relation.SUPPLY.value
    k: Annotated[int, Field(ge=1, le=MAX_K)] = DEFAULT_K
    where: tuple[str, ...] = ()
    decisions: bool = False
    # How many of the ended jobs are listed, and those whose result is open.
    listed: Annotated[int, Field(ge=1)] = JOBS_SHOWN
    results: tuple[str, ...] = ()


def show(graph: Graph) -> None:
    view = JobsView.current().within(kind=MODELS_BY_KIND, relation=RELATIONS)
    view = view.within(model=MODELS_BY_KIND[view.kind], results=set(graph.queue.jobs()["job"]))
    form_column, jobs_column = st.columns([2, 5], gap="large")
    with form_column:
        _show_job_form(graph, view)
    with jobs_column:
        show_jobs(graph, view=view)


def _show_job_form(graph: Graph, view: JobsView) -> None:
    st.subheader("Start a job", anchor=False)
    kind, decisions, k = view.kind, view.decisions, view.k
    st.segmented_control("Job", MODELS_BY_KIND, required=True, **view.bind("kind", model=DEFAULT))
    st.selectbox("Model", [DEFAULT, *MODELS_BY_KIND[kind]], **view.bind("model"))
    model = None if view.model == DEFAULT else view.model
    relation = pairs = None
    if kind in ("Score", "Benchmark"):
        st.selectbox("Relation", RELATIONS, **view.bind("relation"))
        relation = view.relation
    if kind == "Train":
        st.checkbox("Also learn from accepted and rejected candidates", **view.bind("decisions"))
    if kind == "Predict":
        st.number_input("Candidates for each firm and role", 1, MAX_K, **view.bind("k"))
        conditions.conditions_control(graph, view.where, lambda where: view.go(where=where))
    if kind == "Score":
        pairs = st.file_uploader("Pairs, in the columns firm_a and firm_b")
    if model == RERANKER:
        st.caption(_reranker_cost(kind, graph.totals()["firms"]))

    def submit() -> str:
        if kind == "Train":
            return graph.queue.train(model, decisions=decisions)
        if kind == "Predict":
            return graph.queue.predict(model, k, where=view.where)
        if pairs:
            with temporary_files([pairs]) as (file,):
                return graph.queue.score(file, relation, model=model)
        return graph.queue.benchmark(
            str(relation),
            models=[RERANKER] if model == RERANKER else None,
            zero_shot=[ZeroShot()] if model == ZeroShot.name else [],
            graph_llm=GraphLLM() if model == GraphLLM.name else None,
        )

    # Not in a callback, which would have the settings from before a change that is being drawn.
    if st.button("Start", type="primary", disabled=kind == "Score" and not pairs):
        title = _title(kind, model, relation)
        inputs = decisions, k, view.where, pairs and pairs.file_id
        actions.start(f"Queueing “{title}”", lambda: f"Queued “{title}” (id {submit()}).", inputs)
        st.rerun()


def _reranker_cost(kind: str, firms: int) -> str:
    """A bound that needs no model. The job itself logs a closer figure, but on the worker."""
    requests = {
        "Train": FITTING_LISTS * len(PREDICTED_RELATIONS),
        "Predict": firms * len(PREDICTED_ROLES),
        # With and without industries, for two roles of one fold's firms.
        "Benchmark": 2 * (FITTING_LISTS + 2 * math.ceil(firms / FOLDS)),
    }[kind]
    return (
        f"This makes up to {counted(requests, 'request')} to the language model, with roughly "
        f"{requests * TOKENS_PER_LIST:,} tokens in all."
    )


def _title(kind: str, model: str | None, relation: str | None) -> str:
    return " ".join(filter(None, [kind.title(), model, relation]))


def _cancel(graph: Graph, id_: str, name: str) -> str:
    graph.queue.cancel(id_)
    return f"Cancelled {name}."


@st.fragment(run_every=1)
def show_jobs(graph: Graph, kind: str | None = None, view: JobsView | None = None) -> None:
    """The jobs that have not ended and the latest others, of every kind or of one.

    Another page, whose address is its own, gives no `view`.
    """
    st.subheader("Jobs", anchor=False)
    try:
        table = graph.queue.jobs()
        table = table[table["kind"] == kind] if kind else table
        if table.empty:
            advice = "" if kind else " Train first, then predict."
            st.info(f"No {kind or 'job'} has been started yet.{advice}")
        shown = view or JobsView()
        has_ended = ~table["state"].isin(OPEN_STATES)
        is_old = has_ended & (has_ended.cumsum() > shown.listed) & ~table["job"].isin(shown.results)
        for job in widgets.records(table[~is_old]):
            _show_job(graph, job, view)
        if is_old.any():
            st.caption(f"Not listed: {counted(int(is_old.sum()), 'older job')}.")
            if view and st.button("List more"):
                view.go(listed=view.listed + JOBS_SHOWN)
                st.rerun()
    except FirmgraphError as error:
        widgets.show_error(error)


def _show_job(graph: Graph, job: dict[Any, Any], view: JobsView | None) -> None:
    with st.container(border=True):
        title_column, state_column, action_column = st.columns(
            [6, 2, 2], vertical_alignment="center"
        )
        title = _title(job["kind"], job["model"], job["relation"])
        queued_at = job["queued"][:16].replace("T", " ")
        details = f"{queued_at} UTC · id {job['job']}"
        title_column.markdown(f"**{escape_markdown(title)}** :gray[{details}]")
        state_column.badge(job["state"], color=STATE_COLOURS.get(job["state"], "gray"))
        if job["state"] in OPEN_STATES:
            if action_column.button("Cancel", key=f"cancel {job['job']}"):
                name = f"“{title}” (id {job['job']})"
                actions.start(f"Cancelling {name}", partial(_cancel, graph, job["job"], name))
                st.rerun()
        elif job["state"] == "finished" and _result_toggle(action_column, job["job"], view):
            _show_result(graph, job)
        if job["waiting"]:
            st.caption(escape_markdown(f"Waiting: {in_page_terms(job['waiting'])}."))
        elif job["state"] == "running":
            fraction_done = widgets.fraction_done(job["done"], job["total"])
            st.progress(fraction_done, escape_markdown(job["step"] or "Starting"))
        if job["error"]:
            widgets.show_error(job["error"])


def _result_toggle(column: DeltaGenerator, job: str, view: JobsView | None) -> bool:
    """Show the switch that opens a job's result, and return whether it is on."""
    was_open = bool(view and job in view.results)
    is_open = column.toggle("Result", was_open, key=f"result {job} {was_open}")
    # A callback would rerun only the fragment, which keeps the view that it was called with.
    if view and is_open != was_open:
        view.go(results=tuple(sorted({*view.results} ^ {job})))
        st.rerun()
    return is_open


def _show_result(graph: Graph, job: dict[Any, Any]) -> None:
    result = graph.queue.wait(job["job"])
    shown = result.drop(columns=["run", "firm_a", "firm_b"], errors="ignore")
    widgets.show_table(shown.head(RESULT_ROWS_SHOWN))
    widgets.note_if_cut(len(result), RESULT_ROWS_SHOWN)
    trainings = widgets.records(result) if job["kind"] == "train" else []
    for quality in filter(None, map(describe_training, trainings)):
        st.caption(escape_markdown(quality))
    widgets.download_buttons(result, f"job-{job['job']}")
