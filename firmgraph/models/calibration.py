"""Scores to probabilities at the graph's real density, and to a yes or no."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firmgraph.models.examples import Examples
from firmgraph.models.matrices import Floats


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

    def log_odds(self, scores: Floats) -> NDArray[np.float64]:
        return self.slope * scores.astype(np.float64) + self.intercept
