"""The public Python API. The command line and the explorer reach the graph only through it."""

from firmgraph.analysis.changes_display import readable_changes, readable_leads
from firmgraph.analysis.coverage import COVERAGE_COLUMNS, UNKNOWN, describe_coverage
from firmgraph.analysis.exposure_display import (
    PART_COLOURS,
    TierChart,
    describe_basis,
    readable,
    row_labels,
    tier_charts,
)
from firmgraph.analysis.track_record import summarise_leads
from firmgraph.api.graph import Graph
from firmgraph.api.job_methods import JobMethods
from firmgraph.api.staleness import describe_predictions, describe_staleness
from firmgraph.graph.named_queries import NamedQuery
from firmgraph.ingest.report import Report

__all__ = [
    "COVERAGE_COLUMNS",
    "PART_COLOURS",
    "UNKNOWN",
    "Graph",
    "JobMethods",
    "NamedQuery",
    "Report",
    "TierChart",
    "describe_basis",
    "describe_coverage",
    "describe_predictions",
    "describe_staleness",
    "readable",
    "readable_changes",
    "readable_leads",
    "row_labels",
    "summarise_leads",
    "tier_charts",
]
