"""Where each part of a neighbourhood goes, in pixels from the central firm.

Suppliers are on the left and customers on the right, with owners and subsidiaries under them.
Competitors are above and partners below, in two columns with the edges between them. An edge
starts and ends at a box's side, and keeps to the space between boxes.
"""

from dataclasses import dataclass, field

from firmgraph.domain.relations import Role
from firmgraph.pictures.neighbourhood import Branch, Group

Point = tuple[float, float]

BOX_WIDTH = 166
CENTRE_WIDTH = 170
ROW = 32
CAPTION_ROW = 24
HEADING_ROW = 56
# Between the outer groups of two firms.
GROUP_GAP = 8
FIRST_TIER_X = 352
TIER_SPACING = 212
# From the middle to the inner side of a competitor's box, and to the nearest row of them.
AISLE = 34
FIRST_ROW_Y = 68
# Where a side's edges part, which is clear of the competitors and partners.
FORK_X = AISLE + BOX_WIDTH + 2
# A long column grows downwards, so that the firm that it belongs to stays near its top.
MAX_ABOVE = 6 * ROW


@dataclass
class Layout:
    # By a branch's id: its box, and the two ends of its edge.
    boxes: dict[str, Point] = field(default_factory=dict)
    edges: dict[str, tuple[Point, Point]] = field(default_factory=dict)
    # By a group's id: its heading, the line that its edges share, and its two buttons.
    headings: dict[str, Point] = field(default_factory=dict)
    trunks: dict[str, tuple[Point, Point]] = field(default_factory=dict)
    earlier: dict[str, Point] = field(default_factory=dict)
    more: dict[str, Point] = field(default_factory=dict)


def lay_out(first_tier: list[Group]) -> Layout:
    layout = Layout()
    sides: dict[tuple[bool, int], list[Group]] = {}
    for group in first_tier:
        sides.setdefault((group.role.relation.symmetric, _sign(group.role)), []).append(group)
    for (symmetric, sign), groups in sides.items():
        (_place_rows if symmetric else _place_side)(layout, groups, sign)
    return layout


def _sign(role: Role) -> int:
    """A directed role goes left (-1) or right (1), and a symmetric one above (-1) or below (1)."""
    return -1 if role.candidate_first or role is Role.COMPETITOR else 1


def _place_rows(layout: Layout, groups: list[Group], sign: int) -> None:
    """Place symmetric roles, two boxes to a row. A further row's edges run nearer the middle."""
    lanes = sum((len(group.branches) + 1) // 2 for group in groups)
    lane, y = 0, FIRST_ROW_Y - ROW
    for group in groups:
        for index, branch in enumerate(group.branches):
            side = 1 if index % 2 else -1
            if side < 0:
                lane, y = lane + 1, y + ROW
            lane_x = side * (AISLE - 6) * (lanes - lane + 0.5) / lanes
            layout.boxes[branch.id] = side * (AISLE + BOX_WIDTH / 2), sign * y
            layout.edges[branch.id] = (lane_x, 0), (side * AISLE, sign * y)
        if group.earlier or group.more.total():
            y += ROW - 3
            layout.earlier[group.id] = -BOX_WIDTH, sign * y
            layout.more[group.id] = 0, sign * y
            y -= 6
        y += ROW + 6
        layout.headings[group.id] = 0, sign * y
        y += ROW // 2


def _place_side(layout: Layout, groups: list[Group], sign: int) -> None:
    """Place directed roles, one under the other."""
    if not any(group.totals for group in groups):
        # An empty side leaves its room to the other.
        for index, group in enumerate(groups):
            layout.headings[group.id] = sign * CENTRE_WIDTH, index * HEADING_ROW
        return
    top = -_anchor(_height(groups[0]))
    for index, group in enumerate(groups):
        trunk_y = min(10 * index, 16)
        fork = sign * FORK_X, trunk_y
        layout.headings[group.id] = sign * FIRST_TIER_X, top - HEADING_ROW / 2
        layout.trunks[group.id] = (sign * CENTRE_WIDTH / 2, trunk_y), fork
        _place_column(layout, group, sign, top, fork)
        top += _height(group) + HEADING_ROW


def _place_column(layout: Layout, group: Group, sign: int, top: float, start: Point) -> None:
    x = sign * (FIRST_TIER_X + TIER_SPACING * (group.tier - 1))
    if group.earlier:
        layout.earlier[group.id] = x, top + CAPTION_ROW / 2
        top += CAPTION_ROW
    for branch in group.branches:
        height = _branch_height(branch)
        y = top + _anchor(height)
        layout.boxes[branch.id] = x, y
        layout.edges[branch.id] = start, (x - sign * BOX_WIDTH / 2, y)
        if branch.onward:
            below = top + (height - _height(branch.onward)) / 2
            _place_column(layout, branch.onward, sign, below, (x + sign * BOX_WIDTH / 2, y))
        top += height
    layout.more[group.id] = x, top + CAPTION_ROW / 2 - 2 * bool(group.branches)


def _height(group: Group) -> float:
    captions = bool(group.earlier) + (bool(group.more.total()) or not group.branches)
    return captions * CAPTION_ROW + sum(map(_branch_height, group.branches))


def _branch_height(branch: Branch) -> float:
    return max(_height(branch.onward) + GROUP_GAP, ROW) if branch.onward else ROW


def _anchor(height: float) -> float:
    """How far below the top of a column the firm is that it belongs to."""
    return min(height / 2, MAX_ABOVE)
