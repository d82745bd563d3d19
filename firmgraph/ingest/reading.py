"""Files, folders and DataFrames as tables, each with the layout that reads it."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import column_key
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.runtime.progress import log
from firmgraph.tables.formats import SUFFIXES
from firmgraph.tables.reader import read_tables

Source = str | os.PathLike[str] | pd.DataFrame
NAMES_SHOWN = 10


class Reading(NamedTuple):
    # In loading order.
    parsers: list[Parser]
    # From the name of each sheet or file that is not loaded to the reason.
    skipped: dict[str, str]


def read_sources(sources: Sequence[Source], options: Options) -> Reading:
    """Reads every table to its end. InputError if one cannot be read."""
    parsers = [parser for source in sources for parser in _read_parsers(source, options)]
    column_keys = {column_key(column) for parser in parsers for column in parser.table.header}
    for column in options.columns.values():
        if column_key(column) not in column_keys:
            raise InputError(f"No table has the column {column!r} that --map names.")
    parsers.sort(key=lambda parser: list(Kind).index(parser.layout.kind))
    return Reading(parsers, {})


def files_in(path: Path, suffixes: Sequence[str]) -> list[Path]:
    """The file itself, or a folder's files of these formats."""
    if not path.is_dir():
        return [path]
    files = sorted(f for f in path.iterdir() if f.is_file() and f.name[0] not in ".~")
    if not (readable := [file for file in files if file.suffix.lower() in suffixes]):
        raise InputError(f"{path} holds no file that ends in {', '.join(suffixes)}.")
    if skipped := [file.name for file in files if file not in readable]:
        log.info("%s: of another format, so not loaded: %s", path, ", ".join(skipped[:NAMES_SHOWN]))
    return readable


def _read_parsers(source: Source, options: Options) -> list[Parser]:
    """Reads each table in a file, folder or DataFrame, and pairs it with its layout."""
    is_header = partial(layouts.is_header, options=options)
    is_list = bool(options.list_owner)
    expected = (
        "name, and perhaps spend. Name others with --map" if is_list else layouts.EXPECTED_COLUMNS
    )
    files = [source] if isinstance(source, pd.DataFrame) else files_in(Path(source), SUFFIXES)
    parsers = []
    for file in files:
        for table in read_tables(file, is_header, expected, options.encoding, is_list):
            header = layouts.apply_column_map(table.header, options)
            layout = layouts.choose_layout(header, table.name, options)
            parsers.append(Parser(table, layout, options))
    return parsers
