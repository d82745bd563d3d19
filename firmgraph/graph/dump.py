"""Everything in the store as tables, a batch at a time."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from firmgraph.domain.evidence import EVIDENCE_COLUMNS, SOURCE
from firmgraph.domain.firms import FIELD_TYPES
from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.domain.labels import ATTRIBUTES
from firmgraph.domain.link_details import (
    DETAIL_PREFIX,
    DETAILS,
    PRODUCT,
    PRODUCTS,
    SOURCE_FILES,
    description,
    details_by_column,
    is_described,
)
from firmgraph.domain.relations import Relation
from firmgraph.graph import claims, field_types, firms, line_items, links, relinking
from firmgraph.graph.cypher import is_published, text_list
from firmgraph.graph.reviews import DECISION_COLUMNS, LINK_FIELDS
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import log

# Few enough that the server fills the connection's buffer while a batch is being written.
BATCH = 1_000
FIRM_COLUMNS = ["id", "name", "industry", "country", "description", "aliases", "identifiers"]
_PAIR = ["firm_a", "firm_b"]
# For each table of nodes: the pattern that matches them, their order, and the columns.
_NODE_TABLES = {
    Kind.MINED: ("(n:MinedPair)", "n.id", ["id", *_PAIR, "stratum", "percentile"]),
    Kind.VOTES: (
        "(i:Import)-[:KEEPS]->(n:Vote)",
        "i.last_load, n.row",
        [*_PAIR, "voter", "opportunity", *ATTRIBUTES],
    ),
    Kind.DECISIONS: ("(n:Decision)", "n.id", DECISION_COLUMNS),
    Kind.REVIEWS: ("(n:Review)", "n.id", ["kind", *_PAIR, "evidence", "file", *LINK_FIELDS]),
}
_PREDICTION_COLUMNS = [
    "relation", "type", "direction", "probability", "answer", "model", "reason", "lift"
]  # fmt: skip
# The driver takes longer to make a date than to read all the rest of a link.
_DATES_AS_TEXT = (
    "CASE WHEN coalesce(p.start, p.end) IS NULL THEN p ELSE p {.*, "
    "start: toStringOrNull(p.start), end: toStringOrNull(p.end)} END"
)

# Takes a link's two firms and its current properties.
OnLink = Callable[[str, str, Row], None]


class Dump(NamedTuple):
    """One exported table. Its rows are read from the store as they are consumed."""

    name: str
    columns: list[str]
    rows: Iterator[Row]


def facts(store: Store, on_firm: Callable[[Row], None], on_link: OnLink) -> Iterator[Dump]:
    """One table for each kind that `ingest` can load.

    As their rows are consumed, each firm and each known link is also given to a callback, once.
    """
    (firm_keys,) = store.read(
        "MATCH (f:Firm) UNWIND keys(f) AS key RETURN collect(DISTINCT key) AS keys"
    )
    extra_columns = sorted({*firm_keys["keys"], "reports"} - {*FIRM_COLUMNS, "imports"})
    types = field_types.exceptions(store, extra_columns)
    rows = _firm_rows(store, types, on_firm)
    yield Dump(Kind.FIRMS, FIRM_COLUMNS + extra_columns + [FIELD_TYPES] * bool(types), rows)
    if set_aside := len(relinking.read_shelf(store, Kind.ANNOTATIONS)):
        log.warning(
            "Gold labels left out, as they are contradicted or lack one of their firms: %d",
            set_aside,
        )
    for kind in EDGE_TYPES:
        columns = _link_columns(kind)
        evidence = EVIDENCE_COLUMNS.values() if _has_evidence(store, kind) else ()
        others = [SOURCE_FILES, *evidence, *_description_columns(store, kind)]
        yield Dump(kind, [*columns, *others], _link_rows(store, kind, columns, on_link))
    for kind, (pattern, order, columns) in _NODE_TABLES.items():
        yield Dump(
            kind, columns, _node_rows(store, f"MATCH {pattern} WHERE n.firm_a IS NOT NULL", order)
        )


def predictions(store: Store) -> Dump:
    """The predictions of all published runs, as a table."""
    query = (
        "MATCH (a:Firm)-[p:PREDICTED]->(b:Firm) "
        f"WHERE {is_published('p')} "
        "RETURN p {.*, from_firm: a.id, to_firm: b.id} AS n"
    )
    rows = (row["n"] for batch in store.stream(query, BATCH) for row in batch)
    # Not firm_a and firm_b, so that no one can load predictions as facts by accident.
    return Dump("predictions", ["from_firm", "to_firm", *_PREDICTION_COLUMNS], rows)


def _firm_rows(
    store: Store, types: dict[str, list[str]], on_firm: Callable[[Row], None]
) -> Iterator[Row]:
    for row in _node_rows(store, "MATCH (n:Firm)", "n.id"):
        on_firm(row)
        yield row | {FIELD_TYPES: "|".join(types.get(row.get("id", ""), ()))}


def _link_cells(edge_type: str, properties: Row) -> Row:
    """A known link's current properties, under the names of the columns."""
    cells = {name: _as_cell(name, value) for name, value in properties.items() if name != "imports"}
    cells["relation"] = edge_type
    if SOURCE in properties and "claims" in properties:
        cells |= _evidence_cells(properties)
    if is_described(properties):
        cells |= _description_cells(description(properties))
    return cells


