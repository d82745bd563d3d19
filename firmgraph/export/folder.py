"""Exporting the graph to a folder. The files appear only once all of them are written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from firmgraph.domain.kinds import EDGE_TYPES
from firmgraph.errors import InputError
from firmgraph.export.graphml import GraphML
from firmgraph.export.watch_tables import watch_tables
from firmgraph.graph import dump
from firmgraph.graph.dump import Dump
from firmgraph.graph.store import Store
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import progress
from firmgraph.tables.writers import WRITERS

# `ingest` does not look into folders, so it leaves these alone.
EXTRAS = "extras"
DRAFT = ".firmgraph-draft"
GRAPHML = f"{EXTRAS}/graph.graphml"


def export(store: Store, folder: Path, file_format: str) -> pd.DataFrame:
    """Write the graph to a new or empty folder, and list the files with their numbers of rows."""
    if file_format not in WRITERS:
        raise InputError(f"An export is {', '.join(WRITERS)}, not {file_format!r}.")
    with _draft_in(folder) as draft, store.lock("imports"), infrequent_gc():
        (draft / EXTRAS).mkdir()
        with (draft / GRAPHML).open("w", encoding="utf-8", newline="") as output:
            counts = _write_files(store, draft, file_format, GraphML(output))
        for file in list(draft.iterdir()):
            file.rename(folder / file.name)
    written = [(str(folder / name), rows) for name, rows in (*counts.items(), (GRAPHML, None))]
    return pd.DataFrame(written, columns=["file", "rows"]).astype({"rows": "Int64"})


def _write_files(store: Store, folder: Path, file_format: str, graphml: GraphML) -> dict[str, int]:
    """Write the tables, and the GraphML from the same reading. Returns each table's row count."""
    facts = list(dump.facts(store, graphml.add_firm, graphml.add_link))
    tables = {f"{table.name}.{file_format}": table for table in facts}
    for table in (dump.predictions(store), *watch_tables(store)):
        tables[f"{EXTRAS}/{table.name}.{file_format}"] = table
    counts = dict.fromkeys(tables, 0)
    with graphml.document(c for table in facts if table.name in EDGE_TYPES for c in table.columns):
        for name, table in tables.items():
            WRITERS[file_format](folder / name, table.columns, _counted_rows(table, name, counts))
    return counts


@contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    """A hidden folder inside an empty one. It takes the place of any that a killed export left."""
    if folder.is_file() or any(not file.name.startswith(DRAFT) for file in folder.glob("*")):
        raise InputError(f"{folder} is not an empty folder; an export overwrites nothing.")
    draft, lock_file = folder / DRAFT, folder / f"{DRAFT}.lock"
    try:
        lock = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another export is writing to {folder}.") from None
    try:
        with lock:
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft)
    finally:
        lock_file.unlink(missing_ok=True)


def _counted_rows(table: Dump, name: str, counts: dict[str, int]) -> Iterator[list[Any]]:
    """Yield the cells of each row, and count the rows under `name`."""
    with progress(f"Writing {table.name}", unit="row") as bar:
        while rows := [list(map(row.get, table.columns)) for row in islice(table.rows, dump.BATCH)]:
            yield from rows
            counts[name] += len(rows)
            bar.update(len(rows))
