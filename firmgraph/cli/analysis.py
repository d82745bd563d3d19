"""Commands that analyse dependence on suppliers."""

from typing import TYPE_CHECKING, Any

import click

from firmgraph.cli.context import open_graph, output_format, show, warn_if_stale
from firmgraph.cli.options import (
    as_of_option,
    common_options,
    holdings_options,
    tiers_option,
    where_option,
)
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.relations import Relation
from firmgraph.runtime.progress import log

if TYPE_CHECKING:
    import pandas as pd

    from firmgraph.api import Graph

predicted_option = click.option(
    "--predicted",
    is_flag=True,
    help="Also follow the ranker's links of 10% and up, marked as such. Not for a past date.",
)


@click.command()
@holdings_options(required=True)
@tiers_option
@click.option(
    "--by",
    metavar="COLUMN",
    default="firm",
    help="firm, parent (the ultimate owner) or any column of the firms, such as country.",
)
@click.option("--downstream", is_flag=True, help="Who is hit if these firms fail.")
@click.option("--product", help="In the first tier, follow only the links that have it.")
@predicted_option
@as_of_option
@common_options
def exposure(**options: Any) -> None:
    """Show whom firms depend on, tier by tier, and how much of that is unknown."""
    from firmgraph.api import describe_basis, readable

    graph = open_graph()
    table = graph.exposure(**options)
    _log_scope(graph, table)
    if basis := describe_basis(table):
        log.info("%s", basis)
    show(readable(table) if output_format() == "table" else table)


@click.command()
@click.argument("firm")
@click.option("-k", default=DEFAULT_K, help="How many.")
@click.option("--product", help="Only firms that a link shows to sell it.")
@where_option
@predicted_option
@as_of_option
@common_options
def alternatives(firm: str, **options: Any) -> None:
    """List likely substitutes for a supplier."""
    from firmgraph.api import COVERAGE_COLUMNS

    graph = open_graph()
    table = graph.alternatives(firm, **options)
    _log_scope(graph, table)
    show(table.drop(columns=COVERAGE_COLUMNS) if output_format() == "table" else table)


def _log_scope(graph: "Graph", table: "pd.DataFrame") -> None:
    """Log a result's coverage, and a warning if the predicted links that it followed are stale."""
    from firmgraph.api import describe_coverage

    if table.attrs["predicted"]:
        warn_if_stale(graph, Relation.SUPPLY.default_model)
    log.info("%s", describe_coverage(table))


COMMANDS = [exposure, alternatives]
