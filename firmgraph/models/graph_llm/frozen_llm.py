"""Scores prompts with the frozen language model, taking graph tokens from the projector.

The instructions' KV cache is reused for every prompt, and a firm's for all its candidates. Rows are
padded on the right, where causal attention ignores it, and logits are computed only where used.
A model with recurrent layers reads each prompt whole, since it updates its cache in place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from firmgraph.llm.budget import TokenBudget, budget_for
from firmgraph.llm.causal import check_context_length, load_model, load_tokenizer, option_token_ids
from firmgraph.llm.prefix_cache import prefix_cache, repeat_for_batch
from firmgraph.models.graph_llm.prompts import NODE, PAIR, Prompt, Segment, chat_frame
from firmgraph.runtime.arrays import Floats

# With fewer prompts than this, a separate pass over their prefix costs more than it saves.
MIN_PROMPTS_TO_SHARE_PREFIX = 3
PLACEHOLDER_IDS = {"node": NODE, "pair": PAIR}
ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}

Result = TypeVar("Result")


class FrozenLlm:
    def __init__(self, backbone: str, projector: Mapping[str, Floats]) -> None:
        self.backbone = backbone
        self.model = load_model(backbone)
        self._text_config = self.model.config.get_text_config()
        layers = set(getattr(self._text_config, "layer_types", None) or ())
        self._has_plain_cache = layers <= ATTENTION_LAYERS
        self.projector = {
            name: torch.tensor(array, device=self.model.device) for name, array in projector.items()
        }

    def run(
        self,
        prompts: Sequence[Prompt],
        budget: TokenBudget,
        process: Callable[[list[int], Tensor], Result],
    ) -> Iterator[tuple[list[int], Result]]:
        """Yields, for each batch, its prompts' indices and `process(indices, scores)`."""
        by_prefix = defaultdict(list)
        for index, prompt in enumerate(prompts):
            by_prefix[prompt.prefix.digest].append(index)
        groups = []
        ungrouped = []
        for indices in by_prefix.values():
            if len(indices) >= MIN_PROMPTS_TO_SHARE_PREFIX:
                groups.append(indices)
            else:
                ungrouped.extend(indices)
        opening, _ = chat_frame(self.backbone)

        def length(index: int) -> int:
            return len(opening) + len(prompts[index].prefix) + len(prompts[index].suffix)

        def run_batch(indices: list[int]) -> Result:
            # The first prompt of a batch is its longest.
            check_context_length(self.backbone, length(indices[0]))
            return process(indices, self._scores([prompts[index] for index in indices]))

        for indices in (*groups, ungrouped):
            yield from budget.run(indices, length, run_batch)

    def input_embeddings(self, segments: Sequence[Segment]) -> Tensor:
        """The segments' input embeddings, right-padded, with projected vectors at placeholders."""
        ids = self._padded_ids(segments)
        inputs: Tensor = self.model.get_input_embeddings()(ids.clamp(min=0))
        vector_ids = [id_ for segment in segments for id_ in segment.ids if id_ < 0]
        vectors = [vector for segment in segments for vector in segment.vectors]
        for kind, placeholder in PLACEHOLDER_IDS.items():
            selected = [v for v, id_ in zip(vectors, vector_ids, strict=True) if id_ == placeholder]
            if selected:
                stacked = torch.tensor(np.stack(selected), device=ids.device)
                tokens = stacked @ self.projector[f"{kind} weight"] + self.projector[f"{kind} bias"]
                tokens = (tokens * _token_scale(self.backbone)).to(inputs.dtype)
                inputs = inputs.masked_scatter((ids == placeholder)[..., None], tokens)
        return inputs

    def model_inputs(self, segments: Sequence[Segment]) -> dict[str, Tensor]:
        """The arguments of a forward pass over these segments."""
        inputs = {"inputs_embeds": self.input_embeddings(segments)}
        # Gemma 3n and 4 also embed each token's id for every layer. A placeholder takes id 0's.
        if getattr(self._text_config, "hidden_size_per_layer_input", 0):
            ids = self._padded_ids(segments).clamp(min=0)
            inputs["per_layer_inputs"] = self.model.get_decoder().get_per_layer_inputs(ids)
        return inputs

    def final_states(self, prompts: Sequence[Prompt]) -> list[Tensor]:
        """Each prompt's last hidden states, for at least the tokens of its suffix."""
        opening, _ = chat_frame(self.backbone)
        rows = [prompt.prefix + prompt.suffix for prompt in prompts]
        cache = None
        if self._has_plain_cache:
            cache = prefix_cache(self.backbone, opening.ids)
            if len(prompts) > 1 and len({prompt.prefix.digest for prompt in prompts}) == 1:
                cache = self._forward([prompts[0].prefix], cache).cache
                rows = [prompt.suffix for prompt in prompts]
            repeat_for_batch(cache, len(rows), self.model.device)
        else:
            rows = [opening + row for row in rows]
        states = self._forward(rows, cache).last_hidden_state
        return [padded[: len(row)] for padded, row in zip(states, rows, strict=True)]

    def logits(self, states: Tensor, ids: list[int] | None = None) -> Tensor:
        """The logits of these tokens, or of all, scaled and capped as the model itself does.

        Those of a few tokens are computed in float32, since bfloat16 is coarse enough to tie.
        """
        head, config = self.model.get_output_embeddings(), self._text_config
        if ids is None:
            logits: Tensor = head(states).float()
        else:
            bias = None if head.bias is None else head.bias[ids].float()
            logits = torch.nn.functional.linear(states.float(), head.weight[ids].float(), bias)
        # Cohere multiplies, Granite divides, and Gemma caps.
        logits = logits * (getattr(config, "logit_scale", None) or 1)
        logits = logits / (getattr(config, "logits_scaling", None) or 1)
        cap = getattr(config, "final_logit_softcapping", None)
        return torch.tanh(logits / cap) * cap if cap else logits

    def _scores(self, prompts: list[Prompt]) -> Tensor:
        """The log-odds of Yes, or the log-probability of a prompt's reply."""
        states = self.final_states(prompts)
        last = torch.stack([row[-1] for row in states])
        yes, no = (self.logits(last, ids).logsumexp(dim=1) for ids in yes_and_no(self.backbone))
        scores = list(yes - no)
        for i, prompt in enumerate(prompts):
            if reply := prompt.reply:
                logprobs = self.logits(states[i][-reply - 1 : -1]).log_softmax(dim=1)
                scores[i] = logprobs[range(reply), list(prompt.suffix.ids[-reply:])].sum()
        return torch.stack(scores)

    def _forward(self, segments: list[Segment], cache: Any) -> Any:
        inputs = self.model_inputs(segments)
        return self.model.base_model(**inputs, cache=cache, use_cache=cache is not None)

    def _padded_ids(self, segments: Sequence[Segment]) -> Tensor:
        width = max(map(len, segments))
        padded = [segment.ids + (0,) * (width - len(segment)) for segment in segments]
        return torch.tensor(padded, device=self.model.device)


def scores(backbone: str, projector: Mapping[str, Floats], prompts: Sequence[Prompt]) -> Floats:
    """For each prompt, the log-odds of Yes, or the log-probability of its reply."""
    result = np.zeros(len(prompts), np.float32)
    budget = budget_for(backbone, "reading")
    with torch.no_grad():
        llm = FrozenLlm(backbone, projector)
        for indices, values in llm.run(prompts, budget, lambda _, values: values):
            result[indices] = values.cpu().numpy()
    return result


@lru_cache(maxsize=2)
def _token_scale(backbone: str) -> float:
    """The standard deviation of token embeddings, which differs a hundredfold between models."""
    model = load_model(backbone)
    ids = torch.tensor(chat_frame(backbone)[0].ids, device=model.device)
    return float(model.get_input_embeddings()(ids).float().std())


@lru_cache(maxsize=2)
def yes_and_no(backbone: str) -> list[list[int]]:
    """The token ids that spell Yes, and those that spell No."""
    return [option_token_ids(load_tokenizer(backbone), word) for word in ("Yes", "No")]
