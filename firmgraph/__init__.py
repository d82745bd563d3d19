"""Find out how firms relate: who supplies whom, who competes, and who should work together.

import firmgraph

graph = firmgraph.connect()
graph.ingest("my-data/")
graph.train()
graph.partners("Apple", role="supplier")
"""

import os
from typing import TYPE_CHECKING

from firmgraph.domain.models import GraphLLM, ZeroShot
from firmgraph.errors import (
    FirmgraphError,
    InputError,
    JobError,
    ModelError,
    QueryError,
    SourceError,
    StoreError,
)

if TYPE_CHECKING:
    import pandas as pd

    from firmgraph.api import Graph
    from firmgraph.evaluation.collaboration.prediction_files import File

__all__ = [
    "FirmgraphError",
    "GraphLLM",
    "InputError",
    "JobError",
    "ModelError",
    "QueryError",
    "SourceError",
    "StoreError",
    "ZeroShot",
    "connect",
    "doctor",
    "evaluate",
]

# By default torch's threads spin while they wait, which makes them several times slower as soon as
# another program needs a core. It reads this when it is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def connect(workspace: str | None = None, *, ray: str | None = None) -> "Graph":
    """Open the graph of the named private workspace.

    With no name, it is the graph at NEO4J_URI if that is set, or else the workspace `default`.
    With `ray`, embedding and scoring run on the Ray cluster at that address.
    """
    # Imported here, as are all heavy modules, so that `--help` stays quick.
    from firmgraph.api import Graph
    from firmgraph.settings import Workspace

    return Graph(Workspace.choose(workspace), ray)


def doctor(workspace: str | None = None) -> "pd.DataFrame":
    """Check the device, the models, the endpoint, the disks and Neo4j, and change nothing.

    Each row has a `check`, its `status` (ok, warning or problem), what was `found`, and `advice`.
    """
    from firmgraph.checks.report import report

    return report(workspace)


def evaluate(
    *files: "File", gold: "File | None" = None, against: "File | None" = None
) -> "pd.DataFrame":
    """FirmCORe's metrics, one row for each prediction file. No database is used."""
    from firmgraph.evaluation.collaboration import prediction_files

    return prediction_files.evaluate(files, gold, against)
