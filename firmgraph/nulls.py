"""Missing values as JSON, Cypher and files want them."""

import pandas as pd


def with_none(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)
