"""Turns each field's class probabilities into one label and a confidence level."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from firmgraph.domain.labels import ATTRIBUTES, flip_direction
from firmgraph.runtime.arrays import Mask

HIGH_CONFIDENCE = 2 / 3


def decode_fields(
    probability: np.ndarray,
    yes: Mask,
    class_probabilities: Mapping[str, pd.DataFrame],
    swapped: Mask,
) -> dict[str, Any]:
    """Each attribute's most probable class, and a "high" or "low" confidence in the whole label.

    `class_probabilities` has a table for each attribute, with a column for each class. In the
    `swapped` rows it describes the pair in the opposite order, so the direction is flipped back.
    """
    fields = {name: np.full(len(yes), "", object) for name in ATTRIBUTES}
    joint_probability = probability.copy()
    for name, table in class_probabilities.items():
        fields[name] = table.columns.to_numpy(object)[table.to_numpy().argmax(axis=1)]
        joint_probability *= table.to_numpy().max(axis=1)
    fields["direction"][swapped] = list(map(flip_direction, fields["direction"][swapped]))
    confident = np.where(yes, joint_probability, 1 - probability) >= HIGH_CONFIDENCE
    return fields | {"confidence": np.where(confident, "high", "low")}
