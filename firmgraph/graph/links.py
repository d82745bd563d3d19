"""Known links and gold labels: one edge each, which lists every import that asserts it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.labels import EDGE_DIRECTIONS, UNKNOWN_DIRECTION, Direction, as_edge
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims
from firmgraph.graph.claims import Claim
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.graph.writer import ImportWriter
from firmgraph.runtime.batching import background_writer, batches
from firmgraph.runtime.progress import progress

BATCH = 5_000
# A firm's links stay in one batch up to this many, because all are read back to find the new.
LARGEST_BATCH = 50_000
# The two ends, then a collaboration's type and direction as one text.
EdgeKey = tuple[str, str, str]
EdgeClaims = tuple[EdgeKey, list[Claim]]

_DATED = ", ".join(f"{name}: date(fields.{name})" for name in claims.DATES)
_REST = f"coalesce(r.type, '') + ' ' + coalesce(r.direction, '{UNKNOWN_DIRECTION}')"
_STALE_LINKS = f"""
MATCH (a:Firm)-[r:SUPPLIES {{{claims.STALE}: true}}]->(b:Firm)
RETURN elementId(r) AS edge, properties(r) AS held,
  [x IN coalesce(a.reports, []) WHERE x STARTS WITH 'supplier:']
  + [x IN coalesce(b.reports, []) WHERE x STARTS WITH 'customer:'] AS reports
"""


def edge_key(kind: Kind, a: str, b: str, fields: Row) -> EdgeKey:
    """Which edge a row is about. What says so is taken out of `fields`."""
    relation = kind.relation
    if not relation or not relation.symmetric:
        return a, b, ""
    if not relation.spec.typed:
        return (a, b, "") if a < b else (b, a, "")
    type_ = fields.pop("type", "")
    a, b, direction = as_edge(a, b, fields.pop("direction", None))
    if direction != EDGE_DIRECTIONS[Direction.A2B]:
        a, b = sorted((a, b))
    return a, b, f"{type_} {direction}"


def write(
    writer: ImportWriter, kind: Kind, stated: Iterable[EdgeClaims], total: int
) -> Counter[str]:
    """`stated` is sorted. One batch is prepared while the server takes the one before."""
    store, counts = writer.store, Counter[str]()
    any_stored = bool(store.read(f"MATCH ()-[r:{EDGE_TYPES[kind]}]->() RETURN 1 LIMIT 1"))
    nodes: dict[str, int] = {}
    with background_writer() as send, progress(f"Loading {kind}", total=total, unit="link") as bar:
        for batch in _batches(stated):
            stored = _stored(store, kind, batch, writer.import_id) if any_stored else {}
            new, changed = _changes(kind, writer.import_id, batch, stored, counts)
            if (new or changed) and not writer.dry_run:
                created = _creation(store, kind, nodes, new)
                work = partial(_send, kind, writer.import_id, created, changed)
                send(partial(store.transact, work))
            bar.update(len(batch))
    return counts


def undo_import(store: Store, import_id: str, kind: Kind) -> None:
    edges = f"MATCH (:Firm)-[r:{EDGE_TYPES[kind]}]->(:Firm)"
    found = f"{edges} WHERE $id IN r.imports RETURN elementId(r) AS edge, properties(r) AS held"
    with progress(f"Taking back {kind}", unit="link") as bar:
        for batch in store.stream(found, BATCH, id=import_id):
            changes = []
            for row in batch:
                left = [other for other in row["held"]["imports"] if other != import_id]
                said = _without(claims.claims_on_edge(row["held"], kind), import_id)
                changes.append([row["edge"], claims.edge_properties(left, said, kind)])
            store.transact(partial(update, kind=kind, changes=changes))
            bar.update(len(batch))


def mark_stale(store: Store, firms: Sequence[str]) -> None:
    """The reports of these firms have changed, and with them which of their links are current."""
    for ids in batches(firms, BATCH, "Checking reports", "firm"):
        store.write(
            "UNWIND $ids AS id MATCH (:Firm {id: id})-[r:SUPPLIES]-() "
            f"WHERE r.last_seen IS NOT NULL SET r.{claims.STALE} = true",
            ids=ids,
        )


def refresh_stale(store: Store) -> None:
    """Derive the periods of each stale observed link from its firms' reports.

    It scans, because an index on supply links would slow the loading of every one.
    """
    kind = Kind.of(Relation.SUPPLY)
    for found in store.stream(_STALE_LINKS, BATCH):
        changes = []
        for row in found:
            own = {name: row["held"].get(name) for name in ("imports", "claims")}
            said = claims.claims_on_edge(row["held"], kind)
            changes.append(
                [row["edge"], claims.derive_properties(said, kind, row["reports"]) | own]
            )
        store.transact(partial(update, kind=kind, changes=changes))


def update(transaction: Transaction, kind: Kind, changes: list[list[Any]]) -> None:
    """An edge that no import asserts any more is deleted. Properties of the user's own stay."""
    ours = ("claims", "periods", claims.STALE, *claims.claimed_fields(kind))
    transaction.run(
        f"UNWIND $changes AS change MATCH ()-[r:{EDGE_TYPES[kind]}]->() "
        "WHERE elementId(r) = change[0] "
        f"WITH r, change[1] AS fields SET r += $blanks, r += fields {{.*, {_DATED}}} "
        "WITH r WHERE r.imports = [] DELETE r",
        changes=changes,
        blanks=dict.fromkeys(ours),
    ).consume()


