"""Each format as numbered rows of text. No cell is ever read as a number, a date or a null."""

import csv
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.errors import InputError
from firmgraph.tables.decoding import check_size, check_unpacked_size, clean_lines, open_text
from firmgraph.tables.frames import table_name
from firmgraph.tables.json_tables import read_json, read_json_lines
from firmgraph.tables.sheet import Rows, Sheet, as_text, library_errors

SEPARATORS = ",;\t|"
# For a single column, whose names may hold commas with no quotes around them.
NO_SEPARATOR = "\x1f"
MAX_CELL_CHARACTERS = 1_000_000
LINES_ABOVE_HEADER = 20
# The rows that may be the header, and enough below them to show how wide the table is.
TOP_ROWS = 2 * LINES_ABOVE_HEADER


class BrokenRowError(InputError):
    """A delimited file cannot be split into rows from some line on."""


def read_sheets(
    source: Path | pd.DataFrame, encoding: str | None, choose_separator: Callable[[list[str]], str]
) -> Generator[Sheet, None, None]:
    """The sheets of a workbook, the tables in a JSON file, or the one sheet of any other source.

    `choose_separator` gets the first lines of a delimited file. A sheet's rows have to be read
    before the next sheet is asked for.
    """
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index() if any(source.index.names) else source
        rows: Any = chain([frame.columns], frame.itertuples(index=False, name=None))
        yield Sheet(table_name(source), as_text(rows))
        return
    check_size(source)
    match Path(source.name.lower().removesuffix(".gz")).suffix:
        case ".xlsx" | ".xlsm" | ".xls":
            from firmgraph.tables.workbooks import read_workbook

            yield from read_workbook(source)
        case ".parquet":
            yield Sheet(str(source), as_text(_parquet_rows(source)))
        case ".jsonl" | ".ndjson":
            yield read_json_lines(source, encoding)
        case ".json":
            yield from read_json(source, encoding)
        case _:
            with open_text(source, encoding) as text:
                encoding = text.encoding
                separator = choose_separator(list(islice(clean_lines(text), TOP_ROWS)))
            faults: dict[int, str] = {}
            rows = _delimited_rows(source, encoding, separator, faults)
            yield Sheet(str(source), rows, encoding, separator, faults)


def _delimited_rows(path: Path, encoding: str, separator: str, faults: dict[int, str]) -> Rows:
    """The rows of a delimited file. One with a misplaced quotation mark is added to `faults`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_text(path, encoding) as text:
        last_line = ""
        lines = (last_line := line for line in clean_lines(text))
        # Without `strict`, one unclosed quote would swallow the rows below it.
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        number = 1
        while True:
            try:
                for cells in reader:
                    yield number, cells
                    number = reader.line_num + 1
                return
            except csv.Error as error:
                cause = "a quotation mark is unclosed or misplaced"
                too_long = "field limit" in str(error)
                if too_long:
                    longer = f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters"
                    cause = longer if reader.line_num == number else f"{cause}, or {longer}"
                # Past the line's end, there is no telling where the next row starts.
                if too_long or reader.line_num > number:
                    message = f"{path}, row {number}: {cause}; nothing was loaded."
                    raise BrokenRowError(message) from error
                faults[number] = cause
                yield number, last_line.split(separator)
                number += 1


def _parquet_rows(path: Path) -> Iterator[Sequence[Any]]:
    from pyarrow.parquet import ParquetFile

    with library_errors(path, "Parquet"), ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield names
        for batch in file.iter_batches(1_000, columns=names):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
