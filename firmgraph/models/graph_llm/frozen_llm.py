"""Scores prompts with the frozen language model, taking graph tokens from the projector.

The instructions' KV cache is reused for every prompt, and a firm's for all its candidates. Rows are
padded on the right, where causal attention ignores it, and logits are computed only where used.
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

Result = TypeVar("Result")


class FrozenLlm:
    def __init__(self, backbone: str, projector: Mapping[str, Floats]) -> None:
        self.backbone = backbone
        self.model = load_model(backbone)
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
        width = max(map(len, segments))
        padded = [segment.ids + (0,) * (width - len(segment)) for segment in segments]
        ids = torch.tensor(padded, device=self.model.device)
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

    def yes_log_odds(self, states: Tensor) -> Tensor:
        """The log-odds of Yes against No as the next token, from final hidden states.

        It is computed in float32, since bfloat16 logits are coarse enough to tie.
        """
        head = self.model.get_output_embeddings()

        def answer_logit(ids: list[int]) -> Tensor:
            bias = 0 if head.bias is None else head.bias[ids].float()
            return (states.float() @ head.weight[ids].float().T + bias).logsumexp(dim=1)

        yes_ids, no_ids = _yes_and_no(self.backbone)
        return answer_logit(yes_ids) - answer_logit(no_ids)

    def _scores(self, prompts: list[Prompt]) -> Tensor:
        """The log-odds of Yes, or the log-probability of a prompt's reply."""
        cache = prefix_cache(self.backbone, chat_frame(self.backbone)[0].ids)
        rows = [prompt.prefix + prompt.suffix for prompt in prompts]
        if len(prompts) > 1 and len({prompt.prefix.digest for prompt in prompts}) == 1:
            cache = self._forward([prompts[0].prefix], cache).cache
            rows = [prompt.suffix for prompt in prompts]
        repeat_for_batch(cache, len(rows), self.model.device)
        states = self._forward(rows, cache).last_hidden_state
        last_states = states[range(len(rows)), [len(row) - 1 for row in rows]]
        scores = list(self.yes_log_odds(last_states))
        for i, (prompt, row) in enumerate(zip(prompts, rows, strict=True)):
            if prompt.reply:
                predicting_states = states[i, len(row) - prompt.reply - 1 : len(row) - 1]
                logits = self.model.get_output_embeddings()(predicting_states)
                logprobs = logits.float().log_softmax(dim=1)
                scores[i] = logprobs[range(prompt.reply), list(row.ids[-prompt.reply :])].sum()
        return torch.stack(scores)

    def _forward(self, segments: list[Segment], cache: Any) -> Any:
        inputs = self.input_embeddings(segments)
        return self.model.base_model(inputs_embeds=inputs, cache=cache, use_cache=True)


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
def _yes_and_no(backbone: str) -> list[list[int]]:
    """The token ids that spell Yes, and those that spell No."""
    return [option_token_ids(load_tokenizer(backbone), word) for word in ("Yes", "No")]
