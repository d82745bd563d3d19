"""The supply links within some tiers of a portfolio, as matrices of shares."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.analysis import walks
from firmgraph.analysis.product_tier import ProductTier, firm_of
from firmgraph.analysis.supplier_shares import Basis, deciding_currency, supplier_shares
from firmgraph.domain.currencies import is_mixed
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.graph import neighbours
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.products import Product
from firmgraph.graph.store import Store

MAX_FIRMS = 50_000
# The share and its parts, by the name of each one's column. Each has a row for each tier, and a
# column for each firm.
Shares = dict[str, walks.Floats]


class Steps(NamedTuple):
    """The shares of each firm's suppliers, along some of the links. Zeros are stored."""

    total: sparse.csr_array
    known: sparse.csr_array
    # The known links that the user's own files state.
    own: sparse.csr_array
    # The links whose share is stated or derived from amounts.
    measured: sparse.csr_array
    stated: sparse.csr_array


@dataclass(frozen=True)
class SupplyNetwork:
    # The holdings come first. A firm's position is its row and column in the matrices.
    firms: pd.DataFrame
    weights: walks.Floats
    steps: Steps
    tiers: int
    downstream: bool
    holdings_with_links: int
    # The firms whose suppliers' amounts cannot be compared, each with the currencies.
    in_several_currencies: list[str]
    # What keeping to a product has left out.
    product_warnings: list[str]
    # How many of the links that were followed are predicted.
    predicted_links: int

    def shares(self, groups: walks.Counts | None = None) -> Shares:
        """The supply that first passes through each firm, or downstream that each firm loses.

        With `groups`, supply counts only for the first firm of a group that it passes through.
        A chain is as weak as its weakest link, so each part is what the stronger links leave over.
        """

        def follow(step: sparse.csr_array) -> walks.Floats:
            if self.downstream:
                return walks.first_hits(step, len(self.weights), self.tiers)
            if groups is None:
                return walks.first_visits(step, self.weights, self.tiers)
            return walks.first_entries(step, self.weights, groups, self.tiers)

        total = follow(self.steps.total)
        known, own = self._along(follow, total, self.steps.known, self.steps.own)
        measured, stated = self._along(follow, total, self.steps.measured, self.steps.stated)
        return {
            "share": total,
            "predicted_share": walks.difference(total, known),
            "read_share": walks.difference(known, own),
            "stated_share": stated,
            "derived_share": walks.difference(measured, stated),
            "assumed_share": walks.difference(total, measured),
        }

    def accounted(self) -> walks.Floats:
        """Upstream, each tier's supply that links account for, whether seen before or not."""
        by_tier: walks.Floats = walks.visits(self.steps.total, self.weights, self.tiers).sum(axis=1)
        return by_tier

    def _along(
        self,
        follow: Callable[[sparse.csr_array], walks.Floats],
        total: walks.Floats,
        some: sparse.csr_array,
        fewer: sparse.csr_array,
    ) -> tuple[walks.Floats, walks.Floats]:
        """Follow some of the links, and then some of those. The same links are followed once."""
        along_some = total if some.nnz == self.steps.total.nnz else follow(some)
        return along_some, along_some if fewer.nnz == some.nnz else follow(fewer)


