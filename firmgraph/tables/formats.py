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


def sheets(
    source: Path | pd.DataFrame, encoding: str | None, separator_of: Callable[[list[str]], str]
) -> Generator[Sheet, None, None]:
    """A sheet's rows have to be read before the next sheet is asked for."""
    if isinstance(source, pd.DataFrame):
        named = source.reset_index() if any(source.index.names) else source
        rows: Any = chain([named.columns], named.itertuples(index=False, name=None))
        yield Sheet(table_name(source), as_text(rows))
        return
    check_size(source)
    match Path(source.name.lower().removesuffix(".gz")).suffix:
        case ".xlsx" | ".xlsm" | ".xls" as suffix:
            from firmgraph.tables import workbooks

            yield from (workbooks.old_sheets if suffix == ".xls" else workbooks.sheets)(source)
        case ".parquet":
            yield Sheet(str(source), as_text(_parquet(source)))
        case ".jsonl" | ".ndjson":
            with open_text(source, encoding) as text:
                used = text.encoding
            yield Sheet(str(source), _json_lines(source, used), used)
        case _:
            with open_text(source, encoding) as text:
                used = text.encoding
                separator = separator_of(list(islice(_lines(text), LINES_ABOVE_HEADER + 1)))
            yield Sheet(str(source), _delimited(source, used, separator), used, separator)


def _lines(text: Iterable[str]) -> Iterator[str]:
    # Web pages leave no-break spaces in text, and fixed-width exports leave NULs.
    return (line.lstrip("\ufeff").replace("\xa0", " ").replace("\0", "") for line in text)


def _delimited(path: Path, encoding: str, separator: str) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_text(path, encoding) as text:
        # Without `strict`, one unclosed quote would swallow the rows below it.
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=True)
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


def _json_lines(path: Path, encoding: str) -> Rows:
    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        with open_text(path, encoding) as text:
            for number, line in enumerate(_lines(text), 1):
                try:
                    found = json.loads(line.strip() or "{}", parse_int=str, parse_float=Decimal)
                    yield number, {**found}
                except (ValueError, TypeError, RecursionError):
                    raise InputError(f"{path}, row {number}: not a JSON object.") from None

    # Any line may bring a new key.
    keys: dict[str, Any] = {}
    for _, found in objects():
        keys |= dict.fromkeys(found)
        if len(keys) > MAX_COLUMNS:
            break
    yield 0, list(keys)
    yield from (
        (number, [cell_text(found.get(key)) for key in keys]) for number, found in objects()
    )


def _parquet(path: Path) -> Iterator[Sequence[Any]]:
    from pyarrow.parquet import ParquetFile

    with library_errors(path, "Parquet"), ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_unpacked_size(path, sum(group.total_byte_size for group in groups))
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level")]
        yield names
        for batch in file.iter_batches(1_000, columns=names):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
