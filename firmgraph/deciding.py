"""What follows from an analyst's yes or no to a question on the review list."""

from collections.abc import Sequence

from firmgraph.domain import Kind, Relation
from firmgraph.graph import imports, reviews
from firmgraph.graph.reviews import Question
from firmgraph.graph.store import Store
from firmgraph.ingest.loader import load_rows


def decide(store: Store, ids: Sequence[str], accepted: bool, note: str) -> None:
    """An accepted link is an import of its own, which a later no takes back."""
    for question in [reviews.find(store, id_) for id_ in ids]:
        earlier = reviews.decision(store, question).get("import")
        import_id = _load_link(store, question) if accepted else None
        if earlier and not accepted and earlier in {i["import"] for i in imports.listing(store)}:
            imports.undo(store, earlier)
        reviews.decide(store, question, {"accepted": accepted, "note": note, "import": import_id})


def _load_link(store: Store, question: Question) -> str:
    if question.kind == Relation.SUPPLY:
        kind, link = Kind.SUPPLY, {"supplier": question.firm_a, "customer": question.firm_b}
    else:
        kind, link = Kind.COMPETITORS, {"firm_a": question.firm_a, "firm_b": question.firm_b}
    return load_rows(store, kind, question.file, [link])
