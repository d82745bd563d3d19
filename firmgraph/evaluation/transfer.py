"""Zero-shot transfer to competitors: every competitor link is held out, and supply links stay."""

from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.evaluation.splits import Split
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot, random_pairs
from firmgraph.models.gnn.model import Gat, GraphNetwork, Sage
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Mask

# With no link to choose a threshold on, "yes" goes to this share of random pairs.
YES_SHARE = 0.1
SAMPLED_PAIRS = 50_000


def unlabelled_calibration(scorer: Scorer, pair_count: int) -> Calibration:
    """Takes out a scorer's bias: its log-odds become zero where it passes most random pairs."""
    scores = scorer.scores(random_pairs(len(scorer.snapshot), pair_count))
    threshold = float(np.quantile(scores, 1 - YES_SHARE))
    return Calibration(intercept=-threshold, threshold=threshold)


class ZeroShotSplit(Split):
    """A split whose test firms are all those that have a competitor."""

    @classmethod
    def holding_out_all(cls, full: Snapshot) -> "ZeroShotSplit":
        return cls(Relation.COMPETITOR, full, full.degrees[Role.COMPETITOR] > 0)

    @cached_property
    def seen(self) -> Snapshot:
        all_links = np.ones(len(self.full.links[self.relation]), bool)
        return self.full.without_links(self.relation, all_links)

    def balanced_pool(self, non_links: Mask, partner: int) -> tuple[str, Mask]:
        return "zero_shot", non_links


class NodeSimilarity(Scorer):
    """Scores a pair by the cosine of its centred embeddings from a GNN trained on supply links."""

    network: type[GraphNetwork]

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        arrays = cls.network.train(Relation.SUPPLY, snapshot, similarity).arrays
        scorer = cls(FittedModel(relation, arrays=arrays), snapshot, similarity)
        return FittedModel(relation, unlabelled_calibration(scorer, SAMPLED_PAIRS), arrays)

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return self._vectors[firms] @ self._vectors.T

    @cached_property
    def _vectors(self) -> Floats:
        fitted = FittedModel(Relation.SUPPLY, arrays=self.fitted.arrays)
        embeddings = np.hstack(self.network(fitted, self.snapshot, self.similarity).link_embeddings)
        return l2_normalise_rows(embeddings - embeddings.mean(axis=0))


class SageSimilarity(NodeSimilarity):
    name = Sage.name
    network = Sage


class GatSimilarity(NodeSimilarity):
    name = Gat.name
    network = Gat


# What stands in for each network, which has no competitor link to train on.
NODE_SIMILARITIES: dict[str, type[Scorer]] = {Sage.name: SageSimilarity, Gat.name: GatSimilarity}
