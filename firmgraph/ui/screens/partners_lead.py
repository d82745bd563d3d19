"""One lead of Find partners: its chance, its reasons, and the decision on it."""

from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.labels import Direction
from firmgraph.domain.models import RANKER_ALONE
from firmgraph.domain.wording import (
    describe_chance,
    describe_direction,
    display_name,
    format_probability,
)
from firmgraph.ui import guests, widgets
from firmgraph.ui.text import escape_markdown
from firmgraph.ui.watch_mark import show_watch_mark

DECISION_LABELS = {"accepted": ":green[Accepted]", "rejected": ":red[Rejected]"}


def show(
    graph: Graph, candidate: dict[Any, Any], second_model_label: str | None, can_decide: bool
) -> None:
    with st.container(border=True, key=f"candidate-{candidate['rank']}"):
        name_column, reasons_column, decision_column = st.columns(
            [3, 7, 2], vertical_alignment="center"
        )
        name_column.page_link(
            st.session_state.pages["explore"],
            label=f"**{candidate['rank']}\\. {escape_markdown(candidate['name'])}**",
            query_params={"firm": candidate["candidate"]},
        )
        name_column.progress(candidate["probability"], escape_markdown(describe_chance(candidate)))
        with reasons_column:
            show_watch_mark(candidate.get("watch_lists"))
        reasons_column.text(_explanation(candidate, second_model_label))
        if can_decide:
            label = DECISION_LABELS.get(candidate["decision"], "Decide")
            with decision_column.popover(label, width="stretch"):
                _show_decision_form(graph, candidate)


def _show_decision_form(graph: Graph, candidate: dict[Any, Any]) -> None:
    # The stored note is in the key, so that the form starts anew when that changes.
    key = " ".join(candidate[name] for name in ("role", "firm", "candidate", "note"))
    answers: dict[str, bool | None] = {"Accept": True, "Reject": False}
    if candidate["decision"]:
        answers["Clear"] = None
    # Enter would press the first button.
    with st.form(f"form {key}", border=False, enter_to_submit=False):
        st.text_input("Note", candidate["note"], key=f"note {key}")
        with st.container(horizontal=True):
            for label, accept in answers.items():
                st.form_submit_button(
                    label, on_click=_decide, args=(graph, candidate, accept, f"note {key}")
                )


def _explanation(candidate: dict[Any, Any], second_model_label: str | None) -> str:
    """A candidate's kind of opportunity, reasons, second opinion and note, one to a line."""
    lines = [_describe_opportunity(candidate), *candidate["reason"].split("; ")]
    if second_model_label:
        opinion = candidate["second_answer"]
        if candidate.get("second_rank"):
            opinion += f" (its choice {candidate['second_rank']:.0f})"
        # A reranker with no weight, or no usable reply, only hands back the lead's own probability.
        if candidate["second_probability"] not in ("", candidate["probability"]):
            opinion += f", {format_probability(candidate['second_probability'])}"
        if candidate["second_basis"].startswith(RANKER_ALONE):
            opinion = "none of its own, since it did not improve on the ranker in training"
        lines.append(f"Second opinion, from {second_model_label}: {opinion}")
        if candidate.get("second_reason"):
            lines.append(f"The language model says: “{candidate['second_reason']}”")
    if candidate["note"]:
        lines.append(f"Note: {candidate['note']}")
    return "\n".join(filter(None, lines))


def _describe_opportunity(candidate: dict[Any, Any]) -> str:
    """A collaboration's type, strength and direction in words. Empty for other relations."""
    if not candidate.get("type"):
        return ""
    providers = {Direction.A2B: "this firm", Direction.B2A: candidate["name"]}
    direction = describe_direction(
        providers.get(candidate["direction"]), candidate["direction"] == Direction.BIDIRECTIONAL
    )
    return ", ".join(
        filter(None, [display_name(candidate["type"]), candidate["strength"], direction])
    )


def _decide(graph: Graph, candidate: dict[Any, Any], accept: bool | None, note_key: str) -> None:
    with widgets.errors_shown_inline(), guests.own_change():
        graph.decide_candidate(
            candidate["firm"],
            candidate["candidate"],
            candidate["role"],
            accept=accept,
            note=st.session_state[note_key],
            author=widgets.user_email(),
        )
