"""Recording and applying analysts' decisions on reviews and on predicted candidates."""

from collections.abc import Sequence

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import MATCH, Relation, Role
from firmgraph.errors import InputError
from firmgraph.graph import facts, imports, merging, reviews, votes
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Store
from firmgraph.graph.writer import ImportWriter


def decide(store: Store, ids: Sequence[str], accepted: bool, note: str) -> None:
    """Accept or reject reviews.

    Accepting merges the firms or adds the link as an import, which a later rejection undoes.
    """
    # Look them all up first, so that an unknown id changes nothing.
    selected_reviews = [reviews.find(store, id_) for id_ in ids]
    for review in selected_reviews:
        import_id = reviews.find_decision(store, review).get("import")
        if import_id not in {row["import"] for row in imports.list_imports(store)}:
            import_id = None
        if accepted and not import_id:
            if review.kind == MATCH:
                import_id = _merge_firms(store, review)
            else:
                import_id = _load_link(store, review)
        elif import_id and not accepted:
            imports.undo(store, import_id)
            import_id = None
        reviews.save_decision(
            store, review, {"accepted": accepted, "note": note, "import": import_id}
        )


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


def _merge_firms(store: Store, review: Review) -> str:
    """Merge the review's two firms, and return the id of that import."""
    writer = ImportWriter(store, review.id)
    with store.lock("imports"):
        if not facts.has_firm(store, review.firm_b):
            raise InputError(f"The firm {review.firm_b!r} is no longer in the graph.")
        if not facts.has_firm(store, review.firm_a):
            raise InputError(f"The firm {review.firm_a!r} is gone, or merged with another.")
        imports.begin(writer, [Kind.FIRMS], f"review {review.id}")
        merging.merge(writer, review.firm_a, review.firm_b)
        votes.derive_gold(store)
        imports.finish(writer, 1, 0)
    return writer.import_id
