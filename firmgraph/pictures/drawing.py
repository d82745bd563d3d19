"""A neighbourhood as a picture: its boxes, edges, counts and legend."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation, Role
from firmgraph.domain.wording import (
    describe_link,
    describe_partnership,
    describe_source,
    display_name,
    format_probability,
)
from firmgraph.pictures.layout import BOX_WIDTH, CENTRE_WIDTH, Point, lay_out
from firmgraph.pictures.neighbourhood import (
    Branch,
    Group,
    Kind,
    Link,
    Neighbourhood,
    Options,
    Query,
    read_neighbourhood,
)
from firmgraph.pictures.picture import COLOURS, GREY, Picture, truncate

CENTRE = "centre"
CENTRE_COLOUR = "#475569"
# canvas.js cuts a name further, to fit its box.
NAME_WIDTH = 40
TAG_WIDTH = 14
# The legend's entry for each kind of box that needs one.
LEGEND = {
    "predicted": ("Predicted: the thicker, the likelier", GREY, "dashed"),
    "accepted": ("✓ Accepted lead", GREY, "tinted"),
    "via": ("Fails the filters, but leads to a match", GREY, "outlined"),
}


def firm_picture(
    query: Query, firm: Firm, options: Options | None = None, marks: Mapping[str, str] | None = None
) -> Picture:
    """A firm's picture. `query` runs a named query, as `Graph.query` does."""
    return draw(read_neighbourhood(query, firm, options or Options()), marks=marks)


def draw(
    neighbourhood: Neighbourhood, force_layout: bool = False, marks: Mapping[str, str] | None = None
) -> Picture:
    """The firms in `marks`, as `Graph.watch.marks` gives them, are flagged."""
    return _Drawing(neighbourhood, force_layout, marks or {}).picture


