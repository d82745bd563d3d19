"""Each firm's nearest neighbours by profile. They depend on neither links nor training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from firmgraph.domain.firms import Firm
from firmgraph.errors import ModelError
from firmgraph.models.linalg import array_files
from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.matrices import (
    blocks,
    l1_normalise_rows,
    l2_normalise_rows,
    one_hot,
)
from firmgraph.models.linalg.products import Factor, RowBlock
from firmgraph.models.text.activities import activity_shares
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.mention_roles import ANY_ROLE, NAMED_ROLES, mention_matrices
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.names.mentions import NameFinder
from firmgraph.runtime.arrays import Floats, Indices, Mask
from firmgraph.runtime.progress import progress
from firmgraph.runtime.threads import thread_map

# Raise it when anything that the index is built from changes, such as the role classifier.
CACHE_FORMAT = 4
# Under any other name, the file that an earlier release wrote would be left behind.
CACHE_FILE = "likeness.safetensors"
_CACHED_FIELDS = ("centre", "embeddings", "tfidf", "activities")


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


@dataclass(frozen=True, eq=False)
class SimilarityIndex:
    """The firms' text vectors, their mentions of each other and their nearest-neighbour graphs."""

    firms: Sequence[Firm]
    encoder: Encoder
    # The mean embedding. It is subtracted from `embeddings`, since it only says "this is a firm".
    centre: Floats
    embeddings: Floats
    vocabulary: Vocabulary
    tfidf: sparse.csr_array
    # For each role, row i: how probably the profile of firm i names each firm in that role.
    mention_roles: dict[str, sparse.csr_array]
    # Row i: the shares of firm i's business activities, among those of the shipped prior.
    activities: sparse.csr_array
    # For each of NEIGHBOUR_CONFIGS, row i: weights that sum to one over firm i's neighbours.
    neighbours: dict[str, sparse.csr_array]

    @classmethod
    def build(cls, firms: Sequence[Firm], encoder: Encoder) -> "SimilarityIndex":
        uncentred = encoder.firm_vectors(firms)
        # Shrunk towards zero, or the firms of a tiny graph would be pushed apart.
        centre = uncentred.sum(axis=0) / np.float32(uncentred.any(axis=1).sum() + 10)
        vocabulary, tfidf = Vocabulary.fit(firms)
        mentions = mention_matrices(
            firms, range(len(firms)), NameFinder(firms), encoder.cache_folder
        )
        embeddings = _centred(uncentred, centre)
        shares = activity_shares(firms, encoder, uncentred)
        similarity = cls(
            firms, encoder, centre, embeddings, vocabulary, tfidf, mentions, shares, {}
        )
        return replace(similarity, neighbours=similarity._find_neighbours(np.arange(len(firms))))

    @classmethod
    def cached(cls, firms: Sequence[Firm], fingerprint: str, encoder: Encoder) -> "SimilarityIndex":
        """Loads the index from disk if it was last built for this fingerprint, or builds it."""
        settings = f"{CACHE_FORMAT} {NEIGHBOUR_CONFIGS} {encoder.identity} {fingerprint}"
        key = hashlib.sha256(settings.encode()).hexdigest()
        file = encoder.cache_folder / CACHE_FILE
        try:
            arrays, metadata = array_files.load(file)
        except ModelError:
            metadata = {}
        if metadata.get("key") == key:
            vocabulary = Vocabulary(metadata["terms"], arrays["idf"])
            parts = {name: arrays[name] for name in _CACHED_FIELDS}
            parts["mention_roles"] = {r: arrays[f"named as {r}"] for r in (*NAMED_ROLES, ANY_ROLE)}
            neighbours = {name: arrays[f"{name} neighbours"] for name in NEIGHBOUR_CONFIGS}
            return cls(firms, encoder, vocabulary=vocabulary, neighbours=neighbours, **parts)
        built = cls.build(firms, encoder)
        arrays = {name: getattr(built, name) for name in _CACHED_FIELDS}
        arrays |= {f"{name} neighbours": matrix for name, matrix in built.neighbours.items()}
        arrays |= {f"named as {role}": matrix for role, matrix in built.mention_roles.items()}
        arrays["idf"] = built.vocabulary.idf
        array_files.save(file, arrays, {"key": key, "terms": built.vocabulary.terms})
        return built

    def with_firm(self, firm: Firm) -> "SimilarityIndex":
        """A copy with one more firm at the end. The other firms keep their neighbours."""
        firms, last = [*self.firms, firm], len(self.firms)
        uncentred = self.encoder.firm_vectors([firm])
        vector = _centred(uncentred, self.centre)
        mentions = mention_matrices(firms, [last], self._name_finder, self.encoder.cache_folder)
        extended = replace(
            self,
            firms=firms,
            embeddings=np.vstack([self.embeddings, vector]),
            tfidf=sparse.vstack([self.tfidf, self.vocabulary.transform([firm])], format="csr"),
            activities=sparse.vstack(
                [self.activities, activity_shares([firm], self.encoder, uncentred)], format="csr"
            ),
            mention_roles={
                role: _with_appended_firm(matrix, mentions[role][[last]])
                for role, matrix in self.mention_roles.items()
            },
        )
        nearest = extended._find_neighbours(np.array([last]))
        neighbours = {
            name: _with_appended_firm(self.neighbours[name], nearest[name])
            for name in NEIGHBOUR_CONFIGS
        }
        return replace(extended, neighbours=neighbours)

    @cached_property
    def neighbour_factors(self) -> dict[str, Factor]:
        return {name: Factor(matrix) for name, matrix in self.neighbours.items()}

    @cached_property
    def embedding_factor(self) -> Factor:
        # With no profile at all, products of zeros are not worth working out.
        return Factor(
            self.embeddings if self.profile_lengths.any() else self.embeddings[:, :1].copy()
        )

    @cached_property
    def tfidf_factor(self) -> Factor:
        return Factor(self.tfidf)

    @property
    def mentions(self) -> sparse.csr_array:
        """Row i: the firms that the profile of firm i names, in any role or in none."""
        return self.mention_roles[ANY_ROLE]

    @cached_property
    def mention_factors(self) -> dict[str, Factor]:
        return {role: Factor(matrix) for role, matrix in self.mention_roles.items()}

    @cached_property
    def industries(self) -> Indices:
        """Each firm's industry code, imputed from its neighbours where it has none."""
        return self._impute_missing(category_codes([firm.industry for firm in self.firms]))

    @cached_property
    def countries(self) -> Indices:
        """Each firm's country code, imputed from its neighbours where it has none."""
        return self._impute_missing(category_codes([firm.country for firm in self.firms]))

    @cached_property
    def regions(self) -> Indices:
        """A code for each firm's region of its country. It is zero where there is none."""
        return category_codes([f.region and f"{f.country} {f.region}" for f in self.firms])

    @cached_property
    def sizes(self) -> Floats:
        """Each firm's size as a standard score, averaged over its measures. Zero if unknown.

        A measure counts by its rank among the firms that have it, so units do not matter.
        """
        table = pd.DataFrame([dict(firm.sizes) for firm in self.firms], dtype=float)
        scores = pd.DataFrame(ndtri((table.rank() - 0.5) / table.count()), index=table.index)
        return np.asarray(scores.mean(axis=1).fillna(0), np.float32)

    @cached_property
    def profile_lengths(self) -> Indices:
        return np.array([sum(map(len, firm.profiles)) for firm in self.firms])

    @cached_property
    def _name_finder(self) -> NameFinder:
        return NameFinder(self.firms)

    def _impute_missing(self, codes: Indices) -> Indices:
        """Fills in the zero codes by a weighted vote of the neighbours, in place.

        Otherwise a firm that lacks a value would look like an outlier.
        """
        missing = np.flatnonzero(codes == 0)
        if 0 < len(missing) < len(codes):
            codes[missing] = (self.neighbours["combined"][missing] @ one_hot(codes)).argmax(axis=1)
        return codes

    def _find_neighbours(self, firms: Indices) -> dict[str, sparse.csr_array]:
        """The rows of these firms in each neighbour graph, by exact search.

        Only firms with a profile are searched, and only they have neighbours.
        """
        described = np.flatnonzero(self.profile_lengths)
        industries = category_codes([self.firms[i].industry for i in described.tolist()])
        embeddings, tfidf_factor = self.embeddings[described], Factor(self.tfidf[described])

        def search_block(block: Indices) -> dict[str, sparse.csr_array]:
            embedding = embeddings[block] @ embeddings.T
            tfidf = np.zeros_like(embedding)
            RowBlock(block).add(tfidf, (tfidf_factor, tfidf_factor.T))
            same_industry = (industries[block, None] == industries) & (industries > 0)
            weights = {}
            for name, config in NEIGHBOUR_CONFIGS.items():
                similarity = config.combine(embedding, tfidf, same_industry)
                # A firm is not its own neighbour.
                similarity[np.arange(len(block)), block] = 0
                weights[name] = _neighbour_weights(similarity, config)
            return weights

        shape = len(firms), len(self.firms)
        rows = np.flatnonzero(self.profile_lengths[firms])
        if not len(rows):
            return dict.fromkeys(NEIGHBOUR_CONFIGS, sparse.csr_array(shape, dtype=np.float32))
        firm_blocks = list(blocks(np.searchsorted(described, firms[rows]), len(described)))
        searches = thread_map(search_block, firm_blocks)
        results = list(progress("Finding similar firms", searches, len(firm_blocks)))
        neighbours = {}
        for name in NEIGHBOUR_CONFIGS:
            found = sparse.vstack([result[name] for result in results], format="coo")
            cells = rows.astype(np.int32)[found.row], described.astype(np.int32)[found.col]
            neighbours[name] = sparse.csr_array((found.data, cells), shape)
        return neighbours


