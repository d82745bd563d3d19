"""Predicts a firm's industry: similar firms vote, and the language model rescores the top few."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax

from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.matrices import blocks, one_hot
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Indices

SHORTLIST = 4
WEIGHTS = (0.0, 0.05, 0.1, 0.2, 0.5, 1.0)
MAX_FIRMS_TO_FIT_ON = 100

# Gives the language model's log-probability of each (firm, industry).
IndustryScorer = Callable[[list[tuple[int, str]]], Floats]


class Evidence(NamedTuple):
    """A row for each firm that has any vote, and a column for each short-listed industry."""

    firms: Indices
    industries: np.ndarray
    log_votes: Floats
    logprobs: Floats


def neighbour_votes(similarity: SimilarityIndex, firms: Indices) -> tuple[np.ndarray, Floats]:
    """The commonest industries of each firm's nearest neighbours, and their shares of the vote."""
    names, codes = np.unique(["", *(f.industry for f in similarity.firms)], return_inverse=True)
    # The combined neighbours are left out, because they are chosen by industry too.
    similar = similarity.neighbours["embedding"] + similarity.neighbours["tfidf"]
    columns, shares = [], []
    for block in blocks(firms, len(names)):
        votes = (similar[block] @ one_hot(codes[1:])).toarray()
        columns.append(top_k_columns(votes, SHORTLIST))
        shares.append(np.take_along_axis(votes, columns[-1], axis=1))
    return names[np.concatenate(columns)], np.concatenate(shares)


def predict(
    similarity: SimilarityIndex, scorer: IndustryScorer, weight: float, firms: Indices
) -> pd.DataFrame:
    """A table of `firm, industry, probability`. A firm that no neighbour votes on has no row."""
    firms, names, log_votes, logprobs = _evidence(similarity, scorer, firms)
    probabilities = softmax(log_votes + weight * logprobs, axis=1)
    best = names[range(len(firms)), probabilities.argmax(axis=1)]
    return pd.DataFrame({"firm": firms, "industry": best, "probability": probabilities.max(axis=1)})


def fit_weight(
    similarity: SimilarityIndex, scorer: IndustryScorer, held_out: Indices, max_firms: int
) -> float:
    """The language model's weight beside the vote that best predicts these firms' industries."""
    true = np.array([firm.industry for firm in similarity.firms])
    labelled = np.random.default_rng(1).permutation(held_out[true[held_out] != ""])
    if not len(labelled):
        return 0.0
    sample = labelled[: min(max_firms, MAX_FIRMS_TO_FIT_ON)]
    firms, names, log_votes, logprobs = _evidence(similarity, scorer, sample)
    correct = (names == true[firms, None]) & np.isfinite(log_votes)

    def log_likelihood(weight: float) -> float:
        return float(log_softmax(log_votes + weight * logprobs, axis=1)[correct].sum())

    return max(WEIGHTS, key=log_likelihood)


def _evidence(similarity: SimilarityIndex, scorer: IndustryScorer, firms: Indices) -> Evidence:
    names, shares = neighbour_votes(similarity, firms)
    voted = shares.any(axis=1)
    firms, names, shares = firms[voted], names[voted], shares[voted]
    cells = rows, _ = np.nonzero(shares)
    log_votes, logprobs = np.full_like(shares, -np.inf), np.zeros_like(shares)
    log_votes[cells] = np.log(shares[cells])
    logprobs[cells] = scorer(list(zip(firms[rows].tolist(), names[cells].tolist(), strict=True)))
    return Evidence(firms, names, log_votes, logprobs)
