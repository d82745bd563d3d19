"""Supply as a random walk, which steps from a firm to each supplier with that supplier's share.

The supply that passes through a firm is the probability that the walk gets there. Only the first
passage counts, so that a cycle does not count the same supply on every lap.

`step` has a row for each customer, a column for each supplier and an empty diagonal. The given
firms come first. A result has a row for each tier from 1 up, and a column for each firm.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from firmgraph.runtime.batching import batches

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

# How many firms' cycles are followed at once, which bounds the memory.
BATCH_FIRMS = 256
# How many groups are followed at once. Each takes a number for every firm.
BATCH_GROUPS = 64
# Each hub costs a few passes over all links, which pays only where many firms are on cycles.
FIRMS_PER_HUB = 200
# What is left of a difference, as a part of its terms, that is taken for a rounding error.
ROUNDING_ERROR = 1e-12


def visits(step: sparse.csr_array, weights: Floats, tiers: int) -> Floats:
    """The given firms' supply that is at each firm at each tier, for the first time or not."""
    flow = np.pad(weights, (0, step.shape[0] - len(weights)))
    return np.array([flow := flow @ step for _ in range(tiers)])


def first_visits(step: sparse.csr_array, weights: Floats, tiers: int) -> Floats:
    """The given firms' supply that first gets to each firm at each tier. None gets to its start."""
    start = np.pad(weights, (0, step.shape[0] - len(weights)))
    total = np.vstack([start, visits(step, weights, tiers)])
    reached = total > 0
    steps_left = np.where(reached.any(axis=0), tiers - reached.argmax(axis=0), 0)
    returns = _returns(step, step, steps_left, tiers)
    # The renewal equation: a visit is the first, or else a return after an earlier first visit.
    first = total.copy()
    for tier in range(1, tiers + 1):
        repeated = (first[:tier] * returns[tier:0:-1]).sum(axis=0)
        first[tier] = difference(total[tier], repeated)
    return first[1:]


def first_entries(step: sparse.csr_array, weights: Floats, groups: Counts, tiers: int) -> Floats:
    """As `first_visits`, but supply counts only for the first firm of a group that it gets to.

    `groups` has the number of each firm's group. A given firm's supply does not count for itself,
    but does for another firm of its group.
    """
    first = first_visits(step, weights, tiers)
    start = np.pad(weights, (0, step.shape[0] - len(weights)))
    # Only where supply gets to two firms of a group can it be counted twice.
    shared = np.flatnonzero(np.bincount(groups, first.any(axis=0)) > 1)
    first[:, np.isin(groups, shared)] = 0
    # For each group, a walk from the given firms outside it (-1), and one from each inside it.
    inside = np.flatnonzero(np.isin(groups[: len(weights)], shared))
    origins = [(group, -1) for group in shared] + [(groups[firm], firm) for firm in inside]
    for batch in batches(origins, BATCH_GROUPS, "Following groups of firms", "group"):
        group, origin = np.array(batch).T[:, :, None]
        is_member, is_origin = groups == group, np.arange(len(groups)) == origin
        flow = start * np.where(origin < 0, ~is_member, is_origin)
        ends_walk = is_member & ~is_origin
        for tier in range(tiers):
            flow = flow @ step
            first[tier] += flow.sum(axis=0, where=ends_walk)
            flow[ends_walk] = 0
    return first


def first_hits(step: sparse.csr_array, given: int, tiers: int) -> Floats:
    """Each firm's supply that first gets to a given firm, other than itself, at each tier."""
    is_given = np.arange(step.shape[0]) < given
    # The walk ends at a given firm, so what lies behind that one is not lost a second time.
    onward = sparse.diags_array((~is_given).astype(float), format="csr") @ step
    hits = np.zeros((tiers + 1, step.shape[0]))
    arriving = is_given.astype(float)
    for tier in range(1, tiers + 1):
        hits[tier] = step @ arriving
        arriving = hits[tier] * ~is_given
    # A given firm's walk that comes back to it has hit nothing yet, and starts afresh.
    returns = _returns(step, onward, is_given * tiers, tiers)
    for tier in range(1, tiers + 1):
        afresh = (hits[:tier] * returns[tier:0:-1]).sum(axis=0)
        hits[tier] = difference(hits[tier], returns[tier]) + afresh
    return hits[1:]


