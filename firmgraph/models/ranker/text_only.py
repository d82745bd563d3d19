"""What the ranker falls back on when the graph has too few links of a kind to learn from."""

import numpy as np
from scipy.special import logit

from firmgraph.domain import Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.likeness import VIEWS, Likeness
from firmgraph.models.matrices import Floats, Indices
from firmgraph.models.scorer import TEXT_ONLY, Scorer, Trained
from firmgraph.models.snapshot import Snapshot

MENTION = 0.25
SIMILARITY = 0.01
NO_EVIDENCE = 1e-6
# With no links to choose a threshold on, "yes" goes to this share of all pairs.
YES_SHARE = 0.15
SAMPLED_FIRMS = 200


class TextOnly(Scorer):
    """Each firm's share among the other's nearest firms. It is a guess: nothing calibrates it."""

    name = "ranker"
    basis = TEXT_ONLY

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        firms = np.random.default_rng(0).permutation(len(snapshot))[:SAMPLED_FIRMS]
        scores = cls(Trained(relation), snapshot, likeness).against_all(firms, relation.forward)
        others = scores[firms[:, None] != np.arange(len(snapshot))]
        # Firms with nothing in common are never a "yes", however many they are.
        floor = float(logit(2 * NO_EVIDENCE))
        threshold = np.quantile(np.append(others, floor), 1 - YES_SHARE, method="higher")
        return Trained(relation, Calibration(threshold=max(float(threshold), floor)))

    def against_all(self, firms: Indices, role: Role) -> Floats:
        like = self.likeness
        shares = (like.neighbours["overall"][firms] + like.transposed["overall"][firms]) / 2
        meaning = like.vectors[firms] @ like.vectors.T
        wording = (like.terms[firms] @ like.firms_by_term).toarray()
        similarity = VIEWS["overall"].similarity(meaning, wording, np.zeros_like(meaning))
        # Similarity alone orders the firms that are not among each other's nearest.
        guess = shares.toarray() / 2 + SIMILARITY * similarity.clip(0)
        # The firms that a profile names are its partners in trade far more often than its rivals.
        if self.relation is not Relation.COMPETITOR:
            guess += MENTION * ((like.names[firms] + like.names[:, firms].T) > 0).toarray()
        return np.asarray(logit(guess + NO_EVIDENCE), np.float32)
