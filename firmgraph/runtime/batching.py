"""Long work in batches."""

import gc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from firmgraph.runtime.progress import progress

T = TypeVar("T")


def batches(items: Sequence[T], size: int, label: str, unit: str) -> Iterator[Sequence[T]]:
    with progress(label, total=len(items), unit=unit) as bar:
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            yield batch
            bar.update(len(batch))


@contextmanager
def background_writer() -> Iterator[Callable[[Callable[[], object]], None]]:
    """Gives `send`, which waits only for the write before. So the server is kept busy."""
    last: list[Future[object]] = []

    def finish_last() -> None:
        if last:
            last.pop().result()

    def send(write: Callable[[], object]) -> None:
        finish_last()
        last.append(sender.submit(write))

    with ThreadPoolExecutor(1) as sender:
        yield send
        finish_last()


@contextmanager
def infrequent_gc() -> Iterator[None]:
    """Rows and imports make millions of objects and few cycles. Looking for them costs a third."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)
