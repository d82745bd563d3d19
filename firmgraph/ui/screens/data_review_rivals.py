"""Reviews that cannot all be accepted, since they offer one firm to several others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from firmgraph.domain.relations import MATCH


def rivals(reviews: Sequence[Mapping[Any, Any]]) -> set[str]:
    """The ids of the reviews that together would merge two firms that none of them asks about."""
    absorbed = {
        review["review"]: review["firm_b" if review["survivor"] == review["firm_a"] else "firm_a"]
        for review in reviews
        if review["kind"] == MATCH
    }
    merged_into = defaultdict(list)
    for review in reviews:
        if review["review"] in absorbed:
            merged_into[absorbed[review["review"]]].append(review["survivor"])

    def last_survivors(firm: str) -> set[str]:
        reached, waiting = {firm}, [firm]
        while waiting:
            new = set(merged_into.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        return {id_ for id_ in reached if id_ not in merged_into}

    torn = {
        firm
        for firm, survivors in merged_into.items()
        if len(survivors) > 1 and len(last_survivors(firm)) > 1
    }
    return {id_ for id_, firm in absorbed.items() if firm in torn}
