"""What the ranker knows of a pair (a, b): how alike the firms are, and what firms like them do."""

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
    """Entry (a, b) of a product. With a gain it is a count or a share, read on a log scale."""

    product: Product
    gain: float = 0

    def seen_from(self, b: bool) -> Product:
        return transposed(self.product) if b else self.product


# What a quick first pass reads of every pair. It only has to keep the good candidates in its list.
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
        """The features that the first pass reads: those signals, and each firm's traits."""
        return [
            *map(self.names.index, FIRST_PASS_SIGNALS),
            *range(len(self.signals), len(self.names)),
        ]

    def untrained_weights(self, role: Role) -> Floats:
        """Good enough to find the non-links that are worth learning from."""
        degree = f"{'a' if role.candidate_first else 'b'}: {role.opposite}s"
        usual = {name: 0.3 if "industry" in name else 1 for name in FIRST_PASS_SIGNALS} | {
            degree: 0.5
        }
        return np.array([usual.get(self.names[i], 0) for i in self.first_pass_columns], np.float32)

    def first_pass_scores(self, rows: RowBlock, role: Role, weights: Floats) -> Floats:
        """A weighted sum of the quick features, for each firm of the block and every candidate."""
        of_a, of_b = np.split(weights[len(FIRST_PASS_SIGNALS) :], 2)
        traits = (of_a if role.candidate_first else of_b) @ self._traits
        scores = np.tile(traits, (len(rows.firms), 1))
        for name, weight in zip(FIRST_PASS_SIGNALS, weights, strict=False):
            signal = self.signals[name]
            rows.add(scores, signal.seen_from(role.candidate_first), weight, signal.gain)
        return scores

    def of(self, cells: PairBlock, candidate_first: bool) -> Floats:
        """One row for each pair."""
        features = np.empty((len(self.names), len(cells.firms)), np.float32)
        for column, signal in zip(features, self.signals.values(), strict=False):
            values = cells.entries(signal.seen_from(candidate_first))
            column[:] = np.log1p(signal.gain * values) if signal.gain else values
        ends = (cells.firms, cells.candidates)[:: -1 if candidate_first else 1]
        for rows, firms in zip(np.split(features[len(self.signals) :], 2), ends, strict=True):
            self._traits.take(firms, axis=1, out=rows, mode="clip")
        return features.T


def _pair_signals(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, Signal]]:
    known = snapshot.known
    supplies = Factor(known[Role.CUSTOMER], known[Role.SUPPLIER])
    competes = Factor(known[Role.COMPETITOR], known[Role.COMPETITOR])
    own = known[relation.forward]
    links = {Relation.SUPPLY: supplies, Relation.COMPETITOR: competes}.get(
        relation, Factor(own, own)
    )
    vectors, terms = similarity.embedding_factor, similarity.tfidf_factor
    industry, country = (
        Factor(one_hot(similarity.industries)),
        Factor(one_hot(similarity.countries)),
    )

    yield "embedding", Signal((vectors, vectors.T))
    yield "tfidf", Signal((terms, terms.T), 30)
    yield "b is among a's nearest", Signal((similarity.neighbour_factors["combined"],), 100)
    yield "a is among b's nearest", Signal((similarity.neighbour_factors["combined"].T,), 100)
    yield "same industry", Signal((industry, industry.T))
    yield "same country", Signal((country, country.T))

    for name, profiles in (("embedding", vectors), ("tfidf", terms)):
        usual_a = Factor(l2_normalise_rows(links.T.matrix @ profiles.matrix))
        usual_b = (
            usual_a
            if relation.symmetric
            else Factor(l2_normalise_rows(links.matrix @ profiles.matrix))
        )
        gain = 30 if profiles is terms else 0
        yield f"{name}: a is like b's partners", Signal((profiles, usual_a.T), gain)
        yield f"{name}: b is like a's partners", Signal((usual_b, profiles.T), gain)

    votes = [(view, like, links) for view, like in similarity.neighbour_factors.items()]
    if not relation.symmetric:
        votes.append(("reversed", similarity.neighbour_factors["combined"], links.T))
    for view, like, link in votes:
        yield f"{view}: firms like a link to b", Signal((like, link), 100)
        yield f"{view}: a links to firms like b", Signal((link, like.T), 100)
        yield f"{view}: firms like a link to firms like b", Signal((like, link, like.T), 1000)

    # An industry's row is only copied to its firms, so the logarithm can be taken beforehand.
    means = l1_normalise_rows(industry.T.matrix)
    sells, buys = means @ links.matrix, links.matrix @ means.T.tocsr()
    flows = Factor((1000 * means @ buys).log1p())
    sells, buys = (Factor((100 * shares).log1p()) for shares in (sells, buys))
    yield "industry: firms like a link to b", Signal((industry, sells))
    yield "industry: a links to firms like b", Signal((buys, industry.T))
    yield "industry: firms like a link to firms like b", Signal((industry, flows, industry.T))

    names = similarity.mention_factor
    telling = Factor(
        similarity.mentions @ sparse.diags_array(_naming_precision(snapshot, similarity))
    )
    yield "a names b", Signal((names,))
    yield "b names a", Signal((names.T,))
    yield "a names b, a telling name", Signal((telling,))
    yield "b names a, a telling name", Signal((telling.T,))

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


def _naming_precision(snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """How often a profile that names a firm is linked to it. Some names are everyday words."""
    links = sum(snapshot.known.values())
    linked = (similarity.mentions * links > 0).sum(axis=0)
    checkable = similarity.mentions.T @ (~snapshot.unlinked).astype(np.float32)
    return np.asarray((linked + 0.5) / (checkable + 1), np.float32)


def _firm_traits(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex
) -> Iterator[tuple[str, np.ndarray]]:
    for role in snapshot.roles:
        yield f"{role}s", np.log1p(snapshot.degrees[role])
    for role in relation.roles:
        degrees = np.log1p(snapshot.degrees[role])
        for view, neighbours in similarity.neighbours.items():
            yield f"{view}: {role}s of firms like it", neighbours @ degrees
    yield "has no links", snapshot.unlinked
    yield (
        "share of its country",
        np.log(np.bincount(similarity.countries)[similarity.countries] / len(snapshot)),
    )
    yield "profile length", np.log1p(similarity.profile_lengths)
    yield "firms it names", np.log1p(similarity.mentions.sum(axis=1))
    yield "firms that name it", np.log1p(similarity.mentions.sum(axis=0))
