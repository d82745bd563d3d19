"""Firms' fields across the whole graph: which there are, of what type, and their values."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from firmgraph.domain.fields import is_text_field
from firmgraph.domain.firms import FIELD_SOURCES
from firmgraph.graph.firms import LIST_FIELDS
from firmgraph.graph.store import Store

# These record where a firm's values and links came from, and say nothing of the firm.
_INTERNAL = ("imports", "reports", FIELD_SOURCES)


class TypeCounts(NamedTuple):
    """How many firms have a field as a number, and how many as anything else."""

    numbers: int = 0
    texts: int = 0


def may_hold_numbers(field: str) -> bool:
    return not is_text_field(field) and field not in LIST_FIELDS


def count_types(store: Store, among: Iterable[str] | None = None) -> dict[str, TypeCounts]:
    """Every field that users give firms or, of those `among`, the ones that may hold numbers."""
    fields = None if among is None else list(filter(may_hold_numbers, among))
    if fields == []:
        return {}
    rows = store.read(
        "MATCH (f:Firm) UNWIND coalesce($fields, keys(f)) AS field "
        "WITH field, f[field] AS value WHERE value IS NOT NULL AND NOT field IN $internal "
        "RETURN field, count(CASE WHEN value IS :: INTEGER | FLOAT THEN 1 END) AS numbers, "
        "count(*) AS total ORDER BY field",
        fields=fields,
        internal=_INTERNAL,
    )
    return {r["field"]: TypeCounts(r["numbers"], r["total"] - r["numbers"]) for r in rows}


def read_values(store: Store, fields: Sequence[str]) -> dict[str, list[Any]]:
    """Each firm's values of these fields, by its id. One that it lacks is None."""
    # As one row, because the driver spends more on each row than on its values.
    (row,) = store.read(
        "MATCH (f:Firm) WHERE f.id IS :: STRING NOT NULL "
        "RETURN collect([f.id, [field IN $fields | f[field]]]) AS firms",
        fields=list(fields),
    )
    return dict(row["firms"])
