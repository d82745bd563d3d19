"""Tables of changes and of leads for reading: each link, and its values, in words."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from firmgraph.domain.currencies import AMOUNT, CURRENCY
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import format_amount
from firmgraph.tables.frames import missing_as_none

COLUMNS = ["change", "date", "tier", "link", "before", "after", "note"]


def readable_changes(changes: pd.DataFrame) -> pd.DataFrame:
    """A result of `changes` with the columns `link`, `before` and `after`, less any empty ones."""
    rows = [
        row | {"link": _link(row)} | {when: _values(row, when) for when in ("before", "after")}
        for row in missing_as_none(changes).to_dict("records")
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"tier": "Int64"})
    return table.dropna(axis=1, how="all") if rows else table


def readable_leads(leads: pd.DataFrame) -> pd.DataFrame:
    """A result of `lead_history` with the column `link` in place of the relation and the firms."""
    links = [_link(row) for row in missing_as_none(leads).to_dict("records")]
    columns = ["link", "outcome", "made", "began", "rank", "probability", "model"]
    return leads.assign(link=links)[columns]


def _link(row: Mapping[Any, Any]) -> str:
    a, b = (row[f"name_{end}"] or row[f"firm_{end}"] for end in "ab")
    words = f"{a} {Relation(row['relation']).spec.verbs[0]} {b}"
    return f"{words} ({row['type']})" if row.get("type") else words


def _values(row: Mapping[Any, Any], when: str) -> str | None:
    parts = []
    for name in Relation(row["relation"]).quantities:
        if (value := row[f"{name}_{when}"]) is None:
            continue
        if name == AMOUNT:
            parts.append(f"{name} {format_amount(value, row[f'{CURRENCY}_{when}'])}")
        else:
            parts.append(f"{name.replace('_', ' ')} {value * 100:.6g}%")
    return ", ".join(parts) or None
