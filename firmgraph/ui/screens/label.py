"""Blind votes on mined pairs: a voter sees no score, stratum or other vote."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.firms import Firm
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.models import LANGUAGES
from firmgraph.errors import InputError
from firmgraph.tables.frames import named_table
from firmgraph.ui import actions, widgets
from firmgraph.ui.text import display_name

QUESTIONS = {"strength": "How strong?", "type": "Of which type?", "direction": "Who provides?"}


def show(graph: Graph) -> None:
    agreement = graph.gold.agreement()
    overall = agreement.iloc[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        voter = st.text_input(
            "Your name",
            widgets.user_email(),
            key="voter",
            disabled=bool(widgets.user_email()),
            width=260,
        )
        queues = {False: "Any pair", True: f"Tie-breaks ({overall['tie_break']})"}
        tie_breaks = st.radio(
            "Queue", queues, format_func=queues.__getitem__, horizontal=True, key="queue"
        )
        language = st.radio("Profiles in", LANGUAGES, format_func=display_name, horizontal=True)
        with st.popover("Mine more pairs"):
            _show_mining_form(graph)
    if not overall["pairs"]:
        st.info("There is no pair to label yet. Mine some: that needs a trained ranker.")
        return
    if not voter.strip():
        st.info("Give your name to start. Two voters label each pair, and a third breaks a tie.")
    else:
        ballot = graph.gold.ballot(voter, limit=1, language=language, tie_breaks=tie_breaks)
        if ballot.empty:
            st.success("No pair in this queue awaits your vote.")
        else:
            _show_ballot(graph, ballot.to_dict("records")[0])
    _show_agreement(agreement)


def _show_agreement(agreement: pd.DataFrame) -> None:
    overall = agreement.iloc[0]
    st.subheader("Agreement", anchor=False)
    figures = {
        "Gold": f"{overall['gold']:,} of {overall['pairs']:,}",
        "Awaiting a tie-break": f"{overall['tie_break']:,}",
        "Agree on all four fields": _format_share(overall["tuple_agreement"]),
        "Agree on yes or no": _format_share(overall["answer_agreement"]),
    }
    for column, (name, value) in zip(
        st.columns(len(figures), border=True), figures.items(), strict=True
    ):
        column.metric(name, value)
    with st.expander("By stratum"):
        widgets.show_table(agreement.round(3))


def _show_mining_form(graph: Graph) -> None:
    count = st.number_input("Pairs in each of four strata", 1, 3_000, 25)
    if st.button("Mine", type="primary"):
        with widgets.errors_shown_inline():
            with widgets.progress_indicator("Mining"):
                graph.gold.mine(count)
            st.rerun()


def _show_ballot(graph: Graph, pair: dict[Any, Any]) -> None:
    for column, end in zip(st.columns(2, border=True), "ab", strict=True):
        name = f"{end.upper()}: {pair[f'name_{end}']}"
        profile = pair[f"profile_{end}"]
        firm = Firm("", name, pair[f"industry_{end}"], profiles=(profile,) if profile else ())
        with column:
            widgets.show_profile(firm, height=220)
    key = f"{pair['pair']} {pair['voter']}"
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        opportunity = st.segmented_control(
            "Is there a concrete opportunity?", ["yes", "no"], format_func=display_name, key=key
        )
        fields = {}
        if opportunity == "yes":
            for field, question in QUESTIONS.items():
                fields[field] = st.segmented_control(
                    question, ATTRIBUTES[field], format_func=display_name, key=f"{key} {field}"
                )
    vote = {"pair": pair["pair"], "voter": pair["voter"], "opportunity": opportunity, **fields}
    names = f"{pair['name_a']} and {pair['name_b']}"
    st.button(
        "Vote",
        type="primary",
        disabled=not all(vote.values()),
        on_click=actions.start,
        args=(f"The vote on {names}", partial(_cast_vote, graph, vote, names)),
    )


def _cast_vote(graph: Graph, vote: dict[str, Any], names: str) -> str:
    table = named_table([vote], "A vote in the explorer")
    if causes := graph.ingest(table, kind=Kind.VOTES).rejected["cause"].tolist():
        raise InputError(f"It was not counted: {causes[0]}.")
    return f"Counted your vote on {names}."


def _format_share(value: Any) -> str:
    return "unknown" if pd.isna(value) else f"{value:.0%}"
