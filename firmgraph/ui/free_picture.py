"""Any set of firms, placed by forces."""

from collections.abc import Iterable

from firmgraph.api import Graph
from firmgraph.domain.relations import Relation
from firmgraph.ui.canvas import COLOURS, GREY, Picture, shortened

MAX_FIRMS = 60
RELATION_COLOURS = {relation: COLOURS[relation.roles[0]] for relation in Relation}


def firms_only(
    graph: Graph, ids: Iterable[str], label: str, legend: list[tuple[str, str, str]]
) -> Picture:
    picture = Picture(label, legend, free=True)
    for firm in graph.firms(ids).head(MAX_FIRMS).to_dict("records"):
        name = str(firm["name"])
        picture.node(
            firm["id"], shortened(name), GREY, "known", title=name, pick={"firm": firm["id"]}
        )
    return picture


def with_known_links(graph: Graph, ids: Iterable[str], label: str) -> Picture:
    legend = [(relation.title(), colour, "solid") for relation, colour in RELATION_COLOURS.items()]
    picture = firms_only(graph, ids, label, legend)
    for a, b, relation in graph.links_among(picture.network.node_ids).to_numpy():
        arrows = "" if Relation(relation).symmetric else "to"
        picture.edge(a, b, RELATION_COLOURS[Relation(relation)], arrows=arrows)
    return picture
