"""Competitors with no example: every competitor link is held out, and all supply links stay."""

from functools import cached_property

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.evaluation.splits import Split
from firmgraph.models.calibration import Calibration
from firmgraph.models.gnn import Gat, GraphNetwork, Sage
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Mask, unit_rows
from firmgraph.models.ranker.text_only import YES_SHARE, TextOnly, random_pairs
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot


class NoExamples(Split):
    @classmethod
    def holding_out_all(cls, whole: Snapshot) -> "NoExamples":
        return cls(Relation.COMPETITOR, whole, whole.degrees[Role.COMPETITOR] > 0)

    @cached_property
    def seen(self) -> Snapshot:
        return self.whole.without(
            self.relation, np.ones(len(self.whole.links[self.relation]), bool)
        )

    def balanced_test(self, others: Mask, partner: int) -> tuple[str, Mask]:
        return "zero_shot", others


class WithoutExamples(TextOnly):
    """The ranker as it is on a graph with no links, beside the models that have some."""

    name = "ranker-text-only"


class Alike(Scorer):
    """How near two firms are for a network that has learned supply links."""

    network: type[GraphNetwork]

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        arrays = cls.network.train(Relation.SUPPLY, snapshot, likeness).arrays
        scorer = cls(Trained(relation, arrays=arrays), snapshot, likeness)
        threshold = np.quantile(scorer.scores(random_pairs(snapshot)), 1 - YES_SHARE[relation])
        return Trained(relation, Calibration(threshold=float(threshold)), arrays)

    def against_all(self, firms: Indices, role: Role) -> Floats:
        return self._vectors[firms] @ self._vectors.T

    @cached_property
    def _vectors(self) -> Floats:
        trained = Trained(Relation.SUPPLY, arrays=self.trained.arrays)
        ends = np.hstack(self.network(trained, self.snapshot, self.likeness).ends)
        return unit_rows(ends - ends.mean(axis=0))


class SageAlike(Alike):
    name, network = Sage.name, Sage


class GatAlike(Alike):
    name, network = Gat.name, Gat


CONTENDERS: tuple[type[Scorer], ...] = (TextOnly, SageAlike, GatAlike)
