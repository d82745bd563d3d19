"""Firm-level splits, and the pools of negatives that held-out links are compared with."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.requests import FOLDS
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.runtime.arrays import Indices, Mask, Pairs

NEGATIVES_PER_LINK = 10
# Negatives are drawn among this many firms nearest in degree, and all that tie with them.
DEGREE_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Split:
    """An inductive split. One firm in ten is a test firm: it keeps its profile but no link."""

    relation: Relation
    full: Snapshot
    is_test: Mask
    # If set, the training graph has only this many links of the relation, and none of any other.
    max_links: int | None = None

    @classmethod
    def for_fold(
        cls, relation: Relation, full: Snapshot, fold: int, max_links: int | None = None
    ) -> "Split":
        """The split whose test firms are this fold of a fixed random partition."""
        folds = np.empty(len(full), np.int64)
        folds[np.random.default_rng(0).permutation(len(full))] = np.arange(len(full)) % FOLDS
        return cls(relation, full, folds == fold, max_links)

    @cached_property
    def seen(self) -> Snapshot:
        """The training graph, in which the test firms have no links of any relation."""
        seen = self.full.without_links_of(np.flatnonzero(self.is_test))
        if self.max_links is None:
            return seen
        links = seen.links[self.relation]
        # The first of one fixed order, so that a larger sample contains every smaller one.
        kept = np.sort(np.random.default_rng(0).permutation(len(links))[: self.max_links])
        few = {relation: pairs[:0] for relation, pairs in seen.links.items()}
        undated = Snapshot(
            seen.firms, few | {self.relation: links[kept]}, filing_periods=seen.filing_periods
        )
        periods = seen.periods.get(self.relation)
        if not periods or not (is_kept := undated.has_link(self.relation, periods.pairs)).any():
            return undated
        return replace(undated, periods={self.relation: periods.where(is_kept)})

    def firms_to_rank(self, limit: int) -> Indices:
        """A fixed random sample of the test firms."""
        return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(self.is_test))[:limit])

    def subsets(self, links: Pairs) -> dict[str, Mask]:
        """The kinds of hidden links whose recall is also reported apart, and which are of each."""
        return {}

    def note(self) -> str:
        """What a reader of the results has to know of this split, if anything."""
        return ""

    @cached_property
    def half_known(self) -> Snapshot:
        """The training graph plus a random half of the test firms' links of this relation."""
        links = self.full.links[self.relation]
        revealed = np.random.default_rng(0).random(len(links)) < 0.5
        visible = links[revealed | ~self.is_test[links].any(axis=1)]
        return replace(self.seen, links={**self.seen.links, self.relation: visible})

    def non_links(self, firm: int, role: Role) -> Mask:
        """Which other firms do not have this role for the firm in the full graph."""
        mask: Mask = ~self.full.excluded(np.array([firm]), role)[0]
        return mask

    def balanced_pool(self, non_links: Mask, partner: int) -> tuple[str, Mask]:
        """The name of the link's balanced test, and its pool of negatives.

        They are training firms if the partner is one, and otherwise test firms.
        """
        name = "fully_inductive" if self.is_test[partner] else "inductive"
        return name, non_links & (self.is_test == self.is_test[partner])

    def degree_matched_pool(self, non_links: Mask, partner: int, role: Role) -> Mask:
        """The non-links that are nearest to the partner in log degree, in the training graph."""
        degrees = self.seen.degrees[role.opposite]
        gaps = np.abs(np.log1p(degrees) - np.log1p(degrees[partner]))
        nearest = np.sort(gaps[non_links])[:DEGREE_NEIGHBOURS]
        pool: Mask = non_links & (gaps <= nearest.max(initial=0))
        return pool

    def same_industry_pool(self, non_links: Mask, partner: int) -> Mask:
        """The non-links in the partner's industry. There are none if it has no industry."""
        if not self.full.firms[partner].industry:
            return np.zeros_like(non_links)
        pool: Mask = non_links & (self._industry_codes == self._industry_codes[partner])
        return pool

    @cached_property
    def _industry_codes(self) -> Indices:
        return np.unique([firm.industry for firm in self.full.firms], return_inverse=True)[1]


def sample_negatives(pool: Mask, count: int, rng: np.random.Generator) -> Indices:
    """Draw `count` firms from the pool with replacement, or none if it is empty."""
    return rng.choice(np.flatnonzero(pool), count if pool.any() else 0)
