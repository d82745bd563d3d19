"""Renaming and merging firms, with every edge and node that refers to them."""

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

_REFERS_TO_FIRMS = "WHERE n.firm_a IN keys($ids) OR n.firm_b IN keys($ids)"
_SET_NEW_IDS = (
    "n.firm_a = coalesce($ids[n.firm_a], n.firm_a), n.firm_b = coalesce($ids[n.firm_b], n.firm_b)"
)


def rename(store: Store, ids: Mapping[str, str]) -> None:
    """Give firms new ids, in one transaction. `ids` maps each old id to the new one."""

    def work(transaction: Transaction) -> None:
        transaction.run(
            "UNWIND keys($ids) AS old MATCH (f:Firm {id: old}) SET f.id = $ids[old]", ids=ids
        )
        firms.rekey_journal(transaction, ids)
        _update_references(transaction, ids)
        # A symmetric link is stored from the lower id, which may now be the other end.
        for relation in Relation:
            if relation.symmetric:
                _move_links(transaction, Kind.of(relation), list(ids.values()), {})

    if ids:
        store.transact(work)


def merge(writer: ImportWriter, duplicate: str, survivor: str) -> None:
    """Merge the firm `duplicate` into `survivor`, and delete it.

    Its links keep their imports. The fields that it adds are attributed to the writer's import.
    """
    writer.store.transact(partial(_merge, writer, duplicate, survivor))
    links.mark_stale(writer.store, [survivor])


def _merge(writer: ImportWriter, duplicate: str, survivor: str, transaction: Transaction) -> None:
    stored = firms.read(transaction, [duplicate, survivor])
    if len(stored) < 2:
        return
    inherited = _inherited_fields(stored[duplicate], stored[survivor])
    firms.write_batch(writer, {survivor: inherited}, {}, transaction)
    for kind in EDGE_TYPES:
        _move_links(transaction, kind, [duplicate, survivor], {duplicate: survivor})
    firms.rekey_journal(transaction, {duplicate: None})
    _update_references(transaction, {duplicate: survivor})
    transaction.run("MATCH (f:Firm {id: $id}) DETACH DELETE f", id=duplicate)


def _inherited_fields(duplicate: Row, survivor: Row) -> Row:
    """What a duplicate passes on: the fields that the survivor lacks, its lists, id and name."""
    fields = {name: value for name, value in duplicate.items() if name not in survivor}
    fields |= {
        name: duplicate[name]
        for name in firms.LIST_FIELDS
        if name in duplicate and name != "imports"
    }
    firms.merge_fields(fields, {"identifiers": [identifier(OTHER_ID, duplicate["id"])]})
    if duplicate.get("name") not in (None, survivor.get("name"), *duplicate.get("identifiers", ())):
        firms.merge_fields(fields, {"aliases": [duplicate["name"]]})
    return fields


def _move_links(
    transaction: Transaction, kind: Kind, firm_ids: list[str], new_ids: Mapping[str, str]
) -> None:
    """Recreate each edge of these firms whose ends, or the order of whose ends, have changed."""
    rows = fetch_rows(
        transaction,
        f"UNWIND $ids AS id MATCH (:Firm {{id: id}})-[r:{EDGE_TYPES[kind]}]-(:Firm) "
        "RETURN DISTINCT startNode(r).id AS a, endNode(r).id AS b, elementId(r) AS edge, "
        "properties(r) AS props",
        ids=firm_ids,
    )
    import_order = _import_order(transaction)
    edges_by_key: dict[links.EdgeKey, list[Row]] = {}
    for row in rows:
        a = new_ids.get(row["a"], row["a"])
        b = new_ids.get(row["b"], row["b"])
        properties = row["props"]
        direction = PAIR_DIRECTIONS.get(properties.get("direction"))
        fields = {"type": properties.get("type", ""), "direction": direction}
        edges_by_key.setdefault(links.edge_key(kind, a, b, fields), []).append(row)
    for (a, b, _), edges in edges_by_key.items():
        if a == b or all((row["a"], row["b"]) == (a, b) for row in edges):
            continue
        _replace_edges(transaction, kind, edges, a, b, import_order)


def _import_order(transaction: Transaction) -> defaultdict[str, int]:
    """Each import's position in loading order, from 1. Any other id gives 0, so sorts first."""
    (row,) = fetch_rows(
        transaction, "MATCH (i:Import) WITH i ORDER BY i.loaded RETURN collect(i.id) AS ids"
    )
    return defaultdict(int, {id_: position for position, id_ in enumerate(row["ids"], 1)})


def _replace_edges(
    transaction: Transaction,
    kind: Kind,
    edges: list[Row],
    a: str,
    b: str,
    import_order: defaultdict[str, int],
) -> None:
    """Replace these edges with one from `a` to `b` that has all their imports and claims."""
    type_ = EDGE_TYPES[kind]
    imports = [id_ for row in edges for id_ in row["props"].get("imports") or [""]]
    all_claims = [claim for row in edges for claim in claims.claims_on_edge(row["props"], kind)]
    (created,) = fetch_rows(
        transaction,
        f"MATCH ()-[r:{type_}]->() WHERE elementId(r) IN $old DELETE r WITH count(*) AS gone "
        f"MATCH (a:Firm {{id: $a}}), (b:Firm {{id: $b}}) CREATE (a)-[new:{type_}]->(b) "
        "SET new = $props RETURN elementId(new) AS edge",
        old=[row["edge"] for row in edges],
        a=a,
        b=b,
        props=edges[0]["props"],
    )
    all_claims.sort(key=lambda claim: import_order[claim["import"]])
    imports = sorted(set(imports), key=lambda id_: import_order[id_])
    merged = claims.edge_properties(imports, all_claims, kind)
    links.update(transaction, kind, [[created["edge"], merged]])


def _update_references(transaction: Transaction, ids: Mapping[str, str]) -> None:
    """Put the new ids in the nodes that refer to a pair of firms by id."""
    for label in ("Vote", "MinedPair", "Judgement"):
        transaction.run(f"MATCH (n:{label}) {_REFERS_TO_FIRMS} SET {_SET_NEW_IDS}", ids=ids)
    # The id of these nodes is a hash of their firms' ids, so it changes too.
    for label in ("Review", "Decision"):
        query = f"MATCH (n:{label}) {_REFERS_TO_FIRMS} RETURN properties(n) AS n"
        for node in (row["n"] for row in fetch_rows(transaction, query, ids=ids)):
            a, b = (ids.get(node[end], node[end]) for end in ("firm_a", "firm_b"))
            # A question about a firm's identity is closed once that firm has a new id.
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
