"""Known links and gold labels: one edge each, which lists every import that asserts it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, product, repeat
from typing import Any, TypeVar

from firmgraph.domain.evidence import SOURCE
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.labels import EDGE_DIRECTIONS, UNKNOWN_DIRECTION, Direction, as_edge
from firmgraph.domain.link_details import is_described
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims
from firmgraph.graph.new_links import NewLink, NewLinks
from firmgraph.graph.periods import COMPLETES, CORRECTION, REPEATS, Claim, in_force
from firmgraph.graph.store import Row, Store, Transaction
from firmgraph.graph.writer import ImportWriter
from firmgraph.runtime.batching import background_writer, read_ahead
from firmgraph.runtime.progress import Progress, progress

BATCH = 15_000
# A firm's links stay in one batch up to this many, because all are scanned to find new ones.
MAX_BATCH = 50_000
# How many ids of edges one scan collects.
MAX_SCAN = 2_000_000
# The two ends, then the qualifier: a collaboration's type and direction as one text.
EdgeKey = tuple[str, str, str]
# An edge, what one table claims of it, and how many rows besides one have a part in that.
EdgeClaims = tuple[EdgeKey, list[Claim], int]
End = TypeVar("End")

# Counts the edges that a table would have updated, but for a correction.
OVERRIDDEN = "overridden"
SYMMETRIC_KINDS = [kind for kind in EDGE_TYPES if kind.relation and kind.relation.symmetric]
DATE_FIELDS = ", ".join(f"{name}: date(fields.{name})" for name in claims.DATES)
_TYPE_AND_DIRECTION = f"coalesce(r.type, '') + ' ' + coalesce(r.direction, '{UNKNOWN_DIRECTION}')"
# A claim with one of these cannot be told from its edge's properties.
_NEED_A_LIST = ("seen", claims.ENDS, CORRECTION, COMPLETES, SOURCE)
_STALE_LINKS = f"""
MATCH (a:Firm)-[r:SUPPLIES {{{claims.STALE}: true}}]->(b:Firm)
RETURN elementId(r) AS edge, properties(r) AS props,
  [x IN coalesce(a.reports, []) WHERE x STARTS WITH 'supplier:']
  + [x IN coalesce(b.reports, []) WHERE x STARTS WITH 'customer:'] AS reports
