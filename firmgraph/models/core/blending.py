"""How much a second stage counts beside the first: nothing, unless it clearly helps.

Fit it on the first stage's short lists, for links that were hidden from both stages.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from firmgraph.runtime.arrays import Floats, Indices, Mask

WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
# A weight is judged by its gain less this many standard errors.
STANDARD_ERRORS = 2.0
# With fewer lists, the standard error itself is too uncertain.
MIN_LISTS = 20
MAX_SHARPNESS = 20.0


@dataclass(frozen=True)
class Blend:
    """A weighted mean of two stages' scores, on the first stage's scale."""

    # The second stage's share, from 0 to 1.
    weight: float = 0.0
    # These give the second stage's scores the mean and spread of the first stage's.
    scale: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(cls, first: Floats, second: Floats, labels: Mask, lists: Indices) -> "Blend":
        """The blend that most surely puts each list's links above its other candidates.

        The arrays have an entry for each candidate, and `lists` says whose list it is on. Scores
        are compared only within a list. Links and non-links have to be short-listed by one rule:
        adding links that the first stage missed would count against it.
        """
        rows = np.isin(lists, np.intersect1d(lists[labels], lists[~labels]))
        first, second, labels = first[rows], second[rows], labels[rows]
        ids, lists = np.unique(lists[rows], return_inverse=True)
        if len(ids) < MIN_LISTS or not np.ptp(second):
            return cls()
        scale = (float(first.std()) or 1.0) / float(second.std())
        unweighted = cls(0.0, scale, float(first.mean() - scale * second.mean()))
        first_losses = _list_losses(first, labels, lists)

        def sure_gain(blend: Blend) -> float:
            gains = first_losses - _list_losses(blend.scores(first, second), labels, lists)
            return float(gains.mean() - STANDARD_ERRORS * gains.std(ddof=1) / len(gains) ** 0.5)

        best = max((replace(unweighted, weight=weight) for weight in WEIGHTS), key=sure_gain)
        # Above rounding error, which is all that a copy of the first stage gains.
        return best if sure_gain(best) > 1e-4 else cls()

    def scores(self, first: Floats, second: Floats) -> Floats:
        blended = (1 - self.weight) * first + self.weight * (self.scale * second + self.offset)
        return np.asarray(blended, np.float32)


def _list_losses(scores: Floats, labels: Mask, lists: Indices) -> NDArray[np.float64]:
    """Each list's softmax loss, of every link against the list's non-links.

    The temperature is the best for these scores, so that merely rescaling them gains nothing.
    """
    standardised = (scores.astype(np.float64) - scores.mean()) / (scores.std() or 1.0)

    def losses(sharpness: float) -> NDArray[np.float64]:
        logits = sharpness * standardised
        rivals = np.full(lists.max() + 1, -np.inf)
        np.logaddexp.at(rivals, lists[~labels], logits[~labels])
        link_losses = np.logaddexp(0, rivals[lists[labels]] - logits[labels])
        return np.asarray(np.bincount(lists[labels], link_losses), np.float64)

    return losses(minimize_scalar(lambda x: losses(x).sum(), bounds=(0, MAX_SHARPNESS)).x)
