"""Examples to learn from: links hidden from a copy of the graph, among weighted non-links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Floats, Indices, Mask

FOLDS = 10
HIDDEN_SHARE = 0.25
# The chance that a non-link is drawn falls with its rank, once past this one.
ALWAYS_DRAWN = 20
MAX_LINKED_FIRMS = 250
MAX_UNLINKED_FIRMS = 50


class Examples(NamedTuple):
    firms: Indices
    candidates: Indices
    labels: Mask
    # How many pairs of the graph each example stands for.
    weights: Floats
    # The same where each link is set against one random non-link of the same firm.
    balanced_weights: Floats

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class MaskingRound:
    """A rehearsal of use: some firms have just arrived, and others lack part of their links."""

    relation: Relation
    whole: Snapshot
    seen: Snapshot
    # The firms asked about, in order, and how many firms each stands for.
    query_firms: Indices
    firm_weights: Floats
    is_new: Mask

    @classmethod
    def sample(
        cls, relation: Relation, whole: Snapshot, fold: int, rng: np.random.Generator
    ) -> "MaskingRound":
        """Over all folds, each firm arrives once and lacks some links once."""
        linked = np.sum([whole.degrees[role] for role in relation.roles], axis=0) > 0
        folds = assign_folds(linked, FOLDS)
        is_new, is_partly_hidden = folds == fold, folds == (fold + 1) % FOLDS
        seen = whole.without_links_of(np.flatnonzero(is_new))
        links = seen.links[relation]
        hidden = is_partly_hidden[links].any(axis=1) & (rng.random(len(links)) < HIDDEN_SHARE)
        seen = seen.without(relation, hidden)
        firm_weights = np.zeros(len(whole), np.float32)
        for group, limit in (
            (linked & (is_new | is_partly_hidden), MAX_LINKED_FIRMS),
            (~linked & (is_new | (is_partly_hidden & ~whole.unlinked)), MAX_UNLINKED_FIRMS),
        ):
            drawn = rng.permutation(np.flatnonzero(group))[:limit]
            firm_weights[drawn] = group.sum() / max(len(drawn), 1)
        return cls(relation, whole, seen, np.flatnonzero(firm_weights), firm_weights, is_new)

    def sample_examples(
        self, firms: Indices, role: Role, scores: Floats, rng: np.random.Generator
    ) -> Examples:
        """Every hidden link of a block of firms, and non-links, the high-scoring ones first."""
        # A pair with an unlinked firm is asked from that firm's side, where all links are hidden.
        closed = self.seen.excluded(firms, role) | (~self.is_new[firms, None] & self.seen.unlinked)
        links = (self.whole.known[role][firms].toarray() > 0) & ~closed
        order = np.argsort(np.where(closed, np.inf, -scores), axis=1)
        by_rank = np.minimum(ALWAYS_DRAWN / np.arange(1, scores.shape[1] + 1), 1)
        chances = np.empty(scores.shape)
        np.put_along_axis(chances, order, by_rank, axis=1)
        chances[links] = 1
        rows, candidates = np.nonzero((rng.random(chances.shape) < chances) & ~closed)
        labels = links[rows, candidates]
        weights = (self.firm_weights[firms[rows]] / chances[rows, candidates]).astype(np.float32)
        odds = links.sum(axis=1) / np.maximum((~closed & ~links).sum(axis=1), 1)
        balanced = (weights * np.where(labels, 1, odds[rows])).astype(np.float32)
        return Examples(firms[rows], candidates, labels, weights, balanced)


def assign_folds(linked: Mask, hands: int) -> Indices:
    """A fixed random group for each firm. Linked firms are spread evenly, however few they are."""
    shuffled = np.random.default_rng(1).permutation(len(linked))
    groups = np.empty(len(linked), np.int64)
    groups[shuffled[np.argsort(linked[shuffled], kind="stable")]] = np.arange(len(linked)) % hands
    return groups
