"""Long work in batches."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from firmgraph.runtime.progress import progress

T = TypeVar("T")
R = TypeVar("R")
# A thread that talks to the server waits this long for the interpreter after each message.
SWITCH_SECONDS = 0.0005


def batches(items: Sequence[T], size: int, label: str, unit: str) -> Iterator[Sequence[T]]:
    """Yield the items `size` at a time, with a progress bar."""
    with progress(label, total=len(items), unit=unit) as bar:
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            yield batch
            bar.update(len(batch))


@contextmanager
def background_writer() -> Iterator[Callable[[Callable[[], object]], None]]:
    """Yield `send`, which runs a write on another thread once the one before has ended.

    The caller prepares the next write meanwhile, so the server is kept busy.
    """
    pending: Future[object] | None = None

    def wait_for_pending() -> None:
        nonlocal pending
        if pending is not None:
            write = pending
            pending = None
            write.result()

    def send(write: Callable[[], object]) -> None:
        nonlocal pending
        wait_for_pending()
        pending = sender.submit(write)

    with _background_thread() as sender:
        yield send
        wait_for_pending()


def read_ahead(items: Iterable[T], read: Callable[[T], R]) -> Iterator[tuple[T, R]]:
    """Yield each item with `read(item)`, which runs on another thread while the next is made."""
    with _background_thread() as reader:
        started = ((item, reader.submit(read, item)) for item in items)
        current = next(started, None)
        while current:
            following = next(started, None)
            yield current[0], current[1].result()
            current = following


@contextmanager
def _background_thread() -> Iterator[ThreadPoolExecutor]:
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with ThreadPoolExecutor(1) as thread:
            yield thread
    finally:
        # Another thread may be inside such a block, and have shortened it first.
        sys.setswitchinterval(max(interval, sys.getswitchinterval()))


@contextmanager
def infrequent_gc() -> Iterator[None]:
    """Run the garbage collector less often inside the block.

    Rows and imports make millions of objects and few cycles. Looking for those cycles costs a third
    of the time.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
