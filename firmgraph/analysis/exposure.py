"""Whom some firms depend on, or who depends on them, tier by tier."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from firmgraph.analysis import walks
from firmgraph.analysis.coverage import UNKNOWN
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.currencies import common_currency, is_mixed
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.graph import neighbours
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.store import Store
from firmgraph.names.countries import country_name
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed

MAX_TIERS = 6
MAX_FIRMS = 50_000
GROUPINGS = ("firm", "country", "industry")
DIGITS = 6
# The name of the row for supply that a cycle has brought back to a firm that it passed before.
ALREADY_COUNTED = "already counted"
FIRM_COLUMNS = ["firm", "name", "tier", "share", "holdings", "status", "predicted_share", "via"]


@dataclass(frozen=True)
class Flows:
    """The supply that first passes through each firm, or downstream that each firm loses.

    An array has a row for each tier, and a column for each row of `firms`, where the holdings come
    first.
    """

    firms: pd.DataFrame
    # Along all links, along known links alone, and along those that the user's own files state.
    total: walks.Floats
    known: walks.Floats
    own: walks.Floats
    # Whether the firm belongs to the tier. At its nearest it does, even with a share of zero.
    in_tier: NDArray[np.bool_]
    # For each tier, the supply that links account for, with what has come round a cycle.
    accounted: walks.Floats
    holdings_with_links: int
    # The firms whose suppliers' amounts cannot be compared, each with the currencies.
    in_several_currencies: list[str]


def exposure(
    store: Store, portfolio: Portfolio, tiers: int, by: str, downstream: bool, scope: LinkFilter
) -> pd.DataFrame:
    """The portfolio's exposure to each firm, country or industry, tier by tier.

    It follows suppliers, or with `downstream` customers.
    """
    if not 1 <= tiers <= MAX_TIERS:
        raise InputError(f"The number of tiers is from 1 to {MAX_TIERS}, not {tiers}.")
    if by not in GROUPINGS:
        raise InputError(f"Exposure is by {', '.join(GROUPINGS)}, not {by!r}.")
    flows = _compute_flows(store, portfolio.weights, tiers, downstream, scope)
    if by == "firm":
        table = _exposure_by_firm(flows, downstream)
    else:
        table = _exposure_by_group(flows, by, downstream)
    holdings = flows.firms.iloc[: len(portfolio.weights)]
    coverage = portfolio.coverage(int(holdings["profiled"].sum()), flows.holdings_with_links)
    table = table.round(DIGITS).assign(**coverage)
    table.attrs.update(portfolio.attrs().items())
    if flows.in_several_currencies:
        warning = (
            "Amounts in different currencies are not compared, so these firms' suppliers count "
            f"equally where no share is stated: {listed(flows.in_several_currencies, 10)}."
        )
        log.warning("%s", warning)
        table.attrs["warnings"] = [*portfolio.warnings, warning]
    return table


def _currency(links: list[Link]) -> str:
    """The currency, or currencies, of the amounts that decide a firm's suppliers' shares."""
    unshared = [link for link in links if link.cost_share is None]
    # A lone supplier has all the rest, whatever its amount.
    if len(unshared) < 2:
        return ""
    # One with no amount gets the mean of all the others'.
    needs_mean = any(link.amount is None for link in unshared)
    return common_currency(
        link.currency
        for link in (links if needs_mean else unshared)
        if link.amount is not None or is_mixed(link.currency)
    )


def _supplier_shares(links: list[Link]) -> list[float]:
    """The share of a firm's supply that each supplier has.

    A stated share of cost is kept. The rest goes by amount, else evenly, and a predicted supplier
    counts by its probability. A rest that no supplier can take is unknown.
    """
    if is_mixed(_currency(links)):
        links = [link._replace(amount=None) for link in links]
    stated_total = sum(link.cost_share or 0 for link in links)
    amounts = [max(link.amount, 0) for link in links if link.amount is not None]
    mean_amount = fmean(amounts) if any(amounts) else 1

    def weight(link: Link) -> float:
        amount = mean_amount if link.amount is None else max(link.amount, 0)
        return amount * (link.probability or 1)

    total_weight = sum(weight(link) for link in links if link.cost_share is None)
    rest_per_weight = max(1 - stated_total, 0) / total_weight if total_weight else 0
    return [
        weight(link) * rest_per_weight
        if link.cost_share is None
        else link.cost_share / max(stated_total, 1)
        for link in links
    ]


def _compute_flows(
    store: Store, weights: Mapping[str, float], tiers: int, downstream: bool, scope: LinkFilter
) -> Flows:
    """Follow the holdings along supply links, multiplying by each link's share of supply."""
    role = Role.CUSTOMER if downstream else Role.SUPPLIER
    parents, followed = _breadth_first_search(store, weights, tiers, role, scope)
    ids = list(parents)
    # A share is a part of the customer's supply, so downstream needs the customers' suppliers too.
    suppliers = (
        neighbours.read_neighbours(store, ids, Role.SUPPLIER, scope) if downstream else followed
    )
    start = np.array(list(weights.values()), float)

    def follow(step: sparse.csr_array) -> tuple[walks.Floats, walks.Counts]:
        reach = walks.reach_counts(step.T if downstream else step, len(start), tiers)
        if downstream:
            return walks.first_hits(step, len(start), tiers), reach
        return walks.first_visits(step, start, tiers), reach

    total_step, known_step, own_step = _step_matrices(ids, suppliers)
    total, reach = follow(total_step)
    known, known_reach = (total, reach) if known_step.nnz == total_step.nnz else follow(known_step)
    own, own_reach = (known, known_reach) if own_step.nnz == known_step.nnz else follow(own_step)
    sources = _sources_on_the_way(followed, tiers) if own is not known else {}
    is_nearest = np.diff(reach > 0, axis=0, prepend=False)

    summaries = neighbours.firm_summaries(store, ids)
    firms = pd.DataFrame([summaries[id_] for id_ in ids]).rename(columns={"id": "firm"})
    firms["via"] = [summaries[parent]["name"] if parent else parent for parent in parents.values()]
    firms = firms.assign(
        tier=is_nearest.argmax(axis=0) + 1,
        holdings=reach[-1],
        status=np.where(known_reach[-1] > 0, "known", "predicted"),
        read_from=firms["firm"].map(sources).where((known_reach[-1] > 0) & (own_reach[-1] == 0)),
    )
    accounted = (total if downstream else walks.visits(total_step, start, tiers)).sum(axis=1)
    with_links = sum(any(link.probability is None for link in followed[id_]) for id_ in weights)
    currencies = {id_: _currency(links) for id_, links in suppliers.items()}
    mixed = [
        f"{summaries[id_]['name']} ({text})" for id_, text in currencies.items() if is_mixed(text)
    ]
    return Flows(firms, total, known, own, is_nearest | (total > 0), accounted, with_links, mixed)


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
    store: Store, holdings: Iterable[str], tiers: int, role: Role, scope: LinkFilter
) -> tuple[dict[str, str | None], dict[str, list[Link]]]:
    """The firm through which each firm was first reached, and the links of those expanded.

    The holdings come first, and have the parent None.
    """
    parents: dict[str, str | None] = dict.fromkeys(holdings)
    followed: dict[str, list[Link]] = {}
    for _ in range(tiers):
        frontier = [id_ for id_ in parents if id_ not in followed]
        links_by_firm = neighbours.read_neighbours(store, frontier, role, scope)
        followed |= links_by_firm
        steps = [(link, parent) for parent, links in links_by_firm.items() for link in links]
        known = [(link, parent) for link, parent in steps if link.probability is None]
        predicted = [(link, parent) for link, parent in steps if link.probability is not None]
        for link, parent in known + predicted:
            parents.setdefault(link.other, parent)
        if len(parents) > MAX_FIRMS:
            raise InputError(f"That reaches over {MAX_FIRMS:,} firms; ask for fewer tiers.")
    return parents, followed


