"""Which firm controls which, and so each firm's ultimate parent."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from firmgraph.graph.owners import Stake

HALF = 0.5
# Stakes that add up to a half may miss it in floating point.
DIGITS = 9


class Parent(NamedTuple):
    id: str
    # Whether a link on the way up to it was taken for control though it states no share.
    is_assumed: bool = False


def ultimate_parents(stakes: Mapping[str, list[Stake]]) -> dict[str, Parent]:
    """The firm at the top of each firm's chain of control. One that no one controls is its own.

    `stakes` has the stakes that are held in each firm.
    """
    controllers: dict[str, Parent] = {}

    def top(firm: str) -> Parent:
        is_assumed = False
        while firm in controllers:
            firm, by_assumption = controllers[firm]
            is_assumed |= by_assumption
        return Parent(firm, is_assumed)

    # From the last id back, so that the first of firms which control each other stays on top.
    undecided = sorted(filter(stakes.get, stakes), reverse=True)
    # A firm that joins a group adds its stakes to the group's, which may decide another firm.
    while True:
        for firm in undecided:
            held = [(top(stake.owner), stake) for stake in stakes[firm]]
            # What its own subsidiaries hold of it gives no one control, so no cycle is ever closed.
            if controller := _controller([entry for entry in held if entry[0].id != firm]):
                controllers[firm] = controller
        remaining = [firm for firm in undecided if firm not in controllers]
        if len(remaining) == len(undecided):
            return {firm: top(firm) for firm in stakes}
        undecided = remaining


def _controller(held: list[tuple[Parent, Stake]]) -> Parent | None:
    """The group that controls a firm, given each stake in it with the parent of its owner."""
    totals: defaultdict[str, float] = defaultdict(float)
    certain: defaultdict[str, float] = defaultdict(float)
    for parent, stake in held:
        totals[parent.id] += stake.share or 0
        certain[parent.id] += 0 if parent.is_assumed else stake.share or 0
    majorities = [id_ for id_, total in totals.items() if round(total, DIGITS) > HALF]
    if len(majorities) == 1:
        return Parent(majorities[0], round(certain[majorities[0]], DIGITS) <= HALF)
    # A register of parents gives no shares. Such an owner counts if it alone can have a majority.
    unstated = {parent.id for parent, stake in held if stake.share is None}
    others = sum(total for id_, total in totals.items() if id_ not in unstated)
    if len(unstated) == 1 and round(others, DIGITS) < HALF:
        return Parent(unstated.pop(), is_assumed=True)
    return None
