"""Training examples: links that are hidden from the graph, and sampled non-links.

Links are hidden by edge masking or, where they are dated, by going back in time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.periods import Window
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs

FOLDS = 10
HIDDEN_SHARE = 0.25
# Non-links up to this rank are always sampled. Past it, the probability falls as 1 / rank.
ALWAYS_SAMPLED_RANKS = 20
# Past this rank, they are drawn uniformly.
SORTED_RANKS = 400
UNIFORM_DRAWS = 30
MAX_LINKED_FIRMS = 250
MAX_UNLINKED_FIRMS = 50
MAX_GAINING_FIRMS = 600
MAX_OTHER_FIRMS = 100


class Examples(NamedTuple):
    """Labelled (firm, candidate) pairs with importance weights, as parallel arrays."""

    firms: Indices
    candidates: Indices
    labels: Mask
    # How many pairs of the graph each example stands for.
    weights: Floats
    # The weights for a balanced test, which has one random non-link of the same firm per link.
    balanced_weights: Floats

    @classmethod
    def none(cls) -> "Examples":
        firms, weights = np.zeros(0, np.int64), np.zeros(0, np.float32)
        return cls(firms, firms, np.zeros(0, bool), weights, weights)

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class MaskingRound:
    """A graph with some links hidden, and the firms whose hidden links are to be found."""

    relation: Relation
    # The graph with and without those links.
    full: Snapshot
    seen: Snapshot
    # The sampled firms, sorted, and how many firms each stands for.
    query_firms: Indices
    firm_weights: Floats
    # The firms that lost all their links. They stand in for firms that have just been added.
    is_new: Mask
    # Only a forecast can show whether a link that has ended will resume.
    is_forecast: bool = False

    @classmethod
    def sample(
        cls,
        relation: Relation,
        full: Snapshot,
        fold: int,
        rng: np.random.Generator,
        only_new: bool = False,
    ) -> "MaskingRound":
        """One round of edge masking: some firms lose all their links, others a quarter.

        Over all folds, each firm is new once and partly hidden once. A firm with no profile is
        partly hidden twice, since nothing would be left of it.
        """
        # `linked` is of this relation, whereas `Snapshot.unlinked` is of all relations.
        linked = np.sum([full.degrees[role] for role in relation.roles], axis=0) > 0
        folds = assign_folds(linked, FOLDS)
        is_new = (folds == fold) & full.has_profile
        is_partly_hidden = np.isin(folds, [fold, (fold + 1) % FOLDS]) & ~is_new & (not only_new)
        seen = full.without_links_of(np.flatnonzero(is_new))
        links = seen.links[relation]
        hidden = is_partly_hidden[links].any(axis=1) & (rng.random(len(links)) < HIDDEN_SHARE)
        seen = seen.without_links(relation, hidden)
        strata = (
            (linked & (is_new | is_partly_hidden), MAX_LINKED_FIRMS),
            (~linked & (is_new | (is_partly_hidden & ~full.unlinked)), MAX_UNLINKED_FIRMS),
        )
        weights = _sample_firms(strata, rng)
        return cls(relation, full, seen, np.flatnonzero(weights), weights, is_new)

    @classmethod
    def forecast(
        cls, relation: Relation, snapshot: Snapshot, window: Window, rng: np.random.Generator
    ) -> "MaskingRound":
        """The graph as it was before the window. The links that began in it are the hidden ones."""
        seen = snapshot.until(window.first - 1)
        begun = snapshot.periods[relation].begun_in(window)
        is_known = ~seen.blank
        added = begun[is_known[begun].all(axis=1) & ~seen.has_link(relation, begun)]
        links = np.concatenate([seen.links[relation], added])
        gains = np.isin(np.arange(len(seen)), added)
        strata = ((gains, MAX_GAINING_FIRMS), (is_known & ~gains, MAX_OTHER_FIRMS))
        weights = _sample_firms(strata, rng)
        full = replace(seen, links={**seen.links, relation: links})
        return cls(relation, full, seen, np.flatnonzero(weights), weights, seen.unlinked, True)

    def hidden_links(self, role: Role) -> Pairs:
        """Each query firm with each of its hidden partners in this role, in order."""
        hidden = self.full.known[role] - self.seen.known[role]
        rows, partners = hidden[self.query_firms].nonzero()
        return np.column_stack([self.query_firms[rows], partners])

    def sample_examples(
        self, firms: Indices, role: Role, scores: Floats, rng: np.random.Generator
    ) -> Examples:
        """Every hidden link of a block of firms, and an importance sample of their non-links.

        High-scoring non-links are the most likely to be sampled. The weights correct for that.
        """
        excluded = self.seen.excluded(firms, role)
        # A pair with an unlinked firm is sampled from that firm's side, where all links are hidden.
        excluded[~self.is_new[firms]] |= self.seen.unlinked
        excluded |= self.seen.blank
        if not self.is_forecast:
            excluded[self.seen.ever_known[role][firms].nonzero()] = True
        link_rows, partners = self.full.known[role][firms].nonzero()
        is_hidden = ~excluded[link_rows, partners]
        link_rows, partners = link_rows[is_hidden], partners[is_hidden]
        excluded[link_rows, partners] = True
        rows, others, inverse_probabilities = _sample_non_links(scores, excluded, rng)

        odds = np.bincount(link_rows, minlength=len(firms)) / np.maximum((~excluded).sum(axis=1), 1)
        labels = np.arange(len(link_rows) + len(rows)) < len(link_rows)
        rows, candidates = np.append(link_rows, rows), np.append(partners, others)
        weights = self.firm_weights[firms[rows]]
        weights[~labels] *= inverse_probabilities
        balanced = (weights * np.where(labels, 1, odds[rows])).astype(np.float32)
        order = np.argsort(rows, kind="stable")
        columns: list[np.ndarray] = [firms[rows], candidates, labels, weights, balanced]
        return Examples(*(column[order] for column in columns))


def training_rounds(relation: Relation, snapshot: Snapshot) -> list[Callable[[], MaskingRound]]:
    """How to make each round that a model learns from. They are too large to keep together.

    Where most links are dated, the rounds are forecasts, and masking only makes new firms.
    """
    rounds: list[Callable[[np.random.Generator], MaskingRound]] = [
        partial(MaskingRound.forecast, relation, snapshot, window)
        for window in snapshot.forecast_windows(relation)
    ]
    if not rounds or snapshot.has_profile.any():
        mask = partial(MaskingRound.sample, relation, snapshot, only_new=bool(rounds))
        rounds += [partial(mask, fold) for fold in range(FOLDS)]
    return [partial(_seeded, make, seed) for seed, make in enumerate(rounds)]


def _seeded(make: Callable[[np.random.Generator], MaskingRound], seed: int) -> MaskingRound:
    return make(np.random.default_rng(seed))


def _sample_firms(strata: Sequence[tuple[Mask, int]], rng: np.random.Generator) -> Floats:
    """Samples up to a limit from each stratum, and gives how many firms each firm stands for."""
    weights = np.zeros(len(strata[0][0]), np.float32)
    for stratum, limit in strata:
        sampled = rng.permutation(np.flatnonzero(stratum))[:limit]
        weights[sampled] = stratum.sum() / max(len(sampled), 1)
    return weights


def _sample_non_links(
    scores: Floats, excluded: Mask, rng: np.random.Generator
) -> tuple[Indices, Indices, Floats]:
    """The rows and columns of the sampled cells, and how many cells each stands for."""
    scores = np.where(excluded, -np.inf, scores).astype(np.float32, copy=False)
    head = top_k_columns(scores, SORTED_RANKS)
    order = np.argsort(-np.take_along_axis(scores, head, axis=1), axis=1, kind="stable")
    head = np.take_along_axis(head, order, axis=1)
    by_rank = np.minimum(ALWAYS_SAMPLED_RANKS / np.arange(1, head.shape[1] + 1), 1)
    tail = rng.integers(scores.shape[1], size=(len(scores), UNIFORM_DRAWS))
    in_head = (tail[:, :, None] == head[:, None, :]).any(axis=2)
    columns = np.hstack([head, tail])
    drawn = np.hstack([rng.random(head.shape) < by_rank, ~in_head])
    weights = np.append(1 / by_rank, np.full(UNIFORM_DRAWS, scores.shape[1] / UNIFORM_DRAWS))
    rows, slots = np.nonzero(drawn & ~np.take_along_axis(excluded, columns, axis=1))
    return rows, columns[rows, slots], weights[slots].astype(np.float32)


def assign_folds(linked: Mask, fold_count: int) -> Indices:
    """A fixed random fold for each firm, stratified so that each gets its share of linked firms."""
    shuffled = np.random.default_rng(1).permutation(len(linked))
    order = shuffled[np.argsort(linked[shuffled], kind="stable")]
    folds = np.empty(len(linked), np.int64)
    folds[order] = np.arange(len(linked)) % fold_count
    return folds
