"""Exact search for the firms whose profiles are most alike."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.matrices import blocks, l1_normalise_rows
from firmgraph.models.linalg.products import Factor, RowBlock
from firmgraph.runtime.arrays import Floats, Indices, Mask
from firmgraph.runtime.progress import progress
from firmgraph.runtime.threads import thread_map


class NeighbourConfig(NamedTuple):
    """How one neighbour graph is built.

    It has the weights of three similarities, the number of neighbours to keep, and the exponent
    that sharpens the neighbours' weights.
    """

    embedding: float
    tfidf: float
    industry: float
    neighbours: int
    steepness: int

    def combine(self, embedding: Floats, tfidf: Floats, same_industry: Mask | bool) -> Floats:
        """The weighted sum of the three similarities.

        Weights of 0 and 1 skip the arithmetic, because these are the largest arrays in use.
        """
        weights = (self.embedding, self.tfidf, self.industry)
        similarities = map(np.asarray, (embedding, tfidf, same_industry))
        terms = (
            values if weight == 1 else np.float32(weight) * values
            for weight, values in zip(weights, similarities, strict=True)
            if weight != 0
        )
        return reduce(np.add, terms)


NEIGHBOUR_CONFIGS = {
    "embedding": NeighbourConfig(1, 0, 0, neighbours=60, steepness=1),
    "tfidf": NeighbourConfig(0, 1, 0, neighbours=15, steepness=1),
    "combined": NeighbourConfig(0.25, 1, 0.04, neighbours=100, steepness=2),
}


class Nearest(NamedTuple):
    """A row for each firm, with its neighbours and the first firm that is left out.

    A slot with a similarity of zero is empty.
    """

    firms: NDArray[np.int32]
    similarities: Floats

    @classmethod
    def empty(cls, rows: int, config: NeighbourConfig) -> "Nearest":
        shape = rows, config.neighbours + 1
        return cls(np.zeros(shape, np.int32), np.zeros(shape, np.float32))

    def weights(self, config: NeighbourConfig) -> sparse.csr_array:
        """Weights each firm's neighbours by their margin over the first firm left out."""
        count, width = self.firms.shape
        margins = self.similarities - self.similarities.min(axis=1, keepdims=True)
        weights = l1_normalise_rows(margins**config.steepness)
        starts = np.arange(count + 1, dtype=np.int32) * width
        matrix = sparse.csr_array((weights.ravel(), self.firms.flatten(), starts), (count, count))
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix


class NeighbourSearch:
    """Only firms with a profile are searched, and only they have neighbours."""

    def __init__(
        self, has_profile: Mask, embeddings: Floats, tfidf: sparse.csr_array, industries: Indices
    ) -> None:
        self._has_profile = has_profile
        self._described = described = np.flatnonzero(has_profile)
        self._embeddings = embeddings[described]
        self._tfidf = Factor(tfidf[described])
        self._industries = industries[described]

    def find(self, nearest: dict[str, Nearest], firms: Indices) -> None:
        """Writes these firms' rows of `nearest`."""

        def search(block: Indices) -> None:
            rows = self._described[block]
            for name, similarity in self._similarities(block):
                found = nearest[name]
                columns = top_k_columns(similarity, found.firms.shape[1])
                values = np.take_along_axis(similarity, columns, axis=1)
                found.firms[rows, : columns.shape[1]] = self._described[columns]
                found.similarities[rows] = 0
                found.similarities[rows, : columns.shape[1]] = np.maximum(values, 0)

        parts = self._blocks(firms)
        for _ in progress("Finding similar firms", thread_map(search, parts), len(parts)):
            pass

    def admit(self, nearest: dict[str, Nearest], firms: Indices) -> None:
        """Puts these new firms in each row of `nearest` in which they beat another."""
        for block in self._blocks(firms):
            for name, similarity in self._similarities(block):
                found = nearest[name]
                beats = similarity.max(axis=0) > found.similarities.min(axis=1)[self._described]
                rows = self._described[beats]
                values = np.hstack([found.similarities[rows], similarity.T[beats]])
                new = np.tile(self._described[block], (len(rows), 1))
                best = top_k_columns(np.ascontiguousarray(values), found.firms.shape[1])
                found.firms[rows] = np.take_along_axis(np.hstack([found.firms[rows], new]), best, 1)
                found.similarities[rows] = np.take_along_axis(values, best, axis=1)

    def _blocks(self, firms: Indices) -> list[Indices]:
        """Those of the firms that have a profile, as positions among all that have one."""
        positions = np.searchsorted(self._described, firms[self._has_profile[firms]])
        return list(blocks(positions, len(self._described)))

    def _similarities(self, block: Indices) -> Iterator[tuple[str, Floats]]:
        embedding = self._embeddings[block] @ self._embeddings.T
        tfidf = np.zeros_like(embedding)
        RowBlock(block).add(tfidf, (self._tfidf, self._tfidf.T))
        same_industry = (self._industries[block, None] == self._industries) & (self._industries > 0)
        for name, config in NEIGHBOUR_CONFIGS.items():
            similarity = config.combine(embedding, tfidf, same_industry)
            # A firm is not its own neighbour.
            similarity[np.arange(len(block)), block] = 0
            yield name, similarity
