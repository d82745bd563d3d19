"""Rows to validated records, by a layout. A row becomes a record or a rejection, never nothing."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from enum import Enum
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

from firmgraph.domain import spellings
from firmgraph.domain.currencies import AMOUNT, CURRENCY, common_currency, is_mixed
from firmgraph.domain.evidence import EVIDENCE, EVIDENCE_COLUMNS, SOURCE, parse_source
from firmgraph.domain.firms import LANGUAGE_SUFFIX, FirmReference
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, Label
from firmgraph.domain.link_details import DETAILS, PRODUCTS, detail, distinct_products
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import counted
from firmgraph.ingest import holding_labels
from firmgraph.ingest.columns import LIST_FIELDS, Columns
from firmgraph.ingest.firm_cells import FirmCells, fact
from firmgraph.ingest.layout import Case, Layout
from firmgraph.ingest.link_types import type_code
from firmgraph.ingest.options import Options
from firmgraph.ingest.ownership_layouts import OWNERSHIP_LINKS, SHARE_FIELD
from firmgraph.ingest.recognition import apply_column_map, may_state_ownership
from firmgraph.ingest.table_conventions import DATE_FIELDS, LAST_YEAR, TableConventions
from firmgraph.tables import cells
from firmgraph.tables.cells import NO_VALUE
from firmgraph.tables.currencies import currency_in_amount, parse_currency
from firmgraph.tables.reader import Table
from firmgraph.tables.sheet import listed

_TRANSLATED_NAME = re.compile(f"name{LANGUAGE_SUFFIX}")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "opportunity": spellings.parse_opportunity,
    "accepted": spellings.parse_opportunity,
    "strength": spellings.parse_strength,
    "type": spellings.parse_type,
    "direction": spellings.parse_direction,
    "source_id": spellings.parse_stratum,
    "reported_by": spellings.parse_reporter,
    CURRENCY: parse_currency,
    SOURCE: parse_source,
}
# A line of text in the column of names: long, or with a label, or with a footnote's mark.
_SENTENCE = re.compile(r"(?s)(\S+\s+){11}|.*[:：]\s|[©*†]|(?i:as of|copyright|exported) ")
_LABEL_KINDS = (Kind.ANNOTATIONS, Kind.VOTES)
# The options that change what a table's cells mean, and so which import it is.
_READING_OPTIONS = ("columns", "suppliers_of", "customers_of", "dates", "shares", "decimal")
# For each date or number field, the method of `cells.Conventions` that parses it.
_CONVENTION_METHODS = {
    "year": "first_day",
    "start": "first_day",
    "end": "last_day",
    "seen": "last_day",
    "filed": "first_day",
    "confidence": "share",
    **{name: "share" for relation in Relation for name in relation.spec.shares},
    **{name: "amount" for relation in Relation for name in relation.spec.amounts},
    "weight": "weight",
    "percentile": "amount",
}
# For each kind of link, the fields that only other kinds have. One table may hold several kinds.
_FOREIGN_FIELDS = {
    Kind.of(relation): {name for other in Relation for name in other.quantities}
    - set(relation.quantities)
    | (set() if relation is Relation.SUPPLY else {"seen", "reported_by", CURRENCY})
    for relation in Relation
}


class Record(NamedTuple):
    """A valid row: its number, its firms (two for a link) and its other fields, parsed."""

    row: int
    kind: Kind
    ends: tuple[FirmReference, ...]
    fields: dict[str, Any]


# Takes a rejected row's number and the cause.
Reject = Callable[[int, str], None]


class Parser:
    """Reads one table's rows as records, by its layout."""

    def __init__(self, table: Table, layout: Layout, options: Options) -> None:
        self.table = table
        self.layout = layout
        self.options = options
        self._header = apply_column_map(table.header, options)
        self._columns = Columns(table, layout, self._header)
        self._indices = self._columns.indices
        self.conventions = TableConventions(table, self._indices, options, layout.shares_in_percent)
        self.numbers = self.conventions.numbers

        self._fields = [
            (field, index, self._cell_parser(field, index))
            for field, index in self._columns.values.items()
        ]
        self._firms = FirmCells(table, layout, self._columns, self._usable_rows, self.numbers)
        self._firm_readers = list(self._firms.readers)
        if options.list_owner:
            # The second firm is the same in every row, and has no cells.
            owner = FirmReference(options.list_owner)
            self._firm_readers.append((lambda _: None, lambda _: owner))
        self._is_of_firms = layout.kind is Kind.FIRMS
        # With `--kind firms`, a bare list of names fits such a layout too.
        self._lists_securities = layout.lists_securities and (
            "weight" in self._indices or layout.matches_kind_hint(self._header, file_name="")
        )
        self._default_case = Case(layout.kind, layout.swap_firms)
        # A table without dates says nothing of when its links were reported.
        self._reported_by = layout.reported_by if "seen" in self._indices else ""
        self._row_filters = {
            field: (self._indices[field], re.compile(pattern, re.IGNORECASE), cause)
            for field, (pattern, cause) in layout.row_filters.items()
            if field in self._indices
        }
        self._captions = self._caption_rows()
        self._has_evidence = bool(layout.kind.relation and self._indices.keys() & {*EVIDENCE})
        # How many values of each field were on a kind of link that cannot have them.
        self._dropped: Counter[str] = Counter()

    @cached_property
    def content_id(self) -> str:
        """The id of its import. The same cells, read in the same way, are the same import."""
        settings = [getattr(self.options, name) for name in _READING_OPTIONS]
        fingerprint = f"{self.layout.kind} {self.table.digest} {settings}"
        return hashlib.sha256(fingerprint.encode()).hexdigest()[:12]

    @property
    def notes(self) -> list[str]:
        """Sentences for the report on what was read and not stored. Ask after `records`."""
        notes = [*self.table.notes, *self._columns.notes(), *self._firms.notes()]
        notes += self.numbers.notes()
        if passed_over := [*self.table.rows_above, *self._captions]:
            notes.append(f"Rows passed over as titles or captions: {listed(passed_over)}.")
        for field, count in self._dropped.items():
            title = self.table.header[self._indices[field]]
            needed = Relation.OWNERSHIP if field == SHARE_FIELD else Relation.SUPPLY
            notes.append(f"Values of {title} not used, as their links are not {needed}: {count:,}.")
        if self._is_of_firms and not self.options.kind and may_state_ownership(self._header):
            notes.append("It is read as firms. To link them to owners, give --kind ownership.")
        if "year" in self._indices and not self._is_of_firms:
            notes.append("A row with no dates holds in its year, and the last year's still hold.")
        if self.layout.note:
            notes.append(self.layout.note)
        return notes

    def read_as(self) -> dict[str, str]:
        """What the whole table shows of how to read a row. Ask after `records`."""
        has_years = "year" in self._indices and not self._is_of_firms
        last_year = {LAST_YEAR: self._last_year} if has_years and self._last_year else {}
        return self.conventions.settled() | last_year

    def records(self, reject: Reject, label: str = "") -> Iterator[Record]:
        """Yields the valid rows, and calls `reject` for others. `label` names the progress bar."""
        for number, row in self.rows(reject, label):
            try:
                yield self.record(number, row)
            except ValueError as error:
                reject(number, str(error))

    def rows(self, reject: Reject, label: str = "") -> Iterator[tuple[int, list[str]]]:
        """Like `records`, but yields the rows of data with their numbers, for `record`."""
        header, faults = self.table.header, self.table.faults
        self._dropped.clear()
        self._columns.add_details(self._firms.columns_about_rows())
        for number, row in islice(self.table.rows(label), len(self._captions), None):
            try:
                if len(row) != len(header) or row == header or number in faults:
                    row = self._regular_row(number, row)
            except ValueError as error:
                reject(number, str(error))
            else:
                yield number, row
        for _, parse_firm in self._firms.readers:
            parse_firm.cache_clear()  # type: ignore[attr-defined]

    def plain_ends(self) -> list[Callable[[list[str]], Any]]:
        """What picks the cells of a link's first firm from a row, and those of its second.

        It is empty unless each row is a link of one kind, and no other cell bears on its ends.
        """
        relation = self.layout.kind.relation
        if not relation or relation.spec.typed or self.layout.cases or self._row_filters:
            return []
        pickers = [pick_cells for pick_cells, _ in self._firm_readers]
        return pickers[::-1] if self.layout.swap_firms else pickers

    def open_columns(self, firm: FirmReference) -> str:
        """The sides whose column has this firm's cell, and may hold either ids or names."""
        if self._columns.is_export:
            return ""
        return "".join(side for side, firms in self._firms.ids_or_names.items() if firm in firms)

    def reports(self) -> Iterator[tuple[FirmReference, str]]:
        """Each row's reporting firm and report, even if the row names no other firm.

        A report is a role and a date, such as `supplier:2023-12-31`.
        """
        if "seen" not in self._indices or not (self._reported_by or "reported_by" in self._indices):
            return
        parsers = {field: parse for field, _, parse in self._fields}
        for row in self._usable_rows():
            with suppress(ValueError):
                text = row[self._indices["seen"]]
                if text and (day := parsers["seen"](text)):
                    role, end = self._reporter(row)
                    pick_cells, parse_firm = self._firm_readers[end]
                    yield parse_firm(pick_cells(row)), f"{role}:{day}"

    def _reporter(self, row: list[str]) -> tuple[str, int]:
        """The role of the firm that reported a row, and which of the row's two firms it is."""
        if self._reported_by:
            return self._reported_by, 0
        role = spellings.parse_reporter(row[self._indices["reported_by"]])
        case = self._look_up_case(row) if self.layout.cases else self._default_case
        if not role or case.kind.relation is not Relation.SUPPLY:
            raise ValueError("it is no reported supply link")
        return role, int((role == "customer") != case.swap_firms)

    def links_of_rows(
        self, numbers: Collection[int]
    ) -> Iterator[tuple[int, list[FirmReference], list[str]]]:
        """The firms and products of each of these rows, even if its other cells are not valid."""
        for number, row in self.table.rows() if numbers else ():
            if number in numbers:
                products: Any = None
                ends, padded = [], row + [""] * len(self._header)
                with suppress(ValueError):
                    ends = [parse(pick(padded)) for pick, parse in self._firm_readers]
                    for field, index, parse in self._fields:
                        # In a row with too many cells, the product may be in another column.
                        if field == PRODUCTS and parse and len(row) <= len(self._header):
                            products = parse(padded[index])
                yield number, ends, products or []

    def _caption_rows(self) -> list[int]:
        """The numbers of the rows of captions or units below the header."""
        if not self.layout.caption_rows:
            return []
        with closing(self.table.rows()) as rows:
            top = islice(rows, self.layout.caption_rows)
            captions = takewhile(lambda row: not re.search(r"\d", "".join(row[1])), top)
            return [number for number, _ in captions]

    def _usable_rows(self) -> Iterator[list[str]]:
        """The rows that speak for their firms, whether or not they state a valid link."""
        filters = [
            self._row_filters[field]
            for field in self.layout.report_filters.split()
            if field in self._row_filters
        ]
        for number, row in islice(self.table.rows(), len(self._captions), None):
            try:
                row = self._regular_row(number, row)
            except ValueError:
                continue
            if not filters or all(pattern.fullmatch(row[index]) for index, pattern, _ in filters):
                yield row

    def _regular_row(self, number: int, row: list[str]) -> list[str]:
        """The row with a cell for each column. ValueError if it is no row of data."""
        if number in self.table.faults:
            raise ValueError(self.table.faults[number])
        if row == self.table.header:
            raise ValueError("it repeats the header")
        return row if len(row) == len(self._header) else self._fit_to_header(row)

    def record(self, number: int, row: list[str]) -> Record:
        """The row's record. ValueError, with the cause, if the row is to be rejected."""
        if self._row_filters:
            for index, pattern, cause in self._row_filters.values():
                if not pattern.fullmatch(row[index]):
                    raise ValueError(cause)
        case = self._look_up_case(row) if self.layout.cases else self._default_case
        is_firm = self._is_of_firms
        if is_firm and self._is_footer(row):
            raise ValueError("it has one cell filled, with words, as a footer has")
        if is_firm and _is_total(row):
            raise ValueError("it is a total, and no firm")
        if self._lists_securities:
            self._check_security(row)
        ends: tuple[FirmReference, ...] = ()
        for pick_cells, parse_firm in self._firm_readers:
            ends += (parse_firm(pick_cells(row)),)
        fields = self.fields(row, case)
        if is_firm:
            self._finish_firm(ends[0], fields)
        return Record(number, case.kind, ends[::-1] if case.swap_firms else ends, fields)

    def fields(self, row: list[str], case: Case | None = None) -> dict[str, Any]:
        """What the row says besides its firms. ValueError, with the cause, to reject it."""
        case, is_firm = case or self._default_case, self._is_of_firms
        fields = dict(case.fields) if case.fields else {}
        for field, index, parse in self._fields:
            if text := row[index]:
                if field == SHARE_FIELD and not is_firm and case.kind is not OWNERSHIP_LINKS:
                    self._dropped[field] += 1
                    continue
                value = parse(text) if parse else text
                if value is not None:
                    fields[field] = value
        if self._reported_by:
            fields["reported_by"] = self._reported_by
        if case.kind in _LABEL_KINDS:
            _finish_label(case.kind, fields)
        elif fields and not is_firm:
            if AMOUNT in self._indices:
                self._settle_amount(row[self._indices[AMOUNT]], fields)
            self._finish_link(case, fields)
        if (kept := self._columns.details) and any(row[i] for i in kept.values()):
            fields[DETAILS] = sorted(detail(name, row[i]) for name, i in kept.items() if row[i])
        return fields

    def _is_footer(self, row: list[str]) -> bool:
        """Whether a row of a table of firms is a line of text. A name alone is still a firm."""
        if len(row) == 1 or row.count("") != len(row) - 1:
            return False
        index, text = next(cell for cell in enumerate(row) if cell[1])
        return bool(_SENTENCE.match(text)) if index == self._indices.get("a.name") else " " in text

    def _check_security(self, row: list[str]) -> None:
        """ValueError if a row of holdings or tickers is one that no firm has issued."""
        name, asset_class, sector = (
            row[self._indices[field]] if field in self._indices else ""
            for field in ("a.name", "asset_class", "industry")
        )
        if (
            holding_labels.is_cash_name(name)
            or holding_labels.is_cash_class(asset_class)
            or holding_labels.is_cash_sector(sector)
        ):
            raise ValueError(
                "it is cash, a money market fund, an index or a derivative, and no firm"
            )
        # A register such as SEC's lists funds as filers, so a name counts only among holdings.
        is_held_fund = "weight" in self._indices and holding_labels.is_fund_name(name)
        if is_held_fund or holding_labels.is_fund_class(asset_class):
            raise ValueError("it is a fund, and no firm")

    def _finish_firm(self, firm: FirmReference, fields: dict[str, Any]) -> None:
        """Adds translated names to the aliases, and normalises the identifiers."""
        if "weight" in self._indices and not (
            firm.identifiers or re.search(r"\d", fields.get("weight", ""))
        ):
            raise ValueError("it has no weight and no identifier, as a footer has")
        translated = [text for column, text in fields.items() if _TRANSLATED_NAME.fullmatch(column)]
        if aliases := list(dict.fromkeys([*fields.pop("aliases", ()), *translated])):
            fields["aliases"] = aliases
        if "identifiers" in fields:
            fields["identifiers"] = self._firms.written_identifiers(fields["identifiers"], firm)

    def _settle_amount(self, amount: str, fields: dict[str, Any]) -> None:
        """Gives an amount its header's multiple, and the currency of its cell, row or header."""
        if AMOUNT not in fields:
            # An export marks so a link whose amounts had no sum.
            if not is_mixed(fields.get(CURRENCY)):
                fields.pop(CURRENCY, None)
            return
        if self._columns.multiple > 1:
            fields[AMOUNT] = round(fields[AMOUNT] * self._columns.multiple, 6)
        stated = fields.get(CURRENCY) or self._columns.currency
        if in_cell := currency_in_amount(amount):
            if is_mixed(both := common_currency([stated, in_cell])):
                raise ValueError(f"the amount {amount[:80]!r} is said to be in {stated}")
            stated = both
        if stated:
            fields[CURRENCY] = stated

    def _finish_link(self, case: Case, fields: dict[str, Any]) -> None:
        """Validates the dates, and drops what this kind of link cannot have."""
        if (year := fields.pop("year", "")[:4]) and fields.keys().isdisjoint(DATE_FIELDS):
            fields["start"] = f"{year}-01-01"
            # The table's last year is the latest that is known, so its links still hold.
            if year < self._last_year:
                fields["end"] = f"{year}-12-31"
        if "end" in fields and fields["end"] < fields.get("start", ""):
            raise ValueError("it ends before it starts")
        if ("seen" in fields) != ("reported_by" in fields):
            raise ValueError("it needs both the date of its report and who reported it")
        if self._has_evidence and SOURCE not in fields and not fields.keys().isdisjoint(EVIDENCE):
            raise ValueError(f"it has evidence, but no {EVIDENCE_COLUMNS[SOURCE]}")
        if case.kind is not self.layout.kind:
            for field in sorted(fields.keys() & _FOREIGN_FIELDS.get(case.kind, ())):
                del fields[field]
                if field != CURRENCY:
                    self._dropped[field] += 1

    @cached_property
    def _last_year(self) -> str:
        index, parse = next((i, parse) for field, i, parse in self._fields if field == "year")
        years = [self.conventions.recorded.get(LAST_YEAR, "")]
        for text in {row[index] for row in self._usable_rows()} - {""}:
            with suppress(ValueError):
                years.append((parse(text) or "")[:4])
        return max(years)

    def _look_up_case(self, row: list[str]) -> Case:
        index = self._indices["case"]
        code = type_code(row[index])
        case = self.layout.cases.get(code) or self.layout.cases.get(f"{code.split('-')[0]}-*")
        if case and not case.refusal:
            return case
        title = self.table.header[index]
        if not code:
            raise ValueError(f"{title} is empty")
        cause = "is not known; it may be supplier_of, customer_of, competitor, partner or owns"
        if case:
            cause = case.refusal.format(column=title)
        raise ValueError(f"{title} {row[index][:80]!r} {cause}")

    def _fit_to_header(self, row: list[str]) -> list[str]:
        """Pads a short row, or trims a long one whose extra cells are empty."""
        width = len(self._header)
        if any(row[width:]):
            separator = self.table.separator
            advice = f"; put quotes around text that contains {separator!r}" if separator else ""
            cells, columns = counted(len(row), "cell"), counted(width, "column")
            raise ValueError(f"it has {cells} under {columns}{advice}")
        return (row + [""] * width)[:width]

    def _cell_parser(self, field: str, index: int) -> Any:
        """The function that parses a field's cells. None for text, which is kept as it is."""
        parse: Callable[[str], Any]
        if self.layout.kind is Kind.FIRMS:
            if field in ("country", "industry"):
                return lambda text: fact(field, text) or None
            if field != "year" or "date" not in self._header[index].casefold():
                return cells.parse_list if field in LIST_FIELDS else None
            # In ISO form, so that a firm's rows sort by it.
            parse = self.conventions.of(field).last_day
        elif field == PRODUCTS:
            return lru_cache(maxsize=50_000)(parse_products)
        elif field in _PARSERS:
            parse = _PARSERS[field]
        elif field in _CONVENTION_METHODS:
            parse = getattr(self.conventions.of(field), _CONVENTION_METHODS[field])
        else:
            return None

        @lru_cache(maxsize=50_000)
        def parse_cell(text: str) -> Any:
            if text.casefold() in NO_VALUE:
                return None
            try:
                value = parse(unicodedata.normalize("NFKC", text))
                return value.value if isinstance(value, Enum) else value
            except ValueError as error:
                raise ValueError(f"{self.table.header[index]} {text[:80]!r} {error}") from None

        return parse_cell


