"""The columns that firms have, and one column's values."""

from collections.abc import Sequence
from typing import Any

from firmgraph.domain.firms import FIELD_SOURCES
from firmgraph.graph.store import Store

# Properties that record where a firm's values came from, and say nothing of the firm.
BOOKKEEPING = {"imports", FIELD_SOURCES}


def column_names(store: Store) -> list[str]:
    """The properties that any firm has, sorted. It reads every firm."""
    rows = store.read("MATCH (f:Firm) UNWIND keys(f) AS name RETURN DISTINCT name")
    return sorted({row["name"] for row in rows} - BOOKKEEPING)


def column_values(store: Store, ids: Sequence[str], column: str) -> list[Any]:
    """Each firm's value, in the order of the ids. None where it has none."""
    (row,) = store.read(
        "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect([id, f[$column]]) AS found",
        ids=list(ids),
        column=column,
    )
    return list(map(dict(row["found"]).get, ids))