def _step_matrices(
    ids: list[str], suppliers: Mapping[str, list[Link]]
) -> tuple[sparse.csr_array, sparse.csr_array, sparse.csr_array]:
    """The shares of each firm's suppliers: of all links, of known ones, and of the user's own.

    Zeros are stored.
    """
    position = {id_: i for i, id_ in enumerate(ids)}
    entries = [
        (
            position[customer],
            position[link.other],
            share,
            link.probability is None,
            not link.read_from,
        )
        for customer, links in suppliers.items()
        for link, share in zip(links, _supplier_shares(links), strict=True)
        if link.other in position
    ]

    def matrix(links: walks.Floats) -> sparse.csr_array:
        return sparse.csr_array((links[:, 2], links[:, :2].T.astype(int)), (len(ids), len(ids)))

    table = np.array(entries, float).reshape(-1, 5)
    known = table[table[:, 3] > 0]
    return matrix(table), matrix(known), matrix(known[known[:, 4] > 0])


def _exposure_by_firm(flows: Flows, downstream: bool) -> pd.DataFrame:
    """One row for each firm, at its nearest tier. A holding's exposure to itself is left out."""
    share = flows.total.sum(axis=0)
    table = flows.firms.assign(
        # Rounded here, so that equal shares are in the order of their ids.
        share=share.round(DIGITS),
        predicted_share=(share - flows.known.sum(axis=0)).clip(min=0),
        read_share=(flows.known - flows.own).sum(axis=0).clip(min=0),
    )[flows.firms["holdings"] > 0]
    table = table.sort_values(["tier", "share", "firm"], ascending=[True, False, True])
    gaps = _unknown_rows(flows, downstream).rename(columns={"group": "name"})
    combined = pd.concat([table, gaps]).sort_values("tier", kind="stable", ignore_index=True)
    columns = [*FIRM_COLUMNS, "country", "industry", "read_from", "read_share"]
    return combined.reindex(columns=columns).astype({"holdings": "Int64", "read_from": object})


