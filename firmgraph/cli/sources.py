"""The command that brings firms and links from public sources."""

from typing import TYPE_CHECKING, Any

import click

from firmgraph.cli.options import common_options, llm_option, queue_option
from firmgraph.domain.requests import ACCEPT_ABOVE, SOURCE_OPTIONS

if TYPE_CHECKING:
    from firmgraph.api import JobMethods


@click.command()
@click.argument("source", type=click.Choice(list(SOURCE_OPTIONS)))
@click.argument("firms", metavar="[FIRM]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="listed: also add every other listed firm.")
@click.option(
    "--country", multiple=True, help="listed: also add the firms of this country. May be repeated."
)
@click.option(
    "--industry",
    multiple=True,
    help="listed: also add the firms of this industry. sec: read the filers of this SIC code.",
)
@click.option("--follow", default=0, metavar="N", help="sec: go on to the filers that those name.")
@click.option(
    "--accept-above",
    default=ACCEPT_ABOVE,
    help="sec: links of at least this confidence are added, and the others wait for review.",
)
@click.option("--identity", help="sec: your name and e-mail address, which SEC requires.")
@llm_option
@queue_option
@common_options
def fetch(runner: "JobMethods[Any]", source: str, firms: tuple[str, ...], **options: Any) -> Any:
    """Fill in the graph's firms from a public source. Your own values are never overwritten.

    \b
    listed  Profiles, countries and industries of listed firms. No name is sent.
    sec     Annual reports, and the links that they name. SEC sees which filers you ask for.
    gleif   Legal names, countries and parents. Your firms' names are sent to GLEIF.
    """
    return runner.fetch(source, firms, **options)


COMMANDS = [fetch]