def _link_columns(kind: Kind) -> list[str]:
    """The columns of an exported table of edges. The first two are its firms."""
    relation = kind.relation
    if not relation:
        return [*_PAIR, *claims.LABEL]
    typed = ["type", "direction"] if relation.spec.typed else []
    observed = ["seen", "reported_by"] if relation is Relation.SUPPLY else []
    return [*relation.end_columns, *typed, *claims.claimed_fields(kind), *observed]


def _has_evidence(store: Store, kind: Kind) -> bool:
    """Whether a link may have any. Empty columns would slow the loading of a large export."""
    match = f"MATCH ()-[r:{EDGE_TYPES[kind]}]->()"
    return bool(
        store.read(f"{match} WHERE r.claims IS NOT NULL AND r.source IS NOT NULL RETURN 1 LIMIT 1")
    )


def _description_columns(store: Store, kind: Kind) -> list[str]:
    """The columns for the products and details that some link of this kind has."""
    if not kind.relation:
        return []
    (found,) = store.read(
        f"MATCH ()-[r:{EDGE_TYPES[kind]}]->() "
        f"WHERE coalesce(r.{PRODUCTS}, r.{DETAILS}) IS NOT NULL "
        f"UNWIND [''] + {text_list(f'r.{DETAILS}')} AS entry "
        f"RETURN count(r.{PRODUCTS}) AS products, collect(DISTINCT split(entry, ': ')[0]) AS names"
    )
    details = [DETAIL_PREFIX + name for name in sorted(found["names"]) if name]
    return [PRODUCT, *details] if found["products"] else details


def _description_cells(described: Row) -> Row:
    columns = details_by_column(described.get(DETAILS, ()))
    cells = {DETAIL_PREFIX + name: " | ".join(texts) for name, texts in columns.items()}
    return cells | _product_cell(described)


def _product_cell(fields: Row) -> Row:
    return {PRODUCT: _as_cell(PRODUCT, fields[PRODUCTS])} if PRODUCTS in fields else {}


def _node_rows(store: Store, match: str, order: str) -> Iterator[Row]:
    # Sorted before their properties are read, which would all be held in the transaction.
    for batch in store.stream(f"{match} WITH n ORDER BY {order} RETURN properties(n) AS n", BATCH):
        yield from (_as_cells(row["n"]) for row in batch)


def _stored_edges(store: Store, kind: Kind) -> Iterator[tuple[str, str, Row]]:
    """The start, end and properties of each edge of this kind, ordered by its ends."""
    if not links.any_stored(store, kind):
        return
    query = (
        "MATCH (a:Firm) WHERE a.id IS NOT NULL WITH a ORDER BY a.id "
        f"CALL (a) {{ MATCH (a)-[r:{EDGE_TYPES[kind]}]->(b:Firm) WITH b, properties(r) AS p "
        f"RETURN collect([b.id, {_DATES_AS_TEXT}]) AS links }} "
        "WITH a, links WHERE size(links) > 0 RETURN a.id AS a, links"
    )
    for batch in store.stream(query, BATCH):
        for row in batch:
            for b, properties in sorted(row["links"], key=itemgetter(0)):
                for name in ("start", "end") if "start" in properties else ():
                    if properties[name] is None:
                        del properties[name]
                yield row["a"], b, properties


def _link_rows(store: Store, kind: Kind, columns: list[str], on_link: OnLink) -> Iterator[Row]:
    """A row for each period or report of a link, and each product."""
    files = {
        row["id"]: row["file"]
        for row in store.read("MATCH (i:Import) RETURN i.id AS id, i.file AS file")
    }

    @cache
    def source_files(*imports: str) -> str:
        return " | ".join(filter(None, map(files.get, imports)))

    relation, edge_type = kind.relation, EDGE_TYPES[kind]
    is_typed = relation and relation.spec.typed
    for a, b, properties in _stored_edges(store, kind):
        if relation:
            on_link(a, b, _link_cells(edge_type, properties))
        sources = source_files(*properties.get("imports", ()))
        common: Row = {columns[0]: a, columns[1]: b, SOURCE_FILES: sources}
        if is_typed:
            common |= {name: properties.get(name) for name in ("type", "direction")}
        for claim in claims.as_rows(properties, kind):
            row = common | (claim | _evidence_cells(claim) if SOURCE in claim else claim)
            if relation and is_described(row):
                yield from line_items.table_rows(row | _product_cell(row), relation.quantities)
            else:
                yield row


def _evidence_cells(fields: Row) -> Row:
    return {column: fields.get(name) for name, column in EVIDENCE_COLUMNS.items()}


def _as_cells(fields: Row) -> Row:
    return {name: _as_cell(name, value) for name, value in fields.items()}


def _as_cell(name: str, value: Any) -> Any:
    """A property as text or a number. A list is joined by `|` if that reads back, else is JSON."""
    if not isinstance(value, list):
        return value if isinstance(value, (str, float, int)) else str(value)
    can_be_joined = name in (*firms.LIST_FIELDS, PRODUCT) and not any(
        "|" in str(item) or str(item).startswith("[") for item in value
    )
    if can_be_joined:
        return "|".join(map(str, value))
    return json.dumps(value, ensure_ascii=False, default=str)
