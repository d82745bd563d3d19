"""Array work on every core."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Part = TypeVar("Part")
Result = TypeVar("Result")

# Each thread holds a block's arrays, and more than this many mostly wait for the GIL.
MAX_THREADS = 8


def thread_map(work: Callable[[Part], Result], parts: Sequence[Part]) -> Iterator[Result]:
    """The result of `work` for each part, in order, from a thread pool with one-thread BLAS."""
    if len(parts) < 2:
        yield from map(work, parts)
        return
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, parts)
