"""Loading a causal language model from Hugging Face, frozen, onto the best device."""

from functools import lru_cache
from typing import Any

import torch

from firmgraph.errors import ModelError
from firmgraph.runtime.devices import fastest_dtype, is_out_of_memory, local_hardware
from firmgraph.runtime.loaded_models import unload_models, unloadable
from firmgraph.runtime.progress import log

Tokens = list[int]


@lru_cache(maxsize=4)
def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # Each library on the way from the hub has errors of its own.
        raise _load_error(name, error) from error


# A CPU keeps two models: one for zero-shot prompts and one under the graph-language model.
@unloadable
@lru_cache(maxsize=2)
def load_model(name: str) -> Any:
    """The frozen model, in evaluation mode on the best device.

    transformers picks torch's fused attention wherever the model supports it.
    """
    from transformers import AutoModelForCausalLM
    from transformers.utils import logging as transformers_logging

    log.info("Loading the language model %s", name)
    transformers_logging.disable_progress_bar()
    hardware = local_hardware()
    if hardware.is_gpu:
        # A default model is chosen to fill the GPU, so two do not fit.
        unload_models()
    dtype = torch.bfloat16 if hardware.bfloat16 == "emulated" else fastest_dtype(hardware.device)
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, use_safetensors=True, trust_remote_code=False
        )
        return model.to(hardware.device).eval().requires_grad_(False)
    except Exception as error:
        if is_out_of_memory(error):
            raise ModelError(
                f"The language model {name} does not fit in the free memory of the "
                f"{hardware.name}; end what else uses it, or choose a smaller model."
            ) from error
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
