"""Names that tell a table's firms apart."""

import pandas as pd

from firmgraph.domain.wording import distinguishers


def firm_titles(firms: pd.DataFrame) -> list[str]:
    """Each firm's name, with its country or its id where that is needed to tell two apart."""
    names = firms["name"].fillna(firms["id"]).astype(str)
    tags = distinguishers(zip(firms["id"], names, firms["country"].fillna(""), strict=True))
    return [
        f"{name} ({tags[id_]})" if id_ in tags else name
        for id_, name in zip(firms["id"], names, strict=True)
    ]
