"""The names in a result of `exposure`, for the code that makes one and the code that shows it."""

import numpy as np
import pandas as pd

BY_FIRM = "firm"
BY_PARENT = "parent"
# These add up to `share`, but for what is unknown or already counted.
BASIS_COLUMNS = ["stated_share", "derived_share", "assumed_share"]
SHARE_COLUMNS = ["share", "predicted_share", "read_share", *BASIS_COLUMNS]
# By firm and by parent: the same columns for the row's own tier alone.
DIRECT = "direct_"
DIRECT_COLUMNS = [DIRECT + name for name in SHARE_COLUMNS]


def basis_words(rows: pd.DataFrame) -> "pd.Series[str]":
    """What the weakest part of each row's share rests on. Missing for a row with no such part."""
    stated, derived, assumed = (rows[name] > 0 for name in BASIS_COLUMNS)
    words = {
        "partly assumed": assumed & (stated | derived),
        "assumed": assumed,
        "derived": derived,
        "stated": stated,
    }
    basis = pd.Series(np.select(list(words.values()), list(words), ""), rows.index)
    return basis.where(basis != "")
