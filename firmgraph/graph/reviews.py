"""Review nodes, which are questions for an analyst, and the Decision nodes that answer them.

The id of both is a hash of their kind and two firms, so a decision also answers the same question
when it comes up again.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain.relations import MATCH, Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.graph.cypher import is_known_today
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.batching import batches

DECISION_COLUMNS = ["kind", "firm_a", "firm_b", "accepted", "note", "author", "decided"]
BATCH = 5_000
# How the evidence begins where two tables have given one id to different firms.
SAME_ID = "Both have the id"
REVIEW_COLUMNS = ["review", "kind", "firm_a", "firm_b", "name_a", "name_b", "file", "evidence"]
REVIEW_COLUMNS += ["survivor"]

_ADD_REVIEWS = """
UNWIND $questions AS question
WITH question WHERE NOT EXISTS { (:Review {id: question.id}) }
MERGE (q:Review {id: question.id}) SET q += question, q.asked = datetime()
"""
# The second firm survives a merge, unless only the first has a row of its own.
_IS_LISTED = (
    "(({0}.id <> {0}.name AND size({0}.imports) > 0 OR {0}.description IS NOT NULL) "
    # A firm that has its name from a fetch has none.
    "AND none(entry IN coalesce({0}.field_sources, []) WHERE entry STARTS WITH 'name: '))"
)
_SURVIVOR = (
    f"CASE WHEN {_IS_LISTED.format('a')} AND NOT {_IS_LISTED.format('b')} THEN a.id ELSE b.id END"
)
_OPEN_REVIEWS = f"""
MATCH (q:Review) WHERE q.kind IS NOT NULL AND NOT EXISTS {{ (:Decision {{id: q.id}}) }}
OPTIONAL MATCH (a:Firm {{id: q.firm_a}}) OPTIONAL MATCH (b:Firm {{id: q.firm_b}})
WITH q, a, b WHERE NOT CASE q.kind
  WHEN '{MATCH}' THEN a IS NULL OR b IS NULL
  ELSE {is_known_today("q.kind", "a", "b", Relation)}
END
RETURN q.id AS review, q.kind AS kind, q.firm_a AS firm_a, q.firm_b AS firm_b,
  coalesce(a.name, q.firm_a) AS name_a, coalesce(b.name, q.firm_b) AS name_b,
  q.file AS file, q.evidence AS evidence,
  CASE q.kind WHEN '{MATCH}' THEN {_SURVIVOR} END AS survivor
