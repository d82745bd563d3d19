"""A table that has been read to its end, and so is known to be readable. Its rows are on disk."""

import hashlib
import marshal
import tempfile
import unicodedata
import weakref
from collections.abc import Generator, Sequence
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import pandas as pd

from firmgraph.errors import InputError
from firmgraph.runtime.progress import log, progress
from firmgraph.tables import headers
from firmgraph.tables.decoding import check_unpacked_size
from firmgraph.tables.formats import MAX_CELL_CHARACTERS, TOP_ROWS, BrokenRowError, read_sheets
from firmgraph.tables.formula_escaping import unescape_formula
from firmgraph.tables.frames import table_name
from firmgraph.tables.headers import IsHeader
from firmgraph.tables.sheet import MAX_COLUMNS, Rows, Sheet, UnknownTableError, listed

BATCH_ROWS = 2_000


class Table:
    """A header, and the rows below it in a temporary file, so that they can be read many times."""

    def __init__(
        self,
        sheet: Sheet,
        header: list[str],
        rows: Rows,
        rows_above: Sequence[int] = (),
        list_top: Sequence[tuple[int, list[str]]] = (),
    ) -> None:
        self.name = sheet.name
        self.encoding = sheet.encoding
        self.separator = sheet.separator
        self.header = header
        self.faults = sheet.faults
        self.notes = sheet.notes
        # The numbers of the rows above the header, such as a title.
        self.rows_above = rows_above
        # Where `header` was made up for a bare list: the list's titles, and its first row.
        self._list_top = list_top
        self.lacks_header = bool(list_top)
        self.size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # The offset and length in bytes of each batch of rows in the file.
        self._spans: list[tuple[int, int]] = []
        digest = hashlib.sha256(repr(header).encode())
        with progress(f"Reading {Path(self.name).name}", unit="row") as bar:
            while batch := list(islice(rows, BATCH_ROWS)):
                cells = list(chain.from_iterable(map(itemgetter(1), batch)))
                if max(map(len, cells)) > MAX_CELL_CHARACTERS:
                    raise InputError(
                        f"{self.name} has a cell longer than {MAX_CELL_CHARACTERS:,} characters."
                    )
                digest.update("\0".join(cells).encode())
                if self.separator:
                    digest.update(self._irregular_rows(batch))
                offset = self._file.tell()
                length = self._file.write(marshal.dumps(batch))
                self._spans.append((offset, length))
                check_unpacked_size(self.name, self._file.tell() // 2)
                self.size += len(batch)
                bar.update(len(batch))
        # The same for the same cells, in any format or encoding.
        self.digest = digest.hexdigest()

    @property
    def list_titles(self) -> list[tuple[int, str]]:
        """The number and text of each row at the top of a bare list that was not read as a name."""
        titles = self._list_top[: len(self.rows_above)]
        return [(number, " ".join(cells)) for number, cells in titles]

    def names_for(self, field: str) -> list[str]:
        """What a user may call a field's column. In a bare list, its top cells will do."""
        if not self.lacks_header:
            return self.header
        if field not in self.header:
            return []
        index = self.header.index(field)
        top_cells = [cells[index] for _, cells in self._list_top if index < len(cells)]
        return [field, *top_cells]

    def _irregular_rows(self, batch: list[tuple[int, list[str]]]) -> bytes:
        """Where the lines of a delimited file end, if the cells alone do not show it.

        It is empty for a regular table, since stored imports are known by their digests. That
        goes for any sheet of a workbook too, whose rows are short where their last cell is empty.
        """
        width = len(self.header)
        if not self.faults and set(map(len, map(itemgetter(1), batch))) == {width}:
            return b""
        irregular = [
            (index, len(row), number in self.faults)
            for index, (number, row) in enumerate(batch)
            if len(row) != width or number in self.faults
        ]
        return repr(irregular).encode() if irregular else b""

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
    """A table for each sheet that `read_table` can read. InputError if there is none."""
    tables = []
    unknown = []
    choose_separator = partial(headers.choose_separator, is_header=is_header, is_list=is_list)
    for sheet in read_sheets(source, encoding, choose_separator):
        try:
            if table := read_table(sheet, is_header, expected, is_list):
                tables.append(table)
        except UnknownTableError as error:
            unknown.append(error)
    if not tables:
        raise unknown[0] if unknown else empty_error(source, expected)
    for problem in unknown:
        log.warning("Not loaded: %s", problem)
    return tables


def read_table(sheet: Sheet, is_header: IsHeader, expected: str, is_list: bool) -> Table | None:
    """The table under a header that `is_header` accepts. None if the sheet is empty.

    With `is_list`, a list of names needs no header. `expected` names the columns in the
    UnknownTableError that is raised if the sheet has no such header.
    """
    rows = clean_rows(sheet)
    top = []
    broken = None
    try:
        for row in islice(rows, TOP_ROWS):
            top.append(row)
    except BrokenRowError as error:
        # Unknown columns are the first thing to put right, so this waits for the header.
        broken = error
    top_cells = [cells for _, cells in top]
    if any(len(cells) > MAX_COLUMNS for cells in top_cells):
        raise InputError(f"{sheet.name} has more than {MAX_COLUMNS:,} columns.")

    index = headers.find_header(top_cells, is_header)
    list_top = []
    if index is not None:
        header, above, first = top_cells[index], index, index + 1
    elif is_list and (shape := headers.infer_list_shape(top_cells, [number for number, _ in top])):
        header, above, first = shape.header, shape.title_rows, shape.title_rows
        list_top = top[: first + 1]
    elif top:
        likely = top_cells[headers.likely_header(top_cells)]
        problem = (
            f"has the columns {listed(filter(None, likely))}, but needs the columns {expected}"
        )
        raise UnknownTableError(sheet.name, problem, likely)
    if broken:
        raise broken
    if not top:
        return None
    rows_above = [number for number, _ in top[:above]]
    return Table(sheet, header, chain(top[first:], rows), rows_above, list_top)


def empty_error(source: Path | pd.DataFrame, expected: str) -> InputError:
    name = table_name(source) if isinstance(source, pd.DataFrame) else source
    return InputError(f"{name} is empty, but needs the columns {expected}.")


def clean_rows(sheet: Sheet) -> Rows:
    """The non-empty rows, with cells stripped, in NFC, and with CSV formula escapes undone."""
    for number, raw in sheet.rows:
        cells = list(map(str.strip, raw))
        text = "".join(cells)
        # A table that was copied from a chat or a README ends with a code fence.
        if not text or text == "```":
            continue
        # A Mac may save an accent apart from its letter.
        if not unicodedata.is_normalized("NFC", text):
            cells = [unicodedata.normalize("NFC", cell) for cell in cells]
        if sheet.separator and "'" in text:
            cells = list(map(unescape_formula, cells))
        yield number, cells
