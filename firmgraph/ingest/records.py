"""Rows to validated records, by a layout. A row becomes a record or a rejection, never nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, NamedTuple

from firmgraph.domain import spellings
from firmgraph.domain.firms import LANGUAGE_SUFFIX, FirmReference
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, Label
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.ingest.layout import Case, Layout
from firmgraph.ingest.layouts import PROFILE_PAIRS, apply_column_map
from firmgraph.ingest.options import Options
from firmgraph.ingest.rejected import ADDED_COLUMNS
from firmgraph.names.identifiers import SCHEMES, identifier, normalised
from firmgraph.tables import cells
from firmgraph.tables.reader import Table

MAX_ID_CHARACTERS = 500
# How exports spell an empty date, number, label or identifier. As text or an id, each is kept.
NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "--", ".", "@na"}
# Extra columns in a table of firms become properties, unless they have one of these names.
RESERVED_FIELDS = {"id", "name", "imports", *ADDED_COLUMNS}
_TRANSLATED_NAME = re.compile(f"name{LANGUAGE_SUFFIX}")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "opportunity": spellings.parse_opportunity,
    "accepted": spellings.parse_opportunity,
    "strength": spellings.parse_strength,
    "type": spellings.parse_type,
    "direction": spellings.parse_direction,
    "source_id": spellings.parse_stratum,
    "reported_by": spellings.parse_reporter,
}
_LIST_FIELDS = ("aliases", "identifiers", "reports")
_DATE_FIELDS = ("start", "end", "seen")
# For each date or number field, the method of `cells.Conventions` that parses it.
_CONVENTION_METHODS = {
    "start": "first_day",
    "end": "last_day",
    "seen": "last_day",
    **{name: "share" for relation in Relation for name in relation.spec.shares},
    **{name: "amount" for relation in Relation for name in relation.spec.amounts},
    "weight": "weight",
    "percentile": "amount",
}


class Record(NamedTuple):
    """A valid row: its number, its firms (two for a link) and its other fields, parsed."""

    row: int
    kind: Kind
    ends: tuple[FirmReference, ...]
    fields: dict[str, Any]


# Takes a rejected row's number and the cause.
Reject = Callable[[int, str], None]
# A function that picks one firm's cells from a row, and a cached one that parses those cells.
FirmReader = tuple[Callable[[list[str]], Any], Callable[[Any], FirmReference]]


class Parser:
    """Reads one table's rows as records, by its layout."""

    def __init__(self, table: Table, layout: Layout, options: Options) -> None:
        self.table = table
        self.layout = layout
        self.options = options
        self._header = apply_column_map(table.header, options)
        self._indices = layout.column_indices(self._header)

        keys = [spellings.word_key(column) for column in self._header]
        extra_columns = {
            key: index
            for index, key in enumerate(keys)
            if key and index not in self._indices.values()
        }
        value_columns = {
            field: index
            for field, index in self._indices.items()
            if field.split(".")[0] not in ("a", "b", "case")
        }
        self.unused_columns: list[str] = []
        if layout.kind is Kind.FIRMS:
            for key, index in extra_columns.items():
                if key not in RESERVED_FIELDS:
                    value_columns.setdefault(key, index)
        else:
            self.unused_columns = list(extra_columns)
        self._check_duplicate_columns(keys, {*self._indices.values(), *value_columns.values()})

        self._fields = [
            (field, index, self._cell_parser(field, index, options))
            for field, index in value_columns.items()
            if field not in layout.row_filters
        ]
        self._firm_readers = [self._firm_reader(side) for side in "ab" if self._firm_columns(side)]
        if options.list_owner:
            # The second firm is the same in every row, and has no cells.
            owner = FirmReference(options.list_owner)
            self._firm_readers.append((lambda _: None, lambda _: owner))
        self._default_case = Case(layout.kind, layout.swap_firms)
        self._row_filters = [
            (self._indices[field], pattern, cause)
            for field, (pattern, cause) in layout.row_filters.items()
            if field in self._indices
        ]

    @property
    def notes(self) -> list[str]:
        """Sentences for the report on what was read and not stored. Ask after `records`."""
        unused = ", ".join(self.unused_columns)
        return [f"Columns not used: {unused}."] if unused else []

    def records(self, reject: Reject, label: str = "") -> Iterator[Record]:
        """Yields the valid rows, and calls `reject` for others. `label` names the progress bar."""
        header = self.table.header
        captions_left = self.layout.caption_rows
        for number, row in self.table.rows(label):
            if captions_left:
                if not re.search(r"\d", "".join(row)):
                    captions_left -= 1
                    continue
                captions_left = 0
            try:
                if row == header:
                    raise ValueError("it repeats the header")
                if len(row) != len(header):
                    row = self._fit_to_header(row)
                yield self._parse_row(number, row)
            except ValueError as error:
                reject(number, str(error))

    def reports(self) -> Iterator[tuple[FirmReference, str]]:
        """Each row's reporting firm and report, even if the row names no other firm.

        A report is a role and a date, such as `supplier:2023-12-31`.
        """
        date_index = self._indices.get("seen")
        if not self.layout.reported_by or date_index is None:
            return
        parse_date = next(parse for field, _, parse in self._fields if field == "seen")
        for _, row in self.table.rows():
            try:
                row = row + [""] * (len(self._header) - len(row))
                if day := parse_date(row[date_index]):
                    pick_cells, parse_firm = self._firm_readers[0]
                    yield parse_firm(pick_cells(row)), f"{self.layout.reported_by}:{day}"
            except ValueError:
                continue

    def _parse_row(self, number: int, row: list[str]) -> Record:
        """The row's record. ValueError, with the cause, if the row is to be rejected."""
        for index, pattern, cause in self._row_filters:
            if not re.fullmatch(pattern, row[index], re.IGNORECASE):
                raise ValueError(cause)
        case = self._look_up_case(row) if self.layout.cases else self._default_case
        ends = tuple([parse_firm(pick_cells(row)) for pick_cells, parse_firm in self._firm_readers])

        fields = dict(case.fields)
        for field, index, parse in self._fields:
            if text := row[index]:
                value = parse(text) if parse else text
                if value is not None:
                    fields[field] = value
        if self.layout.reported_by:
            fields["reported_by"] = self.layout.reported_by
        if finish := _FINISHERS.get(case.kind):
            finish(case.kind, fields)
        elif fields:
            _finish_link(case.kind, fields)

        if case.kind is Kind.FIRMS and " " in ends[0].id and _has_one_cell_of_several(row):
            raise ValueError("it has one cell filled, with words, as a footer has")
        if case.swap_firms:
            ends = ends[::-1]
        return Record(number, case.kind, ends, fields)

    def _look_up_case(self, row: list[str]) -> Case:
        index = self._indices["case"]
        code = re.sub(r"[\s_]", "-", row[index].upper())
        case = self.layout.cases.get(code) or self.layout.cases.get(code.split("-")[0])
        if not case:
            raise ValueError(f"{self._header[index]} {row[index][:80]!r} is not known")
        return case

    def _fit_to_header(self, row: list[str]) -> list[str]:
        """Pads a short row, or trims a long one whose extra cells are empty."""
        width = len(self._header)
        if any(row[width:]):
            separator = self.table.separator
            advice = f"; put quotes around text that contains {separator!r}" if separator else ""
            raise ValueError(f"it has {len(row)} cells under {width} columns{advice}")
        return (row + [""] * width)[:width]

    def _firm_columns(self, side: str) -> dict[str, int]:
        """The column indices of firm "a" or "b", by attribute: "name" for `a.name`, "" for `a`."""
        return {
            field.partition(".")[2]: index
            for field, index in self._indices.items()
            if field.split(".")[0] == side
        }

    def _firm_reader(self, side: str) -> FirmReader:
        layout = self.layout
        columns = self._firm_columns(side)
        first_column = self._header[min(columns.values())]

        @lru_cache(maxsize=200_000)
        def parse_firm(picked: Any) -> FirmReference:
            # `itemgetter` gives a tuple for several columns, and the bare cell for one.
            values = dict(zip(columns, picked if len(columns) > 1 else [picked], strict=True))
            if layout.name == PROFILE_PAIRS.name and values[""]:
                return FirmReference(values[""])
            return _firm_reference(values, first_column, layout)

        return itemgetter(*columns.values()), parse_firm

    def _cell_parser(self, field: str, index: int, options: Options) -> Any:
        """The function that parses a field's cells. None for text, which is kept as it is."""
        if self.layout.kind is Kind.FIRMS:
            return cells.parse_list if field in _LIST_FIELDS else None
        if field in _PARSERS:
            parse = _PARSERS[field]
        elif field in _CONVENTION_METHODS:
            parse = getattr(self._conventions(field, options), _CONVENTION_METHODS[field])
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

    def _conventions(self, field: str, options: Options) -> cells.Conventions:
        # A table writes all its dates one way, so any date column may show the order of the rest.
        related_fields = _DATE_FIELDS if field in _DATE_FIELDS else (field,)
        indices = [self._indices[name] for name in related_fields if name in self._indices]

        def column_cells() -> Iterator[str]:
            texts = (row[i] for _, row in self.table.rows() for i in indices if i < len(row))
            return map(partial(unicodedata.normalize, "NFKC"), filter(None, texts))

        title = self.table.header[self._indices[field]]
        in_percent = self.layout.shares_in_percent or re.search("(?i)%|percent|pct", title)
        return cells.Conventions(
            column_cells,
            dates=options.dates,
            shares=options.shares or ("percent" if in_percent else None),
            decimal=options.decimal,
            # Semicolons are the mark of a locale where commas may be decimal.
            default_decimal=None if self.table.separator == ";" else "point",
        )

    def _check_duplicate_columns(self, keys: list[str], used_indices: set[int]) -> None:
        counts = Counter(keys)
        for index in sorted(used_indices):
            if counts[keys[index]] > 1:
                raise InputError(f"{self.table.name} has more than one {keys[index]} column.")


