"""Scores to probabilities at the graph's real density, and to a yes or no."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from firmgraph.models.core.masking import Examples
from firmgraph.runtime.arrays import Floats, Mask

# F1 is best where "yes" starts at a probability of half that F1, which is about 0.85.
BALANCED_CUT = 0.425


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0
    # The score from which "yes" has the best F1, if half of the pairs asked about are links.
    threshold: float = 0.0

    @classmethod
    def fit(cls, scores: Floats, examples: Examples) -> "Calibration":
        """Platt scaling, on examples that the scores were not trained on."""
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import precision_recall_curve

        if len(np.unique(examples.labels)) < 2:
            return cls()
        centre, spread = float(scores.mean()), float(scores.std()) or 1.0
        standard = (scores[:, None].astype(np.float64) - centre) / spread
        platt = LogisticRegression(solver="newton-cholesky", tol=1e-9)
        platt.fit(standard, examples.labels, sample_weight=examples.weights)
        # A slope that is not positive would reorder the candidates.
        slope = max(float(platt.coef_[0, 0]), 1e-6) / spread
        precision, recall, thresholds = precision_recall_curve(
            examples.labels, scores, sample_weight=examples.balanced_weights
        )
        f1 = (precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
        intercept = float(platt.intercept_[0]) - slope * centre
        return cls(slope, intercept, float(thresholds[f1.argmax()]))

    @classmethod
    def fit_to_few(cls, scores: Floats, examples: Examples) -> "Calibration":
        """With few examples the best threshold is mostly luck, so it is read off a fitted curve."""
        balanced = examples.balanced_weights / max(examples.balanced_weights.mean(), 1e-9)
        curve = cls.fit(scores, examples._replace(weights=balanced))
        threshold = (np.log(BALANCED_CUT / (1 - BALANCED_CUT)) - curve.intercept) / curve.slope
        return replace(cls.fit(scores, examples), threshold=float(threshold))

    @classmethod
    def fit_to_gold(cls, scores: Floats, labels: Mask) -> "Calibration":
        """On labelled pairs as they are, with the threshold that gives them the best macro-F1."""
        ones, nobody = np.ones(len(labels), np.float32), np.zeros(len(labels), np.int64)
        platt = cls.fit(scores, Examples(nobody, nobody, labels, ones, ones))
        return replace(platt, threshold=macro_f1_threshold(scores, labels))

    def log_odds(self, scores: Floats) -> NDArray[np.float64]:
        return self.slope * scores.astype(np.float64) + self.intercept


def macro_f1_threshold(scores: Floats, labels: Mask) -> float:
    """Halfway between two scores. A "yes" is a score from there up."""
    values = np.unique(scores).astype(np.float64)
    cuts = np.concatenate([values[:1] - 1, (values[1:] + values[:-1]) / 2, values[-1:] + 1])
    missed, refused = (np.sort(scores[side]).searchsorted(cuts) for side in (labels, ~labels))
    errors = missed + (~labels).sum() - refused
    f1 = [2 * hits / np.maximum(2 * hits + errors, 1) for hits in (labels.sum() - missed, refused)]
    return float(cuts[np.argmax(f1[0] + f1[1])])
