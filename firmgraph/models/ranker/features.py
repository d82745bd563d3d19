"""The ranker's features of a pair (a, b): the firms' similarity, and similar firms' links."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import l1_normalise_rows, l2_normalise_rows, one_hot
from firmgraph.models.linalg.products import Factor, PairBlock, Product, RowBlock, transposed
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats


class Signal(NamedTuple):
    """A pair feature: entry (a, b) of a matrix product.

    A count or a share has a gain, and is read as log(1 + gain × entry).
    """

    product: Product
    gain: float = 0

    def oriented(self, candidate_first: bool) -> Product:
        """The product with a row for each query firm, which is b if the candidate comes first."""
        return transposed(self.product) if candidate_first else self.product


# The signals of the linear first pass over all pairs. It only has to short-list good candidates.
FIRST_PASS_SIGNALS = [
    "combined: firms like a link to b",
    "combined: a links to firms like b",
    "combined: firms like a link to firms like b",
    "industry: firms like a link to b",
    "industry: a links to firms like b",
    "industry: firms like a link to firms like b",
    "b is among a's nearest",
    "a is among b's nearest",
    "a names b",
    "b names a",
    "a's competitors link to b",
    "a links to b's competitors",
]

# Model format 1 lists a ranker's features with these words for the three similarities.
_SAVED_WORDS = {"embedding": "meaning", "tfidf": "wording", "combined": "overall"}


class Features:
    """The features of pairs in one snapshot: the pair's signals, then a's traits, then b's."""

    def __init__(self, relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> None:
        self.relation = relation
        self.snapshot = snapshot
        self.signals = dict(_pair_signals(relation, snapshot, similarity))
        traits = dict(_firm_traits(relation, snapshot, similarity))
        self._traits = np.array(list(traits.values()), np.float32)
        self.names = [*self.signals, *(f"{end}: {name}" for end in "ab" for name in traits)]

    @property
    def saved_names(self) -> list[str]:
        """The names as a model file has them, to check that its weights are for these features."""
        return [re.sub(r"\w+", lambda m: _SAVED_WORDS.get(m[0], m[0]), name) for name in self.names]

    @property
    def first_pass_columns(self) -> list[int]:
        """The indices of the first pass's features: FIRST_PASS_SIGNALS and both firms' traits."""
        return [
            *map(self.names.index, FIRST_PASS_SIGNALS),
            *range(len(self.signals), len(self.names)),
        ]

    def untrained_weights(self, role: Role) -> Floats:
        """Fixed first-pass weights, good enough to find hard negatives before training."""
        weights = {name: 0.3 if "industry" in name else 1 for name in FIRST_PASS_SIGNALS}
        candidate = "a" if role.candidate_first else "b"
        weights[f"{candidate}: {role.opposite}s"] = 0.5
        names = [self.names[i] for i in self.first_pass_columns]
        return np.array([weights.get(name, 0) for name in names], np.float32)

    def first_pass_scores(self, rows: RowBlock, role: Role, weights: Floats) -> Floats:
        """A weighted sum of the first-pass features, for the block's firms and every candidate."""
        a_weights, b_weights = np.split(weights[len(FIRST_PASS_SIGNALS) :], 2)
        # The query firm's traits are left out: they add the same to all its candidates.
        candidate_weights = a_weights if role.candidate_first else b_weights
        scores = np.tile(candidate_weights @ self._traits, (len(rows.firms), 1))
        for name, weight in zip(FIRST_PASS_SIGNALS, weights, strict=False):
            signal = self.signals[name]
            rows.add(scores, signal.oriented(role.candidate_first), weight, signal.gain)
        return scores

    def matrix(self, block: PairBlock, candidate_first: bool) -> Floats:
        """The feature matrix, with a row for each pair of the block."""
        features = np.empty((len(self.names), len(block.firms)), np.float32)
        for column, signal in zip(features, self.signals.values(), strict=False):
            values = block.entries(signal.oriented(candidate_first))
            column[:] = np.log1p(signal.gain * values) if signal.gain else values
        a, b = block.firms, block.candidates
        if candidate_first:
            a, b = b, a
        a_traits, b_traits = np.split(features[len(self.signals) :], 2)
        self._traits.take(a, axis=1, out=a_traits, mode="clip")
        self._traits.take(b, axis=1, out=b_traits, mode="clip")
        return features.T


def _pair_signals(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, Signal]]:
    """Yields every pair signal with its name. Saved models depend on the names and their order."""
    known = snapshot.known
    supplies = Factor(known[Role.CUSTOMER], known[Role.SUPPLIER])
    competes = Factor(known[Role.COMPETITOR], known[Role.COMPETITOR])
    if relation is Relation.SUPPLY:
        links = supplies
    elif relation is Relation.COMPETITOR:
        links = competes
    else:
        links = Factor(known[relation.forward], known[relation.forward])
    industry = Factor(one_hot(similarity.industries))

    yield from _similarity_signals(similarity, industry)
    yield from _partner_profile_signals(relation, similarity, links)
    yield from _neighbour_vote_signals(relation, similarity, links)
    yield from _industry_signals(industry, links)
    yield from _mention_signals(snapshot, similarity)
    yield from _path_signals(relation, links, supplies, competes)


def _similarity_signals(
    similarity: SimilarityIndex, industry: Factor
) -> Iterator[tuple[str, Signal]]:
    """How similar a and b are to each other."""
    embeddings = similarity.embedding_factor
    tfidf = similarity.tfidf_factor
    neighbours = similarity.neighbour_factors["combined"]
    country = Factor(one_hot(similarity.countries))
    yield "embedding", Signal((embeddings, embeddings.T))
    yield "tfidf", Signal((tfidf, tfidf.T), 30)
    yield "b is among a's nearest", Signal((neighbours,), 100)
    yield "a is among b's nearest", Signal((neighbours.T,), 100)
    yield "same industry", Signal((industry, industry.T))
    yield "same country", Signal((country, country.T))


