"""Commands that analyse dependence on suppliers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from firmgraph.cli.context import common_options, open_graph, output_format, show, warn_if_stale
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.runtime.progress import log

if TYPE_CHECKING:
    import pandas as pd

    from firmgraph.api import Graph

predicted_option = click.option(
    "--predicted",
    is_flag=True,
    help="Also follow the ranker's links of 10% and up, marked as such.",
)
as_of_option = click.option("--as-of", metavar="DATE", default="today", help="Links in force then.")


@click.command()
@click.argument("firms", metavar="[FIRM]...", nargs=-1)
@click.option("--portfolio", metavar="FILE", help="A fund's holdings, or a list of firms.")
@click.option("--weight-column", metavar="HEADER", help="The portfolio's column of weights.")
@click.option("--tiers", default=2, help="How many links away to look.")
@click.option("--by", type=click.Choice(["firm", "country", "industry"]), default="firm")
@click.option("--downstream", is_flag=True, help="Who is hit if these firms fail.")
@predicted_option
@as_of_option
@common_options
def exposure(firms: tuple[str, ...], portfolio: str | None, **options: Any) -> None:
    """Show whom firms depend on, tier by tier, and how much of that is unknown."""
    if bool(firms) == bool(portfolio):
        raise InputError("Give either firms or --portfolio.")
    holdings = Path(portfolio) if portfolio else firms
    _show_with_coverage(_graph_for(options).exposure(holdings, **options))


@click.command()
@click.argument("firm")
@click.option("-k", default=DEFAULT_K, help="How many.")
@click.option("--product", help="Only firms that a link shows to sell it.")
@predicted_option
@as_of_option
@common_options
def alternatives(firm: str, **options: Any) -> None:
    """List likely substitutes for a supplier."""
    _show_with_coverage(_graph_for(options).alternatives(firm, **options))


def _graph_for(options: dict[str, Any]) -> "Graph":
    """The graph, after a warning if the predicted links that are to be followed are stale."""
    graph = open_graph()
    if options["predicted"]:
        warn_if_stale(graph, Relation.SUPPLY.default_model)
    return graph


def _show_with_coverage(table: "pd.DataFrame") -> None:
    """Log the coverage as a sentence, and print the table. CSV and JSON keep its columns too."""
    from firmgraph.api import COVERAGE_COLUMNS, describe_coverage

    log.info("%s", describe_coverage(table))
    show(table.drop(columns=COVERAGE_COLUMNS) if output_format() == "table" else table)


COMMANDS = [exposure, alternatives]
