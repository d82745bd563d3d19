"""Known links and gold labels: one edge each, which lists every import that asserts it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from firmgraph.batching import batches, sending
from firmgraph.domain import Direction, Kind
from firmgraph.graph import claims
from firmgraph.graph.claims import Claim
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.graph.writer import Writer
from firmgraph.progress import progress

BATCH = 5_000
# A firm's links stay in one batch up to this many, because all are read back to find the new.
LARGEST_BATCH = 50_000
TYPES = {
    Kind.SUPPLY: "SUPPLIES",
    Kind.COMPETITORS: "COMPETES_WITH",
    Kind.COLLABORATIONS: "COLLABORATES_WITH",
    Kind.ANNOTATIONS: "ANNOTATED",
}

# The two ends, then a collaboration's type and direction as one text.
Key = tuple[str, str, str]
Stated = tuple[Key, list[Claim]]

_DATED = ", ".join(f"{name}: date(fields.{name})" for name in claims.DATES)
_REST = "coalesce(r.type, '') + ' ' + coalesce(r.direction, 'unknown')"
_UNSETTLED = """
MATCH (a:Firm)-[r:SUPPLIES {unsettled: true}]->(b:Firm)
RETURN elementId(r) AS edge, properties(r) AS held,
  [x IN coalesce(a.reports, []) WHERE x STARTS WITH 'supplier:']
  + [x IN coalesce(b.reports, []) WHERE x STARTS WITH 'customer:'] AS reports
"""


def identity(kind: Kind, a: str, b: str, fields: Row) -> Key:
    """Which edge a row is about. What says so is taken out of `fields`."""
    if kind is Kind.COMPETITORS:
        return (a, b, "") if a < b else (b, a, "")
    if kind is not Kind.COLLABORATIONS:
        return a, b, ""
    type_, direction = fields.pop("type", ""), fields.pop("direction", None)
    if direction in (Direction.A2B, Direction.B2A):
        return (*((a, b) if direction == Direction.A2B else (b, a)), f"{type_} forward")
    return min(a, b), max(a, b), f"{type_} {'mutual' if direction else 'unknown'}"


def write(writer: Writer, kind: Kind, stated: Iterable[Stated], total: int) -> Counter[str]:
    """`stated` is sorted. One batch is prepared while the server takes the one before."""
    store, counts = writer.store, Counter[str]()
    any_stored = bool(store.read(f"MATCH ()-[r:{TYPES[kind]}]->() RETURN 1 LIMIT 1"))
    nodes: dict[str, int] = {}
    with sending() as send, progress(f"Loading {kind}", total=total, unit="link") as bar:
        for batch in _batches(stated):
            stored = _stored(store, kind, batch, writer.import_id) if any_stored else {}
            new, changed = _changes(kind, writer.import_id, batch, stored, counts)
            if (new or changed) and not writer.dry_run:
                created = _creation(store, kind, nodes, new)
                work = partial(_send, kind, writer.import_id, created, changed)
                send(partial(store.transact, work))
            bar.update(len(batch))
    return counts


def take_back(store: Store, import_id: str, kind: Kind) -> None:
    edges, is_label = f"MATCH (:Firm)-[r:{TYPES[kind]}]->(:Firm)", kind is Kind.ANNOTATIONS
    found = f"{edges} WHERE $id IN r.imports RETURN elementId(r) AS edge, properties(r) AS held"
    with progress(f"Taking back {kind}", unit="link") as bar:
        for batch in store.stream(found, BATCH, id=import_id):
            changes = []
            for row in batch:
                left = [other for other in row["held"]["imports"] if other != import_id]
                said = _without(claims.held_by(row["held"], is_label), import_id)
                changes.append([row["edge"], claims.properties(left, said, is_label)])
            store.transact(partial(update, kind=kind, changes=changes))
            bar.update(len(batch))


def unsettle(store: Store, firms: Sequence[str]) -> None:
    """The reports of these firms have changed, and with them which of their links are current."""
    for ids in batches(firms, BATCH, "Checking reports", "firm"):
        store.write(
            "UNWIND $ids AS id MATCH (:Firm {id: id})-[r:SUPPLIES]-() "
            "WHERE r.last_seen IS NOT NULL SET r.unsettled = true",
            ids=ids,
        )


def settle(store: Store) -> None:
    """A scan, because an index on supply links would slow the loading of every one."""
    for found in store.stream(_UNSETTLED, BATCH):
        changes = []
        for row in found:
            own = {name: row["held"].get(name) for name in ("imports", "claims")}
            said = claims.held_by(row["held"], is_label=False)
            changes.append([row["edge"], claims.derived(said, False, row["reports"]) | own])
        store.transact(partial(update, kind=Kind.SUPPLY, changes=changes))


def update(transaction: Transaction, kind: Kind, changes: list[list[Any]]) -> None:
    """An edge that no import asserts any more is deleted. Properties of the user's own stay."""
    ours = ("claims", "periods", "unsettled", *claims.fields_of(kind is Kind.ANNOTATIONS))
    transaction.run(
        f"UNWIND $changes AS change MATCH ()-[r:{TYPES[kind]}]->() WHERE elementId(r) = change[0] "
        f"WITH r, change[1] AS fields SET r += $blanks, r += fields {{.*, {_DATED}}} "
        "WITH r WHERE r.imports = [] DELETE r",
        changes=changes,
        blanks=dict.fromkeys(ours),
    ).consume()


