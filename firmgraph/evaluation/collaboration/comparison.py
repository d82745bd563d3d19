"""One model's answers to the same pairs twice: in another language, or in another order."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from firmgraph.domain.labels import FIELDS, ONE_WAY
from firmgraph.evaluation.collaboration.scoring import GoldMetrics, Measure
from firmgraph.models.core.labelled import flip_directions
from firmgraph.runtime.arrays import Mask


def to_swap(gold: pd.DataFrame) -> Mask:
    """Half of the pairs of each one-way direction, which leaves A2B and B2A equally common."""
    rng, swapped = np.random.default_rng(0), np.zeros(len(gold), bool)
    for direction in ONE_WAY:
        rows = np.flatnonzero(gold["direction"] == direction)
        swapped[rng.permutation(rows)[: len(rows) // 2]] = True
    return swapped


def compare(
    sheet: GoldMetrics, first: pd.DataFrame, second: pd.DataFrame, swapped: Mask
) -> Iterator[Measure]:
    """`second` is as it was answered, to pairs that were reversed where `swapped`."""
    second = flip_directions(second, swapped)
    same = {name: first[name].to_numpy(str) == second[name].to_numpy(str) for name in FIELDS}
    agree = np.all(list(same.values()), axis=0)
    right, right_again = sheet.exact(first), sheet.exact(second)
    for name, hits in {
        "agreement": agree,
        "direction_agreement": same["direction"],
        "severe_change": ~(same["answer"] & same["strength"] & same["type"]),
        "both_correct": right & right_again,
        "correct_to_wrong": right & ~right_again,
        "wrong_to_correct": ~right & right_again,
        "same_wrong": ~right & ~right_again & agree,
        "different_wrong": ~right & ~right_again & ~agree,
        "second_exact_match": right_again,
    }.items():
        yield from sheet.share(name, hits, sheet.everywhere)
    yield from sheet.share("swapped_overturned", ~agree, swapped)
