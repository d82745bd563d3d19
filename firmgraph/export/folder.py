"""Exporting the graph to a folder. The files appear only once all of them are written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from firmgraph.domain.kinds import EDGE_TYPES
from firmgraph.errors import InputError
from firmgraph.export.graphml import write_graphml
from firmgraph.export.watch_tables import watch_tables
from firmgraph.graph import dump
from firmgraph.graph.dump import Dump
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import progress
from firmgraph.tables.writers import WRITERS

# `ingest` does not look into folders, so it leaves these alone.
EXTRAS = "extras"
DRAFT = ".firmgraph-draft"


def export(store: Store, folder: Path, file_format: str) -> pd.DataFrame:
    """Write the graph to a new or empty folder, and list the files with their numbers of rows."""
    if file_format not in WRITERS:
        raise InputError(f"An export is {', '.join(WRITERS)}, not {file_format!r}.")
    written = []
    with _draft_in(folder) as draft, store.lock("imports"):
        (draft / EXTRAS).mkdir()
        tables = {f"{table.name}.{file_format}": table for table in dump.facts(store)}
        tables[f"{EXTRAS}/predictions.{file_format}"] = dump.predictions(store)
        tables |= {f"{EXTRAS}/{table.name}.{file_format}": table for table in watch_tables(store)}
        for name, table in tables.items():
            summary: dict[str, Any] = {"file": str(folder / name), "rows": 0}
            written.append(summary)
            WRITERS[file_format](draft / name, table.columns, _counted_rows(table, summary))
        links = progress("Writing GraphML", dump.edges(store), unit="link")
        columns = [
            c for table in tables.values() if table.name in EDGE_TYPES for c in table.columns
        ]
        write_graphml(draft / EXTRAS / "graph.graphml", dump.firm_rows(store), links, columns)
        written.append({"file": str(folder / EXTRAS / "graph.graphml"), "rows": None})
        for file in list(draft.iterdir()):
            file.rename(folder / file.name)
    return pd.DataFrame(written).astype({"rows": "Int64"})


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


def _counted_rows(table: Dump, summary: dict[str, Any]) -> Iterator[list[Any]]:
    """Yield the cells of each row, and count the rows in `summary`."""
    for row in progress(f"Writing {table.name}", table.rows, unit="row"):
        summary["rows"] += 1
        yield [row.get(column) for column in table.columns]
