"""A portfolio as a picture: its suppliers on the left, and its holdings on the right."""

from collections.abc import Mapping, Sequence

import pandas as pd

from firmgraph.domain.relations import Relation, Role
from firmgraph.pictures.layout import BOX_WIDTH
from firmgraph.pictures.picture import COLOURS, GREY, Picture

ROW_HEIGHT = 36
HALF_WIDTH = 330


def holdings_picture(
    suppliers: Sequence[str],
    weights: Mapping[str, float],
    titles: Mapping[str, str],
    links: pd.DataFrame,
    marks: Mapping[str, str],
) -> Picture:
    """`links` are those of `links_among`. A holding that is a supplier too is on both sides."""
    colour = COLOURS[Role.SUPPLIER]
    legend = [("Supplier", colour, "solid"), ("Holding, with its weight", GREY, "solid")]
    picture = Picture("The portfolio's holdings and suppliers", legend)
    points = {}
    for side, firms, x in (("supplier", suppliers, -HALF_WIDTH), ("holding", weights, HALF_WIDTH)):
        for row, firm in enumerate(firms):
            y = ROW_HEIGHT * (row - len(firms) / 2)
            is_holding = side == "holding"
            points[side, firm] = (x - BOX_WIDTH / 2 if is_holding else x + BOX_WIDTH / 2, y)
            picture.add_node(
                f"{side} {firm}",
                titles[firm],
                GREY if is_holding else colour,
                "known",
                marks.get(firm),
                tag=f"{weights[firm]:.1%}" if is_holding else "",
                title=titles[firm],
                x=x,
                y=y,
                box=BOX_WIDTH,
            )
    for link in links[links["relation"] == Relation.SUPPLY].to_dict("records"):
        start, end = ("supplier", link["firm_a"]), ("holding", link["firm_b"])
        if start in points and end in points:
            ends = [points[start], points[end]]
            picture.add_edge(
                " ".join(start), " ".join(end), colour, link["read_from"], ends=ends, arrows="to"
            )
    return picture
