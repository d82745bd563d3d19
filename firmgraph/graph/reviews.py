"""Review nodes, which are questions for an analyst, and the Decision nodes that answer them.

Both are named by their kind and their two firms, so a decision also settles the same question
when it comes up again.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain import Relation
from firmgraph.errors import InputError
from firmgraph.graph.store import Row, Store

LISTED = ["review", "kind", "firm_a", "firm_b", "name_a", "name_b", "file", "evidence"]

_ASK = """
UNWIND $questions AS question
WITH question WHERE NOT EXISTS { (:Review {id: question.id}) }
MERGE (q:Review {id: question.id}) SET q += question, q.asked = datetime()
"""
_OPEN = """
MATCH (q:Review) WHERE q.kind IS NOT NULL AND NOT EXISTS { (:Decision {id: q.id}) }
OPTIONAL MATCH (a:Firm {id: q.firm_a}) OPTIONAL MATCH (b:Firm {id: q.firm_b})
WITH q, a, b WHERE a IS NULL OR b IS NULL OR NOT CASE q.kind
  WHEN 'supply' THEN EXISTS { (a)-[k:SUPPLIES]->(b) WHERE k.end IS NULL OR k.end >= date() }
  WHEN 'competitor' THEN EXISTS { (a)-[k:COMPETES_WITH]-(b) WHERE k.end IS NULL OR k.end >= date() }
  ELSE false
END
RETURN q.id AS review, q.kind AS kind, q.firm_a AS firm_a, q.firm_b AS firm_b,
  coalesce(a.name, q.firm_a) AS name_a, coalesce(b.name, q.firm_b) AS name_b,
  q.file AS file, q.evidence AS evidence
ORDER BY q.asked, kind, firm_a, firm_b
"""


class Question(NamedTuple):
    """Is there a link of this kind? An end is an id, or the name of a firm that the graph lacks."""

    kind: str
    firm_a: str
    firm_b: str
    evidence: str = ""
    file: str = ""

    @property
    def id(self) -> str:
        ends = [self.firm_a, self.firm_b]
        if self.kind in (Relation.COMPETITOR, Relation.COLLABORATION):
            ends.sort()
        return hashlib.sha256(json.dumps([self.kind, *ends]).encode()).hexdigest()[:12]


def ask(store: Store, questions: Sequence[Question]) -> int:
    """How many of these are open: neither decided, nor already known links."""
    first = {question.id: question for question in reversed(questions)}
    store.write(_ASK, questions=[q._asdict() | {"id": id_} for id_, q in first.items()])
    return sum(row["review"] in first for row in open_questions(store))


def open_questions(store: Store) -> list[Row]:
    return store.read(_OPEN)


def find(store: Store, review: str) -> Question:
    found = store.read("MATCH (q:Review {id: $id}) RETURN properties(q) AS q", id=review)
    if not found:
        raise InputError(f"There is no review {review!r}; `firmgraph review` lists them.")
    return Question(*(found[0]["q"][name] for name in Question._fields))


def decision(store: Store, question: Question) -> Row:
    found = store.read("MATCH (d:Decision {id: $id}) RETURN properties(d) AS d", id=question.id)
    return found[0]["d"] if found else {}


def decide(store: Store, question: Question, fields: Row) -> None:
    subject = {"kind": question.kind, "firm_a": question.firm_a, "firm_b": question.firm_b}
    store.write(
        "MERGE (d:Decision {id: $id}) SET d += $fields, d.decided = datetime()",
        id=question.id,
        fields=subject | fields,
    )
