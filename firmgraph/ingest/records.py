"""Rows to validated records. A row becomes a record or a rejection, never nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from firmgraph.domain import ATTRIBUTES, LANGUAGE_SUFFIX, Kind, Label
from firmgraph.ingest.layouts import PROFILE_PAIRS, Layout, columns_of
from firmgraph.ingest.reader import Table

MAX_ID_CHARACTERS = 500
IDENTIFIER_SCHEMES = ("ticker", "cik", "isin", "lei", "cusip")
# How exports spell an empty date, number or label. As text or an id, each is kept.
NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"}
RESERVED_FIRM_FIELDS = {"imports", "identifiers"}
_TRANSLATED_NAME = re.compile(f"name{LANGUAGE_SUFFIX}")


class Record(NamedTuple):
    row: int
    ends: tuple[str, ...]
    fields: dict[str, Any]


class Rejection(NamedTuple):
    file: str
    row: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, row {self.row}: {self.cause}"


@dataclass
class Sheet:
    """A table on its way into the graph."""

    table: Table
    layout: Layout
    records: list[Record] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)

    def accept(self, items: Iterable[Any], convert: Callable[[Any], Record]) -> None:
        """Replace the records by the converted items. An item starts with its row number."""

        def converted() -> Iterator[Record]:
            for item in items:
                try:
                    yield convert(item)
                except ValueError as error:
                    self.rejections.append(Rejection(self.table.name, item[0], str(error)))

        self.records = list(converted())


def parse(table: Table, layout: Layout) -> Sheet:
    columns = columns_of(table)
    parsers = dict(layout.fields)
    if layout.kind is Kind.FIRMS:
        parsers = dict.fromkeys(set(columns) - RESERVED_FIRM_FIELDS - {"id", ""}, str)
    used = [(column, parsers[column]) for column in columns if column in parsers]
    finish = _FINISHERS.get(layout.kind, _check_period)

    def record(numbered: tuple[int, list[str]]) -> Record:
        row, cells = numbered
        if any(cells[len(columns) :]):
            raise ValueError(
                f"it has {len(cells)} cells under {len(columns)} columns; "
                f"put quotes around text that contains {table.separator!r}"
            )
        if len(cells) == 1 < len(columns):
            raise ValueError(f"it has 1 cell under {len(columns)} columns, as a footer has")
        given = dict(zip(columns, cells, strict=False))
        ends = tuple(_end(column, given.get(column, "")) for column in layout.ends)
        fields = {}
        for column, parser in used:
            if (text := given.get(column)) and (parser is str or text.casefold() not in NO_VALUE):
                try:
                    value = text if parser is str else parser(unicodedata.normalize("NFKC", text))
                except ValueError as error:
                    raise ValueError(f"{column} {text[:80]!r} {error}") from None
                if value is not None:
                    fields[column] = value
        if layout.ends != PROFILE_PAIRS.ends and max(map(len, ends)) > MAX_ID_CHARACTERS:
            raise ValueError(f"an id or name is longer than {MAX_ID_CHARACTERS} characters")
        finish(fields)
        return Record(row, ends, fields)

    sheet = Sheet(table, layout)
    sheet.unused_columns = [c for c in columns if c and c not in parsers and c not in layout.ends]
    sheet.accept(table.rows(), record)
    return sheet


def _end(column: str, text: str) -> str:
    if not text:
        raise ValueError(f"{column} is empty")
    return text


def _gather_names(fields: dict[str, Any]) -> None:
    aliases = [alias.strip() for alias in fields.pop("aliases", "").split("|")]
    aliases += [text for column, text in fields.items() if _TRANSLATED_NAME.fullmatch(column)]
    if others := sorted(set(aliases) - {"", fields.get("name")}):
        fields["aliases"] = others
    if schemes := [scheme for scheme in IDENTIFIER_SCHEMES if scheme in fields]:
        fields["identifiers"] = [f"{scheme}:{fields.pop(scheme)}" for scheme in schemes]


def _check_label(fields: dict[str, Any]) -> None:
    if "opportunity" not in fields:
        raise ValueError("opportunity is empty")
    Label(fields["opportunity"], *map(fields.get, ("strength", "type", "direction")))


def _check_vote(fields: dict[str, Any]) -> None:
    _check_label(fields)
    if fields["opportunity"] and not fields.keys() >= ATTRIBUTES.keys():
        raise ValueError("a vote for yes needs a strength, a type and a direction")


def _check_period(fields: dict[str, Any]) -> None:
    if "end" in fields and fields["end"] < fields.get("start", ""):
        raise ValueError("it ends before it starts")


_FINISHERS = {Kind.FIRMS: _gather_names, Kind.ANNOTATIONS: _check_label, Kind.VOTES: _check_vote}
