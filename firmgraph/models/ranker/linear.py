"""The ranker's linear model. It begins at the starting weights, and each link moves it a little."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from firmgraph.runtime.arrays import Floats, Indices, Mask

# How far a weight is expected to be from its start, in log-odds.
WEIGHT_STD = 0.3
MAX_NON_LINKS = 40_000
NEWTON_STEPS = 12


class Rows(NamedTuple):
    indices: Indices
    labels: Mask
    weights: Floats


def sample_rows(labels: Mask, weights: Floats) -> Rows:
    """Every link that has a weight, and as many non-links as a linear model needs."""
    share = min(MAX_NON_LINKS / max((~labels).sum(), 1), 1)
    is_drawn = labels | (np.random.default_rng(0).random(len(labels)) < share)
    rows = np.flatnonzero(is_drawn & (weights > 0))
    kept = weights[rows]
    kept[~labels[rows]] /= share
    return Rows(rows, labels[rows], kept)


def intercept_for(scores: Floats, weights: Floats, rate: float) -> float:
    """What to add to these log-odds for their mean probability to be `rate`."""
    from scipy.optimize import brentq

    def excess(shift: float) -> float:
        return float(np.average(expit(scores + shift), weights=weights)) - rate

    return float(brentq(excess, -scores.max() - 50, -scores.min() + 50, xtol=1e-3))


def fit(features: Floats, targets: Mask, weights: Floats, start: Floats) -> Floats:
    """Logistic regression with a Gaussian prior around `start`. The intercept is last, and free.

    scikit-learn can only centre its prior on zero.
    """
    inputs = np.column_stack([features, np.ones(len(features))])
    precision = np.append(np.full(len(start), WEIGHT_STD**-2), 1e-6)
    centre = np.append(start, 0)

    def loss(coefficients: np.ndarray) -> float:
        logits = inputs @ coefficients
        errors = np.logaddexp(0, np.where(targets, -logits, logits))
        return float(weights @ errors + precision @ (coefficients - centre) ** 2 / 2)

    coefficients = centre.copy()
    coefficients[-1] = intercept_for(inputs @ centre, weights, weights @ targets / weights.sum())
    for _ in range(NEWTON_STEPS):
        probabilities = expit(inputs @ coefficients)
        gradient = weights * (probabilities - targets) @ inputs
        gradient += precision * (coefficients - centre)
        # A matrix times its own transpose takes half the work of another product.
        scaled = inputs * np.sqrt(weights * probabilities * (1 - probabilities))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(precision), gradient)
        before = loss(coefficients)
        while loss(coefficients - step) > before:
            step /= 2
        coefficients -= step
        if np.abs(step).max() < 0.01:
            break
    return coefficients.astype(np.float32)
