"""The points of a benchmark's charts: `curve`, `x`, `y`."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from firmgraph.evaluation.metrics import PROBABILITY_BINS

CUT_OFFS = (1, 2, 3, 5, 10, 15, 20)
RECALLS = np.linspace(0.02, 1, 50)
MIN_IN_A_BIN = 5


def precision_recall(
    labels: pd.Series, scores: pd.Series, weights: pd.Series | None
) -> pd.DataFrame:
    """The precision at the highest threshold that reaches each recall."""
    if labels.nunique() < 2:
        return pd.DataFrame()
    precision, recall, _ = precision_recall_curve(labels, scores, sample_weight=weights)
    reached = np.minimum(np.searchsorted(recall[::-1], RECALLS - 1e-9), len(recall) - 1)
    return pd.DataFrame({"curve": "precision_recall", "x": RECALLS, "y": precision[::-1][reached]})


def recall_at_k(ranks: pd.DataFrame) -> pd.DataFrame:
    found = [((k - ranks["above"]) / (ranks["tied"] + 1)).clip(0, 1).mean() for k in CUT_OFFS]
    return pd.DataFrame({"curve": "recall_at_k", "x": CUT_OFFS, "y": found})


def calibration(labels: pd.Series, probabilities: pd.Series) -> pd.DataFrame:
    bins = np.digitize(probabilities, (*PROBABILITY_BINS, 0.7, 0.9))
    grouped = pd.DataFrame({"x": probabilities, "y": labels.astype(float)}).groupby(bins)
    return grouped.mean()[grouped.size() >= MIN_IN_A_BIN].assign(curve="calibration")
