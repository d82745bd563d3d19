"""Competitors with no example: every competitor link is held out, and all supply links stay."""

from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.evaluation.splits import Split
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.gnn.model import Gat, GraphNetwork, Sage
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.ranker.text_only import YES_SHARE, TextOnly, random_pairs
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Mask


class ZeroShotSplit(Split):
    @classmethod
    def holding_out_all(cls, whole: Snapshot) -> "ZeroShotSplit":
        return cls(Relation.COMPETITOR, whole, whole.degrees[Role.COMPETITOR] > 0)

    @cached_property
    def seen(self) -> Snapshot:
        return self.whole.without(
            self.relation, np.ones(len(self.whole.links[self.relation]), bool)
        )

    def balanced_test(self, others: Mask, partner: int) -> tuple[str, Mask]:
        return "zero_shot", others


class TextOnlyBaseline(TextOnly):
    """The ranker as it is on a graph with no links, beside the models that have some."""

    name = "ranker-text-only"


class NodeSimilarity(Scorer):
    """How near two firms are for a network that has learned supply links."""

    network: type[GraphNetwork]

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        arrays = cls.network.train(Relation.SUPPLY, snapshot, similarity).arrays
        scorer = cls(FittedModel(relation, arrays=arrays), snapshot, similarity)
        threshold = np.quantile(scorer.scores(random_pairs(snapshot)), 1 - YES_SHARE[relation])
        return FittedModel(relation, Calibration(threshold=float(threshold)), arrays)

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return self._vectors[firms] @ self._vectors.T

    @cached_property
    def _vectors(self) -> Floats:
        fitted = FittedModel(Relation.SUPPLY, arrays=self.fitted.arrays)
        ends = np.hstack(self.network(fitted, self.snapshot, self.similarity).ends)
        return l2_normalise_rows(ends - ends.mean(axis=0))


class SageSimilarity(NodeSimilarity):
    name, network = Sage.name, Sage


class GatSimilarity(NodeSimilarity):
    name, network = Gat.name, Gat


ZERO_SHOT_MODELS: tuple[type[Scorer], ...] = (TextOnly, SageSimilarity, GatSimilarity)