def _has_one_cell_of_several(row: list[str]) -> bool:
    return len(row) > 1 and row.count("") == len(row) - 1


def _firm_reference(values: dict[str, str], column: str, layout: Layout) -> FirmReference:
    """The reference that a firm's cells make. `column` is named in the error if all are empty."""
    if max(map(len, values.values())) > MAX_ID_CHARACTERS:
        raise ValueError(f"an id or name is longer than {MAX_ID_CHARACTERS} characters")
    identifiers = _parse_identifiers(values, layout.ticker_digits)
    text = values.get("", "")
    id_ = values.get("id", "")
    name = values.get("name", "")
    if not (text or id_ or name or identifiers):
        raise ValueError(f"{column} is empty")
    # In a link, an id with nothing beside it is looked up like any other text.
    if layout.kind is not Kind.FIRMS and not (name or identifiers) and not (text and id_):
        return FirmReference(text or id_)
    # Beside an id the text is the name, and beside a name it is the id.
    if text and (id_ or name):
        return FirmReference("", id_ or text, name or text, identifiers)
    return FirmReference(text, id_, name, identifiers)


def _parse_identifiers(values: dict[str, str], ticker_digits: int) -> tuple[str, ...]:
    """The identifiers in a firm's cells. One cell may hold several, with ; or | between them."""
    identifiers = []
    for scheme in SCHEMES:
        if scheme not in values:
            continue
        digits = ticker_digits if scheme == "ticker" else 0
        for value in map(str.strip, re.split("[;|]", values[scheme])):
            # NAN and NA are real tickers, but cannot be told from a missing one.
            if value and value.casefold() not in NO_VALUE:
                identifiers.append(identifier(scheme, value.zfill(digits)))
    return tuple(identifiers)


def _finish_firm(_: Kind, fields: dict[str, Any]) -> None:
    """Adds translated names to the aliases, and normalises the identifiers."""
    translated = [text for column, text in fields.items() if _TRANSLATED_NAME.fullmatch(column)]
    if aliases := list(dict.fromkeys([*fields.pop("aliases", ()), *translated])):
        fields["aliases"] = aliases
    if "identifiers" in fields:
        fields["identifiers"] = list(map(normalised, fields["identifiers"]))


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


def _finish_link(kind: Kind, fields: dict[str, Any]) -> None:
    """Validates the dates, and drops a revenue share from any link but a supply link."""
    if "end" in fields and fields["end"] < fields.get("start", ""):
        raise ValueError("it ends before it starts")
    if ("seen" in fields) != ("reported_by" in fields):
        raise ValueError("it needs both the date of its report and who reported it")
    # One table may hold several relations, and has the same columns for all of them.
    if kind.relation is not Relation.SUPPLY and "revenue_share" in fields:
        del fields["revenue_share"]


# The last step for a row's fields, which it changes in place. Other kinds get `_finish_link`.
_FINISHERS = {Kind.FIRMS: _finish_firm, Kind.ANNOTATIONS: _finish_label, Kind.VOTES: _finish_label}
