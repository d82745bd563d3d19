"""The file of a table's rejected rows, which can be corrected and loaded."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from firmgraph.runtime.progress import log
from firmgraph.tables.conventions import READ_AS
from firmgraph.tables.formula_escaping import escape_formula
from firmgraph.tables.reader import Table

REJECTIONS_SHOWN = 10
# They come before the row's own cells. The last is left out if there is nothing to record.
ADDED_COLUMNS = ["rejected_row", "rejected_because", READ_AS]


def write_rejected(
    table: Table,
    rejections: Iterator[tuple[int, str]],
    conventions: Mapping[str, str],
    folder: Path,
    import_id: str,
) -> Path:
    """Writes the rejected rows as they were, with their causes, and returns the file's path."""
    slug = re.sub(r"\W+", "-", Path(table.name).name)[:50].strip("-")
    file = folder / f"{slug}-{import_id}.csv"
    rows = table.rows("Saving rejected rows")
    with file.open("w", encoding="utf-8-sig", newline="") as output, closing(rows):
        writer = csv.writer(output)
        # Rows that are rejected a second time get these cells anew.
        first = len(list(takewhile(ADDED_COLUMNS.__contains__, table.header)))
        read_as = [" ".join(map("=".join, conventions.items()))] if conventions else []
        added = ADDED_COLUMNS[: 2 + len(read_as)]
        writer.writerow([*added, *map(escape_formula, table.header[first:])])
        for count, (row, cause) in enumerate(rejections, 1):
            # Both are in row order, so one pass over the table finds every row.
            cells = next(cells for number, cells in rows if number == row)
            writer.writerow([row, *map(escape_formula, [cause, *read_as, *cells[first:]])])
            if count <= REJECTIONS_SHOWN:
                log.warning("%s, row %d: %s", table.name, row, cause)
    log.warning("%s: the rejected rows (%s) are in %s", table.name, f"{count:,}", file)
    return file


def recorded_conventions(table: Table) -> dict[str, str]:
    """What `write_rejected` was told of the table that these rows came from, if they did."""
    if READ_AS not in table.header:
        return {}
    index = table.header.index(READ_AS)
    with closing(table.rows()) as rows:
        cell = next((row[index] for _, row in rows if index < len(row) and row[index]), "")
    return dict(re.findall(r"(\w+)=(\w+)", cell))
