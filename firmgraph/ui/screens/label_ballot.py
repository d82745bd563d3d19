"""The form for one vote, or for correcting one."""

from functools import partial
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.wording import display_name, full_stop
from firmgraph.errors import InputError
from firmgraph.tables.frames import named_table
from firmgraph.ui import actions, widgets

QUESTIONS = {
    "opportunity": "Is there a concrete opportunity?",
    "strength": "How strong?",
    "type": "Of which type?",
    "direction": "Who provides?",
}
ANSWERS = {"opportunity": ["yes", "no"], **ATTRIBUTES}


def show(graph: Graph, pair: dict[Any, Any]) -> None:
    """Show a ballot's row. If it has a vote, the form starts from that."""
    for column, end in zip(st.columns(2, border=True), "ab", strict=True):
        name = f"{end.upper()}: {pair[f'name_{end}']}"
        profile = pair[f"profile_{end}"]
        firm = Firm("", name, pair[f"industry_{end}"], profiles=(profile,) if profile else ())
        with column:
            widgets.show_profile(firm, height=180)
    stored = {field: pair[field] for field in QUESTIONS if pair[field]}
    # With the pair in each key, no answer and no click can pass to another pair.
    key = " ".join([pair["pair"], pair["voter"], *stored.values()])
    answers = {}
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        for field, question in QUESTIONS.items():
            answers[field] = st.segmented_control(
                question,
                ANSWERS[field],
                default=stored.get(field),
                format_func=display_name,
                key=f"{key} {field}",
            )
            if answers["opportunity"] != "yes":
                break
    is_ready = all(answers.values()) and answers != stored
    label = "Correct my vote" if stored else "Vote"
    # Not in a callback, which would have the answers from before a change that is being drawn.
    if st.button(label, type="primary", key=f"{key} vote", disabled=not is_ready) and is_ready:
        vote = {"pair": pair["pair"], "voter": pair["voter"], **answers}
        names = f"{pair['name_a']} and {pair['name_b']}"
        actions.start(f"The vote on {names}", partial(_cast_vote, graph, vote, names), vote)
        st.rerun()


def _cast_vote(graph: Graph, vote: dict[str, Any], names: str) -> str:
    table = named_table([vote], "A vote in the explorer")
    if causes := graph.ingest(table, kind=Kind.VOTES).rejected["cause"].tolist():
        raise InputError(f"It was not counted: {causes[0]}.")
    return f"Counted your vote on {full_stop(names)}"
