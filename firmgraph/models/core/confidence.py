"""From each field's probabilities to one label, and how sure that whole label is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.runtime.arrays import Mask

HIGH_FROM = 2 / 3


def decode_fields(
    probability: np.ndarray, yes: Mask, chances: Mapping[str, pd.DataFrame], reversed_: Mask
) -> dict[str, Any]:
    """`chances` has a column a class. Where `reversed_`, it is of the pair the other way round."""
    fields = {name: np.full(len(yes), "", object) for name in ATTRIBUTES}
    whole = probability.copy()
    for name, table in chances.items():
        fields[name] = table.columns.to_numpy(object)[table.to_numpy().argmax(axis=1)]
        whole *= table.to_numpy().max(axis=1)
    fields["direction"][reversed_] = list(map(flip_direction, fields["direction"][reversed_]))
    sure = np.where(yes, whole, 1 - probability) >= HIGH_FROM
    return fields | {"confidence": np.where(sure, "high", "low")}
