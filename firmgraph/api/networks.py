"""The part of the public API that hands the graph to other libraries."""

from typing import TYPE_CHECKING

from firmgraph import settings
from firmgraph.export.networks import Network
from firmgraph.graph.store import Store

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import HeteroData


class NetworkMethods:
    _store: Store

    def to_networkx(
        self, *, as_of: str = "today", predicted: bool | str = False
    ) -> "nx.MultiDiGraph":
        """The firms, by id, and the known links that hold on a date, with their attributes.

        `predicted` adds the default models' predictions, or a named model's, under relations of
        their own, such as `predicted_supply`. Some attributes are lists, which GraphML cannot hold;
        `export` writes a GraphML file.

        >>> networkx.pagerank(graph.to_networkx(as_of="2020"))
        """
        return Network.read(self._store, str(as_of), predicted).to_networkx()

    def to_pyg(
        self, *, as_of: str = "today", predicted: bool | str = False, embeddings: bool = False
    ) -> "HeteroData":
        """The same for PyTorch Geometric, with an edge type for each relation.

        With `embeddings`, each firm's text is embedded as its features, `x`.

        >>> graph.to_pyg(embeddings=True)["firm", "supply", "firm"].edge_index
        """
        from firmgraph.models.text.encoder import Encoder

        cache = self._store.workspace.subfolder("cache")
        encoder = Encoder(settings.encoder_name(), cache) if embeddings else None
        return Network.read(self._store, str(as_of), predicted).to_pyg(encoder)
