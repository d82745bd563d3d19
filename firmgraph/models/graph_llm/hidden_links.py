"""Holds links out of training, and samples the pairs on which the result is then measured."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.masking import FOLDS, Examples, MaskingRound
from firmgraph.models.core.scorer import SHORTLIST_PER_RESULT
from firmgraph.models.core.snapshot import Snapshot, as_pairs
from firmgraph.models.linalg.matrices import blocks
from firmgraph.models.linalg.products import RowBlock
from firmgraph.models.ranker.model import Ranker
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs

LINKS_PER_LIST = 2
NON_LINKS_PER_LIST = 4


class ListSample(NamedTuple):
    """Pairs in link order, whether each is a link, and the number of the list that it is on."""

    pairs: Pairs
    labels: Mask
    lists: Indices


def hold_out(relation: Relation, snapshot: Snapshot) -> MaskingRound:
    """The latest forecast if the ranker learns from such, or else a round of edge masking.

    A round that hides most links, as a hub's may, is passed over.
    """
    rng = np.random.default_rng(0)
    latest = sorted(snapshot.forecast_windows(relation), key=lambda window: window.first)[-1:]
    forecasts = (MaskingRound.forecast(relation, snapshot, window, rng) for window in latest)
    maskings = (MaskingRound.sample(relation, snapshot, fold, rng) for fold in range(FOLDS))
    for masking in chain(forecasts, maskings):
        if 2 * len(masking.seen.links[relation]) >= len(snapshot.links[relation]):
            break
    return masking


def shortlist_sample(masking: MaskingRound, ranker: Ranker, size: int) -> ListSample:
    """Up to about `size` pairs, from the ranker's short lists that have a hidden link."""
    rng = np.random.default_rng(0)
    lists = []
    for role in masking.relation.roles:
        for firms in blocks(np.unique(masking.hidden_links(role)[:, 0]), len(masking.seen)):
            top = ranker.top_k(firms, role, SHORTLIST_PER_RESULT * DEFAULT_K)
            pairs = as_pairs(top.firms, top.candidates, role)
            is_link = masking.full.has_link(masking.relation, pairs)
            for firm in np.unique(top.firms[is_link]):
                links = rng.permutation(pairs[(top.firms == firm) & is_link])
                others = rng.permutation(pairs[(top.firms == firm) & ~is_link])
                lists.append(np.vstack([links[:LINKS_PER_LIST], others[:NON_LINKS_PER_LIST]]))
    chosen = [lists[i] for i in rng.permutation(len(lists))[: size // (NON_LINKS_PER_LIST + 1)]]
    pairs = np.vstack([np.zeros((0, 2), np.int64), *chosen])
    numbers = np.repeat(np.arange(len(chosen)), [len(each) for each in chosen])
    return ListSample(pairs, masking.full.has_link(masking.relation, pairs), numbers)


def calibration_sample(masking: MaskingRound, ranker: Ranker, size: int) -> tuple[Pairs, Examples]:
    """About `size` pairs in link order, and their examples, weighted to stand for all pairs."""
    rng = np.random.default_rng(0)
    roles = masking.relation.roles
    parts = {
        role: _subsample(sample_examples(masking, ranker, role, rng), size / len(roles), rng)
        for role in roles
    }
    pairs = [as_pairs(part.firms, part.candidates, role) for role, part in parts.items()]
    return np.vstack(pairs), Examples.join(list(parts.values()))


def sample_examples(
    masking: MaskingRound, ranker: Ranker, role: Role, rng: np.random.Generator
) -> Examples:
    """The round's hidden links, and non-links sampled by the ranker's first-pass scores."""
    parts = [Examples.none()]
    for firms in blocks(masking.query_firms, len(masking.seen)):
        scores = ranker.first_pass_scores(RowBlock(firms), role)
        parts.append(masking.sample_examples(firms, role, scores, rng))
    return Examples.join(parts)


def normalised(amounts: np.ndarray) -> Floats:
    return amounts.astype(np.float64) / max(amounts.sum(dtype=np.float64), 1e-9)


def _subsample(examples: Examples, size: float, rng: np.random.Generator) -> Examples:
    """An importance sample of about `size` examples, with their weights corrected.

    A third each goes to links, to non-links uniformly, and to non-links by balanced weight.
    """
    non_links = ~examples.labels
    strata = (examples.labels, non_links, non_links * examples.balanced_weights)
    shares = np.sum([normalised(stratum) for stratum in strata], axis=0)
    probabilities = np.minimum(size / 3 * shares, 1)
    keep = rng.random(len(probabilities)) < probabilities
    firms, candidates, labels, weights, balanced = (column[keep] for column in examples)
    return Examples(
        firms, candidates, labels, weights / probabilities[keep], balanced / probabilities[keep]
    )
