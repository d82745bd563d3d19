"""Metrics with cluster-bootstrap intervals.

Firms are resampled rather than pairs, because the links of one firm succeed or fail together. A
metric is an array: its value on the original sample, then on each resample.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma

TOP_K = 10
RESAMPLES = 1000
PROBABILITY_BINS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

Values = NDArray[np.float64]


class Bootstrap:
    """Resamples of the test firms. Its methods take tables that have a `firm` column."""

    def __init__(self, firms: np.ndarray) -> None:
        self.firms = np.unique(firms)
        size = len(self.firms)
        resampled = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
        # How many times each firm counts: a row for the original sample, then one a resample.
        self.counts = np.vstack([np.ones(size), resampled])

    def total(self, table: pd.DataFrame, values: object) -> Values:
        """The sum of the values in each resample. They are one for each row, or a constant."""
        weights = np.broadcast_to(np.asarray(values, float), len(table))
        return self.counts @ np.bincount(self.firm_indices(table), weights, len(self.firms))

    def mean(self, table: pd.DataFrame, values: object) -> Values:
        return ratio(self.total(table, values), self.total(table, 1))

    def firm_indices(self, table: pd.DataFrame) -> NDArray[np.intp]:
        """For each row, its firm's column in `counts`."""
        return np.searchsorted(self.firms, table["firm"].to_numpy())


def summary(values: Values) -> dict[str, float]:
    """The value on the original sample, and its 95% percentile interval."""
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return {"value": float(values[0]), "low": float(low), "high": float(high)}


def clustered_by_link(table: pd.DataFrame) -> pd.DataFrame:
    """The table with all rows of a `link` under one `firm`: that of its ends which has more rows.

    What a link scores from its two ends is no independent evidence, so is resampled as one.
    """
    firms = table["firm"]
    by_size = table.assign(size=firms.map(firms.value_counts())).sort_values(["size", "firm"])
    return table.assign(firm=table["link"].map(by_size.groupby("link")["firm"].last()))


def in_top_k(above: pd.Series, tied: pd.Series, k: int = TOP_K) -> pd.Series:
    """The chance that each link is in the top k, if it takes any rank of its tie at random."""
    return ((k - above) / (tied + 1)).clip(0, 1)


def recall_per_firm(bootstrap: Bootstrap, ranks: pd.DataFrame) -> Values:
    """Recall at k, averaged over firms and roles, so that a hub counts no more than any other."""
    weights = 1 / ranks.groupby(["firm", "role"])["link"].transform("size")
    clustered = clustered_by_link(ranks)
    found = weights * in_top_k(ranks["above"], ranks["tied"])
    return ratio(bootstrap.total(clustered, found), bootstrap.total(clustered, weights))


def filtered_ranking(bootstrap: Bootstrap, ranks: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    """Tie-aware Hits@k and MRR, with the firm's other hidden links taken out of each ranking."""
    above, tied = ranks["above_filtered"], ranks["tied_filtered"]
    yield f"hits@{TOP_K}_filtered", bootstrap.mean(ranks, in_top_k(above, tied))
    # The difference of digammas is the sum of 1 / rank over the ranks of the tie.
    reciprocal_ranks = (digamma(above + tied + 2) - digamma(above + 1)) / (tied + 1)
    yield "mrr_filtered", bootstrap.mean(ranks, reciprocal_ranks.where(above < np.inf, 0))


def calibration(bootstrap: Bootstrap, top: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    """Precision, mean probability and expected calibration error over each firm's top k.

    These are the candidates that an analyst would be shown.
    """
    yield f"precision@{TOP_K}", bootstrap.mean(top, top["label"])
    yield f"mean_probability@{TOP_K}", bootstrap.mean(top, top["probability"])
    bins = top.groupby(np.digitize(top["probability"], PROBABILITY_BINS))
    gaps = [np.abs(bootstrap.total(rows, rows["probability"] - rows["label"])) for _, rows in bins]
    yield f"calibration_error@{TOP_K}", ratio(np.sum(gaps, axis=0), bootstrap.total(top, 1))


def classification(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    """Weighted accuracy and F1 of the yes-or-no answers."""
    label, yes, weight = pairs["label"], pairs["yes"], pairs["weight"]
    true_positives = bootstrap.total(pairs, weight * (label & yes))
    errors = bootstrap.total(pairs, weight * (label != yes))
    yield "accuracy", 1 - ratio(errors, bootstrap.total(pairs, weight))
    yield "f1", ratio(2 * true_positives, 2 * true_positives + errors)


def auc(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Values:
    """ROC AUC: the probability that a link outscores a non-link. A tie counts half."""
    positives = pairs[pairs["label"]]
    negatives = pairs[~pairs["label"]].sort_values("score")
    negative_scores = negatives["score"].to_numpy()
    tie_starts = negative_scores.searchsorted(positives["score"], "left")
    tie_ends = negative_scores.searchsorted(positives["score"], "right")
    positive_firms = bootstrap.firm_indices(positives)
    negative_firms = bootstrap.firm_indices(negatives)
    wins = []
    for counts in bootstrap.counts:
        # How often the i lowest negatives occur in this resample, for each i.
        below = np.append(0, np.cumsum(counts[negative_firms]))
        wins.append(counts[positive_firms] @ (below[tie_starts] + below[tie_ends]) / 2)
    return ratio(np.array(wins), bootstrap.total(positives, 1) * bootstrap.total(negatives, 1))


def direction(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Values:
    """How often a link outscores its reverse, which is in the next row. A tie counts half."""
    scores, reverses = pairs["raw_score"].to_numpy().reshape(-1, 2).T
    # Sums of the same numbers in two orders differ in the last digits.
    is_tie = np.isclose(scores, reverses, rtol=1e-5, atol=1e-6)
    return bootstrap.mean(pairs.iloc[::2], np.where(is_tie, 0.5, scores > reverses))


def ratio(numerator: Values, denominator: Values) -> Values:
    """The elementwise quotient, which is NaN where the denominator is not positive."""
    undefined = np.full(len(denominator), np.nan)
    return np.divide(numerator, denominator, out=undefined, where=denominator > 0)
