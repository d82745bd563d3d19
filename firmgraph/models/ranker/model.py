"""The default model: a quick pass keeps a short list, which a committee of networks then scores."""

from functools import cached_property

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.errors import ModelError
from firmgraph.models.calibration import Calibration
from firmgraph.models.examples import FOLDS, Episode, Examples
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs, blocks, largest
from firmgraph.models.ranker import network
from firmgraph.models.ranker.features import Features
from firmgraph.models.ranker.products import Rows
from firmgraph.models.ranker.text_only import TextOnly
from firmgraph.models.scorer import Ranking, Scorer, Trained, by_first_firm
from firmgraph.models.snapshot import Snapshot
from firmgraph.progress import progress

SHORTLIST = 300
# Links are too rare to learn from at their real weight. Calibration takes this back out.
NON_LINK_DISCOUNT = 0.1
FEWEST_LINKS = 50


class Ranker(Scorer):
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
                    part = episode.draw(firms, role, features.retrieval(rows, role), rng)
                    at = np.searchsorted(firms, part.firms)
                    for candidate_first in _orders(role):
                        drawn.append(part)
                        described.append(features.of(rows, at, part.candidates, candidate_first))
        examples, inputs = Examples.join(drawn), np.concatenate(described)
        importance = np.where(examples.labels, 1, NON_LINK_DISCOUNT).astype(np.float32)
        left_out = rng.integers(network.MEMBERS, size=len(snapshot))[examples.firms]
        weights = network.fit(inputs, examples.labels, importance * examples.weights, left_out)
        unseen = network.member_scores(weights, inputs)[left_out, np.arange(len(inputs))]
        return Trained(
            relation, Calibration.fit(unseen, examples), weights, {"features": features.names}
        )

    def against_all(self, firms: Indices, role: Role, shortlist: int = SHORTLIST) -> Floats:
        rows = Rows(firms)
        rough = self._features.retrieval(rows, role)
        rough[self.snapshot.settled(firms, role)] = -np.inf
        kept = largest(rough, shortlist)
        at, candidates = np.repeat(np.arange(len(firms)), kept.shape[1]), kept.ravel()
        scores = np.full_like(rough, -np.inf)
        scores[at, candidates] = self._judge(rows, at, candidates, role)
        return scores

    def best(self, firms: Indices, role: Role, k: int) -> Ranking:
        return self.top(firms, role, k, self.against_all(firms, role, max(SHORTLIST, 3 * k)))

    def scores(self, pairs: Pairs) -> Floats:
        scores = np.zeros(len(pairs), np.float32)
        for firms, selected, at in by_first_firm(pairs, len(self.snapshot)):
            scores[selected] = self._judge(
                Rows(firms), at, pairs[selected, 1], self.relation.forward
            )
        return scores

    def rough(self, firms: Indices, role: Role) -> Floats:
        """The quick pass alone."""
        return self._features.retrieval(Rows(firms), role)

    def described(self, asked: Pairs, role: Role) -> Floats:
        """For each firm and candidate: the standardised features, then the score less the cut."""
        table = np.zeros((len(asked), len(self._features.names) + 1), np.float32)
        for firms, selected, at in by_first_firm(asked, len(self.snapshot)):
            found = self._features.of(Rows(firms), at, asked[selected, 1], role.candidate_first)
            table[selected, :-1] = network.standard(self.trained.arrays, found)
            table[selected, -1] = network.member_scores(self.trained.arrays, found).mean(axis=0)
        table[:, -1] -= self.trained.calibration.threshold
        return table

    @cached_property
    def _features(self) -> Features:
        features = Features(self.relation, self.snapshot, self.likeness)
        if features.names != self.trained.notes["features"]:
            raise ModelError("The saved ranker uses other features; run `firmgraph train` again.")
        return features

    def _judge(self, rows: Rows, at: Indices, candidates: Indices, role: Role) -> Floats:
        views = [self._features.of(rows, at, candidates, first) for first in _orders(role)]
        votes = [network.member_scores(self.trained.arrays, view).mean(axis=0) for view in views]
        return np.asarray(np.mean(votes, axis=0))


def ranker_for(relation: Relation, snapshot: Snapshot) -> type[Scorer]:
    return Ranker if len(snapshot.links[relation]) >= FEWEST_LINKS else TextOnly


def _orders(role: Role) -> tuple[bool, ...]:
    """A symmetric pair is shown both ways round, so that its order makes no difference."""
    return (False, True) if role.relation.symmetric else (role.candidate_first,)
