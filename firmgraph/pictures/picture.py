"""A picture of firms and links, as the data that canvas.js draws."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from pyvis.network import Network
from wcwidth import clip, width

from firmgraph.domain.evidence import FILING_SOURCES
from firmgraph.domain.relations import Role

# In character cells, of which a Chinese character takes two.
LABEL_WIDTH = 21
GREY = "#64748b"
# White text has a contrast of at least 4.5:1 on each.
PALETTE = ("#2f6fde", "#12835d", "#bf4d17", "#8553c9", "#9a6b00", "#b83280", "#0e7490")
COLOURS: dict[str, str] = {role.value: colour for role, colour in zip(Role, cycle(PALETTE))}
_FILING_LEGEND = ("Read from a filing", GREY, "dotted")
_WATCH_COLOUR = "#dc2626"
_WATCH_LEGEND = ("⚑ On a watch list, or a near match", _WATCH_COLOUR, "outlined")
# In pixels. The margins are from the middles of the outermost nodes.
_SIDE_MARGIN, _TOP_MARGIN = 90, 28
_MIN_WIDTH, _MIN_HEIGHT = 884, 220
_WIDE = 1_100
# Browsers draw nothing on a canvas that is much taller.
_MAX_HEIGHT = 10_000
_MAX_ZOOM = 1.2


@dataclass
class Picture:
    """The nodes, edges and legend that canvas.js draws."""

    label: str
    # The text, colour and line style of each entry.
    legend: list[tuple[str, str, str]]
    # Whether a force-directed layout places the nodes, instead of their own x and y.
    force_layout: bool = False
    # Sentences on what the picture leaves out, to show beside it.
    notes: list[str] = field(default_factory=list)
    network: Network = field(default_factory=lambda: Network(directed=True))

    def add_node(
        self,
        id_: str,
        label: str,
        colour: str,
        kind: str,
        watch_lists: str | None = None,
        **attributes: Any,
    ) -> None:
        """Add a node. A click on it passes its `pick` attribute to the `on_pick` callback.

        `watch_lists` is a value of `Graph.watch.marks`, and flags the firm.
        """
        if watch_lists:
            label = f"⚑ {label}"
            attributes["title"] += f"\nWatch lists: {watch_lists}"
            attributes["outline"] = _WATCH_COLOUR
            self._add_to_legend(_WATCH_LEGEND)
        shape = "text" if kind in ("heading", "more") else "box"
        self.network.add_node(id_, label or " ", shape, colour, kind=kind, **attributes)

    def add_edge(
        self, start: str, end: str, colour: str, read_from: str | None = None, **attributes: Any
    ) -> None:
        """Add an edge. One that was read from a filing is dotted, which the legend then says."""
        if read_from in FILING_SOURCES:
            attributes |= {"dashes": [1, 6], "width": 2.5}
            self._add_to_legend(_FILING_LEGEND)
        index = len(self.network.edges)
        self.network.add_edge(start, end, id=f"edge {index}", color=colour, **attributes)

    @property
    def is_wide(self) -> bool:
        """Whether it needs a page's whole width to be read."""
        return not self.force_layout and self._extent("x", _SIDE_MARGIN)[0] > _WIDE

    def data(self) -> dict[str, Any]:
        """The argument of `draw` in canvas.js."""
        if self.force_layout:
            (width, x), (height, y) = (900.0, 0.0), (600.0, 0.0)
        else:
            width, x = self._extent("x", _SIDE_MARGIN)
            height, y = self._extent("y", _TOP_MARGIN)
            width, height = max(width, _MIN_WIDTH), max(height, _MIN_HEIGHT)
        return {
            "nodes": self.network.nodes,
            "edges": self.network.edges,
            "legend": self.legend,
            "label": self.label,
            "free": self.force_layout,
            "width": width,
            "height": height,
            "middle": {"x": x, "y": y},
            "maxHeight": min(height * _MAX_ZOOM, _MAX_HEIGHT),
            # Whether it is too large to read at once, and so can be panned and zoomed.
            "roomy": self.force_layout or self.is_wide or height > _MAX_HEIGHT,
            "largest": _MAX_ZOOM,
        }

    def _add_to_legend(self, entry: tuple[str, str, str]) -> None:
        if entry not in self.legend:
            self.legend = [*self.legend, entry]

    def _extent(self, axis: str, margin: int) -> tuple[float, float]:
        """The length and the middle of what the nodes take up."""
        places = [node[axis] for node in self.network.nodes]
        return max(places) - min(places) + 2 * margin, (max(places) + min(places)) / 2


def truncate(name: str, max_width: int = LABEL_WIDTH) -> str:
    """The name on one line, cut with an ellipsis if it is wider than `max_width` cells."""
    name = " ".join(name.split())
    if 0 <= width(name) <= max_width:
        return name
    return f"{clip(name, 0, max_width - 1).rstrip()}…"
