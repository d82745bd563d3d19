"""Files, folders and DataFrames as tables, each with the layout that reads it."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.ingest import recognition
from firmgraph.ingest.layout import column_key
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.tables import containers, headers
from firmgraph.tables.formats import read_sheets
from firmgraph.tables.frames import table_name
from firmgraph.tables.reader import empty_error, read_table
from firmgraph.tables.sheet import Sheet, UnknownTableError, listed

Source = str | os.PathLike[str] | pd.DataFrame
LEFT_OUT = "It was left out on request."


class Reading(NamedTuple):
    # In loading order.
    parsers: list[Parser]
    # From the name of each sheet or file that is not loaded to the reason.
    skipped: dict[str, str]


def read_sources(sources: Sequence[Source], options: Options) -> Reading:
    """Reads every table to its end.

    InputError if one cannot be read, or if a source has no table that is understood.
    """
    reading = Reading([], {})
    names: set[str] = set()
    for given in sources:
        reader = _SourceReader(options)
        source = given if isinstance(given, pd.DataFrame) else Path(given)
        reader.read(source)
        if not reader.parsers and reader.unknown:
            raise reader.unknown[0]
        if not reader.parsers and LEFT_OUT not in reader.skipped.values():
            raise empty_error(source, recognition.expected_columns(options))
        reading.parsers.extend(reader.parsers)
        reading.skipped.update(reader.skipped)
        names |= reader.names

    for name in options.tables:
        if name not in names and not options.skips(name.rpartition(" [")[0]):
            raise InputError(f"No table is called {name!r}; there are {listed(sorted(names))}.")
    mapped = [parser for parser in reading.parsers if parser.options.columns == options.columns]
    if mapped:
        _check_mapped_columns(options.columns, mapped, "No table has the")
    reading.parsers.sort(key=lambda parser: list(Kind).index(parser.layout.kind))
    return reading


class _SourceReader:
    """Collects the tables of one file, folder or DataFrame."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.parsers: list[Parser] = []
        self.skipped: dict[str, str] = {}
        self.unknown: list[UnknownTableError] = []
        # Every name that `Options.tables` could have used.
        self.names: set[str] = set()

    def read(self, source: Path | pd.DataFrame) -> None:
        if isinstance(source, pd.DataFrame):
            self._read_file(source, None)
        elif source.is_dir():
            contents = containers.folder_contents(source)
            self._skip_others(contents)
            for file in contents.files:
                self.read(file)
        elif source.suffix.lower() == containers.ZIP:
            with containers.unzipped(source) as contents:
                self._skip_others(contents)
                for file in contents.files:
                    self._read_file(file, source)
        else:
            self._read_file(source, None)

    def _skip_others(self, contents: containers.Contents) -> None:
        self.skipped |= {name: f"It {problem}." for name, problem in contents.others.items()}

    def _read_file(self, source: Path | pd.DataFrame, archive: Path | None) -> None:
        name = table_name(source) if isinstance(source, pd.DataFrame) else source.name
        names = [archive.name, name] if archive else [name]
        self.names.update(names)
        if self._options.skips(*names):
            self.skipped[str(archive / name if archive else _full_name(source))] = LEFT_OUT
            return
        options = self._options.for_table(*names)
        choose_separator = partial(
            headers.choose_separator,
            is_header=partial(recognition.is_header, options=options),
            is_list=bool(options.list_owner),
        )
        # The lines of a zipped README.txt are not names.
        may_lack_header = not (archive and name.lower().endswith(".txt"))
        for sheet in read_sheets(source, options.encoding, choose_separator):
            own_name = Path(sheet.name).name
            self.names.add(own_name)
            named = sheet._replace(name=str(archive / own_name)) if archive else sheet
            if self._options.skips(own_name):
                self.skipped[named.name] = LEFT_OUT
                continue
            own_options = self._options.for_table(*names, own_name)
            try:
                self._read_sheet(named, own_options, may_lack_header)
            except UnknownTableError as error:
                refusal = recognition.explained(error, named.name, own_options)
                self.unknown.append(refusal)
                self.skipped[named.name] = f"It {refusal.problem}."

    def _read_sheet(self, sheet: Sheet, options: Options, may_lack_header: bool) -> None:
        table = read_table(
            sheet,
            partial(recognition.is_header, options=options),
            recognition.expected_columns(options),
            is_list=bool(options.list_owner) and may_lack_header,
        )
        if not table:
            return
        parser = Parser(table, recognition.choose_layout(table, options), options)
        own_map = self._options.tables.get(Path(table.name).name, {}).get("columns") or {}
        _check_mapped_columns(own_map, [parser], f"{table.name} has no")
        self.parsers.append(parser)


def _full_name(source: Path | pd.DataFrame) -> str:
    return table_name(source) if isinstance(source, pd.DataFrame) else str(source)


def _check_mapped_columns(columns: Mapping[str, str], parsers: list[Parser], lack: str) -> None:
    tables = [parser.table for parser in parsers]
    for field, column in columns.items():
        if any(column_key(column) in map(column_key, table.names_for(field)) for table in tables):
            continue
        if all(table.lacks_header for table in tables):
            read_as = " and then its ".join(tables[0].header)
            raise InputError(
                f"{tables[0].name} has no known header, so each row is read as a firm's {read_as}. "
                f"The column {column!r} cannot be its {field}."
            )
        raise InputError(f"{lack} column {column!r} that --map names.")
