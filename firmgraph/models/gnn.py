"""GraphSAGE and GAT as link predictors, trained with whole firms hidden to suit new ones."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.models.baselines import calibrated
from firmgraph.models.examples import Episode
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot


class GraphNetwork(Scorer):
    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        from firmgraph.models import gnn_training

        validation = Episode.stage(relation, snapshot, 0, np.random.default_rng(0))
        validated, final = gnn_training.fit(cls.name, validation, likeness)
        trained = calibrated(cls, Trained(relation, arrays=validated), [validation], likeness)
        return replace(trained, arrays=final)

    def against_all(self, firms: Indices, role: Role) -> Floats:
        providers, receivers = self.ends
        own, theirs = (receivers, providers) if role.candidate_first else (providers, receivers)
        return np.asarray(own[firms] @ theirs.T)

    @cached_property
    def ends(self) -> tuple[Floats, ...]:
        from firmgraph.models import gnn_training

        return gnn_training.embed(self.name, self.trained, self.snapshot, self.likeness)


class Sage(GraphNetwork):
    name = "sage"


class Gat(GraphNetwork):
    name = "gat"
