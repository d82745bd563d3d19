"""Simple rules that any model has to beat, and the calibration of a model on held-out firms."""

from dataclasses import replace

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.examples import FOLDS, Episode, Examples
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Indices, blocks
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot


def calibrated(
    model: type[Scorer], trained: Trained, episodes: list[Episode], likeness: Likeness
) -> Trained:
    rng = np.random.default_rng(0)
    drawn, scores = [], []
    for episode in episodes:
        scorer = model(trained, episode.seen, likeness)
        for firms in blocks(episode.asked, len(episode.seen)):
            for role in trained.relation.roles:
                everyone = scorer.against_all(firms, role)
                drawn.append(part := episode.draw(firms, role, everyone, rng))
                scores.append(everyone[np.searchsorted(firms, part.firms), part.candidates])
    calibration = Calibration.fit(np.concatenate(scores), Examples.join(drawn))
    return replace(trained, calibration=calibration)


class Rule(Scorer):
    """A score with nothing to learn but its calibration."""

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        rng = np.random.default_rng(0)
        episodes = [Episode.stage(relation, snapshot, fold, rng) for fold in range(0, FOLDS, 2)]
        return calibrated(cls, Trained(relation), episodes, likeness)


class AllYes(Rule):
    name = "all-yes"

    def against_all(self, firms: Indices, role: Role) -> Floats:
        return np.zeros((len(firms), len(self.snapshot)), np.float32)


class Popularity(Rule):
    """The supplier's count of customers times the customer's count of suppliers."""

    name = "popularity"

    def against_all(self, firms: Indices, role: Role) -> Floats:
        own, theirs = (np.log1p(self.snapshot.degrees[side]) for side in (role, role.opposite))
        return np.asarray(own[firms, None] + theirs, np.float32)


class TextCosine(Rule):
    name = "text-cosine"

    def against_all(self, firms: Indices, role: Role) -> Floats:
        return self.likeness.vectors[firms] @ self.likeness.vectors.T
