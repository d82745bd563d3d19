"""Writing firm nodes. What they should hold is worked out from their mentions."""

from collections.abc import Mapping, Sequence

from firmgraph.domain.firms import FIELD_SOURCES
from firmgraph.graph.store import Row, Store, Transaction

BATCH = 5_000
# Imports add to these fields, and overwrite the others.
LIST_FIELDS = ("aliases", "identifiers", "reports", "imports", FIELD_SOURCES)

_READ = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect(properties(f)) AS firms"
_EACH = "UNWIND $ids AS id MATCH (f:Firm {id: id})"
_HAS_OWN_EDGES = "EXISTS { (f)-[r]-() WHERE type(r) <> 'PREDICTED' }"


def all_ids(store: Store) -> set[str]:
    query = "MATCH (f:Firm) WHERE f.id IS :: STRING NOT NULL RETURN collect(f.id) AS ids"
    return set(store.read(query)[0]["ids"])


def read(store: Store, ids: Sequence[str]) -> dict[str, Row]:
    """The properties of each of these firms that exists, by id."""
    firms = store.read(_READ, ids=list(ids))[0]["firms"] if ids else []
    return {firm["id"]: firm for firm in firms}


def create(transaction: Transaction, firms: Sequence[Row]) -> None:
    if firms:
        transaction.run("UNWIND $firms AS fields CREATE (f:Firm) SET f = fields", firms=firms)


def update(transaction: Transaction, firms: Sequence[Row]) -> None:
    """Set some fields of each firm, which is found by the field `id`. None removes a field."""
    if firms:
        query = "UNWIND $firms AS fields MATCH (f:Firm {id: fields.id}) SET f += fields"
        transaction.run(query, firms=firms)


def rename(transaction: Transaction, new_ids: Mapping[str, str]) -> None:
    if new_ids:
        # All ids are freed first, since one firm may take the id that another gives up.
        transaction.run(
            "UNWIND $pairs AS pair MATCH (f:Firm {id: pair[0]}) REMOVE f.id "
            "WITH collect([f, pair[1]]) AS renamed UNWIND renamed AS pair "
            "WITH pair[0] AS f, pair[1] AS id SET f.id = id",
            pairs=list(map(list, new_ids.items())),
        )


def delete(transaction: Transaction, ids: Sequence[str]) -> None:
    if ids:
        transaction.run(f"{_EACH} DETACH DELETE f", ids=ids)


def edge_counts(store: Store, ids: Sequence[str]) -> dict[str, int]:
    """How many edges each of these firms has, besides predictions."""
    count = "COUNT { (f)--() } - COUNT { (f)-[:PREDICTED]-() }"
    query = f"{_EACH} RETURN collect([id, {count}]) AS counts"
    return dict(store.read(query, ids=ids)[0]["counts"]) if ids else {}


def without_own_edges(store: Store, ids: Sequence[str]) -> list[str]:
    """Those of the firms that have no edges but predictions."""
    query = f"{_EACH} WHERE NOT {_HAS_OWN_EDGES} RETURN collect(id) AS ids"
    return list(store.read(query, ids=ids)[0]["ids"]) if ids else []


def unasserted(store: Store) -> list[str]:
    """The firms that were imported, and now have neither fields from an import nor links."""
    query = f"MATCH (f:Firm) WHERE f.imports = [] AND NOT {_HAS_OWN_EDGES} RETURN f.id AS id"
    return [row["id"] for row in store.read(query)]


def delete_predictions(store: Store, ids: Sequence[str]) -> None:
    """Delete these firms' predictions in batches, since all at once may not fit a transaction."""
    if ids:
        store.write_until_done(
            f"{_EACH}-[p:PREDICTED]-() WITH DISTINCT p LIMIT $limit DELETE p "
            "RETURN count(*) AS count",
            ids=ids,
            limit=10 * BATCH,
        )
