"""Loading a causal language model from Hugging Face, frozen, onto the best device."""

from functools import lru_cache
from typing import Any

import psutil
import torch

from firmgraph.errors import ModelError
from firmgraph.runtime.devices import best_device, fastest_dtype
from firmgraph.runtime.progress import log

# Default models, largest first, by the gigabytes of GPU memory that each needs at 16 bits.
GPU_MODELS = {22: "Qwen/Qwen3-8B", 11: "Qwen/Qwen3-4B-Instruct-2507"}

Tokens = list[int]


def default_gpu_model() -> str | None:
    """The name of the largest default model that fits this computer's GPU, if any does."""
    device = best_device()
    memory = 0.0
    if device == "cuda":
        memory = torch.cuda.get_device_properties().total_memory
    elif device == "mps":
        # Apple's GPU memory is shared with everything else on the computer.
        memory = psutil.virtual_memory().total * 2 / 3
    bytes_per_listed_gb = 1e9 * fastest_dtype(device).itemsize / 2
    for gigabytes, name in GPU_MODELS.items():
        if memory >= gigabytes * bytes_per_listed_gb:
            return name
    return None


@lru_cache(maxsize=4)
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each library on the way from the hub has errors of its own.
        raise _load_error(name, error) from error


# Room for two models: one for zero-shot prompts and one under the graph-language model.
@lru_cache(maxsize=2)
def load_model(name: str) -> Any:
    """The frozen model, in evaluation mode on the best device.

    transformers picks torch's fused attention wherever the model supports it.
    """
    from transformers import AutoModelForCausalLM
    from transformers.utils import logging as transformers_logging

    log.info("Loading the language model %s", name)
    transformers_logging.disable_progress_bar()
    device = best_device()
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=fastest_dtype(device), use_safetensors=True, trust_remote_code=False
        )
        return model.to(device).eval().requires_grad_(False)
    except Exception as error:
        raise _load_error(name, error) from error


def check_context_length(name: str, tokens: int) -> None:
    """Raise a ModelError if this many tokens exceed the model's context length."""
    config = load_model(name).config.get_text_config()
    context_length = getattr(config, "max_position_embeddings", tokens)
    if tokens > context_length:
        raise ModelError(
            f"A prompt of {tokens:,} tokens is over the {context_length:,} of {name}; "
            "choose a model with a longer context."
        )


def option_token_ids(tokenizer: Any, option: str) -> Tokens:
    """The single tokens that spell the option: as given or in lower case, after a space or not."""
    forms = {space + form for form in (option, option.lower()) for space in ("", " ")}
    last_tokens = {tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms}
    return sorted(t for t in last_tokens if tokenizer.decode([t]).strip().lower() == option.lower())


def _load_error(name: str, error: Exception) -> ModelError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return ModelError(f"The language model {name} could not be loaded ({cause}); choose another.")
