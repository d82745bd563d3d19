"""Each firm's nearest neighbours by profile. They depend on neither links nor training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from firmgraph.domain.firms import Firm
from firmgraph.models.linalg.matrices import l2_normalise_rows, one_hot
from firmgraph.models.linalg.products import Factor
from firmgraph.models.text.activities import activity_shares
from firmgraph.models.text.encoder import Encoder
from firmgraph.models.text.mention_roles import ANY_ROLE, mention_matrices
from firmgraph.models.text.nearest import NEIGHBOUR_CONFIGS, Nearest, NeighbourSearch
from firmgraph.models.text.terms import SharedTerms
from firmgraph.models.text.tfidf import Vocabulary
from firmgraph.names.mentions import NameFinder
from firmgraph.runtime.arrays import Floats, Indices, Mask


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
    # For each of NEIGHBOUR_CONFIGS.
    nearest: dict[str, Nearest]
    # How many firms have come or gone since the centre and the vocabulary were fitted.
    changes: int = 0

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
        nearest = {name: Nearest.empty(len(firms), c) for name, c in NEIGHBOUR_CONFIGS.items()}
        index = cls(
            firms, encoder, centre, embeddings, vocabulary, tfidf, mentions, shares, nearest
        )
        index._search().find(nearest, np.arange(len(firms)))
        return index

    def changes_with(self, earlier: Indices) -> int:
        """What `changes` would be after `updated`."""
        kept = int((earlier >= 0).sum())
        return self.changes + len(earlier) + len(self.embeddings) - 2 * kept

    def updated(self, firms: Sequence[Firm], earlier: Indices) -> "SimilarityIndex":
        """The index of other firms, with this one's centre and vocabulary.

        `earlier` has each firm's position in this index, or -1 if it is new or has changed.
        """
        index, new = self._rearranged(firms, earlier), np.flatnonzero(earlier < 0)
        is_gone = ~np.isin(np.arange(len(self.embeddings)), earlier)
        lost_neighbour = np.any([is_gone[n.firms].any(axis=1) for n in self.nearest.values()], 0)
        search = index._search()
        search.admit(index.nearest, new)
        search.find(index.nearest, np.flatnonzero((earlier < 0) | lost_neighbour[earlier]))

        # A name that comes or goes may change how the names around it are read.
        must_read = (earlier < 0) | (self.mentions @ is_gone.astype(np.float32) > 0)[earlier]
        if len(new):
            finder = NameFinder([firms[i] for i in new.tolist()])
            must_read |= [any(map(finder.matches, firm.profiles)) for firm in firms]
        mentions = index._mentions_read_again(must_read, NameFinder(firms))
        return replace(index, mention_roles=mentions, changes=self.changes_with(earlier))

    def with_firm(self, firm: Firm) -> "SimilarityIndex":
        """A copy with one more firm at the end. The other firms keep their neighbours."""
        earlier = np.append(np.arange(len(self.firms)), -1)
        index = self._rearranged([*self.firms, firm], earlier)
        index._search().find(index.nearest, np.array([len(self.firms)]))
        mentions = index._mentions_read_again(earlier < 0, self._name_finder)
        return replace(index, mention_roles=mentions)

    @cached_property
    def neighbours(self) -> dict[str, sparse.csr_array]:
        """For each of NEIGHBOUR_CONFIGS, row i: weights over firm i's neighbours that sum to 1."""
        return {name: self.nearest[name].weights(c) for name, c in NEIGHBOUR_CONFIGS.items()}

    @cached_property
    def shared_terms(self) -> SharedTerms:
        return SharedTerms(self.firms, self.vocabulary)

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
        """Row i: the firms that the profile of firm i names in some role."""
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

    def _rearranged(self, firms: Sequence[Firm], earlier: Indices) -> "SimilarityIndex":
        """The index with the kept firms' rows moved. New ones lack neighbours and mentions."""
        new, kept = np.flatnonzero(earlier < 0), np.flatnonzero(earlier >= 0)
        embeddings, tfidf, activities = self.embeddings, self.tfidf, self.activities
        if added := [firms[i] for i in new.tolist()]:
            uncentred = self.encoder.firm_vectors(added)
            shares = activity_shares(added, self.encoder, uncentred)
            embeddings = np.vstack([embeddings, _centred(uncentred, self.centre)])
            tfidf = sparse.vstack([tfidf, self.vocabulary.transform(added)], format="csr")
            activities = sparse.vstack([activities, shares], format="csr")
        rows = earlier.copy()
        rows[new] = len(self.embeddings) + np.arange(len(new))

        later = np.zeros(len(self.embeddings), np.int32)
        later[earlier[kept]] = kept
        nearest = {name: Nearest.empty(len(firms), c) for name, c in NEIGHBOUR_CONFIGS.items()}
        for name, before in self.nearest.items():
            nearest[name].firms[kept] = later[before.firms[earlier[kept]]]
            nearest[name].similarities[kept] = before.similarities[earlier[kept]]
        cells = np.array([kept, earlier[kept]], np.int32)
        move = sparse.csr_array((np.ones(len(kept), np.float32), cells), (len(firms), len(later)))
        return replace(
            self,
            firms=firms,
            embeddings=embeddings[rows],
            tfidf=tfidf[rows],
            activities=activities[rows],
            mention_roles={role: move @ m @ move.T for role, m in self.mention_roles.items()},
            nearest=nearest,
        )

    def _mentions_read_again(
        self, authors: Mask, finder: NameFinder
    ) -> dict[str, sparse.csr_array]:
        folder = self.encoder.cache_folder
        read = mention_matrices(self.firms, np.flatnonzero(authors).tolist(), finder, folder)
        others = sparse.diags_array((~authors).astype(np.float32))
        return {role: (others @ m + read[role]).tocsr() for role, m in self.mention_roles.items()}

    def _search(self) -> NeighbourSearch:
        industries = category_codes([firm.industry for firm in self.firms])
        return NeighbourSearch(self.profile_lengths > 0, self.embeddings, self.tfidf, industries)


def _centred(vectors: Floats, centre: Floats) -> Floats:
    """Subtracts the centre and normalises. The zero vector of a firm with no profile stays zero."""
    return l2_normalise_rows((vectors - centre) * vectors.any(axis=1, keepdims=True))


def category_codes(values: list[str]) -> Indices:
    """An integer code for each value, ignoring case. An empty value gets zero."""
    return np.unique(["", *(value.casefold() for value in values)], return_inverse=True)[1][1:]
