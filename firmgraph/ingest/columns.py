"""What becomes of each column of a table. None is left out without a note."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count

from firmgraph.domain.currencies import AMOUNT, CURRENCY
from firmgraph.domain.firms import FIELD_SOURCES
from firmgraph.domain.kinds import Kind
from firmgraph.domain.link_details import DETAIL_PREFIX, PRODUCTS, SOURCE_FILES, USUAL_DETAILS
from firmgraph.domain.spellings import word_key
from firmgraph.errors import InputError
from firmgraph.ingest.layout import NAMING_ATTRIBUTES, Layout, column_key
from firmgraph.ingest.layouts import FIRM_FACTS
from firmgraph.ingest.rejected import ADDED_COLUMNS
from firmgraph.names.language import to_simplified
from firmgraph.tables.currencies import currency_in_header, multiple_in_header
from firmgraph.tables.reader import Table
from firmgraph.tables.sheet import listed

# Extra columns become properties of firms, unless they have one of these names.
RESERVED_FIELDS = {"id", "name", "imports", FIELD_SOURCES, *ADDED_COLUMNS}
# Only a table of firms can fill these, since they hold lists.
LIST_FIELDS = ("aliases", "identifiers", "reports")
# These describe a firm wherever they follow its role, as in supplier_city. Any other ending may
# describe the link, as in supplier_share, unless both firms have it.
_FIRM_ENDINGS = (
    *("city", "state", "province", "region", "address", "location"),
    *("website", "exchange", "sector", "sic", "naics", "employees"),
)
_NO_NAME = re.compile(r"|unnamed_\d+")


class Columns:
    """The index of each column by its use. `header` is the table's, after `--map`."""

    def __init__(self, table: Table, layout: Layout, header: list[str]) -> None:
        self._table = table
        self._layout = layout
        self._header = header
        self._keys = list(map(word_key, header))
        self.is_export = SOURCE_FILES in self._keys
        # The columns of the layout's fields.
        self.indices = layout.column_indices(header)
        # The currency of the whole column of amounts, as in "Spend (EUR)".
        title = table.header[self.indices[AMOUNT]] if AMOUNT in self.indices else ""
        self.currency = currency_in_header(title)
        self.multiple = multiple_in_header(title)
        if self.currency or AMOUNT not in self.indices:
            # A column of currencies is then about something else, such as the invoices.
            self.indices.pop(CURRENCY, None)
        # For each firm, the columns that name it, by attribute: "name" for `a.name`, "" for `a`.
        self.naming: dict[str, dict[str, int]] = {}
        # For each firm of a link, the columns that describe it, by the firm's field.
        self.facts: dict[str, dict[str, int]] = {"a": {}, "b": {}}
        # The columns of the record's own fields.
        self.values: dict[str, int] = {}
        # The other columns of a table of links, by the name under which each link keeps them.
        self.details: dict[str, int] = {}
        for field, index in self.indices.items():
            side, _, attribute = field.partition(".")
            if side not in self.facts:
                if field != "case" and field not in layout.row_filters:
                    self.values[field] = index
            elif attribute in NAMING_ATTRIBUTES:
                self.naming.setdefault(side, {})[attribute] = index
            else:
                self.facts[side][attribute] = index
        self._check_duplicates()

        if layout.kind is Kind.FIRMS:
            for index in self.unused():
                self._add(self.values, self._keys[index], index)
        elif layout.kind.relation:
            self._add_facts()
            self.add_details(self.unused())
            if layout.describes_a:
                # In a list, these may be about the firm as well as about its link.
                self.add_details(i for name, i in self.facts["a"].items() if name in USUAL_DETAILS)
                if (products := self.indices.get(PRODUCTS)) is not None:
                    self._add(self.facts["a"], self._keys[products], products)

    def add_details(self, indices: Iterable[int]) -> None:
        """Lets the links keep these columns, but for those that firmgraph itself has added."""
        taken = {*self.indices.values(), *self.details.values()}
        for index in sorted({*indices} - taken):
            name = self._keys[index]
            if name not in (SOURCE_FILES, *ADDED_COLUMNS) and not _NO_NAME.fullmatch(name):
                name = name.removeprefix(DETAIL_PREFIX) if self.is_export else name
                numbered = (f"{name}_{number}" for number in count(2))
                free = next(n for n in chain([name], numbered) if n not in self.details)
                self.details[free] = index

    def unused(self) -> list[int]:
        used = {*self.indices.values(), *self.values.values(), *self.details.values()}
        used.update(index for facts in self.facts.values() for index in facts.values())
        return [index for index in range(len(self._header)) if index not in used]

    def titles(self, indices: list[int]) -> str:
        """The columns as the file names them. All are listed, however many."""
        return listed((self._table.header[index] for index in indices), len(indices))

    def notes(self) -> Iterator[str]:
        if PRODUCTS in self.indices:
            yield f"Products are read from {self.titles([self.indices[PRODUCTS]])}."
        if self.multiple > 1:
            title = self.titles([self.indices[AMOUNT]])
            yield f"The amounts of {title} are multiplied by {self.multiple:,}, as its header says."
        if self.details:
            yield f"Columns kept as the links' details: {self.titles([*self.details.values()])}."
        unnamed = [index for index in self.unused() if _NO_NAME.fullmatch(self._keys[index])]
        counts = Counter(self._keys)
        named = [
            i for i in self.unused() if i not in unnamed and self._keys[i] not in ADDED_COLUMNS
        ]
        if once := [index for index in named if counts[self._keys[index]] == 1]:
            yield f"Columns not used: {self.titles(once)}."
        if repeated := [index for index in named if index not in once]:
            yield f"Columns not used, since they repeat a name: {self.titles(repeated)}."
        if filled := self._with_values(unnamed):
            numbers = listed((index + 1 for index in filled), len(filled))
            yield f"Columns not used, since they have no name: number {numbers}."
        filters = [
            index
            for field, index in self.indices.items()
            if field in self._layout.row_filters and "." not in field
        ]
        if filters:
            yield f"Columns that choose the rows, and are not stored: {self.titles(filters)}."
        spare = [naming["other_name"] for naming in self.naming.values() if "other_name" in naming]
        spare += [
            naming[""] for naming in self.naming.values() if naming.keys() >= {"", "id", "name"}
        ]
        if spare:
            yield f"Columns used only where a firm's name or id is empty: {self.titles(spare)}."

    def _with_values(self, indices: list[int]) -> list[int]:
        empty = set(indices)
        for _, row in self._table.rows() if empty else ():
            empty -= {index for index in empty if index < len(row) and row[index]}
        return [index for index in indices if index not in empty]

    def _add(self, fields: dict[str, int], field: str, index: int) -> None:
        """Gives the column to the field, unless that is taken, reserved or no name."""
        if field in fields and "%" in self._header[index]:
            field += "_percent"
        if field not in RESERVED_FIELDS and not _NO_NAME.fullmatch(field):
            fields.setdefault(field, index)

    def _add_facts(self) -> None:
        """Finds the unused columns that describe a firm, such as supplier_country."""
        endings = {side: self._endings(side) for side in self.naming}
        candidates = [
            (side, ending, index)
            for side, found in endings.items()
            for index, ending in found.items()
            if _our_field(ending)
            or ending in _FIRM_ENDINGS
            or (len(endings) == 2 and all(ending in other.values() for other in endings.values()))
        ]
        if self._layout.describes_a:
            taken = {index for _, _, index in candidates}
            candidates += [("a", self._keys[i], i) for i in self.unused() if i not in taken]
        # Of several columns for one of our fields, the best takes it and the rest keep their names.
        for side, ending, index in sorted(candidates, key=lambda c: _our_field(c[1]) or ("", 0)):
            field, _ = _our_field(ending) or (ending, 0)
            if field not in LIST_FIELDS and index in self.unused():
                self._add(self.facts[side], ending if field in self.facts[side] else field, index)

    def _endings(self, side: str) -> dict[int, str]:
        """What follows the firm's role in the name of each unused column that starts with it."""
        words = self._layout.prefixes.get(side) or self._layout.columns.get(side, "")
        prefixes = sorted((word.replace("_", "_?") for word in words.split()), key=len)[::-1]
        if not prefixes:
            return {}
        pattern = re.compile(f"(?:{'|'.join(prefixes)})(?:_|(?=[^\\0-\\x7f]))(.+)")
        endings = {}
        for index in self.unused():
            spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", self._header[index])
            if match := pattern.fullmatch(to_simplified(word_key(spaced))):
                endings[index] = match[1]
        return endings

    def _check_duplicates(self) -> None:
        """InputError if a field has two columns, and so no clear value."""
        keys = [word_key(column.replace("%", " percent")) for column in self._header]
        counts = Counter(keys)
        # A second column of products is kept as a detail.
        for index in sorted(i for field, i in self.indices.items() if field != PRODUCTS):
            if counts[keys[index]] > 1:
                raise InputError(f"{self._table.name} has more than one {keys[index]} column.")


_OUR_FIELDS = {
    column_key(name): (field, rank)
    for field, names in FIRM_FACTS.items()
    for rank, name in enumerate(names.split())
}


def _our_field(column: str) -> tuple[str, int] | None:
    """The field of `FIRM_FACTS` that a column may hold, and how far down its names this one is."""
    return _OUR_FIELDS.get(column_key(column))
