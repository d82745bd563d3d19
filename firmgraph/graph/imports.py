"""Import nodes: one for each loaded table, identified by its kind and content."""

from collections.abc import Sequence

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.errors import InputError
from firmgraph.graph import firms, imported_nodes, links, votes
from firmgraph.graph.store import Row, Store
from firmgraph.graph.writer import ImportWriter

_REMOVE_UNASSERTED_FIRMS = """
MATCH (f:Firm) WHERE f.imports = [] AND NOT EXISTS { (f)-[r]-() WHERE type(r) <> 'PREDICTED' }
WITH f LIMIT 5000 DETACH DELETE f RETURN count(*) AS count
"""


def begin(writer: ImportWriter, kinds: Sequence[Kind], file: str) -> None:
    """Record an import as partial, until `finish` is called."""
    writer.store.write(
        "MERGE (i:Import {id: $id}) ON CREATE SET i.file = $file, i.loaded = datetime() "
        "SET i.kind = $kind, i.state = 'partial'",
        id=writer.import_id,
        kind=", ".join(kinds),
        file=file,
    )


def finish(writer: ImportWriter, rows: int, rejected: int) -> None:
    """Bring observed links up to date, and record the import as done."""
    if writer.store.read("MATCH (f:Firm) WHERE f.reports IS NOT NULL RETURN 1 LIMIT 1"):
        links.refresh_stale(writer.store)
    writer.store.write(
        "MATCH (i:Import {id: $id}) SET i.state = 'done', i.rows = $rows, i.rejected = $rejected",
        id=writer.import_id,
        rows=rows,
        rejected=rejected,
    )
    mark_changed(writer.store)


def mark_changed(store: Store) -> None:
    """Tell clients that hold a snapshot to read it again."""
    store.write("MATCH (s:FirmgraphSchema) SET s.revision = randomUUID()")


def list_imports(store: Store) -> list[Row]:
    return store.read(
        "MATCH (i:Import) WHERE split(toStringOrNull(i.kind), ', ')[0] IN $kinds "
        "RETURN i.id AS import, i.file AS file, i.kind AS kind, i.state AS state, i.rows AS rows, "
        "i.rejected AS rejected, toString(i.loaded) AS loaded ORDER BY i.loaded",
        kinds=[kind.value for kind in Kind],
    )


def undo(store: Store, import_id: str) -> None:
    """Remove what an import added, and restore what it overwrote."""
    with store.lock("imports"):
        kinds = {row["import"]: row["kind"].split(", ") for row in list_imports(store)}
        if import_id not in kinds:
            raise InputError(f"There is no import {import_id!r}; `firmgraph imports` lists them.")
        store.write("MATCH (i:Import {id: $id}) SET i.state = 'partial'", id=import_id)
        for kind in map(Kind, kinds[import_id]):
            if kind in EDGE_TYPES:
                links.undo_import(store, import_id, kind)
        firms_with_reports = (
            "MATCH (f:Firm) WHERE f.reports IS NOT NULL AND $id IN f.imports RETURN f.id AS id"
        )
        links.mark_stale(store, [row["id"] for row in store.read(firms_with_reports, id=import_id)])
        firms.undo_import(store, import_id)
        imported_nodes.undo_import(store, import_id)
        if Kind.VOTES in kinds[import_id]:
            votes.derive_gold(store)
        links.refresh_stale(store)
        store.write_until_done(_REMOVE_UNASSERTED_FIRMS)
        store.write("MATCH (i:Import {id: $id}) DELETE i", id=import_id)
        mark_changed(store)
