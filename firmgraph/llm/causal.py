"""Loading a causal language model from Hugging Face, frozen, onto the best device."""

from functools import lru_cache
from typing import Any

import psutil
import torch

from firmgraph.errors import ModelError
from firmgraph.runtime.devices import best_device, fastest_dtype
from firmgraph.runtime.progress import log

# By the gigabytes of GPU memory that each needs.
GPU_MODELS = {22: "Qwen/Qwen3-8B", 11: "Qwen/Qwen3-4B-Instruct-2507"}

Tokens = list[int]


def gpu_model() -> str | None:
    """The largest default that fits this computer's GPU."""
    device, memory = best_device(), 0.0
    if device == "cuda":
        memory = torch.cuda.get_device_properties().total_memory
    elif device == "mps":
        # It is shared with everything else on the computer.
        memory = psutil.virtual_memory().total * 2 / 3
    needed = 1e9 * fastest_dtype(device).itemsize / 2
    return next((name for gb, name in GPU_MODELS.items() if memory >= gb * needed), None)


@lru_cache(maxsize=4)
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each library on the way from the hub has errors of its own.
        raise _not_loaded(name, error) from error


# One for zero-shot prompts and one under the graph-language model.
@lru_cache(maxsize=2)
def load_model(name: str) -> Any:
    """transformers picks torch's fused attention wherever the model supports it."""
    from transformers import AutoModelForCausalLM
    from transformers.utils import logging as transformers_logging

    log.info("Loading the language model %s", name)
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    device = best_device()
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=fastest_dtype(device), use_safetensors=True, trust_remote_code=False
        )
        return model.to(device).eval().requires_grad_(False)
    except Exception as error:
        raise _not_loaded(name, error) from error


def check_room(name: str, tokens: int) -> None:
    room = getattr(load_model(name).config.get_text_config(), "max_position_embeddings", tokens)
    if tokens > room:
        raise ModelError(
            f"A prompt of {tokens:,} tokens is over the {room:,} of {name}; "
            "choose a model with a longer context."
        )


def option_token_ids(tokenizer: Any, option: str) -> Tokens:
    """The tokens that each spell this whole word."""
    forms = {space + form for form in (option, option.lower()) for space in ("", " ")}
    lasts = {tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms}
    return sorted(t for t in lasts if tokenizer.decode([t]).strip().lower() == option.lower())


def _not_loaded(name: str, error: Exception) -> ModelError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return ModelError(f"The language model {name} could not be loaded ({cause}); choose another.")