def _batches(stated: Iterable[EdgeClaims]) -> Iterator[list[EdgeClaims]]:
    batch: list[EdgeClaims] = []
    for link in stated:
        if len(batch) >= BATCH and (link[0][0] != batch[-1][0][0] or len(batch) >= LARGEST_BATCH):
            yield batch
            batch = []
        batch.append(link)
    if batch:
        yield batch


def _stored(
    store: Store, kind: Kind, batch: list[EdgeClaims], import_id: str
) -> dict[EdgeKey, Any]:
    """Each edge with its properties, or None where this import already had the last word."""
    typed = kind.relation and kind.relation.spec.typed
    # A symmetric link that someone wrote in Cypher may point either way.
    arrow = "-" if kind.relation and kind.relation.symmetric and not typed else "->"
    rest = _REST if typed else "''"
    (found,) = store.read(
        f"UNWIND $firms AS id MATCH (:Firm {{id: id}})-[r:{EDGE_TYPES[kind]}]{arrow}(b:Firm) "
        f"RETURN collect([id, b.id, {rest}, CASE WHEN coalesce(last(r.imports) <> $last, true) "
        "THEN [elementId(r), properties(r)] END]) AS edges",
        firms=list({key[0] for key, _ in batch}),
        last=import_id,
    )
    return {(a, b, rest): edge for a, b, rest, edge in found["edges"]}


def _changes(
    kind: Kind,
    import_id: str,
    batch: list[EdgeClaims],
    stored: dict[EdgeKey, Any],
    counts: Counter[str],
) -> tuple[list[tuple[str, str, Row]], list[list[Any]]]:
    new, changed = [], []
    for key, stated in batch:
        if key not in stored:
            fields = stated[0]
            if len(stated) > 1 or "seen" in fields:
                fields = claims.edge_properties([import_id], _claimed(stated, import_id), kind)
            if key[2]:
                type_, direction = key[2].split(" ")
                fields = fields | {"type": type_ or None, "direction": direction}
            new.append((key[0], key[1], fields))
        elif stored[key]:
            edge, held = stored[key]
            before, imports = claims.claims_on_edge(held, kind), held.get("imports") or []
            after = _without(before, import_id) + _claimed(stated, import_id)
            differs = claims.resolve(after, kind) != claims.resolve(before, kind)
            counts["updated"] += differs
            if differs or import_id not in imports:
                # An edge that was written in Cypher is listed as such, so that undo leaves it.
                listed = [*(i for i in imports or [""] if i != import_id), import_id]
                changed.append([edge, claims.edge_properties(listed, after, kind)])
    counts["added"] += len(new)
    return new, changed


def _creation(
    store: Store, kind: Kind, nodes: dict[str, int], new: list[tuple[str, str, Row]]
) -> tuple[str, list[Any]]:
    """A statement and its rows. Firms go by their node's number, which `nodes` keeps."""
    if unknown := {id_ for a, b, _ in new for id_ in (a, b) if id_ not in nodes}:
        query = "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect([id, id(f)]) AS all"
        nodes.update(store.read(query, ids=list(unknown))[0]["all"])
    names = sorted({name for _, _, fields in new for name in fields} - {"imports"})
    groups = defaultdict(list)
    for a, b, fields in new:
        groups[nodes[a]].append([nodes[b], *map(fields.get, names)])
    values = "".join(
        f", {name}: {'date' if name in claims.DATES else ''}(link[{place}])"
        for place, name in enumerate(names, 1)
    )
    statement = (
        "UNWIND $groups AS group MATCH (a) WHERE id(a) = group[0] "
        "UNWIND group[1] AS link MATCH (b) WHERE id(b) = link[0] "
        f"CREATE (a)-[:{EDGE_TYPES[kind]} {{imports: $imports{values}}}]->(b)"
    )
    return statement, list(groups.items())


def _send(
    kind: Kind,
    import_id: str,
    creation: tuple[str, list[Any]],
    changed: list[Any],
    transaction: Transaction,
) -> None:
    statement, groups = creation
    if groups:
        transaction.run(statement, groups=groups, imports=[import_id]).consume()
    if changed:
        update(transaction, kind, changed)


def _claimed(stated: list[Claim], import_id: str) -> list[Claim]:
    distinct = {tuple(sorted(fields.items())): fields for fields in stated if fields}
    return [{"import": import_id, **fields} for fields in distinct.values()]


def _without(said: list[Claim], import_id: str) -> list[Claim]:
    return [claim for claim in said if claim["import"] != import_id]
