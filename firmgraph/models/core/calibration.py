"""Turns scores into probabilities at the graph's real link density, and into a yes or no."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, expit

from firmgraph.models.core.masking import Examples
from firmgraph.runtime.arrays import Floats, Mask

# The probability threshold that maximises F1 is half the best F1, which is about 0.85.
BALANCED_THRESHOLD = 0.425
CEILING_EXAMPLES = 15


@dataclass(frozen=True)
class Calibration:
    """A linear map from scores to log-odds, and the score at which the answer becomes "yes"."""

    slope: float = 1.0
    intercept: float = 0.0
    # Chosen for the best F1 on a balanced test, where half of the pairs are links.
    threshold: float = 0.0
    # The share of all pairs that were hidden links, which is the probability of a random pair.
    base_rate: float | None = None
    # No probability is higher: the curve is not to be trusted beyond what the examples showed.
    ceiling: float = 1.0

    @classmethod
    def fit(cls, scores: Floats, examples: Examples) -> "Calibration":
        """Platt scaling, on examples that the scores were not trained on."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import precision_recall_curve

        if len(np.unique(examples.labels)) < 2:
            return cls()
        mean = float(scores.mean())
        std = float(scores.std()) or 1.0
        standardised = (scores[:, None].astype(np.float64) - mean) / std
        platt = LogisticRegression(solver="newton-cholesky", tol=1e-9)
        platt.fit(standardised, examples.labels, sample_weight=examples.weights)
        # A slope that is not positive would reorder the candidates.
        slope = max(float(platt.coef_[0, 0]), 1e-6) / std
        precision, recall, thresholds = precision_recall_curve(
            examples.labels, scores, sample_weight=examples.balanced_weights
        )
        f1 = (precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
        intercept = float(platt.intercept_[0]) - slope * mean
        base_rate = float(np.average(examples.labels, weights=examples.weights))
        return cls(slope, intercept, float(thresholds[f1.argmax()]), base_rate)

    @classmethod
    def fit_to_few(cls, scores: Floats, examples: Examples) -> "Calibration":
        """Like `fit`, but reads the threshold off a Platt curve fitted with balanced weights.

        With few examples, the empirically best threshold is mostly noise.
        """
        balanced = examples.balanced_weights / max(examples.balanced_weights.mean(), 1e-9)
        curve = cls.fit(scores, examples._replace(weights=balanced))
        threshold = (
            np.log(BALANCED_THRESHOLD / (1 - BALANCED_THRESHOLD)) - curve.intercept
        ) / curve.slope
        return replace(cls.fit(scores, examples), threshold=float(threshold))

    @classmethod
    def fit_to_gold(cls, scores: Floats, labels: Mask) -> "Calibration":
        """Platt scaling on unweighted gold labels, with the threshold that maximises macro-F1."""
        weights = np.ones(len(labels), np.float32)
        unused_firms = np.zeros(len(labels), np.int64)
        platt = cls.fit(scores, Examples(unused_firms, unused_firms, labels, weights, weights))
        # Labelled pairs are no random sample, so they do not tell the base rate.
        return replace(platt, threshold=macro_f1_threshold(scores, labels), base_rate=None)

    def log_odds(self, scores: Floats) -> NDArray[np.float64]:
        return self.slope * scores.astype(np.float64) + self.intercept

    def with_ceiling(self, scores: Floats, labels: Mask) -> "Calibration":
        """Caps probabilities at the upper 90% limit of the best-scoring examples' precision."""
        best = labels[np.argsort(-scores)[:CEILING_EXAMPLES]]
        return replace(self, ceiling=float(betaincinv(best.sum() + 1, (~best).sum() + 1, 0.9)))

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        return np.asarray(np.minimum(expit(self.log_odds(scores)), self.ceiling))

    def lift(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """How many times likelier than a random pair each is. NaN if there is no base rate."""
        return probabilities / (self.base_rate or np.nan)


def macro_f1_threshold(scores: Floats, labels: Mask) -> float:
    """The threshold with the best macro-F1, where a score at or above it is a "yes".

    It lies halfway between two adjacent scores, or outside the range of all scores.
    """
    values = np.unique(scores).astype(np.float64)
    thresholds = np.concatenate([values[:1] - 1, (values[1:] + values[:-1]) / 2, values[-1:] + 1])
    false_negatives = np.sort(scores[labels]).searchsorted(thresholds)
    true_negatives = np.sort(scores[~labels]).searchsorted(thresholds)
    true_positives = labels.sum() - false_negatives
    false_positives = (~labels).sum() - true_negatives
    errors = false_negatives + false_positives
    f1_yes = 2 * true_positives / np.maximum(2 * true_positives + errors, 1)
    f1_no = 2 * true_negatives / np.maximum(2 * true_negatives + errors, 1)
    return float(thresholds[np.argmax(f1_yes + f1_no)])
