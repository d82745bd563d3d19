"""One state of the graph as the model sees it: node vectors, the ranker's features, prompts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.scorer import FittedModel
from firmgraph.models.core.snapshot import Snapshot, canonical, random_pairs
from firmgraph.models.graph_llm.config import Config
from firmgraph.models.graph_llm.node_vectors import RANDOM_PAIRS, NodeVectors
from firmgraph.models.graph_llm.prompts import Prompt, Prompts
from firmgraph.models.ranker.model import Ranker
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs

# The pair token has about a hundred features and the ranker's score, which summarises them.
FEATURE_SCALE = 0.03
SCORE_SCALE = 0.5
# How many standard deviations above a random pair's cosine the score of competitors is zero.
COSINE_THRESHOLD = 1.5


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
        nodes = NodeVectors(self._network, snapshot, self.ranker.similarity)
        has_affinities = self._config.affinities and not self._config.plain
        affinities = nodes.affinities if has_affinities else None
        return Prompts(self._config, snapshot, nodes.vectors, affinities)

    def pair_prompts(self, pairs: Pairs, role: Role, pair_token: bool = True) -> list[Prompt]:
        """A prompt for each (firm, candidate), asking whether the candidate has the role."""
        tokens: Any = [None] * len(pairs)
        if pair_token and self._config.pair_token and not self._config.plain:
            is_supply = role.relation is Relation.SUPPLY
            tokens = (
                self.ranker.pair_features(pairs, role) if is_supply else self._text_features(pairs)
            )
            tokens[:, :-1] *= FEATURE_SCALE
            tokens[:, -1] *= SCORE_SCALE
        return [
            self.prompts.pair(firm, candidate, role, token)
            for (firm, candidate), token in zip(pairs.tolist(), tokens, strict=True)
        ]

    def link_prompts(self, pairs: Pairs, relation: Relation) -> list[Prompt]:
        """The one prompt of each pair in link order, whichever of its firms asks.

        It shows the firm with fewer links first, as training does with a new firm.
        """
        degrees = self.ranker.snapshot.supply_degrees
        pairs = canonical(pairs, relation)
        swapped = degrees[pairs[:, 1]] < degrees[pairs[:, 0]]
        forward = iter(self.pair_prompts(pairs[~swapped], relation.forward))
        backward = iter(self.pair_prompts(pairs[swapped, ::-1], relation.forward.opposite))
        return [next(backward if is_swapped else forward) for is_swapped in swapped]

    def _text_features(self, pairs: Pairs) -> Floats:
        """Pair features from text alone, with the profiles' cosine as the ranker's score."""
        embeddings = self.ranker.similarity.embeddings

        def cosines(ends: Pairs) -> Floats:
            return np.asarray((embeddings[ends[:, 0]] * embeddings[ends[:, 1]]).sum(axis=1))

        usual = cosines(random_pairs(len(embeddings), RANDOM_PAIRS))
        features = np.zeros((len(pairs), len(self.ranker.fitted.metadata["features"]) + 1))
        features[:, -1] = (cosines(pairs) - usual.mean()) / (usual.std() or 1) - COSINE_THRESHOLD
        return features.astype(np.float32)
