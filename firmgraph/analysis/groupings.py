"""What exposure can be grouped by, and the group of each firm."""

from typing import Any, NamedTuple

import pandas as pd

from firmgraph.analysis.coverage import ALREADY_COUNTED, COVERAGE_COLUMNS, UNKNOWN
from firmgraph.analysis.share_columns import BY_FIRM, BY_PARENT, SHARE_COLUMNS
from firmgraph.errors import InputError
from firmgraph.graph import firm_columns
from firmgraph.graph.store import Store
from firmgraph.ingest.layout import column_key
from firmgraph.names.countries import country_name
from firmgraph.tables.sheet import listed

# These can be asked of any graph, even one whose firms lack the column.
STANDARD = (BY_FIRM, BY_PARENT, "country", "industry")
# A column of the firms that has one of these names goes by `firm_` and that name.
TAKEN_NAMES = {
    BY_FIRM, BY_PARENT, "tier", "firms", "basis", "direct_share", *SHARE_COLUMNS, *COVERAGE_COLUMNS,
}  # fmt: skip
CHOICES_SHOWN = 100


class Grouping(NamedTuple):
    # What the choice and the result's column are called, and the firms' property.
    name: str
    column: str


def groupings(store: Store) -> dict[str, str]:
    """Each choice for `by`, with the firms' property that it stands for."""
    columns = firm_columns.column_names(store)
    choices = {name: name for name in STANDARD}
    for column in columns:
        name = column
        while name in TAKEN_NAMES or (name != column and name in columns):
            name = f"firm_{name}"
        choices[name] = column
    return choices


def parse_grouping(store: Store, by: str) -> Grouping:
    """The choice that `by` means. It may be spelled as a file's header, such as "Market Cap"."""
    if by in STANDARD:
        return Grouping(by, by)
    choices = groupings(store)
    if by in choices:
        return Grouping(by, choices[by])
    for name, column in choices.items():
        if column_key(str(by)) in (column_key(name), column_key(column)):
            return Grouping(name, column)
    raise InputError(
        f"The firms have no column {by!r}. Exposure is by {listed(choices, CHOICES_SHOWN)}."
    )


def group_labels(store: Store, firms: pd.DataFrame, column: str) -> "pd.Series[str]":
    """Each firm's value in the column, as text. `UNKNOWN` where it has none."""
    if column in STANDARD and column in firms:
        values = firms[column].astype(object)
    else:
        stored = firm_columns.column_values(store, list(firms["firm"]), column)
        values = pd.Series(stored, firms.index, object)
    labels = values.map(_label, na_action="ignore").fillna("").astype(str)
    if column == "country":
        labels = labels.map({text: text and country_name(text) for text in labels.unique()})
    return labels.replace({"": UNKNOWN, ALREADY_COUNTED: f"“{ALREADY_COUNTED}”"})


def _label(value: Any) -> str:
    if isinstance(value, list):
        # The whole list is one group. Under each item, a firm's supply would count several times.
        return ", ".join(sorted(set(map(_label, value)) - {""}))
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).strip()
