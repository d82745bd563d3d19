"""An HTTP session whose replies are kept on disk, and whose requests keep to a rate limit."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from requests_cache import CachedSession
from requests_ratelimiter import LimiterAdapter

from firmgraph.errors import SourceError


@contextmanager
def cached_session(file: Path, limiter: LimiterAdapter, **options: Any) -> Iterator[CachedSession]:
    """`options` are those of `CachedSession`, such as when a reply expires."""
    try:
        with CachedSession(str(file), serializer="json", **options) as session:
            session.cache.delete(expired=True)
            # The adapter sees only the requests that the cache cannot answer.
            session.mount("https://", limiter)
            session.mount("http://", limiter)
            yield session
    except (sqlite3.Error, PermissionError) as error:
        raise SourceError(
            f"The cache {file} cannot be used ({error}); it is safe to delete."
        ) from error
