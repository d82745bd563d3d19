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
PALETTE = ("#2f6fde", "#12835d", "#c9551f", "#8553c9", "#9a6b00", "#b83280", "#0e7490")
COLOURS: dict[str, str] = {role.value: colour for role, colour in zip(Role, cycle(PALETTE))}
_FILING_LEGEND = ("Read from a filing", GREY, "dotted")


@dataclass
class Picture:
    """The nodes, edges and legend that canvas.js draws."""

    label: str
    # The text, colour and line style of each entry.
    legend: list[tuple[str, str, str]]
    # Whether a force-directed layout places the nodes, instead of their own x and y.
    force_layout: bool = False
    network: Network = field(default_factory=lambda: Network(directed=True))

    def add_node(self, id_: str, label: str, colour: str, kind: str, **attributes: Any) -> None:
        """Add a node. A click on it passes its `pick` attribute to the `on_pick` callback."""
        shape = "text" if kind in ("heading", "more") else "box"
        self.network.add_node(id_, label or " ", shape, colour, kind=kind, **attributes)

    def add_edge(
        self, start: str, end: str, colour: str, read_from: str | None = None, **attributes: Any
    ) -> None:
        """Add an edge. One that was read from a filing is dotted, which the legend then says."""
        if read_from in FILING_SOURCES:
            attributes |= {"dashes": [1, 6], "width": 2.5}
            if _FILING_LEGEND not in self.legend:
                self.legend = [*self.legend, _FILING_LEGEND]
        index = len(self.network.edges)
        self.network.add_edge(start, end, id=f"edge {index}", color=colour, **attributes)

    def data(self) -> dict[str, Any]:
        """The argument of `draw` in canvas.js."""
        nodes = self.network.nodes
        xs = [node.get("x", 0) for node in nodes]
        ys = [node.get("y", 0) for node in nodes]
        x_span = max(xs) - min(xs)
        y_span = max(ys) - min(ys)
        canvas_width = 900 if self.force_layout else max(x_span + 200, 900)
        canvas_height = 600 if self.force_layout else max(y_span + 70, 260)
        return {
            "nodes": nodes,
            "edges": self.network.edges,
            "legend": self.legend,
            "label": self.label,
            "free": self.force_layout,
            "width": canvas_width,
            "height": canvas_height,
            # Whether it is too large to read at once, and so can be panned and zoomed.
            "roomy": self.force_layout or canvas_width > 1_000,
            # The highest zoom level when the picture is fitted to the page.
            "largest": 1.2,
        }


def truncate(name: str, max_width: int = LABEL_WIDTH) -> str:
    """The name on one line, cut with an ellipsis if it is wider than `max_width` cells."""
    name = " ".join(name.split())
    if 0 <= width(name) <= max_width:
        return name
    return f"{clip(name, 0, max_width - 1).rstrip()}…"
