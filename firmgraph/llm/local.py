"""A transformers model on this computer.

The instructions are read once for many prompts and each context once for all its questions, and
an answer is read from one step's logits, so nothing has to be generated.
"""

import copy
import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from firmgraph.errors import ModelError
from firmgraph.llm.backend import LanguageModel, Question, chat
from firmgraph.llm.budget import TokenBudget, budget_for
from firmgraph.llm.causal import (
    Tokens,
    check_room,
    gpu_model,
    load_model,
    load_tokenizer,
    option_token_ids,
)
from firmgraph.llm.prefix_cache import prefix_cache, repeat_for_batch
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.cluster import parallel_map
from firmgraph.runtime.devices import best_device

SMALL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# How many prompts are answered between two saves, and two chances to cancel.
CPU_PART = 8
GPU_PART = 256


class Reading(NamedTuple):
    """What the model has read so far: its attention cache, and which places are not padding."""

    cache: Any
    mask: torch.Tensor


class LocalModel(LanguageModel):
    shares_context = True

    def __init__(self, name: str | None, cache_folder: Path) -> None:
        super().__init__(name or gpu_model() or SMALL_MODEL, "local", cache_folder)

    def has_probabilities(self) -> bool:
        return True

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str]]:
        return parallel_map(partial(self._replies, system, max_tokens), _parts(prompts))

    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats]]:
        return parallel_map(partial(self._option_logits, system, questions), _parts(contexts))

    def _replies(self, system: str, max_tokens: int, prompts: list[str]) -> dict[str, str]:
        tokenizer, model = load_tokenizer(self.name), load_model(self.name)
        tokens = {prompt: _tokens(self.name, system, prompt, max_tokens) for prompt in prompts}

        def reply(batch: list[str]) -> list[str]:
            ids, mask = _left_padded([tokens[prompt] for prompt in batch], model)
            with torch.inference_mode():
                generated = model.generate(
                    input_ids=ids,
                    attention_mask=mask,
                    do_sample=False,
                    max_new_tokens=max_tokens,
                    pad_token_id=tokenizer.eos_token_id,
                )
            new = generated[:, ids.shape[1] :]
            return list(tokenizer.batch_decode(new, skip_special_tokens=True))

        budget = budget_for(self.name, "generating")
        done = budget.run(prompts, lambda prompt: len(tokens[prompt]) + max_tokens, reply)
        return {p: r for batch, replies in done for p, r in zip(batch, replies, strict=True)}

    def _option_logits(
        self, system: str, questions: Sequence[Question], contexts: list[str]
    ) -> dict[str, Floats]:
        tokenizer, model = load_tokenizer(self.name), load_model(self.name)
        options = [[option_token_ids(tokenizer, option) for option in q.options] for q in questions]
        instructions = _instruction_tokens(self.name, system)
        opening = len(instructions)
        prompts = {
            c: [_tokens(self.name, system, q.after(c), 1) for q in questions] for c in contexts
        }

        def answer(batch: list[str]) -> Floats:
            stems = [_common([prompt[:-1] for prompt in prompts[context]]) for context in batch]
            cache = prefix_cache(self.name, instructions)
            repeat_for_batch(cache, len(batch), model.device)
            mask = torch.ones(len(batch), opening, dtype=torch.long, device=model.device)
            reading = Reading(cache, mask)
            reading = _read(model, reading, [stem[opening:] for stem in stems])[0]
            columns = []
            for i, words in enumerate(options):
                tails = [prompts[c][i][len(stem) :] for c, stem in zip(batch, stems, strict=True)]
                logits = _read(model, copy.deepcopy(reading), tails)[1]
                columns += [logits[:, ids].logsumexp(dim=1) for ids in words]
            return torch.stack(columns, dim=1).cpu().numpy().astype(np.float32)

        # Padding inside a prompt is invisible to full attention, but not to a window or a state.
        layers = prefix_cache(self.name, instructions)
        paddable = not any(layers.is_sliding + layers.is_linear)
        budget = budget_for(self.name, "reading") if paddable else TokenBudget(0)
        done = budget.run(contexts, lambda context: max(map(len, prompts[context])), answer)
        return {c: row for batch, rows in done for c, row in zip(batch, rows, strict=True)}


def _tokens(name: str, system: str, user: str, reply_tokens: int) -> Tokens:
    tokenizer = load_tokenizer(name)
    if not tokenizer.chat_template:
        raise ModelError(f"{name} is not a chat model; set FIRMGRAPH_LLM to another.")
    tokens: Tokens = tokenizer.apply_chat_template(
        chat(system, user), add_generation_prompt=True, enable_thinking=False, return_dict=False
    )
    check_room(name, len(tokens) + reply_tokens)
    return tokens


def _instruction_tokens(name: str, system: str) -> tuple[int, ...]:
    """The tokens that every prompt with these instructions starts with."""
    # Less one token, which may merge with the start of a context.
    return tuple(_common([_tokens(name, system, start, 0) for start in "ab"])[:-1])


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


def _parts(texts: list[str]) -> list[list[str]]:
    ordered = sorted(texts, key=lambda text: len(text.encode()))
    size = CPU_PART if best_device() == "cpu" else GPU_PART
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def _common(rows: list[Tokens]) -> Tokens:
    return list(os.path.commonprefix(rows))  # noqa: RUF071
