"""Examples to learn from: links hidden from a copy of the graph, among weighted non-links."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firmgraph.domain import Relation, Role
from firmgraph.models.matrices import Floats, Indices, Mask
from firmgraph.models.snapshot import Snapshot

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
class Episode:
    """A rehearsal of use: some firms have just arrived, and others lack part of their links."""

    relation: Relation
    whole: Snapshot
    seen: Snapshot
    # The firms asked about, in order, and how many firms each stands for.
    asked: Indices
    multiples: Floats
    arrived: Mask

    @classmethod
    def stage(
        cls, relation: Relation, whole: Snapshot, fold: int, rng: np.random.Generator
    ) -> "Episode":
        """Over all folds, each firm arrives once and lacks some links once."""
        linked = np.sum([whole.degrees[role] for role in relation.roles], axis=0) > 0
        folds = deal(linked, FOLDS)
        arrived, gappy = folds == fold, folds == (fold + 1) % FOLDS
        seen = whole.without_links_of(np.flatnonzero(arrived))
        links = seen.links[relation]
        hidden = gappy[links].any(axis=1) & (rng.random(len(links)) < HIDDEN_SHARE)
        seen = seen.without(relation, hidden)
        multiples = np.zeros(len(whole), np.float32)
        for group, limit in (
            (linked & (arrived | gappy), MAX_LINKED_FIRMS),
            (~linked & (arrived | (gappy & ~whole.unlinked)), MAX_UNLINKED_FIRMS),
        ):
            drawn = rng.permutation(np.flatnonzero(group))[:limit]
            multiples[drawn] = group.sum() / max(len(drawn), 1)
        return cls(relation, whole, seen, np.flatnonzero(multiples), multiples, arrived)

    def draw(
        self, firms: Indices, role: Role, scores: Floats, rng: np.random.Generator
    ) -> Examples:
        """Every hidden link of a block of firms, and non-links, the high-scoring ones first."""
        # A pair with an unlinked firm is asked from that firm's side, where all links are hidden.
        closed = self.seen.settled(firms, role) | (~self.arrived[firms, None] & self.seen.unlinked)
        links = (self.whole.known[role][firms].toarray() > 0) & ~closed
        order = np.argsort(np.where(closed, np.inf, -scores), axis=1)
        by_rank = np.minimum(ALWAYS_DRAWN / np.arange(1, scores.shape[1] + 1), 1)
        chances = np.empty(scores.shape)
        np.put_along_axis(chances, order, by_rank, axis=1)
        chances[links] = 1
        rows, candidates = np.nonzero((rng.random(chances.shape) < chances) & ~closed)
        labels = links[rows, candidates]
        weights = (self.multiples[firms[rows]] / chances[rows, candidates]).astype(np.float32)
        odds = links.sum(axis=1) / np.maximum((~closed & ~links).sum(axis=1), 1)
        balanced = (weights * np.where(labels, 1, odds[rows])).astype(np.float32)
        return Examples(firms[rows], candidates, labels, weights, balanced)


def deal(linked: Mask, hands: int) -> Indices:
    """A fixed random group for each firm. Linked firms are spread evenly, however few they are."""
    shuffled = np.random.default_rng(1).permutation(len(linked))
    groups = np.empty(len(linked), np.int64)
    groups[shuffled[np.argsort(linked[shuffled], kind="stable")]] = np.arange(len(linked)) % hands
    return groups
