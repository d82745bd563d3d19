"""The points of a benchmark's charts, as tables with the columns `curve`, `x` and `y`."""

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from firmgraph.evaluation.metrics import PROBABILITY_BINS, in_top_k

CUT_OFFS = (1, 2, 3, 5, 10, 15, 20)
RECALLS = np.linspace(0.02, 1, 50)
MIN_BIN_SIZE = 5


def precision_recall(
    labels: pd.Series, scores: pd.Series, weights: pd.Series | None
) -> pd.DataFrame:
    """The precision at the highest threshold that reaches each recall."""
    if labels.nunique() < 2:
        return pd.DataFrame()
    precision, recall, _ = precision_recall_curve(labels, scores, sample_weight=weights)
    # scikit-learn lists the points by falling recall, and the search needs it rising.
    precision, recall = precision[::-1], recall[::-1]
    reached = np.minimum(np.searchsorted(recall, RECALLS - 1e-9), len(recall) - 1)
    return pd.DataFrame({"curve": "precision_recall", "x": RECALLS, "y": precision[reached]})


def recall_at_k(ranks: pd.DataFrame) -> pd.DataFrame:
    """The expected recall at each cut-off, with ties broken at random."""
    recalls = [in_top_k(ranks["above"], ranks["tied"], k).mean() for k in CUT_OFFS]
    return pd.DataFrame({"curve": "recall_at_k", "x": CUT_OFFS, "y": recalls})


def calibration(labels: pd.Series, probabilities: pd.Series) -> pd.DataFrame:
    """A reliability diagram: each bin's mean probability against its share of positives."""
    bins = np.digitize(probabilities, (*PROBABILITY_BINS, 0.7, 0.9))
    grouped = pd.DataFrame({"x": probabilities, "y": labels.astype(float)}).groupby(bins)
    return grouped.mean()[grouped.size() >= MIN_BIN_SIZE].assign(curve="calibration")
