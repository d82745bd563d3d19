"""A row's cells about one firm, as a reference to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.kinds import Kind
from firmgraph.ingest.columns import Columns
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.layouts import FIRM_FACTS, PROFILE_PAIRS
from firmgraph.ingest.number_fields import NumberFields
from firmgraph.names.countries import country_name
from firmgraph.names.identifiers import SCHEMES, identifier, is_valid, normalised
from firmgraph.tables.cells import NO_VALUE
from firmgraph.tables.reader import Table

MAX_ID_CHARACTERS = 500
# A numeric identifier that a spreadsheet has formatted as an amount.
_THOUSANDS = re.compile(r"\d{1,3}([,.\s]\d{3})+")

# A function that picks one firm's cells from a row, and a cached one that parses those cells.
FirmReader = tuple[Callable[[list[str]], Any], Callable[[Any], FirmReference]]
# A firm's side, and the cells that name it.
FirmKey = tuple[str, Any]


class FirmCells:
    """Reads the firms of a table's rows, with what the table says about each."""

    def __init__(
        self,
        table: Table,
        layout: Layout,
        columns: Columns,
        usable_rows: Callable[[], Iterable[list[str]]],
        numbers: NumberFields,
    ) -> None:
        self._table = table
        self._layout = layout
        self._columns = columns
        self._usable_rows = usable_rows
        self._numbers = numbers
        # Each malformed identifier that was left out, with the firm that had it.
        self._malformed: dict[tuple[Any, str], None] = {}
        # The columns that differ between the rows of one firm, with those firms.
        self._varying: defaultdict[int, set[FirmKey]] = defaultdict(set)
        # For each side, the firms given by a column that does not say if it holds ids or names.
        self.ids_or_names: dict[str, set[FirmReference]] = {"a": set(), "b": set()}
        self.readers = [self._reader(side) for side in "ab" if side in columns.naming]

    def notes(self) -> Iterator[str]:
        if self._malformed:
            _, example = next(iter(self._malformed))
            yield f"Malformed identifiers ignored: {len(self._malformed):,}, such as {example}."
        for facts in self._columns.facts.values():
            for field, index in facts.items():
                if index in self._varying and field in FIRM_FACTS:
                    yield (
                        f"Firms whose rows differ in {self._table.header[index]}, so that it is "
                        f"not stored for them: {len(self._varying[index]):,}."
                    )

    def columns_about_rows(self) -> list[int]:
        """The columns that seemed to describe a firm, but differ between the rows of one."""
        others = [
            index
            for facts in self._columns.facts.values()
            for field, index in facts.items()
            if field not in FIRM_FACTS
        ]
        # Reading the facts finds them.
        return sorted(self._varying.keys() & others) if others and self._facts else []

    def written_identifiers(self, written: list[str], firm: FirmReference) -> list[str]:
        """The canonical form of each `scheme:value` that is not malformed."""
        return [
            canonical
            for canonical in map(normalised, written)
            if canonical.partition(":")[0] not in SCHEMES or self._check(canonical, firm)
        ]

    def _reader(self, side: str) -> FirmReader:
        naming = self._columns.naming[side]
        has_facts = bool(self._columns.facts[side])
        is_lone_cell = self._layout.kind.relation and list(naming) == [""] and not has_facts

        @lru_cache(maxsize=200_000)
        def parse_firm(picked: Any) -> FirmReference:
            if is_lone_cell and 0 < len(picked) <= MAX_ID_CHARACTERS and "\n" not in picked:
                # As in most tables of links, there is nothing to check or to combine.
                self.ids_or_names[side].add(reference := FirmReference(picked))
                return reference
            # `itemgetter` gives a tuple for several columns, and the bare cell for one.
            values = dict(zip(naming, picked if len(naming) > 1 else [picked], strict=True))
            if self._layout.name == PROFILE_PAIRS.name and values[""]:
                return FirmReference(values[""])
            reference = self._reference(values, naming, picked)
            if has_facts:
                reference = reference._replace(fields=self._facts.get((side, picked), ()))
            if reference.text and values.get(""):
                self.ids_or_names[side].add(reference)
            return reference

        return itemgetter(*naming.values()), parse_firm

    def _reference(
        self, values: dict[str, str], naming: dict[str, int], picked: Any
    ) -> FirmReference:
        """The reference that a firm's cells make. ValueError if they name no firm."""
        longest = max(values.values(), key=len)
        if "\n" in longest and self._holds_rows(longest):
            lines = longest.count("\n") + 1
            raise ValueError(f"a quotation mark is unclosed, and joins {lines:,} rows in one cell")
        if len(longest) > MAX_ID_CHARACTERS:
            raise ValueError(f"an id or name is longer than {MAX_ID_CHARACTERS} characters")
        text = values.get("", "")
        id_ = values.get("id", "")
        name = values.get("name") or values.get("other_name", "")
        found = list(self._identifiers(values))
        if not (text or id_ or name or any(map(is_valid, found))):
            if found:
                scheme = found[0].partition(":")[0]
                title = self._table.header[naming[scheme]]
                raise ValueError(
                    f"{title} {values[scheme][:80]!r} is malformed, and nothing else names the firm"
                )
            raise ValueError(f"{self._table.header[min(naming.values())]} is empty")
        identifiers = tuple(canonical for canonical in found if self._check(canonical, picked))
        # In a link, an id with nothing beside it is looked up like any other text.
        if self._layout.kind is not Kind.FIRMS and not (name or identifiers) and not (text and id_):
            return FirmReference(text or id_)
        # Beside an id the text is the name, and beside a name it is the id.
        if text and (id_ or name):
            return FirmReference("", id_ or text, name or text, identifiers)
        return FirmReference(text, id_, name, identifiers)

    def _holds_rows(self, text: str) -> bool:
        """Whether a cell has as many separators as it would if its lines were rows."""
        per_row = len(self._table.header) - 1
        separator = self._table.separator
        return bool(separator and per_row) and text.count(separator) == per_row * text.count("\n")

    def _identifiers(self, values: dict[str, str]) -> Iterator[str]:
        """The identifiers in a firm's cells. One cell may hold several, with ; or | between."""
        for scheme in SCHEMES:
            if scheme not in values:
                continue
            digits = self._layout.ticker_digits if scheme == "ticker" else 0
            for value in map(str.strip, re.split("[;|]", values[scheme])):
                if scheme in ("cik", "gvkey") and _THOUSANDS.fullmatch(value):
                    value = re.sub(r"\D", "", value)
                # NAN and NA are real tickers, but cannot be told from a missing one.
                if value and value.casefold() not in NO_VALUE:
                    yield identifier(scheme, value.zfill(digits))

    def _check(self, canonical: str, firm: Any) -> bool:
        """Whether the identifier is valid. One that is not is kept for the notes."""
        if is_valid(canonical):
            return True
        self._malformed[firm, canonical[:80]] = None
        return False

    @cached_property
    def _facts(self) -> dict[FirmKey, tuple[tuple[str, Any], ...]]:
        """What the table says about each firm, as (field, value).

        A column that differs between one firm's rows is about the rows, as an invoice number is.
        A country or another of our own fields is lost only to the firms for which it differs.
        """
        sides = [
            (side, itemgetter(*self._columns.naming[side].values()), facts)
            for side, facts in self._columns.facts.items()
            if facts and side in self._columns.naming
        ]
        known: defaultdict[FirmKey, dict[int, str]] = defaultdict(dict)
        for row in self._usable_rows():
            for side, pick_cells, facts in sides:
                firm = side, pick_cells(row)
                texts = known[firm]
                for field, index in facts.items():
                    text = row[index]
                    if not text or texts.get(index) == text:
                        continue
                    if (text := fact(field, text)) and texts.setdefault(index, text) != text:
                        self._note_varying(firm, index)
        stated = {
            firm: {
                field: texts[index]
                for field, index in sorted(self._columns.facts[firm[0]].items())
                if index in texts and not self._is_lost(firm, field, index)
            }
            for firm, texts in known.items()
        }
        self._numbers.convert(list(stated.values()))
        return {firm: tuple(fields.items()) for firm, fields in stated.items()}

    def _note_varying(self, firm: FirmKey, index: int) -> None:
        # Rows that name no firm, such as subtotals, say nothing about a column.
        if any(firm[1]):
            self._varying[index].add(firm)

    def _is_lost(self, firm: FirmKey, field: str, index: int) -> bool:
        return index in self._varying and (field not in FIRM_FACTS or firm in self._varying[index])


def fact(field: str, text: str) -> str:
    """The text to store in a firm's field. Empty if the cell stands for no value."""
    if field == "country" and (name := country_name(text)) != text:
        return name
    return "" if text.casefold() in NO_VALUE else text
