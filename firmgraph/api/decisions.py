"""Recording and applying analysts' decisions on reviews and on predicted candidates."""

from collections.abc import Sequence

import pandas as pd

from firmgraph.api.rivals import rivals
from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import MATCH, Relation, Role
from firmgraph.errors import InputError
from firmgraph.graph import facts, imports, reviews
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed


def decide(store: Store, ids: Sequence[str], accepted: bool, note: str) -> list[str]:
    """Accept or reject reviews. Returns the rival matches among them, which are not accepted.

    Accepting merges the firms or adds the link as an import, which a later rejection undoes.
    """
    from firmgraph.ingest import corrections, undoing

    # Look them all up first, so that an unknown id changes nothing.
    selected = [reviews.find(store, id_) for id_ in dict.fromkeys(ids)]
    held = rivals(store, ids) if accepted else []
    selected = [review for review in selected if review.id not in held]
    stored_imports = {row["import"] for row in imports.list_imports(store)}
    import_ids = {review: reviews.find_decision(store, review).get("import") for review in selected}
    import_ids = {r: id_ if id_ in stored_imports else None for r, id_ in import_ids.items()}
    to_merge = [r for r in selected if accepted and r.kind == MATCH and not import_ids[r]]
    if to_merge:
        corrections.accept_matches(store, to_merge)
        import_ids |= {review: review.id for review in to_merge}
    for review, import_id in import_ids.items():
        # A predicted candidate has a decision and no review. Accepting it adds no link.
        if accepted and not import_id and reviews.is_stored(store, review):
            import_id = _load_link(store, review)
        elif import_id and not accepted:
            undoing.undo(store, import_id)
            import_id = None
        fields = {"accepted": accepted, "note": note, "import": import_id}
        reviews.save_decision(store, review, fields)
    if held:
        log.warning(
            "Reviews that still wait, since together they would merge firms that none of them "
            "asks about: %d (%s). Accept the right ones singly.",
            len(held),
            listed(held),
        )
    return held


def decide_candidate(
    store: Store, firm: str, candidate: str, role: Role, accepted: bool, note: str, author: str
) -> None:
    """Record a decision on a predicted candidate. Accepting one adds no known link."""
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
    fields = {"accepted": accepted, "note": note, "author": author or None}
    reviews.save_decision(store, Review(role.relation.value, firm_a, firm_b), fields)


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


def _load_link(store: Store, review: Review) -> str:
    """Load the review's link as a known one, and return the id of that import."""
    from firmgraph.ingest.loader import load_rows

    relation = Relation(review.kind)
    link = dict(zip(relation.end_columns, (review.firm_a, review.firm_b), strict=True))
    return load_rows(store, Kind.of(relation), review.file, [link])
