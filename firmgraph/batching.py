"""Long sequences in slices, with progress."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from firmgraph.progress import progress

T = TypeVar("T")


def batches(items: Sequence[T], size: int, label: str, unit: str) -> Iterator[Sequence[T]]:
    with progress(label, total=len(items), unit=unit) as bar:
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            yield batch
            bar.update(len(batch))
