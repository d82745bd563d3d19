"""Import nodes: one for each loaded table, named by its kind and content."""

from firmgraph.domain import Kind
from firmgraph.errors import InputError
from firmgraph.graph import firms, links, votes
from firmgraph.graph.store import Row, Store

_REMOVE_UNASSERTED_FIRMS = """
MATCH (f:Firm) WHERE f.imports = [] AND NOT EXISTS { (f)-[r]-() WHERE type(r) <> 'PREDICTED' }
WITH f LIMIT 1000 DETACH DELETE f RETURN count(*) AS count
"""


def begin(store: Store, import_id: str, kind: Kind, file: str) -> None:
    store.write(
        "MERGE (i:Import {id: $id}) "
        "ON CREATE SET i.kind = $kind, i.file = $file, i.loaded = datetime(), i.state = 'partial'",
        id=import_id,
        kind=kind.value,
        file=file,
    )


def finish(store: Store, import_id: str, rows: int, rejected: int) -> None:
    store.write(
        "MATCH (i:Import {id: $id, state: 'partial'}), (s:FirmgraphSchema) "
        "SET i.state = 'done', i.rows = $rows, i.rejected = $rejected, s.revision = randomUUID()",
        id=import_id,
        rows=rows,
        rejected=rejected,
    )


def mark_changed(store: Store) -> None:
    """Tell clients that hold a snapshot to read it again."""
    store.write("MATCH (s:FirmgraphSchema) SET s.revision = randomUUID()")


def listing(store: Store) -> list[Row]:
    return store.read(
        "MATCH (i:Import) WHERE i.kind IN $kinds "
        "RETURN i.id AS import, i.file AS file, i.kind AS kind, i.state AS state, i.rows AS rows, "
        "i.rejected AS rejected, toString(i.loaded) AS loaded ORDER BY i.loaded",
        kinds=[kind.value for kind in Kind],
    )


def undo(store: Store, import_id: str) -> None:
    with store.turn("imports"):
        kinds = {row["import"]: Kind(row["kind"]) for row in listing(store)}
        if import_id not in kinds:
            raise InputError(f"There is no import {import_id!r}; `firmgraph imports` lists them.")
        store.write("MATCH (i:Import {id: $id}) SET i.state = 'partial'", id=import_id)
        if kinds[import_id] is Kind.FIRMS:
            store.transact(lambda transaction: firms.take_back(transaction, import_id))
        elif kinds[import_id] is Kind.VOTES:
            votes.take_back(store, import_id)
        else:
            links.take_back(store, import_id, kinds[import_id])
        store.repeat(_REMOVE_UNASSERTED_FIRMS)
        store.write("MATCH (i:Import {id: $id}) DELETE i", id=import_id)
        mark_changed(store)
