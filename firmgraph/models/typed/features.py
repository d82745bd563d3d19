"""What the typed model knows of a pair shown as a, b: its profiles, and the labels of its like."""

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain import ATTRIBUTES, MARKET_RELATIONS
from firmgraph.models.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Pairs, entries, pair_matrix, paired_products

VOTE_GAIN = 1000
DEGREE_GAIN = 10


class PairFeatures:
    def __init__(self, snapshot: LabelledSnapshot, likeness: Likeness) -> None:
        self._likeness = likeness
        self._alike = likeness.neighbours["overall"]
        labels, size = snapshot.labels, len(snapshot)
        self._known = [
            likeness.names,
            *(snapshot.adjacency[r] for r in MARKET_RELATIONS),
        ]
        classes = [
            _provided(labels[labels[field] == value], size)
            for field, values in {"answer": ["yes", "no"], **ATTRIBUTES}.items()
            for value in values
            if value not in ("A2B", "B2A")
        ]
        links = [*classes, *self._known[1:]]
        # Row a: whom the firms like a provide for, in each class.
        self._votes = [self._alike @ matrix for matrix in links]
        degrees = np.column_stack([m.sum(axis=axis) for m in links for axis in (0, 1)])
        self._traits = np.log1p(np.hstack([degrees, DEGREE_GAIN * (self._alike @ degrees)]))

    def measures(self, pairs: Pairs) -> Floats:
        """Numbers of any scale. The one-way ones are given for both ways round."""
        like, ends = self._likeness, pairs.T
        columns = [
            paired_products(like.vectors, like.vectors, pairs),
            np.log1p(30 * paired_products(like.terms, like.terms, pairs)),
            *(codes[ends[0]] == codes[ends[1]] for codes in (like.industries, like.countries)),
        ]
        for way in (pairs, pairs[:, ::-1]):
            columns += [entries(matrix, way) for matrix in self._known]
            columns += [
                np.log1p(VOTE_GAIN * paired_products(v, self._alike, way)) for v in self._votes
            ]
        return np.column_stack([*columns, *self._traits[ends]]).astype(np.float32)

    def meanings(self, pairs: Pairs) -> Floats:
        first, second = self._likeness.vectors[pairs.T]
        return np.hstack([first, second, first * second * first.shape[1] ** 0.5])


def _provided(labels: pd.DataFrame, size: int) -> sparse.csr_array:
    """From provider to receiver; both ways where the direction is mutual or unknown."""
    pairs, direction = pairs_of(labels), labels["direction"].to_numpy(str)
    ways = [pairs[direction != "B2A"], pairs[direction != "A2B", ::-1]]
    return pair_matrix(np.concatenate(ways), size)
