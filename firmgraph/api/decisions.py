"""What follows from an analyst's yes or no to a question on the review list, or to a candidate."""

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
    """What a yes adds is an import of its own, which a later no takes back."""
    for question in [reviews.find(store, id_) for id_ in ids]:
        import_id = reviews.decision(store, question).get("import")
        if import_id not in {row["import"] for row in imports.list_imports(store)}:
            import_id = None
        if accepted and not import_id:
            import_id = (_merge if question.kind == MATCH else _load_link)(store, question)
        elif import_id and not accepted:
            imports.undo(store, import_id)
            import_id = None
        reviews.save_decision(
            store, question, {"accepted": accepted, "note": note, "import": import_id}
        )


def decide_pair(
    store: Store, firm: str, candidate: str, role: Role, accepted: bool, note: str, author: str
) -> None:
    """It is an opinion of a prediction, and makes no known link."""
    ends = [facts.firm_id(store, text) for text in (firm, candidate)]
    if ends[0] == ends[1]:
        raise InputError("A decision is about two firms.")
    a, b = sorted(ends) if role.relation.symmetric else ends[::-1] if role.candidate_first else ends
    fields = {"accepted": accepted, "note": note, "author": author or None}
    reviews.save_decision(store, Review(role.relation.value, a, b), fields)


def with_decisions(store: Store, candidates: pd.DataFrame, role: Role) -> pd.DataFrame:
    """A table of `firm` and `candidate`, with `decision` and `note` before its reasons."""
    made = {d["id"]: d for d in reviews.decisions(store, list(set(candidates["firm"])))}
    ends = ["candidate", "firm"] if role.candidate_first else ["firm", "candidate"]
    own = [made.get(Review(role.relation.value, *pair).id) for pair in candidates[ends].to_numpy()]
    said = pd.DataFrame([one or {} for one in own], candidates.index, ["accepted", "note"], object)
    answers = said["accepted"].map({True: "accepted", False: "rejected"})
    table = candidates.assign(decision=answers, note=said["note"].replace("", None))
    return table[sorted(table.columns, key=lambda column: column == "reason")]


def _load_link(store: Store, question: Review) -> str:
    from firmgraph.ingest.loader import load_rows

    relation = Relation(question.kind)
    link = dict(zip(relation.end_columns, (question.firm_a, question.firm_b), strict=True))
    return load_rows(store, Kind.of(relation), question.file, [link])


def _merge(store: Store, question: Review) -> str:
    writer = ImportWriter(store, question.id)
    with store.lock("imports"):
        if not facts.has_firm(store, question.firm_b):
            raise InputError(f"The firm {question.firm_b!r} is no longer in the graph.")
        if not facts.has_firm(store, question.firm_a):
            raise InputError(f"The firm {question.firm_a!r} is gone, or merged with another.")
        imports.begin(writer, [Kind.FIRMS], f"review {question.id}")
        merging.merge(writer, question.firm_a, question.firm_b)
        votes.derive_gold(store)
        imports.finish(writer, 1, 0)
    return writer.import_id
