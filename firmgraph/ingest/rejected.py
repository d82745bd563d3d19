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
# They come before the row's own cells.
ADDED_COLUMNS = ["rejected_row", "rejected_because", READ_AS]
_ORIGIN = "row"


def write_rejected(
    table: Table,
    import_id: str,
    rejections: Iterator[tuple[int, str]],
    conventions: Mapping[str, str],
    file: Path,
) -> None:
    """Writes the rejected rows as they were, with their causes and how to read them again."""
    rows = table.rows("Saving rejected rows")
    # Rows that are rejected a second time keep their origin, and get the added cells anew.
    earlier = origins(table)
    first = len(list(takewhile(ADDED_COLUMNS.__contains__, table.header)))
    with file.open("w", encoding="utf-8-sig", newline="") as output, closing(rows):
        writer = csv.writer(output)
        writer.writerow([*ADDED_COLUMNS, *map(escape_formula, table.header[first:])])
        for count, (row, cause) in enumerate(rejections, 1):
            # Both are in row order, so one pass over the table finds every row.
            cells = next(cells for number, cells in rows if number == row)
            record = {_ORIGIN: earlier.get(row, f"{import_id}:{row}"), **conventions}
            read_as = " ".join(map("=".join, record.items()))
            writer.writerow([row, *map(escape_formula, [cause, read_as, *cells[first:]])])
            if count <= REJECTIONS_SHOWN:
                log.warning("%s, row %d: %s", table.name, row, cause)
    log.warning("%s: the rejected rows (%s) are in %s", table.name, f"{count:,}", file)


def origins(table: Table) -> dict[int, str]:
    """For each row that was once rejected, by its number: the import and row that it came from."""
    return {number: record[_ORIGIN] for number, record in _records(table) if _ORIGIN in record}


def recorded_conventions(table: Table) -> dict[str, str]:
    """What `write_rejected` was told of the table that these rows came from, if they did."""
    return next((record for _, record in _records(table) if record), {})


def _records(table: Table) -> Iterator[tuple[int, dict[str, str]]]:
    if READ_AS in table.header:
        index = table.header.index(READ_AS)
        for number, row in table.rows():
            yield number, dict(re.findall(r"(\w+)=([\w:]+)", "".join(row[index : index + 1])))
