"""GraphSAGE and GAT as link predictors, trained with whole firms hidden to suit new ones."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.held_out import calibrate_on_hidden_links
from firmgraph.models.core.masking import MaskingRound
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices


class GraphNetwork(Scorer):
    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        from firmgraph.models.gnn import networks

        validation = MaskingRound.sample(relation, snapshot, 0, np.random.default_rng(0))
        validated, final = networks.fit(cls.name, validation, similarity)
        fitted = calibrate_on_hidden_links(
            cls, FittedModel(relation, arrays=validated), [validation], similarity
        )
        return replace(fitted, arrays=final)

    def score_all(self, firms: Indices, role: Role) -> Floats:
        providers, receivers = self.ends
        own, theirs = (receivers, providers) if role.candidate_first else (providers, receivers)
        return np.asarray(own[firms] @ theirs.T)

    @cached_property
    def ends(self) -> tuple[Floats, ...]:
        from firmgraph.models.gnn import networks

        return networks.embed(self.name, self.fitted, self.snapshot, self.similarity)


class Sage(GraphNetwork):
    name = "sage"


class Gat(GraphNetwork):
    name = "gat"
