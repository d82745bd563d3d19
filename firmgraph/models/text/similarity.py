"""Which firms are alike, judged from profiles alone. It does not depend on links or on training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain.firms import Firm
from firmgraph.errors import ModelError
from firmgraph.models.linalg import array_files
from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.matrices import (
    adjacency_matrix,
    blocks,
    l1_normalise_rows,
    l2_normalise_rows,
    one_hot,
)
from firmgraph.models.linalg.products import Factor, RowBlock
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.names.mentions import NameFinder, find_mentions
from firmgraph.runtime.arrays import Floats, Indices, Mask
from firmgraph.runtime.progress import progress
from firmgraph.runtime.threads import thread_map

CACHE_FORMAT = 2
# Under any other name, the file that an earlier release wrote would be left behind.
CACHE_FILE = "likeness.safetensors"
_CACHED_FIELDS = ("centre", "embeddings", "tfidf", "mentions")


class NeighbourConfig(NamedTuple):
    """A weighting of three similarities, and how many neighbours it keeps, how steeply."""

    embedding: float
    tfidf: float
    industry: float
    neighbours: int
    steepness: int

    def combine(self, embedding: Floats, tfidf: Floats, same_industry: Mask | bool) -> Floats:
        """A weight of 0 or 1 costs nothing: these are the largest arrays that there are."""
        parts = zip(self, map(np.asarray, (embedding, tfidf, same_industry)), strict=False)
        return reduce(np.add, (p if w == 1 else np.float32(w) * p for w, p in parts if w))


NEIGHBOUR_CONFIGS = {
    "embedding": NeighbourConfig(1, 0, 0, neighbours=60, steepness=1),
    "tfidf": NeighbourConfig(0, 1, 0, neighbours=15, steepness=1),
    "combined": NeighbourConfig(0.25, 1, 0.04, neighbours=100, steepness=2),
}


@dataclass(frozen=True, eq=False)
class SimilarityIndex:
    firms: Sequence[Firm]
    encoder: Encoder
    # The mean embedding. It is taken out of `vectors`, because it only says "this is a firm".
    centre: Floats
    embeddings: Floats
    vocabulary: Vocabulary
    tfidf: sparse.csr_array
    # Row i: the firms that the profile of firm i names.
    mentions: sparse.csr_array
    # For each view, row i: weights that sum to one over the firms most like firm i.
    neighbours: dict[str, sparse.csr_array]

    @classmethod
    def build(cls, firms: Sequence[Firm], encoder: Encoder) -> "SimilarityIndex":
        embedded = encoder.firm_vectors(firms)
        # Shrunk towards zero, or the firms of a tiny graph would be pushed apart.
        centre = embedded.sum(axis=0) / np.float32(embedded.any(axis=1).sum() + 10)
        vocabulary, terms = Vocabulary.fit(firms)
        names = adjacency_matrix(find_mentions(firms), len(firms))
        vectors = _centred(embedded, centre)
        similarity = cls(firms, encoder, centre, vectors, vocabulary, terms, names, {})
        return replace(similarity, neighbours=similarity._nearest(np.arange(len(firms))))

    @classmethod
    def cached(cls, firms: Sequence[Firm], fingerprint: str, encoder: Encoder) -> "SimilarityIndex":
        """Read from disk if it was last built for firms of this fingerprint, or else built."""
        described = f"{CACHE_FORMAT} {NEIGHBOUR_CONFIGS} {encoder.name} {fingerprint}"
        key = hashlib.sha256(described.encode()).hexdigest()
        file = encoder.cache_folder / CACHE_FILE
        try:
            arrays, metadata = array_files.load(file)
        except ModelError:
            metadata = {}
        if metadata.get("key") == key:
            vocabulary = Vocabulary(metadata["terms"], arrays.pop("idf"))
            parts = {name: arrays.pop(name) for name in _CACHED_FIELDS}
            return cls(firms, encoder, vocabulary=vocabulary, neighbours=arrays, **parts)
        built = cls.build(firms, encoder)
        arrays = {name: getattr(built, name) for name in _CACHED_FIELDS}
        arrays |= built.neighbours | {"idf": built.vocabulary.idf}
        array_files.save(file, arrays, {"key": key, "terms": built.vocabulary.terms})
        return built

    def with_firm(self, firm: Firm) -> "SimilarityIndex":
        """One more firm at the end. The others keep their neighbours."""
        firms, last = [*self.firms, firm], len(self.firms)
        vector = _centred(self.encoder.firm_vectors([firm]), self.centre)
        named = self._name_finder.mentions(last, firm)
        grown = replace(
            self,
            firms=firms,
            embeddings=np.vstack([self.embeddings, vector]),
            tfidf=sparse.vstack([self.tfidf, self.vocabulary.transform([firm])], format="csr"),
            mentions=_with_row(self.mentions, adjacency_matrix(named, last + 1)[[last]]),
        )
        nearest = grown._nearest(np.array([last]))
        neighbours = {
            view: _with_row(self.neighbours[view], nearest[view]) for view in NEIGHBOUR_CONFIGS
        }
        return replace(grown, neighbours=neighbours)

    @cached_property
    def neighbour_factors(self) -> dict[str, Factor]:
        return {view: Factor(matrix) for view, matrix in self.neighbours.items()}

    @cached_property
    def embedding_factor(self) -> Factor:
        return Factor(self.embeddings)

    @cached_property
    def tfidf_factor(self) -> Factor:
        return Factor(self.tfidf)

    @cached_property
    def mention_factor(self) -> Factor:
        return Factor(self.mentions)

    @cached_property
    def industries(self) -> Indices:
        return self._guess_missing(_codes([firm.industry for firm in self.firms]))

    @cached_property
    def countries(self) -> Indices:
        return self._guess_missing(_codes([firm.country for firm in self.firms]))

    @cached_property
    def profile_lengths(self) -> Indices:
        return np.array([sum(map(len, firm.profiles)) for firm in self.firms])

    @cached_property
    def _name_finder(self) -> NameFinder:
        return NameFinder(self.firms)

    def _guess_missing(self, codes: Indices) -> Indices:
        """The neighbours' usual value, or a firm that lacks one would look like an outlier."""
        missing = np.flatnonzero(codes == 0)
        if 0 < len(missing) < len(codes):
            codes[missing] = (self.neighbours["combined"][missing] @ one_hot(codes)).argmax(axis=1)
        return codes

    def _nearest(self, firms: Indices) -> dict[str, sparse.csr_array]:
        industries = _codes([firm.industry for firm in self.firms])

        def of_block(block: Indices) -> list[sparse.csr_array]:
            embedding = self.embeddings[block] @ self.embeddings.T
            tfidf = np.zeros_like(embedding)
            RowBlock(block).add(tfidf, (self.tfidf_factor, self.tfidf_factor.T))
            same = (industries[block, None] == industries) & (industries > 0)
            found = []
            for view in NEIGHBOUR_CONFIGS.values():
                similarity = view.combine(embedding, tfidf, same)
                similarity[np.arange(len(block)), block] = 0
                found.append(_weights(similarity, view))
            return found

        parts = list(blocks(firms, len(self.firms)))
        found = progress("Finding similar firms", thread_map(of_block, parts), len(parts))
        by_view = zip(NEIGHBOUR_CONFIGS, zip(*found, strict=True), strict=True)
        return {name: sparse.vstack(rows, format="csr") for name, rows in by_view}


