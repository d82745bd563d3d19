"""Starting jobs for the worker, watching them, and cancelling them."""

import math
from functools import partial
from typing import Any

import streamlit as st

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
from firmgraph.domain.relations import PREDICTED_RELATIONS, PREDICTED_ROLES
from firmgraph.domain.requests import FOLDS, OPEN_STATES
from firmgraph.errors import FirmgraphError
from firmgraph.tables.frames import missing_as_none
from firmgraph.ui import actions, widgets
from firmgraph.ui.text import describe_training, escape_markdown
from firmgraph.ui.uploads import temporary_files

JOBS_SHOWN = 20
DEFAULT = "default"
# A prompt of the reranker and its reply.
TOKENS_PER_LIST = 3_500
STATE_COLOURS: dict[str, Any] = {"running": "blue", "finished": "green", "failed": "red"}


def show(graph: Graph) -> None:
    form_column, jobs_column = st.columns([2, 5], gap="large")
    with form_column:
        _show_job_form(graph)
    with jobs_column:
        show_jobs(graph)


def _show_job_form(graph: Graph) -> None:
    st.subheader("Start a job", anchor=False)
    kinds = ["Train", "Predict", "Score", "Benchmark"]
    kind = st.segmented_control("Job", kinds, default=kinds[0], required=True)
    models_by_kind = {
        "Train": list(TRAINED_MODELS),
        "Score": [name for name in MODEL_NAMES if name != RERANKER],
        "Benchmark": [GraphLLM.name, RERANKER, ZeroShot.name],
    }
    selected = st.selectbox("Model", [DEFAULT, *models_by_kind.get(kind, MODEL_NAMES)])
    model = None if selected == DEFAULT else selected
    relation = pairs = None
    decisions, k = False, DEFAULT_K
    if kind in ("Score", "Benchmark"):
        relation = st.selectbox("Relation", [relation.value for relation in PREDICTED_RELATIONS])
    if kind == "Train":
        decisions = st.checkbox("Also learn from accepted and rejected candidates")
    if kind == "Predict":
        k = st.number_input("Candidates for each firm and role", 1, MAX_K, DEFAULT_K)
    if kind == "Score":
        pairs = st.file_uploader("Pairs, in the columns firm_a and firm_b")
    if model == RERANKER:
        st.caption(_reranker_cost(kind, graph.totals()["firms"]))

    def submit() -> str:
        if kind == "Train":
            return graph.queue.train(model, decisions=decisions)
        if kind == "Predict":
            return graph.queue.predict(model, k)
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
        inputs = decisions, k, pairs and pairs.file_id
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
        f"This makes up to {requests:,} requests to the language model, with roughly "
        f"{requests * TOKENS_PER_LIST:,} tokens in all."
    )


def _title(kind: str, model: str | None, relation: str | None) -> str:
    return " ".join(filter(None, [kind.title(), model, relation]))


def _cancel(graph: Graph, id_: str, name: str) -> str:
    graph.queue.cancel(id_)
    return f"Cancelled {name}."


@st.fragment(run_every=1)
def show_jobs(graph: Graph, kind: str | None = None) -> None:
    """The latest jobs, of every kind or of one."""
    st.subheader("Jobs", anchor=False)
    try:
        table = graph.queue.jobs()
        table = (table[table["kind"] == kind] if kind else table).head(JOBS_SHOWN)
        if table.empty:
            advice = "" if kind else " Train first, then predict."
            st.info(f"No {kind or 'job'} has been started yet.{advice}")
        for job in missing_as_none(table).to_dict("records"):
            _show_job(graph, job)
    except FirmgraphError as error:
        widgets.show_error(error)


def _show_job(graph: Graph, job: dict[Any, Any]) -> None:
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
        elif job["state"] == "finished" and action_column.toggle(
            "Result", key=f"result {job['job']}"
        ):
            result = graph.queue.wait(job["job"])
            widgets.show_table(
                result.drop(columns=["run", "firm_a", "firm_b"], errors="ignore").head(1_000)
            )
            trainings = widgets.records(result) if job["kind"] == "train" else []
            for quality in filter(None, map(describe_training, trainings)):
                st.caption(escape_markdown(quality))
            widgets.download_buttons(result, f"job-{job['job']}")
        if job["state"] == "running":
            fraction_done = min(job["done"] / job["total"], 1.0) if job["total"] else 0.0
            st.progress(fraction_done, escape_markdown(job["step"] or "Starting"))
        if job["error"]:
            widgets.show_error(job["error"])
