"""The nodes that name two firms by id, which have to follow when firms are merged or split."""

from collections.abc import Callable, Collection

from firmgraph.domain.relations import MATCH, Relation
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Transaction, fetch_rows

LABELS = ("Vote", "MinedPair", "Judgement", "Review", "Decision")
# The id of these is a hash of their firms' ids, so it changes with them.
_HASHED = ("Review", "Decision")
_SYMMETRIC = [relation for relation in Relation if relation.symmetric]
_END_FIELDS = ("firm_a", "firm_b")


def follow(
    transaction: Transaction,
    changed: Collection[str],
    merged: Collection[str],
    new_id: Callable[[str, str], str],
) -> None:
    """Update the nodes that name a changed firm. `new_id` gets its current and its original id.

    The originals are kept in `given`, so that a node finds its way back when a merge is undone.
    """
    for label in LABELS:
        query = (
            f"MATCH (n:{label}) WHERE n.firm_a IN $ids OR n.firm_b IN $ids "
            "RETURN elementId(n) AS node, n {.kind, .firm_a, .firm_b, .given} AS n, "
            "EXISTS { (:Decision {id: n.id, accepted: true}) } AS accepted"
        )
        updates: dict[str, list[object]] = {}
        for row in fetch_rows(transaction, query, ids=list(changed)):
            node = row["n"]
            current = [node[field] for field in _END_FIELDS]
            given = node["given"] or current
            ends = list(map(new_id, current, given))
            # Whether a firm is another is settled, for now, once it has been merged into any.
            # An accepted match stays about the two firms that were asked about.
            settling = current if row["accepted"] else current[:1]
            is_settled = node["kind"] == MATCH and (
                ends[0] == ends[1] or any(id_ in merged for id_ in settling)
            )
            if ends == current or is_settled:
                continue
            if node["kind"] in _SYMMETRIC and ends[1] < ends[0]:
                ends, given = ends[::-1], given[::-1]
            fields = dict(zip(_END_FIELDS, ends, strict=True))
            if label in _HASHED:
                fields["id"] = Review(node["kind"], *ends).id
            update = [row["node"], fields | {"given": given if given != ends else None}]
            updates.setdefault(str(fields.get("id", row["node"])), update)
        # Where both firms of a merge were asked the same question, the survivor's answer stays.
        is_free = f"NOT EXISTS {{ (:{label} {{id: row[1].id}}) }}" if label in _HASHED else "true"
        if updates:
            transaction.run(
                f"UNWIND $rows AS row MATCH (n:{label}) WHERE elementId(n) = row[0] AND {is_free} "
                "SET n += row[1]",
                rows=list(updates.values()),
            )
