"""The ranker's members. Each is a linear model plus, where there are enough links, a network.

These learn who tends to have links in this graph, which misleads in a sector that its links do not
reach. There, a general model takes over, which learns only how to weigh profiles and sizes.
"""

from collections.abc import Mapping

import numpy as np

from firmgraph.models.ranker import linear, network
from firmgraph.models.ranker.examples import TrainingSet
from firmgraph.models.ranker.starting_weights import FROM_PROFILES
from firmgraph.runtime.arrays import Floats, Indices

# Networks are trained from this many links. Below it, they do worse than the linear model alone.
NETWORK_LINKS = 100
COVERED_WEIGHT = 0.05
# The first two features of a model that has a general part.
COVERAGE = ("a: coverage", "b: coverage")


def member_scores(arrays: Mapping[str, Floats], features: Floats) -> Floats:
    """Each member's score for each row of features, with shape (members, rows)."""
    scores = linear_scores(arrays["linear"], features)
    if "weight0" in arrays:
        scores += network.member_scores(arrays, features)
    if "general" in arrays:
        covered = coverage(features)
        scores = covered * scores + (1 - covered) * linear_scores(arrays["general"], features)
    return scores


def fit(data: TrainingSet, weights: Floats, start: Floats, link_count: int) -> dict[str, Floats]:
    """Trains each member on all pairs but its own quarter. `start` has the starting weights."""
    labels, members = data.examples.labels, holding_out(*data.examples[:2])
    # A link is hidden in several rounds, but is only one link's worth of evidence.
    evidence = weights * min(link_count, labels.sum()) / weights[labels].sum()

    def fit_linear(columns: list[int]) -> Floats:
        """Each member's weights. Those of other columns stay at their start."""
        fitted = starting_members(start)
        for member, row in enumerate(fitted):
            rows = linear.sample_rows(labels, evidence * (members != member))
            inputs = data.inputs[rows.indices][:, columns]
            row[[*columns, -1]] = linear.fit(inputs, rows.labels, rows.weights, start[columns])
        return fitted

    arrays = {"linear": fit_linear(list(range(len(start))))}
    if link_count >= NETWORK_LINKS:
        networks = network.fit(data.inputs, labels, weights, members)
        parts = (
            linear_scores(arrays["linear"], data.inputs),
            network.member_scores(networks, data.inputs),
        )
        scores = np.column_stack([out_of_fold(part, members) for part in parts])
        blend = linear.fit(scores, labels, evidence, start=np.array([1, 0], np.float32))
        arrays = {"linear": max(blend[0], 0) * arrays["linear"]}
        arrays["linear"][:, -1] += blend[-1]
        # The examples say nothing of a feature that is zero in all, so its weight stays whole.
        unseen = np.flatnonzero(~data.inputs.any(axis=0))
        arrays["linear"][:, unseen] = start[unseen]
        arrays |= network.scaled(networks, max(blend[1], 0))

    general = fit_linear(
        [i for i, name in enumerate(data.names) if start[i] and name in FROM_PROFILES]
    )
    # Its level is that of the pairs which it is used for, and there may be few links among those.
    used = evidence * (1 - coverage(data.inputs) + COVERED_WEIGHT)
    scores = out_of_fold(linear_scores(general, data.inputs), members)
    general[:, -1] += linear.intercept_for(scores, used, np.average(labels, weights=used))
    return arrays | {"general": general}


def starting_members(start: Floats) -> Floats:
    return np.tile(np.append(start, np.float32(0)), (network.MEMBERS, 1))


def out_of_fold(scores: Floats, members: Indices) -> Floats:
    """Of each column of member scores, that of the given member."""
    return scores[members, np.arange(len(members))]


def linear_scores(weights: Floats, features: Floats) -> Floats:
    """`weights` has a row for each member, with the intercept last."""
    return weights[:, :-1] @ features.T + weights[:, -1:]


def coverage(features: Floats) -> Floats:
    """The lower of the two firms' coverage."""
    return np.minimum(features[:, 0], features[:, 1])


def holding_out(firms: Indices, candidates: Indices) -> Indices:
    """For each pair, in either order, the member that is never trained on it."""
    low, high = np.minimum(firms, candidates), np.maximum(firms, candidates)
    # A multiplicative hash, so that ids which follow a pattern are spread too.
    return ((low * 7919 + high) * 40503 >> 12) % network.MEMBERS
