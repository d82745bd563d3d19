"""One table's records and rejections on disk, so that memory does not grow with its rows."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from firmgraph.domain.kinds import Kind

Fields = dict[str, Any]
# The rows about one firm or edge. First its key: two ids, and what tells apart several edges
# between them. Then each row's number and fields.
Group = tuple[tuple[str, str, str], list[tuple[int, Fields]]]


class Stage:
    """A temporary SQLite database that sorts and groups a table's records."""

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
        """Stores the records, and returns how many there are of each kind."""
        kind_codes = {kind: code for code, kind in enumerate(Kind)}
        packed = (
            (kind_codes[kind], a, b, rest, row, marshal.dumps(fields) if fields else b"")
            for kind, a, b, rest, row, fields in records
        )
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", packed)
        counts = dict(self._db.execute("SELECT kind, count(*) FROM records GROUP BY kind"))
        return {kind: counts[code] for kind, code in kind_codes.items() if code in counts}

    def groups(self, kind: Kind) -> Iterator[Group]:
        """The records of one kind, grouped by key, in the order of keys and then of rows."""
        cursor = self._db.execute(
            "SELECT a, b, rest, row, fields FROM records WHERE kind = ? ORDER BY a, b, rest, row",
            [list(Kind).index(kind)],
        )
        for key, records in groupby(cursor, itemgetter(0, 1, 2)):
            rows = [
                (row, marshal.loads(packed) if packed else {}) for _, _, _, row, packed in records
            ]
            yield key, rows

    def reject(self, row: int, cause: str) -> None:
        self._db.execute("INSERT INTO rejections VALUES (?, ?)", (row, cause))
        self.rejected += 1

    def rejections(self) -> Iterator[tuple[int, str]]:
        return self._db.execute("SELECT row, cause FROM rejections ORDER BY row")
