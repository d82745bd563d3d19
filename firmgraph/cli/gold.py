"""Commands that make gold: labels for firms, pairs to vote on, and ballots."""

import click

from firmgraph.cli.context import open_graph, show
from firmgraph.cli.options import common_options
from firmgraph.domain.models import LANGUAGES

language_option = click.option(
    "--language", type=click.Choice(LANGUAGES), default="en", help="Of the profiles."
)


@click.group()
@common_options
def gold() -> None:
    """Mine pairs and turn blind votes on them into gold labels."""


@gold.command()
@common_options
def extract() -> None:
    """Have the LLM list what each firm supplies and demands."""
    show(open_graph().gold.extract())


@gold.command()
@common_options
def translate() -> None:
    """Have the LLM put Chinese-only profiles into English."""
    show(open_graph().gold.translate())


@gold.command()
@click.option("--per-stratum", default=750, help="New pairs in each of the four strata.")
@click.option("--seed", default=0, help="Fixes which pairs are drawn, and their order.")
@common_options
def mine(per_stratum: int, seed: int) -> None:
    """Pick pairs to vote on, from the obvious to the hard."""
    show(open_graph().gold.mine(per_stratum, seed))


@gold.command()
@click.argument("voter")
@click.option("--limit", default=100, help="The most pairs to list.")
@language_option
@click.option("--tie-breaks", is_flag=True, help="Only the pairs on which two voters differ.")
@common_options
def ballot(voter: str, limit: int, language: str, tie_breaks: bool) -> None:
    """List the pairs that await a voter. Fill them in as CSV, then `ingest` the file."""
    show(open_graph().gold.ballot(voter, limit, language, tie_breaks=tie_breaks))


@gold.command()
@click.argument("voter")
@language_option
@common_options
def votes(voter: str, language: str) -> None:
    """List a voter's own votes. To correct some, change them as CSV, then `ingest` the file."""
    show(open_graph().gold.votes(voter, language=language))


@gold.command()
@common_options
def agreement() -> None:
    """Count gold, open and tied pairs, and measure how well voters agree."""
    show(open_graph().gold.agreement())
