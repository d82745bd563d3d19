"""How a table writes its dates and numbers, from the user's options and from its own cells."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import partial

from firmgraph.domain.currencies import AMOUNT
from firmgraph.domain.relations import Relation
from firmgraph.ingest.number_fields import NumberFields
from firmgraph.ingest.options import Options
from firmgraph.ingest.rejected import recorded_conventions
from firmgraph.tables.cells import Conventions
from firmgraph.tables.conventions import CONVENTION_CHOICES
from firmgraph.tables.reader import Table

DATE_FIELDS = ("start", "end", "seen")
LAST_YEAR = "last_year"
_SHARES = {name for relation in Relation for name in relation.spec.shares}


class TableConventions:
    """A file of rejected rows goes by the conventions of the table that they came from."""

    def __init__(
        self, table: Table, indices: Mapping[str, int], options: Options, shares_in_percent: bool
    ) -> None:
        self._table = table
        self._indices = indices
        self._options = options
        self._shares_in_percent = shares_in_percent
        self._by_field: dict[str, Conventions] = {}
        self.recorded = recorded_conventions(table)
        # Semicolons are the mark of a locale where commas may be decimal.
        self._default_decimal = None if table.separator == ";" else "point"
        if "decimal" in self.recorded:
            self._default_decimal = self._recorded("decimal", "decimal")
        self.numbers = NumberFields(options.decimal, self._default_decimal)

    def of(self, field: str) -> Conventions:
        """The conventions of a field's column."""
        title = self._table.header[self._indices[field]]
        in_percent = self._shares_in_percent or re.search("(?i)%|percent|pct", title)
        shares = self._options.shares or self._recorded(field, "shares")
        self._by_field[field] = Conventions(
            partial(self._cells, field),
            dates=self._options.dates or self._recorded("dates", "dates"),
            shares=shares or ("percent" if in_percent else None),
            decimal=self._options.decimal,
            default_decimal=self._default_decimal,
        )
        return self._by_field[field]

    def settled(self) -> dict[str, str]:
        """What the whole table has shown, for the file of its rejected rows to record."""
        columns = self._by_field
        found = {field: columns[field].share_unit for field in sorted(columns.keys() & _SHARES)}
        found["dates"] = next((columns[f].date_order for f in DATE_FIELDS if f in columns), None)
        marks = self.numbers.decimal_marks()
        marks |= {columns[AMOUNT].decimal_mark} if AMOUNT in columns else set()
        # A file of rejected rows has commas between its cells, so it has a point by default.
        if marks - {"point"}:
            found["decimal"] = "comma" if marks == {"comma"} else "unclear"
        return {name: value for name, value in found.items() if value}

    def _recorded(self, name: str, option: str) -> str | None:
        value = self.recorded.get(name)
        return value if value in CONVENTION_CHOICES[option] else None

    def _cells(self, field: str) -> Iterator[str]:
        # A table writes all its dates one way, so any date column may show the order of the rest.
        related = DATE_FIELDS if field in DATE_FIELDS else (field,)
        indices = [self._indices[name] for name in related if name in self._indices]
        texts = (row[i] for _, row in self._table.rows() for i in indices if i < len(row))
        return map(partial(unicodedata.normalize, "NFKC"), filter(None, texts))
