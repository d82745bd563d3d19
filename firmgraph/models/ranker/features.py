"""What the ranker knows of a pair (a, b): how alike the firms are, and what firms like them do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firmgraph.domain import Relation, Role
from firmgraph.models.likeness import VIEWS, Likeness
from firmgraph.models.matrices import Floats, Indices, one_hot, rows_summing_to_one, unit_rows
from firmgraph.models.ranker.products import Factor, Product, Rows, transposed
from firmgraph.models.snapshot import Snapshot


class Signal(NamedTuple):
    """Entry (a, b) of a product. With a gain it is a count or a share, read on a log scale."""

    product: Product
    gain: float | None = None

    def scaled(self, values: Floats) -> Floats:
        return np.log1p(self.gain * values) if self.gain else values


# A quick first pass, which only has to keep the good candidates somewhere in a long list.
RETRIEVAL = {
    "overall: firms like a link to b": 1.0,
    "overall: a links to firms like b": 1.0,
    "overall: firms like a link to firms like b": 1.0,
    "meaning": 2.0,
    "wording": 1.0,
    "a names b": 5.0,
    "b names a": 5.0,
    "a's competitors link to b": 1.0,
    "a links to b's competitors": 1.0,
}
RETRIEVAL_DEGREE = 0.5


class Features:
    def __init__(self, relation: Relation, snapshot: Snapshot, likeness: Likeness) -> None:
        self.relation = relation
        self.snapshot = snapshot
        self.signals = dict(_pair_signals(relation, snapshot, likeness))
        traits = dict(_firm_traits(relation, snapshot, likeness))
        self._traits = np.column_stack(list(traits.values())).astype(np.float32)
        self.names = [*self.signals, *(f"{end}: {name}" for end in "ab" for name in traits)]

    def retrieval(self, rows: Rows, role: Role) -> Floats:
        """A rough score of every firm as a candidate for each firm of the block."""
        popularity = RETRIEVAL_DEGREE * np.log1p(self.snapshot.degrees[role.opposite])
        scores = np.tile(popularity.astype(np.float32), (len(rows.firms), 1))
        for name, weight in RETRIEVAL.items():
            signal = self.signals[name]
            scores += weight * signal.scaled(_values(rows, signal, role.candidate_first))
        return scores

    def of(self, rows: Rows, at: Indices, candidates: Indices, candidate_first: bool) -> Floats:
        """One row for each pair of the block's firm number `at` and a candidate."""
        features = np.empty((len(self.names), len(at)), np.float32)
        cells = at * len(self.snapshot) + candidates
        for column, signal in zip(features, self.signals.values(), strict=False):
            column[:] = signal.scaled(_values(rows, signal, candidate_first).take(cells))
        ends = [self._traits[rows.firms[at]], self._traits[candidates]]
        features[len(self.signals) :] = np.hstack(ends[::-1] if candidate_first else ends).T
        return features.T


def _values(rows: Rows, signal: Signal, candidate_first: bool) -> Floats:
    return rows.dense(transposed(signal.product) if candidate_first else signal.product)


def _pair_signals(
    relation: Relation, snapshot: Snapshot, likeness: Likeness
) -> Iterator[tuple[str, Signal]]:
    known = snapshot.known
    supplies = Factor(known[Role.CUSTOMER], known[Role.SUPPLIER])
    competes = Factor(known[Role.COMPETITOR], known[Role.COMPETITOR])
    own = known[relation.forward]
    links = {Relation.SUPPLY: supplies, Relation.COMPETITOR: competes}.get(
        relation, Factor(own, own)
    )
    vectors, terms = Factor(likeness.vectors), Factor(likeness.terms, likeness.firms_by_term)
    industry, country = Factor(one_hot(likeness.industries)), Factor(one_hot(likeness.countries))

    yield "meaning", Signal((vectors, vectors.T))
    yield "wording", Signal((terms, terms.T), 30)
    yield "same industry", Signal((industry, industry.T))
    yield "same country", Signal((country, country.T))

    for name, profiles in (("meaning", vectors), ("wording", terms)):
        usual_a = Factor(unit_rows(links.T.matrix @ profiles.matrix))
        usual_b = (
            usual_a if relation.symmetric else Factor(unit_rows(links.matrix @ profiles.matrix))
        )
        gain = 30 if profiles is terms else None
        yield f"{name}: a is like b's partners", Signal((profiles, usual_a.T), gain)
        yield f"{name}: b is like a's partners", Signal((usual_b, profiles.T), gain)

    views: dict[str, Product] = {
        view: (Factor(likeness.neighbours[view], likeness.transposed[view]),) for view in VIEWS
    }
    views["industry"] = (industry, Factor(rows_summing_to_one(industry.T.matrix)))
    votes = [(view, like, links) for view, like in views.items()]
    if not relation.symmetric:
        votes.append(("reversed", views["overall"], links.T))
    for view, like, link in votes:
        alike = transposed(like)
        yield f"{view}: firms like a link to b", Signal((*like, link), 100)
        yield f"{view}: a links to firms like b", Signal((link, *alike), 100)
        yield f"{view}: firms like a link to firms like b", Signal((*like, link, *alike), 1000)

    names = Factor(likeness.names)
    telling = Factor(likeness.names @ sparse.diags_array(_naming_precision(snapshot, likeness)))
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
        by_supplier = Factor(rows_summing_to_one(supplies.matrix))
        by_customer = Factor(rows_summing_to_one(supplies.T.matrix))
        yield "a's fellow suppliers supply b", Signal((by_supplier, by_customer, supplies), 100)
        yield (
            "a supplies b's fellow customers",
            Signal((supplies, by_supplier.T, by_customer.T), 100),
        )


def _naming_precision(snapshot: Snapshot, likeness: Likeness) -> Floats:
    """How often a profile that names a firm is linked to it. Some names are everyday words."""
    links = sum(snapshot.known.values())
    linked = (likeness.names * links > 0).sum(axis=0)
    checkable = likeness.names.T @ (~snapshot.unlinked).astype(np.float32)
    return np.asarray((linked + 0.5) / (checkable + 1), np.float32)


def _firm_traits(
    relation: Relation, snapshot: Snapshot, likeness: Likeness
) -> Iterator[tuple[str, np.ndarray]]:
    for role in snapshot.roles:
        yield f"{role}s", np.log1p(snapshot.degrees[role])
    for role in relation.roles:
        degrees = np.log1p(snapshot.degrees[role])
        for view, neighbours in likeness.neighbours.items():
            yield f"{view}: {role}s of firms like it", neighbours @ degrees
    yield "has no links", snapshot.unlinked
    yield (
        "share of its country",
        np.log(np.bincount(likeness.countries)[likeness.countries] / len(snapshot)),
    )
    yield "profile length", np.log1p(likeness.profile_lengths)
    yield "firms it names", np.log1p(likeness.names.sum(axis=1))
    yield "firms that name it", np.log1p(likeness.names.sum(axis=0))
