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
from firmgraph.domain.firms import LANGUAGE_SUFFIX
from firmgraph.domain.kinds import Kind
from firmgraph.domain.labels import ATTRIBUTES, Label
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.ingest.layout import Case, Layout
from firmgraph.ingest.layouts import PROFILE_PAIRS, mapped
from firmgraph.ingest.options import Options
from firmgraph.ingest.rejected import ADDED_COLUMNS
from firmgraph.names.identifiers import SCHEMES, identifier, normalised
from firmgraph.tables import cells
from firmgraph.tables.reader import Table

MAX_ID_CHARACTERS = 500
# How exports spell an empty date, number, label or identifier. As text or an id, each is kept.
NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "--", ".", "@na"}
RESERVED = {"id", "name", "imports", *ADDED_COLUMNS}
_TRANSLATED_NAME = re.compile(f"name{LANGUAGE_SUFFIX}")
_PARSERS: dict[str, Callable[[str], Any]] = {
    "opportunity": spellings.parse_opportunity,
    "accepted": spellings.parse_opportunity,
    "strength": spellings.parse_strength,
    "type": spellings.parse_type,
    "direction": spellings.parse_direction,
    "source_id": spellings.stratum_of,
    "reported_by": spellings.parse_reporter,
}
_LISTS = ("aliases", "identifiers", "reports")
_BY_CONVENTION = {
    "start": "first_day",
    "end": "last_day",
    "seen": "last_day",
    **{name: "share" for relation in Relation for name in relation.spec.shares},
    **{name: "amount" for relation in Relation for name in relation.spec.amounts},
    "weight": "weight",
    "percentile": "amount",
}


class FirmReference(NamedTuple):
    """All that a row says of who one firm is. `text` may be an id, an identifier or a name."""

    text: str = ""
    id: str = ""
    name: str = ""
    identifiers: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Its surest single spelling."""
        return self.text or self.id or self.name or self.identifiers[0]


class Record(NamedTuple):
    row: int
    kind: Kind
    ends: tuple[FirmReference, ...]
    fields: dict[str, Any]


Reject = Callable[[int, str], None]


class Parser:
    def __init__(self, table: Table, layout: Layout, options: Options) -> None:
        self.table, self.layout = table, layout
        self._header = mapped(table.header, options)
        self._places = places = layout.places(self._header)
        keys = [spellings.word_key(column) for column in self._header]
        others = {key: i for i, key in enumerate(keys) if key and i not in places.values()}
        stated = {f: i for f, i in places.items() if f.split(".")[0] not in ("a", "b", "case")}
        self.unused_columns = [] if layout.kind is Kind.FIRMS else list(others)
        if layout.kind is Kind.FIRMS:
            stated |= {key: i for key, i in others.items() if key not in {*RESERVED, *stated}}
        self._check_twins(keys, {*places.values(), *stated.values()})
        self._fields = [
            (name, place, self._parser(name, place, options))
            for name, place in stated.items()
            if name not in layout.only
        ]
        self._ends = [self._party_reader(end) for end in "ab" if self._aspects(end)]
        if options.list_owner:
            owner = FirmReference(options.list_owner)
            self._ends.append((len, lambda _: owner))
        self._case = Case(layout.kind, layout.turned)
        self._only = [(places[name], *rule) for name, rule in layout.only.items() if name in places]

    def records(self, reject: Reject, label: str = "") -> Iterator[Record]:
        labels, header = self.layout.label_rows, self.table.header
        for row, given in self.table.rows(label):
            if labels and (labels := 0 if re.search(r"\d", "".join(given)) else labels):
                labels -= 1
                continue
            try:
                if given == header:
                    raise ValueError("it repeats the header")
                yield self._record(row, given if len(given) == len(header) else self._fitted(given))
            except ValueError as error:
                reject(row, str(error))

    def reports(self) -> Iterator[tuple[FirmReference, str]]:
        """Each row's reporting firm and its report, also where the row names no one."""
        place = self._places.get("seen")
        if not self.layout.reporter or place is None:
            return
        parse = next(parser for name, _, parser in self._fields if name == "seen")
        for _, given in self.table.rows():
            try:
                given = given + [""] * (len(self._header) - len(given))
                if day := parse(given[place]):
                    pick, party = self._ends[0]
                    yield party(pick(given)), f"{self.layout.reporter}:{day}"
            except ValueError:
                continue

    def _record(self, row: int, given: list[str]) -> Record:
        for place, pattern, cause in self._only:
            if not re.fullmatch(pattern, given[place], re.IGNORECASE):
                raise ValueError(cause)
        case = self._case_of(given) if self.layout.cases else self._case
        ends = tuple([party(pick(given)) for pick, party in self._ends])
        fields = dict(case.fields)
        for name, place, parse in self._fields:
            if (text := given[place]) and (value := parse(text) if parse else text) is not None:
                fields[name] = value
        if self.layout.reporter:
            fields["reported_by"] = self.layout.reporter
        if finish := _FINISHERS.get(case.kind, _check_dates if fields else None):
            finish(case.kind, fields)
        if case.kind is Kind.FIRMS and " " in ends[0].id and given.count("") == len(given) - 1 > 0:
            raise ValueError("it has one cell filled, with words, as a footer has")
        return Record(row, case.kind, ends[::-1] if case.turned else ends, fields)

    def _case_of(self, given: list[str]) -> Case:
        text = given[self._places["case"]]
        code = re.sub(r"[\s_]", "-", text.upper())
        if not (case := self.layout.cases.get(code) or self.layout.cases.get(code.split("-")[0])):
            raise ValueError(f"{self._header[self._places['case']]} {text[:80]!r} is not known")
        return case

    def _fitted(self, given: list[str]) -> list[str]:
        width, separator = len(self._header), self.table.separator
        if any(given[width:]):
            cure = f"; put quotes around text that contains {separator!r}" if separator else ""
            raise ValueError(f"it has {len(given)} cells under {width} columns{cure}")
        return (given + [""] * width)[:width]

    def _aspects(self, end: str) -> dict[str, int]:
        return {f.partition(".")[2]: i for f, i in self._places.items() if f.split(".")[0] == end}

    def _party_reader(
        self, end: str
    ) -> tuple[Callable[[list[str]], Any], Callable[[Any], FirmReference]]:
        """What picks the firm's cells from a row, and what reads them."""
        aspects, layout = self._aspects(end), self.layout
        pick, column = itemgetter(*aspects.values()), self._header[min(aspects.values())]

        @lru_cache(maxsize=200_000)
        def party(picked: Any) -> FirmReference:
            said = dict(zip(aspects, picked if len(aspects) > 1 else [picked], strict=True))
            if layout.name == PROFILE_PAIRS.name and said[""]:
                return FirmReference(said[""])
            return _party(said, column, layout)

        return pick, party

    def _parser(self, name: str, place: int, options: Options) -> Any:
        """None for text, which is kept as it is."""
        if self.layout.kind is Kind.FIRMS:
            return cells.parse_list if name in _LISTS else None
        if name not in _BY_CONVENTION and name not in _PARSERS:
            return None
        parse = _PARSERS.get(name) or getattr(
            self._conventions(name, options), _BY_CONVENTION[name]
        )

        @lru_cache(maxsize=50_000)
        def parsed(text: str) -> Any:
            if text.casefold() in NO_VALUE:
                return None
            try:
                value = parse(unicodedata.normalize("NFKC", text))
                return value.value if isinstance(value, Enum) else value
            except ValueError as error:
                raise ValueError(f"{self.table.header[place]} {text[:80]!r} {error}") from None

        return parsed

    def _conventions(self, name: str, options: Options) -> cells.Conventions:
        # The dates of one table are written one way, so either column may settle the other.
        alike = ("start", "end", "seen") if "day" in _BY_CONVENTION[name] else (name,)
        places = [self._places[field] for field in alike if field in self._places]

        def column() -> Iterator[str]:
            found = (row[i] for _, row in self.table.rows() for i in places if i < len(row))
            return map(partial(unicodedata.normalize, "NFKC"), filter(None, found))

        title = self.table.header[self._places[name]]
        percent = self.layout.percentages or re.search("(?i)%|percent|pct", title)
        return cells.Conventions(
            column,
            options.dates,
            options.shares or ("percent" if percent else None),
            options.decimal,
            # Semicolons are the mark of a place where commas may be decimal.
            None if self.table.separator == ";" else "point",
        )

    def _check_twins(self, keys: list[str], used: set[int]) -> None:
        counts = Counter(keys)
        for key in (keys[place] for place in sorted(used)):
            if counts[key] > 1:
                raise InputError(f"{self.table.name} has more than one {key} column.")


