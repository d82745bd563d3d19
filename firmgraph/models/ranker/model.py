"""The default model: a quick pass keeps a short list, which a committee of networks then scores."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from firmgraph.domain.models import MIN_LINKS
from firmgraph.domain.relations import Relation, Role
from firmgraph.errors import ModelError
from firmgraph.models.core.calibration import Calibration
from firmgraph.models.core.masking import FOLDS, Examples, MaskingRound
from firmgraph.models.core.scorer import FittedModel, TwoStageScorer, shortlist_size
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.linalg.products import PairBlock, RowBlock, map_pair_blocks
from firmgraph.models.ranker import network
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices, Pairs
from firmgraph.runtime.progress import progress

# Links are too rare to learn from at their real weight. Calibration takes this back out.
NON_LINK_DISCOUNT = 0.1


class Ranker(TwoStageScorer):
    name = "ranker"

    @classmethod
    def train(
        cls, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
    ) -> FittedModel:
        rng = np.random.default_rng(0)
        drawn, described = [], []
        for fold in progress("Preparing examples", range(FOLDS), unit="fold"):
            masking = MaskingRound.sample(relation, snapshot, fold, rng)
            features = Features(relation, masking.seen, similarity)
            for firms in blocks(masking.query_firms, len(snapshot)):
                rows = RowBlock(firms)
                for role in relation.roles:
                    first_pass = features.first_pass_scores(
                        rows, role, features.untrained_weights(role)
                    )
                    part = masking.sample_examples(firms, role, first_pass, rng)
                    cells = PairBlock(rows, np.searchsorted(firms, part.firms), part.candidates)
                    for candidate_first in _orders(role):
                        drawn.append(part)
                        described.append(features.of(cells, candidate_first))
        examples, inputs = Examples.join(drawn), np.concatenate(described)
        importance = np.where(examples.labels, 1, NON_LINK_DISCOUNT).astype(np.float32)
        left_out = rng.integers(network.MEMBERS, size=len(snapshot))[examples.firms]
        weights = network.fit(inputs, examples.labels, importance * examples.weights, left_out)
        unseen = network.member_scores(weights, inputs)[left_out, np.arange(len(inputs))]
        first_pass_columns = _imitating(
            inputs[:, features.first_pass_columns], unseen, importance * examples.weights
        )
        calibration, metadata = (
            Calibration.fit(unseen, examples),
            {"features": features.saved_names},
        )
        return FittedModel(
            relation, calibration, {**weights, "quick": first_pass_columns}, metadata
        )

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        rows = RowBlock(firms)
        first_pass = self.first_pass_scores(rows, role)
        listed = self.snapshot.top_candidates(firms, role, first_pass, shortlist_size(k))
        return listed.rescored(lambda at, others, _: self._judge(PairBlock(rows, at, others), role))

    def scores(self, pairs: Pairs) -> Floats:
        return map_pair_blocks(pairs, lambda cells: self._judge(cells, self.relation.forward))

    def first_pass_scores(self, rows: RowBlock, role: Role) -> Floats:
        """The quick pass alone."""
        return self._features.first_pass_scores(rows, role, self.fitted.arrays["quick"])

    def pair_features(self, asked: Pairs, role: Role) -> Floats:
        """For each firm and candidate: the standardised features, then the score less the cut."""
        found = map_pair_blocks(asked, lambda cells: self._features.of(cells, role.candidate_first))
        lead = self._vote(found) - np.float32(self.fitted.calibration.threshold)
        return np.column_stack([network.standardise(self.fitted.arrays, found), lead])

    @cached_property
    def _features(self) -> Features:
        features = Features(self.relation, self.snapshot, self.similarity)
        if features.saved_names != self.fitted.metadata["features"]:
            raise ModelError("The saved ranker uses other features; run `firmgraph train` again.")
        return features

    def _judge(self, cells: PairBlock, role: Role) -> Floats:
        votes = [self._vote(self._features.of(cells, first)) for first in _orders(role)]
        return np.asarray(np.mean(votes, axis=0))

    def _vote(self, features: Floats) -> Floats:
        return np.asarray(network.member_scores(self.fitted.arrays, features).mean(axis=0))


def _imitating(features: Floats, scores: Floats, importance: Floats) -> Floats:
    """The weights whose sum comes nearest to the networks' scores, where those are high."""
    from sklearn.linear_model import Ridge

    counted = importance * expit(scores)
    fitted = Ridge(alpha=1e-3).fit(features, scores, sample_weight=counted / counted.sum())
    return np.asarray(fitted.coef_, np.float32)


def ranker_for(relation: Relation, snapshot: Snapshot) -> type[TwoStageScorer]:
    return Ranker if len(snapshot.links[relation]) >= MIN_LINKS else TextOnly


def _orders(role: Role) -> tuple[bool, ...]:
    """A symmetric pair is shown both ways round, so that its order makes no difference."""
    return (False, True) if role.relation.symmetric else (role.candidate_first,)
