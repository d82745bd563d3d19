"""Blind votes on mined pairs: a voter sees no score, stratum or other vote."""

from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.models import LANGUAGES
from firmgraph.tables.frames import named_table
from firmgraph.ui import parts
from firmgraph.ui.text import spelled

QUESTIONS = {"strength": "How strong?", "type": "Of which type?", "direction": "Who provides?"}


def show(graph: Graph) -> None:
    agreement = graph.gold.agreement()
    progress = agreement.iloc[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        voter = st.text_input(
            "Your name", parts.author(), key="voter", disabled=bool(parts.author()), width=260
        )
        queues = {False: "Any pair", True: f"Tie-breaks ({progress['tie_break']})"}
        tie_breaks = st.radio(
            "Queue", queues, format_func=queues.__getitem__, horizontal=True, key="queue"
        )
        language = st.radio("Profiles in", LANGUAGES, format_func=spelled, horizontal=True)
        with st.popover("Mine more pairs"):
            _mine(graph)
    if not progress["pairs"]:
        st.info("There is no pair to label yet. Mine some: that needs a trained ranker.")
        return
    if not voter.strip():
        st.info("Give your name to start. Two voters label each pair, and a third breaks a tie.")
    elif (ballot := graph.gold.ballot(voter, 1, language, tie_breaks=tie_breaks)).empty:
        st.success("No pair in this queue awaits your vote.")
    else:
        _ballot(graph, ballot.to_dict("records")[0])
    st.subheader("Agreement", anchor=False)
    figures = {
        "Gold": f"{progress['gold']:,} of {progress['pairs']:,}",
        "Awaiting a tie-break": f"{progress['tie_break']:,}",
        "Agree on all four fields": _share(progress["tuple_agreement"]),
        "Agree on yes or no": _share(progress["answer_agreement"]),
    }
    for column, (name, value) in zip(
        st.columns(len(figures), border=True), figures.items(), strict=True
    ):
        column.metric(name, value)
    with st.expander("By stratum"):
        parts.grid(agreement.round(3))


def _mine(graph: Graph) -> None:
    count = st.number_input("Pairs in each of four strata", 1, 3_000, 25)
    if st.button("Mine", type="primary"):
        with parts.saying_why():
            with parts.working("Mining"):
                graph.gold.mine(count)
            st.rerun()


def _ballot(graph: Graph, pair: dict[Any, Any]) -> None:
    for column, end in zip(st.columns(2, border=True), "ab", strict=True):
        name, profile = f"{end.upper()}: {pair[f'name_{end}']}", pair[f"profile_{end}"]
        with column:
            parts.profile(
                Firm("", name, pair[f"industry_{end}"], profiles=(profile,) * bool(profile)), 220
            )
    key = f"{pair['pair']} {pair['voter']}"
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        opportunity = st.segmented_control(
            "Is there a concrete opportunity?", ["yes", "no"], format_func=spelled, key=key
        )
        fields = {
            field: st.segmented_control(
                question, ATTRIBUTES[field], format_func=spelled, key=f"{key} {field}"
            )
            for field, question in (QUESTIONS.items() if opportunity == "yes" else ())
        }
    vote = {"pair": pair["pair"], "voter": pair["voter"], "opportunity": opportunity, **fields}
    st.button(
        "Vote", type="primary", disabled=not all(vote.values()), on_click=_cast, args=(graph, vote)
    )


def _cast(graph: Graph, vote: dict[str, Any]) -> None:
    table = named_table([vote], "A vote in the explorer")
    with parts.saying_why():
        graph.ingest(table, kind=Kind.VOTES)


def _share(value: Any) -> str:
    return "unknown" if pd.isna(value) else f"{value:.0%}"
