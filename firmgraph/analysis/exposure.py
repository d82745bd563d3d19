"""Whom some firms depend on, or who depends on them, tier by tier."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import NDArray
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
    """The exposure of each holding to each firm reached, as one matrix for each tier.

    A matrix has a row for each holding, and a column for each row of `firms`, where the holdings
    come first.
    """

    firms: pd.DataFrame
    # Along all links, and along known links alone.
    total: list[sparse.csr_array]
    known: list[sparse.csr_array]
    holdings_with_links: int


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
    return table.round(DIGITS).assign(**coverage)


def _supplier_shares(links: list[Link]) -> Iterator[float]:
    """The share of a firm's supply that each supplier has.

    A stated share of cost is kept. The rest goes by amount, else evenly, and a predicted supplier
    counts by its probability. Where every share is stated, the rest is unknown.
    """
    stated_total = sum(link.cost_share or 0 for link in links)
    amounts = [max(link.amount or 0, 0) for link in links]
    mean_amount = fmean(filter(None, amounts)) if any(amounts) else 1
    weights = [
        0 if link.cost_share else (amount or mean_amount) * (link.probability or 1)
        for link, amount in zip(links, amounts, strict=True)
    ]
    # Never quite zero, so that a supplier is still reached where the stated shares leave nothing.
    remainder = max(1 - stated_total, 1e-9)
    total_weight = sum(weights)
    for link, weight in zip(links, weights, strict=True):
        if link.cost_share:
            yield link.cost_share / max(stated_total, 1)
        else:
            yield remainder * weight / total_weight


def _compute_flows(
    store: Store, weights: Mapping[str, float], tiers: int, downstream: bool, scope: LinkFilter
) -> Flows:
    """Propagate the holdings along supply links, multiplying by each link's share of supply."""
    role = Role.CUSTOMER if downstream else Role.SUPPLIER
    parents, followed = _breadth_first_search(store, weights, tiers, role, scope)
    ids = list(parents)
    # A share is a part of the customer's supply, so downstream needs the customers' suppliers too.
    suppliers = (
        neighbours.read_neighbours(store, ids, Role.SUPPLIER, scope) if downstream else followed
    )
    total_step, known_step = _step_matrices(ids, suppliers, downstream)
    start = np.ones(len(weights)) if downstream else np.array(list(weights.values()))
    total = _propagate(start, total_step, tiers)
    known = _propagate(start, known_step, tiers)

    summaries = neighbours.firm_summaries(store, ids)
    firms = pd.DataFrame([summaries[id_] for id_ in ids]).rename(columns={"id": "firm"})
    firms["via"] = [summaries[parent]["name"] if parent else parent for parent in parents.values()]
    with_links = sum(any(link.probability is None for link in followed[id_]) for id_ in weights)
    return Flows(firms, total, known, with_links)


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
    ids: list[str], suppliers: Mapping[str, list[Link]], downstream: bool
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The shares from each firm to those one tier further: of all links, and of known links."""
    position = {id_: i for i, id_ in enumerate(ids)}
    entries = [
        (position[customer], position[link.other], share, link.probability is None)
        for customer, links in suppliers.items()
        for link, share in zip(links, _supplier_shares(links), strict=True)
        if link.other in position
    ]
    rows, columns, shares, is_known = np.array(entries, float).reshape(-1, 4).T
    if downstream:
        rows, columns = columns, rows
    coordinates = (rows.astype(int), columns.astype(int))
    shape = (len(ids), len(ids))
    total = sparse.csr_array((shares, coordinates), shape)
    known = sparse.csr_array((shares * is_known, coordinates), shape)
    return total, known


def _propagate(
    start: NDArray[np.float64], step: sparse.csr_array, tiers: int
) -> list[sparse.csr_array]:
    """The flow from each holding after each number of steps, from 1 to `tiers`."""
    flow = sparse.diags_array(start, shape=(len(start), step.shape[0]), format="csr")
    flows = []
    for _ in range(tiers):
        flow = flow @ step
        flows.append(flow)
    return flows


def _exposure_by_firm(flows: Flows, downstream: bool) -> pd.DataFrame:
    """One row for each firm, at its nearest tier. A holding's exposure to itself is left out."""
    total = [_without_self_exposure(flow) for flow in flows.total]
    known = [_without_self_exposure(flow) for flow in flows.known]
    per_tier = np.array([flow.sum(axis=0) for flow in total])
    share = per_tier.sum(axis=0)
    known_share = np.sum([flow.sum(axis=0) for flow in known], axis=0)
    all_tiers = sum(total[1:], start=total[0])
    table = flows.firms.assign(
        tier=(per_tier > 0).argmax(axis=0) + 1,
        share=share.clip(max=1),
        holdings=(all_tiers > 0).sum(axis=0),
        status=np.where(known_share > 0, "known", "predicted"),
        predicted_share=(share - known_share).clip(0, 1),
    )[share > 0].sort_values(["tier", "share", "firm"], ascending=[True, False, True])
    gaps = _unknown_rows(flows, downstream).rename(columns={"group": "name"})
    combined = pd.concat([table, gaps]).sort_values("tier", kind="stable", ignore_index=True)
    return combined.reindex(columns=[*FIRM_COLUMNS, "country", "industry"]).astype(
        {"holdings": "Int64"}
    )


def _exposure_by_group(flows: Flows, by: str, downstream: bool) -> pd.DataFrame:
    """One row for each tier and country or industry.

    Upstream, a tier's shares add up to one. Downstream, a group has the mean share of its firms.
    """
    groups = flows.firms[by].fillna(UNKNOWN).astype(str)
    parts = []
    for tier, (total, known) in enumerate(zip(flows.total, flows.known, strict=True), 1):
        share = total.sum(axis=0)
        per_firm = {"share": share, "predicted_share": share - known.sum(axis=0), "firms": 1}
        reached = pd.DataFrame({"group": groups, **per_firm})[share > 0].groupby("group")
        per_group = reached.sum()
        if downstream:
            per_group = reached.mean().clip(upper=1).assign(firms=per_group["firms"])
        parts.append(per_group.reset_index().assign(tier=tier))
    table = pd.concat([*parts, _unknown_rows(flows, downstream).drop(columns="status")])
    table = table.groupby(["tier", "group"], as_index=False).sum(min_count=1)
    table = table.sort_values(["tier", "share"], ascending=[True, False], ignore_index=True)
    columns = ["group", "tier", "share", "predicted_share", "firms"]
    return table.reindex(columns=columns).astype({"firms": "Int64"}).rename(columns={"group": by})


def _unknown_rows(flows: Flows, downstream: bool) -> pd.DataFrame:
    """A row for each tier that the links do not fully account for.

    Where no link leads on, the exposure is unknown, which is not the same as none. Downstream, only
    a tier that reaches no firm gets a row, and its share is NaN.
    """
    totals = np.array([tier.sum() for tier in flows.total])
    gaps = np.where(totals > 0, 0, np.nan) if downstream else 1 - totals
    table = pd.DataFrame({"tier": np.arange(len(gaps)) + 1, "share": gaps})
    unaccounted: pd.DataFrame = table[~(table["share"] < 10**-DIGITS)]
    return unaccounted.assign(group=UNKNOWN, status=UNKNOWN)


def _without_self_exposure(flow: sparse.csr_array) -> sparse.csr_array:
    return flow - sparse.diags_array(flow.diagonal(), shape=flow.shape, format="csr")
