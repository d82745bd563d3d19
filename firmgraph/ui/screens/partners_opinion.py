"""The second opinion on a page's leads.

A local model is asked through the queue, so that only the worker holds it in memory.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from firmgraph import settings
from firmgraph.api import Graph
from firmgraph.domain.models import RERANKER, GraphLLM, ZeroShot
from firmgraph.domain.requests import OPEN_STATES
from firmgraph.domain.spellings import INVALID
from firmgraph.errors import FirmgraphError, InputError
from firmgraph.ui import guests, widgets
from firmgraph.ui.advice import in_page_terms
from firmgraph.ui.text import escape_markdown

MODEL_LABELS = {
    ZeroShot.name: "the LLM",
    RERANKER: "the reranker",
    GraphLLM.name: "the graph–language model",
}
# The script of a second click may start before that of the first has stopped.
_queueing = threading.Lock()


class Subject(NamedTuple):
    """What an opinion is asked about."""

    # Each lead's firm, candidate and role.
    leads: list[Any]
    description: str
    where: Sequence[str]

    @classmethod
    def of(cls, leads: pd.DataFrame, description: str, where: Sequence[str]) -> "Subject":
        return cls(leads[["firm", "candidate", "role"]].to_numpy().tolist(), description, where)


@dataclass
class Opinion:
    subject: Subject
    model: str
    job: str | None = None
    answers: pd.DataFrame | None = None
    error: str = ""


def show_menu(graph: Graph, subject: Subject) -> None:
    with st.popover("Second opinion", icon=":material/psychology:", disabled=not subject.leads):
        st.caption("It judges the same candidates. On a CPU this can take minutes.")
        for model, label in MODEL_LABELS.items():
            opinion = Opinion(subject, model)
            st.button(f"Ask {label}", on_click=_ask, args=(graph, opinion))


def with_opinion(
    graph: Graph, leads: pd.DataFrame, subject: Subject
) -> tuple[pd.DataFrame, str | None]:
    """The leads with the opinion's columns, and its model's label, once there is an opinion.

    Until then the leads are as they were, and its progress or its failure is shown.
    """
    opinion: Opinion | None = st.session_state.get("opinion")
    if not opinion:
        return leads, None
    if opinion.subject != subject:
        _withdraw(graph)
        return leads, None
    if opinion.answers is None and not opinion.error:
        try:
            _advance(graph, opinion, leads)
        except FirmgraphError as error:
            opinion.error = str(error)
    if opinion.error:
        widgets.show_error(f"There is no second opinion. {opinion.error}")
    if opinion.answers is None:
        return leads, None
    if opinion.answers["second_answer"].eq(INVALID).any():
        st.warning(
            "A lead marked “invalid” got no usable reply from the language model. "
            "If a server refused the request, its reason is in the explorer's log."
        )
    if "second_basis" in opinion.answers:
        st.caption(escape_markdown(f"Second opinion: {opinion.answers['second_basis'].iloc[0]}."))
    answered = leads.merge(opinion.answers, on=["firm", "candidate"], how="left")
    return answered, MODEL_LABELS[opinion.model]


def _ask(graph: Graph, opinion: Opinion) -> None:
    asked: Opinion | None = st.session_state.get("opinion")
    is_repeated = asked and (asked.subject, asked.model) == (opinion.subject, opinion.model)
    if asked and is_repeated and not asked.error:
        return
    _withdraw(graph)
    st.session_state.opinion = opinion


def _withdraw(graph: Graph) -> None:
    """Forget the opinion, and spare the worker what is left of it."""
    opinion: Opinion | None = st.session_state.pop("opinion", None)
    if opinion and opinion.job:
        # It may have ended.
        with widgets.errors_shown_inline(), suppress(InputError):
            graph.queue.cancel(opinion.job)


def _advance(graph: Graph, opinion: Opinion, leads: pd.DataFrame) -> None:
    """Get the answers if they can be had now, and otherwise show how their job is doing."""
    _, description, where = opinion.subject
    # An endpoint takes no memory here, so need not wait for the worker's other jobs.
    if opinion.model != GraphLLM.name and settings.has_llm_endpoint():
        with widgets.progress_indicator(f"Asking {MODEL_LABELS[opinion.model]}"):
            opinion.answers = graph.second_opinion(
                leads, opinion.model, describe=description, where=where
            )
        return
    with _queueing, guests.own_change():
        if not opinion.job:
            opinion.job = graph.queue.second_opinion(
                leads, opinion.model, describe=description, where=where
            )
    if opinion.job in _open_jobs(graph):
        _show_progress(graph, opinion.job)
    else:
        opinion.answers = graph.queue.wait(opinion.job)


def _open_jobs(graph: Graph) -> dict[str, dict[Any, Any]]:
    jobs = graph.queue.jobs()
    rows = widgets.records(jobs[jobs["state"].isin(OPEN_STATES)])
    return {row["job"]: row for row in rows}


@st.fragment(run_every=1)
def _show_progress(graph: Graph, id_: str) -> None:
    try:
        jobs = _open_jobs(graph)
    except FirmgraphError as error:
        widgets.show_error(error)
        return
    if id_ not in jobs:
        st.rerun()
    job = jobs[id_]
    step = in_page_terms(job["waiting"] or "") or job["step"] or "starting"
    fraction_done = widgets.fraction_done(job["done"], job["total"])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(fraction_done, escape_markdown(f"Second opinion: {step}"))
        if st.button("Cancel", key="cancel opinion"):
            _withdraw(graph)
            st.rerun()