def read_network(
    store: Store,
    weights: Mapping[str, float],
    tiers: int,
    downstream: bool,
    scope: LinkFilter,
    product: Product | None = None,
) -> SupplyNetwork:
    """Follow the holdings along supply links, to their suppliers or else their customers."""
    role = Role.CUSTOMER if downstream else Role.SUPPLIER
    traded = ProductTier(store, list(weights), role, scope.day, product) if product else None
    if traded:
        first_tier = traded.links
    else:
        read = neighbours.read_neighbours(store, list(weights), role, scope)
        first_tier = {id_: read[id_] for id_ in weights}
    parents, followed = _breadth_first_search(store, first_tier, tiers, role, scope)
    ids = list(parents)
    # A share is a part of the customer's supply, so downstream needs the customers' suppliers too.
    suppliers = (
        neighbours.read_neighbours(store, ids, Role.SUPPLIER, scope) if downstream else followed
    )
    steps = _step_matrices(ids, suppliers, traded.shares if traded else _whole_shares)

    def reach_counts(step: sparse.csr_array) -> walks.Counts:
        return walks.reach_counts(step.T if downstream else step, len(weights), tiers)

    reach = reach_counts(steps.total)
    known_reach = reach if steps.known.nnz == steps.total.nnz else reach_counts(steps.known)
    own_reach = known_reach if steps.own.nnz == steps.known.nnz else reach_counts(steps.own)
    sources = _sources_on_the_way(followed, tiers) if own_reach is not known_reach else {}

    found = neighbours.firm_summaries(store, list(map(firm_of, ids)))
    summaries = {id_: found[firm_of(id_)] for id_ in ids}
    firms = pd.DataFrame([summaries[id_] for id_ in ids]).rename(columns={"id": "firm"})
    firms["via"] = [summaries[parent]["name"] if parent else parent for parent in parents.values()]
    firms = firms.assign(
        tier=(reach > 0).argmax(axis=0) + 1,
        holdings=reach[-1],
        status=np.where(known_reach[-1] > 0, "known", "predicted"),
        read_from=firms["firm"].map(sources).where((known_reach[-1] > 0) & (own_reach[-1] == 0)),
    )
    with_links = sum(
        any(link.probability is None for link in links) for links in first_tier.values()
    )
    currencies = {id_: deciding_currency(links) for id_, links in suppliers.items()}
    mixed = [
        f"{summaries[id_]['name']} ({text})" for id_, text in currencies.items() if is_mixed(text)
    ]
    start = np.array(list(weights.values()), float)
    warnings = traded.warnings if traded else []
    predicted = sum(link.probability is not None for links in followed.values() for link in links)
    return SupplyNetwork(
        firms, start, steps, tiers, downstream, with_links, mixed, warnings, predicted
    )


def _sources_on_the_way(followed: Mapping[str, list[Link]], tiers: int) -> dict[str, str]:
    """For each firm, the sources that known links on the way to it were read from."""
    sources: defaultdict[str, set[str]] = defaultdict(set)
    for _ in range(tiers):
        for parent, links in followed.items():
            for link in links:
                if link.probability is None:
                    sources[link.other].update(sources[parent], filter(None, [link.read_from]))
    return {id_: ", ".join(sorted(found)) for id_, found in sources.items() if found}


def _breadth_first_search(
    store: Store, first_tier: Mapping[str, list[Link]], tiers: int, role: Role, scope: LinkFilter
) -> tuple[dict[str, str | None], dict[str, list[Link]]]:
    """The firm through which each firm was first reached, and the links of those expanded.

    The holdings come first, and have the parent None.
    """
    parents: dict[str, str | None] = dict.fromkeys(first_tier)
    followed: dict[str, list[Link]] = {}
    for tier in range(tiers):
        frontier = [id_ for id_ in parents if id_ not in followed]
        links_by_firm = (
            neighbours.read_neighbours(store, frontier, role, scope) if tier else first_tier
        )
        followed |= links_by_firm
        steps = [(link, parent) for parent, links in links_by_firm.items() for link in links]
        known = [(link, parent) for link, parent in steps if link.probability is None]
        predicted = [(link, parent) for link, parent in steps if link.probability is not None]
        for link, parent in known + predicted:
            parents.setdefault(link.other, parent)
        if len(parents) > MAX_FIRMS:
            raise InputError(f"That reaches over {MAX_FIRMS:,} firms; ask for fewer tiers.")
    return parents, followed


def _whole_shares(_: str, links: list[Link]) -> Iterable[tuple[Link, tuple[float, Basis]]]:
    return zip(links, supplier_shares(links), strict=True)


def _step_matrices(
    ids: list[str],
    suppliers: Mapping[str, list[Link]],
    shares: Callable[[str, list[Link]], Iterable[tuple[Link, tuple[float, Basis]]]],
) -> Steps:
    position = {id_: i for i, id_ in enumerate(ids)}
    entries = [
        (
            position[customer],
            position[link.other],
            share,
            link.probability is None,
            not link.read_from,
            basis is not Basis.ASSUMED,
            basis is Basis.STATED,
        )
        for customer, links in suppliers.items()
        for link, (share, basis) in shares(customer, links)
        if link.other in position
    ]

    def matrix(links: walks.Floats) -> sparse.csr_array:
        return sparse.csr_array((links[:, 2], links[:, :2].T.astype(int)), (len(ids), len(ids)))

    table = np.array(entries, float).reshape(-1, 7)
    known, own, measured, stated = table[:, 3:].T > 0
    return Steps(matrix(table), *(matrix(table[known & k]) for k in (known, own, measured, stated)))
