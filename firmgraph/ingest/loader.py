"""Loading files: all are read to their end first, so an unreadable one changes nothing."""

import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, reviews
from firmgraph.graph.store import Row, Store
from firmgraph.ingest import layouts
from firmgraph.ingest.matching import Matcher
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import Source, read_sources
from firmgraph.ingest.report import COLUMNS, Report
from firmgraph.ingest.table_import import TableImport
from firmgraph.names.directory import Directory
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.tables.frames import named_table


@infrequent_gc()
def load(
    store: Store,
    sources: Sequence[Source],
    options: Options,
    dry_run: bool = False,
    rejected: Path | None = None,
) -> Report:
    """Imports the sources' tables, firms before links, and saves the rows that are rejected.

    `rejected` is the folder for those rows. With `dry_run`, nothing is written to the graph.
    """
    parsers = read_sources(sources, options).parsers
    folder = rejected or store.workspace.subfolder("rejected")
    # Made early, so that a folder that cannot be made stops the import before it starts.
    folder.mkdir(parents=True, exist_ok=True)
    with nullcontext() if dry_run else store.lock("imports"):
        # A ballot names no firm, and one is loaded for each vote in the explorer.
        only_ballots = all(parser.layout is layouts.BALLOT for parser in parsers)
        directory = Directory([]) if only_ballots else facts.read_directory(store)
        matcher = Matcher(directory, reviews.contested_ids(store))
        tables = [TableImport(store, matcher, parser, options, dry_run) for parser in parsers]
        rows = list(_run_imports(tables, folder))
    return Report(pd.DataFrame(rows, columns=COLUMNS))


def _run_imports(tables: list[TableImport], rejected: Path) -> Iterator[Row]:
    """Imports the tables in order, and yields each one's row of the report.

    The next table is matched in a background thread while the server writes this one.
    """
    executor = ThreadPoolExecutor(1)
    preparation: Future[None] | None = None
    try:
        for table, next_table in zip_longest(tables, tables[1:]):
            if preparation:
                preparation.result()
            else:
                table.prepare()
            if next_table and not next_table.needs_earlier_tables_stored:
                preparation = executor.submit(next_table.prepare)
            else:
                preparation = None
            yield table.finish(rejected)
    except sqlite3.OperationalError as error:
        advice = "free some space or set TMPDIR, and load the files again"
        raise InputError(f"The temporary folder could not be used ({error}); {advice}.") from error
    finally:
        executor.shutdown(wait=False)


def load_rows(store: Store, kind: Kind, file: str, rows: list[dict[str, str]]) -> str:
    """Imports rows that come from no file under the name `file`, and returns the import's id."""
    report = load(store, [named_table(rows, file)], Options(kind))
    causes = report.rejected["cause"]
    if not causes.empty:
        raise InputError(f"Nothing of {file} was loaded: {causes.iloc[0]}.")
    return str(report.files["import"].iloc[0])
