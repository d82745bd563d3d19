"""Simple rules that any model of supply or competitor links has to beat."""

from functools import cached_property

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.held_out import calibrate_on_hidden_links
from firmgraph.models.core.masking import FOLDS, MaskingRound
from firmgraph.models.core.scorer import FittedModel, Scorer
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import normalised_walks
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices

# The middle of the range that did best on validation folds of disclosed US supply links.
SIZE_WEIGHT = 0.15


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


class CosineSize(TextCosine):
    """Text cosine, with a bonus for larger candidates."""

    name = "cosine-size"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        return super().score_all(firms, role) + np.float32(SIZE_WEIGHT) * self.similarity.sizes


class Paths(Rule):
    """Three-step paths over every link ever seen: the firm's row of N·N·H.

    H has the links in the direction asked, and N is H + Hᵀ over the root of both degrees.
    """

    name = "paths"

    def score_all(self, firms: Indices, role: Role) -> Floats:
        paths = self._steps[firms] @ self._steps @ self.snapshot.ever_known[role]
        return np.asarray(paths.toarray(), np.float32)

    @cached_property
    def _steps(self) -> sparse.csr_array:
        return normalised_walks(self.snapshot.ever_known[self.relation.forward])


RULES: dict[str, type[Rule]] = {
    rule.name: rule for rule in (Paths, CosineSize, TextCosine, Popularity)
}


def applicable_rules(relation: Relation, snapshot: Snapshot) -> list[type[Rule]]:
    """The ranking rules that have something to go on in this graph."""
    has_profiles = snapshot.has_profile.any()
    applies: dict[type[Rule], object] = {
        Paths: snapshot.ever_known[relation.forward].nnz,
        CosineSize: has_profiles and any(firm.sizes for firm in snapshot.firms),
        TextCosine: has_profiles,
        Popularity: len(snapshot.links[relation]),
    }
    return [rule for rule, has_input in applies.items() if has_input]
