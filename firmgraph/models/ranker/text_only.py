"""What the ranker falls back on when the graph has too few links of a kind to learn from."""

import numpy as np
from scipy.special import logit

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import TEXT_ONLY, FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.products import PairBlock, RowBlock, map_pair_blocks
from firmgraph.models.text.similarity import NEIGHBOUR_CONFIGS, SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs

NEIGHBOUR_WEIGHT = 0.25
MENTION_WEIGHT = 0.25
SIMILARITY_WEIGHT = 0.01
NO_EVIDENCE = 1e-6
# With no links to choose a threshold on, "yes" goes to this share of all pairs. Competitors are
# more similar to each other than partners are, so a smaller share covers them.
YES_SHARE = {Relation.SUPPLY: 0.15, Relation.COMPETITOR: 0.1, Relation.COLLABORATION: 0.15}
SAMPLED_PAIRS = 50_000


class TextOnly(TwoStageScorer):
    """Scores a pair by each firm's weight among the other's nearest neighbours, and by mentions.

    It is a heuristic, and its probabilities are not calibrated.
    """

    name = "ranker"
    basis = TEXT_ONLY

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        scores = cls(FittedModel(relation), snapshot, similarity).scores(random_pairs(snapshot))
        # Firms with nothing in common are never a "yes", however many they are.
        floor = float(logit(2 * NO_EVIDENCE))
        threshold = np.quantile(np.append(scores, floor), 1 - YES_SHARE[relation], method="higher")
        return FittedModel(relation, Calibration(threshold=max(float(threshold), floor)))

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        rows = RowBlock(firms)

        def rescore(row_indices: Indices, candidates: Indices, _: Floats) -> Floats:
            return self._score_block(PairBlock(rows, row_indices, candidates))

        neighbours = self.similarity.neighbour_factors["combined"]
        mentions = self.similarity.mention_factor
        first_pass = np.zeros((len(firms), len(self.snapshot)), np.float32)
        for factor in (neighbours, neighbours.T, mentions, mentions.T):
            rows.add(first_pass, (factor,))
        # Firms that share neighbours fill a short list that is longer than the neighbour list.
        rows.add(first_pass, (neighbours, neighbours.T), SIMILARITY_WEIGHT)
        shortlist = self.snapshot.top_candidates(firms, role, first_pass, shortlist_size(k))
        return shortlist.rescored(rescore)

    def scores(self, pairs: Pairs) -> Floats:
        return map_pair_blocks(pairs, self._score_block)

    def _score_block(self, block: PairBlock) -> Floats:
        index = self.similarity
        neighbours = index.neighbour_factors["combined"]
        embedding = block.entries((index.embedding_factor, index.embedding_factor.T))
        tfidf = block.entries((index.tfidf_factor, index.tfidf_factor.T))
        similarity = NEIGHBOUR_CONFIGS["combined"].combine(embedding, tfidf, same_industry=False)
        neighbour_weights = block.entries((neighbours,)) + block.entries((neighbours.T,))
        probability = NEIGHBOUR_WEIGHT * neighbour_weights
        # Similarity alone orders the firms that are not among each other's nearest.
        probability += SIMILARITY_WEIGHT * similarity.clip(0)
        # A profile names trading partners far more often than competitors.
        if self.relation is not Relation.COMPETITOR:
            mentions = index.mention_factor
            either_names_other = block.entries((mentions,)) + block.entries((mentions.T,)) > 0
            probability += MENTION_WEIGHT * either_names_other
        return np.asarray(logit(probability + NO_EVIDENCE), np.float32)


def random_pairs(snapshot: Snapshot) -> Pairs:
    """A fixed random sample of pairs of distinct firms."""
    pairs = np.random.default_rng(0).integers(len(snapshot), size=(SAMPLED_PAIRS, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]
