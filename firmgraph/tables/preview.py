"""The top of each table in a file as it reads, for choosing its columns."""

import re
from collections.abc import Generator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from firmgraph.tables.containers import ZIP, unzipped
from firmgraph.tables.formats import TOP_ROWS, BrokenRowError, read_sheets
from firmgraph.tables.headers import commonest_separator, infer_list_shape, likely_header
from firmgraph.tables.reader import clean_rows
from firmgraph.tables.sheet import Sheet

ROWS_SHOWN = 8


def previews(file: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    """The top of each sheet or zipped file that is not empty, by its name in `Options.tables`."""
    return dict(_previews(file, encoding))


def preview(file: Path, encoding: str | None) -> pd.DataFrame:
    """The top of the first table that is not empty."""
    with closing(_previews(file, encoding)) as found:
        return next((top for _, top in found), pd.DataFrame())


def _previews(file: Path, encoding: str | None) -> Generator[tuple[str, pd.DataFrame], None, None]:
    if file.suffix.lower() == ZIP:
        with unzipped(file) as contents:
            for member in contents.files:
                yield from _previews(member, encoding)
        return
    with closing(read_sheets(file, encoding, commonest_separator)) as sheets:
        for sheet in sheets:
            if rows := _top_rows(sheet):
                header, body = _header_and_body(rows)
                columns = {name: i for i, name in enumerate(header) if name}
                body = body[:ROWS_SHOWN]
                cells = [[row[i] if i < len(row) else "" for i in columns.values()] for row in body]
                yield Path(sheet.name).name, pd.DataFrame(cells, columns=list(columns))


def _header_and_body(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    index = likely_header(rows)
    shape = infer_list_shape(rows)
    # A name beside an amount is data. Offered as a header, it would be lost once it is chosen.
    has_year = any(re.fullmatch(r"(19|20)\d\d", cell) for cell in rows[index])
    if shape and "amount" in shape.header and shape.title_rows <= index and not has_year:
        return shape.header, rows[shape.title_rows :]
    return rows[index], rows[index + 1 :]


def _top_rows(sheet: Sheet) -> list[list[str]]:
    rows = []
    # Loading reports a broken row. The rows above it are enough to choose columns by.
    with suppress(BrokenRowError):
        for _, cells in islice(clean_rows(sheet), TOP_ROWS):
            rows.append(cells)
    return rows
