"""Delimited text to rows of text cells. No cell is ever read as a number, a date or a null."""

import csv
import hashlib
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from firmgraph.errors import InputError
from firmgraph.ingest.decoding import decode
from firmgraph.spellings import word_key

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINES_ABOVE_HEADER = 20


@dataclass(frozen=True)
class Table:
    name: str
    text: str
    encoding: str = ""
    header_line: int = 1
    separator: str = ","

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def columns(self) -> list[str]:
        return [word_key(cell) for cell in next(self._lines())[1]]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header that is not empty, with the line it starts on."""
        return ((line, cells) for line, cells in islice(self._lines(), 1, None) if any(cells))

    def _lines(self) -> Iterator[tuple[int, list[str]]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        # Web pages leave no-break spaces in text, and fixed-width exports leave NULs.
        text = self.text.replace("\xa0", " ").replace("\0", "")
        lines = islice(io.StringIO(text, newline=None), self.header_line - 1, None)
        # Without `strict`, one unclosed quote would swallow the rows below it.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.header_line
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = self.header_line + reader.line_num
        except csv.Error as error:
            cause = "a quotation mark is unclosed or misplaced"
            if "field limit" in str(error):
                cause = f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters"
            raise InputError(f"{self.name}, row {line}: {cause}; nothing was loaded.") from error


def read_table(
    source: "Path | pd.DataFrame",
    is_header: Callable[[list[str]], bool],
    expected: str,
    encoding: str | None = None,
) -> Table:
    """The header is the first line that `is_header` accepts; titles above it are passed over."""
    if isinstance(source, Path):
        name = str(source)
        text, encoding = decode(source, encoding)
    else:
        name = source.attrs.get("name", "DataFrame")
        text, encoding = source.to_csv(index=False, quoting=csv.QUOTE_ALL), ""
    lines = list(islice(io.StringIO(text, newline=None), MAX_LINES_ABOVE_HEADER + 1))
    for number, line in enumerate(lines, 1):
        if is_header([word_key(cell) for cell in re.split(f"[{SEPARATORS}]", line)]):
            return Table(name, text, encoding, number, max(SEPARATORS, key=line.count))
    start = f"starts with {lines[0].strip()[:80]!r}" if text.strip() else "is empty"
    raise InputError(f"{name} needs the columns {expected}, but it {start}.")
