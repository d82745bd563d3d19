"""Whom some firms depend on, or who depends on them, tier by tier."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.analysis.coverage import UNKNOWN
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.graph import neighbours
from firmgraph.graph.neighbours import Link, LinkFilter
from firmgraph.graph.store import Store

MAX_TIERS = 6
MAX_FIRMS = 50_000
GROUPINGS = ("firm", "country", "industry")
DIGITS = 6
FIRM_COLUMNS = ["firm", "name", "tier", "share", "holdings", "status", "predicted_share", "via"]


@dataclass(frozen=True)
class Flows:
    """For each tier, a row a holding and a column a firm: all of it, and its known part."""

    firms: pd.DataFrame
    whole: list[sparse.csr_array]
    known: list[sparse.csr_array]
    holdings_with_links: int


def exposure(
    store: Store, portfolio: Portfolio, tiers: int, by: str, downstream: bool, scope: LinkFilter
) -> pd.DataFrame:
    if not 1 <= tiers <= MAX_TIERS:
        raise InputError(f"The number of tiers is from 1 to {MAX_TIERS}, not {tiers}.")
    if by not in GROUPINGS:
        raise InputError(f"Exposure is by {', '.join(GROUPINGS)}, not {by!r}.")
    flows = _flows(store, portfolio.weights, tiers, downstream, scope)
    table = _by_firm(flows, downstream) if by == "firm" else _by_group(flows, by, downstream)
    held = flows.firms.iloc[: len(portfolio.weights)]
    coverage = portfolio.coverage(int(held["profiled"].sum()), flows.holdings_with_links)
    return table.round(DIGITS).assign(**coverage)


def split(links: list[Link]) -> Iterator[float]:
    """The share of a firm's supply that each supplier has.

    A stated share of cost is kept. The rest goes by amount, else evenly, and a predicted supplier
    counts by its probability. Where every share is stated, the rest is unknown.
    """
    stated = sum(link.cost_share or 0 for link in links)
    amounts = [max(link.amount or 0, 0) for link in links]
    usual = fmean(filter(None, amounts)) if any(amounts) else 1
    weights = [
        0 if link.cost_share else (amount or usual) * (link.probability or 1)
        for link, amount in zip(links, amounts, strict=True)
    ]
    # A sliver, so that a supplier is still reached where the stated shares leave nothing.
    rest, total = max(1 - stated, 1e-9), sum(weights)
    for link, weight in zip(links, weights, strict=True):
        yield link.cost_share / max(stated, 1) if link.cost_share else rest * weight / total


def _flows(
    store: Store, weights: Mapping[str, float], tiers: int, downstream: bool, scope: LinkFilter
) -> Flows:
    via: dict[str, str | None] = dict.fromkeys(weights)
    followed: dict[str, list[Link]] = {}
    for _ in range(tiers):
        frontier = [id_ for id_ in via if id_ not in followed]
        found = neighbours.links_of(
            store, frontier, Role.CUSTOMER if downstream else Role.SUPPLIER, scope
        )
        followed |= found
        reached = [(link, near) for near, links in found.items() for link in links]
        for link, near in sorted(reached, key=lambda step: step[0].probability is not None):
            via.setdefault(link.other, near)
        if len(via) > MAX_FIRMS:
            raise InputError(f"That reaches over {MAX_FIRMS:,} firms; ask for fewer tiers.")
    place = {id_: i for i, id_ in enumerate(via)}
    suppliers = (
        neighbours.links_of(store, list(via), Role.SUPPLIER, scope) if downstream else followed
    )
    cells = [
        (place[customer], place[link.other], share, link.probability is None)
        for customer, links in suppliers.items()
        for link, share in zip(links, split(links), strict=True)
        if link.other in place
    ]
    rows, columns, shares, is_known = np.array(cells, float).reshape(-1, 4).T
    ends = (columns, rows) if downstream else (rows, columns)
    start = np.ones(len(weights)) if downstream else np.array(list(weights.values()))
    series = []
    for values in (shares, shares * is_known):
        step = sparse.csr_array((values, tuple(end.astype(int) for end in ends)), (len(via),) * 2)
        flow, tiered = sparse.diags_array(start, shape=(len(weights), len(via)), format="csr"), []
        for _ in range(tiers):
            tiered.append(flow := flow @ step)
        series.append(tiered)
    about = neighbours.firm_summaries(store, list(via))
    firms = pd.DataFrame([about[id_] for id_ in via]).rename(columns={"id": "firm"})
    firms["via"] = [near and about[near]["name"] for near in via.values()]
    linked = sum(any(link.probability is None for link in followed[id_]) for id_ in weights)
    return Flows(firms, series[0], series[1], linked)


def _by_firm(flows: Flows, downstream: bool) -> pd.DataFrame:
    """Each firm once, at its nearest tier. What comes back to a holding is left out."""
    whole, known = ([_without_own(t) for t in tiers] for tiers in (flows.whole, flows.known))
    per_tier = np.array([tier.sum(axis=0) for tier in whole])
    share, known_share = per_tier.sum(axis=0), np.sum([t.sum(axis=0) for t in known], axis=0)
    table = flows.firms.assign(
        tier=(per_tier > 0).argmax(axis=0) + 1,
        share=share.clip(max=1),
        holdings=(sum(whole[1:], whole[0]) > 0).sum(axis=0),
        status=np.where(known_share > 0, "known", "predicted"),
        predicted_share=(share - known_share).clip(0, 1),
    )[share > 0].sort_values(["tier", "share", "firm"], ascending=[True, False, True])
    gaps = _unknown(flows, downstream).rename(columns={"group": "name"})
    both = pd.concat([table, gaps]).sort_values("tier", kind="stable", ignore_index=True)
    return both.reindex(columns=[*FIRM_COLUMNS, "country", "industry"]).astype(
        {"holdings": "Int64"}
    )


def _by_group(flows: Flows, by: str, downstream: bool) -> pd.DataFrame:
    """Upstream, a tier's shares add up to one. Downstream, a group has the mean of its firms'."""
    groups = flows.firms[by].fillna(UNKNOWN).astype(str)
    parts = []
    for tier, (whole, known) in enumerate(zip(flows.whole, flows.known, strict=True), 1):
        share = whole.sum(axis=0)
        firms = {"share": share, "predicted_share": share - known.sum(axis=0), "firms": 1}
        reached = pd.DataFrame({"group": groups, **firms})[share > 0].groupby("group")
        summed = reached.sum()
        if downstream:
            summed = reached.mean().clip(upper=1).assign(firms=summed["firms"])
        parts.append(summed.reset_index().assign(tier=tier))
    table = pd.concat([*parts, _unknown(flows, downstream).drop(columns="status")])
    table = table.groupby(["tier", "group"], as_index=False).sum(min_count=1)
    table = table.sort_values(["tier", "share"], ascending=[True, False], ignore_index=True)
    columns = ["group", "tier", "share", "predicted_share", "firms"]
    return table.reindex(columns=columns).astype({"firms": "Int64"}).rename(columns={"group": by})


def _unknown(flows: Flows, downstream: bool) -> pd.DataFrame:
    """Where no link leads on, the answer is not known, which is not the same as none."""
    totals = np.array([tier.sum() for tier in flows.whole])
    gaps = np.where(totals > 0, 0, np.nan) if downstream else 1 - totals
    table = pd.DataFrame({"tier": np.arange(len(gaps)) + 1, "share": gaps})
    unaccounted: pd.DataFrame = table[~(table["share"] < 10**-DIGITS)]
    return unaccounted.assign(group=UNKNOWN, status=UNKNOWN)


def _without_own(flow: sparse.csr_array) -> sparse.csr_array:
    return flow - sparse.diags_array(flow.diagonal(), shape=flow.shape, format="csr")
