"""The top of a file as it reads, for choosing its columns."""

from contextlib import closing
from itertools import islice
from pathlib import Path

import pandas as pd

from firmgraph.tables.formats import SEPARATORS, read_sheets

ROWS_SHOWN = 8
ROWS_READ = 30


def preview(file: Path, encoding: str | None) -> pd.DataFrame:
    """The top of the first sheet that is not empty. The first of its fullest rows is the header."""
    with closing(read_sheets(file, encoding, _most_common_separator)) as sheets:
        for sheet in sheets:
            rows = [cells for _, cells in islice(sheet.rows, ROWS_READ) if any(cells)]
            if not rows:
                continue
            header = max(rows, key=lambda cells: len(list(filter(None, cells))))
            body = rows[rows.index(header) + 1 :][:ROWS_SHOWN]
            columns = {name.strip(): i for i, name in enumerate(header) if name.strip()}
            cells = [[row[i] if i < len(row) else "" for i in columns.values()] for row in body]
            return pd.DataFrame(cells, columns=list(columns))
    return pd.DataFrame()


def _most_common_separator(lines: list[str]) -> str:
    return max(SEPARATORS, key=lambda separator: sum(separator in line for line in lines))