def _exposure_by_group(flows: Flows, by: str, downstream: bool) -> pd.DataFrame:
    """One row for each tier and country or industry.

    Upstream, a tier's shares add up to one. Downstream, a group has the mean share of its firms.
    """
    groups = flows.firms[by].fillna(UNKNOWN).astype(str)
    if by == "country":
        groups = groups.map({text: country_name(text) for text in groups.unique()})
    parts = [_unknown_rows(flows, downstream).drop(columns="status"), _repeated_rows(flows)]
    tiers = zip(flows.total, flows.known, flows.own, flows.in_tier, strict=True)
    for tier, (share, known, own, in_tier) in enumerate(tiers, 1):
        per_firm = {"share": share, "predicted_share": (share - known).clip(min=0), "firms": 1}
        per_firm["read_share"] = (known - own).clip(min=0)
        reached = pd.DataFrame({"group": groups, **per_firm})[in_tier].groupby("group")
        per_group = reached.sum()
        if downstream:
            per_group = reached.mean().assign(firms=per_group["firms"])
        parts.append(per_group.reset_index().assign(tier=tier))
    table = pd.concat(parts).groupby(["tier", "group"], as_index=False).sum(min_count=1)
    table = table.sort_values(["tier", "share"], ascending=[True, False], ignore_index=True)
    columns = ["group", "tier", "share", "predicted_share", "firms", "read_share"]
    return table.reindex(columns=columns).astype({"firms": "Int64"}).rename(columns={"group": by})


def _unknown_rows(flows: Flows, downstream: bool) -> pd.DataFrame:
    """A row for each tier that the links do not fully account for.

    Where no link leads on, the exposure is unknown, which is not the same as none. Downstream, only
    a tier that reaches no firm gets a row, and its share is NaN.
    """
    gaps = np.where(flows.in_tier.any(axis=1), 0, np.nan) if downstream else 1 - flows.accounted
    return _tier_rows(gaps).assign(group=UNKNOWN, status=UNKNOWN)


def _repeated_rows(flows: Flows) -> pd.DataFrame:
    """A row for each tier at which some supply is back at a firm that it has passed through."""
    return _tier_rows(flows.accounted - flows.total.sum(axis=1)).assign(group=ALREADY_COUNTED)


def _tier_rows(shares: walks.Floats) -> pd.DataFrame:
    """The tiers and their shares, without those that round to zero."""
    table = pd.DataFrame({"tier": np.arange(len(shares)) + 1, "share": shares})
    shown: pd.DataFrame = table[~(table["share"] < 10**-DIGITS)]
    return shown
