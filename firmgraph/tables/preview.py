"""The top of a file as it reads, for choosing its columns."""

from contextlib import closing
from itertools import islice
from pathlib import Path

import pandas as pd

from firmgraph.tables.formats import SEPARATORS, sheets

ROWS = 8


def preview(file: Path, encoding: str | None) -> pd.DataFrame:
    """Its header is taken to be the first of its fullest rows."""

    def commonest(lines: list[str]) -> str:
        return max(SEPARATORS, key=lambda separator: sum(separator in line for line in lines))

    with closing(sheets(file, encoding, commonest)) as found:
        for sheet in found:
            if rows := [cells for _, cells in islice(sheet.rows, 30) if any(cells)]:
                header = max(rows, key=lambda cells: len(list(filter(None, cells))))
                body = rows[rows.index(header) + 1 :][:ROWS]
                columns = {name.strip(): i for i, name in enumerate(header) if name.strip()}
                cells = [[row[i] if i < len(row) else "" for i in columns.values()] for row in body]
                return pd.DataFrame(cells, columns=list(columns))
    return pd.DataFrame()
