"""Small helpers for DataFrames."""

from collections.abc import Mapping, Sequence

import pandas as pd

_NAME = "name"


def missing_as_none(table: pd.DataFrame) -> pd.DataFrame:
    """The table with None for each missing value, as JSON, Cypher and files want it."""
    return table.astype(object).where(table.notna(), None)


def named_table(rows: Sequence[Mapping[str, object]], name: str) -> pd.DataFrame:
    """A table whose import is listed under this name, as a file's is under the file's name."""
    table = pd.DataFrame(rows)
    table.attrs[_NAME] = name
    return table


def table_name(table: pd.DataFrame) -> str:
    return str(table.attrs.get(_NAME, "DataFrame"))
