"""Whom some firms depend on, or who depends on them, tier by tier."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from firmgraph.analysis import walks
from firmgraph.analysis.control import ultimate_parents
from firmgraph.analysis.coverage import ALREADY_COUNTED, UNKNOWN
from firmgraph.analysis.groupings import group_labels, parse_grouping
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.analysis.share_columns import (
    BASIS_COLUMNS,
    BY_FIRM,
    BY_PARENT,
    DIRECT,
    DIRECT_COLUMNS,
    SHARE_COLUMNS,
    basis_words,
)
from firmgraph.analysis.supply_network import Shares, SupplyNetwork, read_network
from firmgraph.domain.arguments import MAX_TIERS
from firmgraph.domain.wording import full_stop
from firmgraph.errors import InputError
from firmgraph.graph import neighbours, owners
from firmgraph.graph.neighbours import LinkFilter
from firmgraph.graph.products import Product
from firmgraph.graph.store import Store
from firmgraph.runtime.progress import log
from firmgraph.tables.sheet import listed

DIGITS = 6
NAMES_SHOWN = 10
TIER_COLUMNS = ["direct_share", "deeper_share", "basis", *BASIS_COLUMNS, *DIRECT_COLUMNS[1:]]
FIRM_COLUMNS = [
    "firm", "name", "tier", "share", "holdings", "status", "predicted_share", "via", "country",
    "industry", "read_from", "read_share", *TIER_COLUMNS,
]  # fmt: skip
PARENT_COLUMNS = [
    "parent", "name", "tier", "share", "firms", "members", "control", "status", "predicted_share",
    "country", "industry", "read_share", *TIER_COLUMNS,
]  # fmt: skip
GROUP_COLUMNS = ["tier", "share", "predicted_share", "firms", "read_share", "basis", *BASIS_COLUMNS]


def exposure(
    store: Store,
    portfolio: Portfolio,
    tiers: int,
    by: str,
    downstream: bool,
    scope: LinkFilter,
    product: Product | None = None,
) -> pd.DataFrame:
    """The portfolio's exposure to each firm, parent or value of a column, tier by tier.

    It follows suppliers, or with `downstream` customers.
    """
    if not 1 <= tiers <= MAX_TIERS:
        raise InputError(f"The number of tiers is from 1 to {MAX_TIERS}, not {tiers}.")
    by, column = parse_grouping(store, by)
    network = read_network(store, portfolio.weights, tiers, downstream, scope, product)
    warnings: list[str] = []
    if by == BY_FIRM:
        table = _by_firm(network)
    elif by == BY_PARENT:
        table, warnings = _by_parent(store, network, scope.day)
    else:
        table = _by_group(network, group_labels(store, network.firms, column).rename(by))
    warnings += network.product_warnings
    if network.in_several_currencies:
        warnings.append(
            "Amounts in different currencies are not compared, so these firms' suppliers count "
            "equally where no share is stated: "
            f"{listed(network.in_several_currencies, NAMES_SHOWN)}."
        )
    for warning in warnings:
        log.warning("%s", warning)
    holdings = network.firms.iloc[: len(portfolio.weights)]
    coverage = portfolio.coverage(int(holdings["profiled"].sum()), network.holdings_with_links)
    table = table.round(DIGITS).assign(**coverage)
    table.attrs = portfolio.attrs() | {
        "by": by,
        "product": product and product.name,
        "downstream": downstream,
        "predicted_links": network.predicted_links,
        "warnings": [*portfolio.warnings, *warnings],
    }
    return table


def _by_firm(network: SupplyNetwork) -> pd.DataFrame:
    """One row for each firm, at its nearest tier. A holding's exposure to itself is left out."""
    shares = network.shares()
    firms = _with_shares(network.firms, shares)
    table = _listed_by_tier(network, shares, firms[firms["holdings"] > 0], "firm")
    return table.reindex(columns=FIRM_COLUMNS).astype({"holdings": "Int64", "read_from": object})


def _by_parent(store: Store, network: SupplyNetwork, day: str) -> tuple[pd.DataFrame, list[str]]:
    """One row for each ultimate parent, at the nearest tier of its firms, and any warnings.

    Downstream, a parent has the mean share of its firms.
    """
    ids = network.firms["firm"]
    stakes = owners.stakes_above(store, ids, day)
    parents = ultimate_parents(stakes)
    firms = network.firms.assign(
        parent=[parents[id_].id for id_ in ids], assumed=[parents[id_].is_assumed for id_ in ids]
    )
    is_reached = firms["holdings"] > 0
    nearest = firms["tier"].where(is_reached, network.tiers).groupby(firms["parent"])
    shares = network.shares(pd.factorize(firms["parent"])[0])
    firms = _with_shares(firms.assign(tier=nearest.transform("min")), shares)[is_reached]
    firms = firms.assign(
        is_known=firms["status"] == "known", is_owned=firms["firm"] != firms["parent"]
    )

    grouped = firms.sort_values(["share", "firm"], ascending=[False, True]).groupby("parent")
    table = grouped[SHARE_COLUMNS + DIRECT_COLUMNS].agg("mean" if network.downstream else "sum")
    any_is = grouped[["is_known", "is_owned", "assumed"]].any()
    summaries = neighbours.firm_summaries(store, list(table.index))
    described = pd.DataFrame(
        list(summaries.values()), columns=["id", "name", "country", "industry"]
    )
    table = table.join(described.set_index("id")).assign(
        tier=grouped["tier"].min(),
        firms=grouped.size(),
        members=grouped["name"].agg(lambda names: "; ".join(map(str, names))),
        control=any_is["assumed"].map({True: "assumed", False: "stated"}),
        status=any_is["is_known"].map({True: "known", False: "predicted"}),
    )
    # A firm that stands alone has nothing to say there.
    table[["members", "control"]] = table[["members", "control"]].where(any_is["is_owned"], axis=0)
    table = _listed_by_tier(network, shares, table.reset_index(names="parent"), "parent")

    has_owner = firms["firm"].map(lambda id_: bool(stakes[id_])).astype(bool)
    uncontrolled = firms.loc[has_owner & ~firms["is_owned"], "name"]
    warnings = []
    if len(firms) and not has_owner.any():
        warnings.append("No owner is known for any of these firms, so each is its own parent.")
    if len(uncontrolled):
        warnings.append(
            "These firms have owners, but no outside owner is known to control them, so each is "
            f"its own parent: {full_stop(listed(uncontrolled, NAMES_SHOWN))}"
        )
    return table.reindex(columns=PARENT_COLUMNS).astype({"firms": "Int64"}), warnings


