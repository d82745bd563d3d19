"""A table's records on disk, so that they can be grouped without holding them in memory."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from firmgraph.domain.kinds import Kind

Fields = dict[str, Any]
# A record's kind, the positions of its two mentions, its edge's qualifier, whether the order of its
# ends means nothing, its row number and its fields. One that is no link has zeros for ends.
Staged = tuple[Kind, int, int, str, bool, int, Fields]
# A row's number, the positions of its two mentions and its fields.
LinkRow = tuple[int, int, int, Fields]
# An edge's two firms and its qualifier, and the rows about it.
Group = tuple[tuple[str, str, str], list[LinkRow]]

_KIND_CODES = {kind: code for code, kind in enumerate(Kind)}
_BY_EDGE = """
SELECT iif(unordered, min(x.firm, y.firm), x.firm), iif(unordered, max(x.firm, y.firm), y.firm),
  qualifier, row, a, b, fields
FROM records JOIN firms x ON x.mention = a JOIN firms y ON y.mention = b
WHERE kind = ? ORDER BY 1, 2, 3, 4
"""


class Stage:
    """A temporary SQLite database that sorts and groups a table's records."""

    def __init__(self) -> None:
        # With no name, SQLite keeps a temporary file that goes when the connection does.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE records (kind, a, b, qualifier, unordered, row, fields);"
            "CREATE TABLE firms (mention INTEGER PRIMARY KEY, firm);"
            "CREATE TABLE rejections (row INTEGER PRIMARY KEY, cause)"
        )
        self.rejected = 0

    def close(self) -> None:
        self._db.close()

    def add(self, records: Iterable[Staged]) -> dict[Kind, int]:
        """Stores the records, and returns how many there are of each kind."""
        packed = (
            (
                _KIND_CODES[kind],
                a,
                b,
                rest,
                unordered,
                row,
                marshal.dumps(fields) if fields else b"",
            )
            for kind, a, b, rest, unordered, row, fields in records
        )
        self._db.executemany("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)", packed)
        # GROUP BY would sort every record.
        codes = {code for (code,) in self._db.execute("SELECT DISTINCT kind FROM records")}
        count = "SELECT count(*) FROM records WHERE kind = ?"
        return {
            kind: self._db.execute(count, [code]).fetchone()[0]
            for kind, code in _KIND_CODES.items()
            if code in codes
        }

    def rows(self, kind: Kind) -> Iterator[LinkRow]:
        """The records of one kind, in the table's order."""
        query = "SELECT row, a, b, fields FROM records WHERE kind = ? ORDER BY row"
        for row, a, b, packed in self._db.execute(query, [_KIND_CODES[kind]]):
            yield row, a, b, marshal.loads(packed) if packed else {}

    def groups(self, kind: Kind, firms: Sequence[str | None]) -> Iterator[Group]:
        """The links of one kind by edge, in the order of ids. `firms` has each mention's firm."""
        ids = sorted({firm or "" for firm in firms})
        # Numbers sort faster than ids.
        rank = {id_: place for place, id_ in enumerate(ids)}
        ranks = enumerate(rank[firm or ""] for firm in firms)
        self._db.executemany("INSERT OR REPLACE INTO firms VALUES (?, ?)", ranks)
        cursor = self._db.execute(_BY_EDGE, [_KIND_CODES[kind]])
        edge = None
        rows: list[LinkRow] = []
        for x, y, qualifier, row, a, b, packed in cursor:
            if (key := (ids[x], ids[y], qualifier)) != edge:
                if edge:
                    yield edge, rows
                edge, rows = key, []
            rows.append((row, a, b, marshal.loads(packed) if packed else {}))
        if edge:
            yield edge, rows

    def reject(self, row: int, cause: str) -> None:
        self._db.execute("INSERT INTO rejections VALUES (?, ?)", (row, cause))
        self.rejected += 1

    def rejections(self) -> Iterator[tuple[int, str]]:
        return self._db.execute("SELECT row, cause FROM rejections ORDER BY row")
