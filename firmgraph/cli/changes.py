"""Commands on what has changed, and on which leads have come true."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from firmgraph.cli.context import common_options, open_graph, output_format, show
from firmgraph.domain.changes import CAME_TRUE, TRACK_RECORD_GROUPINGS
from firmgraph.domain.relations import PREDICTED_RELATIONS, Relation
from firmgraph.errors import InputError
from firmgraph.runtime.progress import log


def _optional_holdings(command: Callable[..., None]) -> Callable[..., None]:
    """Add firms and `--portfolio`, passed as one `firms`. It is None for the whole graph."""

    @click.argument("firms", metavar="[FIRM]...", nargs=-1)
    @click.option("--portfolio", metavar="FILE", help="A fund's holdings, or a list of firms.")
    @click.option("--weight-column", metavar="HEADER", help="The portfolio's column of weights.")
    @wraps(command)
    def with_holdings(firms: tuple[str, ...], portfolio: str | None, **options: Any) -> None:
        if firms and portfolio:
            raise InputError("Give either firms or --portfolio.")
        command(firms=Path(portfolio) if portfolio else firms or None, **options)

    return with_holdings


@click.command()
@_optional_holdings
@click.option("--since", metavar="DATE|IMPORT", help="A date, or an import's id or file name.")
@click.option("--until", metavar="DATE|IMPORT", help="The same. Default: today.")
@click.option("--relation", type=click.Choice([relation.value for relation in Relation]))
@click.option("--tiers", default=2, help="How many supply links away from the firms to look.")
@click.option("--downstream", is_flag=True, help="Follow customers, and not suppliers.")
@common_options
def changes(**options: Any) -> None:
    """List the links that began, ended or moved. By default, in the latest refresh."""
    table = open_graph().changes(**options)
    log.info("%s", table.attrs["summary"])
    if output_format() != "table":
        show(table)
    elif len(table):
        from firmgraph.api import readable_changes

        show(readable_changes(table))


@click.command("track-record")
@_optional_holdings
@click.option("--by", type=click.Choice(TRACK_RECORD_GROUPINGS), default="model")
@click.option("--model", help="Only this model's leads.")
@click.option("--relation", type=click.Choice([r.value for r in PREDICTED_RELATIONS]))
@click.option(
    "--list",
    "listed",
    type=click.Choice(["true", "all"]),
    help="List the leads that came true, or all of them, in place of the counts.",
)
@common_options
def track_record(by: str, listed: str | None, **options: Any) -> None:
    """Show how many of the leads that `predict` made have come true."""
    from firmgraph.api import readable_leads

    graph = open_graph()
    table = graph.lead_history(**options) if listed else graph.track_record(by=by, **options)
    if table.empty:
        log.info("No such lead has been made yet; `firmgraph predict` makes them.")
    if listed == "true":
        table = table[table["outcome"] == CAME_TRUE]
    show(readable_leads(table) if listed and output_format() == "table" else table)


COMMANDS = [changes, track_record]
