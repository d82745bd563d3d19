"""The public Python API. The command line and the explorer reach the graph only through it."""

from firmgraph.analysis.changes_display import readable_changes
from firmgraph.analysis.coverage import COVERAGE_COLUMNS, UNKNOWN, describe_coverage
from firmgraph.analysis.track_record import summarise_leads
from firmgraph.api.graph import Graph
from firmgraph.api.job_methods import JobMethods
from firmgraph.api.staleness import describe_staleness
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
    "describe_staleness",
    "readable_changes",
    "summarise_leads",
]
