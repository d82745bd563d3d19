"""Training examples by edge masking: links hidden from the graph, and sampled non-links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Floats, Indices, Mask

FOLDS = 10
HIDDEN_SHARE = 0.25
# Non-links up to this rank are always sampled. Past it, the probability falls as 1 / rank.
ALWAYS_SAMPLED_RANKS = 20
MAX_LINKED_FIRMS = 250
MAX_UNLINKED_FIRMS = 50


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
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class MaskingRound:
    """One round of edge masking: some firms lose all their links, others a quarter.

    The first kind stand in for firms that have just been added to the graph.
    """

    relation: Relation
    # The graph before and after masking.
    full: Snapshot
    seen: Snapshot
    # The sampled firms whose links are to be predicted, sorted, and how many each stands for.
    query_firms: Indices
    firm_weights: Floats
    # The firms that lost all their links.
    is_new: Mask

    @classmethod
    def sample(
        cls, relation: Relation, full: Snapshot, fold: int, rng: np.random.Generator
    ) -> "MaskingRound":
        """Masks one fold. Over all folds, each firm is new once and partly hidden once."""
        # `linked` is of this relation, whereas `Snapshot.unlinked` is of all relations.
        linked = np.sum([full.degrees[role] for role in relation.roles], axis=0) > 0
        folds = assign_folds(linked, FOLDS)
        is_new = folds == fold
        is_partly_hidden = folds == (fold + 1) % FOLDS
        seen = full.without_links_of(np.flatnonzero(is_new))
        links = seen.links[relation]
        hidden = is_partly_hidden[links].any(axis=1) & (rng.random(len(links)) < HIDDEN_SHARE)
        seen = seen.without_links(relation, hidden)
        firm_weights = np.zeros(len(full), np.float32)
        for stratum, limit in (
            (linked & (is_new | is_partly_hidden), MAX_LINKED_FIRMS),
            (~linked & (is_new | (is_partly_hidden & ~full.unlinked)), MAX_UNLINKED_FIRMS),
        ):
            sampled = rng.permutation(np.flatnonzero(stratum))[:limit]
            firm_weights[sampled] = stratum.sum() / max(len(sampled), 1)
        return cls(relation, full, seen, np.flatnonzero(firm_weights), firm_weights, is_new)

    def sample_examples(
        self, firms: Indices, role: Role, scores: Floats, rng: np.random.Generator
    ) -> Examples:
        """Every hidden link of a block of firms, and an importance sample of their non-links.

        High-scoring non-links are the most likely to be sampled. The weights correct for that.
        """
        excluded = self.seen.excluded(firms, role)
        # A pair with an unlinked firm is sampled from that firm's side, where all links are hidden.
        excluded |= ~self.is_new[firms, None] & self.seen.unlinked
        links = (self.full.known[role][firms].toarray() > 0) & ~excluded
        order = np.argsort(np.where(excluded, np.inf, -scores), axis=1)
        by_rank = np.minimum(ALWAYS_SAMPLED_RANKS / np.arange(1, scores.shape[1] + 1), 1)
        probabilities = np.empty(scores.shape)
        np.put_along_axis(probabilities, order, by_rank, axis=1)
        probabilities[links] = 1
        rows, candidates = np.nonzero((rng.random(probabilities.shape) < probabilities) & ~excluded)
        labels = links[rows, candidates]
        firm_weights = self.firm_weights[firms[rows]]
        weights = (firm_weights / probabilities[rows, candidates]).astype(np.float32)
        odds = links.sum(axis=1) / np.maximum((~excluded & ~links).sum(axis=1), 1)
        balanced = (weights * np.where(labels, 1, odds[rows])).astype(np.float32)
        return Examples(firms[rows], candidates, labels, weights, balanced)


def assign_folds(linked: Mask, fold_count: int) -> Indices:
    """A fixed random fold for each firm, stratified so that each gets its share of linked firms."""
    shuffled = np.random.default_rng(1).permutation(len(linked))
    order = shuffled[np.argsort(linked[shuffled], kind="stable")]
    folds = np.empty(len(linked), np.int64)
    folds[order] = np.arange(len(linked)) % fold_count
    return folds
