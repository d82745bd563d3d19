"""GraphSAGE and GAT as link predictors. Training hides whole firms, so they suit new firms."""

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
    """A GNN encoder with a dot-product decoder. A subclass's `name` picks the convolution."""

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        from firmgraph.models.gnn import networks

        validation = MaskingRound.sample(relation, snapshot, 0, np.random.default_rng(0))
        validated_weights, final_weights = networks.fit(cls.name, validation, similarity)
        # The final weights have seen the validation links, so calibration uses the earlier ones.
        fitted = calibrate_on_hidden_links(
            cls, FittedModel(relation, arrays=validated_weights), [validation], similarity
        )
        return replace(fitted, arrays=final_weights)

    def score_all(self, firms: Indices, role: Role) -> Floats:
        providers, receivers = self.link_embeddings
        if role.candidate_first:
            return np.asarray(receivers[firms] @ providers.T)
        return np.asarray(providers[firms] @ receivers.T)

    @cached_property
    def link_embeddings(self) -> tuple[Floats, ...]:
        """Every firm's embedding as a provider, and its embedding as a receiver."""
        from firmgraph.models.gnn import networks

        return networks.embed(self.name, self.fitted, self.snapshot, self.similarity)


class Sage(GraphNetwork):
    name = "sage"


class Gat(GraphNetwork):
    name = "gat"
