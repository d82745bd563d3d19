"""The questions that wait for an answer: doubtful name matches, and links from annual reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.relations import MATCH
from firmgraph.domain.wording import counted, format_probability
from firmgraph.ui import actions, widgets
from firmgraph.ui.firm_card import firm_card
from firmgraph.ui.text import SHARE_TITLES, describe_question, escape_markdown, short_list

CARDS_SHOWN = 10
DEFAULT_CONFIDENCE = 0.9

Review = dict[Any, Any]


@dataclass
class _Cards:
    """The reviews on the page. An answered one stays, so that no other moves under the pointer."""

    # The text that they were found by.
    text: str
    reviews: dict[str, Review] = field(default_factory=dict)
    # For each review, the graph's revision and both firms' cards as of then.
    firms: dict[str, tuple[Any, list[str]]] = field(default_factory=dict)
    # The answers given on this page. The graph files them under other ids once firms are merged.
    verdicts: dict[str, str] = field(default_factory=dict)


def show(graph: Graph) -> None:
    # A widget's state is dropped while its tab is closed, so this is true on coming back.
    is_new_visit = "review filter" not in st.session_state
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(
            "Find a review", placeholder="A name or a file", key="review filter", width=360
        )
        st.button(
            "Scan for duplicates",
            icon=":material/search:",
            on_click=actions.start,
            args=("Scanning for duplicates", partial(_scan, graph)),
        )
    all_waiting = graph.reviews()
    columns = ["name_a", "name_b", "firm_a", "firm_b", "file", "evidence"]
    found = widgets.rows_containing(all_waiting, columns, text)
    waiting = {review["review"]: review for review in widgets.records(found)}
    start, cards = _current_cards(waiting, text, is_new_visit)
    if not cards.reviews:
        nothing = (
            "Nothing waits. Doubtful name matches and links found in annual reports come here."
        )
        st.info(nothing if all_waiting.empty else "No review matches.")
        return
    _show_bulk_controls(graph, waiting, cards)
    if found["confidence"].notna().any():
        _show_accept_above(graph, waiting, cards)
    revision = widgets.revision(graph)
    for id_, review in cards.reviews.items():
        if id_ in waiting and cards.firms.get(id_, [None])[0] != revision:
            cards.firms[id_] = revision, _firm_cards(graph, review)
        verdict = "" if id_ in waiting else cards.verdicts.get(id_, "No longer asked")
        _show_card(graph, cards, review, verdict)
    if others := len(waiting.keys() - cards.reviews.keys()):
        unanswered = len(waiting.keys() & cards.reviews.keys())
        st.button(
            f"Next reviews ({others:,} more)",
            on_click=st.session_state.update,
            args=({"review start": start + unanswered, "review cards": None},),
        )


def _current_cards(waiting: dict[str, Review], text: str, is_new_visit: bool) -> tuple[int, _Cards]:
    """The cards on the page, and how many waiting reviews come before them."""
    cards: _Cards | None = st.session_state.get("review cards")
    start = st.session_state.get("review start", 0)
    if is_new_visit or (cards and cards.text != text) or (not cards and start >= len(waiting)):
        cards, start = None, 0
    cards = cards or _Cards(text)
    st.session_state.update({"review cards": cards, "review start": start})
    for id_, review in list(waiting.items())[start:]:
        if len(cards.reviews) < CARDS_SHOWN:
            cards.reviews[id_] = review
    cards.reviews |= {id_: waiting[id_] for id_ in cards.reviews if id_ in waiting}
    return start, cards


def _show_bulk_controls(graph: Graph, waiting: dict[str, Review], cards: _Cards) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        # The count is in the key, so that a selection never takes in reviews that came later.
        wants_all = st.checkbox(
            f"Select all {len(waiting):,} that wait",
            key=f"all reviews {len(waiting)}",
            disabled=not waiting,
            width=240,
        )
        ticked = [id_ for id_ in cards.reviews if st.session_state.get(f"select {id_}")]
        selected = [waiting[id_] for id_ in (waiting if wants_all else ticked) if id_ in waiting]
        for verb, accept in (("Accept", True), ("Reject", False)):
            if st.button(f"{verb} selected", disabled=not selected) and selected:
                _confirm_bulk(graph, cards, selected, verb, accept)


def _show_accept_above(graph: Graph, waiting: dict[str, Review], cards: _Cards) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        least = st.number_input("Least confidence", 0.0, 1.0, DEFAULT_CONFIDENCE, 0.01, width=160)
        sure = [waiting[id_] for id_ in graph.reviews(least)["review"] if id_ in waiting]
        label = f"Accept {counted(len(sure), 'link')} at or above it"
        if st.button(label, disabled=not sure, key="accept above") and sure:
            _confirm_bulk(graph, cards, sure, "Accept", accept=True)


def _confirm_bulk(
    graph: Graph, cards: _Cards, selected: Sequence[Review], verb: str, accept: bool
) -> None:
    held = set(graph.rivals(*(review["review"] for review in selected)) if accept else ())
    to_answer = [review for review in selected if review["review"] not in held]
    notice = ""
    if held:
        examples = short_list([describe_question(r) for r in selected if r["review"] in held], 2)
        waiting = counted(len(held), "review still waits", "reviews still wait")
        notice = (
            f" {waiting}, since together they would merge firms that none "
            f"of them asks about: {examples}. Accept the right one on its card."
        )
    if not to_answer:
        st.warning(escape_markdown(notice))
        return
    actions.confirm(
        f"{verb} {counted(len(to_answer), 'review')}?",
        f"{verb} them",
        f"{verb}ing {counted(len(to_answer), 'review')}",
        lambda: _decide(graph, cards, to_answer, accept) + notice,
        note=f"Each answer can be changed under Past answers.{notice}",
        targets=list(map(describe_question, to_answer)),
    )


def _firm_cards(graph: Graph, review: Review) -> list[str]:
    cards = []
    for id_ in (review["firm_a"], review["firm_b"]):
        remark = (
            "survives a merge" if id_ == review["survivor"] else "would be merged into the other"
        )
        cards.append(firm_card(graph, id_, remark if review["kind"] == MATCH else ""))
    return cards


def _show_card(graph: Graph, cards: _Cards, review: Review, verdict: str) -> None:
    id_ = review["review"]
    _, firms = cards.firms.get(id_, (None, []))
    question = describe_question(review)
    with st.container(border=True, key=f"review-{id_}", gap="xsmall"):
        question_column, answer_column = st.columns([3, 2], vertical_alignment="center")
        question_column.checkbox(
            f"**{escape_markdown(question)}**", key=f"select {id_}", disabled=bool(verdict)
        )
        with answer_column.container(
            horizontal=True, horizontal_alignment="right", vertical_alignment="center"
        ):
            st.markdown(f":blue-badge[{verdict}]" if verdict else "", width="content")
            for verb, accept in (("Accept", True), ("Reject", False)):
                st.button(
                    verb,
                    key=f"{verb} {id_}",
                    disabled=bool(verdict),
                    on_click=actions.start,
                    args=(
                        f"Answering “{question}” ({id_})",
                        partial(_decide, graph, cards, [review], accept),
                    ),
                )
        for column, card in zip(st.columns(2), firms, strict=False):
            column.html(card)
        evidence = review["evidence"] if review["kind"] == MATCH else f"“{review['evidence']}”"
        st.caption(
            escape_markdown(" · ".join([f"{evidence} ({review['file']})", *_figures(review)]))
        )


def _figures(review: Review) -> Iterator[str]:
    """The date, confidence and shares of a link, where it has them."""
    if review["filed"]:
        yield f"Filed {review['filed']}"
    if review["confidence"] is not None:
        yield f"Confidence {format_probability(review['confidence'])}"
    for name in SHARE_TITLES:
        if review.get(name) is not None:
            yield f"{SHARE_TITLES[name]}: {review[name]:.1%}"


def _decide(graph: Graph, cards: _Cards, reviews: Sequence[Review], accept: bool) -> str:
    held = graph.decide(*(review["review"] for review in reviews), accept=accept)
    reviews = [review for review in reviews if review["review"] not in held]
    verdict = "Accepted" if accept else "Rejected"
    cards.verdicts |= {review["review"]: verdict for review in reviews}
    if len(reviews) != 1:
        return f"{verdict} {len(reviews):,} reviews."
    return f"{verdict}: {describe_question(reviews[0])}."


def _scan(graph: Graph) -> str:
    return f"The scan found {counted(graph.scan_for_duplicates(), 'new pair')} to review."
