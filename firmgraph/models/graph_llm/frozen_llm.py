"""The frozen language model, reading prompts whose graph tokens come from the projector.

The instructions are read once, and a firm once for all its candidates. Rows are padded on the
right, where padding cannot change what is read, and logits are computed only where they are used.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from firmgraph.llm.budget import TokenBudget, budget_for
from firmgraph.llm.causal import check_room, load_model, load_tokenizer, option_token_ids
from firmgraph.llm.prefix_cache import prefix_cache, repeat_for_batch
from firmgraph.models.graph_llm.prompts import NODE, PAIR, Prompt, Segment, chat_frame
from firmgraph.runtime.arrays import Floats

# With fewer prompts than this, a separate pass over their stem costs more than it saves.
WORTH_SHARING = 3
PROJECTED = {"node": NODE, "pair": PAIR}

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
        then: Callable[[list[int], Tensor], Result],
    ) -> Iterator[tuple[list[int], Result]]:
        """Batch by batch: the places of its prompts, and what `then` makes of their scores."""
        by_stem = defaultdict(list)
        for place, prompt in enumerate(prompts):
            by_stem[prompt.prefix.digest].append(place)
        groups = [places for places in by_stem.values() if len(places) >= WORTH_SHARING]
        alone = [i for places in by_stem.values() if len(places) < WORTH_SHARING for i in places]
        opening = len(chat_frame(self.backbone)[0])

        def length(place: int) -> int:
            return opening + len(prompts[place].prefix) + len(prompts[place].suffix)

        def work(places: list[int]) -> Result:
            check_room(self.backbone, length(places[0]))
            return then(places, self._scores([prompts[place] for place in places]))

        for places in (*groups, alone):
            yield from budget.run(places, length, work)

    def embedded(self, pieces: Sequence[Segment]) -> Tensor:
        """The input vectors of each piece, padded on the right."""
        width, table = max(map(len, pieces)), self.model.get_input_embeddings()
        padded = [piece.ids + (0,) * (width - len(piece)) for piece in pieces]
        ids = torch.tensor(padded, device=self.model.device)
        inputs: Tensor = table(ids.clamp(min=0))
        marks = [id_ for piece in pieces for id_ in piece.ids if id_ < 0]
        vectors = [vector for piece in pieces for vector in piece.vectors]
        for name, mark in PROJECTED.items():
            if own := [v for v, its in zip(vectors, marks, strict=True) if its == mark]:
                given = torch.tensor(np.stack(own), device=ids.device)
                tokens = given @ self.projector[f"{name} weight"] + self.projector[f"{name} bias"]
                tokens = (tokens * _token_scale(self.backbone)).to(inputs.dtype)
                inputs = inputs.masked_scatter((ids == mark)[..., None], tokens)
        return inputs

    def yes_over_no(self, states: Tensor) -> Tensor:
        """In float32, since bfloat16 logits are coarse enough to tie."""
        head, sides = self.model.get_output_embeddings(), []
        for ids in _yes_and_no(self.backbone):
            bias = 0 if head.bias is None else head.bias[ids].float()
            sides.append((states.float() @ head.weight[ids].float().T + bias).logsumexp(dim=1))
        return sides[0] - sides[1]

    def _scores(self, prompts: list[Prompt]) -> Tensor:
        """The log-odds of Yes, or the log-probability of a prompt's reply."""
        cache = prefix_cache(self.backbone, chat_frame(self.backbone)[0].ids)
        rows = [prompt.prefix + prompt.suffix for prompt in prompts]
        if len(prompts) > 1 and len({prompt.prefix.digest for prompt in prompts}) == 1:
            cache = self._read([prompts[0].prefix], cache).cache
            rows = [prompt.suffix for prompt in prompts]
        repeat_for_batch(cache, len(rows), self.model.device)
        states = self._read(rows, cache).last_hidden_state
        scores = list(self.yes_over_no(states[range(len(rows)), [len(row) - 1 for row in rows]]))
        for i, (prompt, row) in enumerate(zip(prompts, rows, strict=True)):
            if prompt.reply:
                before = states[i, len(row) - prompt.reply - 1 : len(row) - 1]
                chances = self.model.get_output_embeddings()(before).float().log_softmax(dim=1)
                scores[i] = chances[range(prompt.reply), list(row.ids[-prompt.reply :])].sum()
        return torch.stack(scores)

    def _read(self, pieces: list[Segment], cache: Any) -> Any:
        inputs = self.embedded(pieces)
        return self.model.base_model(inputs_embeds=inputs, cache=cache, use_cache=True)


def scores(backbone: str, projector: Mapping[str, Floats], prompts: Sequence[Prompt]) -> Floats:
    found, budget = np.zeros(len(prompts), np.float32), budget_for(backbone, "reading")
    with torch.no_grad():
        for places, values in FrozenLlm(backbone, projector).run(prompts, budget, lambda _, s: s):
            found[places] = values.cpu().numpy()
    return found


@lru_cache(maxsize=2)
def _token_scale(backbone: str) -> float:
    """The usual size of a word's input, which differs a hundredfold between models."""
    model = load_model(backbone)
    ids = torch.tensor(chat_frame(backbone)[0].ids, device=model.device)
    return float(model.get_input_embeddings()(ids).float().std())


@lru_cache(maxsize=2)
def _yes_and_no(backbone: str) -> list[list[int]]:
    return [option_token_ids(load_tokenizer(backbone), word) for word in ("Yes", "No")]
