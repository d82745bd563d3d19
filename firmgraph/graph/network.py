"""Reading the whole graph as it stood on one day, for other libraries."""

from collections.abc import Iterator
from typing import Any

from neo4j.time import Date, DateTime

from firmgraph.domain.evidence import READ_FROM
from firmgraph.domain.relations import Relation
from firmgraph.graph.claims import STALE
from firmgraph.graph.cypher import holds_on, is_published, quantity_on
from firmgraph.graph.store import Row, Store
from firmgraph.runtime.progress import progress

BATCH = 20_000
# What undo needs, and what holds on other days.
_INTERNAL = ("imports", "claims", STALE, "replaced_by")
_BY_PERIOD = "_by_period"

Edge = tuple[str, str, Row]


def firms(store: Store) -> list[Row]:
    """Every firm's fields, in the order of their ids."""
    query = (
        "MATCH (f:Firm) WHERE f.id IS :: STRING NOT NULL RETURN properties(f) AS f ORDER BY f.id"
    )
    return [_attributes(row["f"]) for row in _rows(store, "firms", query)]


def known_links(store: Store, relation: Relation, day: str) -> list[Edge]:
    """The links that hold on the day, each with the shares and amounts that it had then."""
    casts = dict.fromkeys(relation.quantities, "toFloat")
    casts |= dict.fromkeys(("currency", READ_FROM), "toString")
    on_day = ", ".join(f"{name}: {quantity_on('r', name, '$day', c)}" for name, c in casts.items())
    query = (
        f"MATCH (a:Firm)-[r:{relation.spec.edge_type}]->(b:Firm) WHERE {holds_on('r', '$day')} "
        f"RETURN a.id AS a, b.id AS b, r {{.*, {on_day}}} AS r ORDER BY a, b"
    )
    return _edges(_rows(store, f"{relation} links", query, day=day))


def predicted_links(store: Store, relation: Relation, model: str) -> list[Edge]:
    """A model's published predictions, as they are stored."""
    query = (
        "MATCH (a:Firm)-[r:PREDICTED {relation: $relation, model: $model}]->(b:Firm) "
        f"WHERE {is_published('r')} RETURN a.id AS a, b.id AS b, properties(r) AS r ORDER BY a, b"
    )
    return _edges(_rows(store, "predictions", query, relation=relation.value, model=model))


def _rows(store: Store, label: str, query: str, **parameters: Any) -> Iterator[Row]:
    rows = (row for batch in store.stream(query, BATCH, **parameters) for row in batch)
    return iter(progress(f"Reading {label}", rows, unit="row"))


def _edges(rows: Iterator[Row]) -> list[Edge]:
    return [(row["a"], row["b"], _attributes(row["r"])) for row in rows]


def _attributes(properties: Row) -> Row:
    return {
        name: value.iso_format() if isinstance(value, Date | DateTime) else value
        for name, value in properties.items()
        if value is not None and name not in _INTERNAL and not name.endswith(_BY_PERIOD)
    }
