"""Each format as numbered rows of text. No cell is ever read as a number, a date or a null."""

import csv
import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.errors import InputError
from firmgraph.tables.decoding import check_size, check_unpacked_size, open_text
from firmgraph.tables.frames import table_name
from firmgraph.tables.sheet import MAX_COLUMNS, Rows, Sheet, as_text, cell_text, library_errors

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".parquet", ".jsonl", ".ndjson", ".gz")
SEPARATORS = ",;\t|"
# For a single column, whose names may hold commas with no quotes around them.
NO_SEPARATOR = "\x1f"
MAX_CELL_CHARACTERS = 1_000_000
LINES_ABOVE_HEADER = 20


def read_sheets(
    source: Path | pd.DataFrame, encoding: str | None, choose_separator: Callable[[list[str]], str]
) -> Generator[Sheet, None, None]:
    """The sheets of a workbook, or the one sheet of any other source.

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
        case ".xlsx" | ".xlsm" | ".xls" as suffix:
            from firmgraph.tables import workbooks

            read_workbook = workbooks.read_xls if suffix == ".xls" else workbooks.read_xlsx
            yield from read_workbook(source)
        case ".parquet":
            yield Sheet(str(source), as_text(_parquet_rows(source)))
        case ".jsonl" | ".ndjson":
            with open_text(source, encoding) as text:
                encoding = text.encoding
            yield Sheet(str(source), _jsonl_rows(source, encoding), encoding)
        case _:
            with open_text(source, encoding) as text:
                encoding = text.encoding
                separator = choose_separator(
                    list(islice(_clean_lines(text), LINES_ABOVE_HEADER + 1))
                )
            yield Sheet(
                str(source), _delimited_rows(source, encoding, separator), encoding, separator
            )


def _clean_lines(text: Iterable[str]) -> Iterator[str]:
    # Web pages leave no-break spaces in text, and fixed-width exports leave NULs.
    return (line.lstrip("\ufeff").replace("\xa0", " ").replace("\0", "") for line in text)


def _delimited_rows(path: Path, encoding: str, separator: str) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_text(path, encoding) as text:
        # Without `strict`, one unclosed quote would swallow the rows below it.
        reader = csv.reader(
            _clean_lines(text), delimiter=separator, skipinitialspace=True, strict=True
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            cause = "a quotation mark is unclosed or misplaced"
            if "field limit" in str(error):
                cause = f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters"
            raise InputError(f"{path}, row {line}: {cause}; nothing was loaded.") from error


def _jsonl_rows(path: Path, encoding: str) -> Rows:
    """A header of all the objects' keys, then a row for each object. The file is read twice."""

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(path, encoding) as text:
            for number, line in enumerate(_clean_lines(text), 1):
                try:
                    record = json.loads(line.strip() or "{}", parse_int=str, parse_float=Decimal)
                    # Unpacking raises TypeError for JSON that is not an object.
                    yield number, {**record}
                except (ValueError, TypeError, RecursionError):
                    raise InputError(f"{path}, row {number}: not a JSON object.") from None

    # Any line may bring a new key.
    keys: dict[str, Any] = {}
    for _, record in objects():
        keys |= dict.fromkeys(record)
        if len(keys) > MAX_COLUMNS:
            break
    yield 0, list(keys)
    for number, record in objects():
        yield number, [cell_text(record.get(key)) for key in keys]


def _parquet_rows(path: Path) -> Iterator[Sequence[Any]]:
    from pyarrow.parquet import ParquetFile

    with library_errors(path, "Parquet"), ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield names
        for batch in file.iter_batches(1_000, columns=names):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
