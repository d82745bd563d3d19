"""A firm's picture: suppliers left, customers right, competitors above, partners below.

Owners are under the suppliers, and subsidiaries under the customers.
A firm with two roles is drawn twice, so that every edge can be read without following it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Role
from firmgraph.domain.wording import (
    describe_chance,
    describe_partnership,
    describe_source,
    format_probability,
)
from firmgraph.pictures.picture import COLOURS, GREY, LABEL_WIDTH, Picture, truncate

CENTRE = "centre"
# Distances in pixels, with the central firm at (0, 0).
ROW_HEIGHT = 33
FIRST_TIER_X = 355
TIER_SPACING = 235
SYMMETRIC_ROLE_X = 104
# Links drawn in the first tier.
KNOWN_PER_ROLE = 8
PREDICTED_PER_ROLE = 4
# Links drawn in the outer tiers, from each node of the tier before.
KNOWN_PER_NODE = 2
KNOWN_PER_EXPANDED_NODE = 8
PREDICTED_PER_EXPANDED_NODE = 2
# Once an outer tier has this many nodes, only expanded nodes add to it.
MAX_NODES_PER_TIER = 24
MAX_TIERS = 4
# A directed role goes left (-1) or right (1), and a symmetric one above (-1) or below (1).
SIGNS = {role: -1 if role.candidate_first or role is Role.COMPETITOR else 1 for role in Role}
LEGEND = [
    *((role.title(), colour, "solid") for role, colour in COLOURS.items()),
    ("Predicted: the thicker, the likelier", GREY, "dashed"),
]

# A row of the named query `neighbourhood`.
Link = dict[Any, Any]
Node = dict[str, Any]
Position = tuple[int, int]


@dataclass(frozen=True)
class DisplayOptions:
    roles: list[Role]
    depth: int
    force_layout: bool
    # Nodes whose next tier is shown.
    expanded: set[str]
    # How many times "more" was clicked, by role.
    more_clicks: dict[str, int]

    def known_limit(self, role: str) -> int:
        """How many known links of this role the first tier shows."""
        return KNOWN_PER_ROLE * (1 + 2 * self.more_clicks.get(role, 0))


class Branch(NamedTuple):
    """A link to draw, from a parent node outwards to one of its neighbours."""

    parent: str
    parent_name: str
    link: Link

    @property
    def node(self) -> str:
        """The id of the neighbour's node."""
        return f"{self.link['role']} {self.link['neighbour']}"


def firm_picture(query: Callable[..., pd.DataFrame], firm: Firm, as_of: str = "today") -> Picture:
    """A firm's first tier. `query` runs a named query, as `Graph.query` does."""
    model = "default" if as_of == "today" else "none"
    display = DisplayOptions(list(Role), 1, False, set(), {})
    return neighbourhood_picture(
        firm, display, lambda id_: query("neighbourhood", firm=id_, as_of=as_of, model=model)
    )


def neighbourhood_picture(
    firm: Firm, display: DisplayOptions, fetch_links: Callable[[str], pd.DataFrame]
) -> Picture:
    """Lay out a firm's neighbours. `fetch_links` runs the named query `neighbourhood` for an id."""
    picture = Picture(f"The neighbourhood of {firm.name}", LEGEND, display.force_layout)
    attributes = {"x": 0, "y": 0, "title": firm.name, "pick": {"firm": firm.id}}
    picture.add_node(CENTRE, truncate(firm.name), "#475569", CENTRE, **attributes)
    links = fetch_links(firm.id)
    nodes_by_side: defaultdict[tuple[bool, int], list[Node]] = defaultdict(list)
    for role in display.roles:
        first_index = len(picture.network.nodes)
        first_tier = _top_links(links, role, display.known_limit(role), PREDICTED_PER_ROLE)
        if not first_tier:
            continue
        branches = [Branch(CENTRE, firm.name, link) for link in first_tier]
        positions = _positions(role, 1, len(branches))
        _add_branches(picture, role, branches, positions)
        if not display.force_layout:
            _add_captions(picture, role, branches, positions)
        if not role.relation.symmetric:
            for tier in range(2, MAX_TIERS + 1):
                branches = _add_tier(picture, display, role, tier, branches, fetch_links, firm.id)
        role_nodes = picture.network.nodes[first_index:]
        side_nodes = nodes_by_side[role.relation.symmetric, SIGNS[role]]
        _move_below(role_nodes, side_nodes)
        side_nodes.extend(role_nodes)
    return picture


def _move_below(nodes: list[Node], others: list[Node]) -> None:
    """Shift the nodes to below the others, for two roles that share a side of the picture."""
    if others:
        shift = (
            max(node["y"] for node in others) + 2 * ROW_HEIGHT - min(node["y"] for node in nodes)
        )
        for node in nodes:
            node["y"] += shift


def _top_links(links: pd.DataFrame, role: Role, max_known: int, max_predicted: int) -> list[Link]:
    """The first known and the first predicted links of a role, one for each neighbour."""
    drawn = links[links["weak"].ne(True)]
    role_links = drawn[drawn["role"] == role].drop_duplicates("neighbour")
    is_known = role_links["status"] == "known"
    known = role_links[is_known].head(max_known)
    predicted = role_links[~is_known].head(max_predicted)
    return pd.concat([known, predicted]).astype(object).fillna("").to_dict("records")


