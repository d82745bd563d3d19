"""Messages and progress. Both go to standard error: standard output is for results."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import length_hint
from typing import Any, Self
from weakref import WeakSet

from tqdm import tqdm

log = logging.getLogger("firmgraph")

# Between two updates of a bar where standard error is no terminal.
LOG_SECONDS = 5

# Called with the label, the amount done and the total at every step. Raising stops the work.
ProgressCallback = Callable[[str, int, int | None], None]
progress_callback: ContextVar[ProgressCallback | None] = ContextVar(
    "progress_callback", default=None
)
_bars: WeakSet[Any] = WeakSet()


class Progress:
    """A bar that appears only once the work has taken a while."""

    def __init__(self, label: str, items: Iterable[Any], total: int | None, unit: str) -> None:
        self._label = label
        self._items = items
        self._total = total
        self._done = 0
        # A file keeps every update, and would keep the codes that move the cursor between bars.
        seconds, position = (1, None) if sys.stderr and sys.stderr.isatty() else (LOG_SECONDS, 0)
        self._bar = tqdm(
            desc=label,
            total=total,
            unit=unit,
            delay=seconds,
            mininterval=seconds,
            position=position,
            leave=False,
        )
        _bars.add(self._bar)

    def __enter__(self) -> Self:
        self.update(0)
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def __iter__(self) -> Iterator[Any]:
        with self:
            for item in self._items:
                yield item
                self.update()

    def update(self, amount: int = 1) -> None:
        self._done += amount
        self._bar.update(amount)
        if callback := progress_callback.get():
            callback(self._label, self._done, self._total)


def progress(label: str, items: Any = (), total: int | None = None, unit: str = "it") -> Progress:
    """A progress bar. Iterate over it to get `items`, or enter it and call `update`."""
    return Progress(label, items, total or length_hint(items) or None, unit)


@contextmanager
def uncancellable() -> Iterator[None]:
    """Keep the block's progress from the callback, which is where a job is stopped."""
    token = progress_callback.set(None)
    try:
        yield
    finally:
        progress_callback.reset(token)


@contextmanager
def without_repeats() -> Iterator[None]:
    """Log each of the block's messages once. Other threads' messages are left alone."""
    thread = threading.get_ident()
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        if record.thread != thread:
            return True
        count = len(said)
        said.add(record.getMessage())
        return len(said) > count

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


def close_progress_bars() -> None:
    """Erase every bar that is still shown, such as that of a generator left unfinished."""
    for bar in list(_bars):
        bar.close()
