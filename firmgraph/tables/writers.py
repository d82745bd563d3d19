"""Tables as files. Text stays text in each."""

import csv
import json
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from firmgraph.errors import InputError
from firmgraph.tables.formula_escaping import escape_formula

MAX_SHEET_ROWS = 1_048_576
MAX_SHEET_CELL_CHARACTERS = 32_767
BATCH_ROWS = 50_000

Rows = Iterable[list[Any]]


def write_csv(file: Path, columns: list[str], rows: Rows) -> None:
    # Without the byte order mark, Excel misreads Chinese.
    with file.open("w", encoding="utf-8-sig", newline="") as output:
        writer = csv.writer(output)
        writer.writerow(map(escape_formula, columns))
        writer.writerows(
            [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )


def write_xlsx(file: Any, columns: list[str], rows: Rows) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        for column_index, column in enumerate(columns):
            sheet.write_string(0, column_index, column, bold)
        for row_index, row in enumerate(rows, 1):
            if row_index == MAX_SHEET_ROWS or any(
                len(str(cell)) > MAX_SHEET_CELL_CHARACTERS for cell in row
            ):
                raise InputError("A table or a cell is too long for Excel; export as csv.")
            for column_index, cell in enumerate(row):
                # `write` would make a formula or a link of some text.
                if isinstance(cell, str) or _is_beyond_excel(cell):
                    sheet.write_string(row_index, column_index, str(cell))
                else:
                    sheet.write(row_index, column_index, cell)


def _is_beyond_excel(cell: Any) -> bool:
    """Whether it is a number that Excel lacks, or would round: it keeps 15 digits."""
    if isinstance(cell, float):
        return not math.isfinite(cell)
    return isinstance(cell, int) and abs(cell) >= 10**15


def write_jsonl(file: Path, columns: list[str], rows: Rows) -> None:
    with file.open("w", encoding="utf-8") as output:
        # The first line names the columns even of an empty table, and reads as an empty row.
        print(json.dumps(dict.fromkeys(columns)), file=output)
        for row in rows:
            print(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False), file=output)


def write_parquet(file: Path, columns: list[str], rows: Rows) -> None:
    """Writes every column as text, since a field may be a number for only some firms."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    schema = pa.schema([(column, pa.string()) for column in columns])
    remaining: Iterator[list[Any]] = iter(rows)
    with ParquetWriter(file, schema) as writer:
        while batch := list(islice(remaining, BATCH_ROWS)):
            cells = [
                [None if cell is None else str(cell) for cell in values]
                for values in zip(*batch, strict=True)
            ]
            writer.write_table(pa.table(cells, schema=schema))


WRITERS = {"csv": write_csv, "xlsx": write_xlsx, "jsonl": write_jsonl, "parquet": write_parquet}
