"""Which firms are alike, judged from profiles alone. It does not depend on links or on training."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain import Firm
from firmgraph.errors import ModelError
from firmgraph.models import array_files
from firmgraph.models.encoder import Encoder
from firmgraph.models.loops import largest
from firmgraph.models.matrices import (
    Floats,
    Indices,
    Mask,
    blocks,
    one_hot,
    pair_matrix,
    rows_summing_to_one,
    unit_rows,
)
from firmgraph.models.mentions import NameFinder, mentions
from firmgraph.models.products import Factor, Rows
from firmgraph.models.snapshot import Snapshot
from firmgraph.models.terms import Vocabulary
from firmgraph.progress import progress
from firmgraph.threads import threaded

CACHE_FORMAT = 1


class View(NamedTuple):
    """A weighting of three similarities, and how many neighbours it keeps, how steeply."""

    meaning: float
    wording: float
    industry: float
    neighbours: int
    steepness: int

    def similarity(self, meaning: Floats, wording: Floats, same_industry: Mask | bool) -> Floats:
        """A weight of 0 or 1 costs nothing: these are the largest arrays that there are."""
        parts = zip(self, map(np.asarray, (meaning, wording, same_industry)), strict=False)
        return reduce(np.add, (p if w == 1 else np.float32(w) * p for w, p in parts if w))


VIEWS = {
    "meaning": View(1, 0, 0, neighbours=60, steepness=1),
    "wording": View(0, 1, 0, neighbours=15, steepness=1),
    "overall": View(0.25, 1, 0.04, neighbours=100, steepness=2),
}


@dataclass(frozen=True, eq=False)
class Likeness:
    firms: Sequence[Firm]
    encoder: Encoder
    # The mean embedding. It is taken out of `vectors`, because it only says "this is a firm".
    centre: Floats
    vectors: Floats
    vocabulary: Vocabulary
    terms: sparse.csr_array
    # Row i: the firms that the profile of firm i names.
    names: sparse.csr_array
    # For each view, row i: weights that sum to one over the firms most like firm i.
    neighbours: dict[str, sparse.csr_array]

    @classmethod
    def build(cls, firms: Sequence[Firm], encoder: Encoder) -> "Likeness":
        embedded = encoder.firm_vectors(firms)
        # Shrunk towards zero, or the firms of a tiny graph would be pushed apart.
        centre = embedded.sum(axis=0) / np.float32(embedded.any(axis=1).sum() + 10)
        vocabulary, terms = Vocabulary.fit(firms)
        names = pair_matrix(mentions(firms), len(firms))
        vectors = _centred(embedded, centre)
        likeness = cls(firms, encoder, centre, vectors, vocabulary, terms, names, {})
        return replace(likeness, neighbours=likeness._nearest(np.arange(len(firms))))

    @classmethod
    def cached(cls, snapshot: Snapshot, encoder: Encoder) -> "Likeness":
        described = f"{CACHE_FORMAT} {VIEWS} {encoder.name} {snapshot.firms_fingerprint}"
        key = hashlib.sha256(described.encode()).hexdigest()
        file = encoder.cache_folder / "likeness.safetensors"
        try:
            arrays, notes = array_files.load(file)
        except ModelError:
            notes = {}
        if notes.get("key") == key:
            vocabulary = Vocabulary(notes["terms"], arrays.pop("rarity"))
            parts = {name: arrays.pop(name) for name in ("centre", "vectors", "terms", "names")}
            return cls(snapshot.firms, encoder, vocabulary=vocabulary, neighbours=arrays, **parts)
        built = cls.build(snapshot.firms, encoder)
        arrays = {name: getattr(built, name) for name in ("centre", "vectors", "terms", "names")}
        arrays |= built.neighbours | {"rarity": built.vocabulary.rarity}
        array_files.save(file, arrays, {"key": key, "terms": built.vocabulary.terms})
        return built

    def with_firm(self, firm: Firm) -> "Likeness":
        """One more firm at the end. The others keep their neighbours."""
        firms, last = [*self.firms, firm], len(self.firms)
        vector = _centred(self.encoder.firm_vectors([firm]), self.centre)
        named = self._name_finder.mentions(last, firm)
        grown = replace(
            self,
            firms=firms,
            vectors=np.vstack([self.vectors, vector]),
            terms=sparse.vstack([self.terms, self.vocabulary.weights_of(firm)], format="csr"),
            names=_with_row(self.names, pair_matrix(named, last + 1)[[last]]),
        )
        nearest = grown._nearest(np.array([last]))
        neighbours = {view: _with_row(self.neighbours[view], nearest[view]) for view in VIEWS}
        return replace(grown, neighbours=neighbours)

    @cached_property
    def alike(self) -> dict[str, Factor]:
        return {view: Factor(matrix) for view, matrix in self.neighbours.items()}

    @cached_property
    def meaning(self) -> Factor:
        return Factor(self.vectors)

    @cached_property
    def wording(self) -> Factor:
        return Factor(self.terms)

    @cached_property
    def naming(self) -> Factor:
        return Factor(self.names)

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
            codes[missing] = (self.neighbours["overall"][missing] @ one_hot(codes)).argmax(axis=1)
        return codes

    def _nearest(self, firms: Indices) -> dict[str, sparse.csr_array]:
        industries = _codes([firm.industry for firm in self.firms])

        def of_block(block: Indices) -> list[sparse.csr_array]:
            meaning = self.vectors[block] @ self.vectors.T
            wording = np.zeros_like(meaning)
            Rows(block).add(wording, (self.wording, self.wording.T))
            same = (industries[block, None] == industries) & (industries > 0)
            found = []
            for view in VIEWS.values():
                similarity = view.similarity(meaning, wording, same)
                similarity[np.arange(len(block)), block] = 0
                found.append(_weights(similarity, view))
            return found

        parts = list(blocks(firms, len(self.firms)))
        found = progress("Finding similar firms", threaded(of_block, parts), len(parts))
        by_view = zip(VIEWS, zip(*found, strict=True), strict=True)
        return {name: sparse.vstack(rows, format="csr") for name, rows in by_view}


def _weights(similarity: Floats, view: View) -> sparse.csr_array:
    """A neighbour counts by how far it is ahead of the first firm that is left out."""
    columns = largest(similarity, view.neighbours + 1)
    values = np.maximum(np.take_along_axis(similarity, columns, axis=1), 0)
    weights = rows_summing_to_one((values - values.min(axis=1, keepdims=True)) ** view.steepness)
    starts = np.arange(len(columns) + 1, dtype=np.int32) * columns.shape[1]
    parts = (weights.ravel(), columns.ravel().astype(np.int32), starts)
    matrix = sparse.csr_array(parts, shape=similarity.shape)
    matrix.eliminate_zeros()
    return matrix.sorted_indices()


def _centred(vectors: Floats, centre: Floats) -> Floats:
    return unit_rows((vectors - centre) * vectors.any(axis=1, keepdims=True))


def _codes(values: list[str]) -> Indices:
    """Zero for an empty value."""
    return np.unique(["", *(value.casefold() for value in values)], return_inverse=True)[1][1:]


def _with_row(square: sparse.csr_array, last_row: sparse.csr_array) -> sparse.csr_array:
    widened = square.copy()
    widened.resize((square.shape[0], square.shape[1] + 1))
    return sparse.vstack([widened, last_row], format="csr")
