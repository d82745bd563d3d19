"""A result of `exposure` for people to read: as bars, as a narrower table and as sentences.

All are made from the result alone, so they agree with it and with each other.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from firmgraph.analysis.coverage import ALREADY_COUNTED, COVERAGE_COLUMNS, UNKNOWN
from firmgraph.analysis.share_columns import (
    BASIS_COLUMNS,
    DIRECT,
    DIRECT_COLUMNS,
    SHARE_COLUMNS,
    basis_words,
)
from firmgraph.tables.firm_titles import firm_titles

MAX_BARS = 12
# The parts of a bar, in order, each with a colour that reads on a light or a dark page.
PART_COLOURS = {
    "stated": "#1f5bc4",
    "derived": "#12835d",
    "assumed": "#9dbcf0",
    "predicted": "#e0a030",
    ALREADY_COUNTED: "#cbd5e1",
    UNKNOWN: "#64748b",
}
# A result's columns are rounded one by one, so their sum may be off by this much.
ROUNDING = 5e-6


@dataclass(frozen=True)
class Bar:
    # No other bar of the result's tier has it.
    label: str
    # The share at this tier, and the parts of `PART_COLOURS` that it consists of.
    share: float
    parts: dict[str, float]
    # How much of the share rests on a filing alone, in whichever part.
    read_share: float
    # What passes through it at deeper tiers, which is not in the bar.
    deeper_share: float
    basis: str

    @property
    def figures(self) -> str:
        """The text beside the bar, such as "7.1% assumed, +2.0% deeper"."""
        deeper = f", +{_percent(self.deeper_share)} deeper" if self.deeper_share else ""
        return f"{_percent(self.share)} {self.basis}".strip() + deeper


@dataclass(frozen=True)
class TierChart:
    tier: int
    bars: list[Bar]
    # How many rows have no bar, and their shares' sum. Downstream, shares have no sum.
    left_out: int
    left_out_share: float | None

    @property
    def note(self) -> str:
        """A sentence on what is left out. Empty if nothing is."""
        if not self.left_out:
            return ""
        share = self.left_out_share
        together = "" if share is None else f", with {_percent(share)} of this tier"
        return f"Not drawn: {self.left_out:,} more{together}."


def tier_charts(result: pd.DataFrame, max_bars: int = MAX_BARS) -> list[TierChart]:
    """A chart for each tier with a share. What is unknown or already counted is always drawn."""
    charts = []
    for tier, rows in _chart_rows(result).groupby("tier"):
        named, rest = rows[~rows["is_rest"]], rows[rows["is_rest"]]
        # Chosen by the whole share, so that a firm which matters at a deeper tier is not lost.
        largest = (named["share"] + named["deeper"]).nlargest(max_bars).index
        drawn = named.loc[largest].sort_values("share", ascending=False, kind="stable")
        bars = [_bar(row) for row in pd.concat([drawn, rest]).to_dict("records")]
        hidden = named.drop(largest)["share"]
        hidden_share = None if result.attrs.get("downstream") else float(hidden.sum())
        charts.append(TierChart(int(str(tier)), bars, len(hidden), hidden_share))
    return charts


def describe_basis(result: pd.DataFrame) -> str:
    """How much of each tier is stated, derived from amounts or assumed, and what that means."""
    rows = _chart_rows(result)
    sentences = []
    if not result.attrs.get("downstream"):
        for tier, sums in rows.groupby("tier")[list(PART_COLOURS)].sum().iterrows():
            parts = [f"{_percent(share)} {part}" for part, share in sums.items() if share]
            sentences.append(f"Tier {tier}: {', '.join(parts)}.")
    if result["derived_share"].any():
        sentences.append("A derived share is worked out from amounts, or scaled down to fit 100%.")
    if result["assumed_share"].any():
        sentences.append(
            "An assumed share is a guess: on the way, a firm's supply is split among the suppliers "
            "on record without a share or an amount for each."
        )
    return " ".join(sentences)


def readable(result: pd.DataFrame) -> pd.DataFrame:
    """Rows of a result without the columns that say nothing here, for a screen or a page."""
    hidden = [*COVERAGE_COLUMNS, *DIRECT_COLUMNS[1:]]
    optional = ["predicted_share", "read_share", "read_from", "deeper_share", "members", "control"]
    hidden += [name for name in optional if name in result and not result[name].dropna().any()]
    has_part = result[BASIS_COLUMNS] > 0
    # Where every share is of one kind, `basis` says it all.
    is_mixed = (has_part.sum(axis=1) > 1).any()
    hidden += [name for name in BASIS_COLUMNS if not (is_mixed and has_part[name].any())]
    # Beside a share, "known" would be taken to describe the share and not the link.
    if "status" in result and "predicted" not in set(result["status"]):
        hidden.append("status")
    if (result["asked"] == 1).all():
        hidden.append("holdings")
    names = list(result.columns[: 2 if _is_listed(result) else 1])
    shares = ["share"]
    if _is_listed(result):
        # Under a tier's number, a plain "share" would be taken for that tier's.
        result = result.rename(columns={"share": "total_share"})
        shares = ["direct_share", "deeper_share", "total_share"]
        if "deeper_share" in hidden:
            hidden.append("total_share")
    order = dict.fromkeys([*names, "tier", *shares, "basis", *BASIS_COLUMNS, *result.columns])
    return result[[name for name in order if name in names or name not in hidden]]


def row_labels(result: pd.DataFrame) -> "pd.Series[str]":
    """Each row's name. Firms of one name are told apart by their country, or else their id."""
    first = result.iloc[:, 0]
    if not _is_listed(result):
        return first
    firms = result[["name", "country"]].assign(id=first).dropna(subset="id")
    titles = pd.Series(firm_titles(firms), firms.index, object)
    is_taken = titles.isin([UNKNOWN, ALREADY_COUNTED])
    titles = titles.mask(is_taken, "“" + titles + "”")
    return titles.reindex(result.index).fillna(result["name"])


