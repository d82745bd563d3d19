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

SHARE = 0.25
MENTION = 0.25
SIMILARITY = 0.01
NO_EVIDENCE = 1e-6
# With no links to choose a threshold on, "yes" goes to this share of all pairs. Rivals are more
# alike than partners are, so a smaller share holds them.
YES_SHARE = {Relation.SUPPLY: 0.15, Relation.COMPETITOR: 0.1, Relation.COLLABORATION: 0.15}
SAMPLED_PAIRS = 50_000


class TextOnly(TwoStageScorer):
    """Each firm's share among the other's nearest firms. It is a guess: nothing calibrates it."""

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
        rows, alike = RowBlock(firms), self.similarity.neighbour_factors["combined"]
        first_pass = np.zeros((len(firms), len(self.snapshot)), np.float32)
        # Firms that share neighbours fill a list that is longer than the nearest firms'.
        for product in (
            (alike,),
            (alike.T,),
            (self.similarity.mention_factor,),
            (self.similarity.mention_factor.T,),
        ):
            rows.add(first_pass, product)
        rows.add(first_pass, (alike, alike.T), SIMILARITY)
        listed = self.snapshot.top_candidates(firms, role, first_pass, shortlist_size(k))
        return listed.rescored(
            lambda at, candidates, _: self._guess(PairBlock(rows, at, candidates))
        )

    def scores(self, pairs: Pairs) -> Floats:
        return map_pair_blocks(pairs, self._guess)

    def _guess(self, cells: PairBlock) -> Floats:
        like, alike = self.similarity, self.similarity.neighbour_factors["combined"]
        meaning, wording = (
            cells.entries((text, text.T)) for text in (like.embedding_factor, like.tfidf_factor)
        )
        similarity = NEIGHBOUR_CONFIGS["combined"].combine(meaning, wording, same_industry=False)
        # Similarity alone orders the firms that are not among each other's nearest.
        guess = SHARE * (cells.entries((alike,)) + cells.entries((alike.T,)))
        guess += SIMILARITY * similarity.clip(0)
        # The firms that a profile names are its partners in trade far more often than its rivals.
        if self.relation is not Relation.COMPETITOR:
            guess += MENTION * (
                cells.entries((like.mention_factor,)) + cells.entries((like.mention_factor.T,)) > 0
            )
        return np.asarray(logit(guess + NO_EVIDENCE), np.float32)


def random_pairs(snapshot: Snapshot) -> Pairs:
    pairs = np.random.default_rng(0).integers(len(snapshot), size=(SAMPLED_PAIRS, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]
