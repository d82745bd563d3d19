"""A transformers model on this computer.

The instructions are read once for all prompts and each context once for all its questions, and
an answer is read from one step's logits, so nothing has to be generated.
"""

import copy
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch

from firmgraph.errors import ModelError
from firmgraph.hardware import best_device, fastest_dtype
from firmgraph.llm.backend import LanguageModel, Question, chat
from firmgraph.models.matrices import Floats
from firmgraph.progress import log

# By the gigabytes of GPU memory that each needs.
GPU_MODELS = {22: "Qwen/Qwen3-8B", 11: "Qwen/Qwen3-4B-Instruct-2507"}
SMALL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
BATCH = 8

Tokens = list[int]


class Reading(NamedTuple):
    """What the model has read so far: its attention cache, and which places are not padding."""

    cache: Any
    mask: torch.Tensor


class LocalModel(LanguageModel):
    shares_context = True

    def __init__(self, name: str | None, cache_folder: Path) -> None:
        super().__init__(name or default_model(), "local", cache_folder)

    def has_probabilities(self) -> bool:
        return True

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str | None]]:
        tokenizer, model = load(self.name)
        for batch in _by_length(prompts, BATCH):
            ids, mask = _left_padded([self._tokens(system, p, max_tokens) for p in batch], model)
            with torch.inference_mode():
                generated = model.generate(
                    input_ids=ids,
                    attention_mask=mask,
                    do_sample=False,
                    max_new_tokens=max_tokens,
                    pad_token_id=tokenizer.eos_token_id,
                )
            replies = tokenizer.batch_decode(generated[:, ids.shape[1] :], skip_special_tokens=True)
            yield dict(zip(batch, replies, strict=True))

    def _choose(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats | None]]:
        tokenizer, model = load(self.name)
        options = [[_spellings(tokenizer, option) for option in q.options] for q in questions]
        # Less one token, which may merge with the start of a context.
        opening = _common([self._tokens(system, start, 0) for start in "ab"])[:-1]
        nothing = Reading(None, torch.zeros(1, 0, dtype=torch.long, device=model.device))
        instructions = _read(model, nothing, [opening])[0]
        # Padding inside a prompt is invisible to full attention, but not to a window or a state.
        paddable = not any(instructions.cache.is_sliding + instructions.cache.is_linear)
        for batch in _by_length(contexts, BATCH if paddable else 1):
            prompts = [[self._tokens(system, q.after(c), 1) for q in questions] for c in batch]
            stems = [_common([prompt[:-1] for prompt in own]) for own in prompts]
            reading = Reading(
                copy.deepcopy(instructions.cache), instructions.mask.repeat(len(batch), 1)
            )
            if len(batch) > 1:
                reading.cache.batch_repeat_interleave(len(batch))
            reading = _read(model, reading, [stem[len(opening) :] for stem in stems])[0]
            columns = []
            for i, spellings in enumerate(options):
                tails = [own[i][len(stem) :] for own, stem in zip(prompts, stems, strict=True)]
                logits = _read(model, copy.deepcopy(reading), tails)[1]
                columns += [logits[:, ids].logsumexp(dim=1) for ids in spellings]
            rows = torch.stack(columns, dim=1).cpu().numpy().astype(np.float32)
            yield dict(zip(batch, rows, strict=True))

    def _tokens(self, system: str, user: str, reply_tokens: int) -> Tokens:
        tokenizer, model = load(self.name)
        tokens: Tokens = tokenizer.apply_chat_template(
            chat(system, user), add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
        room = getattr(model.config.get_text_config(), "max_position_embeddings", np.inf)
        if len(tokens) + reply_tokens > room:
            raise ModelError(
                f"A prompt of {len(tokens):,} tokens is over the {room:,} of {self.name}; "
                "set FIRMGRAPH_LLM to a model with a longer context."
            )
        return tokens


def default_model() -> str:
    device, memory = best_device(), 0.0
    if device == "cuda":
        memory = torch.cuda.get_device_properties().total_memory
    elif device == "mps":
        # It is shared with everything else on the computer.
        memory = psutil.virtual_memory().total * 2 / 3
    needed = 1e9 * fastest_dtype(device).itemsize / 2
    return next((name for gb, name in GPU_MODELS.items() if memory >= gb * needed), SMALL_MODEL)


@cache
def load(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer
    from transformers.utils import logging as transformers_logging

    log.info("Loading the language model %s", name)
    transformers_logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    device = best_device()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise ValueError("it is not a chat model")
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=fastest_dtype(device), use_safetensors=True, trust_remote_code=False
        )
        return tokenizer, model.to(device).eval()
    except (OSError, ValueError, torch.OutOfMemoryError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise ModelError(
            f"The language model {name} could not be loaded ({cause}); "
            "set FIRMGRAPH_LLM to another."
        ) from error


def _read(model: Any, before: Reading, rows: list[Tokens]) -> tuple[Reading, torch.Tensor]:
    """Read on, which changes `before`. Also gives each row's logits for its next token."""
    ids, mask = _left_padded(rows, model)
    mask = torch.cat([before.mask, mask], dim=1)
    positions = (mask.cumsum(dim=1) - 1)[:, -ids.shape[1] :]
    with torch.no_grad():
        output = model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            cache=before.cache,
            use_cache=True,
            logits_to_keep=1,
        )
    return Reading(output.cache, mask), output.logits[:, -1].float()


def _left_padded(rows: list[Tokens], model: Any) -> tuple[torch.Tensor, torch.Tensor]:
    width = max(map(len, rows))
    ids = [[0] * (width - len(row)) + row for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(ids, device=model.device), torch.tensor(mask, device=model.device)


def _by_length(texts: list[str], size: int) -> Iterator[list[str]]:
    ordered = sorted(texts, key=lambda text: len(text.encode()))
    return (ordered[start : start + size] for start in range(0, len(ordered), size))


def _common(rows: list[Tokens]) -> Tokens:
    return list(os.path.commonprefix(rows))  # noqa: RUF071


def _spellings(tokenizer: Any, option: str) -> Tokens:
    forms = {space + form for form in (option, option.lower()) for space in ("", " ")}
    lasts = {tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms}
    return sorted(t for t in lasts if tokenizer.decode([t]).strip().lower() == option.lower())
