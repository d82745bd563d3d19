"""The graph as an object of NetworkX or of PyTorch Geometric."""

from collections.abc import Iterator
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

from firmgraph.domain.firms import Firm
from firmgraph.domain.labels import CollaborationType
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.errors import InputError
from firmgraph.graph import network
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.network import Edge
from firmgraph.graph.store import Row, Store

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import HeteroData

    from firmgraph.models.text.encoder import Encoder

NODE_TYPE = "firm"
PREDICTED_PREFIX = "predicted_"


class _Layer(NamedTuple):
    """The known or the predicted links of one relation."""

    name: str
    relation: Relation
    edges: list[Edge]

    @property
    def is_predicted(self) -> bool:
        return self.name != self.relation


class Network(NamedTuple):
    as_of: str
    firms: list[Row]
    layers: list[_Layer]

    @classmethod
    def read(cls, store: Store, as_of: str, predicted: bool | str) -> "Network":
        """`predicted` is a model's name, or True for each relation's default model."""
        day = parse_as_of(as_of)
        if predicted and day != parse_as_of("today"):
            raise InputError("Predictions are made from today's graph, so go with no other date.")
        layers = [_Layer(r.value, r, network.known_links(store, r, day)) for r in Relation]
        for relation in PREDICTED_RELATIONS if predicted else ():
            model = predicted if isinstance(predicted, str) else relation.default_model
            edges = network.predicted_links(store, relation, model)
            layers.append(_Layer(PREDICTED_PREFIX + relation, relation, edges))
        if predicted and not any(layer.edges for layer in layers if layer.is_predicted):
            raise InputError("No such predictions are stored; run `firmgraph predict` first.")
        firms = network.firms(store)
        ids = {firm["id"] for firm in firms}
        return cls(day, firms, [x._replace(edges=list(_directed(x, ids))) for x in layers])

    def to_networkx(self) -> "nx.MultiDiGraph":
        import networkx as nx

        graph = nx.MultiDiGraph(as_of=self.as_of)
        graph.add_nodes_from((firm["id"], firm) for firm in self.firms)
        for layer in self.layers:
            kind = {"relation": layer.name, "predicted": layer.is_predicted}
            graph.add_edges_from((a, b, fields | kind) for a, b, fields in layer.edges)
        return graph

    def to_pyg(self, encoder: "Encoder | None") -> "HeteroData":
        import torch
        from torch_geometric.data import HeteroData

        firms = list(map(Firm.from_fields, self.firms))
        position = {firm.id: index for index, firm in enumerate(firms)}
        data = HeteroData()
        nodes = data[NODE_TYPE]
        nodes.num_nodes = len(firms)
        for field in ("id", "name", "industry", "country"):
            nodes[field] = [getattr(firm, field) for firm in firms]
        if encoder:
            nodes.x = torch.tensor(encoder.firm_vectors(firms))
        for layer in self.layers:
            links = data[NODE_TYPE, layer.name, NODE_TYPE]
            ends = [(position[a], position[b]) for a, b, _ in layer.edges]
            links.edge_index = torch.tensor(ends, dtype=torch.long).reshape(-1, 2).T.contiguous()
            for name in ("probability",) if layer.is_predicted else layer.relation.quantities:
                links[name] = torch.tensor([_number(f.get(name)) for _, _, f in layer.edges])
            if layer.relation.spec.typed:
                codes = {kind.value: code for code, kind in enumerate(CollaborationType)}
                kinds = [codes.get(fields.get("type", ""), -1) for _, _, fields in layer.edges]
                links.kind = torch.tensor(kinds, dtype=torch.long)
        return data


def _directed(layer: _Layer, ids: set[str]) -> Iterator[Edge]:
    """The layer's edges among these firms. One that has no direction goes both ways."""
    for a, b, fields in layer.edges:
        if a in ids and b in ids:
            yield a, b, fields
            if layer.relation.symmetric and a != b:
                yield b, a, _turned(fields)


def _turned(fields: Row) -> Row:
    """An edge's fields, for the same link from its other end."""
    names = {"rank_a": "rank_b", "rank_b": "rank_a"}
    turned = {names.get(name, name): value for name, value in fields.items()}
    return turned | {"direction": "backward"} if fields.get("direction") == "forward" else turned


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) else nan
