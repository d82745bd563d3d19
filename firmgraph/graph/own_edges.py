"""The edges that users make in Cypher: of a type of their own, or to a node that is no firm."""

from collections.abc import Callable, Collection, Sequence

from firmgraph.domain.kinds import EDGE_TYPES
from firmgraph.graph.cypher import cypher_list
from firmgraph.graph.store import Row, Store, Transaction, fetch_rows

# On an edge that a merge has moved, the ids that its start and end had. "" is for another node.
MOVED_FROM = "firmgraph_moved_from"

_OWN_EDGES = (
    "UNWIND $ids AS id MATCH (:Firm {id: id})-[r]-(other) "
    f"WHERE NOT (other:Firm AND type(r) IN {cypher_list([*EDGE_TYPES.values(), 'PREDICTED'])})"
)
_TAKE = f"""
{_OWN_EDGES} WITH DISTINCT r
WITH r, type(r) AS type, properties(r) AS props,
  [n IN [startNode(r), endNode(r)] | elementId(n)] AS nodes,
  [n IN [startNode(r), endNode(r)] | CASE WHEN n:Firm AND n.id IN $ids THEN n.id ELSE '' END] AS ids
DELETE r RETURN type, props, nodes, ids
"""
_PUT = """
UNWIND $edges AS edge
MATCH (a) WHERE elementId(a) = edge.nodes[0] MATCH (b) WHERE elementId(b) = edge.nodes[1]
CREATE (a)-[r:$(edge.type)]->(b) SET r = edge.props
"""


def types_by_firm(store: Store, firms: Collection[str]) -> dict[str, list[str]]:
    """The types of such edges, for each of these firms that has any."""
    query = f"{_OWN_EDGES} RETURN id, collect(DISTINCT type(r)) AS types"
    rows = store.read(query, ids=list(firms)) if firms else []
    return {row["id"]: sorted(row["types"]) for row in rows}


def take(transaction: Transaction, firms: Collection[str]) -> list[Row]:
    """Delete these firms' edges, and return them for `put`."""
    return fetch_rows(transaction, _TAKE, ids=list(firms)) if firms else []


def put(transaction: Transaction, edges: Sequence[Row], new_id: Callable[[str, str], str]) -> None:
    """Make the edges again. `new_id` gets an end's last id and its original one."""
    if not edges:
        return
    moved = []
    for edge in edges:
        given = edge["props"].pop(MOVED_FROM, ["", ""])
        originals = [was or id_ for was, id_ in zip(given, edge["ids"], strict=True)]
        ends = [id_ and new_id(id_, was) for id_, was in zip(edge["ids"], originals, strict=True)]
        away = [was if was != end else "" for was, end in zip(originals, ends, strict=True)]
        edge["props"][MOVED_FROM] = away if any(away) else None
        moved.append(ends)
    query = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN id, elementId(f) AS node"
    found = fetch_rows(transaction, query, ids=list({id_ for ends in moved for id_ in ends}))
    nodes = {row["id"]: row["node"] for row in found}
    for edge, ends in zip(edges, moved, strict=True):
        edge["nodes"] = list(map(nodes.get, ends, edge["nodes"]))
    transaction.run(_PUT, edges=edges).consume()