ORDER BY q.asked, kind, firm_a, firm_b
"""


class Review(NamedTuple):
    """A question about two firms. Each is an id, or the name of a firm that the graph lacks."""

    kind: str
    firm_a: str
    firm_b: str
    evidence: str = ""
    file: str = ""

    @property
    def id(self) -> str:
        ends = [self.firm_a, self.firm_b]
        if any(self.kind == relation and relation.symmetric for relation in Relation):
            ends.sort()
        return hashlib.sha256(json.dumps([self.kind, *ends]).encode()).hexdigest()[:12]


def add_reviews(store: Store, questions: Sequence[Review]) -> None:
    """Store the questions that are not stored yet. Of repeated ones, the first is kept."""
    first_by_id = {question.id: question for question in reversed(questions)}
    rows = [question._asdict() | {"id": id_} for id_, question in first_by_id.items()]
    for batch in batches(rows, BATCH, "Listing reviews", "review"):
        store.write(_ADD_REVIEWS, questions=batch)


def unasked(store: Store, questions: Sequence[Review]) -> list[Review]:
    """The questions whether two firms are one that are not stored, either way round."""
    ids = [[q.id, Review(q.kind, q.firm_b, q.firm_a).id] for q in questions]
    query = (
        "UNWIND $ids AS both UNWIND both AS id WITH both, id WHERE EXISTS { (:Review {id: id}) } "
        "OR EXISTS { (:Decision {id: id}) } RETURN collect(both[0]) AS ids"
    )
    stored = set(store.read(query, ids=ids)[0]["ids"]) if ids else set()
    return [question for question in questions if question.id not in stored]


def survivor(store: Store, question: Review) -> str:
    """The firm that keeps its id if the two are merged. InputError if either is gone."""
    for firm in (question.firm_a, question.firm_b):
        if not facts.has_firm(store, firm):
            raise InputError(f"The firm {firm!r} is gone, or merged with another.")
    query = f"MATCH (a:Firm {{id: $a}}), (b:Firm {{id: $b}}) RETURN {_SURVIVOR} AS id"
    return str(store.read(query, a=question.firm_a, b=question.firm_b)[0]["id"])


def forget_import(store: Store, import_id: str) -> None:
    """Delete the answer that an import carried out, and the questions about firms that are gone.

    A firm that a merge has absorbed is not gone, since undoing that brings it back.
    """
    store.write("MATCH (d:Decision {import: $id}) DELETE d", id=import_id)
    store.write(
        "MATCH (f:Firm) UNWIND f.identifiers AS other WITH collect(other) AS others "
        f"MATCH (q:Review {{kind: '{MATCH}'}}) WHERE NOT EXISTS {{ (:Decision {{id: q.id}}) }} "
        "AND any(id IN [q.firm_a, q.firm_b] WHERE NOT EXISTS { (:Firm {id: id}) } "
        "AND NOT 'id:' + id IN others) DETACH DELETE q"
    )


def contested_ids(store: Store) -> list[str]:
    """The ids that a second firm was also loaded with, and whose match review is still open."""
    rows = store.read(
        "MATCH (q:Review {kind: 'match'}) WHERE q.firm_a STARTS WITH q.firm_b + ' #' "
        "AND q.evidence STARTS WITH $evidence "
        "AND NOT EXISTS { (:Decision {id: q.id}) } RETURN q.firm_a AS new, q.firm_b AS id",
        evidence=SAME_ID,
    )
    return [row["id"] for row in rows if facts.has_firm(store, row["new"])]


def open_reviews(store: Store) -> list[Row]:
    """The reviews that are not decided, and not about a link that is already known."""
    return store.read(_OPEN_REVIEWS)


def find(store: Store, review: str) -> Review:
    rows = store.read("MATCH (q:Review {id: $id}) RETURN properties(q) AS q", id=review)
    # A decision on a predicted candidate, or one from an export, has no review.
    rows = rows or store.read("MATCH (d:Decision {id: $id}) RETURN properties(d) AS q", id=review)
    if not rows:
        raise InputError(f"There is no review {review!r}; `firmgraph review` lists them.")
    return Review(*(rows[0]["q"].get(name, "") for name in Review._fields))


def is_stored(store: Store, question: Review) -> bool:
    return bool(store.read("MATCH (:Review {id: $id}) RETURN 1", id=question.id))


def find_decision(store: Store, question: Review) -> Row:
    """The properties of the decision on this question, or an empty row if there is none."""
    rows = store.read("MATCH (d:Decision {id: $id}) RETURN properties(d) AS d", id=question.id)
    return rows[0]["d"] if rows else {}


def list_decisions(store: Store, firms: Sequence[str] | None = None) -> list[Row]:
    """All decisions, or those about any of these firms, newest first."""
    rows = store.read(
        "MATCH (d:Decision) WHERE d.kind IS NOT NULL AND ($firms IS NULL OR d.firm_a IN $firms "
        "OR d.firm_b IN $firms) WITH d ORDER BY d.decided DESC "
        "RETURN d {.*, decided: toString(d.decided)} AS d",
        firms=firms,
    )
    return [row["d"] for row in rows]


def save_decision(store: Store, question: Review, fields: Row) -> None:
    subject = {"kind": question.kind, "firm_a": question.firm_a, "firm_b": question.firm_b}
    store.write(
        "MERGE (d:Decision {id: $id}) SET d += $fields, d.decided = datetime()",
        id=question.id,
        fields=subject | fields,
    )
