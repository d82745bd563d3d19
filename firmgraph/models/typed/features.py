"""What the typed model knows of a pair shown as a, b: its profiles, and the labels of its like."""

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain.labels import ATTRIBUTES, ONE_WAY, Direction
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS
from firmgraph.models.core.labelled import LabelledSnapshot, pairs_of
from firmgraph.models.linalg.matrices import adjacency_matrix
from firmgraph.models.linalg.products import Factor, PairBlock, map_pair_blocks, transposed
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs

VOTE_GAIN = 1000
DEGREE_GAIN = 10


class PairFeatures:
    def __init__(self, snapshot: LabelledSnapshot, similarity: SimilarityIndex) -> None:
        self._similarity = similarity
        alike = similarity.neighbour_factors["combined"]
        labels, size = snapshot.labels, len(snapshot)
        market = [snapshot.adjacency[relation] for relation in LINK_PREDICTION_RELATIONS]
        self._known = [similarity.mention_factor, *map(Factor, market)]
        classes = [
            _provided(labels[labels[field] == value], size)
            for field, values in {"answer": ["yes", "no"], **ATTRIBUTES}.items()
            for value in values
            if value not in ONE_WAY
        ]
        links = [*classes, *market]
        # Whether firms like a provide for firms like b, in each class.
        self._votes = [(alike, Factor(matrix), alike.T) for matrix in links]
        degrees = np.column_stack([m.sum(axis=axis) for m in links for axis in (0, 1)])
        self._traits = np.log1p(np.hstack([degrees, DEGREE_GAIN * (alike.matrix @ degrees)]))

    def measures(self, pairs: Pairs) -> Floats:
        """Numbers of any scale. The one-way ones are given for both ways round."""
        return map_pair_blocks(pairs, self._measures)

    def _measures(self, cells: PairBlock) -> Floats:
        like, a, b = self._similarity, cells.firms, cells.candidates
        columns = [
            cells.entries((like.embedding_factor, like.embedding_factor.T)),
            np.log1p(30 * cells.entries((like.tfidf_factor, like.tfidf_factor.T))),
            *(codes[a] == codes[b] for codes in (like.industries, like.countries)),
        ]
        for way in (tuple, transposed):
            columns += [cells.entries(way((known,))) for known in self._known]
            columns += [np.log1p(VOTE_GAIN * cells.entries(way(vote))) for vote in self._votes]
        return np.column_stack([*columns, self._traits[a], self._traits[b]]).astype(np.float32)

    def meanings(self, pairs: Pairs) -> Floats:
        first, second = self._similarity.embeddings[pairs.T]
        return np.hstack([first, second, first * second * first.shape[1] ** 0.5])


def _provided(labels: pd.DataFrame, size: int) -> sparse.csr_array:
    """From provider to receiver; both ways where the direction is mutual or unknown."""
    pairs, direction = pairs_of(labels), labels["direction"].to_numpy(str)
    ways = [pairs[direction != Direction.B2A], pairs[direction != Direction.A2B, ::-1]]
    return adjacency_matrix(np.concatenate(ways), size)
