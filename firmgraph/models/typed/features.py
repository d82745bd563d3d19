"""The typed model's features of an ordered pair: its profiles, and similar firms' labels."""

import numpy as np
import pandas as pd
from scipy import sparse

from firmgraph.domain.labels import ATTRIBUTES, ONE_WAY, Direction
from firmgraph.domain.relations import LINK_PREDICTION_RELATIONS
from firmgraph.models.core.labelled import LabelledSnapshot, label_pairs
from firmgraph.models.linalg.matrices import adjacency_matrix
from firmgraph.models.linalg.products import Factor, PairBlock, map_pair_blocks, transposed
from firmgraph.models.text.mention_roles import ANY_ROLE
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs

VOTE_GAIN = 1000
DEGREE_GAIN = 10


class PairFeatures:
    def __init__(self, snapshot: LabelledSnapshot, similarity: SimilarityIndex) -> None:
        self._similarity = similarity
        neighbours = similarity.neighbour_factors["combined"]
        labels = snapshot.labels
        market_links = [snapshot.adjacency[relation] for relation in LINK_PREDICTION_RELATIONS]
        self._direct_links = [similarity.mention_factors[ANY_ROLE], *map(Factor, market_links)]
        links_by_class = [
            _provider_matrix(labels[labels[field] == value], len(snapshot))
            for field, values in {"answer": ["yes", "no"], **ATTRIBUTES}.items()
            for value in values
            if value not in ONE_WAY
        ]
        links = [*links_by_class, *market_links]
        # Whether firms like a provide for firms like b, in each class.
        self._votes = [(neighbours, Factor(matrix), neighbours.T) for matrix in links]
        degrees = np.column_stack([m.sum(axis=axis) for m in links for axis in (0, 1)])
        self._traits = np.log1p(np.hstack([degrees, DEGREE_GAIN * (neighbours.matrix @ degrees)]))

    def numeric_features(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Unscaled similarities, votes and degrees: of the pairs, and of them turned round."""
        both = map_pair_blocks(pairs, self._numeric_block)
        return both[:, 0], both[:, 1]

    def _numeric_block(self, block: PairBlock) -> Floats:
        index = self._similarity
        a, b = block.firms, block.candidates
        alike = [
            block.entries((index.embedding_factor, index.embedding_factor.T)),
            np.log1p(30 * block.entries((index.tfidf_factor, index.tfidf_factor.T))),
            index.industries[a] == index.industries[b],
            index.countries[a] == index.countries[b],
        ]
        a_to_b = [block.entries((links,)) for links in self._direct_links]
        a_to_b += [np.log1p(VOTE_GAIN * block.entries(vote)) for vote in self._votes]
        b_to_a = [block.entries((links.T,)) for links in self._direct_links]
        b_to_a += [np.log1p(VOTE_GAIN * block.entries(transposed(vote))) for vote in self._votes]
        given = np.column_stack([*alike, *a_to_b, *b_to_a, self._traits[a], self._traits[b]])
        turned = np.column_stack([*alike, *b_to_a, *a_to_b, self._traits[b], self._traits[a]])
        return np.stack([given, turned], axis=1, dtype=np.float32)

    def embedding_features(self, pairs: Pairs) -> Floats:
        """Both firms' embeddings, and their scaled element-wise product."""
        first, second = self._similarity.embeddings[pairs.T]
        return np.hstack([first, second, first * second * first.shape[1] ** 0.5])


def _provider_matrix(labels: pd.DataFrame, size: int) -> sparse.csr_array:
    """Adjacency from provider to receiver; both ways where the direction is mutual or unknown."""
    pairs = label_pairs(labels)
    direction = labels["direction"].to_numpy(str)
    a_to_b = pairs[direction != Direction.B2A]
    b_to_a = pairs[direction != Direction.A2B, ::-1]
    return adjacency_matrix(np.concatenate([a_to_b, b_to_a]), size)
