"""The file of a table's rejected rows, which can be corrected and loaded."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from firmgraph.runtime.progress import log
from firmgraph.tables.formula_escaping import escape_formula
from firmgraph.tables.reader import Table

REJECTIONS_SHOWN = 10
# They come before the row's own cells.
ADDED_COLUMNS = ["rejected_row", "rejected_because"]


def write_rejected(
    table: Table, rejections: Iterator[tuple[int, str]], folder: Path, import_id: str
) -> Path:
    """Writes the rejected rows as they were, with their causes, and returns the file's path."""
    folder.mkdir(parents=True, exist_ok=True)
    slug = re.sub(r"\W+", "-", Path(table.name).name)[:50].strip("-")
    file = folder / f"{slug}-{import_id}.csv"
    rows = table.rows("Saving rejected rows")
    with file.open("w", encoding="utf-8-sig", newline="") as output, closing(rows):
        writer = csv.writer(output)
        writer.writerow([*ADDED_COLUMNS, *map(escape_formula, table.header)])
        for count, (row, cause) in enumerate(rejections, 1):
            # Both are in row order, so one pass over the table finds every row.
            cells = next(cells for number, cells in rows if number == row)
            writer.writerow([row, *map(escape_formula, [cause, *cells])])
            if count <= REJECTIONS_SHOWN:
                log.warning("%s, row %d: %s", table.name, row, cause)
    log.warning("%s: the rejected rows (%s) are in %s", table.name, f"{count:,}", file)
    return file
