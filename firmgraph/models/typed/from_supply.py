"""Partners for a graph that has no typed model: a firm's likeliest suppliers and customers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from firmgraph.domain.labels import CollaborationType, Direction
from firmgraph.domain.models import SUPPLY_LEADS
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot, both_orders
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs


class PartnersFromSupply(TwoStageScorer):
    """Scores a pair as a supply link in its likelier direction, whose probability it keeps."""

    name = Relation.SUPPLY.default_model

    def __init__(self, supply: TwoStageScorer, snapshot: Snapshot) -> None:
        """`snapshot` has the collaboration labels, which the supply model must not see."""
        fitted = replace(supply.fitted, relation=Relation.COLLABORATION)
        super().__init__(fitted, snapshot, supply.similarity)
        self._supply = supply
        self.basis = f"{SUPPLY_LEADS} ({supply.basis})"

    def applied_to(self, snapshot: Snapshot, similarity: SimilarityIndex) -> Self:
        unlabelled = replace(
            self._supply.snapshot, firms=snapshot.firms, eligible=snapshot.eligible
        )
        return type(self)(self._supply.applied_to(unlabelled, similarity), snapshot)

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        raise NotImplementedError("it is made from a trained supply model")

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        sides = (self._supply.shortlist(firms, side, k) for side in Relation.SUPPLY.roles)
        scores = np.max([side.dense(len(self.snapshot)) for side in sides], axis=0)
        return self.snapshot.top_candidates(firms, role, scores, shortlist_size(k))

    def scores(self, pairs: Pairs) -> Floats:
        return np.asarray(self._both_ways(pairs).max(axis=0))

    def predictions(self, pairs: Pairs, scores: Floats) -> pd.DataFrame:
        direction = np.where(self._b_supplies(pairs), Direction.B2A.value, Direction.A2B.value)
        return self._supply.predictions(pairs, scores).assign(
            strength="", type=CollaborationType.SUPPLY.value, direction=direction, confidence=""
        )

    def reasons(self, pairs: Pairs) -> Iterator[str]:
        supplier_first = np.where(self._b_supplies(pairs)[:, None], pairs[:, ::-1], pairs)
        return self._supply.reasons(supplier_first)

    def _both_ways(self, pairs: Pairs) -> Floats:
        """Two rows of scores: that a supplies b, and that b supplies a."""
        return self._supply.scores(both_orders(pairs)).reshape(2, -1)

    def _b_supplies(self, pairs: Pairs) -> Mask:
        return np.asarray(self._both_ways(pairs).argmax(axis=0) == 1)
