"""Results that are costly to compute, kept on disk as they arrive. Their inputs are not kept."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from firmgraph.errors import ModelError


def disk_cached(
    file: Path,
    scope: str,
    texts: Sequence[str],
    compute: Callable[[list[str]], Iterable[Mapping[str, bytes | None]]],
    keep: Callable[[bytes], bool] = lambda _: True,
) -> list[bytes]:
    """The result for each text, from an SQLite cache that is keyed by `scope` and the text.

    `compute` gets the texts that have no result yet, and yields results a batch at a time. A result
    of None is a failure: it reads as empty, and is tried again next time. A result that fails
    `keep` is returned but not stored, and a stored one that fails it is computed again.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    keys = {text: hashlib.sha256(f"{scope}\0{text}".encode()).digest() for text in texts}
    try:
        with closing(sqlite3.connect(file, timeout=60)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)")
            results: dict[bytes, bytes] = {}
            for key in keys.values():
                results.update(db.execute("SELECT key, value FROM results WHERE key = ?", (key,)))
            results = {key: value for key, value in results.items() if keep(value)}
            missing = [text for text, key in keys.items() if key not in results]
            batches = compute(missing) if missing else ()
            for batch in batches:
                computed = {keys[text]: value for text, value in batch.items() if value is not None}
                kept = [(key, value) for key, value in computed.items() if keep(value)]
                with db:
                    db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", kept)
                results.update(computed)
    except sqlite3.Error as error:
        raise ModelError(
            f"The cache {file} cannot be used ({error}); it is safe to delete."
        ) from error
    return [results.get(keys[text], b"") for text in texts]
