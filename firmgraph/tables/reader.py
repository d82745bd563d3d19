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
from typing import NamedTuple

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
    read_sheets,
)
from firmgraph.tables.formula_escaping import unescape_formula
from firmgraph.tables.sheet import MAX_COLUMNS, Rows, Sheet

BATCH_ROWS = 2_000

IsHeader = Callable[[list[str]], bool]


class Table:
    """A header, and the rows below it in a temporary file, so that they can be read many times."""

    def __init__(self, sheet: Sheet, header: list[str], rows: Rows) -> None:
        self.name = sheet.name
        self.encoding = sheet.encoding
        self.separator = sheet.separator
        self.header = header
        self.size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # The offset and length in bytes of each batch of rows in the file.
        self._spans: list[tuple[int, int]] = []
        digest = hashlib.sha256(repr(header).encode())
        with progress(f"Reading {Path(self.name).name}", unit="row") as bar:
            while batch := list(islice(rows, BATCH_ROWS)):
                cells = list(chain.from_iterable(row for _, row in batch))
                if max(map(len, cells)) > MAX_CELL_CHARACTERS:
                    raise InputError(
                        f"{self.name} has a cell longer than {MAX_CELL_CHARACTERS:,} characters."
                    )
                digest.update("\0".join(cells).encode())
                offset = self._file.tell()
                length = self._file.write(marshal.dumps(batch))
                self._spans.append((offset, length))
                check_unpacked_size(self.name, self._file.tell() // 2)
                self.size += len(batch)
                bar.update(len(batch))
        # The same for the same cells, in any format or encoding.
        self.digest = digest.hexdigest()

    def rows(self, label: str = "") -> Generator[tuple[int, list[str]], None, None]:
        """Each non-empty row below the header, with its number. `label` names the progress bar."""
        with progress(label or "Checking", total=self.size, unit="row") as bar:
            for offset, length in self._spans:
                self._file.seek(offset)
                batch = marshal.loads(self._file.read(length))
                yield from batch
                bar.update(len(batch))


def read_tables(
    source: Path | pd.DataFrame,
    is_header: IsHeader,
    expected: str,
    encoding: str | None = None,
    is_list: bool = False,
) -> list[Table]:
    """A table for each sheet that has a header, which is the first row that `is_header` accepts.

    With `is_list`, a list of names needs no header. `expected` names the columns in the error that
    is raised if no sheet has them.
    """
    tables = []
    skipped = {}
    for sheet in read_sheets(
        source, encoding, lambda lines: _choose_separator(lines, is_header, is_list)
    ):
        rows = _clean_rows(sheet)
        top = list(islice(rows, LINES_ABOVE_HEADER + 1))
        top_cells = [cells for _, cells in top]
        if any(len(cells) > MAX_COLUMNS for cells in top_cells):
            raise InputError(f"{sheet.name} has more than {MAX_COLUMNS:,} columns.")
        header_index = next((i for i, cells in enumerate(top_cells) if is_header(cells)), None)
        if header_index is not None:
            tables.append(
                Table(sheet, top_cells[header_index], chain(top[header_index + 1 :], rows))
            )
        elif is_list and (shape := _infer_list_shape(top_cells)):
            tables.append(Table(sheet, shape.header, chain(top[shape.title_rows :], rows)))
        elif top:
            first_row = ", ".join(top_cells[0]).replace(NO_SEPARATOR, "")[:80]
            skipped[sheet.name] = f"starts with {first_row!r}"
        else:
            skipped[sheet.name] = "is empty"
    for name, problem in skipped.items():
        if not tables:
            raise InputError(f"{name} {problem}, but needs the columns {expected}.")
        if problem != "is empty":
            log.warning("%s was not loaded: it %s, and has no columns that we know.", name, problem)
    return tables


def _clean_rows(sheet: Sheet) -> Rows:
    """The non-empty rows, with cells stripped, in NFC, and with CSV formula escapes undone."""
    for number, raw in sheet.rows:
        cells = [cell.strip() for cell in raw]
        text = "".join(cells)
        if not text:
            continue
        # A Mac may save an accent apart from its letter.
        if not unicodedata.is_normalized("NFC", text):
            cells = [unicodedata.normalize("NFC", cell) for cell in cells]
        if sheet.separator and "'" in text:
            cells = list(map(unescape_formula, cells))
        yield number, cells


def _choose_separator(lines: list[str], is_header: IsHeader, is_list: bool) -> str:
    """The separator that splits some line into a header, or a list into names and amounts."""

    def split(line: str, separator: str) -> list[str]:
        start = line.strip("\n")[: csv.field_size_limit()]
        return [cell.strip() for cell in next(csv.reader([start], delimiter=separator), [])]

    for line in lines:
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            if is_header(split(line, separator)):
                return separator if separator in line else NO_SEPARATOR
    if not is_list:
        return "\t"
    for separator in reversed(SEPARATORS):
        shape = _infer_list_shape([split(line, separator) for line in lines if line.strip()])
        if shape and "amount" in shape.header:
            return separator
    return "\t" if any("\t" in line for line in lines) else NO_SEPARATOR


class _ListShape(NamedTuple):
    header: list[str]
    # How many rows at the top are not data.
    title_rows: int


def _infer_list_shape(rows: list[list[str]]) -> _ListShape | None:
    """The shape of a list of names, with or without amounts. None if the rows are no such list."""
    if not rows or any(any(row[2:]) for row in rows):
        return None
    second_column = [row[1] if len(row) > 1 else "" for row in rows]
    if not any(second_column):
        return _ListShape(["name"], 0)
    title_rows = max(
        (i + 1 for i, text in enumerate(second_column) if text and not is_amount(text)), default=0
    )
    if title_rows <= 2 and any(second_column[title_rows:]):
        return _ListShape(["name", "amount"], title_rows)
    return None