def _add_tier(
    picture: Picture,
    display: DisplayOptions,
    role: Role,
    tier: int,
    previous_tier: list[Branch],
    fetch_links: Callable[[str], pd.DataFrame],
    centre_id: str,
) -> list[Branch]:
    """Draw an outer tier of a directed role, and return one branch for each of its nodes."""
    branches_by_node: defaultdict[str, list[Branch]] = defaultdict(list)
    for parent in previous_tier:
        # A predicted link is followed only if its node was expanded.
        if parent.node in display.expanded:
            max_known, max_predicted = KNOWN_PER_EXPANDED_NODE, PREDICTED_PER_EXPANDED_NODE
        elif (
            tier <= display.depth
            and parent.link["status"] == "known"
            and len(branches_by_node) < MAX_NODES_PER_TIER
        ):
            max_known, max_predicted = KNOWN_PER_NODE, 0
        else:
            continue
        links = fetch_links(parent.link["neighbour"])
        node_ids = f"{role} " + links["neighbour"].astype(str)
        new_links = links[~node_ids.isin(picture.network.node_ids)]
        new_links = new_links[new_links["neighbour"] != centre_id]
        for link in _top_links(new_links, role, max_known, max_predicted):
            branch = Branch(parent.node, parent.link["name"], link)
            branches_by_node[branch.node].append(branch)

    positions = _positions(role, tier, len(branches_by_node))
    position_by_node = dict(zip(branches_by_node, positions, strict=True))
    branches = [branch for group in branches_by_node.values() for branch in group]
    _add_branches(picture, role, branches, [position_by_node[branch.node] for branch in branches])
    return [group[0] for group in branches_by_node.values()]


def _positions(role: Role, tier: int, count: int) -> list[Position]:
    """Where a tier's nodes go: in rows of two for a symmetric role, or else in a centred column."""
    sign = SIGNS[role]
    if role.relation.symmetric:
        column_xs = (-SYMMETRIC_ROLE_X, SYMMETRIC_ROLE_X)
        return [(column_xs[i % 2], sign * ROW_HEIGHT * (i // 2 + 3)) for i in range(count)]
    x = sign * (FIRST_TIER_X + TIER_SPACING * (tier - 1))
    return [(x, (2 * i + 1 - count) * ROW_HEIGHT // 2) for i in range(count)]


def _add_branches(
    picture: Picture, role: Role, branches: list[Branch], positions: list[Position]
) -> None:
    """Draw each branch's node and edge. A predicted edge is dashed, and thicker if likelier."""
    colour = COLOURS[role]
    for branch, (x, y) in zip(branches, positions, strict=True):
        link = branch.link
        is_predicted = link["status"] == "predicted"
        if is_predicted:
            name = truncate(link["name"], LABEL_WIDTH - 4)
            label = f"{name}  {format_probability(link['probability'])}"
            edge_width = 1 + 4 * link["probability"]
        else:
            label = truncate(link["name"])
            edge_width = 1.2
        tooltip = "\n".join(_tooltip_lines(branch))
        picture.add_node(
            branch.node,
            label,
            colour,
            link["status"],
            x=x,
            y=y,
            wide=not picture.force_layout,
            title=tooltip,
            pick={"firm": link["neighbour"], "node": branch.node, "role": role.value},
        )
        picture.add_edge(
            branch.parent,
            branch.node,
            colour,
            link["read_from"],
            width=edge_width,
            arrows=_arrow_head(role),
            dashes=is_predicted,
            upright=role.relation.symmetric,
            title=tooltip,
            pick={"link": link | {"firm_name": branch.parent_name}},
        )


def _arrow_head(role: Role) -> str:
    """Which end of an edge, drawn from a firm to its neighbour in this role, has the arrow."""
    if role.relation.symmetric:
        return ""
    return "from" if role.candidate_first else "to"


def _add_captions(
    picture: Picture, role: Role, branches: list[Branch], positions: list[Position]
) -> None:
    """Draw a role's heading, and a "+ N more" button if some of its known links are not shown."""
    known = [branch.link for branch in branches if branch.link["status"] == "known"]
    total = known[0]["total"] if known else 0
    xs, ys = zip(*positions, strict=True)
    above = min(ys) - ROW_HEIGHT
    below = max(ys) + ROW_HEIGHT
    if role.relation.symmetric:
        heading_x, heading_y = 0, (above if SIGNS[role] < 0 else below)
        more_x, more_y = 160, heading_y
    else:
        heading_x, heading_y = xs[0], above
        more_x, more_y = xs[0], below

    colour = COLOURS[role]
    count = f"{total:,}" if total else "none"
    heading = f"{role.plural.title()} · {count} known"
    picture.add_node(f"heading {role}", heading, colour, "heading", x=heading_x, y=heading_y)
    if total > len(known):
        label = f"+ {total - len(known):,} more"
        picture.add_node(
            f"more {role}", label, colour, "more", pick={"more": role}, x=more_x, y=more_y
        )


def _tooltip_lines(branch: Branch) -> Iterator[str]:
    link = branch.link
    yield link["name"]
    if link["status"] == "known":
        yield f"Known {link['role']} of {branch.parent_name}"
    else:
        yield f"Predicted {link['role']} of {branch.parent_name}, {describe_chance(link)}"
    yield from filter(
        None,
        [describe_source(link), describe_partnership(link, branch.parent_name), link["reason"]],
    )
