"""The local language models that are used unless one is named, by the hardware that runs them."""

from typing import NamedTuple

from firmgraph.runtime.hardware import GB, Hardware


class DefaultModel(NamedTuple):
    name: str
    # Gigabytes in bfloat16: the weights, and the least memory in which to answer and to train.
    weights: float
    to_answer: float
    to_train: float

    def memory_needed(self, hardware: Hardware, training: bool = False) -> float:
        """In bytes, with one prompt at a time."""
        return (self.to_train if training else self.to_answer) * GB * hardware.bytes_per_weight / 2

    def fits(self, hardware: Hardware, training: bool = False) -> bool:
        return self.memory_needed(hardware, training) <= hardware.memory


# Largest first. Training keeps 4 to 5 MB for each token of a prompt, which has up to about 650.
GPU_MODELS = (
    DefaultModel("Qwen/Qwen3-8B", 16.4, 22, 22),
    DefaultModel("Qwen/Qwen3-4B-Instruct-2507", 8.1, 11, 12),
)
# For a CPU, and for a GPU that has room for none of those.
SMALL_MODEL = DefaultModel("HuggingFaceTB/SmolLM2-1.7B-Instruct", 3.4, 4.2, 6)
SMALL_BACKBONE = DefaultModel("HuggingFaceTB/SmolLM2-135M-Instruct", 0.27, 1, 1.5)


def default_model(hardware: Hardware) -> DefaultModel:
    """The model that answers prompts."""
    return _largest_gpu_model(hardware, training=False) or SMALL_MODEL


def default_backbone(hardware: Hardware) -> DefaultModel:
    """The model that the graph-language model is trained through."""
    return _largest_gpu_model(hardware, training=True) or SMALL_BACKBONE


def _largest_gpu_model(hardware: Hardware, training: bool) -> DefaultModel | None:
    fitting = (model for model in GPU_MODELS if hardware.is_gpu and model.fits(hardware, training))
    return next(fitting, None)
