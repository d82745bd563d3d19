"""One state of the graph as the model sees it: node vectors, the ranker's features, prompts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from firmgraph.domain import Relation, Role
from firmgraph.models.graph_llm import node_vectors
from firmgraph.models.graph_llm.prompts import Prompt, Prompts
from firmgraph.models.graph_llm.recipe import Recipe
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Pairs
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.scorer import Trained
from firmgraph.models.snapshot import Snapshot

# The pair token holds about seventy features, and the ranker's score, which sums them up.
FEATURE_SCALE = 0.03
SCORE_SCALE = 0.5


class View:
    def __init__(
        self,
        recipe: Recipe,
        network: Mapping[str, Any],
        ranker: Trained,
        snapshot: Snapshot,
        likeness: Likeness,
    ) -> None:
        self._recipe = recipe
        self._network = network
        self.ranker = Ranker(ranker, snapshot, likeness)

    @cached_property
    def prompts(self) -> Prompts:
        snapshot = self.ranker.snapshot
        nodes = node_vectors.embed(self._network, snapshot, self.ranker.likeness)
        return Prompts(self._recipe, snapshot, nodes)

    def asking(self, asked: Pairs, role: Role, pair_token: bool = True) -> list[Prompt]:
        """Each row is a firm and its candidate for the role."""
        tokens: Any = [None] * len(asked)
        if pair_token and role.relation is Relation.SUPPLY and not self._recipe.plain:
            tokens = self.ranker.described(asked, role)
            tokens[:, :-1] *= FEATURE_SCALE
            tokens[:, -1] *= SCORE_SCALE
        return [
            self.prompts.pair(firm, candidate, role, token)
            for (firm, candidate), token in zip(asked.tolist(), tokens, strict=True)
        ]
