"""The features of a pair (a, b): the firms' similarity, their past, and nearby firms' links."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import l1_normalise_rows, l2_normalise_rows, one_hot
from firmgraph.models.linalg.products import Factor, Product, transposed
from firmgraph.models.ranker.history import History, normalised_walks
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

    @property
    def is_empty(self) -> bool:
        """Whether a factor is all zeros, as those from profiles are in a graph that has none."""
        matrices = (factor.matrix for factor in self.product)
        return not all(m.nnz if sparse.issparse(m) else m.any() for m in matrices)


def pair_signals(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex, history: History
) -> Iterator[tuple[str, Signal]]:
    """Yields every pair signal with its name. Saved models refer to them by name."""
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
    yield from _history_signals(relation, history)


def _similarity_signals(
    similarity: SimilarityIndex, industry: Factor
) -> Iterator[tuple[str, Signal]]:
    """How similar a and b are to each other."""
    embeddings = similarity.embedding_factor
    tfidf = similarity.tfidf_factor
    neighbours = similarity.neighbour_factors["combined"]
    country = Factor(one_hot(similarity.countries))
    region = Factor(one_hot(similarity.regions))
    yield "embedding", Signal((embeddings, embeddings.T))
    yield "tfidf", Signal((tfidf, tfidf.T), 30)
    yield "b is among a's nearest", Signal((neighbours,), 100)
    yield "a is among b's nearest", Signal((neighbours.T,), 100)
    yield "same industry", Signal((industry, industry.T))
    yield "same country", Signal((country, country.T))
    yield "same region", Signal((region, region.T))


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


def _history_signals(relation: Relation, history: History) -> Iterator[tuple[str, Signal]]:
    """The pair's own past, and paths of two and three links, ended ones included."""
    ended = Factor(history.ended())
    yield "periods", Signal((ended,), 1)
    yield "ended lately", Signal((Factor(history.ended(1)),), 10)
    yield "just ended", Signal((Factor(history.ended(0.25)),), 10)
    yield "years held", Signal((Factor(history.years_held),), 1)
    yield "began a year ago", Signal((Factor(history.begun_a_year_ago()),), 1)
    if not relation.symmetric:
        yield "periods, reversed", Signal((ended.T,), 1)
    for name, links in (("all", history.ever), ("new", history.begun(1))):
        link, walks = Factor(links), normalised_walks(links)
        walk = Factor(walks, walks)
        yield f"{name} links: two steps", Signal((walk, walk), 100)
        yield f"{name} links: three steps", Signal((walk, walk, walk), 1000)
        yield f"{name} links: firms near a link to b", Signal((walk, walk, link), 100)
        yield f"{name} links: a links to firms near b", Signal((link, walk, walk), 100)
        yield f"{name} links: firms near a link to firms near b", Signal((walk, link, walk), 100)
        yield f"{name} links: count", Signal((link, link.T, link), 1)
    ever = Factor(history.ever)
    yield "x: shared customers", Signal((ever, ever.T), 1)
    yield "x: shared suppliers", Signal((ever.T, ever), 1)
    yield "x: chain", Signal((ever, ever), 1)


def _mention_precision(snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """For each firm, the smoothed share of the linked firms naming it that are linked to it.

    It is low for a name that is also an everyday word.
    """
    links = sum(snapshot.known.values())
    linked = (similarity.mentions * links > 0).sum(axis=0)
    checkable = similarity.mentions.T @ (~snapshot.unlinked).astype(np.float32)
    return np.asarray((linked + 0.5) / (checkable + 1), np.float32)
