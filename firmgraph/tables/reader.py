"""A table that has been read to its end, and so is known to be readable. Its rows are on disk."""

import csv
import hashlib
import marshal
import tempfile
import unicodedata
import weakref
from collections.abc import Callable, Generator
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from firmgraph.errors import InputError
from firmgraph.runtime.progress import log, progress
from firmgraph.tables.cells import is_amount
from firmgraph.tables.decoding import check_unpacked_size
from firmgraph.tables.formats import (
    LINES_ABOVE_HEADER,
    MAX_CELL_CHARACTERS,
    NO_SEPARATOR,
    SEPARATORS,
    sheets,
)
from firmgraph.tables.formula_escaping import unescape_formula
from firmgraph.tables.sheet import MAX_COLUMNS, Rows, Sheet

ROWS_AT_ONCE = 2_000

IsHeader = Callable[[list[str]], bool]


class Table:
    def __init__(self, sheet: Sheet, header: list[str], rows: Rows) -> None:
        self.name, self.encoding, self.separator = sheet.name, sheet.encoding, sheet.separator
        self.header, self.size = header, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []
        digest = hashlib.sha256(repr(header).encode())
        with progress(f"Reading {Path(self.name).name}", unit="row") as bar:
            while batch := list(islice(rows, ROWS_AT_ONCE)):
                cells = list(chain.from_iterable(row for _, row in batch))
                if max(map(len, cells)) > MAX_CELL_CHARACTERS:
                    raise InputError(
                        f"{self.name} has a cell longer than {MAX_CELL_CHARACTERS:,} characters."
                    )
                digest.update("\0".join(cells).encode())
                self._spans.append((self._file.tell(), self._file.write(marshal.dumps(batch))))
                check_unpacked_size(self.name, self._file.tell() // 2)
                self.size += len(batch)
                bar.update(len(batch))
        # The same for the same cells, in any format or encoding.
        self.digest = digest.hexdigest()

    def rows(self, label: str = "") -> Generator[tuple[int, list[str]], None, None]:
        """Each row below the header that is not empty, with its number. A label shows progress."""
        with progress(label or "Checking", total=self.size, unit="row") as bar:
            for start, size in self._spans:
                self._file.seek(start)
                yield from (batch := marshal.loads(self._file.read(size)))
                bar.update(len(batch))


def read_tables(
    source: Path | pd.DataFrame,
    is_header: IsHeader,
    expected: str,
    encoding: str | None = None,
    is_list: bool = False,
) -> list[Table]:
    """A header is the first row that `is_header` accepts. A list of names may have none."""
    tables, passed_over = [], {}
    for sheet in sheets(source, encoding, lambda lines: _separator(lines, is_header, is_list)):
        rows = _cleaned(sheet)
        top = list(islice(rows, LINES_ABOVE_HEADER + 1))
        if any(len(cells) > MAX_COLUMNS for _, cells in top):
            raise InputError(f"{sheet.name} has more than {MAX_COLUMNS:,} columns.")
        place = next((i for i, (_, cells) in enumerate(top) if is_header(cells)), None)
        if place is not None:
            tables.append(Table(sheet, top[place][1], chain(top[place + 1 :], rows)))
        elif is_list and (found := _list_shape([cells for _, cells in top])):
            tables.append(Table(sheet, found[0], chain(top[found[1] :], rows)))
        else:
            first = ", ".join(top[0][1]).replace(NO_SEPARATOR, "")[:80] if top else ""
            passed_over[sheet.name] = f"starts with {first!r}" if top else "is empty"
    for name, start in passed_over.items():
        if not tables:
            raise InputError(f"{name} {start}, but needs the columns {expected}.")
        if start != "is empty":
            log.warning("%s was not loaded: it %s, and has no columns that we know.", name, start)
    return tables


def _cleaned(sheet: Sheet) -> Rows:
    for number, raw in sheet.rows:
        cells = [cell.strip() for cell in raw]
        if text := "".join(cells):
            # A Mac may save an accent apart from its letter.
            if not unicodedata.is_normalized("NFC", text):
                cells = [unicodedata.normalize("NFC", cell) for cell in cells]
            yield (
                number,
                list(map(unescape_formula, cells)) if sheet.separator and "'" in text else cells,
            )


def _separator(lines: list[str], is_header: IsHeader, is_list: bool) -> str:
    """The one that makes a header of some line, or names and amounts of a list's lines."""

    def split(line: str, separator: str) -> list[str]:
        start = line.strip("\n")[: csv.field_size_limit()]
        return [cell.strip() for cell in next(csv.reader([start], delimiter=separator), [])]

    for line in lines:
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            if is_header(split(line, separator)):
                return separator if separator in line else NO_SEPARATOR
    for separator in reversed(SEPARATORS) if is_list else ():
        rows = [split(line, separator) for line in lines if line.strip()]
        if (shape := _list_shape(rows)) and len(shape[0]) == 2:
            return separator
    return NO_SEPARATOR if is_list and not any("\t" in line for line in lines) else "\t"


def _list_shape(rows: list[list[str]]) -> tuple[list[str], int] | None:
    """A header for names with or without amounts, and how many rows above them are no data."""
    seconds = [row[1] if len(row) > 1 else "" for row in rows]
    if not rows or any(any(row[2:]) for row in rows):
        return None
    if not any(seconds):
        return ["name"], 0
    start = max(
        (i + 1 for i, text in enumerate(seconds) if text and not is_amount(text)), default=0
    )
    return (["name", "amount"], start) if start <= 2 and any(seconds[start:]) else None
