"""Dynamic batching: prompts of similar length, as many as the device's memory allows."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TypeVar

from firmgraph.errors import ModelError
from firmgraph.llm.causal import load_model
from firmgraph.runtime.devices import is_out_of_memory, local_hardware
from firmgraph.runtime.hardware import GB, Hardware
from firmgraph.runtime.loaded_models import unloadable
from firmgraph.runtime.progress import log

Item = TypeVar("Item")
Result = TypeVar("Result")
# More than this gains nothing on a CPU.
CPU_TOKENS = 4_096
GPU_TOKENS = 32_768
# The numbers that a token keeps in memory, for each layer and hidden unit. Autograd saves 18 in
# Qwen3-8B and 24 in Qwen3-4B. Without it there are only the KV cache and its copy.
TRAINING_ACTIVATIONS = 24
INFERENCE_ACTIVATIONS = 2
# Left for the encoder and the driver.
RESERVED_BYTES = GB


class TokenBudget:
    """The most padded tokens in one batch. It shrinks whenever memory runs out."""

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
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise ModelError(
                        "The device is out of memory for even one prompt; choose a smaller model."
                    ) from None
                self.tokens = len(batch) // 2 * width
                log.info("Out of memory: going on with batches of %d tokens", self.tokens)
                continue
            yield batch, result
            del pending[: len(batch)]


def starting_tokens(hardware: Hardware, weights: int, units: int, training: bool) -> int:
    """The tokens that fit on a GPU beside a model with so many weights and hidden units in all.

    Waiting for an error would not do: Apple's GPU swaps long before it raises one.
    """
    activations = TRAINING_ACTIVATIONS if training else INFERENCE_ACTIVATIONS
    room = (hardware.memory - RESERVED_BYTES) // hardware.bytes_per_weight - weights
    return min(max(room // (units * activations), 0), GPU_TOKENS)


@unloadable
@cache
def budget_for(model: str, task: str) -> TokenBudget:
    """One budget for each model and task, so that a lowered limit lasts while it is loaded."""
    hardware = local_hardware()
    if not hardware.is_gpu:
        return TokenBudget(CPU_TOKENS)
    loaded = load_model(model)
    config = loaded.config.get_text_config()
    units = config.num_hidden_layers * config.hidden_size
    training = task == "training"
    return TokenBudget(starting_tokens(hardware, loaded.num_parameters(), units, training))
