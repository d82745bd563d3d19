"""What an import did, and its rejected rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from firmgraph.ingest.tables import Table
from firmgraph.progress import log
from firmgraph.spreadsheet_text import guarded, unguarded

COUNTS = ("added", "updated", "unchanged", "rejected", "new_firms", "to_review")
COLUMNS = ["file", "kind", *COUNTS, "encoding", "import", "layout", "rejected_file", "names"]
REJECTIONS_SHOWN = 10
# In the file of rejected rows, before the row's own cells.
ADDED_COLUMNS = ["rejected_row", "rejected_because"]


@dataclass(frozen=True)
class Report:
    """`files` has a row of counts for each table; `rejected` has `file, row, cause`."""

    files: pd.DataFrame

    @cached_property
    def rejected(self) -> pd.DataFrame:
        rows = []
        for file, kept in self.files[["file", "rejected_file"]].dropna().to_numpy():
            causes = pd.read_csv(kept, usecols=[0, 1], keep_default_na=False).to_numpy()
            rows += [(file, row, unguarded(cause)) for row, cause in causes]
        return pd.DataFrame(rows, columns=["file", "row", "cause"])


def keep_rejected(
    table: Table, rejections: Iterator[tuple[int, str]], folder: Path, import_id: str
) -> Path:
    """The rows as they were, with their causes, to be corrected and loaded."""
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", Path(table.name).name)[:50].strip("-")
    file, rows = folder / f"{stem}-{import_id}.csv", table.rows("Saving rejected rows")
    with file.open("w", encoding="utf-8-sig", newline="") as output, closing(rows):
        writer = csv.writer(output)
        writer.writerow([*ADDED_COLUMNS, *map(guarded, table.header)])
        for count, (row, cause) in enumerate(rejections, 1):
            cells = next(cells for number, cells in rows if number == row)
            writer.writerow([row, *map(guarded, [cause, *cells])])
            if count <= REJECTIONS_SHOWN:
                log.warning("%s, row %d: %s", table.name, row, cause)
    log.warning("%s: the rejected rows (%s) are in %s", table.name, f"{count:,}", file)
    return file