def reach_counts(links: sparse.csr_array, given: int, tiers: int) -> Counts:
    """How many given firms, other than itself, reach each firm within each number of tiers.

    A link leads from its row to its column. Every stored entry is one, even if it is zero.
    """
    incoming = links.tocsc()
    targets = np.flatnonzero(np.diff(incoming.indptr))
    starts, sources = incoming.indptr[targets], incoming.indices.astype(np.intp)
    counts = np.zeros((tiers, links.shape[0]), np.int64)
    # Each of 64 given firms is one bit of a word.
    for offset in range(0, given, 64):
        bits = np.arange(min(64, given - offset), dtype=np.uint64)
        reached_by = np.zeros(links.shape[0], np.uint64)
        reached_by[offset : offset + len(bits)] = np.uint64(1) << bits
        for tier in range(tiers):
            reached_by[targets] |= np.bitwise_or.reduceat(reached_by[sources], starts)
            counts[tier] += np.bitwise_count(reached_by)
    counts[:, :given] -= 1
    return counts


def _returns(
    first_step: sparse.csr_array, later_step: sparse.csr_array, longest: Counts, tiers: int
) -> Floats:
    """Row k is the probability that a firm's walk is back there after k steps, for k from 2.

    For each firm it goes up to `longest` steps. `later_step` has no link that `first_step` lacks.
    """
    _, component = connected_components(first_step, connection="strong")
    longest = longest * (np.bincount(component)[component] > 1)
    first_step, later_step = (_within(component, step) for step in (first_step, later_step))
    # A few hubs make the powers of the matrix nearly dense, so their cycles are summed apart.
    paths_through = np.diff(later_step.indptr) * np.diff(later_step.tocsc().indptr)
    hubs = np.argsort(-paths_through)[: np.count_nonzero(longest > 3) // FIRMS_PER_HUB]
    is_other = np.ones(len(longest))
    is_other[hubs] = 0
    skip_hubs = sparse.diags_array(is_other, format="csr")
    returns = _sparse_returns(first_step @ skip_hubs, later_step @ skip_hubs, longest, tiers)
    for hub in hubs:
        to_hub, from_hub = np.zeros((2, tiers + 1, len(longest)))
        from_hub[0, hub] = 1
        arriving = from_hub[0]
        for steps in range(1, tiers + 1):
            # A cycle is counted under the first hub that it enters.
            to_hub[steps] = first_step @ arriving
            arriving = (later_step @ arriving) * is_other
            from_hub[steps] = from_hub[steps - 1] @ later_step
            returns[steps] += np.einsum("ij,ij->j", to_hub[steps:0:-1], from_hub[:steps])
    return np.where(np.arange(tiers + 1)[:, None] <= longest, returns, 0)


def _sparse_returns(
    first_step: sparse.csr_array, later_step: sparse.csr_array, longest: Counts, tiers: int
) -> Floats:
    """As `_returns`, by walks out from each firm and walks back to it, which meet in the middle."""
    returns = np.zeros((tiers + 1, len(longest)))
    step_back = later_step.T.tocsr()
    for length in range(2, tiers + 1):
        firms = np.flatnonzero(longest == length)
        for offset in range(0, len(firms), BATCH_FIRMS):
            batch = firms[offset : offset + BATCH_FIRMS]
            out, back = first_step[batch], step_back[batch]
            returns[2, batch] = out.multiply(back).sum(axis=1)
            for steps in range(3, length + 1):
                if out.nnz <= back.nnz:
                    out = out @ later_step
                else:
                    back = back @ step_back
                returns[steps, batch] = out.multiply(back).sum(axis=1)
    return returns


def _within(component: Counts, step: sparse.csr_array) -> sparse.csr_array:
    """The links inside strongly connected components, since no other is on a cycle."""
    links = step.tocoo()
    inside = component[links.row] == component[links.col]
    return sparse.csr_array(
        (links.data[inside], (links.row[inside], links.col[inside])), step.shape
    )


def difference(whole: Floats, part: Floats) -> Floats:
    """What the part leaves of the whole, or zero where that is only a rounding error."""
    return np.where(whole - part > whole * ROUNDING_ERROR, whole - part, 0)
