"""Matches that cannot all be accepted, since together they would merge firms that are not one."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import combinations

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import MATCH
from firmgraph.graph import facts, reviews
from firmgraph.graph.store import Store
from firmgraph.names.lookup import disagree

# For each review, the firm that accepting it absorbs, and the one that survives.
Merges = Mapping[str, tuple[str, str]]


def rivals(store: Store, ids: Collection[str]) -> list[str]:
    """Those of the reviews that together would merge two firms that none of them asks about."""
    if len(wanted := set(ids)) < 2:
        return []
    merges = {
        row["review"]: (
            row["firm_b" if row["survivor"] == row["firm_a"] else "firm_a"],
            row["survivor"],
        )
        for row in reviews.open_reviews(store)
        if row["kind"] == MATCH and row["review"] in wanted
    }
    firms = facts.read_firms(store, {firm for pair in merges.values() for firm in pair})
    held = torn(merges) | _joining_unlike(merges, {firm.id: firm for firm in firms})
    return [id_ for id_ in merges if id_ in held]


def torn(merges: Merges) -> set[str]:
    """The reviews that offer one firm to several others, which do not become one anyway."""
    merged_into = defaultdict(list)
    for absorbed, survivor in merges.values():
        merged_into[absorbed].append(survivor)
    firms = {
        firm
        for firm, survivors in merged_into.items()
        if len(survivors) > 1 and len(_reached(firm, merged_into) - merged_into.keys()) > 1
    }
    return {id_ for id_, (absorbed, _) in merges.items() if absorbed in firms}


def _joining_unlike(merges: Merges, firms: Mapping[str, Firm]) -> set[str]:
    """The reviews of firms that disagree, and would be joined by way of a third."""
    matched = defaultdict(list)
    for first, second in merges.values():
        matched[first].append(second)
        matched[second].append(first)
    unlike: set[str] = set()
    waiting = set(firms)
    while waiting:
        group = _reached(waiting.pop(), matched)
        waiting -= group
        for a, b in combinations(group, 2):
            if b not in matched[a] and disagree(firms[a], firms[b]):
                unlike |= {a, b}
    return {id_ for id_, pair in merges.items() if unlike.intersection(pair)}


def _reached(firm: str, neighbours: Mapping[str, list[str]]) -> set[str]:
    reached, waiting = {firm}, [firm]
    while waiting:
        new = set(neighbours.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
