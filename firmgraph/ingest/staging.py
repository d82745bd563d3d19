"""A table's records, kept so that millions can be grouped: numbers in arrays, fields on disk."""

import marshal
import mmap
import sys
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any

import numpy as np

from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.runtime.arrays import Indices

Fields = dict[str, Any]
# A record's kind, the positions of its two mentions, its edge's qualifier, whether the order of its
# ends means nothing, its row number and its fields. One that is no link has zeros for ends.
Staged = tuple[Kind, int, int, str, bool, int, Fields]
# A row's number, the positions of its two mentions and its fields.
LinkRow = tuple[int, int, int, Fields]
# An edge's two firms and its qualifier, and the rows about it.
Group = tuple[tuple[str, str, str], list[LinkRow]]

BATCH = 2_000
_KIND_CODES = {kind: code for code, kind in enumerate(Kind)}
# `offset` and `size` are of the record's fields in the file.
_RECORD = np.dtype(
    [("kind", "i1"), ("unordered", "?"), ("offset", "i8")]
    + [(name, "i4") for name in ("a", "b", "qualifier", "row", "size")]
)


class Stage:
    """Sorts and groups a table's records, and keeps the causes of its rejections."""

    def __init__(self) -> None:
        self._records = np.empty(0, _RECORD)
        self._qualifiers: defaultdict[str, int] = defaultdict(count().__next__)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._causes: dict[int, str] = {}

    @property
    def rejected(self) -> int:
        return len(self._causes)

    def close(self) -> None:
        self._file.close()

    def add(self, records: Iterable[Staged]) -> dict[Kind, int]:
        """Stores the records, and returns how many there are of each kind."""
        parts, remaining = [self._records], iter(records)
        while batch := list(islice(remaining, BATCH)):
            parts.append(self._packed(batch))
        self._records = np.concatenate(parts)
        counts = np.bincount(self._records["kind"], minlength=len(Kind)).tolist()
        return {kind: total for kind, total in zip(Kind, counts, strict=True) if total}

    def rows(self, kind: Kind) -> Iterator[LinkRow]:
        """The records of one kind, in the table's order."""
        chosen = self._of_kind(kind)
        return self._unpacked(chosen[np.argsort(self._records["row"][chosen], kind="stable")])

    def groups(self, kind: Kind, firms: Sequence[str | None]) -> Iterator[Group]:
        """The links of one kind by edge, in the order of ids. `firms` has each mention's firm."""
        chosen, records = self._of_kind(kind), self._records
        ids, ranks = _ranked([firm or "" for firm in firms])
        qualifiers, qualifier_ranks = _ranked(list(self._qualifiers))
        x, y = ranks[records["a"][chosen]], ranks[records["b"][chosen]]
        is_turned = records["unordered"][chosen] & (y < x)
        x, y = np.where(is_turned, y, x), np.where(is_turned, x, y)
        qualifier = qualifier_ranks[records["qualifier"][chosen]]
        order = np.lexsort((records["row"][chosen], qualifier, y, x))
        columns = (_looked_up(ids, x[order]), _looked_up(ids, y[order]))
        keys = zip(*columns, _looked_up(qualifiers, qualifier[order]), strict=True)
        edge = None
        rows: list[LinkRow] = []
        for key, row in zip(keys, self._unpacked(chosen[order]), strict=True):
            if key == edge:
                rows.append(row)
                continue
            if edge:
                yield edge, rows
            edge, rows = key, [row]
        if edge:
            yield edge, rows

    def reject(self, row: int, cause: str) -> None:
        self._causes[row] = sys.intern(cause)

    def rejections(self) -> Iterator[tuple[int, str]]:
        return ((row, self._causes[row]) for row in sorted(self._causes))

    def _of_kind(self, kind: Kind) -> Indices:
        return np.flatnonzero(self._records["kind"] == _KIND_CODES[kind])

    def _packed(self, batch: list[Staged]) -> np.ndarray:
        part = np.zeros(len(batch), _RECORD)
        kinds, part["a"], part["b"], qualifiers, part["unordered"], part["row"], fields = zip(
            *batch, strict=True
        )
        part["kind"] = list(map(_KIND_CODES.__getitem__, kinds))
        part["qualifier"] = list(map(self._qualifiers.__getitem__, qualifiers))
        if any(fields):
            packed = list(map(marshal.dumps, fields))
            part["size"] = list(map(len, packed))
            part["offset"] = self._file.tell() + part["size"].cumsum(dtype=np.int64) - part["size"]
            self._append(b"".join(packed))
        return part

    def _append(self, data: bytes) -> None:
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"The temporary folder could not be used ({error.strerror}); "
                "free some space or set TMPDIR, and load the files again."
            ) from error

    def _unpacked(self, chosen: Indices) -> Iterator[LinkRow]:
        # An empty file cannot be mapped.
        data = (
            mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) if self._file.tell() else b""
        )
        for start in range(0, len(chosen), BATCH):
            part = self._records[chosen[start : start + BATCH]]
            spans = zip(part["offset"].tolist(), part["size"].tolist(), strict=True)
            fields = [marshal.loads(data[at : at + size]) if size else {} for at, size in spans]
            yield from zip(
                *(part[name].tolist() for name in ("row", "a", "b")), fields, strict=True
            )


def _ranked(texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct texts in order, and each text's place among them. Numbers sort faster."""
    distinct = sorted(set(texts))
    places = {text: place for place, text in enumerate(distinct)}
    return np.array(distinct, object), np.array([places[text] for text in texts], np.int32)


def _looked_up(texts: np.ndarray, places: np.ndarray) -> Iterator[str]:
    starts = range(0, len(places), BATCH)
    return chain.from_iterable(texts[places[start : start + BATCH]].tolist() for start in starts)
