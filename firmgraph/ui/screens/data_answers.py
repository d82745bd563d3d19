"""Past answers to reviews and to predicted candidates, and changing or clearing one."""

from functools import partial
from typing import Any

import streamlit as st

from firmgraph.api import Graph
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.ui import actions, widgets
from firmgraph.ui.text import describe_question, escape_markdown, format_time

Answer = dict[Any, Any]


def show(graph: Graph) -> None:
    answers = graph.decisions()
    if answers.empty:
        st.info("No review or candidate has been accepted or rejected yet.")
        return
    # The title of the merge still has the name of the firm that it absorbed.
    query = (
        "MATCH (d:Decision {kind: $kind}) MATCH (i:Import {id: d.import}) "
        "RETURN d.id AS review, i.file AS title"
    )
    titles = graph.query(query, kind=MATCH).set_index("review")["title"].to_dict()
    answers["merge"] = [titles.get(id_) for id_ in answers["review"]]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input("Find an answer", placeholder="A name, an id or a note", width=360)
        columns = ["name_a", "name_b", "firm_a", "firm_b", "note", "merge"]
        matches = widgets.rows_containing(answers, columns, text)
        widgets.download_buttons(matches.drop(columns="merge"), "decisions")
    if matches.empty:
        st.caption("No answer matches.")
    shown = widgets.one_page(matches, "answers page")
    query = "MATCH (q:Review) WHERE q.id IN $ids RETURN q.id AS id"
    reviewed = set(graph.query(query, ids=shown["review"].tolist())["id"])
    for answer in widgets.records(shown):
        is_candidate = answer["kind"] != MATCH and answer["review"] not in reviewed
        _show_answer(graph, answer, is_candidate)


def _show_answer(graph: Graph, answer: Answer, is_candidate: bool) -> None:
    question = describe_question(answer)
    verdict = ":green-badge[Accepted]" if answer["accepted"] else ":red-badge[Rejected]"
    firms = answer["merge"] or f"ids {answer['firm_a']} and {answer['firm_b']}"
    facts = [firms, "a candidate" * is_candidate]
    facts += [format_time(answer["decided"] or ""), answer["author"], answer["note"]]
    details = " · ".join(filter(None, facts))
    verb = "Reject" if answer["accepted"] else "Accept"
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            f"{verdict} **{escape_markdown(question)}** :gray[· {escape_markdown(details)}]",
            width="stretch",
        )
        wants_change = st.button(f"{verb} instead", key=f"change {answer['review']}")
        wants_clearing = st.button("Clear", key=f"clear {answer['review']}")
    if wants_clearing:
        actions.confirm(
            f"Clear the answer to “{question}”?",
            "Clear it",
            f"Clearing the answer to “{question}”",
            partial(_clear, graph, answer),
            note="" if is_candidate else "Its review waits again, without its merge or link.",
            targets=[details],
        )
    elif wants_change:
        actions.confirm(
            f"{verb} “{question}”?",
            f"{verb} it",
            f"Changing the answer to “{question}”",
            partial(_reverse, graph, answer, is_candidate),
            targets=[details],
        )


def _clear(graph: Graph, answer: Answer) -> str:
    graph.clear_decisions(answer["review"])
    return f"Now undecided: {describe_question(answer)}."


def _reverse(graph: Graph, answer: Answer, is_candidate: bool) -> str:
    accept, note = not answer["accepted"], answer["note"] or ""
    ids = answer["firm_a"], answer["firm_b"]
    result = f"Now {'accepted' if accept else 'rejected'}: {describe_question(answer)}."
    if is_candidate:
        # This keeps the author, which `decide` does not take.
        role = Relation(answer["kind"]).forward
        graph.decide_candidate(*ids, role, accept=accept, note=note, author=answer["author"] or "")
        return f"{result} No known link has changed."
    graph.decide(answer["review"], accept=accept, note=note)
    if answer["kind"] == MATCH and not accept and len(graph.firms(ids)) < 2:
        return f"{result} Another import still keeps them from being two firms."
    return result
