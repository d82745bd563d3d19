"""The chains of supply and ownership that lead from some firms to others."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from firmgraph.analysis.supply_network import MAX_FIRMS
from firmgraph.domain.relations import Role
from firmgraph.errors import InputError
from firmgraph.graph import neighbours
from firmgraph.graph.neighbours import LinkFilter
from firmgraph.graph.store import Store

# How many partial chains are tried for one pair of firms. The shortest chain is always found.
MAX_TRIES = 20_000


class Cost(NamedTuple):
    """Numbers of links: those that a chain has, or those that it may have."""

    supply: int = 0
    ownership: int = 0

    def after(self, role: Role) -> "Cost":
        is_supply = role is Role.SUPPLIER
        return Cost(self.supply + is_supply, self.ownership + (not is_supply))

    def is_within(self, limit: "Cost") -> bool:
        return self.supply <= limit.supply and self.ownership <= limit.ownership


class Step(NamedTuple):
    """A link from `start` to `end`, which is its supplier, owner or subsidiary."""

    start: str
    role: Role
    end: str
    read_from: str | None = None


Chain = tuple[Step, ...]


class Network:
    """The firms within the limits of some given ones, and the links that lead to them."""

    def __init__(self, steps: Iterable[Step], firms: Iterable[str], limit: Cost) -> None:
        self.limit = limit
        self.firms = set(firms)
        self._into: defaultdict[str, list[Step]] = defaultdict(list)
        self._starts = set()
        for step in sorted(steps, key=lambda step: step[:3]):
            self._into[step.end].append(step)
            self._starts.add(step.start)

    def has_links(self, firm: str) -> bool:
        return firm in self._starts

    @classmethod
    def read(cls, store: Store, given: Iterable[str], limit: Cost, day: str) -> "Network":
        steps: dict[tuple[str, Role], list[Step]] = {}
        costs: defaultdict[str, list[Cost]] = defaultdict(list, {id_: [Cost()] for id_ in given})
        frontier = [(id_, Cost()) for id_ in costs]
        while frontier:
            reached = []
            for role in (Role.SUPPLIER, Role.OWNER, Role.SUBSIDIARY):
                onward = [(id_, cost.after(role)) for id_, cost in frontier]
                onward = [(id_, cost) for id_, cost in onward if cost.is_within(limit)]
                unread = list({id_ for id_, _ in onward if (id_, role) not in steps})
                read = neighbours.read_neighbours(store, unread, role, LinkFilter(day))
                for id_, links in read.items():
                    steps[id_, role] = [Step(id_, role, to.other, to.read_from) for to in links]
                for id_, cost in onward:
                    ends = (step.end for step in steps.get((id_, role), ()))
                    reached += [(end, cost) for end in ends if _add_to_front(costs[end], cost)]
            if len(costs) > MAX_FIRMS:
                raise InputError(
                    f"That reaches over {MAX_FIRMS:,} firms; ask for fewer tiers or links of "
                    "ownership."
                )
            frontier = reached
        return cls((step for found in steps.values() for step in found), costs, limit)

    def towards(self, target: str) -> "Routes":
        """Search back from a firm, to learn from where it can be reached."""
        costs: defaultdict[str, list[Cost]] = defaultdict(list, {target: [Cost()]})
        onward: defaultdict[str, dict[Step, None]] = defaultdict(dict)
        queue = [(target, Cost())]
        for firm, so_far in queue:
            for step in self._into.get(firm, ()):
                if (cost := so_far.after(step.role)).is_within(self.limit):
                    onward[step.start][step] = None
                    if _add_to_front(costs[step.start], cost):
                        queue.append((step.start, cost))
        return Routes(target, dict(costs), onward, self.limit)


class Routes(NamedTuple):
    """The ways to one firm."""

    target: str
    # For each firm that leads there, the costs of its cheapest ways, shortest first.
    costs: dict[str, list[Cost]]
    onward: dict[str, dict[Step, None]]
    limit: Cost

    def chains(self, start: str) -> Iterator[Chain | None]:
        """Each chain from a firm that passes no firm twice, shortest first, by A* search.

        A last None says that the search was given up, so that there may be more.
        """
        order = count()
        heap: list[tuple[int, int, int, Cost, Chain]] = [(0, 0, next(order), Cost(), ())]
        for _ in range(MAX_TRIES):
            if not heap:
                return
            *_, spent, chain = heapq.heappop(heap)
            if (firm := chain[-1].end if chain else start) == self.target:
                yield chain
                continue
            passed = {start, *(step.end for step in chain)}
            for step in self.onward.get(firm, ()):
                cost = spent.after(step.role)
                left = Cost(self.limit.supply - cost.supply, self.limit.ownership - cost.ownership)
                rest = next((c for c in self.costs[step.end] if c.is_within(left)), None)
                if rest is not None and step.end not in passed:
                    # Among equals the longest goes on, so that a chain is finished soon.
                    rank = (sum(cost) + sum(rest), -sum(cost), next(order))
                    heapq.heappush(heap, (*rank, cost, (*chain, step)))
        if heap:
            yield None


def _add_to_front(known: list[Cost], cost: Cost) -> bool:
    """Add a cost to a firm's Pareto front, unless one there is as low in both kinds of link."""
    is_new = not any(other.is_within(cost) for other in known)
    if is_new:
        known.append(cost)
    return is_new
