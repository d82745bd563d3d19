"""Excel workbooks, sheet by sheet."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
import xlrd
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from firmgraph.errors import InputError
from firmgraph.tables.decoding import check_unpacked_size
from firmgraph.tables.sheet import MAX_COLUMNS, Sheet, as_text, cell_text, library_errors


def read_workbook(path: Path) -> Iterator[Sheet]:
    try:
        yield from _read_xls(path) if path.suffix.lower() == ".xls" else _read_xlsx(path)
    except InputError as error:
        if not isinstance(error.__cause__, OSError) and not xlrd.inspect_format(str(path)):
            raise InputError(
                f"{path} is not an Excel workbook, despite its name. Many systems export a web "
                "page (HTML), XML or text as one: open it in a spreadsheet, and save it as .xlsx "
                "or CSV."
            ) from error
        raise


def _read_xlsx(path: Path) -> Iterator[Sheet]:
    def rows(sheet: Any) -> Iterator[list[Any]]:
        # Some vendors' workbooks claim to hold a single cell.
        sheet.reset_dimensions()
        with library_errors(path, "Excel"):
            for row in sheet.iter_rows():
                yield [_displayed_value(cell) for cell in row[: MAX_COLUMNS + 1]]

    with library_errors(path, "Excel"), zipfile.ZipFile(path) as parts:
        check_unpacked_size(path, sum(part.file_size for part in parts.infolist()))
        book = load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        for sheet in book.worksheets:
            yield Sheet(f"{path} [{sheet.title}]", as_text(rows(sheet)))


def _read_xls(path: Path) -> Iterator[Sheet]:
    with library_errors(path, "Excel"):
        tables = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False)
    for title, table in tables.items():
        yield Sheet(f"{path} [{title}]", as_text(table.itertuples(index=False, name=None)))


def _displayed_value(cell: Any) -> Any:
    """The cell's value, with the percent sign or the id's leading zeros that its format shows."""
    if type(cell.value) in (int, float):
        if cell.number_format.endswith("%"):
            return f"{cell.value * 100:.10g}%"
        if re.fullmatch("00+", cell.number_format):
            return cell_text(cell.value).zfill(len(cell.number_format))
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value
