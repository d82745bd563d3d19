"""Commands on what has changed, and on which leads have come true."""

from typing import Any

import click

from firmgraph.cli.context import open_graph, output_format, show
from firmgraph.cli.options import RELATIONS, common_options, holdings_options
from firmgraph.domain.changes import CAME_TRUE, TRACK_RECORD_GROUPINGS
from firmgraph.domain.relations import Relation
from firmgraph.runtime.progress import log


@click.command()
@holdings_options(required=False)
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
@holdings_options(required=False)
@click.option("--by", type=click.Choice(TRACK_RECORD_GROUPINGS), default="model")
@click.option("--model", help="Only this model's leads.")
@click.option("--relation", type=RELATIONS)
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
