"""The public Python API. The command line and the explorer reach the graph only through it."""

from firmgraph.analysis.coverage import COVERAGE_COLUMNS, UNKNOWN, describe_coverage
from firmgraph.api.graph import Graph
from firmgraph.api.job_methods import JobMethods
from firmgraph.api.staleness import describe_predictions, describe_staleness
from firmgraph.graph.named_queries import NamedQuery
from firmgraph.ingest.report import Report

__all__ = [
    "COVERAGE_COLUMNS",
    "UNKNOWN",
    "Graph",
    "JobMethods",
    "NamedQuery",
    "Report",
    "describe_coverage",
    "describe_predictions",
    "describe_staleness",
]
