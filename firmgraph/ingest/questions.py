"""The pairs of firms that may be one, as questions for review."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain

from firmgraph.domain.mentions import Use
from firmgraph.domain.relations import MATCH
from firmgraph.graph.reviews import Review
from firmgraph.ingest.clusters import Cluster
from firmgraph.ingest.fetch_matching import SAME_IDENTIFIER, identifying_sources
from firmgraph.ingest.matching import Resolution
from firmgraph.ingest.near_names import near_name_pairs
from firmgraph.names import identifiers

MAX_QUESTIONS_PER_FIRM = 5


def match_questions(
    resolution: Resolution, firms: Collection[str], within_tables: bool = False
) -> list[Review]:
    """The questions that concern these firms. Each names the less well known firm first.

    A source is taken to list each firm once. So is a table of firms, unless `within_tables` is set.
    """
    clusters, known = resolution.clusters, resolution.directory.firms
    near: Iterator[tuple[str, str]] = iter(())
    if firms and (
        within_tables or not frozenset.intersection(*{c.tables for c in clusters.values()})
    ):
        near = _near_pairs(resolution, firms)
    alike = ((clusters[a], clusters[b], "The names are alike.") for a, b in near)

    questions: dict[frozenset[str], Review] = {}
    parted = {frozenset((a.root.id, b.root.id)) for a, b in resolution.parted}
    asked: Counter[str] = Counter()
    for first, second, reason in chain(_doubts(resolution, firms), alike):
        pair = frozenset((first.id, second.id))
        is_listed_apart = (first.tables & second.tables and not within_tables) or (
            identifying_sources(first) & identifying_sources(second)
        )
        if pair in questions or pair in parted:
            continue
        if is_listed_apart and not reason.startswith(SAME_IDENTIFIER):
            continue
        weaker, stronger = sorted((first, second), key=_standing)
        conflict = identifiers.conflict(known[first.id].identifiers, known[second.id].identifiers)
        if not conflict and asked[weaker.id] < MAX_QUESTIONS_PER_FIRM:
            asked[weaker.id] += 1
            questions[pair] = Review(MATCH, weaker.id, stronger.id, reason)
    return list(questions.values())


def _near_pairs(resolution: Resolution, firms: Collection[str]) -> Iterator[tuple[str, str]]:
    """Near names. A register's firms are many and distinct, so the search starts from the rest."""
    clusters = resolution.clusters
    registered = {id_ for id_, c in clusters.items() if c.is_fetched and identifying_sources(c)}
    starts = firms if registered.isdisjoint(firms) else clusters.keys() - registered
    pairs = near_name_pairs(resolution.directory, sorted(starts))
    return (pair for pair in pairs if pair[0] in firms or pair[1] in firms)


def _doubts(
    resolution: Resolution, firms: Collection[str]
) -> Iterator[tuple[Cluster, Cluster, str]]:
    for cluster in resolution.clusters.values():
        for doubted, reason in cluster.doubts.items():
            other = doubted.root
            is_there = other is not cluster and other not in resolution.removed_firms
            if is_there and (cluster.id in firms or other.id in firms):
                yield cluster, other, reason


def _standing(cluster: Cluster) -> tuple[bool, bool, bool, int, int]:
    """Higher for the firm whose id and name should survive a merge."""
    has_row = any(member.mention.use is Use.ROW for member in cluster.members)
    load, position = cluster.age
    return not cluster.is_fetched, cluster.has_table_id, has_row, -load, -position