def _partner_profile_signals(
    relation: Relation, similarity: SimilarityIndex, links: Factor
) -> Iterator[tuple[str, Signal]]:
    """The cosine of one firm's profile and the centroid of the other's known partners."""
    for name, profiles, gain in (
        ("embedding", similarity.embedding_factor, 0),
        ("tfidf", similarity.tfidf_factor, 30),
    ):
        partners_of_b = Factor(l2_normalise_rows(links.T.matrix @ profiles.matrix))
        if relation.symmetric:
            partners_of_a = partners_of_b
        else:
            partners_of_a = Factor(l2_normalise_rows(links.matrix @ profiles.matrix))
        yield f"{name}: a is like b's partners", Signal((profiles, partners_of_b.T), gain)
        yield f"{name}: b is like a's partners", Signal((partners_of_a, profiles.T), gain)


def _neighbour_vote_signals(
    relation: Relation, similarity: SimilarityIndex, links: Factor
) -> Iterator[tuple[str, Signal]]:
    """Collaborative filtering: the known links of a's and b's nearest neighbours."""
    votes = [(name, similar, links) for name, similar in similarity.neighbour_factors.items()]
    if not relation.symmetric:
        votes.append(("reversed", similarity.neighbour_factors["combined"], links.T))
    for name, similar, link in votes:
        yield f"{name}: firms like a link to b", Signal((similar, link), 100)
        yield f"{name}: a links to firms like b", Signal((link, similar.T), 100)
        yield f"{name}: firms like a link to firms like b", Signal((similar, link, similar.T), 1000)


def _industry_signals(industry: Factor, links: Factor) -> Iterator[tuple[str, Signal]]:
    """The density of links from a's industry to b, from a to b's industry, and between the two."""
    means = l1_normalise_rows(industry.T.matrix)
    industry_to_firm = means @ links.matrix
    firm_to_industry = links.matrix @ means.T.tocsr()
    # An industry's row is only copied to its firms, so the logarithm can be taken beforehand.
    flows = Factor((1000 * means @ firm_to_industry).log1p())
    sells = Factor((100 * industry_to_firm).log1p())
    buys = Factor((100 * firm_to_industry).log1p())
    yield "industry: firms like a link to b", Signal((industry, sells))
    yield "industry: a links to firms like b", Signal((buys, industry.T))
    yield "industry: firms like a link to firms like b", Signal((industry, flows, industry.T))


def _mention_signals(
    snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, Signal]]:
    """Whether one profile names the other firm, also weighted by how reliable that name is."""
    mentions = similarity.mention_factor
    precision = _mention_precision(snapshot, similarity)
    weighted_mentions = Factor(similarity.mentions @ sparse.diags_array(precision))
    yield "a names b", Signal((mentions,))
    yield "b names a", Signal((mentions.T,))
    yield "a names b, a telling name", Signal((weighted_mentions,))
    yield "b names a, a telling name", Signal((weighted_mentions.T,))


def _path_signals(
    relation: Relation, links: Factor, supplies: Factor, competes: Factor
) -> Iterator[tuple[str, Signal]]:
    """Paths of up to three known links between a and b."""
    yield "a's competitors link to b", Signal((competes, links), 1)
    yield "a links to b's competitors", Signal((links, competes), 1)
    yield "shared customers", Signal((supplies, supplies.T), 1)
    yield "shared suppliers", Signal((supplies.T, supplies), 1)
    yield "b supplies a", Signal((supplies.T,))
    if relation is not Relation.COMPETITOR:
        yield "a and b compete", Signal((competes,))
    if relation is Relation.COLLABORATION:
        yield "shared partners", Signal((links, links), 1)
    if relation.symmetric:
        yield "a supplies b", Signal((supplies,))
    else:
        yield "a supplies b's suppliers", Signal((supplies, supplies), 1)
        by_supplier = Factor(l1_normalise_rows(supplies.matrix))
        by_customer = Factor(l1_normalise_rows(supplies.T.matrix))
        yield "a's fellow suppliers supply b", Signal((by_supplier, by_customer, supplies), 100)
        yield (
            "a supplies b's fellow customers",
            Signal((supplies, by_supplier.T, by_customer.T), 100),
        )


def _mention_precision(snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """For each firm, the smoothed share of the linked firms naming it that are linked to it.

    It is low for a name that is also an everyday word.
    """
    links = sum(snapshot.known.values())
    linked = (similarity.mentions * links > 0).sum(axis=0)
    checkable = similarity.mentions.T @ (~snapshot.unlinked).astype(np.float32)
    return np.asarray((linked + 0.5) / (checkable + 1), np.float32)


def _firm_traits(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, np.ndarray]]:
    """Yields each feature of a single firm: its name, and its value for every firm."""
    for role in snapshot.roles:
        yield f"{role}s", np.log1p(snapshot.degrees[role])
    for role in relation.roles:
        degrees = np.log1p(snapshot.degrees[role])
        for name, neighbours in similarity.neighbours.items():
            yield f"{name}: {role}s of firms like it", neighbours @ degrees
    yield "has no links", snapshot.unlinked
    country_sizes = np.bincount(similarity.countries)
    yield "share of its country", np.log(country_sizes[similarity.countries] / len(snapshot))
    yield "profile length", np.log1p(similarity.profile_lengths)
    yield "firms it names", np.log1p(similarity.mentions.sum(axis=1))
    yield "firms that name it", np.log1p(similarity.mentions.sum(axis=0))
