"""The cells of an export whose type `ingest` could not tell from their column."""

from collections import defaultdict
from collections.abc import Iterable

from firmgraph.domain.fields import is_number
from firmgraph.graph import fields
from firmgraph.graph.store import Store
from firmgraph.tables.numbers import NumberColumn, number_column


def exceptions(store: Store, columns: Iterable[str]) -> dict[str, list[str]]:
    """For each firm that has such cells, their types, as in ["unit: text"]."""
    names = list(filter(fields.may_hold_numbers, columns))
    firms = fields.read_values(store, names) if names else {}
    types = defaultdict(list)
    for index, name in enumerate(names):
        column = number_column(name, (values[index] for values in firms.values()))
        for id_, values in firms.items():
            value = values[index]
            if not (is_number(value) or isinstance(value, str)):
                continue
            read = column.value(str(value)) if isinstance(column, NumberColumn) else str(value)
            if read != value:
                types[id_].append(f"{name}: {'number' if is_number(value) else 'text'}")
    return dict(types)