def _batches(stated: Iterable[Stated]) -> Iterator[list[Stated]]:
    batch: list[Stated] = []
    for link in stated:
        if len(batch) >= BATCH and (link[0][0] != batch[-1][0][0] or len(batch) >= LARGEST_BATCH):
            yield batch
            batch = []
        batch.append(link)
    if batch:
        yield batch


def _stored(store: Store, kind: Kind, batch: list[Stated], import_id: str) -> dict[Key, Any]:
    """Each edge with its properties, or None where this import already had the last word."""
    # A competitor edge that someone wrote in Cypher may point either way.
    arrow = "-" if kind is Kind.COMPETITORS else "->"
    rest = _REST if kind is Kind.COLLABORATIONS else "''"
    (found,) = store.read(
        f"UNWIND $firms AS id MATCH (:Firm {{id: id}})-[r:{TYPES[kind]}]{arrow}(b:Firm) "
        f"RETURN collect([id, b.id, {rest}, CASE WHEN coalesce(last(r.imports) <> $last, true) "
        "THEN [elementId(r), properties(r)] END]) AS edges",
        firms=list({key[0] for key, _ in batch}),
        last=import_id,
    )
    return {(a, b, rest): edge for a, b, rest, edge in found["edges"]}


def _changes(
    kind: Kind, import_id: str, batch: list[Stated], stored: dict[Key, Any], counts: Counter[str]
) -> tuple[list[tuple[str, str, Row]], list[list[Any]]]:
    is_label, new, changed = kind is Kind.ANNOTATIONS, [], []
    for key, stated in batch:
        if key not in stored:
            fields = stated[0]
            if len(stated) > 1 or "seen" in fields:
                fields = claims.properties([import_id], _claimed(stated, import_id), is_label)
            if key[2]:
                type_, direction = key[2].split(" ")
                fields = fields | {"type": type_ or None, "direction": direction}
            new.append((key[0], key[1], fields))
        elif stored[key]:
            edge, held = stored[key]
            before, imports = claims.held_by(held, is_label), held.get("imports") or []
            after = _without(before, import_id) + _claimed(stated, import_id)
            differs = claims.settled(after, is_label) != claims.settled(before, is_label)
            counts["updated"] += differs
            if differs or import_id not in imports:
                # An edge that was written in Cypher is listed as such, so that undo leaves it.
                listed = [*(i for i in imports or [""] if i != import_id), import_id]
                changed.append([edge, claims.properties(listed, after, is_label)])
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
        f"CREATE (a)-[:{TYPES[kind]} {{imports: $imports{values}}}]->(b)"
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
