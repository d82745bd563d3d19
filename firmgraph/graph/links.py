"""Known links and gold labels: one edge each, which lists every import that asserts it.

What an import says beyond "it exists" is kept on the edge as a claim. The edge's dates, share and
label are derived from the claims, so that taking one import back is deriving them again.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any

from firmgraph.batching import batches
from firmgraph.domain import Direction, Kind
from firmgraph.graph.store import Row, Store, Transaction, rows

BATCH = 20_000
TYPES = {
    Kind.SUPPLY: "SUPPLIES",
    Kind.COMPETITORS: "COMPETES_WITH",
    Kind.COLLABORATIONS: "COLLABORATES_WITH",
    Kind.ANNOTATIONS: "ANNOTATED",
}
IDENTITY = ("type", "direction")
DERIVED = (
    "start",
    "end",
    "periods",
    "revenue_share",
    "opportunity",
    "strength",
    "note",
    "stratum",
    "annotation_id",
    *IDENTITY,
)

# The two ends, then a collaboration's type and direction.
Key = tuple[Any, ...]


def write(
    store: Store, import_id: str, kind: Kind, stated: Iterable[tuple[tuple[str, ...], Row]]
) -> Counter[str]:
    claims: defaultdict[Key, list[str]] = defaultdict(list)
    for ends, fields in stated:
        key, details = _identify(kind, ends, fields)
        claimed = claims[key]
        if details and (claim := json.dumps({"import": import_id} | details)) not in claimed:
            claimed.append(claim)
    any_stored = bool(store.read(f"MATCH ()-[r:{TYPES[kind]}]->() RETURN 1 LIMIT 1"))
    counts: Counter[str] = Counter()
    ordered = sorted(claims.items(), key=lambda item: item[0][:2])
    for batch in batches(ordered, BATCH, f"Loading {kind}", "link"):
        counts += store.transact(partial(_write_batch, import_id, kind, batch, any_stored))
    return counts


def take_back(store: Store, import_id: str, kind: Kind) -> None:
    def one_batch(transaction: Transaction) -> int:
        found = rows(
            transaction,
            f"MATCH (:Firm)-[r:{TYPES[kind]}]->(:Firm) WHERE $id IN r.imports "
            "RETURN elementId(r) AS edge, r.imports AS imports, r.claims AS claims LIMIT $limit",
            id=import_id,
            limit=BATCH,
        )
        changes = []
        for row in found:
            others = [other for other in row["imports"] if other != import_id]
            remaining = _properties(kind, others, _without(row["claims"], import_id))
            changes.append([row["edge"], _blanks(kind) | remaining])
        _update(transaction, kind, changes)
        return len(found)

    while store.transact(one_batch):
        pass


def _identify(kind: Kind, ends: tuple[str, ...], fields: Row) -> tuple[Key, Row]:
    if kind is Kind.COMPETITORS:
        return tuple(sorted(ends)), fields
    if kind is not Kind.COLLABORATIONS:
        return ends, fields
    match fields.get("direction"):
        case Direction.A2B:
            direction = "forward"
        case Direction.B2A:
            ends, direction = ends[::-1], "forward"
        case other:
            ends, direction = tuple(sorted(ends)), "mutual" if other else "unknown"
    type_ = str(fields["type"]) if "type" in fields else None
    return (*ends, type_, direction), {k: v for k, v in fields.items() if k not in IDENTITY}


def _write_batch(
    import_id: str,
    kind: Kind,
    batch: Sequence[tuple[Key, list[str]]],
    any_stored: bool,
    transaction: Transaction,
) -> Counter[str]:
    stored = _stored(transaction, kind, [key for key, _ in batch]) if any_stored else {}
    counts: Counter[str] = Counter()
    created: defaultdict[str, list[Any]] = defaultdict(list)
    changed = []
    for key, claims in batch:
        if key not in stored:
            identity = dict(zip(IDENTITY, key[2:], strict=False))
            created[key[0]].append([key[1], _properties(kind, [import_id], claims) | identity])
            counts["added"] += 1
            continue
        edge = stored[key]
        imports, old_claims = edge["imports"] or [], edge["claims"] or []
        new_claims = _without(old_claims, import_id) + claims
        differs = _derive(kind, new_claims) != _derive(kind, old_claims)
        counts["updated"] += differs
        if differs or import_id not in imports:
            listed = list(dict.fromkeys([*imports, import_id]))
            changed.append([edge["edge"], _blanks(kind) | _properties(kind, listed, new_claims)])
    transaction.run(
        "UNWIND $groups AS group MATCH (a:Firm {id: group[0]}) "
        "UNWIND group[1] AS link MATCH (b:Firm {id: link[0]}) "
        f"CREATE (a)-[r:{TYPES[kind]}]->(b) SET r = link[1]",
        groups=list(created.items()),
    )
    _update(transaction, kind, changed)
    return counts


def _stored(transaction: Transaction, kind: Kind, keys: list[Key]) -> dict[Key, Row]:
    # A competitor edge that someone wrote in Cypher may point either way.
    arrow = "-" if kind is Kind.COMPETITORS else "->"
    found = rows(
        transaction,
        "UNWIND $pairs AS pair MATCH (a:Firm {id: pair[0]}) MATCH (b:Firm {id: pair[1]}) "
        f"WITH pair, a, b MATCH (a)-[r:{TYPES[kind]}]{arrow}(b) "
        "RETURN pair + [r.type, r.direction] AS key, elementId(r) AS edge, "
        "r.imports AS imports, r.claims AS claims",
        pairs=[key[:2] for key in keys],
    )
    return {tuple(row["key"][: len(keys[0])]): row for row in found}


def _update(transaction: Transaction, kind: Kind, changes: list[list[Any]]) -> None:
    """An edge that no import asserts any more is deleted."""
    transaction.run(
        f"UNWIND $changes AS change MATCH ()-[r:{TYPES[kind]}]->() WHERE elementId(r) = change[0] "
        "SET r += change[1] WITH r WHERE r.imports = [] DELETE r",
        changes=changes,
    )


def _without(claims: list[str] | None, import_id: str) -> list[str]:
    return [claim for claim in claims or () if json.loads(claim)["import"] != import_id]


def _blanks(kind: Kind) -> Row:
    kept = IDENTITY if kind is Kind.COLLABORATIONS else ()
    return {name: None for name in ("claims", *DERIVED) if name not in kept}


def _properties(kind: Kind, imports: list[str], claims: list[str]) -> Row:
    if not claims:
        return {"imports": imports}
    return {"imports": imports, "claims": claims} | _derive(kind, claims)


def _derive(kind: Kind, claims: list[str]) -> Row:
    """Claims are in loading order. Within one import, the order of rows makes no difference."""
    said = [json.loads(claim) for claim in claims]
    if not said:
        return {}
    if kind is Kind.ANNOTATIONS:
        return {name: value for name, value in said[-1].items() if name != "import"}
    turn = {claim["import"]: i for i, claim in enumerate(said)}
    said.sort(key=lambda c: (turn[c["import"]], c.get("end", "~"), c.get("start", "")))
    shares = [claim["revenue_share"] for claim in said if "revenue_share" in claim]
    derived = {"revenue_share": shares[-1]} if shares else {}
    # A later word on a period with the same start corrects it, as when an open period ends.
    periods = {c.get("start"): c.get("end") for c in said if "start" in c or "end" in c}
    if periods:
        derived["periods"] = sorted(f"{a or '..'}/{b or '..'}" for a, b in periods.items())
        if all(periods):
            derived["start"] = date.fromisoformat(min(periods))
        if all(periods.values()):
            derived["end"] = date.fromisoformat(max(periods.values()))
    return derived
