"""Giving a firm another id, and making one firm of two. Whatever names a firm follows it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.labels import PAIR_DIRECTIONS
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.graph import claims, firms, links
from firmgraph.graph.reviews import Review
from firmgraph.graph.store import Row, Store, Transaction, fetch_rows
from firmgraph.graph.writer import ImportWriter
from firmgraph.names.identifiers import OTHER_ID, identifier

_NAMING = "WHERE n.firm_a IN keys($ids) OR n.firm_b IN keys($ids)"
_RENAMED = (
    "n.firm_a = coalesce($ids[n.firm_a], n.firm_a), n.firm_b = coalesce($ids[n.firm_b], n.firm_b)"
)


def rename(store: Store, ids: Mapping[str, str]) -> None:
    def work(transaction: Transaction) -> None:
        transaction.run(
            "UNWIND keys($ids) AS old MATCH (f:Firm {id: old}) SET f.id = $ids[old]", ids=ids
        )
        firms.rekey_journal(transaction, ids)
        _follow(transaction, ids)
        # A symmetric link is stored from the lower id, which may now be the other end.
        for relation in Relation:
            if relation.symmetric:
                _move_links(transaction, Kind.of(relation), list(ids.values()), {})

    if ids:
        store.transact(work)


def merge(writer: ImportWriter, gone: str, stays: str) -> None:
    """The links keep their imports. What else was known of `gone` is the writer's statement."""
    writer.store.transact(partial(_merge, writer, gone, stays))
    links.mark_stale(writer.store, [stays])


def _merge(writer: ImportWriter, gone: str, stays: str, transaction: Transaction) -> None:
    both = firms.read(transaction, [gone, stays])
    if len(both) < 2:
        return
    old = both[gone]
    stated = {name: value for name, value in old.items() if name not in both[stays]}
    stated |= {name: old[name] for name in firms.LIST_FIELDS if name in old and name != "imports"}
    firms.merge_fields(stated, {"identifiers": [identifier(OTHER_ID, gone)]})
    if old.get("name") not in (None, both[stays].get("name"), *old.get("identifiers", ())):
        firms.merge_fields(stated, {"aliases": [old["name"]]})
    firms.write_batch(writer, {stays: stated}, {}, transaction)
    for kind in EDGE_TYPES:
        _move_links(transaction, kind, [gone, stays], {gone: stays})
    firms.rekey_journal(transaction, {gone: None})
    _follow(transaction, {gone: stays})
    transaction.run("MATCH (f:Firm {id: $id}) DETACH DELETE f", id=gone)


def _move_links(
    transaction: Transaction, kind: Kind, of: list[str], ids: Mapping[str, str]
) -> None:
    """Make anew each edge of these firms whose ends, or the order of whose ends, have changed."""
    type_ = EDGE_TYPES[kind]
    found = fetch_rows(
        transaction,
        f"UNWIND $of AS id MATCH (:Firm {{id: id}})-[r:{type_}]-(:Firm) RETURN DISTINCT "
        "startNode(r).id AS a, endNode(r).id AS b, elementId(r) AS edge, properties(r) AS held",
        of=of,
    )
    (loaded,) = fetch_rows(
        transaction, "MATCH (i:Import) WITH i ORDER BY i.loaded RETURN collect(i.id) AS ids"
    )
    turn = defaultdict(int, {import_id: place for place, import_id in enumerate(loaded["ids"], 1)})
    same: dict[links.EdgeKey, list[Row]] = {}
    for row in found:
        a, b, held = ids.get(row["a"], row["a"]), ids.get(row["b"], row["b"]), row["held"]
        direction = PAIR_DIRECTIONS.get(held.get("direction"))
        key = links.edge_key(kind, a, b, {"type": held.get("type", ""), "direction": direction})
        same.setdefault(key, []).append(row)
    for (a, b, _), edges in same.items():
        if a == b or all((row["a"], row["b"]) == (a, b) for row in edges):
            continue
        imports = [i for row in edges for i in row["held"].get("imports") or [""]]
        said = [claim for row in edges for claim in claims.claims_on_edge(row["held"], kind)]
        (made,) = fetch_rows(
            transaction,
            f"MATCH ()-[r:{type_}]->() WHERE elementId(r) IN $old DELETE r WITH count(*) AS gone "
            f"MATCH (a:Firm {{id: $a}}), (b:Firm {{id: $b}}) CREATE (a)-[new:{type_}]->(b) "
            "SET new = $held RETURN elementId(new) AS edge",
            old=[row["edge"] for row in edges],
            a=a,
            b=b,
            held=edges[0]["held"],
        )
        said.sort(key=lambda claim: turn[claim["import"]])
        merged = claims.edge_properties(sorted(set(imports), key=turn.__getitem__), said, kind)
        links.update(transaction, kind, [[made["edge"], merged]])


def _follow(transaction: Transaction, ids: Mapping[str, str]) -> None:
    for label in ("Vote", "MinedPair", "Judgement"):
        transaction.run(f"MATCH (n:{label}) {_NAMING} SET {_RENAMED}", ids=ids)
    # These are named by their firms. Who a firm was is settled once it has a new id.
    for label in ("Review", "Decision"):
        query = f"MATCH (n:{label}) {_NAMING} RETURN properties(n) AS n"
        for node in (row["n"] for row in fetch_rows(transaction, query, ids=ids)):
            a, b = (ids.get(node[end], node[end]) for end in ("firm_a", "firm_b"))
            if node["kind"] == MATCH and (a == b or node["firm_a"] in ids):
                continue
            transaction.run(
                f"MATCH (n:{label} {{id: $old}}) WHERE NOT EXISTS {{ (:{label} {{id: $id}}) }} "
                "SET n.id = $id, n.firm_a = $a, n.firm_b = $b",
                old=node["id"],
                id=Review(node["kind"], a, b).id,
                a=a,
                b=b,
            )
