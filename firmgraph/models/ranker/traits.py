"""The features of a single firm: its links, its size, and those of the firms like it."""

from collections.abc import Iterator

import numpy as np

from firmgraph.domain.relations import Relation
from firmgraph.models.core.snapshot import Snapshot
from firmgraph.models.linalg.matrices import l1_normalise_rows
from firmgraph.models.ranker.recency import Recency
from firmgraph.models.text import activities
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats

# Coverage rises from 0 to 1 between these fractions of the usual share of linked neighbours.
COVERAGE_RANGE = (0.15, 0.5)

Traits = Iterator[tuple[str, np.ndarray]]


def firm_traits(
    relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex, recency: Recency
) -> Traits:
    """Yields each trait's name, and its value for every firm. Saved models refer to the names."""
    yield from _link_traits(relation, snapshot, similarity)
    yield from _profile_traits(similarity)
    yield from _size_traits(relation, snapshot, similarity)
    yield from _activity_traits(relation, snapshot, similarity)
    yield from _past_traits(relation, recency)
    yield "coverage", _coverage(relation, snapshot, similarity)


def _link_traits(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> Traits:
    for role in snapshot.roles:
        yield f"{role}s", np.log1p(snapshot.degrees[role])
    for role in relation.roles:
        degrees = snapshot.degrees[role]
        for name, neighbours in similarity.neighbours.items():
            yield f"{name}: {role}s of firms like it", neighbours @ np.log1p(degrees)
        of_partners = snapshot.known[role] @ np.log1p(snapshot.degrees[role.opposite])
        yield f"links of its {role}s", of_partners / (degrees + 1)
    yield "has no links", snapshot.unlinked


def _profile_traits(similarity: SimilarityIndex) -> Traits:
    country_shares = np.bincount(similarity.countries) / len(similarity.firms)
    yield "share of its country", np.log(country_shares[similarity.countries])
    yield "profile length", np.log1p(similarity.profile_lengths)
    yield "firms it names", np.log1p(similarity.mentions.sum(axis=1))
    yield "firms that name it", np.log1p(similarity.mentions.sum(axis=0))


def _size_traits(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> Traits:
    sizes, similar = similarity.sizes, similarity.neighbours["combined"]
    yield "size", sizes
    yield "size beside firms like it", sizes - similar @ sizes
    for role in relation.roles:
        totals, degrees = snapshot.known[role] @ sizes, snapshot.degrees[role]
        yield f"size of its {role}s", totals / (degrees + 1)
        yield f"size of {role}s of firms like it", similar @ totals / (similar @ degrees + 0.1)


def _activity_traits(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> Traits:
    shares = similarity.activities
    means = l1_normalise_rows(shares.T.tocsr())
    yield "size in its activity", shares @ (means @ similarity.sizes)
    for role in relation.roles:
        yield f"{role}s in its activity", shares @ (means @ np.log1p(snapshot.degrees[role]))
    counts, flows = shares.sum(axis=0) + 1, activities.smoothed_flows()
    yield "prior: purchases", np.log1p(10 * shares @ (counts @ flows / counts))
    yield "prior: sales", np.log1p(10 * shares @ flows.sum(axis=1))


def _past_traits(relation: Relation, recency: Recency) -> Traits:
    ended, just_ended, just_begun = recency.ended(), recency.ended(0.5), recency.begun(0.5)
    for role in relation.roles:
        axis = 0 if role.candidate_first else 1
        yield f"former {role}s", np.log1p(ended.sum(axis=axis))
        yield f"{role}s lost lately", np.log1p(3 * just_ended.sum(axis=axis))
        yield f"{role}s gained lately", np.log1p(3 * just_begun.sum(axis=axis))


def _coverage(relation: Relation, snapshot: Snapshot, similarity: SimilarityIndex) -> Floats:
    """From 0 to 1 for each firm: how well the graph's links reach its part of the economy.

    It compares the share of similar firms that have a link with that share around linked firms.
    """
    has_links = snapshot.ever_degrees(relation.roles) > 0
    shares = similarity.neighbours["combined"] @ has_links.astype(np.float32)
    around_linked = shares[has_links & snapshot.has_profile]
    usual = max(around_linked.mean() if len(around_linked) else 0, 1e-3)
    covered = np.interp(shares / usual, COVERAGE_RANGE, (0, 1))
    # Links are all that there is to go on for a firm with no profile.
    return np.where(has_links | ~snapshot.has_profile, 1, covered).astype(np.float32)
