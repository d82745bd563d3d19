"""A firm's picture: suppliers left, customers right, competitors above, partners below.

A firm with two roles is drawn twice, so that every edge can be read without following it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.ui.canvas import COLOURS, GREY, LABEL_COLUMNS, Picture, shortened
from firmgraph.ui.text import kind_of, percent

ROW = 33
FIRST_COLUMN, NEXT_COLUMN, MIDDLE = 355, 235, 104
CENTRE = "centre"
KNOWN, PREDICTED = 8, 4
# Beyond the first tier: of each firm, of one that was expanded, and in one column.
FURTHER, EXPANDED, COLUMN_LIMIT = 2, 8, 24
MAX_TIERS = 4
# A directed role goes left (-1) or right (1), and a symmetric one above (-1) or below (1).
SIGNS = {role: -1 if role.candidate_first or role is Role.COMPETITOR else 1 for role in Role}
LEGEND = [
    *((role.title(), colour, "solid") for role, colour in COLOURS.items()),
    ("Predicted: the thicker, the likelier", GREY, "dashed"),
]

Link = dict[Any, Any]
Node = dict[str, Any]


@dataclass(frozen=True)
class DisplayOptions:
    roles: list[Role]
    depth: int
    free: bool
    # Nodes whose next tier is shown.
    expanded: set[str]
    # How many times "more" was clicked, by role.
    more: dict[str, int]

    def known(self, role: str) -> int:
        return KNOWN * (1 + 2 * self.more.get(role, 0))


class Step(NamedTuple):
    parent: str
    parent_name: str
    link: Link

    @property
    def node(self) -> str:
        return f"{self.link['role']} {self.link['neighbour']}"


def picture_of(
    firm: Firm, view: DisplayOptions, links_of: Callable[[str], pd.DataFrame]
) -> Picture:
    """`links_of` gives the named query `neighbourhood` for a firm."""
    picture = Picture(f"The neighbourhood of {firm.name}", LEGEND, view.free)
    centre = {"x": 0, "y": 0, "title": firm.name, "pick": {"firm": firm.id}}
    picture.node(CENTRE, shortened(firm.name), "#475569", CENTRE, **centre)
    links = links_of(firm.id)
    drawn_on_side: defaultdict[tuple[bool, int], list[Node]] = defaultdict(list)
    for role in view.roles:
        first_node = len(picture.network.nodes)
        steps = [
            Step(CENTRE, firm.name, link) for link in _top(links, role, view.known(role), PREDICTED)
        ]
        if not steps:
            continue
        places = _places(role, 1, len(steps))
        _add(picture, role, steps, places)
        if not view.free:
            _add_captions(picture, role, steps, places)
        for tier in range(2, MAX_TIERS + 1) if not role.relation.symmetric else ():
            steps = _next_tier(picture, view, role, tier, steps, links_of, firm.id)
        side = drawn_on_side[role.relation.symmetric, SIGNS[role]]
        _move_below(picture.network.nodes[first_node:], side)
        side += picture.network.nodes[first_node:]
    return picture


def _move_below(nodes: list[Node], others: list[Node]) -> None:
    """Where two roles share a side of the picture, the later one goes under the earlier."""
    if others:
        shift = max(node["y"] for node in others) + 2 * ROW - min(node["y"] for node in nodes)
        for node in nodes:
            node["y"] += shift


def _top(links: pd.DataFrame, role: Role, known: int, predicted: int) -> list[Link]:
    of_role = links[links["role"] == role].drop_duplicates("neighbour")
    is_known = of_role["status"] == "known"
    drawn = pd.concat([of_role[is_known].head(known), of_role[~is_known].head(predicted)])
    return drawn.astype(object).fillna("").to_dict("records")


def _next_tier(
    picture: Picture,
    view: DisplayOptions,
    role: Role,
    tier: int,
    nearer: list[Step],
    links_of: Callable[[str], pd.DataFrame],
    centre: str,
) -> list[Step]:
    by_node: defaultdict[str, list[Step]] = defaultdict(list)
    for near in nearer:
        opened = near.node in view.expanded
        # A guess is not built on unless that is asked for.
        if opened or (
            tier <= view.depth and near.link["status"] == "known" and len(by_node) < COLUMN_LIMIT
        ):
            links = links_of(near.link["neighbour"])
            fresh = links[
                ~(f"{role} " + links["neighbour"].astype(str)).isin(picture.network.node_ids)
            ]
            counts = (EXPANDED, FURTHER) if opened else (FURTHER, 0)
            for link in _top(fresh[fresh["neighbour"] != centre], role, *counts):
                step = Step(near.node, near.link["name"], link)
                by_node[step.node].append(step)
    firsts = [steps[0] for steps in by_node.values()]
    at = dict(zip(by_node, _places(role, tier, len(firsts)), strict=True))
    every = [step for steps in by_node.values() for step in steps]
    _add(picture, role, every, [at[step.node] for step in every])
    return firsts


def _places(role: Role, tier: int, count: int) -> list[tuple[int, int]]:
    sign = SIGNS[role]
    if role.relation.symmetric:
        return [(MIDDLE * (i % 2 * 2 - 1), sign * ROW * (i // 2 + 3)) for i in range(count)]
    x = sign * (FIRST_COLUMN + NEXT_COLUMN * (tier - 1))
    return [(x, (2 * i + 1 - count) * ROW // 2) for i in range(count)]


def _add(picture: Picture, role: Role, steps: list[Step], places: list[tuple[int, int]]) -> None:
    for step, (x, y) in zip(steps, places, strict=True):
        link, colour = step.link, COLOURS[role]
        label, weight = shortened(link["name"]), 1.2
        if predicted := link["status"] == "predicted":
            label = f"{shortened(link['name'], LABEL_COLUMNS - 4)}  {percent(link['probability'])}"
            weight = 1 + 4 * link["probability"]
        title = "\n".join(_lines(step))
        pick = {"firm": link["neighbour"], "node": step.node}
        look = {"x": x, "y": y, "wide": not picture.free, "title": title, "pick": pick}
        picture.node(step.node, label, colour, link["status"], **look)
        picture.edge(
            step.parent,
            step.node,
            colour,
            width=weight,
            arrows=_arrow_head(role),
            dashes=predicted,
            upright=role.relation.symmetric,
            title=title,
            pick={"link": link | {"firm_name": step.parent_name}},
        )


def _arrow_head(role: Role) -> str:
    """Which end of an edge, drawn from a firm to its neighbour in this role, has the arrow."""
    if role.relation.symmetric:
        return ""
    return "from" if role.candidate_first else "to"


def _add_captions(
    picture: Picture, role: Role, steps: list[Step], places: list[tuple[int, int]]
) -> None:
    known = [step.link for step in steps if step.link["status"] == "known"]
    total, ys = known[0]["total"] if known else 0, [y for _, y in places]
    x, outwards = (0, SIGNS[role]) if role.relation.symmetric else (places[0][0], -1)
    edge = min(ys) if outwards < 0 else max(ys)
    heading = f"{role.title()}s · {f'{total:,}' if total else 'none'} known"
    picture.node(f"heading {role}", heading, COLOURS[role], "heading", x=x, y=edge + outwards * ROW)
    if total > len(known):
        beside = {"x": 160, "y": edge + outwards * ROW} if not x else {"x": x, "y": max(ys) + ROW}
        label = f"+ {total - len(known):,} more"
        picture.node(f"more {role}", label, COLOURS[role], "more", pick={"more": role}, **beside)


def _lines(step: Step) -> Iterator[str]:
    link = step.link
    yield link["name"]
    if link["status"] == "known":
        yield f"Known {link['role']} of {step.parent_name}"
    else:
        yield f"Predicted {link['role']} of {step.parent_name}, {percent(link['probability'])}"
    yield from filter(None, [kind_of(link, step.parent_name), link["reason"]])
