"""Messages and progress bars. Both go to standard error: standard output is for results."""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("firmgraph")


def progress(
    label: str, items: Iterable[Any] | None = None, total: int | None = None, unit: str = "it"
) -> "tqdm[Any]":
    """A bar that appears only once the work has taken a second."""
    return tqdm(items, desc=label, total=total, unit=unit, delay=1, mininterval=1, leave=False)
