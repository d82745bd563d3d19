"""The properties that a user set in Cypher on a firm that has since been merged or removed.

They are the properties of a node, so that dates and points keep their types.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from firmgraph.graph.store import Row, Store, Transaction

_MENTIONS = "firmgraph_mentions"
_LENT = "firmgraph_lent"


@dataclass(eq=False)
class ShelvedFields:
    fields: Row
    # The keys of the firm's mentions, by which it is found again.
    mentions: list[str]
    # The names of the fields that the firm which absorbed it has from here.
    lent: list[str] = field(default_factory=list)
    # The element id of its node, once it has one.
    node: str = ""


def read(store: Store) -> list[ShelvedFields]:
    shelf = []
    query = "MATCH (s:ShelvedFields) RETURN elementId(s) AS node, properties(s) AS fields"
    for row in store.read(f"{query} ORDER BY s.{_MENTIONS}"):
        fields = row["fields"]
        shelf.append(ShelvedFields(fields, fields.pop(_MENTIONS), fields.pop(_LENT), row["node"]))
    return shelf


def write(transaction: Transaction, changed: Sequence[ShelvedFields]) -> None:
    """Store these in place of what they were. One that has no fields left is deleted."""
    if not changed:
        return
    transaction.run(
        "MATCH (s:ShelvedFields) WHERE elementId(s) IN $nodes DELETE s",
        nodes=[item.node for item in changed],
    )
    transaction.run(
        "UNWIND $rows AS row CREATE (s:ShelvedFields) SET s = row",
        rows=[i.fields | {_MENTIONS: i.mentions, _LENT: i.lent} for i in changed if i.fields],
    )
