"""Loading files: all are read to their end first, so an unreadable one changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from threading import Event

import pandas as pd

from firmgraph.domain.kinds import EDGE_TYPES, Kind
from firmgraph.errors import InputError
from firmgraph.graph import facts, firms, imports, reviews
from firmgraph.graph.mentions import Mentions
from firmgraph.graph.store import Row, Store
from firmgraph.ingest import layouts
from firmgraph.ingest.amendments import shelve_lone_amendments
from firmgraph.ingest.options import Options
from firmgraph.ingest.questions import match_questions
from firmgraph.ingest.reading import Source, read_sources
from firmgraph.ingest.reconciling import Outcome, reconcile
from firmgraph.ingest.records import Parser
from firmgraph.ingest.replacing import choose_versions
from firmgraph.ingest.report import COLUMNS, COUNTS, ENDED_COLUMNS, Report
from firmgraph.ingest.screening import Screen
from firmgraph.ingest.table_import import TableImport
from firmgraph.names.directory import Directory
from firmgraph.runtime.batching import background_writer, infrequent_gc
from firmgraph.runtime.progress import log
from firmgraph.tables.frames import named_table

# A file that is missing or not understood fails sooner, and so starts no server.
CONNECT_AFTER_SECONDS = 0.2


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
    with _connecting(store):
        parsers, skipped = read_sources(sources, options)
    folder = rejected or store.workspace.subfolder("rejected")
    # Made early, so that a folder that cannot be made stops the import before it starts.
    folder.mkdir(parents=True, exist_ok=True)
    rows, ended = [], []
    with nullcontext() if dry_run else store.lock("imports"):
        series, ids = choose_versions(store, parsers)
        for together in _rounds(parsers):
            tables = [TableImport(store, p, ids[p], series, dry_run) for p in together]
            rows += _import_together(store, tables, folder, dry_run)
            ended += [link for table in tables for link in table.ended]
    rows += [dict.fromkeys(COUNTS, 0) | {"file": f, "notes": why} for f, why in skipped.items()]
    files = pd.DataFrame(rows, columns=COLUMNS).astype({"ended": "Int64"})
    report = Report(files, pd.DataFrame(ended, columns=ENDED_COLUMNS))
    imports.note_left_out(store, report.files["import"].dropna().tolist(), report.left_out)
    return report


@contextmanager
def _connecting(store: Store) -> Iterator[None]:
    """Starts the server and checks its schema during the block, if that takes a while."""
    is_over = Event()

    def connect() -> None:
        # A first start may download Neo4j, which Ctrl-C could not stop on this thread.
        is_installed = not store.server or store.server.has_data()
        if is_installed and not is_over.wait(CONNECT_AFTER_SECONDS):
            store.schema_version()

    with background_writer() as send:
        send(connect)
        try:
            yield
        finally:
            is_over.set()


def _rounds(parsers: list[Parser]) -> list[list[Parser]]:
    """The tables that are matched together. One of profiles needs the earlier ones stored."""
    rounds: list[list[Parser]] = []
    for parser in parsers:
        if not rounds or parser.layout is layouts.PROFILE_PAIRS:
            rounds.append([])
        rounds[-1].append(parser)
    return rounds


def _import_together(
    store: Store, tables: list[TableImport], folder: Path, dry_run: bool
) -> list[Row]:
    """Matches the firms of all the tables at once, then writes each. Returns the report's rows."""
    # A ballot names no firm, and one is loaded for each vote in the explorer.
    has_firms = any(table.kind is Kind.FIRMS or table.kind in EDGE_TYPES for table in tables)
    mentions = Mentions(store, with_batches=has_firms)
    _read_together(store, tables, mentions, firms.all_ids(store) if has_firms else set())
    loaded = [table for table in tables if not table.is_empty]
    for table in () if dry_run else loaded:
        table.begin()

    outcome = None
    if has_firms and loaded:
        outcome = reconcile(store, mentions, [table.source for table in loaded], dry_run)
        _ask_about_new_firms(store, outcome, loaded, dry_run)
        if outcome.regrouped:
            log.info("Stored firms that are now matched differently: %d", outcome.regrouped)

    @cache
    def directory() -> Directory:
        return outcome.placement.resolution.directory if outcome else facts.read_directory(store)

    rows = [table.write(outcome, directory, folder) for table in tables]
    if outcome and not dry_run:
        shelve_lone_amendments(store, outcome.placement)
    return rows


def _read_together(
    store: Store, tables: list[TableImport], mentions: Mentions, ids: set[str]
) -> None:
    screen = Screen(ids, mentions.sources.values(), set(reviews.contested_ids(store)))
    firm_tables = [table.import_id for table in tables if table.kind is Kind.FIRMS]
    for table in tables:
        table.read(mentions, screen, firm_tables)


def _ask_about_new_firms(
    store: Store, outcome: Outcome, tables: list[TableImport], dry_run: bool
) -> None:
    """Stores the questions on new firms, each under the first table that mentions either firm."""
    assignment = outcome.placement.assignment
    questions = []
    found = match_questions(outcome.placement.resolution, outcome.newly_named)
    for question in reviews.unasked(store, found):
        keys = ((t, assignment.first_key(t.import_id, f)) for f in question[1:3] for t in tables)
        table = next((table for table, key in keys if key), tables[0])
        table.counts["to_review"] += 1
        questions.append(question._replace(file=table.file))
    if not dry_run:
        reviews.add_reviews(store, questions)


def load_rows(store: Store, kind: Kind, file: str, rows: list[dict[str, str]]) -> str:
    """Imports rows that come from no file under the name `file`, and returns the import's id."""
    report = load(store, [named_table(rows, file)], Options(kind))
    causes = report.rejected["cause"]
    if not causes.empty:
        raise InputError(f"Nothing of {file} was loaded: {causes.iloc[0]}.")
    return str(report.files["import"].iloc[0])