def _party(said: dict[str, str], column: str, layout: Layout) -> FirmReference:
    if max(map(len, said.values())) > MAX_ID_CHARACTERS:
        raise ValueError(f"an id or name is longer than {MAX_ID_CHARACTERS} characters")
    found = tuple(
        identifier(scheme, value.zfill(layout.ticker_digits if scheme == "ticker" else 0))
        for scheme in SCHEMES
        if scheme in said
        for value in map(str.strip, re.split("[;|]", said[scheme]))
        # NAN and NA are real tickers, and cannot be told from an empty one.
        if value and value.casefold() not in NO_VALUE
    )
    text, id_, name = (said.get(aspect, "") for aspect in ("", "id", "name"))
    if not (text or id_ or name or found):
        raise ValueError(f"{column} is empty")
    if layout.kind is not Kind.FIRMS and not (name or found) and not (text and id_):
        return FirmReference(text or id_)
    if text and (id_ or name):
        return FirmReference("", id_ or text, name or text, found)
    return FirmReference(text, id_, name, found)


def _gather_names(_: Kind, fields: dict[str, Any]) -> None:
    translated = [text for column, text in fields.items() if _TRANSLATED_NAME.fullmatch(column)]
    if aliases := list(dict.fromkeys([*fields.pop("aliases", ()), *translated])):
        fields["aliases"] = aliases
    if "identifiers" in fields:
        fields["identifiers"] = list(map(normalised, fields["identifiers"]))


def _check_label(kind: Kind, fields: dict[str, Any]) -> None:
    if "opportunity" not in fields:
        raise ValueError("opportunity is empty")
    Label(fields["opportunity"], *map(fields.get, ("strength", "type", "direction")))
    if stratum := fields.pop("source_id", None):
        fields["stratum"] = stratum
    if kind is Kind.VOTES and "voter" not in fields:
        raise ValueError("voter is empty")
    if kind is Kind.VOTES and fields["opportunity"] and not fields.keys() >= ATTRIBUTES.keys():
        raise ValueError("a vote for yes needs a strength, a type and a direction")


def _check_dates(kind: Kind, fields: dict[str, Any]) -> None:
    if "end" in fields and fields["end"] < fields.get("start", ""):
        raise ValueError("it ends before it starts")
    if ("seen" in fields) != ("reported_by" in fields):
        raise ValueError("it needs both the date of its report and who reported it")
    # One table may hold several relations, and has the same columns for all of them.
    if kind.relation is not Relation.SUPPLY and "revenue_share" in fields:
        del fields["revenue_share"]


_FINISHERS = {Kind.FIRMS: _gather_names, Kind.ANNOTATIONS: _check_label, Kind.VOTES: _check_label}