def _weights(similarity: Floats, view: NeighbourConfig) -> sparse.csr_array:
    """A neighbour counts by how far it is ahead of the first firm that is left out."""
    columns = top_k_columns(similarity, view.neighbours + 1)
    values = np.maximum(np.take_along_axis(similarity, columns, axis=1), 0)
    weights = l1_normalise_rows((values - values.min(axis=1, keepdims=True)) ** view.steepness)
    starts = np.arange(len(columns) + 1, dtype=np.int32) * columns.shape[1]
    parts = (weights.ravel(), columns.ravel().astype(np.int32), starts)
    matrix = sparse.csr_array(parts, shape=similarity.shape)
    matrix.eliminate_zeros()
    return matrix.sorted_indices()


def _centred(vectors: Floats, centre: Floats) -> Floats:
    return l2_normalise_rows((vectors - centre) * vectors.any(axis=1, keepdims=True))


def _codes(values: list[str]) -> Indices:
    """Zero for an empty value."""
    return np.unique(["", *(value.casefold() for value in values)], return_inverse=True)[1][1:]


def _with_row(square: sparse.csr_array, last_row: sparse.csr_array) -> sparse.csr_array:
    widened = square.copy()
    widened.resize((square.shape[0], square.shape[1] + 1))
    return sparse.vstack([widened, last_row], format="csr")
