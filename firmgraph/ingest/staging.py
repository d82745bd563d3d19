"""A table's records on disk, so that they can be grouped without holding them in memory."""

import marshal
import mmap
import sqlite3
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, count, islice
from typing import IO, Any

import numpy as np

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError

Fields = dict[str, Any]
# A record's kind, the positions of its two mentions, its edge's qualifier, whether the order of its
# ends means nothing, its row number and its fields. One that is no link has zeros for ends.
Staged = tuple[Kind, int, int, str, bool, int, Fields]
# A row's number, the positions of its two mentions and its fields.
LinkRow = tuple[int, int, int, Fields]
# An edge's two firms and its qualifier, and the rows about it.
Group = tuple[tuple[str, str, str], list[LinkRow]]

BATCH = 2_000
SORTED_AT_ONCE = 2_000_000
_KIND_CODES = {kind: code for code, kind in enumerate(Kind)}
# `offset` and `size` are of the record's fields, in their own file.
_RECORD = np.dtype(
    [("kind", "i1"), ("unordered", "?"), ("offset", "i8")]
    + [(name, "i4") for name in ("a", "b", "qualifier", "row", "size")]
)


class Stage:
    """Temporary files that sort and group a table's records, and keep its rejections."""

    def __init__(self) -> None:
        files = ExitStack()
        self._close = weakref.finalize(self, files.close)
        self._records, self._fields = (
            files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            for _ in range(2)
        )
        # With no name, SQLite keeps a temporary file that goes when the connection does.
        self._db = files.enter_context(closing(sqlite3.connect("", check_same_thread=False)))
        self._db.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE rejections (row INTEGER PRIMARY KEY, cause)"
        )
        self._qualifiers: defaultdict[str, int] = defaultdict(count().__next__)
        self.rejected = 0

    def close(self) -> None:
        self._close()

    def add(self, records: Iterable[Staged]) -> dict[Kind, int]:
        """Stores the records, and returns how many there are of each kind."""
        counts, remaining = np.zeros(len(Kind), int), iter(records)
        while batch := list(islice(remaining, BATCH)):
            part, fields = self._packed(batch)
            counts += np.bincount(part["kind"], minlength=len(Kind))
            with _disk_errors():
                for file, data in ((self._records, part.tobytes()), (self._fields, fields)):
                    file.write(data)
                    file.flush()
        return {kind: total for kind, total in zip(Kind, counts.tolist(), strict=True) if total}

    def rows(self, kind: Kind) -> Iterator[LinkRow]:
        """The records of one kind, in the table's order."""
        records = np.concatenate([np.empty(0, _RECORD), *self._chunks(kind)])
        return self._unpacked(records[records["row"].argsort(kind="stable")])

    def groups(self, kind: Kind, firms: Sequence[str | None]) -> Iterator[Group]:
        """The links of one kind by edge, in the order of ids. `firms` has each mention's firm."""
        ids, ranks = _ranked([firm or "" for firm in firms])
        qualifiers, qualifier_ranks = _ranked(list(self._qualifiers))
        for records in self._by_first_firm(kind, ranks):
            (x, y), qualifier = _ends(records, ranks), qualifier_ranks[records["qualifier"]]
            order = np.lexsort((records["row"], qualifier, y, x))
            texts = map(_looked_up, (ids, ids, qualifiers), (x[order], y[order], qualifier[order]))
            edge = None
            rows: list[LinkRow] = []
            for a, b, text, row in zip(*texts, self._unpacked(records[order]), strict=True):
                if (key := (a, b, text)) != edge:
                    if edge:
                        yield edge, rows
                    edge, rows = key, []
                rows.append(row)
            if edge:
                yield edge, rows

    def reject(self, row: int, cause: str) -> None:
        with _disk_errors():
            self._db.execute("INSERT INTO rejections VALUES (?, ?)", (row, cause))
        self.rejected += 1

    def rejections(self) -> Iterator[tuple[int, str]]:
        return self._db.execute("SELECT row, cause FROM rejections ORDER BY row")

    def _chunks(self, kind: Kind) -> Iterator[np.ndarray]:
        records = np.frombuffer(_mapped(self._records), _RECORD)
        for start in range(0, len(records), SORTED_AT_ONCE):
            chunk = records[start : start + SORTED_AT_ONCE]
            yield chunk[chunk["kind"] == _KIND_CODES[kind]]

    def _by_first_firm(self, kind: Kind, ranks: np.ndarray) -> Iterator[np.ndarray]:
        """The links in parts that fit in memory. Each has those of the next first firms."""
        counts = np.zeros(len(ranks), int)
        for chunk in self._chunks(kind):
            counts += np.bincount(_ends(chunk, ranks)[0], minlength=len(ranks))
        parts = counts.cumsum() // SORTED_AT_ONCE
        for part in np.unique(parts[counts > 0]):
            yield np.concatenate([c[parts[_ends(c, ranks)[0]] == part] for c in self._chunks(kind)])

    def _packed(self, batch: list[Staged]) -> tuple[np.ndarray, bytes]:
        kinds, a, b, qualifiers, unordered, rows, fields = zip(*batch, strict=True)
        part = np.zeros(len(batch), _RECORD)
        part["a"], part["b"], part["unordered"], part["row"] = a, b, unordered, rows
        part["kind"] = list(map(_KIND_CODES.__getitem__, kinds))
        part["qualifier"] = list(map(self._qualifiers.__getitem__, qualifiers))
        if not any(fields):
            return part, b""
        packed = list(map(marshal.dumps, fields))
        part["size"] = list(map(len, packed))
        part["offset"] = self._fields.tell() + part["size"].cumsum(dtype=np.int64) - part["size"]
        return part, b"".join(packed)

    def _unpacked(self, records: np.ndarray) -> Iterator[LinkRow]:
        data = _mapped(self._fields)
        for start in range(0, len(records), BATCH):
            part = records[start : start + BATCH]
            row, a, b, *spans = (part[n].tolist() for n in ("row", "a", "b", "offset", "size"))
            fields: list[Fields] = [
                marshal.loads(data[offset : offset + size]) if size else {}
                for offset, size in zip(*spans, strict=True)
            ]
            yield from zip(row, a, b, fields, strict=True)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        advice = "free some space or set TMPDIR, and load the files again"
        raise InputError(f"The temporary folder could not be used ({error}); {advice}.") from error


def _mapped(file: IO[bytes]) -> mmap.mmap | bytes:
    # An empty file cannot be mapped.
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""


def _ends(records: np.ndarray, ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks of each link's firms. Where their order means nothing, the lower comes first."""
    x, y = ranks[records["a"]], ranks[records["b"]]
    is_turned = records["unordered"] & (y < x)
    return np.where(is_turned, y, x), np.where(is_turned, x, y)


def _ranked(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct texts in order, and each text's place among them. Numbers sort faster."""
    distinct = sorted(set(texts))
    places = {text: place for place, text in enumerate(distinct)}
    return np.array(distinct, object), np.array([places[text] for text in texts], np.int32)


def _looked_up(texts: np.ndarray, places: np.ndarray) -> Iterator[str]:
    starts = range(0, len(places), BATCH)
    return chain.from_iterable(texts[places[start : start + BATCH]].tolist() for start in starts)
