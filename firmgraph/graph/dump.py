"""Everything in the store as tables, a batch at a time."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims, firms
from firmgraph.graph.cypher import is_published
from firmgraph.graph.reviews import DECISION_COLUMNS
from firmgraph.graph.store import Row, Store

BATCH = 5_000
FIRM_COLUMNS = ["id", "name", "industry", "country", "description", "aliases", "identifiers"]
_PAIR = ["firm_a", "firm_b"]
_NODES = {
    Kind.MINED: ("(n:MinedPair)", "n.id", ["id", *_PAIR, "stratum", "percentile"]),
    Kind.VOTES: (
        "(i:Import)-[:KEEPS]->(n:Vote)",
        "i.loaded, n.row",
        [*_PAIR, "voter", "opportunity", *ATTRIBUTES],
    ),
    Kind.DECISIONS: ("(n:Decision)", "n.id", DECISION_COLUMNS),
    Kind.REVIEWS: ("(n:Review)", "n.id", ["kind", *_PAIR, "evidence", "file"]),
}
_PREDICTED = ["relation", "type", "direction", "probability", "answer", "model", "reason"]


class Dump(NamedTuple):
    name: str
    columns: list[str]
    rows: Iterator[Row]


def firm_rows(store: Store) -> Iterator[Row]:
    return _rows(store, "MATCH (n:Firm)", "n.id")


def facts(store: Store) -> Iterator[Dump]:
    (found,) = store.read(
        "MATCH (f:Firm) UNWIND keys(f) AS key RETURN collect(DISTINCT key) AS keys"
    )
    others = sorted({*found["keys"], "reports"} - {*FIRM_COLUMNS, "imports"})
    yield Dump(Kind.FIRMS, FIRM_COLUMNS + others, firm_rows(store))
    for kind in EDGE_TYPES:
        columns = _link_columns(kind)
        yield Dump(kind, [*columns, "source_files"], _links(store, kind, columns))
    for kind, (pattern, order, columns) in _NODES.items():
        yield Dump(
            kind, columns, _rows(store, f"MATCH {pattern} WHERE n.firm_a IS NOT NULL", order)
        )


def predictions(store: Store) -> Dump:
    query = (
        "MATCH (a:Firm)-[p:PREDICTED]->(b:Firm) "
        f"WHERE {is_published('p')} "
        "RETURN p {.*, from_firm: a.id, to_firm: b.id} AS n"
    )
    found = (row["n"] for batch in store.stream(query, BATCH) for row in batch)
    # Not firm_a and firm_b, so that no one can load predictions as facts by accident.
    return Dump("predictions", ["from_firm", "to_firm", *_PREDICTED], found)


def edges(store: Store) -> Iterator[Row]:
    """Each known link once, with its properties as they stand."""
    for relation in Relation:
        for a, b, held in _edges(store, Kind.of(relation)):
            yield _plain(held) | {"source": a, "target": b, "relation": relation.spec.edge_type}


def _link_columns(kind: Kind) -> list[str]:
    """The columns of an exported table of edges. The first two are its firms."""
    relation = kind.relation
    if not relation:
        return [*_PAIR, *claims.LABEL]
    typed = ["type", "direction"] if relation.spec.typed else []
    observed = ["seen", "reported_by"] if relation is Relation.SUPPLY else []
    return [*relation.end_columns, *typed, *claims.claimed_fields(kind), *observed]


def _rows(store: Store, match: str, order: str) -> Iterator[Row]:
    for batch in store.stream(f"{match} RETURN properties(n) AS n ORDER BY {order}", BATCH):
        yield from (_plain(row["n"]) for row in batch)


def _edges(store: Store, kind: Kind) -> Iterator[tuple[str, str, Row]]:
    query = (
        f"MATCH (a:Firm) WHERE a.id IS NOT NULL WITH a ORDER BY a.id RETURN a.id AS a, "
        f"[(a)-[r:{EDGE_TYPES[kind]}]->(b:Firm) | [b.id, properties(r)]] AS links"
    )
    for batch in store.stream(query, BATCH):
        for row in batch:
            yield from ((row["a"], b, held) for b, held in sorted(row["links"], key=lambda x: x[0]))


def _links(store: Store, kind: Kind, columns: list[str]) -> Iterator[Row]:
    """A row for each period or report of a link. Gold that comes from votes is left to them."""
    files = {
        r["id"]: r["file"] for r in store.read("MATCH (i:Import) RETURN i.id AS id, i.file AS file")
    }
    for a, b, held in _edges(store, kind):
        sources = [files[i] for i in held.get("imports", ()) if files.get(i)]
        common: Row = {columns[0]: a, columns[1]: b, "source_files": " | ".join(sources)}
        if kind.relation and kind.relation.spec.typed:
            common |= {name: held.get(name) for name in ("type", "direction")}
        said = [c for c in claims.claims_on_edge(held, kind) if c["import"] != claims.VOTES]
        resolved = claims.resolve(said, kind)
        for claim in resolved:
            yield common | claim
        # A link with no date or quantity has no claim, and is still a row.
        if kind.relation and not resolved:
            yield common


def _plain(fields: Row) -> Row:
    return {name: _cell(name, value) for name, value in fields.items()}


def _cell(name: str, value: Any) -> Any:
    if isinstance(value, list):
        simple = name in firms.LIST_FIELDS and not any(
            "|" in str(v) or str(v)[:1] == "[" for v in value
        )
        return (
            "|".join(map(str, value))
            if simple
            else json.dumps(value, ensure_ascii=False, default=str)
        )
    return value if isinstance(value, str | float | int) else str(value)