class _Drawing:
    def __init__(
        self, neighbourhood: Neighbourhood, force_layout: bool, marks: Mapping[str, str]
    ) -> None:
        firm = neighbourhood.firm
        self.neighbourhood = neighbourhood
        self.marks = marks
        # No suppliers is worth saying of any firm, unlike no owners.
        groups = [
            group
            for group in neighbourhood.first_tier
            if group.totals or group.role.relation is Relation.SUPPLY
        ]
        self.layout = lay_out(groups)
        self.picture = Picture(
            f"The neighbourhood of {firm.name}",
            _legend(neighbourhood),
            force_layout,
            neighbourhood.notes(),
        )
        self.nodes = _nodes(neighbourhood, force_layout)
        options = neighbourhood.options
        self.is_filtered = bool(options.industry or options.country)
        self.edges_between: Counter[frozenset[str]] = Counter()
        self.picture.add_node(
            CENTRE,
            truncate(firm.name, NAME_WIDTH),
            CENTRE_COLOUR,
            CENTRE,
            marks.get(firm.id),
            tag=self._distinguisher(firm.id),
            title=firm.name,
            pick={"firm": firm.id},
            **self._at((0, 0), CENTRE_WIDTH),
        )
        for group in neighbourhood.groups():
            self._add_boxes(group)
        for group in groups:
            if not force_layout:
                self._add_heading(group)
            self._add_group(group, CENTRE)

    def _at(self, point: Point, box_width: int | None = None) -> dict[str, Any]:
        return {} if self.picture.force_layout else {"x": point[0], "y": point[1], "box": box_width}

    def _distinguisher(self, firm: str) -> str:
        text = self.neighbourhood.distinguishers.get(firm, "")
        # Long ids mostly differ at their ends.
        return text and f"({text if len(text) <= TAG_WIDTH else '…' + text[1 - TAG_WIDTH :]})"

    def _add_heading(self, group: Group) -> None:
        """Add a role's name and counts, and on a side the line that its edges share."""
        colour = COLOURS[group.role]
        label = f"{group.role.plural.title()}\n{self._counts(group)}"
        position = self._at(self.layout.headings[group.id])
        self.picture.add_node(f"heading {group.id}", label, colour, "heading", **position)
        if group.branches and (ends := self.layout.trunks.get(group.id)):
            self.picture.add_edge(
                CENTRE,
                f"heading {group.id}",
                colour,
                ends=ends,
                width=2,
                arrows="from" if group.role.candidate_first else "",
                dashes=all(branch.kind is Kind.PREDICTED for branch in group.branches),
                pick={"link": group.branches[0].id} if len(group.branches) == 1 else None,
            )

    def _counts(self, group: Group) -> str:
        known, via, predicted = (group.totals[kind] for kind in Kind)
        parts = [f"{known:,} known"] if known else []
        # With a filter, "none known" would not be true.
        if not known and not self.is_filtered:
            parts.append("none known")
        if predicted:
            parts.append(f"{predicted:,} predicted")
        lines = [", ".join(parts), f"{via:,} leading to a match" if via else ""]
        return "\n".join(filter(None, lines)) or "none passes the filters"

    def _add_group(self, group: Group, parent: str) -> None:
        """Add a group's edges and counts, and those of the groups further out."""
        for branch in group.branches:
            node = self.nodes[branch.id]
            self._add_edge(group, branch, parent, node)
            if branch.onward:
                self._add_group(branch.onward, node)
        if group.earlier:
            self._add_button(group, parent, "earlier", f"{group.earlier:,} earlier")
        if group.more.total():
            self._add_button(group, parent, "more", self._more_label(group))
        elif group.tier > 1 and not group.branches and not self.picture.force_layout:
            position = self._at(self.layout.more[group.id])
            label = "no match" if self.is_filtered else f"no known {group.role.plural}"
            self.picture.add_node(f"none {group.id}", label, GREY, "heading", **position)

    def _add_boxes(self, group: Group) -> None:
        links_to = Counter(branch.link["neighbour"] for branch in group.branches)
        for branch in group.branches:
            if self.nodes[branch.id] == branch.id:
                self._add_box(group, branch, links_to[branch.link["neighbour"]] > 1)

    def _add_box(self, group: Group, branch: Branch, has_several_links: bool) -> None:
        link = branch.link
        tags = [
            self._distinguisher(link["neighbour"]),
            display_name(link["type"]) if has_several_links else "",
            format_probability(link["probability"]) if link["probability"] != "" else "",
        ]
        self.picture.add_node(
            branch.id,
            ("✓ " if link["decision"] else "") + truncate(link["name"], NAME_WIDTH),
            COLOURS[group.role],
            _box_kind(branch),
            self.marks.get(link["neighbour"]),
            tag=" ".join(filter(None, tags)),
            title="\n".join(_tooltip_lines(link)),
            pick={"firm": link["neighbour"], "node": branch.id},
            **self._at(self.layout.boxes[branch.id], BOX_WIDTH),
        )

    def _add_edge(self, group: Group, branch: Branch, parent: str, node: str) -> None:
        """Add a branch's link. A predicted one is dashed, and thicker if likelier."""
        link, role = branch.link, group.role
        if role.relation.symmetric:
            arrows = ""
        elif not role.candidate_first:
            arrows = "to"
        else:
            # In tier 1, the line that the edges share has their arrow.
            arrows = "from" if group.tier > 1 or self.picture.force_layout else ""
        if self.picture.force_layout:
            pair = frozenset((parent, node))
            self.edges_between[pair] += 1
            shape: dict[str, Any] = {"bend": 0.16 * self.edges_between[pair] - 0.08}
        else:
            shape = {"ends": self.layout.edges[branch.id], "upright": role.relation.symmetric}
        self.picture.add_edge(
            parent,
            node,
            COLOURS[role],
            link["read_from"],
            width=1.3 + 2 * (link["probability"] or 0),
            arrows=arrows,
            dashes=branch.kind is Kind.PREDICTED,
            title="\n".join(_tooltip_lines(link)),
            pick={"link": branch.id},
            **shape,
        )

    def _more_label(self, group: Group) -> str:
        count, predicted = group.more.total(), group.more[Kind.PREDICTED]
        label = f"+ {count:,} more"
        if self.picture.force_layout:
            return f"{label} {group.role if count == 1 else group.role.plural}"
        if predicted == count:
            return f"{label} (predicted)"
        return f"{label} ({predicted:,} predicted)" if predicted else label

    def _add_button(self, group: Group, parent: str, action: str, label: str) -> None:
        id_, colour = f"{action} {group.id}", COLOURS[group.role]
        points = self.layout.more if action == "more" else self.layout.earlier
        position = self._at(points[group.id])
        self.picture.add_node(id_, label, colour, "more", pick={action: group.id}, **position)
        if self.picture.force_layout:
            self.picture.add_edge(parent, id_, GREY, width=0.3, arrows="")


def _nodes(neighbourhood: Neighbourhood, force_layout: bool) -> dict[str, str]:
    """The id of each branch's node. A free layout has one for each firm, a known one if it can."""
    branches = neighbourhood.branches
    if not force_layout:
        return {id_: id_ for id_ in branches}
    by_firm = {neighbourhood.firm.id: CENTRE}
    for branch in sorted(branches.values(), key=lambda branch: branch.kind is Kind.PREDICTED):
        by_firm.setdefault(branch.link["neighbour"], branch.id)
    return {id_: by_firm[branch.link["neighbour"]] for id_, branch in branches.items()}


def _box_kind(branch: Branch) -> str:
    return str(branch.link["decision"] or branch.kind)


def _legend(neighbourhood: Neighbourhood) -> list[tuple[str, str, str]]:
    """An entry for each role and each kind of box that is drawn."""
    branches = neighbourhood.branches.values()
    roles = {branch.link["role"] for branch in branches}
    kinds = {kind for branch in branches for kind in (branch.kind, _box_kind(branch))}
    return [
        *((role.title(), COLOURS[role], "solid") for role in Role if role in roles),
        *(entry for kind, entry in LEGEND.items() if kind in kinds),
    ]


def _tooltip_lines(link: Link) -> Iterator[str]:
    yield " · ".join(filter(None, [link["name"], link["country"]]))
    yield describe_link(link)
    yield from filter(
        None, [describe_source(link), describe_partnership(link, link["firm_name"]), link["reason"]]
    )
