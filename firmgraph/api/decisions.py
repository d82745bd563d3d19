"""Recording and applying analysts' decisions on reviews and on predicted candidates."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from firmgraph.api.rivals import rivals
from firmgraph.domain.relations import MATCH, Role
from firmgraph.errors import InputError
from firmgraph.graph import facts, imports, neighbours, reviews
from firmgraph.graph.claims import REVIEW
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed


def decide(store: Store, ids: Sequence[str], accepted: bool, note: str) -> list[str]:
    """Accept or reject reviews. Returns those that cannot be accepted, and go on waiting.

    Accepting merges the firms, or adds all the links as one import. A later rejection takes back
    that review's part.
    """
    asked, answered = reviews.read_reviews(store, ids), reviews.read_decisions(store, ids)
    # A decision on a predicted candidate, or one from an export, has no review.
    nodes = answered | asked
    if unknown := [id_ for id_ in ids if id_ not in nodes]:
        raise InputError(f"There is no review {unknown[0]!r}; `firmgraph review` lists them.")
    questions = {id_: reviews.as_question(nodes[id_]) for id_ in ids}
    carried_out = _carried_out(store, answered)
    if not accepted:
        _take_back(store, carried_out.values())
        answer = {"accepted": False, "note": note, "import": None, REVIEW: None}
        reviews.save_decisions(store, dict.fromkeys(questions.values(), answer))
        return []

    answer = {"accepted": True, "note": note}
    held = _held_rivals(store, ids)
    new = {id_: q for id_, q in questions.items() if id_ not in carried_out and id_ not in held}
    # Accepting a predicted candidate adds no link.
    links = [asked[id_] for id_, q in new.items() if q.kind != MATCH and id_ in asked]
    matches = [question for question in new.values() if question.kind == MATCH]
    unchanged = questions.keys() - {*held, *(q.id for q in matches), *(q["id"] for q in links)}
    reviews.save_decisions(store, {questions[id_]: answer for id_ in unchanged})
    # Links go first, so that they and their decisions follow the firms that are then merged.
    if links:
        held += _accept_links(store, links, answer)
    if matches:
        from firmgraph.ingest import corrections

        corrections.accept_matches(store, matches)
        reviews.save_decisions(store, {q: answer | {"import": q.id} for q in matches})
    return held


def list_decisions(store: Store, firm: str | None) -> pd.DataFrame:
    rows = reviews.list_decisions(store, None if firm is None else [facts.firm_id(store, firm)])
    ids = list({row[end] for row in rows for end in ("firm_a", "firm_b")})
    names = {id_: found["name"] for id_, found in neighbours.firm_summaries(store, ids).items()}
    for row in rows:
        # A firm that has been merged into another goes by its old id.
        row |= {f"name_{end}": names.get(row[f"firm_{end}"]) or row[f"firm_{end}"] for end in "ab"}
        row["review"] = row["id"]
    return pd.DataFrame(rows, columns=[*reviews.DECISION_COLUMNS, "review", "name_a", "name_b"])


def clear(store: Store, ids: Sequence[str]) -> int:
    """Delete decisions, after taking back the merges and links that they made."""
    answered = reviews.read_decisions(store, ids)
    if unknown := [id_ for id_ in ids if id_ not in answered]:
        raise InputError(f"There is no decision {unknown[0]!r}; `firmgraph decisions` lists them.")
    _take_back(store, _carried_out(store, answered).values())
    reviews.delete_decisions(store, list(answered))
    return len(answered)


def _carried_out(store: Store, decisions: dict[str, Row]) -> dict[str, Row]:
    """Those of the decisions that have made an import which is still there."""
    stored_imports = {row["import"] for row in imports.list_imports(store)}
    return {id_: d for id_, d in decisions.items() if d.get("import") in stored_imports}


def _held_rivals(store: Store, ids: Sequence[str]) -> list[str]:
    if held := rivals(store, ids):
        log.warning(
            "Reviews that still wait, since together they would merge firms that none of them "
            "asks about: %d (%s). Accept the right ones singly.",
            len(held),
            listed(held),
        )
    return held


def _accept_links(store: Store, links: Sequence[Row], answer: Row) -> list[str]:
    """Load the links and save the answers. Returns the reviews whose links cannot be loaded."""
    from firmgraph.ingest.accepted_links import load_accepted

    import_id, refused = load_accepted(store, links)
    answers = {
        reviews.as_question(link): answer | {"import": import_id, REVIEW: link["id"]}
        for link in links
        if link["id"] not in refused
    }
    reviews.save_decisions(store, answers)
    if refused:
        log.warning(
            "Reviews that still wait, since their links cannot be loaded: %d (%s).",
            len(refused),
            listed(refused),
        )
    return refused


def _take_back(store: Store, decisions: Iterable[Row]) -> None:
    """Undo what these accepted reviews did, and leave the other links of their imports."""
    from firmgraph.ingest import accepted_links, undoing

    by_import = defaultdict(list)
    for decision in decisions:
        by_import[decision["import"]].append(decision.get(REVIEW, ""))
    for import_id, accepted_as in by_import.items():
        if len(accepted_as) == reviews.count_accepted(store, import_id):
            undoing.undo(store, import_id)
        else:
            accepted_links.take_back(store, import_id, set(accepted_as))


def decide_candidate(
    store: Store,
    firm: str,
    candidate: str,
    role: Role,
    accepted: bool | None,
    note: str,
    author: str,
) -> None:
    """Record a decision on a predicted candidate. Accepting adds no link, and None clears it."""
    firm_id = facts.firm_id(store, firm)
    candidate_id = facts.firm_id(store, candidate)
    if firm_id == candidate_id:
        raise InputError("A decision is about two firms.")
    if role.relation.symmetric:
        firm_a, firm_b = sorted([firm_id, candidate_id])
    elif role.candidate_first:
        firm_a, firm_b = candidate_id, firm_id
    else:
        firm_a, firm_b = firm_id, candidate_id
    question = Review(role.relation.value, firm_a, firm_b)
    if accepted is None:
        clear(store, list(reviews.read_decisions(store, [question.id])))
    else:
        fields = {"accepted": accepted, "note": note, "author": author or None}
        reviews.save_decisions(store, {question: fields})


def with_decisions(store: Store, candidates: pd.DataFrame, role: Role) -> pd.DataFrame:
    """The table of `firm` and `candidate`, with `decision` and `note` added before `reason`."""
    firm_ids = list(set(candidates["firm"]))
    decisions_by_id = {row["id"]: row for row in reviews.list_decisions(store, firm_ids)}
    end_columns = ["candidate", "firm"] if role.candidate_first else ["firm", "candidate"]
    rows = [
        decisions_by_id.get(Review(role.relation.value, *pair).id, {})
        for pair in candidates[end_columns].to_numpy()
    ]
    decided = pd.DataFrame(rows, index=candidates.index, columns=["accepted", "note"], dtype=object)
    table = candidates.assign(
        decision=decided["accepted"].map({True: "accepted", False: "rejected"}),
        note=decided["note"].replace("", None),
    )
    reason_last = sorted(table.columns, key=lambda column: column == "reason")
    return table[reason_last]
