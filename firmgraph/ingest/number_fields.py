"""Making numbers of a table's fields of firms, with notes on those that stay text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from firmgraph.domain.firms import FIELD_TYPES
from firmgraph.graph import fields as stored_fields
from firmgraph.graph.store import Row, Store
from firmgraph.tables.cells import parse_list
from firmgraph.tables.numbers import KeptAsText, NumberColumn, number_column
from firmgraph.tables.sheet import listed

_NOTES = {
    KeptAsText.CODES: "Columns kept as text, since they hold codes: {}.",
    KeptAsText.UNITS: "Columns kept as text, since their numbers are in several units: {}.",
    KeptAsText.DECIMAL_MARK: "Columns kept as text: {}. Their numbers may have a decimal mark or "
    "thousands; give --decimal point or comma.",
}


class NumberFields:
    """One table's fields. `decimal` and `default` are as for `number_column`."""

    def __init__(self, decimal: str | None, default: str | None) -> None:
        self._decimal = decimal
        self._default = default
        self._columns: dict[str, NumberColumn | KeptAsText | None] = {}
        # For each column of numbers, its cells that are none.
        self._strays: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def convert(self, firms: Sequence[Row]) -> None:
        """Changes the fields of all the table's firms in place. "N/A" among numbers is dropped."""
        declared = [_declared_types(firm.pop(FIELD_TYPES, "")) for firm in firms]
        for field, column in self._read_columns(firms).items():
            self._columns[field] = column
            for firm, types in zip(firms, declared, strict=True):
                if field not in firm or types.get(field) == "text":
                    continue
                if types.get(field) == "number":
                    firm[field] = NumberColumn("point").value(firm[field])
                elif isinstance(column, NumberColumn):
                    firm[field] = column.value(firm[field])
                    if isinstance(firm[field], str):
                        self._strays[field][firm[field]] += 1
                if firm[field] is None:
                    del firm[field]

    def _read_columns(self, firms: Sequence[Row]) -> dict[str, NumberColumn | KeptAsText | None]:
        def read(field: str, default: str | None) -> NumberColumn | KeptAsText | None:
            return number_column(field, (firm.get(field) for firm in firms), self._decimal, default)

        fields = sorted({field for firm in firms for field in firm})
        columns = {field: read(field, self._default) for field in fields}
        # A table writes all its numbers one way, so one column may show the mark of another.
        shown = {c.decimal for c in columns.values() if isinstance(c, NumberColumn)} - {""}
        unclear = [field for field in fields if columns[field] is KeptAsText.DECIMAL_MARK]
        return columns | {field: read(field, *shown) for field in unclear if len(shown) == 1}

    def decimal_marks(self) -> set[str | None]:
        """The marks with which the columns were read. None stands for one that is unclear."""
        return {
            column.decimal or None if isinstance(column, NumberColumn) else None
            for column in self._columns.values()
            if isinstance(column, NumberColumn) or column is KeptAsText.DECIMAL_MARK
        }

    def notes(self) -> Iterator[str]:
        for cause, note in _NOTES.items():
            if fields := [field for field, column in self._columns.items() if column is cause]:
                yield note.format(listed(fields))
        for field, column in self._columns.items():
            if isinstance(column, NumberColumn) and column.unit:
                yield f"The numbers of {field} are stored without their {column.unit} sign."
        for field, cells in self._strays.items():
            yield (
                f"Values of {field} kept as text, which no comparison with a number finds: "
                f"{cells.total():,}, such as {next(iter(cells))[:40]!r}."
            )

    def notes_on_graph(self, store: Store) -> Iterator[str]:
        """Says where other imports have given a field the other type. Ask after writing."""
        for field, (numbers, texts) in stored_fields.count_types(store, self._columns).items():
            own_strays = self._strays.get(field, Counter()).total()
            if numbers and texts > own_strays:
                yield (
                    f"Firms that now have {field} as a number: {numbers:,}, and as text, which no "
                    f"comparison with a number finds: {texts:,}."
                )


def _declared_types(cell: str) -> dict[str, str]:
    """What an export says of the cells that their column would give another type."""
    entries = (entry.rpartition(": ") for entry in parse_list(cell)) if cell else ()
    return {field: type_ for field, _, type_ in entries}
