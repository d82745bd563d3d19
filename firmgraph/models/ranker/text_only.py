"""What the ranker falls back on when the graph has too few links of a kind to learn from."""

import numpy as np
from scipy.special import logit

from firmgraph.domain import Relation, Role
from firmgraph.models.calibration import Calibration
from firmgraph.models.likeness import VIEWS, Likeness
from firmgraph.models.matrices import Floats, Indices, Pairs
from firmgraph.models.products import Cells, Rows, for_pairs
from firmgraph.models.scorer import TEXT_ONLY, Shortlister, Trained, shortlist_size
from firmgraph.models.shortlist import Shortlist
from firmgraph.models.snapshot import Snapshot

SHARE = 0.25
MENTION = 0.25
SIMILARITY = 0.01
NO_EVIDENCE = 1e-6
# With no links to choose a threshold on, "yes" goes to this share of all pairs. Rivals are more
# alike than partners are, so a smaller share holds them.
YES_SHARE = {Relation.SUPPLY: 0.15, Relation.COMPETITOR: 0.1, Relation.COLLABORATION: 0.15}
SAMPLED_PAIRS = 50_000


class TextOnly(Shortlister):
    """Each firm's share among the other's nearest firms. It is a guess: nothing calibrates it."""

    name = "ranker"
    basis = TEXT_ONLY

    @classmethod
    def train(cls, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> Trained:
        scores = cls(Trained(relation), snapshot, likeness).scores(random_pairs(snapshot))
        # Firms with nothing in common are never a "yes", however many they are.
        floor = float(logit(2 * NO_EVIDENCE))
        threshold = np.quantile(np.append(scores, floor), 1 - YES_SHARE[relation], method="higher")
        return Trained(relation, Calibration(threshold=max(float(threshold), floor)))

    def shortlist(self, firms: Indices, role: Role, k: int) -> Shortlist:
        rows, alike = Rows(firms), self.likeness.alike["overall"]
        rough = np.zeros((len(firms), len(self.snapshot)), np.float32)
        # Firms that share neighbours fill a list that is longer than the nearest firms'.
        for product in ((alike,), (alike.T,), (self.likeness.naming,), (self.likeness.naming.T,)):
            rows.add(rough, product)
        rows.add(rough, (alike, alike.T), SIMILARITY)
        listed = self.snapshot.unsettled(firms, role, rough, shortlist_size(k))
        return listed.rescored(lambda at, candidates, _: self._guess(Cells(rows, at, candidates)))

    def scores(self, pairs: Pairs) -> Floats:
        return for_pairs(pairs, self._guess)

    def _guess(self, cells: Cells) -> Floats:
        like, alike = self.likeness, self.likeness.alike["overall"]
        meaning, wording = (cells.of((text, text.T)) for text in (like.meaning, like.wording))
        similarity = VIEWS["overall"].similarity(meaning, wording, same_industry=False)
        # Similarity alone orders the firms that are not among each other's nearest.
        guess = SHARE * (cells.of((alike,)) + cells.of((alike.T,)))
        guess += SIMILARITY * similarity.clip(0)
        # The firms that a profile names are its partners in trade far more often than its rivals.
        if self.relation is not Relation.COMPETITOR:
            guess += MENTION * (cells.of((like.naming,)) + cells.of((like.naming.T,)) > 0)
        return np.asarray(logit(guess + NO_EVIDENCE), np.float32)


def random_pairs(snapshot: Snapshot) -> Pairs:
    pairs = np.random.default_rng(0).integers(len(snapshot), size=(SAMPLED_PAIRS, 2))
    return pairs[pairs[:, 0] != pairs[:, 1]]
