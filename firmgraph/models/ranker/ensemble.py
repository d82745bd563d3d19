"""The ranker's members. Each is a linear model plus, where there are enough links, a network."""

from collections.abc import Mapping

import numpy as np

from firmgraph.models.ranker import network
from firmgraph.runtime.arrays import Floats, Indices


def member_scores(arrays: Mapping[str, Floats], features: Floats) -> Floats:
    """Each member's score for each row of features, with shape (members, rows)."""
    scores: Floats = arrays["linear"][:, :-1] @ features.T + arrays["linear"][:, -1:]
    if "weight0" in arrays:
        scores += network.member_scores(arrays, features)
    return scores


def holding_out(firms: Indices, candidates: Indices) -> Indices:
    """For each pair, in either order, the member that is never trained on it."""
    low, high = np.minimum(firms, candidates), np.maximum(firms, candidates)
    # A multiplicative hash, so that ids which follow a pattern are spread too.
    return ((low * 7919 + high) * 40503 >> 12) % network.MEMBERS
