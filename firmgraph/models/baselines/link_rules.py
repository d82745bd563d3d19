"""Simple rules that any model of supply or competitor links has to beat."""

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.held_out import calibrate_on_hidden_links
from firmgraph.models.core.masking import FOLDS, MaskingRound
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices


class Rule(Scorer):
    """A score with nothing to learn but its calibration."""

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        rng = np.random.default_rng(0)
        maskings = [
            MaskingRound.sample(relation, snapshot, fold, rng) for fold in range(0, FOLDS, 2)
        ]
        return calibrate_on_hidden_links(cls, FittedModel(relation), maskings, similarity)


class AllYes(Rule):
    name = "all-yes"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return np.zeros((len(firms), len(self.snapshot)), np.float32)


class Popularity(Rule):
    """The supplier's count of customers times the customer's count of suppliers."""

    name = "popularity"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        own, theirs = (np.log1p(self.snapshot.degrees[side]) for side in (role, role.opposite))
        return np.asarray(own[firms, None] + theirs, np.float32)


class TextCosine(Rule):
    name = "text-cosine"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return self.similarity.embeddings[firms] @ self.similarity.embeddings.T
