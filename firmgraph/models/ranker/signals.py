"""The features of a pair (a, b): the firms' similarity, their past, and nearby firms' links."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain.relations import Relation, Role
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import (
    l1_normalise_rows,
    l2_normalise_rows,
    normalised_walks,
    one_hot,
)
from firmgraph.models.linalg.products import Factor, Product, transposed
from firmgraph.models.ranker.recency import Recency
from firmgraph.models.text import activities
from firmgraph.models.text.mention_roles import ANY_ROLE, NAMED_ROLES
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
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex, recency: Recency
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
    yield from _group_signals("industry", industry, links)
    yield from _group_signals("activity", Factor(similarity.activities), links)
    yield from _prior_signals(relation, similarity)
    yield from _mention_signals(snapshot, similarity)
    yield from _path_signals(relation, links, supplies, competes)
    yield from _recency_signals(relation, recency)
    if relation.symmetric:
        yield from _common_trade_signals(snapshot)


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
    # Without the logarithm, it stands out only for nearly the same words, which suggest rivals.
    yield "same wording", Signal((tfidf, tfidf.T))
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


def _group_signals(name: str, groups: Factor, links: Factor) -> Iterator[tuple[str, Signal]]:
    """The density of links from a's group to b, from a to b's group, and between the two."""
    means = l1_normalise_rows(groups.T.matrix)
    group_to_firm = means @ links.matrix
    firm_to_group = links.matrix @ means.T.tocsr()
    # A group's row is only copied to its firms, so the logarithm can be taken beforehand.
    between = Factor((1000 * means @ firm_to_group).log1p())
    sells = Factor((100 * group_to_firm).log1p())
    buys = Factor((100 * firm_to_group).log1p())
    yield f"{name}: firms like a link to b", Signal((groups, sells))
    yield f"{name}: a links to firms like b", Signal((buys, groups.T))
    yield f"{name}: firms like a link to firms like b", Signal((groups, between, groups.T))


def _prior_signals(relation: Relation, similarity: SimilarityIndex) -> Iterator[tuple[str, Signal]]:
    """What the shipped prior says of the two firms' activities."""
    shares = similarity.activities
    # An activity's sales and purchases are divided among the firms that have it.
    counts = shares.sum(axis=0) + 1
    weighted = Factor(shares @ sparse.diags_array((counts / counts.mean()) ** -0.5))
    plain = Factor(shares)
    flows = Factor(sparse.csr_array(activities.smoothed_flows()))
    yield "same activity", Signal((plain, plain.T), 10)
    yield "prior: a sells to b", Signal((weighted, flows, weighted.T), 500)
    yield "prior: b sells to a", Signal((weighted, flows.T, weighted.T), 500)
    # A sparse stand-in for the first pass, with the logarithm taken beforehand.
    listed = activities.flows() + activities.flows().T * relation.symmetric
    logarithms = Factor(sparse.csr_array(np.log1p(500 * listed)))
    yield "prior: listed buyers", Signal((plain, logarithms, plain.T))


def _mention_signals(
    snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, Signal]]:
    """Whether one profile names the other firm, how reliable that name is, and in what role."""
    mentions = similarity.mention_factors[ANY_ROLE]
    precision = _mention_precision(snapshot, similarity)
    weighted_mentions = Factor(similarity.mentions @ sparse.diags_array(precision))
    yield "a names b", Signal((mentions,))
    yield "b names a", Signal((mentions.T,))
    yield "a names b, a telling name", Signal((weighted_mentions,))
    yield "b names a, a telling name", Signal((weighted_mentions.T,))
    for role in NAMED_ROLES:
        yield f"a names b as {role}", Signal((similarity.mention_factors[role],))
        yield f"b names a as {role}", Signal((similarity.mention_factors[role].T,))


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


def _recency_signals(relation: Relation, recency: Recency) -> Iterator[tuple[str, Signal]]:
    """The pair's own past, and paths of two and three links, ended ones included."""
    ended = Factor(recency.ended())
    yield "periods", Signal((ended,), 1)
    yield "ended lately", Signal((Factor(recency.ended(1)),), 10)
    yield "just ended", Signal((Factor(recency.ended(0.25)),), 10)
    yield "years held", Signal((Factor(recency.years_held),), 1)
    if not relation.symmetric:
        yield "periods, reversed", Signal((ended.T,), 1)
    walks, new_walks = map(normalised_walks, (recency.ever, recency.begun(1)))
    step, new_step = Factor(walks, walks), Factor(new_walks, new_walks)
    link = Factor(recency.ever)
    yield "paths: two steps", Signal((step, step), 100)
    yield "paths: three steps", Signal((step, step, step), 1000)
    yield "paths: firms near a link to b", Signal((step, step, link), 100)
    yield "paths: a links to firms near b", Signal((link, step, step), 100)
    yield "paths: firms near a link to firms near b", Signal((step, link, step), 100)
    yield "new paths: two steps", Signal((new_step, new_step), 100)
    yield "new paths: three steps", Signal((new_step, new_step, new_step), 1000)


def _common_trade_signals(snapshot: Snapshot) -> Iterator[tuple[str, Signal]]:
    """The cosine of the two firms' customers, and of their suppliers, present or past."""
    for role in Relation.SUPPLY.roles:
        partners = Factor(l2_normalise_rows(snapshot.ever_known[role]))
        yield f"{role}s in common", Signal((partners, partners.T), 10)


def _mention_precision(snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """For each firm, the smoothed share of the linked firms naming it that are linked to it.

    It is low for a name that is also an everyday word.
    """
    links = sum(snapshot.known.values())
    linked = (similarity.mentions * links > 0).sum(axis=0)
    checkable = similarity.mentions.T @ (~snapshot.unlinked).astype(np.float32)
    return np.asarray((linked + 0.5) / (checkable + 1), np.float32)
