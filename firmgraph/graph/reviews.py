"""Review nodes, which are questions for an analyst, and the Decision nodes that answer them.

The id of both is a hash of their kind and two firms, so a decision also answers the same question
when it comes up again.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from firmgraph.domain.days import today
from firmgraph.domain.evidence import SOURCE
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
SHARES = [name for relation in Relation for name in relation.spec.shares]
# What the review of a link may have besides. Its quote is the `evidence`.
_LISTED_FIELDS = ["confidence", *SHARES, "filing", "filed", SOURCE]
REVIEW_COLUMNS += ["survivor", *_LISTED_FIELDS]
# For an end that the graph lacks, its identifiers with `|` between them.
IDENTIFIER_FIELDS = ["identifiers_a", "identifiers_b"]
LINK_FIELDS = [*_LISTED_FIELDS, *IDENTIFIER_FIELDS]

_ADD_REVIEWS = """
UNWIND $questions AS question
WITH question WHERE NOT EXISTS { (:Review {id: question.id}) }
MERGE (q:Review {id: question.id}) SET q += question, q.asked = datetime()
"""
_PUT_LINK_REVIEWS = """
UNWIND $questions AS question
MERGE (q:Review {id: question.id}) ON CREATE SET q.asked = datetime()
WITH q, question, q.kind IS NULL AS is_new SET q += question
WITH q WHERE is_new OR EXISTS { ()-[:KEEPS]->(q) }
MATCH (i:Import {id: $import_id}) MERGE (i)-[:KEEPS]->(q)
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
  ELSE {is_known_today("q.kind", "a", "b", Relation, "$today")}
END
RETURN q.id AS review, q.kind AS kind, q.firm_a AS firm_a, q.firm_b AS firm_b,
  coalesce(a.name, q.firm_a) AS name_a, coalesce(b.name, q.firm_b) AS name_b,
  q.file AS file, q.evidence AS evidence,
  CASE q.kind WHEN '{MATCH}' THEN {_SURVIVOR} END AS survivor,
  {", ".join(f"q.{name} AS {name}" for name in _LISTED_FIELDS)}
ORDER BY coalesce(confidence, -1) DESC, q.asked, kind, firm_a, firm_b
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


def put_link_reviews(store: Store, questions: Mapping[Review, Row], import_id: str | None) -> None:
    """Store reviews with their `LINK_FIELDS`. One goes once all its imports are undone."""
    rows = [
        question._asdict() | {"id": question.id} | {name: fields.get(name) for name in LINK_FIELDS}
        for question, fields in questions.items()
    ]
    for batch in batches(rows, BATCH, "Listing reviews", "review"):
        store.write(_PUT_LINK_REVIEWS, questions=batch, import_id=import_id)


def delete_unanswered(store: Store, ids: Sequence[str]) -> None:
    query = (
        "UNWIND $ids AS id MATCH (q:Review {id: id}) "
        "WHERE NOT EXISTS { (:Decision {id: id}) } DELETE q"
    )
    for batch in batches(ids, BATCH, "Closing reviews", "review"):
        store.write(query, ids=batch)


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
    delete = f"WITH q LIMIT {10 * BATCH} DETACH DELETE q RETURN count(*) AS count"
    store.write_until_done(f"MATCH (q:Decision {{import: $id}}) {delete}", id=import_id)
    store.write_until_done(
        "MATCH (f:Firm) UNWIND f.identifiers AS other WITH collect(other) AS others "
        f"MATCH (q:Review {{kind: '{MATCH}'}}) WHERE NOT EXISTS {{ (:Decision {{id: q.id}}) }} "
        "AND any(id IN [q.firm_a, q.firm_b] WHERE NOT EXISTS { (:Firm {id: id}) } "
        f"AND NOT 'id:' + id IN others) {delete}"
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


def open_reviews(store: Store, above: float | None = None) -> list[Row]:
    """The reviews that are not decided, and not about a link that is already known.

    With `above`, only those of links that have at least this confidence.
    """
    if above is None:
        return store.read(_OPEN_REVIEWS, today=str(today()))
    if not 0 <= above <= 1:
        raise InputError(f"A confidence is from 0 to 1, not {above}.")
    links = (row for row in store.read(_OPEN_REVIEWS, today=str(today())) if row["kind"] != MATCH)
    return [row for row in links if row["confidence"] is not None and row["confidence"] >= above]


def read_reviews(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    """The properties of those of these reviews that are stored, by id."""
    return _read(store, "Review", ids)


def read_decisions(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    """The properties of the decisions on these questions, by id."""
    return _read(store, "Decision", ids)


def _read(store: Store, label: str, ids: Sequence[str]) -> dict[str, Row]:
    query = f"UNWIND $ids AS id MATCH (n:{label} {{id: id}}) RETURN collect(properties(n)) AS nodes"
    return {node["id"]: node for node in store.read(query, ids=list(ids))[0]["nodes"]}


def as_question(node: Row) -> Review:
    """The question of a stored review or decision."""
    return Review(*(node.get(name, "") for name in Review._fields))


def count_accepted(store: Store, import_id: str) -> int:
    """How many answers this import carries out."""
    query = "MATCH (d:Decision {import: $id}) RETURN count(d) AS count"
    return int(store.read(query, id=import_id)[0]["count"])


def list_decisions(store: Store, firms: Sequence[str] | None = None) -> list[Row]:
    """All decisions, or those about any of these firms, newest first."""
    rows = store.read(
        "MATCH (d:Decision) WHERE d.kind IS NOT NULL AND ($firms IS NULL OR d.firm_a IN $firms "
        "OR d.firm_b IN $firms) WITH d ORDER BY d.decided DESC "
        "RETURN d {.*, decided: toString(d.decided)} AS d",
        firms=firms,
    )
    return [row["d"] for row in rows]


def save_decisions(store: Store, answers: Mapping[Review, Row]) -> None:
    rows = [
        {"id": q.id, "kind": q.kind, "firm_a": q.firm_a, "firm_b": q.firm_b} | fields
        for q, fields in answers.items()
    ]
    query = (
        "UNWIND $rows AS row MERGE (d:Decision {id: row.id}) SET d += row, d.decided = datetime()"
    )
    for batch in batches(rows, BATCH, "Saving answers", "answer"):
        store.write(query, rows=batch)


def delete_decisions(store: Store, ids: Sequence[str]) -> None:
    for batch in batches(ids, BATCH, "Clearing decisions", "decision"):
        store.write("UNWIND $ids AS id MATCH (d:Decision {id: id}) DETACH DELETE d", ids=batch)
