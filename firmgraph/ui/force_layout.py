"""Pictures of any set of firms, in a force-directed layout."""

from collections.abc import Iterable

from firmgraph.api import Graph
from firmgraph.domain.relations import Relation
from firmgraph.pictures.picture import COLOURS, GREY, Picture, truncate

MAX_FIRMS = 60
RELATION_COLOURS = {relation: COLOURS[relation.roles[0]] for relation in Relation}


def picture_of_firms(
    graph: Graph, ids: Iterable[str], label: str, legend: list[tuple[str, str, str]]
) -> Picture:
    """A picture of the first `MAX_FIRMS` of these firms, with no edges yet."""
    picture = Picture(label, legend, force_layout=True)
    for firm in graph.firms(ids).head(MAX_FIRMS).to_dict("records"):
        name = str(firm["name"])
        picture.add_node(
            firm["id"], truncate(name), GREY, "known", title=name, pick={"firm": firm["id"]}
        )
    return picture


def picture_with_known_links(
    graph: Graph, ids: Iterable[str], label: str, as_of: str = "today"
) -> Picture:
    legend = [(relation.title(), colour, "solid") for relation, colour in RELATION_COLOURS.items()]
    picture = picture_of_firms(graph, ids, label, legend)
    links = graph.links_among(picture.network.node_ids, as_of)
    for firm_a, firm_b, relation, read_from in links.to_numpy():
        arrows = "" if Relation(relation).symmetric else "to"
        picture.add_edge(
            firm_a, firm_b, RELATION_COLOURS[Relation(relation)], read_from, arrows=arrows
        )
    return picture