def _neighbour_weights(similarity: Floats, config: NeighbourConfig) -> sparse.csr_array:
    """Weights each row's nearest neighbours by their margin over the first firm left out."""
    columns = top_k_columns(similarity, config.neighbours + 1)
    values = np.maximum(np.take_along_axis(similarity, columns, axis=1), 0)
    weights = l1_normalise_rows((values - values.min(axis=1, keepdims=True)) ** config.steepness)
    starts = np.arange(len(columns) + 1, dtype=np.int32) * columns.shape[1]
    parts = (weights.ravel(), columns.ravel().astype(np.int32), starts)
    matrix = sparse.csr_array(parts, shape=similarity.shape)
    matrix.eliminate_zeros()
    return matrix.sorted_indices()


def _centred(vectors: Floats, centre: Floats) -> Floats:
    """Subtracts the centre and normalises. The zero vector of a firm with no profile stays zero."""
    return l2_normalise_rows((vectors - centre) * vectors.any(axis=1, keepdims=True))


def category_codes(values: list[str]) -> Indices:
    """An integer code for each value, ignoring case. An empty value gets zero."""
    return np.unique(["", *(value.casefold() for value in values)], return_inverse=True)[1][1:]


def _with_appended_firm(square: sparse.csr_array, last_row: sparse.csr_array) -> sparse.csr_array:
    """Grows a square matrix by an empty column and the given row."""
    widened = square.copy()
    widened.resize((square.shape[0], square.shape[1] + 1))
    return sparse.vstack([widened, last_row], format="csr")
