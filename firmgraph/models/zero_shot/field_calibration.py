"""Corrects a language model's bias among the options of strength, type and direction."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.runtime.arrays import Floats, Indices

# The columns of the directions, for a pair that is shown the other way round.
FLIPPED_COLUMNS = [
    ATTRIBUTES["direction"].index(flip_direction(name)) for name in ATTRIBUTES["direction"]
]
MIN_LABELS = 15


@dataclass(frozen=True, eq=False)
class FieldCalibration:
    """Platt scaling for several classes: one slope for all logits, and an intercept for each."""

    slope: float = 1.0
    intercepts: Floats | float = 0.0

    @classmethod
    def fit(cls, field: str, logits: Floats, classes: Indices) -> "FieldCalibration":
        """Fitted to each pair's true class, given as its column. Too few pairs change nothing."""
        if len(classes) < MIN_LABELS:
            return cls()
        weight = 1.0
        if field == "direction":
            # Which firm comes first is arbitrary, so A2B and B2A must be treated alike.
            logits = np.concatenate([logits, logits[:, FLIPPED_COLUMNS]])
            classes = np.concatenate([classes, np.take(FLIPPED_COLUMNS, classes)])
            weight = 0.5
        # The bias is what the model says whatever the pair.
        bias = logits.mean(axis=0, dtype=np.float64)
        centred = logits - bias
        scale = float(centred.std(axis=1).mean()) or 1.0

        def loss(parameters: np.ndarray) -> float:
            scaled = parameters[0] * centred / scale + parameters[1:]
            likelihood = log_softmax(scaled, axis=1)[np.arange(len(classes)), classes].sum()
            # A standard normal prior, so that a class with no label stays possible.
            return float(parameters @ parameters / 2 - weight * likelihood)

        # A negative slope would turn the model's answers round.
        bounds = [(0, None), *[(None, None)] * len(bias)]
        fitted = minimize(loss, np.zeros(len(bounds)), bounds=bounds).x
        slope = float(fitted[0]) / scale
        intercepts = fitted[1:] - slope * bias
        if field == "direction":
            intercepts = (intercepts + intercepts[FLIPPED_COLUMNS]) / 2
        return cls(slope, intercepts)

    def logits(self, raw: Floats) -> Floats:
        return np.asarray(self.slope * raw + self.intercepts, np.float32)
