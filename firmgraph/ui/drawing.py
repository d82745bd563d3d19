"""A neighbourhood as a picture: suppliers left, customers right, competitors above, partners below.

A firm with two roles is drawn twice, so that every edge can be read without following it.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st
from pyvis.network import Network
from wcwidth import clip, width

from firmgraph.domain import Firm
from firmgraph.ui.text import kind_of, percent

ROW = 34
WIDTH = 1140
LABEL_COLUMNS = 24
SMALLEST_HEIGHT = 260
CENTRE = "centre"
KEY = "neighbourhood"


class Side(NamedTuple):
    colour: str
    # Suppliers and customers stand in one column at x; the others in two, at ±x, going up or down.
    x: int
    direction: int = 0
    arrows: str = ""


SIDES = {
    "supplier": Side("#2f6fde", -470, arrows="from"),
    "customer": Side("#18956b", 470, arrows="to"),
    "competitor": Side("#d9622b", 118, direction=-1),
    "partner": Side("#8e5bd0", 118, direction=1),
}


def draw_neighbourhood(
    firm: Firm, links: pd.DataFrame, known: int, predicted: int, on_click: Callable[[str], None]
) -> None:
    network = build_network(firm, links, known, predicted)
    ys = [node["y"] for node in network.nodes]
    data = {
        "nodes": network.nodes,
        "edges": network.edges,
        "width": WIDTH,
        "height": max(max(ys) - min(ys) + 2 * ROW, SMALLEST_HEIGHT),
        "label": f"The neighbourhood of {firm.name}",
    }
    # Streamlit wants a component registered by each server that shows it.
    component = st.components.v2.component(KEY, **_sources())
    component(key=KEY, data=data, on_firm_change=lambda: on_click(st.session_state[KEY].firm))


def build_network(firm: Firm, links: pd.DataFrame, known: int, predicted: int) -> Network:
    """`links` is the result of the named query `neighbourhood`."""
    network = Network(directed=True)
    network.add_node(CENTRE, _shortened(firm.name), "box", "#475569", x=0, y=0, kind=CENTRE)
    for role, side in SIDES.items():
        of_role = links[links["role"] == role].drop_duplicates("neighbour")
        is_known = of_role["status"] == "known"
        drawn = pd.concat([of_role[is_known].head(known), of_role[~is_known].head(predicted)])
        if drawn.empty:
            continue
        places = _places(side, len(drawn))
        for link, (x, y) in zip(drawn.fillna("").to_dict("records"), places, strict=True):
            _add_link(network, side, link, kind_of(link, firm.name), x, y)
        count = int(is_known.sum())
        counted = f"{known} of {count:,}" if count > known else f"{count}"
        last = max(places, key=lambda place: place[1] * (side.direction or -1))[1]
        network.add_node(
            f"heading {role}",
            f"{role.title()}s · {counted} known",
            "text",
            side.colour,
            x=0 if side.direction else side.x,
            y=last + ROW * (side.direction or -1),
            kind="heading",
        )
    return network


def _places(side: Side, count: int) -> list[tuple[int, int]]:
    if not side.direction:
        return [(side.x, (2 * i + 1 - count) * ROW // 2) for i in range(count)]
    return [(side.x * (i % 2 * 2 - 1), side.direction * ROW * (i // 2 + 4)) for i in range(count)]


def _add_link(
    network: Network, side: Side, link: dict[Any, Any], kind: str, x: int, y: int
) -> None:
    node, name = f"{link['role']} {link['neighbour']}", link["name"]
    label, title, weight = _shortened(name), f"{name}\nKnown {link['role']}", 1.2
    if link["status"] == "predicted":
        chance = percent(link["probability"])
        label = f"{_shortened(name, LABEL_COLUMNS - 4)}  {chance}"
        title = f"{name}\nPredicted {link['role']}, {chance}\n{link['reason']}"
        weight = 1 + 3 * link["probability"]
    shared = {"title": f"{title}\n{kind}".strip(), "kind": link["status"]}
    network.add_node(node, label, "box", side.colour, x=x, y=y, firm=link["neighbour"], **shared)
    network.add_edge(
        CENTRE,
        node,
        color=side.colour,
        width=weight,
        arrows=side.arrows,
        dashes=link["status"] == "predicted",
        upright=bool(side.direction),
        **shared,
    )


def _shortened(name: str, columns: int = LABEL_COLUMNS) -> str:
    name = " ".join(name.split())
    return name if width(name) <= columns else f"{clip(name, 0, columns - 1).rstrip()}…"


@cache
def _sources() -> dict[str, Any]:
    """pyvis's own page needs a CDN and reports no clicks, so only its library is used."""
    library, own = files("pyvis") / "lib" / "vis-9.1.2", files("firmgraph.ui")
    return {
        "html": """<div class="canvas" role="img"></div>
            <div class="legend"><i></i> known <i class="predicted"></i> predicted, with its
            probability <span>Hover for the reasons, click to go to a firm</span></div>""",
        "css": (own / "drawing.css").read_text("utf-8"),
        "js": "\n".join(
            file.read_text("utf-8") for file in (library / "vis-network.min.js", own / "drawing.js")
        ),
    }
