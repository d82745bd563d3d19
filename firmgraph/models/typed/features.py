"""What the typed model knows of a pair shown as a, b: its profiles, and the labels of its like."""

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain import ATTRIBUTES, MARKET_RELATIONS
from firmgraph.models.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Pairs, pair_matrix
from firmgraph.models.products import Cells, Factor, for_pairs, transposed

VOTE_GAIN = 1000
DEGREE_GAIN = 10


class PairFeatures:
    def __init__(self, snapshot: LabelledSnapshot, likeness: Likeness) -> None:
        self._likeness = likeness
        alike = likeness.alike["overall"]
        labels, size = snapshot.labels, len(snapshot)
        market = [snapshot.adjacency[relation] for relation in MARKET_RELATIONS]
        self._known = [likeness.naming, *map(Factor, market)]
        classes = [
            _provided(labels[labels[field] == value], size)
            for field, values in {"answer": ["yes", "no"], **ATTRIBUTES}.items()
            for value in values
            if value not in ("A2B", "B2A")
        ]
        links = [*classes, *market]
        # Whether firms like a provide for firms like b, in each class.
        self._votes = [(alike, Factor(matrix), alike.T) for matrix in links]
        degrees = np.column_stack([m.sum(axis=axis) for m in links for axis in (0, 1)])
        self._traits = np.log1p(np.hstack([degrees, DEGREE_GAIN * (alike.matrix @ degrees)]))

    def measures(self, pairs: Pairs) -> Floats:
        """Numbers of any scale. The one-way ones are given for both ways round."""
        return for_pairs(pairs, self._measures)

    def _measures(self, cells: Cells) -> Floats:
        like, a, b = self._likeness, cells.firms, cells.candidates
        columns = [
            cells.of((like.meaning, like.meaning.T)),
            np.log1p(30 * cells.of((like.wording, like.wording.T))),
            *(codes[a] == codes[b] for codes in (like.industries, like.countries)),
        ]
        for way in (tuple, transposed):
            columns += [cells.of(way((known,))) for known in self._known]
            columns += [np.log1p(VOTE_GAIN * cells.of(way(vote))) for vote in self._votes]
        return np.column_stack([*columns, self._traits[a], self._traits[b]]).astype(np.float32)

    def meanings(self, pairs: Pairs) -> Floats:
        first, second = self._likeness.vectors[pairs.T]
        return np.hstack([first, second, first * second * first.shape[1] ** 0.5])


def _provided(labels: pd.DataFrame, size: int) -> sparse.csr_array:
    """From provider to receiver; both ways where the direction is mutual or unknown."""
    pairs, direction = pairs_of(labels), labels["direction"].to_numpy(str)
    ways = [pairs[direction != "B2A"], pairs[direction != "A2B", ::-1]]
    return pair_matrix(np.concatenate(ways), size)
