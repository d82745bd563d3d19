"""One state of the graph as the model sees it: node vectors, the ranker's features, prompts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.graph_llm import node_vectors
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.prompts import Prompt, Prompts
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Pairs

# The pair token has about a hundred features and the ranker's score, which summarises them.
FEATURE_SCALE = 0.03
SCORE_SCALE = 0.5


class GraphContext:
    def __init__(
        self,
        config: Config,
        network: Mapping[str, Any],
        ranker: FittedModel,
        snapshot: Snapshot,
        similarity: SimilarityIndex,
    ) -> None:
        self._config = config
        self._network = network
        self.ranker = Ranker(ranker, snapshot, similarity)

    @cached_property
    def prompts(self) -> Prompts:
        snapshot = self.ranker.snapshot
        nodes = node_vectors.embed(self._network, snapshot, self.ranker.similarity)
        return Prompts(self._config, snapshot, nodes)

    def pair_prompts(self, pairs: Pairs, role: Role, pair_token: bool = True) -> list[Prompt]:
        """A prompt for each (firm, candidate), asking whether the candidate has the role."""
        tokens: Any = [None] * len(pairs)
        if pair_token and role.relation is Relation.SUPPLY and not self._config.plain:
            tokens = self.ranker.pair_features(pairs, role)
            tokens[:, :-1] *= FEATURE_SCALE
            tokens[:, -1] *= SCORE_SCALE
        return [
            self.prompts.pair(firm, candidate, role, token)
            for (firm, candidate), token in zip(pairs.tolist(), tokens, strict=True)
        ]
