"""Dynamic batching: prompts of similar length, as many as the device's memory allows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TypeVar

import torch

from firmgraph.errors import ModelError
from firmgraph.runtime.devices import best_device
from firmgraph.runtime.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")
# More than this gains nothing on a CPU.
CPU_TOKENS = 4_096
GPU_TOKENS = 32_768


class TokenBudget:
    """The most padded tokens in one batch. It shrinks for good whenever memory runs out."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens

    def run(
        self,
        items: Iterable[Item],
        length: Callable[[Item], int],
        work: Callable[[list[Item]], Result],
    ) -> Iterator[tuple[list[Item], Result]]:
        """Yield each batch with its result. One that runs out of memory is retried at half size."""
        # Longest first, so that a lack of memory shows at once.
        pending = sorted(items, key=length, reverse=True)
        while pending:
            width = length(pending[0])
            batch = pending[: max(self.tokens // width, 1)]
            try:
                result = work(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise ModelError(
                        "The GPU is out of memory for even one prompt; choose a smaller model."
                    ) from None
                self.tokens = len(batch) // 2 * width
                log.info("Out of memory: going on with batches of %d tokens", self.tokens)
                continue
            yield batch, result
            del pending[: len(batch)]


@cache
def budget_for(model: str, task: str) -> TokenBudget:
    """One budget for each model and task, so that a lowered limit lasts for the process."""
    return TokenBudget(CPU_TOKENS if best_device() == "cpu" else GPU_TOKENS)
