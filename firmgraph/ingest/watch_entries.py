"""Reading a watch list's files. Every row is part of an entry, or is counted as passed over."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from firmgraph.domain.watch import Decision, Entry, entry_id
from firmgraph.errors import InputError
from firmgraph.ingest import watch_layouts
from firmgraph.ingest.firm_cells import MAX_ID_CHARACTERS
from firmgraph.ingest.reading import Source
from firmgraph.ingest.watch_layouts import OFAC_ID, OFAC_NO_VALUE, ListColumns
from firmgraph.names import identifiers
from firmgraph.names.countries import country_code, country_name
from firmgraph.tables import containers, headers
from firmgraph.tables.cells import NO_VALUE
from firmgraph.tables.formats import read_sheets
from firmgraph.tables.reader import Table, empty_error, read_table
from firmgraph.tables.sheet import UnknownTableError, listed

EXPECTED = "name, ticker, ISIN or LEI; choose the names with --name-column"
MAX_DETAIL_CHARACTERS = 2_000
_NOT_FIRMS = {
    "people": re.compile("individual|(natural )?person"),
    "vessels and aircraft": re.compile("vessel|ship|aircraft|airplane"),
    "wallets and addresses": re.compile("crypto ?wallet|address"),
}
_EMPTY = {*NO_VALUE, OFAC_NO_VALUE, "\x1a"} - {"na", "nan"}
_ALIAS_IN_REMARKS = re.compile(r"\b[afn]\.k\.a\.,? '(.+?)'(?=[;.]|$)")
_CHECKED_CODE = re.compile(r"\b(?:([A-Z0-9]{18}\d\d)|[A-Z]{2}[A-Z0-9]{9}\d)\b")


class ListContents(NamedTuple):
    entries: list[Entry]
    decisions: list[Decision]
    # How many of each kind were not loaded.
    passed_over: Counter[str]
    notes: list[str]


@dataclass
class _Draft:
    """What the rows of one entry say."""

    # The name is the first of `names`, or else of `aliases`.
    names: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    countries: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    # What it is, if it is no organisation.
    kind: str = ""


def read_list(
    name: str, sources: Sequence[Source], name_column: str | None, encoding: str | None
) -> ListContents:
    """The entries of the list `name`, from all these files together."""
    drafts: defaultdict[tuple[object, ...], _Draft] = defaultdict(_Draft)
    notes: list[str] = []
    tables = [t for source in sources for t in _tables(source, name_column, encoding, notes)]
    # So that an entry's evidence starts with its programme, and not with an address.
    tables.sort(key=lambda table: table.header[:2] == [OFAC_ID, "number"])
    for table in tables:
        columns = ListColumns(table.header, None if table.lacks_header else name_column)
        # OFAC's ids join its files, but two other files may each count from 1.
        scope = OFAC_ID if table.header[0] == OFAC_ID else table
        for number, cells in table.rows():
            cells = ["" if cell.casefold() in _EMPTY else cell for cell in cells]
            if any(cells):
                row = _Row(table.header, columns, cells)
                row.add_to(drafts[(scope, row["a.id"]) if row["a.id"] else (table, number)])
        notes += _describe_table(table)
        if "a.name" not in columns.single and scope is table and columns.details:
            notes.append(
                f"{Path(table.name).name} has no known column of names; if it has names, choose "
                "them with --name-column."
            )
    ofac_columns = {title for t in tables if t.header[0] == OFAC_ID for title in t.header}
    if ofac_columns and not ofac_columns >= {"name", "alias", "country"}:
        notes.append(
            "OFAC keeps names in SDN.CSV, most aliases in ALT.CSV and countries in ADD.CSV. Load "
            "the three together, or matches may be missed."
        )
    contents = _contents(name, drafts.values(), notes)
    if not contents.entries:
        passed = describe_passed_over(contents.passed_over)
        raise InputError(f"{tables[0].name} lists no firms. {passed}".strip())
    return contents


def describe_passed_over(counts: Counter[str]) -> str:
    kinds = "; ".join(f"{kind}: {count:,}" for kind, count in counts.items())
    return f"Passed over: {kinds}." if kinds else ""


def _tables(
    given: Source, name_column: str | None, encoding: str | None, notes: list[str]
) -> list[Table]:
    """The tables of a file, a zip or a DataFrame. Sheets that are not understood go in `notes`."""
    source = given if isinstance(given, pd.DataFrame) else Path(given)
    if isinstance(source, Path) and source.suffix.lower() == containers.ZIP:
        with containers.unzipped(source) as contents:
            notes += [f"Not loaded: {name} {why}." for name, why in contents.others.items()]
            tables = [t for f in contents.files for t in _tables(f, name_column, encoding, notes)]
        if not tables:
            raise empty_error(source, EXPECTED)
        return tables
    is_header = partial(watch_layouts.is_header, name_column=name_column)
    is_list = not name_column

    def choose_separator(lines: list[str]) -> str:
        is_ofac = watch_layouts.is_ofac(lines)
        return "," if is_ofac else headers.choose_separator(lines, is_header, is_list)

    tables, unknown = [], []
    for sheet in map(watch_layouts.with_header, read_sheets(source, encoding, choose_separator)):
        try:
            if table := read_table(sheet, is_header, name_column or EXPECTED, is_list):
                tables.append(table)
        except UnknownTableError as error:
            unknown.append(error)
    if not tables:
        raise unknown[0] if unknown else empty_error(source, EXPECTED)
    notes += [f"Not loaded: {error}" for error in unknown]
    return tables


def _describe_table(table: Table) -> Iterator[str]:
    name = Path(table.name).name
    yield from table.notes
    if titles := [text for _, text in table.list_titles]:
        yield f"{name}: taken for a title, and not loaded: {listed(titles)}."
    width = len(table.header)
    long = {number for number, cells in table.rows() if any(cells[width:])}
    if faulty := sorted({*table.faults, *long}):
        yield (
            f"{name}: these rows have a misplaced quotation mark or too many cells, and may be "
            f"misread: {listed(faulty, 10)}."
        )


class _Row:
    def __init__(self, header: list[str], columns: ListColumns, cells: list[str]) -> None:
        self._header = header
        self._columns = columns
        self._cells = cells + [""] * (len(header) - len(cells))

    def __getitem__(self, field: str) -> str:
        index = self._columns.single.get(field)
        return "" if index is None else self._cells[index]

    def _all(self, field: str) -> list[str]:
        return [self._cells[i] for i in self._columns.repeated[field] if self._cells[i]]

    def _items(self, field: str) -> list[str]:
        return [item for cell in self._all(field) for item in _split(cell)]

    def add_to(self, draft: _Draft) -> None:
        kinds = (k for k, words in _NOT_FIRMS.items() if words.fullmatch(self["type"].casefold()))
        draft.kind = draft.kind or next(kinds, "")
        if draft.kind:
            return
        if name := " ".join([*self._all("name_parts"), self["a.name"]]).strip():
            is_primary = self["name_type"].casefold() == "primary name"
            draft.names.insert(0 if is_primary else len(draft.names), name)
        draft.aliases += self._items("aliases")
        for remarks in self._all("identifiers"):
            draft.aliases += _ALIAS_IN_REMARKS.findall(remarks)
        draft.identifiers += filter(identifiers.is_valid, self._identifiers(name))
        # An address ends in its country. Only codes count, since Georgia is a state too.
        ends = (address.rpartition(",")[2].strip() for address in self._items("addresses"))
        places = self._items("countries") or [end for end in ends if len(end) == 2]
        draft.countries += map(country_name, filter(country_code, places))
        draft.details += _split(self["details"], "\n") + [
            f"{self._header[index]}: {self._cells[index]}"[:MAX_DETAIL_CHARACTERS]
            for index in self._columns.details
            if self._cells[index]
        ]
        draft.decisions += filter(None, [self["decisions"]])

    def _identifiers(self, name: str) -> Iterator[str]:
        for scheme in identifiers.SCHEMES:
            yield from (identifiers.identifier(scheme, v) for v in _split(self[f"a.{scheme}"]))
        if len(self._header) == 1 and self["a.id"]:
            # A list of nothing but ids can only mean the graph's own.
            yield f"{identifiers.OTHER_ID}:{self['a.id']}"
        for text in (name, *self._items("identifiers")):
            if text.partition(":")[0] in (*identifiers.SCHEMES, identifiers.OTHER_ID):
                yield identifiers.normalised(text)
            for code in _CHECKED_CODE.finditer(text):
                yield identifiers.identifier("lei" if code[1] else "isin", code[0])


def _split(cell: str, separators: str = "[;|\n]") -> list[str]:
    """The items of a JSON list, or of a text with separators."""
    try:
        items = json.loads(cell) if cell.startswith("[") else None
    except (ValueError, RecursionError):
        items = None
    texts = map(str, items) if isinstance(items, list) else re.split(separators, cell)
    # OpenSanctions quotes an item that has a separator in it.
    return [text for item in texts if (text := re.sub('^"(.*)"$', r"\1", item.strip()))]


def _contents(list_name: str, drafts: Iterable[_Draft], notes: list[str]) -> ListContents:
    """The entries, with those of one name and the same countries as one."""
    passed_over: Counter[str] = Counter()
    groups: defaultdict[str, list[_Draft]] = defaultdict(list)
    for draft in drafts:
        label = next(iter(draft.names + draft.aliases + draft.identifiers), "")
        if draft.kind or not label:
            passed_over[draft.kind or "rows with no name or identifier"] += 1
        else:
            groups[entry_id(list_name, label, set(draft.countries))].append(draft)
    entries, decisions = [], []
    for id_, group in groups.items():
        names = _distinct(n[:MAX_ID_CHARACTERS] for d in group for n in d.names + d.aliases)
        entries.append(
            Entry(
                id_,
                names[0] if names else "",
                names[1:],
                _distinct(text for draft in group for text in draft.identifiers),
                _distinct(text for draft in group for text in draft.countries),
                _distinct(text for draft in group for text in draft.details),
            )
        )
        for cell in (cell for draft in group for cell in draft.decisions):
            decisions += _exported_decisions(id_, cell)
    return ListContents(entries, decisions, passed_over, notes)


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _exported_decisions(entry: str, cell: str) -> list[Decision]:
    try:
        decisions = [Decision(**fields | {"entry": entry}) for fields in json.loads(cell)]
    except (ValueError, TypeError, RecursionError):
        decisions = []
    fits = [
        isinstance(d.confirmed, bool)
        and all(isinstance(text, str) for text in (d.firm, d.name))
        and all(isinstance(text, str | None) for text in (d.found, d.note, d.author, d.decided))
        for d in decisions
    ]
    if not (fits and all(fits)):
        raise InputError(f"These decisions are not as an export writes them: {cell[:80]!r}.")
    return decisions
