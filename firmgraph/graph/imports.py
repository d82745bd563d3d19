"""Import nodes: one for each correction, and for each table or fetch, identified by its content."""

from collections.abc import Sequence

from firmgraph.domain.kinds import Kind
from firmgraph.domain.mentions import Source
from firmgraph.graph.store import Row, Store

# The first of the kinds of an import that is an analyst's correction, and no table.
CORRECTION = "correction"
# What the report of a table's first load leaves with its import.
FIRST_REPORT = (
    "added",
    "updated",
    "unchanged",
    "new_firms",
    "to_review",
    "layout",
    "notes",
    "ended",
)
# The others are of its latest load. `owner` is the firm whose suppliers or customers it lists.
REPORT_FIELDS = (*FIRST_REPORT, "rejected_file", "owner", "left_out")
COLUMNS = ["import", "file", "kind", "state", "rows", "rejected", "loaded", *REPORT_FIELDS]
COLUMNS += ["replaces", "as_of"]


def begin(store: Store, source: Source, file: str) -> None:
    """Record an import as partial, until `finish` is called."""
    store.write(
        "MERGE (i:Import {id: $id}) ON CREATE SET i.file = $file, i.loaded = datetime() "
        "SET i.kind = $kind, i.state = 'partial', i.last_load = $last_load, "
        "i.loaded_with = $loaded_with, i.undone = null",
        id=source.import_id,
        kind=", ".join(source.kinds),
        file=file,
        last_load=source.last_load,
        loaded_with=list(source.loaded_with),
    )


def finish(store: Store, import_id: str, rows: int, rejected: int, report: Row) -> None:
    """Record the import as done. It keeps the counts of the first load that finished.

    `changed` is the last time that it changed the graph, which loading a file again seldom does.
    """
    store.write(
        "MATCH (i:Import {id: $id}) "
        "SET i.changed = CASE WHEN i.rows IS NULL OR $changed THEN datetime() ELSE i.changed END "
        "SET i += CASE WHEN i.rows IS NULL THEN $first ELSE {} END SET i += $latest "
        "SET i.state = 'done', i.rows = $rows, i.rejected = $rejected",
        id=import_id,
        rows=rows,
        rejected=rejected,
        changed=any(report.get(name) for name in ("added", "updated", "new_firms", "redated")),
        first={name: report.get(name) for name in FIRST_REPORT},
        latest={name: report.get(name) for name in REPORT_FIELDS if name not in FIRST_REPORT},
    )
    mark_changed(store)


def note_unchanged(store: Store, import_id: str) -> None:
    """Record that a finished import has never changed the graph, so makes no prediction stale."""
    query = "MATCH (i:Import {id: $id}) SET i.changed = datetime({epochSeconds: 0})"
    store.write(query, id=import_id)


def note_left_out(store: Store, import_ids: Sequence[str], lines: Sequence[str]) -> None:
    """Keep with the imports of one load a line on each of its tables that made no import."""
    if import_ids and lines:
        query = "MATCH (i:Import) WHERE i.id IN $ids SET i.left_out = $text"
        store.write(query, ids=list(import_ids), text="\n".join(lines))


def begin_undo(store: Store, import_id: str) -> None:
    """From now on the import's mentions count for nothing."""
    store.write("MATCH (i:Import {id: $id}) SET i.state = 'partial', i.undone = true", id=import_id)


def finish_undo(store: Store, import_id: str) -> None:
    """Delete the import. One that replaced it now replaces the version before it, if any."""
    note_undo(store)
    store.write(
        "MATCH (i:Import {id: $id}) "
        "CALL (i) { MATCH (next:Import {replaces: i.id}) SET next.replaces = i.replaces "
        "WITH next WHERE next.replaces IS NULL REMOVE next.as_of, next.refreshed } "
        "DETACH DELETE i",
        id=import_id,
    )
    mark_changed(store)


def note_undo(store: Store) -> None:
    """Record that facts were taken back, which makes predictions stale."""
    store.write("MATCH (s:FirmgraphSchema) SET s.last_undo = datetime()")


def mark_changed(store: Store) -> None:
    """Tell clients that hold a snapshot to read it again."""
    store.write("MATCH (s:FirmgraphSchema) SET s.revision = randomUUID()")


def list_imports(store: Store) -> list[Row]:
    report = ", ".join(f"i.{name} AS {name}" for name in (*REPORT_FIELDS, "replaces", "as_of"))
    return store.read(
        "MATCH (i:Import) WHERE split(toStringOrNull(i.kind), ', ')[0] IN $kinds "
        "RETURN i.id AS import, i.file AS file, i.kind AS kind, i.state AS state, i.rows AS rows, "
        f"i.rejected AS rejected, toString(i.loaded) AS loaded, {report} ORDER BY i.loaded",
        kinds=[*(kind.value for kind in Kind), CORRECTION],
    )


def kinds_of(record: Row) -> Sequence[Kind]:
    """The kinds of table in a row of `list_imports`."""
    return [Kind(kind) for kind in record["kind"].split(", ") if kind != CORRECTION]
