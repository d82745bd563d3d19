"""Names that tell a table's firms apart."""

import pandas as pd


def firm_titles(firms: pd.DataFrame) -> list[str]:
    """Each firm's name, with its country or its id where that is needed to tell two apart."""
    names = firms["name"].fillna(firms["id"]).astype(str)
    with_country = names + " (" + firms["country"].fillna(firms["id"]).astype(str) + ")"
    with_id = names + " (" + firms["id"] + ")"
    distinct = with_country.mask(with_country.duplicated(keep=False), with_id)
    return names.mask(names.duplicated(keep=False), distinct).tolist()
