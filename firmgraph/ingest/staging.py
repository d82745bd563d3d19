"""One table's records and rejections on disk, so that memory does not grow with its rows."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from firmgraph.domain.kinds import Kind

Fields = dict[str, Any]
# What the rows are about, as two ids and a third part; then each row's number and fields.
Group = tuple[tuple[str, str, str], list[tuple[int, Fields]]]


class Stage:
    def __init__(self) -> None:
        # With no name, SQLite keeps a temporary file that goes when the connection does.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE records (kind, a, b, rest, row, fields);"
            "CREATE TABLE rejections (row INTEGER PRIMARY KEY, cause)"
        )
        self.rejected = 0

    def close(self) -> None:
        self._db.close()

    def add(self, records: Iterable[tuple[Kind, str, str, str, int, Fields]]) -> dict[Kind, int]:
        """Gives the number of records of each kind."""
        numbers = {kind: number for number, kind in enumerate(Kind)}
        packed = (
            (numbers[kind], a, b, rest, row, marshal.dumps(fields) if fields else b"")
            for kind, a, b, rest, row, fields in records
        )
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", packed)
        counts = dict(self._db.execute("SELECT kind, count(*) FROM records GROUP BY kind"))
        return {kind: counts[number] for kind, number in numbers.items() if number in counts}

    def groups(self, kind: Kind) -> Iterator[Group]:
        found = self._db.execute(
            "SELECT a, b, rest, row, fields FROM records WHERE kind = ? ORDER BY a, b, rest, row",
            [list(Kind).index(kind)],
        )
        for key, rows in groupby(found, itemgetter(0, 1, 2)):
            yield key, [(row[3], marshal.loads(row[4]) if row[4] else {}) for row in rows]

    def reject(self, row: int, cause: str) -> None:
        self._db.execute("INSERT INTO rejections VALUES (?, ?)", (row, cause))
        self.rejected += 1

    def rejections(self) -> Iterator[tuple[int, str]]:
        return self._db.execute("SELECT row, cause FROM rejections ORDER BY row")
