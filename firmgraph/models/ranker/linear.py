"""The ranker's linear model. It begins at the starting weights, and each link moves it a little."""

import numpy as np
from scipy.special import expit

from firmgraph.runtime.arrays import Floats, Mask

# How far a weight is expected to be from its start, in log-odds.
WEIGHT_STD = 0.3
MAX_NON_LINKS = 40_000
NEWTON_STEPS = 12


def fit(features: Floats, labels: Mask, sample_weights: Floats, start: Floats) -> Floats:
    """Logistic regression with a Gaussian prior around `start`. The intercept is last, and free.

    scikit-learn can only centre its prior on zero.
    """
    share = min(MAX_NON_LINKS / max((~labels).sum(), 1), 1)
    kept = labels | (np.random.default_rng(0).random(len(labels)) < share)
    kept &= sample_weights > 0
    inputs = np.column_stack([features[kept], np.ones(kept.sum())])
    targets = labels[kept]
    weights = sample_weights[kept] / np.where(targets, 1, share)
    precision = np.append(np.full(len(start), WEIGHT_STD**-2), 1e-6)
    centre = np.append(start, 0)

    def loss(coefficients: np.ndarray) -> float:
        logits = inputs @ coefficients
        errors = np.logaddexp(0, np.where(targets, -logits, logits))
        return float(weights @ errors + precision @ (coefficients - centre) ** 2 / 2)

    coefficients = centre.copy()
    coefficients[-1] = np.log(weights @ targets / (weights @ np.exp(inputs @ centre)))
    for _ in range(NEWTON_STEPS):
        probabilities = expit(inputs @ coefficients)
        gradient = weights * (probabilities - targets) @ inputs
        gradient += precision * (coefficients - centre)
        curvature = (inputs.T * (weights * probabilities * (1 - probabilities))) @ inputs
        step = np.linalg.solve(curvature + np.diag(precision), gradient)
        before = loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients -= step
        if np.abs(step).max() < 0.01:
            break
    return coefficients.astype(np.float32)
