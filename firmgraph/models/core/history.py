"""Every link that a graph has had, for looking up one pair at a time: its end, and short paths."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.periods import day_of
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import sparse_row
from firmgraph.runtime.arrays import Indices

# An ordered set of firms. Those with the fewest links come first, since a hub says little.
Firms = dict[int, None]
Neighbours = Callable[[int], Firms]


class History:
    """The present and past links of one relation."""

    def __init__(self, snapshot: Snapshot, relation: Relation) -> None:
        self._snapshot = snapshot
        self._relation = relation
        # A firm's customers, its suppliers, and both. For a symmetric relation they are the same.
        self.targets = self._neighbours(relation.forward)
        self.sources = self._neighbours(relation.forward.opposite)
        self._linked = self._neighbours(*relation.roles)

    def last_year(self, a: int, b: int) -> int | None:
        """The year in which the link from a to b last ended. None if it holds or never did."""
        if self._relation.symmetric and a > b:
            a, b = b, a
        keys, ends = self._last_ends
        key = a * len(self._snapshot) + b
        row = keys.searchsorted(key)
        return day_of(ends[row]).year if row < len(keys) and keys[row] == key else None

    def path(self, a: int, b: int) -> list[tuple[int, int]]:
        """The three links of a path from a to b through two other firms, each in its own direction.

        These are the paths that the path rule counts: the link at one end or the other points
        towards b. The list is empty if there is none.
        """
        targets, sources, linked = self.targets, self.sources, self._linked
        # The most telling kind: a and another firm supply the same customer.
        if found := _bridge(a, b, targets, sources, targets, sources):
            return [(a, found[0]), (found[1], found[0]), (found[1], b)]
        if self._relation.symmetric:
            return []
        if found := _bridge(a, b, linked, linked, linked, sources):
            return [self._directed(a, found[0]), self._directed(*found), (found[1], b)]
        if found := _bridge(a, b, targets, linked, linked, linked):
            return [(a, found[0]), self._directed(*found), self._directed(found[1], b)]
        return []

    def _directed(self, a: int, b: int) -> tuple[int, int]:
        return (a, b) if b in self.targets(a) else (b, a)

    @cached_property
    def _last_ends(self) -> tuple[Indices, Indices]:
        """A sorted key for each pair whose link has ended, and its last day."""
        pairs, ends = self._snapshot.last_ends(self._relation)
        return self._snapshot.pair_keys(pairs), ends

    @cached_property
    def _degrees(self) -> Indices:
        return self._snapshot.ever_degrees(self._relation.roles)

    def _neighbours(self, *roles: Role) -> Neighbours:
        @cache
        def neighbours(firm: int) -> Firms:
            ever = self._snapshot.ever_known
            others = np.concatenate([sparse_row(ever[role], firm)[0] for role in roles])
            return dict.fromkeys(others[np.lexsort((others, self._degrees[others]))].tolist())

        return neighbours


def _bridge(
    a: int, b: int, from_a: Neighbours, onwards: Neighbours, back: Neighbours, from_b: Neighbours
) -> tuple[int, int] | None:
    """Two other firms, one next to a and one next to b, that are next to each other.

    `onwards` steps from the first to the second, and `back` is its reverse. Each loop is over the
    smaller of two sets and stops at the first find, so a hub costs little.
    """
    near_a, near_b = from_a(a), from_b(b)
    is_reversed = len(near_b) < len(near_a)
    starts, step, goals = (near_b, back, near_a) if is_reversed else (near_a, onwards, near_b)
    for first in starts:
        if first in (a, b):
            continue
        few, many = step(first), goals
        if len(few) > len(many):
            few, many = many, few
        for second in filter(many.__contains__, few):
            if second not in (a, b, first):
                return (second, first) if is_reversed else (first, second)
    return None
