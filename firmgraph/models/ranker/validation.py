"""Measures models on the links that training hid, by ranking just as `partners` does."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from firmgraph.models.core.masking import MaskingRound
from firmgraph.models.core.scorer import Scorer
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.linalg.matrices import blocks
from firmgraph.runtime.progress import progress

TOP_K = 10
# Fewer hidden links than the first say nothing, and more than the second add little.
MIN_HIDDEN_LINKS = 30
ENOUGH_HIDDEN_LINKS = 2000


class Validation(NamedTuple):
    # Each model's plain recall@10.
    recalls: dict[str, float]
    hidden_links: int


def validate(
    models: Mapping[str, Callable[[Snapshot], Scorer]],
    rounds: Sequence[Callable[[], MaskingRound]],
) -> Validation | None:
    """The share of firms' hidden links that stand in their own top ten. None if too few are."""
    found = dict.fromkeys(models, 0)
    asked = 0
    distinct: set[tuple[int, ...]] = set()
    for make_round in progress("Measuring on hidden links", rounds, unit="round"):
        masking = make_round()
        scorers = {name: make(masking.seen) for name, make in models.items()}
        for role in masking.relation.roles:
            hidden = masking.hidden_links(role)
            distinct |= set(map(tuple, np.sort(hidden, axis=1).tolist()))
            asked += len(hidden)
            for firms in blocks(np.unique(hidden[:, 0]), len(masking.seen)):
                for name, scorer in scorers.items():
                    top = scorer.top_k(firms, role, TOP_K)
                    offered = as_pairs(top.firms, top.candidates, role)
                    found[name] += int(masking.full.has_link(role.relation, offered).sum())
        if len(distinct) >= ENOUGH_HIDDEN_LINKS:
            break
    if len(distinct) < MIN_HIDDEN_LINKS:
        return None
    return Validation({name: count / asked for name, count in found.items()}, len(distinct))