def parse_products(text: str) -> list[str] | None:
    """The products in a cell, which has `|` between several. None if it names none."""
    named = (item for item in cells.parse_list(text) if item.casefold() not in NO_VALUE)
    return distinct_products(named) or None


def _is_total(row: list[str]) -> bool:
    """Whether a row is a word such as "Total" and then only numbers."""
    filled = (cell for cell in row if cell and cell.casefold() not in NO_VALUE)
    rest = list(filled) if holding_labels.is_total(next(filled, "")) else []
    return bool(rest) and all(map(cells.is_amount, rest))


def _finish_label(kind: Kind, fields: dict[str, Any]) -> None:
    """Validates a gold label or a vote, and sets its stratum."""
    if "opportunity" not in fields:
        raise ValueError("opportunity is empty")
    # Built only for its checks, which raise ValueError.
    Label(fields["opportunity"], *map(fields.get, ("strength", "type", "direction")))
    if stratum := fields.pop("source_id", None):
        fields["stratum"] = stratum
    if kind is Kind.VOTES and "voter" not in fields:
        raise ValueError("voter is empty")
    if kind is Kind.VOTES and fields["opportunity"] and not fields.keys() >= ATTRIBUTES.keys():
        raise ValueError("a vote for yes needs a strength, a type and a direction")
