"""Loading files: all are read to their end first, so an unreadable one changes nothing."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, reviews
from firmgraph.graph.store import Row, Store
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import column_key
from firmgraph.ingest.matching import Matcher
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.ingest.report import COLUMNS, Report
from firmgraph.ingest.table_import import TableImport
from firmgraph.names.directory import Directory
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log
from firmgraph.tables.formats import SUFFIXES
from firmgraph.tables.frames import named_table
from firmgraph.tables.reader import read_tables

Source = str | os.PathLike[str] | pd.DataFrame
NAMES_SHOWN = 10


@infrequent_gc()
def load(
    store: Store,
    sources: Sequence[Source],
    options: Options,
    dry_run: bool = False,
    rejected: Path | None = None,
) -> Report:
    parsers = [parser for source in sources for parser in _parsers(source, options)]
    present = {column_key(column) for parser in parsers for column in parser.table.header}
    for column in options.columns.values():
        if column_key(column) not in present:
            raise InputError(f"No table has the column {column!r} that --map names.")
    parsers.sort(key=lambda parser: list(Kind).index(parser.layout.kind))
    folder = rejected or store.workspace.subfolder("rejected")
    # Now, so that a folder that cannot be made stops the import before it starts.
    folder.mkdir(parents=True, exist_ok=True)
    with nullcontext() if dry_run else store.lock("imports"):
        # A ballot names no firm, and one is loaded for each vote in the explorer.
        ballots = all(parser.layout is layouts.BALLOT for parser in parsers)
        directory = Directory([]) if ballots else facts.read_directory(store)
        matcher = Matcher(directory, reviews.contested_ids(store))
        rows = list(
            _loaded([TableImport(store, matcher, p, options, dry_run) for p in parsers], folder)
        )
    return Report(pd.DataFrame(rows, columns=COLUMNS))


def _loaded(tables: list[TableImport], rejected: Path) -> Iterator[Row]:
    """The next table is matched while the server takes this one."""
    preparer, ready = ThreadPoolExecutor(1), None
    try:
        for place, table in enumerate(tables, 1):
            ready.result() if ready else table.prepare()
            early = [t for t in tables[place : place + 1] if not t.needs_earlier_tables_stored]
            ready = preparer.submit(early[0].prepare) if early else None
            yield table.finish(rejected)
    except sqlite3.OperationalError as error:
        cure = "free some space or set TMPDIR, and load the files again"
        raise InputError(f"The temporary folder could not be used ({error}); {cure}.") from error
    finally:
        preparer.shutdown(wait=False)


def load_rows(store: Store, kind: Kind, file: str, rows: list[dict[str, str]]) -> str:
    """Facts that come from something other than a table. Gives their import."""
    report = load(store, [named_table(rows, file)], Options(kind))
    for cause in report.rejected["cause"]:
        raise InputError(f"Nothing of {file} was loaded: {cause}.")
    return str(report.files["import"].iloc[0])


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


def _parsers(source: Source, options: Options) -> list[Parser]:
    is_header, is_list = partial(layouts.is_header, options=options), bool(options.list_owner)
    expected = "name, and perhaps spend. Name others with --map" if is_list else layouts.EXPECTED
    parsers = []
    for one in [source] if isinstance(source, pd.DataFrame) else files_in(Path(source), SUFFIXES):
        for table in read_tables(one, is_header, expected, options.encoding, is_list):
            layout = layouts.layout_of(layouts.mapped(table.header, options), table.name, options)
            parsers.append(Parser(table, layout, options))
    return parsers
