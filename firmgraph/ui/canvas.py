"""A picture of firms and links: on a page, or as one file that needs no network."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from html import escape
from importlib.resources import files
from itertools import cycle
from typing import Any

import streamlit as st
from pyvis.network import Network
from wcwidth import clip, width

from firmgraph.domain.relations import Role

LABEL_COLUMNS = 21
GREY = "#64748b"
PALETTE = ("#2f6fde", "#12835d", "#c9551f", "#8553c9", "#9a6b00", "#b83280", "#0e7490")
COLOURS: dict[str, str] = {role.value: colour for role, colour in zip(Role, cycle(PALETTE))}
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none';
  script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<style>body {{ --st-text-color: #1f2937; --st-background-color: #fff; --st-font: sans-serif;
--st-secondary-background-color: #f1f5f9; --st-border-color: #cbd5e1; font-family: sans-serif;
margin: 2rem }} {css}</style><h1>{title}</h1>{html}<script>{library}</script>
<script>{script}
draw(document.querySelector(".canvas"), {data}, () => {{}});</script></html>"""
_COMPONENT = """
export default ({ data, parentElement, setTriggerValue }) => {
  draw(parentElement.querySelector(".canvas"), data, (picked) => setTriggerValue("pick", picked));
};"""


@dataclass
class Picture:
    label: str
    # What each line means: its words, colour and style.
    legend: list[tuple[str, str, str]]
    # Placed by forces, and not by each node's x and y.
    free: bool = False
    network: Network = field(default_factory=lambda: Network(directed=True))

    def node(self, id_: str, label: str, colour: str, kind: str, **more: Any) -> None:
        """What `pick` holds comes back when the node is clicked."""
        shape = "text" if kind in ("heading", "more") else "box"
        self.network.add_node(id_, label or " ", shape, colour, kind=kind, **more)

    def edge(self, start: str, end: str, colour: str, **more: Any) -> None:
        place = len(self.network.edges)
        self.network.add_edge(start, end, id=f"edge {place}", color=colour, **more)

    def data(self) -> dict[str, Any]:
        nodes = self.network.nodes
        spans = [
            max(values) - min(values) for values in ([n.get(a, 0) for n in nodes] for a in "xy")
        ]
        wide, high = (
            (900, 600) if self.free else (max(spans[0] + 200, 900), max(spans[1] + 70, 260))
        )
        return {
            **{"nodes": nodes, "edges": self.network.edges, "legend": self.legend},
            **{"label": self.label, "free": self.free, "width": wide, "height": high},
            **{"roomy": self.free or wide > 1_000, "largest": 1.2},
        }


def show(
    picture: Picture, key: str, on_pick: Callable[[Mapping[str, Any]], None] = lambda _: None
) -> None:
    # Streamlit wants a component registered by each server that shows it.
    component = st.components.v2.component("canvas", **_component())
    component(
        key=key, data=picture.data(), on_pick_change=lambda: on_pick(st.session_state[key].pick)
    )


def as_html(picture: Picture) -> str:
    # No text in the data can then end the script.
    data = json.dumps(picture.data()).replace("<", "\\u003c")
    return _PAGE.format(title=escape(picture.label), data=data, **_sources())


def shortened(name: str, columns: int = LABEL_COLUMNS) -> str:
    name = " ".join(name.split())
    return name if 0 <= width(name) <= columns else f"{clip(name, 0, columns - 1).rstrip()}…"


@cache
def _component() -> dict[str, Any]:
    parts = _sources()
    script = "\n".join([parts["library"], parts["script"], _COMPONENT])
    return {"html": parts["html"], "css": parts["css"], "js": script}


@cache
def _sources() -> dict[str, str]:
    """pyvis's own page needs a CDN and reports no clicks, so only its library is used."""
    library, own = files("pyvis") / "lib" / "vis-9.1.2", files("firmgraph.ui")
    return {
        "html": '<div class="canvas" role="img"></div><div class="legend"></div>',
        "css": (own / "canvas.css").read_text("utf-8"),
        "library": (library / "vis-network.min.js").read_text("utf-8"),
        "script": (own / "canvas.js").read_text("utf-8"),
    }
