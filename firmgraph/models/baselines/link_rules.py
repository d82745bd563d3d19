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
    """A fixed scoring rule. Training only calibrates it."""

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
    """Preferential attachment: the supplier's out-degree times the customer's in-degree."""

    name = "popularity"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        firm_degrees = np.log1p(self.snapshot.degrees[role])
        candidate_degrees = np.log1p(self.snapshot.degrees[role.opposite])
        return np.asarray(firm_degrees[firms, None] + candidate_degrees, np.float32)


class TextCosine(Rule):
    name = "text-cosine"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return self.similarity.embeddings[firms] @ self.similarity.embeddings.T
