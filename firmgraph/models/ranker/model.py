"""The default model: a quick pass keeps a short list, which a committee of networks then scores."""

from functools import cached_property

import numpy as np
from scipy.special import expit

from firmgraph.domain import Relation, Role
from firmgraph.errors import ModelError
from firmgraph.models.calibration import Calibration
from firmgraph.models.examples import FOLDS, Episode, Examples
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs, blocks
from firmgraph.models.products import Cells, Rows, for_pairs
from firmgraph.models.ranker import network
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Shortlister, Trained, shortlist_size
from firmgraph.models.shortlist import Shortlist
from firmgraph.models.snapshot import Snapshot
from firmgraph.progress import progress

# Links are too rare to learn from at their real weight. Calibration takes this back out.
NON_LINK_DISCOUNT = 0.1
FEWEST_LINKS = 50


class Ranker(Shortlister):
    name = "ranker"

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        rng = np.random.default_rng(0)
        drawn, described = [], []
        for fold in progress("Preparing examples", range(FOLDS), unit="fold"):
            episode = Episode.stage(relation, snapshot, fold, rng)
            features = Features(relation, episode.seen, likeness)
            for firms in blocks(episode.asked, len(snapshot)):
                rows = Rows(firms)
                for role in relation.roles:
                    rough = features.rough(rows, role, features.untrained_weights(role))
                    part = episode.draw(firms, role, rough, rng)
                    cells = Cells(rows, np.searchsorted(firms, part.firms), part.candidates)
                    for candidate_first in _orders(role):
                        drawn.append(part)
                        described.append(features.of(cells, candidate_first))
        examples, inputs = Examples.join(drawn), np.concatenate(described)
        importance = np.where(examples.labels, 1, NON_LINK_DISCOUNT).astype(np.float32)
        left_out = rng.integers(network.MEMBERS, size=len(snapshot))[examples.firms]
        weights = network.fit(inputs, examples.labels, importance * examples.weights, left_out)
        unseen = network.member_scores(weights, inputs)[left_out, np.arange(len(inputs))]
        quick = _imitating(inputs[:, features.quick], unseen, importance * examples.weights)
        calibration, notes = Calibration.fit(unseen, examples), {"features": features.names}
        return Trained(relation, calibration, {**weights, "quick": quick}, notes)

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        rows = Rows(firms)
        rough = self.rough(rows, role)
        listed = self.snapshot.unsettled(firms, role, rough, shortlist_size(k))
        return listed.rescored(lambda at, others, _: self._judge(Cells(rows, at, others), role))

    def scores(self, pairs: Pairs) -> Floats:
        return for_pairs(pairs, lambda cells: self._judge(cells, self.relation.forward))

    def rough(self, rows: Rows, role: Role) -> Floats:
        """The quick pass alone."""
        return self._features.rough(rows, role, self.trained.arrays["quick"])

    def described(self, asked: Pairs, role: Role) -> Floats:
        """For each firm and candidate: the standardised features, then the score less the cut."""
        found = for_pairs(asked, lambda cells: self._features.of(cells, role.candidate_first))
        lead = self._vote(found) - np.float32(self.trained.calibration.threshold)
        return np.column_stack([network.standard(self.trained.arrays, found), lead])

    @cached_property
    def _features(self) -> Features:
        features = Features(self.relation, self.snapshot, self.likeness)
        if features.names != self.trained.notes["features"]:
            raise ModelError("The saved ranker uses other features; run `firmgraph train` again.")
        return features

    def _judge(self, cells: Cells, role: Role) -> Floats:
        votes = [self._vote(self._features.of(cells, first)) for first in _orders(role)]
        return np.asarray(np.mean(votes, axis=0))

    def _vote(self, features: Floats) -> Floats:
        return np.asarray(network.member_scores(self.trained.arrays, features).mean(axis=0))


def _imitating(features: Floats, scores: Floats, importance: Floats) -> Floats:
    """The weights whose sum comes nearest to the networks' scores, where those are high."""
    from sklearn.linear_model import Ridge

    counted = importance * expit(scores)
    fitted = Ridge(alpha=1e-3).fit(features, scores, sample_weight=counted / counted.sum())
    return np.asarray(fitted.coef_, np.float32)


def ranker_for(relation: Relation, snapshot: Snapshot) -> type[Shortlister]:
    return Ranker if len(snapshot.links[relation]) >= FEWEST_LINKS else TextOnly


def _orders(role: Role) -> tuple[bool, ...]:
    """A symmetric pair is shown both ways round, so that its order makes no difference."""
    return (False, True) if role.relation.symmetric else (role.candidate_first,)