def _with_shares(firms: pd.DataFrame, shares: Shares) -> pd.DataFrame:
    """The firms with their shares over all tiers, and with those at their own `tier`."""
    own_tier = firms["tier"].to_numpy() - 1, np.arange(len(firms))
    return firms.assign(
        **{name: by_tier.sum(axis=0) for name, by_tier in shares.items()},
        **{DIRECT + name: by_tier[own_tier] for name, by_tier in shares.items()},
    )


def _listed_by_tier(
    network: SupplyNetwork, shares: Shares, rows: pd.DataFrame, id_column: str
) -> pd.DataFrame:
    """The rows in order, and after each tier those that bring its direct shares up to one."""
    rows = rows.assign(
        # Rounded here, so that equal shares are in the order of their ids.
        share=rows["share"].round(DIGITS),
        deeper_share=(rows["share"] - rows["direct_share"]).clip(lower=0),
        basis=basis_words(rows),
    ).sort_values(["tier", "share", id_column], ascending=[True, False, True])
    rest = _remainders(network, shares, rows.groupby("tier")["direct_share"].sum())
    rest = rest.assign(
        name=rest["group"],
        status=rest["group"],
        direct_share=rest["share"],
        # What is already counted is in the `share` of a row above.
        share=rest["share"].where(rest["group"] == UNKNOWN),
    )
    return pd.concat([rows, rest]).sort_values("tier", kind="stable", ignore_index=True)


def _by_group(network: SupplyNetwork, groups: "pd.Series[str]") -> pd.DataFrame:
    """One row for each tier and group, in a first column that is named as `groups` is.

    Upstream, a tier's shares add up to one. Downstream, a group has the mean share of its firms.
    """
    shares = network.shares()
    per_tier = []
    for tier, in_tier in enumerate(_tier_members(network, shares), 1):
        at_tier = {name: by_tier[tier - 1] for name, by_tier in shares.items()}
        reached = pd.DataFrame({"group": groups, **at_tier})[in_tier].groupby("group")
        per_group = reached.mean() if network.downstream else reached.sum()
        per_tier.append(per_group.assign(firms=reached.size(), tier=tier).reset_index())
    rows = pd.concat(per_tier)
    table = pd.concat([rows, _remainders(network, shares, rows.groupby("tier")["share"].sum())])
    table = table.groupby(["tier", "group"], as_index=False).sum(min_count=1)
    table = table.assign(basis=basis_words(table), firms=table["firms"].astype("Int64"))
    table = table.sort_values(["tier", "share"], ascending=[True, False], ignore_index=True)
    return table[["group", *GROUP_COLUMNS]].rename(columns={"group": groups.name})


def _tier_members(network: SupplyNetwork, shares: Shares) -> NDArray[np.bool_]:
    """For each tier, whether each firm is in it. At its nearest it is, even with no share."""
    nearest = network.firms["tier"].where(network.firms["holdings"] > 0).to_numpy()
    members: NDArray[np.bool_] = np.arange(1, network.tiers + 1)[:, None] == nearest
    return members | (shares["share"] > 0)


def _remainders(
    network: SupplyNetwork, shares: Shares, in_rows: "pd.Series[float]"
) -> pd.DataFrame:
    """For each tier, what is left over by its rows, whose sums are `in_rows`.

    Where no link leads on, the exposure is unknown, which is not the same as none. Downstream, only
    a tier that reaches no firm gets a row, and its share is NaN.
    """
    if network.downstream:
        is_reached = _tier_members(network, shares).any(axis=1)
        return _tier_rows(UNKNOWN, np.where(is_reached, 0, np.nan))
    accounted = network.accounted()
    repeated = accounted - in_rows.reindex(range(1, network.tiers + 1), fill_value=0).to_numpy()
    return pd.concat(
        [_tier_rows(ALREADY_COUNTED, repeated), _tier_rows(UNKNOWN, 1 - accounted)],
        ignore_index=True,
    )


def _tier_rows(group: str, shares: walks.Floats) -> pd.DataFrame:
    """The tiers and their shares, without those that round to zero."""
    table = pd.DataFrame({"group": group, "tier": np.arange(len(shares)) + 1, "share": shares})
    shown: pd.DataFrame = table[~(table["share"] < 10**-DIGITS)]
    return shown