def _is_listed(result: pd.DataFrame) -> bool:
    """Whether the result has one row for each firm or parent, and not one for each tier."""
    return "direct_share" in result


def _chart_rows(result: pd.DataFrame) -> pd.DataFrame:
    """Each row's share at its own tier, with a column for each part."""
    prefix = DIRECT if _is_listed(result) else ""
    shares = result[[prefix + name for name in SHARE_COLUMNS]].set_axis(SHARE_COLUMNS, axis=1)
    shares = shares.dropna(subset="share").fillna(0).astype(float)
    labels = row_labels(result)[shares.index]
    rest = shares["share"] - shares[BASIS_COLUMNS].sum(axis=1)
    parts = pd.DataFrame(
        {
            "stated": shares["stated_share"],
            "derived": shares["derived_share"],
            "assumed": shares["assumed_share"] - shares["predicted_share"],
            "predicted": shares["predicted_share"],
            ALREADY_COUNTED: rest.where(labels == ALREADY_COUNTED, 0),
            UNKNOWN: rest.where((labels == UNKNOWN) & (rest > ROUNDING), 0),
        }
    ).clip(lower=0)
    return parts.assign(
        label=labels,
        tier=result["tier"],
        share=shares["share"],
        read=shares["read_share"],
        deeper=result["deeper_share"].fillna(0) if prefix else 0.0,
        basis=basis_words(shares).where(labels != UNKNOWN).fillna(""),
        is_rest=labels.isin([UNKNOWN, ALREADY_COUNTED]),
    ).loc[shares.index]


def _bar(row: Mapping[Any, Any]) -> Bar:
    parts = {part: row[part] for part in PART_COLOURS if row[part]}
    basis = "predicted" if list(parts) == ["predicted"] else row["basis"]
    return Bar(row["label"], row["share"], parts, row["read"], row["deeper"], basis)


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
