"""What the ranker falls back on when the graph has too few links of a kind to learn from."""

import numpy as np
from scipy.special import logit

from firmgraph.domain import Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.likeness import VIEWS, Likeness
from firmgraph.models.matrices import Floats, Indices
from firmgraph.models.scorer import Scorer, Trained
from firmgraph.models.snapshot import Snapshot

MENTION = 0.25
SIMILARITY = 0.01
YES_FROM = 0.002


class TextOnly(Scorer):
    """Each firm's share among the other's nearest firms. It is a guess: nothing calibrates it."""

    name = "ranker"
    basis = "text only"

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        return Trained(relation, Calibration(threshold=float(logit(YES_FROM))))

    def against_all(self, firms: Indices, role: Role) -> Floats:
        like = self.likeness
        shares = (like.neighbours["overall"][firms] + like.transposed["overall"][firms]) / 2
        meaning = like.vectors[firms] @ like.vectors.T
        wording = (like.terms[firms] @ like.firms_by_term).toarray()
        similarity = VIEWS["overall"].similarity(meaning, wording, np.zeros_like(meaning))
        # Similarity alone orders the firms that are not among each other's nearest.
        guess = shares.toarray() / 2 + SIMILARITY * similarity.clip(0)
        # The firms that a profile names are its customers and suppliers far more often than rivals.
        if self.relation is Relation.SUPPLY:
            guess += MENTION * ((like.names[firms] + like.names[:, firms].T) > 0).toarray()
        return np.asarray(logit(guess + 1e-6), np.float32)
