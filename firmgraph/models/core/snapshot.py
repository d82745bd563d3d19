"""What a model may see: firms, their known links and when those held. Never predictions."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from firmgraph.domain.days import today
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS, Relation, Role
from firmgraph.models.core.periods import NO_END, Periods, Window, day_number
from firmgraph.models.core.shortlist import Shortlist
from firmgraph.models.linalg.matrices import adjacency_matrix, entries
from firmgraph.runtime.arrays import Floats, Indices, Mask, Pairs

PAIR_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One state of the graph. Links and all other arrays refer to firms by position in `firms`."""

    firms: Sequence[Firm]
    # The links that hold.
    links: Mapping[Relation, Pairs]
    # Every period that has begun, of the links that have dates. One that holds has no end.
    periods: Mapping[Relation, Periods] = field(default_factory=dict, kw_only=True)
    # When links rested on a filing alone. It is only for wording, so no fingerprint has it.
    filing_periods: Mapping[Relation, Periods] = field(default_factory=dict, kw_only=True)
    # The ids of the only firms that may be candidates, if that is limited. No score depends on it.
    eligible: frozenset[str] | None = field(default=None, kw_only=True)

    @classmethod
    def from_ids(
        cls,
        firms: Sequence[Firm],
        links: Mapping[Relation, Iterable[Sequence[str]]],
        periods: Mapping[Relation, Iterable[tuple[str, str, str]]] | None = None,
        filing_periods: Mapping[Relation, Iterable[tuple[str, str, str]]] | None = None,
    ) -> "Snapshot":
        """Builds a snapshot from links given as pairs of firm ids, and the periods of dated ones.

        Firms and links are put in id order, so that results do not depend on loading order.
        """
        ordered = sorted(firms, key=lambda firm: firm.id)
        position = {firm.id: i for i, firm in enumerate(ordered)}
        indexed = {}
        for relation in LINK_PREDICTION_RELATIONS:
            # An import that runs meanwhile may have added a link whose firm was not yet read.
            present = (
                (a, b) for a, b in links.get(relation, ()) if a in position and b in position
            )
            ends = [(position[a], position[b]) for a, b in present]
            pairs = canonical(np.array(ends, np.int64).reshape(-1, 2), relation)
            keys = np.unique(pairs[:, 0] * len(ordered) + pairs[:, 1])
            indexed[relation] = np.column_stack(np.divmod(keys, len(ordered)))
        dated, filed = _begun(periods or {}, position), _begun(filing_periods or {}, position)
        return cls(ordered, indexed, periods=dated, filing_periods=filed)

    def __len__(self) -> int:
        return len(self.firms)

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if role.relation in self.links]

    @cached_property
    def position(self) -> dict[str, int]:
        return {firm.id: i for i, firm in enumerate(self.firms)}

    @cached_property
    def adjacency(self) -> dict[Relation, sparse.csr_array]:
        return {
            relation: adjacency_matrix(
                both_orders(pairs) if relation.symmetric else pairs, len(self)
            )
            for relation, pairs in self.links.items()
        }

    @cached_property
    def known(self) -> dict[Role, sparse.csr_array]:
        """For each role, a matrix whose row i marks the firms known to have it for firm i."""
        matrices = {role: self.adjacency[role.relation] for role in self.roles}
        return {role: m.T.tocsr() if role.candidate_first else m for role, m in matrices.items()}

    @cached_property
    def ever_known(self) -> dict[Role, sparse.csr_array]:
        """Like `known`, with the links that have ended too."""
        matrices = dict(self.known)
        for relation, periods in self.periods.items():
            pairs = np.concatenate([self.links[relation], periods.pairs])
            ever = adjacency_matrix(both_orders(pairs) if relation.symmetric else pairs, len(self))
            ever.data[:] = 1
            matrices |= {r: ever.T.tocsr() if r.candidate_first else ever for r in relation.roles}
        return matrices

    @cached_property
    def from_filings(self) -> frozenset[tuple[Role, int, int]]:
        """Each (role, firm, firm with that role for it) whose link rests on a filing alone.

        It may have links that are hidden, so ask it only about one that is or was known.
        """
        return frozenset(
            link
            for relation, periods in self.filing_periods.items()
            for a, b in periods.pairs.tolist()
            for link in ((relation.forward, a, b), (relation.forward.opposite, b, a))
        )

    def ever_degrees(self, roles: Iterable[Role]) -> Indices:
        """How many partners each firm has in these roles, or has had."""
        return np.sum([np.diff(self.ever_known[role].indptr) for role in roles], axis=0)

    def link_count(self, relation: Relation) -> int:
        """How many links there are to learn from, those that have ended included."""
        return int(self.ever_known[relation.forward].nnz) // (1 + relation.symmetric)

    def last_ends(self, relation: Relation) -> tuple[Pairs, Indices]:
        """The pairs whose link has ended and does not hold now, sorted, and each one's last day."""
        if relation not in self.periods:
            return np.zeros((0, 2), np.int64), np.zeros(0, np.int64)
        periods = self.periods[relation]
        ended = periods.where((periods.ends < NO_END) & ~self.has_link(relation, periods.pairs))
        latest_first = np.argsort(-ended.ends, kind="stable")
        rows = np.unique(self.pair_keys(ended.pairs[latest_first]), return_index=True)[1]
        return ended.pairs[latest_first[rows]], ended.ends[latest_first[rows]]

    def forecast_windows(self, relation: Relation) -> list[Window]:
        """The windows in which to learn to forecast. There are none unless most links are dated."""
        periods = self.periods.get(relation)
        if periods is None or 2 * len(periods.pairs) < len(self.links[relation]):
            return []
        return periods.windows()

    @cached_property
    def degrees(self) -> dict[Role, Indices]:
        return {role: np.diff(known.indptr).astype(np.int64) for role, known in self.known.items()}

    @cached_property
    def supply_degrees(self) -> Indices:
        return self.degrees[Role.SUPPLIER] + self.degrees[Role.CUSTOMER]

    @cached_property
    def unlinked(self) -> Mask:
        """Whether each firm has no link of any relation, not even one that has ended."""
        return self.ever_degrees(self.roles) == 0

    @cached_property
    def has_profile(self) -> Mask:
        return np.array([bool(firm.profiles) for firm in self.firms], bool)

    @cached_property
    def blank(self) -> Mask:
        """Whether each firm has neither a profile nor any link, so that no model can judge it."""
        return ~self.has_profile & self.unlinked

    @cached_property
    def ineligible(self) -> Mask:
        """Whether the user's conditions keep each firm from being a candidate."""
        if self.eligible is None:
            return np.zeros(len(self), bool)
        return np.array([firm.id not in self.eligible for firm in self.firms], bool)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the firms and their links."""
        fields = json.dumps([list(vars(firm).values()) for firm in self.firms])
        digest = hashlib.sha256(hashlib.sha256(fields.encode()).hexdigest()[:16].encode())
        for relation, pairs in self.links.items():
            digest.update(relation.encode() + pairs.tobytes())
        for periods in self.periods.values():
            digest.update(np.column_stack(periods).tobytes())
        return digest.hexdigest()[:16]

    def has_link(self, relation: Relation, pairs: Pairs) -> Mask:
        return entries(self.adjacency[relation], pairs) > 0

    def is_known(self, relation: Relation, pairs: Pairs) -> Mask:
        """Whether the graph already has the answer for each pair."""
        return self.has_link(relation, pairs)

    def excluded(self, firms: Indices, role: Role) -> Mask:
        """A mask whose row i marks firms[i] itself and the firms known to have the role for it."""
        excluded = np.zeros((len(firms), len(self)), bool)
        excluded[self._excluded_cells(firms, role)] = True
        return excluded

    def top_candidates(self, firms: Indices, role: Role, scores: Floats, size: int) -> Shortlist:
        """Each firm's best candidates that are not excluded, blank or ineligible.

        `scores` has a column for every firm in the graph, and is modified in place.
        """
        scores[self._excluded_cells(firms, role)] = -np.inf
        scores[:, self.blank] = -np.inf
        scores[:, self.ineligible] = -np.inf
        return Shortlist.from_scores(firms, scores, size)

    def _excluded_cells(self, firms: Indices, role: Role) -> tuple[Indices, Indices]:
        rows, known = self.known[role][firms].nonzero()
        return np.append(rows, np.arange(len(firms))), np.append(known, firms)

    def until(self, day: int) -> Self:
        """The graph as it was known on a day. A link with no dates is taken to have held then."""
        links = dict(self.links)
        periods = {relation: dated.until(day) for relation, dated in self.periods.items()}
        for relation, then in periods.items():
            now = self.links[relation]
            undated = now[
                ~np.isin(self.pair_keys(now), self.pair_keys(self.periods[relation].pairs))
            ]
            held = np.concatenate([undated, then.pairs[then.ends == NO_END]])
            links[relation] = held[np.unique(self.pair_keys(held), return_index=True)[1]]
        filed = {relation: dated.until(day) for relation, dated in self.filing_periods.items()}
        return replace(self, links=links, periods=periods, filing_periods=filed)

    def without_links(self, relation: Relation, hidden: Mask) -> Self:
        """A copy without the links of `relation` that `hidden` marks, and without their past."""
        links, periods = self.links[relation], dict(self.periods)
        if relation in periods:
            is_hidden = np.isin(
                self.pair_keys(periods[relation].pairs), self.pair_keys(links[hidden])
            )
            periods[relation] = periods[relation].where(~is_hidden)
        return replace(self, links={**self.links, relation: links[~hidden]}, periods=periods)

    def without_fold(self, relation: Relation, fold: int) -> Self:
        return self.without_links(relation, pair_folds(self.links[relation]) == fold)

    def without_links_of(self, firms: Indices) -> Self:
        """The graph as it would be if these firms had just arrived, with only a profile."""
        remaining = {
            relation: pairs[~np.isin(pairs, firms).any(axis=1)]
            for relation, pairs in self.links.items()
        }
        periods = {
            relation: dated.where(np.asarray(~np.isin(dated.pairs, firms).any(axis=1)))
            for relation, dated in self.periods.items()
        }
        return replace(self, links=remaining, periods=periods)

    def pair_keys(self, pairs: Pairs) -> Indices:
        """One number for each pair, which sorts as the pair does."""
        return pairs[:, 0] * len(self) + pairs[:, 1]


def _begun(
    periods: Mapping[Relation, Iterable[tuple[str, str, str]]], position: Mapping[str, int]
) -> dict[Relation, Periods]:
    """The periods that have begun by today, for each relation that has any."""
    dated = {}
    for relation, rows in periods.items():
        begun = Periods.from_rows(rows, position).until(day_number(today()))
        if len(begun.pairs):
            dated[relation] = begun._replace(pairs=canonical(begun.pairs, relation))
    return dated


def pair_folds(pairs: Pairs) -> Indices:
    """The fold in which each pair is hidden. Both orders of a pair get the same fold."""
    return pairs.sum(axis=1) % PAIR_FOLDS


def as_pairs(firms: Indices, candidates: Indices, role: Role) -> Pairs:
    """Firms and their candidates for a role, in link order, such as (supplier, customer)."""
    return np.column_stack((candidates, firms) if role.candidate_first else (firms, candidates))


def random_pairs(firm_count: int, size: int) -> Pairs:
    """A seeded sample of at most `size` pairs of different firms."""
    pairs = np.random.default_rng(0).integers(firm_count, size=(size, 2))
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]])


def both_orders(pairs: Pairs) -> Pairs:
    return np.concatenate([pairs, pairs[:, ::-1]])


def canonical(pairs: Pairs, relation: Relation) -> Pairs:
    """The pairs as they are stored: for a symmetric relation, with the lower id first."""
    return np.sort(pairs, axis=1) if relation.symmetric else pairs
