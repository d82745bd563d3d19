"""The columns that firms have, and one column's values."""

from collections.abc import Sequence
from typing import Any

from firmgraph.graph.fields import count_types
from firmgraph.graph.store import Store


def column_names(store: Store) -> list[str]:
    """The properties that any firm has, sorted. It reads every firm."""
    return sorted(count_types(store))


def column_values(store: Store, ids: Sequence[str], column: str) -> list[Any]:
    """Each firm's value, in the order of the ids. None where it has none."""
    (row,) = store.read(
        "UNWIND $ids AS id MATCH (f:Firm {id: id}) RETURN collect([id, f[$column]]) AS found",
        ids=list(ids),
        column=column,
    )
    return list(map(dict(row["found"]).get, ids))
