"""Compares a model's answers to the same pairs in two languages, or in two orders."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from firmgraph.domain.labels import FIELDS, ONE_WAY
from firmgraph.evaluation.collaboration.scoring import GoldMetrics, Measure
from firmgraph.models.core.labelled import flip_directions
from firmgraph.runtime.arrays import Mask


def rows_to_swap(gold: pd.DataFrame) -> Mask:
    """A random half of each one-way direction. Swapping these makes A2B and B2A equally common."""
    rng = np.random.default_rng(0)
    swapped = np.zeros(len(gold), bool)
    for direction in ONE_WAY:
        rows = np.flatnonzero(gold["direction"] == direction)
        swapped[rng.permutation(rows)[: len(rows) // 2]] = True
    return swapped


def compare(
    metrics: GoldMetrics, first: pd.DataFrame, second: pd.DataFrame, swapped: Mask
) -> Iterator[Measure]:
    """Yield how often two sets of answers agree, and how their correctness differs.

    `second` answers pairs that were reversed where `swapped`. Its directions are flipped back here.
    """
    second = flip_directions(second, swapped)
    same = {name: first[name].to_numpy(str) == second[name].to_numpy(str) for name in FIELDS}
    agree = np.all(list(same.values()), axis=0)
    first_correct = metrics.exact_match(first)
    second_correct = metrics.exact_match(second)
    outcomes = {
        "agreement": agree,
        "direction_agreement": same["direction"],
        "severe_change": ~(same["answer"] & same["strength"] & same["type"]),
        "both_correct": first_correct & second_correct,
        "correct_to_wrong": first_correct & ~second_correct,
        "wrong_to_correct": ~first_correct & second_correct,
        "same_wrong": ~first_correct & ~second_correct & agree,
        "different_wrong": ~first_correct & ~second_correct & ~agree,
        "second_exact_match": second_correct,
    }
    for name, hits in outcomes.items():
        yield from metrics.share(name, hits, metrics.all_pairs)
    yield from metrics.share("swapped_overturned", ~agree, swapped)
