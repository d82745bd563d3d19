"""Taking claims off their edges and putting them on others, when firms are merged or split.

A claim that can have no edge for now is shelved: its two firms are one, it has been removed,
one of its firms is not known, or it is a label that another contradicts.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.graph import claims, links
from firmgraph.graph.periods import Claim
from firmgraph.graph.store import Row, Store, Transaction, fetch_rows
from firmgraph.runtime.batching import batches

BATCH = 5_000
# For `take_edges`: both ends are among the firms.
AMONG_THEM = "a.id IN $ids AND b.id IN $ids"


class LooseClaim(NamedTuple):
    """A claim that is on no edge. Its ends are firms' ids or, on the shelf, mentions' keys."""

    kind: Kind
    a: str
    b: str
    # A collaboration's type and direction, as in `links.EdgeKey`.
    qualifier: str
    claim: Claim
    # The properties that a user has added to its edge in Cypher.
    extras: Row


def take_edges(
    transaction: Transaction, firms: Sequence[str], kinds: Iterable[Kind], condition: str = "true"
) -> list[LooseClaim]:
    """Delete these firms' edges `(a)-[r]->(b)` that meet the condition. Returns their claims."""
    taken: list[LooseClaim] = []
    for kind in kinds if firms else ():
        rows = fetch_rows(
            transaction,
            f"UNWIND $ids AS id MATCH (:Firm {{id: id}})-[r:{EDGE_TYPES[kind]}]-(:Firm) "
            f"WITH DISTINCT r WITH r, startNode(r) AS a, endNode(r) AS b WHERE {condition} "
            f"WITH r, {_columns(kind)} DELETE r RETURN a, b, qualifier, props",
            ids=firms,
        )
        taken += _loose_claims(kind, rows)
    return taken


def read_edges(store: Store, kind: Kind, condition: str, ids: Sequence[str]) -> list[LooseClaim]:
    """The claims of all edges `(a)-[r]->(b)` that meet the condition, which may use `$ids`."""
    match = f"MATCH (a:Firm)-[r:{EDGE_TYPES[kind]}]->(b:Firm)"
    rows = store.read(f"{match} WHERE {condition} RETURN {_columns(kind)}", ids=ids)
    return list(_loose_claims(kind, rows))


def _columns(kind: Kind) -> str:
    return f"a.id AS a, b.id AS b, {links.qualifier_of(kind)} AS qualifier, properties(r) AS props"


def _loose_claims(kind: Kind, rows: Iterable[Row]) -> Iterator[LooseClaim]:
    managed = {*claims.derived_fields(kind), "imports", "type", "direction"}
    for row in rows:
        found = claims.claims_on_edge(row["props"], kind)
        details = claims.blank_details(found)
        extras = {n: v for n, v in row["props"].items() if n not in managed and n not in details}
        for claim in found:
            yield LooseClaim(kind, row["a"], row["b"], row["qualifier"], claim, extras)


def put_edges(
    transaction: Transaction, loose: Iterable[LooseClaim], load_order: Mapping[str, int]
) -> None:
    """Put claims whose ends are firms' ids on edges, beside any that these have already."""
    edges: defaultdict[Kind, defaultdict[links.EdgeKey, list[LooseClaim]]]
    edges = defaultdict(lambda: defaultdict(list))
    for item in loose:
        edges[item.kind][links.edge_key(item.kind, item.a, item.b, item.qualifier)].append(item)
    for kind, by_key in edges.items():
        type_ = EDGE_TYPES[kind]
        existing = fetch_rows(
            transaction,
            "UNWIND $keys AS key MATCH (a:Firm {id: key[0]}), (b:Firm {id: key[1]}) "
            f"MATCH (a)-[r:{type_}]->(b) WHERE {links.qualifier_of(kind)} = key[2] "
            "WITH key, r, properties(r) AS props DELETE r RETURN key, props",
            keys=list(map(list, by_key)),
        )
        stored = {tuple(row["key"]): row["props"] for row in existing}
        rows = []
        for key, items in by_key.items():
            found = claims.claims_on_edge(stored[key], kind) if key in stored else []
            blanks = dict.fromkeys(claims.derived_fields(kind)) | claims.blank_details(found)
            found += [item.claim for item in items]
            found.sort(key=lambda claim: load_order.get(claim["import"], 0))
            extras = {name: value for item in items for name, value in item.extras.items()}
            extras |= stored.get(key, {}) | blanks
            fields = claims.edge_properties(found, kind) | links.qualifier_fields(key[2])
            rows.append([key[0], key[1], extras, fields])
        transaction.run(
            "UNWIND $rows AS row MATCH (a:Firm {id: row[0]}), (b:Firm {id: row[1]}) "
            f"WITH a, b, row, row[3] AS fields CREATE (a)-[r:{type_}]->(b) "
            f"SET r = row[2], r += fields {{.*, {links.DATE_FIELDS}}}",
            rows=rows,
        ).consume()


def shelve(transaction: Transaction, loose: Sequence[LooseClaim]) -> None:
    """Keep claims whose ends are mentions' keys, until they can have an edge."""
    if loose:
        rows = [
            [item.claim["import"], item.kind.value, json.dumps(item, default=str)] for item in loose
        ]
        shelved = "(:ShelvedClaim {import: row[0], kind: row[1], claim: row[2]})"
        transaction.run(f"UNWIND $rows AS row CREATE {shelved}", rows=rows)


def replace_shelved(store: Store, import_id: str, loose: Sequence[LooseClaim]) -> None:
    """Make these the shelved claims of an import."""
    store.write_until_done(
        "MATCH (s:ShelvedClaim {import: $id}) WITH s LIMIT $limit DELETE s "
        "RETURN count(*) AS count",
        id=import_id,
        limit=BATCH,
    )
    for batch in batches(loose, BATCH, "Setting links aside", "link"):
        store.transact(partial(shelve, loose=batch))


def read_shelf(store: Store, *kinds: Kind) -> dict[str, LooseClaim]:
    """The shelved claims of these kinds, each by the element id of its node."""
    shelf = {}
    query = "MATCH (s:ShelvedClaim) WHERE s.kind IN $kinds RETURN elementId(s) AS node, s.claim"
    for row in store.read(query, kinds=[kind.value for kind in kinds]):
        kind, *others = json.loads(row["s.claim"])
        shelf[row["node"]] = LooseClaim(Kind(kind), *others)
    return shelf


def unshelve(transaction: Transaction, nodes: Sequence[str]) -> None:
    query = "UNWIND $nodes AS node MATCH (s:ShelvedClaim) WHERE elementId(s) = node DELETE s"
    transaction.run(query, nodes=nodes)
