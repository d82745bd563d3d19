"""Find out how firms relate: who supplies whom, and who competes.

import firmgraph

graph = firmgraph.connect()
graph.ingest("my-data/")
graph.train()
graph.partners("Apple", role="supplier")
"""

from typing import TYPE_CHECKING

from firmgraph.errors import FirmgraphError, InputError, ModelError, QueryError, StoreError

if TYPE_CHECKING:
    from firmgraph.api import Graph

__all__ = ["FirmgraphError", "InputError", "ModelError", "QueryError", "StoreError", "connect"]


def connect(workspace: str | None = None) -> "Graph":
    """The named private workspace. With no name: NEO4J_URI if set, else the workspace `default`."""
    # Imported here, as are all heavy modules, so that `--help` stays quick.
    from firmgraph.api import Graph
    from firmgraph.settings import Workspace

    return Graph(Workspace.choose(workspace))