"""


def oriented(kind: Kind, a: End, b: End, fields: Row) -> tuple[End, End, str]:
    """The ends of a row's edge, provider first, and its qualifier.

    A collaboration's type and direction are the qualifier, and are removed from `fields`.
    """
    if not (kind.relation and kind.relation.spec.typed):
        return a, b, ""
    type_ = fields.pop("type", "")
    a, b, direction = as_edge(a, b, fields.pop("direction", None))
    return a, b, f"{type_} {direction}"


def is_unordered(kind: Kind, qualifier: str) -> bool:
    """Whether such an edge has no direction, and so is stored from the lower id."""
    return kind in SYMMETRIC_KINDS and not qualifier.endswith(EDGE_DIRECTIONS[Direction.A2B])


def edge_key(kind: Kind, a: str, b: str, qualifier: str) -> EdgeKey:
    return (b, a, qualifier) if b < a and is_unordered(kind, qualifier) else (a, b, qualifier)


def keys_that_cover(kind: Kind, a: str, b: str, qualifier: str) -> set[EdgeKey]:
    """The keys that a correction may mean this edge by. With no type or direction, any is meant."""
    if not qualifier:
        return {edge_key(kind, a, b, "")}
    type_, direction = qualifier.rsplit(" ", 1)
    wider = product({type_, ""}, {direction, UNKNOWN_DIRECTION})
    return {edge_key(kind, a, b, " ".join(parts)) for parts in wider}


def qualifier_of(kind: Kind) -> str:
    """The Cypher expression for the qualifier of the edge `r`."""
    return _TYPE_AND_DIRECTION if kind.relation and kind.relation.spec.typed else "''"


def qualifier_fields(qualifier: str) -> Row:
    if not qualifier:
        return {}
    type_, direction = qualifier.rsplit(" ", 1)
    return {"type": type_ or None, "direction": direction}


def any_stored(store: Store, kind: Kind) -> bool:
    return bool(store.read(f"MATCH ()-[r:{EDGE_TYPES[kind]}]->() RETURN 1 LIMIT 1"))


def between(store: Store, kind: Kind, a: str, b: str) -> list[tuple[EdgeKey, Row]]:
    """The key and the properties of each edge from a to b or, if it is symmetric, between them."""
    arrow = "-" if kind in SYMMETRIC_KINDS else "->"
    rows = store.read(
        f"MATCH (:Firm {{id: $a}})-[r:{EDGE_TYPES[kind]}]{arrow}(:Firm {{id: $b}}) "
        f"RETURN [startNode(r).id, endNode(r).id, {qualifier_of(kind)}] AS key, properties(r) AS r",
        a=a,
        b=b,
    )
    return [(tuple(row["key"]), row["r"]) for row in rows]


def write(
    writer: ImportWriter, kind: Kind, edges: Iterable[EdgeClaims], total: int
) -> Counter[str]:
    """Write sorted edges in batches, and count those added and updated.

    Each batch is prepared while the server writes the one before.
    """
    store = writer.store
    counts = Counter[str]()
    is_first = not any_stored(store, kind)
    new_links = NewLinks(store, kind, writer.import_id)
    batches = _batches_by_firm(edges)
    read = partial(_read_stored_edges, store, kind, writer.import_id)
    with (
        background_writer() as send,
        background_writer() as send_beside,
        progress(f"Loading {kind}", total=total, unit="link") as bar,
    ):
        # One batch can run while another commits. Those that change edges might deadlock.
        senders = cycle([send, send_beside] if is_first else [send])
        for batch, stored in zip(batches, repeat({})) if is_first else read_ahead(batches, read):
            new, changed = _diff_batch(kind, writer, batch, stored, counts)
            if (new or changed) and not writer.dry_run:
                work = partial(_write_batch, kind, new_links.creation(new), changed)
                next(senders)(partial(store.transact, work))
            bar.update(len(batch))
    return counts


def undo_import(
    store: Store, import_id: str, kind: Kind, reviews: Collection[str] | None = None
) -> None:
    """Remove an import's claims from the edges of this kind, and derive their properties again.

    With `reviews`, it removes only the claims that came of accepting those.
    """
    match = f"MATCH (:Firm)-[r:{EDGE_TYPES[kind]}]->(:Firm)"
    query = f"{match} WHERE $id IN r.imports RETURN elementId(r) AS edge, properties(r) AS props"
    with progress(f"Taking back {kind}", unit="link") as bar:
        if reviews is None:
            _delete_unshared(store, import_id, kind, bar)
        for batch in store.stream(query, BATCH, id=import_id):
            changes = []
            for row in batch:
                before = claims.claims_on_edge(row["props"], kind)
                others = [
                    claim
                    for claim in before
                    if claim["import"] != import_id
                    or (reviews is not None and claim.get(claims.REVIEW) not in reviews)
                ]
                if reviews is None or others != before:
                    changes.append([row["edge"], _replacing(before, others, kind)])
            store.transact(partial(update, kind=kind, changes=changes))
            bar.update(len(batch))


def _delete_unshared(store: Store, import_id: str, kind: Kind, bar: Progress) -> None:
    """Delete the edges that no other import asserts. Their claims need not be read."""
    edge = f"-[r:{EDGE_TYPES[kind]}]->"
    find = (
        f"MATCH (:Firm){edge}(:Firm) WHERE r.imports = [$id] "
        "WITH r LIMIT $limit RETURN collect(id(r)) AS edges"
    )
    # Neo4j reuses the id of an edge that someone deletes meanwhile, so it is checked again.
    delete = f"MATCH (){edge}() WHERE id(r) IN $edges AND r.imports = [$id] DELETE r"
    while True:
        found = store.read(find, id=import_id, limit=MAX_SCAN)[0]["edges"]
        for start in range(0, len(found), BATCH):
            edges = found[start : start + BATCH]
            store.write(delete, edges=edges, id=import_id)
            bar.update(len(edges))
        if len(found) < MAX_SCAN:
            return


def mark_stale(transaction: Transaction, firms: Sequence[str]) -> None:
    """Mark these firms' observed supply links for `refresh_stale`.

    A firm's reports decide which of its links are current, so call it when they change.
    """
    if firms:
        transaction.run(
            "UNWIND $ids AS id MATCH (:Firm {id: id})-[r:SUPPLIES]-() "
            f"WHERE r.last_seen IS NOT NULL SET r.{claims.STALE} = true",
            ids=firms,
        )


def refresh_stale(store: Store, always: bool = False) -> None:
    """Derive the periods of each stale observed link from its firms' reports.

    It scans, because an index on supply links would slow the loading of every one. Unless
    `always` is set, it does so only if some firm has reports.
    """
    kind = Kind.of(Relation.SUPPLY)
    if not store.read("MATCH (f:Firm) WHERE f.reports IS NOT NULL RETURN 1 LIMIT 1") and not always:
        return
    for batch in store.stream(_STALE_LINKS, BATCH):
        changes = []
        for row in batch:
            provenance = {name: row["props"].get(name) for name in ("imports", "claims")}
            edge_claims = claims.claims_on_edge(row["props"], kind)
            derived = claims.derive_properties(edge_claims, kind, row["reports"])
            changes.append([row["edge"], derived | provenance])
        store.transact(partial(update, kind=kind, changes=changes))


def update(transaction: Transaction, kind: Kind, changes: list[list[Any]]) -> None:
    """Replace the derived properties of edges. Each change is [element id, properties].

    An edge that no import asserts any more is deleted. Properties that a user added are kept.
    """
    transaction.run(
        f"UNWIND $changes AS change MATCH ()-[r:{EDGE_TYPES[kind]}]->() "
        "WHERE elementId(r) = change[0] "
        f"WITH r, change[1] AS fields SET r += $blanks, r += fields {{.*, {DATE_FIELDS}}} "
        "WITH r WHERE r.imports = [] DELETE r",
        changes=changes,
        blanks=dict.fromkeys(claims.derived_fields(kind)),
    ).consume()


def _batches_by_firm(edges: Iterable[EdgeClaims]) -> Iterator[list[EdgeClaims]]:
    """Batches of sorted edges that end where the first firm changes, or else at MAX_BATCH."""
    batch: list[EdgeClaims] = []
    previous_firm = None
    for edge in edges:
        firm = edge[0][0]
        if len(batch) >= BATCH and (firm != previous_firm or len(batch) >= MAX_BATCH):
            yield batch
            batch = []
        batch.append(edge)
        previous_firm = firm
    if batch:
        yield batch


def _read_stored_edges(
    store: Store, kind: Kind, import_id: str, batch: list[EdgeClaims]
) -> dict[EdgeKey, Any]:
    """The stored edges between the batch's pairs of firms, each as [element id, properties].

    The value is None where this import was the last to write the edge, so has nothing to add.
    """
    typed = kind.relation and kind.relation.spec.typed
    # A symmetric link that someone wrote in Cypher may point either way.
    arrow = "-" if kind in SYMMETRIC_KINDS and not typed else "->"
    # A firm may have far more links than the batch. They are maps, since Cypher has no sets.
    others: defaultdict[str, dict[str, bool]] = defaultdict(dict)
    for (a, b, _), _, _ in batch:
        others[a][b] = True
    (row,) = store.read(
        "UNWIND keys($others) AS id "
        f"MATCH (:Firm {{id: id}})-[r:{EDGE_TYPES[kind]}]{arrow}(b:Firm) "
        "WHERE $others[id][toStringOrNull(b.id)] "
        f"RETURN collect([id, b.id, {qualifier_of(kind)}, "
        "CASE WHEN coalesce(last(r.imports) <> $last, true) "
        "THEN [elementId(r), properties(r)] END]) AS edges",
        others=others,
        # An earlier release loaded the same table without its products and details.
        last="" if any(is_described(row) for _, rows, _ in batch for row in rows) else import_id,
    )
    return {(a, b, qualifier): edge for a, b, qualifier, edge in row["edges"]}


def _diff_batch(
    kind: Kind,
    writer: ImportWriter,
    batch: list[EdgeClaims],
    stored: dict[EdgeKey, Any],
    counts: Counter[str],
) -> tuple[list[NewLink], list[list[Any]]]:
    """The edges to create and the changes to stored edges. Both are added to `counts`."""
    import_id, stamp = writer.import_id, writer.stamp if kind.relation else None
    new = []
    changed = []
    for key, rows, further_rows in batch:
        if key not in stored:
            a, b, qualifier = key
            fields = rows[0]
            if stamp:
                fields = claims.edge_properties(stamp(_as_claims(rows, import_id)), kind)
            elif len(rows) > 1 or (fields and not fields.keys().isdisjoint(_NEED_A_LIST)):
                fields = claims.edge_properties(_as_claims(rows, import_id), kind)
            new.append((a, b, fields | qualifier_fields(qualifier) if qualifier else fields))
            if further_rows:
                counts["updated"] += further_rows
        elif stored[key]:
            edge, properties = stored[key]
            before = claims.claims_on_edge(properties, kind)
            others, own = _without_import(before, import_id), _as_claims(rows, import_id)
            if not stamp and _only_repeats(kind, properties, before, own):
                repeated = sorted({claim["import"] for claim in others})
                own = [claim | {REPEATS: repeated} for claim in own]
            after = stamp(others + own) if stamp else others + own
            differs = claims.resolve(after, kind) != claims.resolve(before, kind)
            if differs and _is_overridden(kind, before, after):
                counts[OVERRIDDEN] += 1
            elif differs:
                counts["updated"] += 1 + further_rows
            if differs or import_id not in (properties.get("imports") or ()):
                changed.append([edge, _replacing(before, after, kind)])
    counts["added"] += len(new)
    return new, changed


def _replacing(before: list[Claim], after: list[Claim], kind: Kind) -> Row:
    """The change for `update` that gives an edge other claims."""
    return claims.blank_details(before) | claims.edge_properties(after, kind)


def _only_repeats(kind: Kind, edge: Row, before: list[Claim], new: list[Claim]) -> bool:
    """Whether the claims state what the edge's several claims amount to, as its export does.

    Taken as further claims, they would be corrected or added up a second time.
    """
    if not (kind.relation and "claims" in edge) or COMPLETES in new[0]:
        return False
    if any(claim["import"] == new[0]["import"] for claim in in_force(before)):
        return False
    rows = _as_claims(claims.as_rows(edge, kind), "")
    return claims.resolve(rows, kind) == claims.resolve(new, kind)


def _is_overridden(kind: Kind, before: list[Claim], after: list[Claim]) -> bool:
    """Whether a correction leaves the edge as it was, though the files now say something else."""
    return any(CORRECTION in claim for claim in after) and (
        claims.derive_properties(after, kind) == claims.derive_properties(before, kind)
    )


def _write_batch(
    kind: Kind,
    create: Callable[[Transaction], object],
    changed: list[Any],
    transaction: Transaction,
) -> None:
    create(transaction)
    if changed:
        update(transaction, kind, changed)


def _as_claims(rows: list[Claim], import_id: str) -> list[Claim]:
    return [{"import": import_id, **fields} for fields in rows]


def _without_import(edge_claims: list[Claim], import_id: str) -> list[Claim]:
    return [claim for claim in edge_claims if claim["import"] != import_id]
