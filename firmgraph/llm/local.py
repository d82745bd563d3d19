"""A transformers model on this computer.

With a KV cache, the system prompt is processed once for many prompts, and each context once for
all its questions. An answer is read from one step's logits, so nothing has to be generated.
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
    check_context_length,
    load_model,
    load_tokenizer,
    option_token_ids,
)
from firmgraph.llm.defaults import default_model
from firmgraph.llm.prefix_cache import prefix_cache, repeat_for_batch
from firmgraph.runtime.arrays import Floats
from firmgraph.runtime.cluster import parallel_hardware, parallel_map

# Prompts in a chunk. After each chunk the results are cached and the job can be cancelled.
CPU_CHUNK_SIZE = 8
GPU_CHUNK_SIZE = 256


class KvState(NamedTuple):
    """The KV cache of the tokens so far, and their attention mask, which is 0 on padding."""

    cache: Any
    mask: torch.Tensor


class LocalModel(LanguageModel):
    shares_context = True

    def __init__(self, name: str | None, cache_folder: Path) -> None:
        super().__init__(name or default_model(parallel_hardware()).name, "local", cache_folder)

    def has_probabilities(self) -> bool:
        return True

    def _generate(
        self, system: str, prompts: list[str], max_tokens: int
    ) -> Iterator[dict[str, str]]:
        return parallel_map(partial(self._generate_chunk, system, max_tokens), _chunks(prompts))

    def _batch_logits(
        self, system: str, contexts: list[str], questions: Sequence[Question]
    ) -> Iterator[dict[str, Floats]]:
        return parallel_map(partial(self._chunk_logits, system, questions), _chunks(contexts))

    def _generate_chunk(self, system: str, max_tokens: int, prompts: list[str]) -> dict[str, str]:
        tokenizer, model = load_tokenizer(self.name), load_model(self.name)
        tokens = {
            prompt: _prompt_tokens(self.name, system, prompt, max_tokens) for prompt in prompts
        }

        def generate_batch(batch: list[str]) -> list[str]:
            ids, mask = _left_padded([tokens[prompt] for prompt in batch], model)
            with torch.inference_mode():
                generated = model.generate(
                    input_ids=ids,
                    attention_mask=mask,
                    do_sample=False,
                    max_new_tokens=max_tokens,
                    pad_token_id=tokenizer.eos_token_id,
                )
            new_tokens = generated[:, ids.shape[1] :]
            return list(tokenizer.batch_decode(new_tokens, skip_special_tokens=True))

        budget = budget_for(self.name, "generating")
        results = budget.run(
            prompts, lambda prompt: len(tokens[prompt]) + max_tokens, generate_batch
        )
        return {
            prompt: reply
            for batch, replies in results
            for prompt, reply in zip(batch, replies, strict=True)
        }

    def _chunk_logits(
        self, system: str, questions: Sequence[Question], contexts: list[str]
    ) -> dict[str, Floats]:
        tokenizer, model = load_tokenizer(self.name), load_model(self.name)
        option_ids = [
            [option_token_ids(tokenizer, option) for option in question.options]
            for question in questions
        ]
        system_prefix = _system_prefix_tokens(self.name, system)
        system_length = len(system_prefix)
        prompts = {
            context: [
                _prompt_tokens(self.name, system, q.with_context(context), 1) for q in questions
            ]
            for context in contexts
        }

        def score_batch(batch: list[str]) -> Floats:
            # A prefix stops short of the last token, so that each question has one left to run.
            prefixes = [
                _common_prefix([prompt[:-1] for prompt in prompts[context]]) for context in batch
            ]
            cache = prefix_cache(self.name, system_prefix)
            repeat_for_batch(cache, len(batch), model.device)
            mask = torch.ones(len(batch), system_length, dtype=torch.long, device=model.device)
            context_tokens = [prefix[system_length:] for prefix in prefixes]
            after_context = _forward(model, KvState(cache, mask), context_tokens)[0]
            columns = []
            for question, ids_by_option in enumerate(option_ids):
                suffixes = [
                    prompts[context][question][len(prefix) :]
                    for context, prefix in zip(batch, prefixes, strict=True)
                ]
                logits = _forward(model, copy.deepcopy(after_context), suffixes)[1]
                columns += [logits[:, ids].logsumexp(dim=1) for ids in ids_by_option]
            return torch.stack(columns, dim=1).cpu().numpy().astype(np.float32)

        # Full attention ignores padding inside a prompt. Sliding-window and linear attention do
        # not, so such models get a budget of 0, which means one prompt at a time.
        system_cache = prefix_cache(self.name, system_prefix)
        can_pad = not any(system_cache.is_sliding + system_cache.is_linear)
        budget = budget_for(self.name, "reading") if can_pad else TokenBudget(0)
        results = budget.run(contexts, lambda context: max(map(len, prompts[context])), score_batch)
        return {
            context: row
            for batch, rows in results
            for context, row in zip(batch, rows, strict=True)
        }


def _prompt_tokens(name: str, system: str, user: str, reply_tokens: int) -> Tokens:
    """The tokens of the chat, checked to leave room for the reply in the context window."""
    tokenizer = load_tokenizer(name)
    if not tokenizer.chat_template:
        raise ModelError(f"{name} is not a chat model; set FIRMGRAPH_LLM to another.")
    tokens: Tokens = tokenizer.apply_chat_template(
        chat(system, user), add_generation_prompt=True, enable_thinking=False, return_dict=False
    )
    check_context_length(name, len(tokens) + reply_tokens)
    return tokens


def _system_prefix_tokens(name: str, system: str) -> tuple[int, ...]:
    """The tokens that every chat with this system prompt starts with."""
    two_chats = [_prompt_tokens(name, system, user, 0) for user in ("a", "b")]
    # The last shared token is left out, because it may merge with the start of a context.
    return tuple(_common_prefix(two_chats)[:-1])


def _forward(model: Any, state: KvState, rows: list[Tokens]) -> tuple[KvState, torch.Tensor]:
    """Run the model on further tokens, and return the new state and each row's next-token logits.

    The cache in `state` is extended in place.
    """
    ids, mask = _left_padded(rows, model)
    mask = torch.cat([state.mask, mask], dim=1)
    positions = (mask.cumsum(dim=1) - 1)[:, -ids.shape[1] :]
    with torch.no_grad():
        output = model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            cache=state.cache,
            use_cache=True,
            logits_to_keep=1,
        )
    return KvState(output.cache, mask), output.logits[:, -1].float()


def _left_padded(rows: list[Tokens], model: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The token ids and the attention mask of a batch, padded on the left."""
    width = max(map(len, rows))
    ids = [[0] * (width - len(row)) + row for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(ids, device=model.device), torch.tensor(mask, device=model.device)


def _chunks(texts: list[str]) -> list[list[str]]:
    """The texts in chunks of similar length, which need little padding."""
    ordered = sorted(texts, key=lambda text: len(text.encode()))
    size = GPU_CHUNK_SIZE if parallel_hardware().is_gpu else CPU_CHUNK_SIZE
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]


def _common_prefix(rows: list[Tokens]) -> Tokens:
    return list(os.path.commonprefix(rows))  # noqa: RUF071
