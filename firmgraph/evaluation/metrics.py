"""Metrics with bootstrap intervals.

Firms are resampled rather than pairs, because the links of one firm succeed or fail together. A
metric is an array: its value on the firms as they are, then on each resample.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma

TOP = 10
RESAMPLES = 1000
PROBABILITY_BINS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)

Values = NDArray[np.float64]


class Bootstrap:
    def __init__(self, firms: np.ndarray) -> None:
        self.firms = np.unique(firms)
        size = len(self.firms)
        resampled = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
        # How many times each firm counts, one row a resample.
        self.counts = np.vstack([np.ones(size), resampled])

    def total(self, table: pd.DataFrame, values: object) -> Values:
        weights = np.broadcast_to(np.asarray(values, float), len(table))
        return self.counts @ np.bincount(self.position(table), weights, len(self.firms))

    def mean(self, table: pd.DataFrame, values: object) -> Values:
        return ratio(self.total(table, values), self.total(table, 1))

    def position(self, table: pd.DataFrame) -> NDArray[np.intp]:
        return np.searchsorted(self.firms, table["firm"].to_numpy())


def summary(values: Values) -> dict[str, float]:
    """The value, and the middle 95% of the resamples."""
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return {"value": float(values[0]), "low": float(low), "high": float(high)}


def ranking(bootstrap: Bootstrap, ranks: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    """A link that ties with others takes each of their places with equal chance."""
    above, span = ranks["above"], ranks["tied"] + 1
    yield f"recall@{TOP}", bootstrap.mean(ranks, ((TOP - above) / span).clip(0, 1))
    yield "mrr", bootstrap.mean(ranks, (digamma(above + span + 1) - digamma(above + 1)) / span)


def calibration(bootstrap: Bootstrap, top: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    """Over the candidates that an analyst would be shown."""
    yield f"precision@{TOP}", bootstrap.mean(top, top["label"])
    yield f"mean_probability@{TOP}", bootstrap.mean(top, top["probability"])
    bins = top.groupby(np.digitize(top["probability"], PROBABILITY_BINS))
    gaps = [np.abs(bootstrap.total(b, b["probability"] - b["label"])) for _, b in bins]
    yield f"calibration_error@{TOP}", ratio(np.sum(gaps, axis=0), bootstrap.total(top, 1))


def classification(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Iterator[tuple[str, Values]]:
    label, yes, weight = pairs["label"], pairs["yes"], pairs["weight"]
    hits = bootstrap.total(pairs, weight * (label & yes))
    errors = bootstrap.total(pairs, weight * (label != yes))
    yield "accuracy", 1 - ratio(errors, bootstrap.total(pairs, weight))
    yield "f1", ratio(2 * hits, 2 * hits + errors)


def auc(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Values:
    """The chance that a link outscores a non-link; a tie counts half."""
    links, others = pairs[pairs["label"]], pairs[~pairs["label"]].sort_values("score")
    scores = others["score"].to_numpy()
    starts, ends = (scores.searchsorted(links["score"], side) for side in ("left", "right"))
    of_links, of_others = bootstrap.position(links), bootstrap.position(others)
    wins = []
    for counts in bootstrap.counts:
        below = np.append(0, np.cumsum(counts[of_others]))
        wins.append(counts[of_links] @ (below[starts] + below[ends]) / 2)
    return ratio(np.array(wins), bootstrap.total(links, 1) * bootstrap.total(others, 1))


def direction(bootstrap: Bootstrap, pairs: pd.DataFrame) -> Values:
    """How often a link outscores its reverse, which is in the next row. A tie counts half."""
    links, reverses = pairs.iloc[::2], pairs.iloc[1::2]
    # Two orders of summing the same numbers differ in the last digits.
    lead = (links["score"].to_numpy() - reverses["score"].to_numpy()).round(4)
    return bootstrap.mean(links, (np.sign(lead) + 1) / 2)


def ratio(above: Values, below: Values) -> Values:
    return np.divide(above, below, out=np.full(len(below), np.nan), where=below > 0)
