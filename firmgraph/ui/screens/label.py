"""Blind votes on mined pairs: beside a ballot there is no score, stratum, count or other vote."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from firmgraph.api import Graph
from firmgraph.api.gold import MAX_PER_STRATUM
from firmgraph.domain.models import LANGUAGES
from firmgraph.domain.wording import counted, display_name
from firmgraph.ui import actions, widgets
from firmgraph.ui.screens import label_ballot
from firmgraph.ui.view_state import View

VOTE, OWN_VOTES, AGREEMENT = TABS = ("Vote", "Your votes", "Agreement")
QUEUES = {"any": "Any pair", "tie-breaks": "Tie-breaks"}


@dataclass(frozen=True)
class LabelView(View):
    """It has no voter, so that a link which is handed on shows no vote and lends no name."""

    tab: str = VOTE
    queue: str = "any"
    language: str = LANGUAGES[0]
    # The pair whose vote is being corrected. By default it is the latest.
    pair: str = ""


def show(graph: Graph) -> None:
    view = LabelView.current().within(tab=TABS, queue=QUEUES, language=LANGUAGES)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        voter = _ask_for_voter()
        st.radio(
            "Queue", QUEUES, format_func=QUEUES.__getitem__, horizontal=True, **view.bind("queue")
        )
        st.radio(
            "Profiles in",
            LANGUAGES,
            format_func=display_name,
            horizontal=True,
            **view.bind("language"),
        )
        with st.popover("Mine more pairs"):
            _show_mining_form(graph)
    with st.tabs(TABS, **view.bind("tab", pair=""))[TABS.index(view.tab)]:
        if view.tab == AGREEMENT:
            _show_agreement(graph.gold.agreement())
        elif view.tab == VOTE:
            _show_next_pair(graph, view, voter)
        elif voter:
            _show_own_votes(graph, view, voter)
        else:
            st.info("Give your name to see your votes.")


def _ask_for_voter() -> str:
    if email := widgets.user_email():
        st.text_input("Your name", email, disabled=True, width=260)
        return email
    return st.text_input("Your name", key="voter", width=260, persist_state="session").strip()


def _show_next_pair(graph: Graph, view: LabelView, voter: str) -> None:
    if voter and (pair := _pair_in_hand(graph, view, voter)):
        label_ballot.show(graph, pair)
    elif not graph.gold.agreement()["pairs"][0]:
        st.info("There is no pair to label yet. Mine some: that needs a trained ranker.")
    elif voter:
        st.success("No pair in this queue awaits your vote.")
    else:
        st.info("Give your name to start. Two voters label each pair, and a third breaks a tie.")


def _pair_in_hand(graph: Graph, view: LabelView, voter: str) -> dict[Any, Any] | None:
    """The ballot row that the voter was given, until they have voted on it. Then the next.

    Others' votes reorder the queue, so the pair is kept with the half-filled form.
    """
    ballot = partial(graph.gold.ballot, voter, 1, view.language)
    key = f"pair in hand {voter} {view.queue}"
    if given := st.session_state.get(key):
        rows = widgets.records(ballot(pair=given))
        if not rows:
            st.warning(
                "The pair that you had open is no longer stored, so it has no vote of yours."
            )
        elif not rows[0]["opportunity"]:
            return rows[0]
    pair = next(iter(widgets.records(ballot(tie_breaks=view.queue == "tie-breaks"))), None)
    st.session_state[key] = pair and pair["pair"]
    return pair


def _show_own_votes(graph: Graph, view: LabelView, voter: str) -> None:
    votes = graph.gold.votes(voter, language=view.language)
    if votes.empty:
        st.info("You have not voted on any mined pair yet.")
        return
    names = votes["name_a"] + " and " + votes["name_b"]
    names = names.mask(names.duplicated(keep=False), names + " (" + votes["pair"] + ")")
    titles = dict(zip(votes["pair"], names, strict=True))
    view = view.within(pair=titles)
    view = replace(view, pair=view.pair or votes["pair"][0])
    label = f"{counted(len(votes), 'vote')}, the latest first"
    st.selectbox(label, titles, format_func=titles.__getitem__, **view.bind("pair"))
    label_ballot.show(graph, widgets.records(votes[votes["pair"] == view.pair])[0])


def _show_agreement(agreement: pd.DataFrame) -> None:
    overall = agreement.iloc[0]
    if overall["open"] or overall["tie_break"]:
        st.info(
            "Voting is still going on. These figures can give away how others voted, and a pair's "
            "stratum, so do not look if you are a voter."
        )
        # Not in the view, so that neither a link nor Back shows them unasked.
        if not st.button("Show the figures"):
            return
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
    widgets.show_table(agreement.round(3))


def _show_mining_form(graph: Graph) -> None:
    count = st.number_input("Pairs in each of four strata", 1, MAX_PER_STRATUM, 25)

    def mine() -> str:
        return f"Mined {counted(int(graph.gold.mine(count)['pairs'].sum()), 'pair')}."

    if st.button("Mine", type="primary"):
        actions.start("Mining", mine, count)
        st.rerun()


def _format_share(value: Any) -> str:
    return "unknown" if pd.isna(value) else f"{value:.0%}"
