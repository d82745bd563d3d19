"""Firm-level splits, and the pairs that each held-out link is compared with."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.requests import FOLDS
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Indices, Mask

NEGATIVES_PER_LINK = 10
# Negatives are drawn among this many firms nearest in degree, and all that tie with them.
DEGREE_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Split:
    """One firm in ten is new: it keeps its profile, and loses its links of every kind."""

    relation: Relation
    whole: Snapshot
    is_test: Mask

    @classmethod
    def of(cls, relation: Relation, whole: Snapshot, fold: int) -> "Split":
        folds = np.empty(len(whole), np.int64)
        folds[np.random.default_rng(0).permutation(len(whole))] = np.arange(len(whole)) % FOLDS
        return cls(relation, whole, folds == fold)

    @cached_property
    def seen(self) -> Snapshot:
        return self.whole.without_links_of(np.flatnonzero(self.is_test))

    @cached_property
    def half_seen(self) -> Snapshot:
        """The new firms have since got a random half of their links of this kind."""
        links = self.whole.links[self.relation]
        drawn = np.random.default_rng(0).random(len(links)) < 0.5
        kept = links[drawn | ~self.is_test[links].any(axis=1)]
        return replace(self.seen, links={**self.seen.links, self.relation: kept})

    def non_links(self, firm: int, role: Role) -> Mask:
        others: Mask = ~self.whole.excluded(np.array([firm]), role)[0]
        return others

    def balanced_test(self, others: Mask, partner: int) -> tuple[str, Mask]:
        """Its name and negatives: seen firms for a seen partner, and new ones for a new one."""
        name = "fully_inductive" if self.is_test[partner] else "inductive"
        return name, others & (self.is_test == self.is_test[partner])

    def same_degree(self, others: Mask, partner: int, role: Role) -> Mask:
        degrees = self.seen.degrees[role.opposite]
        gaps = np.abs(np.log1p(degrees) - np.log1p(degrees[partner]))
        nearest = np.sort(gaps[others])[:DEGREE_NEIGHBOURS]
        pool: Mask = others & (gaps <= nearest.max(initial=0))
        return pool

    def same_industry(self, others: Mask, partner: int) -> Mask:
        pool: Mask = others & (self._industries == self._industries[partner])
        return pool & bool(self.whole.firms[partner].industry)

    @cached_property
    def _industries(self) -> Indices:
        return np.unique([firm.industry for firm in self.whole.firms], return_inverse=True)[1]


def draw(pool: Mask, count: int, rng: np.random.Generator) -> Indices:
    return rng.choice(np.flatnonzero(pool), count if pool.any() else 0)
