"""Commands that train, run and measure a model."""

import click

from firmgraph.cli.context import (
    common_options,
    encoding_option,
    k_option,
    model_option,
    open_graph,
    output_format,
    show,
)
from firmgraph.domain import Relation, Role

RELATIONS = click.Choice([relation.value for relation in Relation])


@click.command()
@model_option
@common_options
def train(model: str) -> None:
    """Learn from the known supply and competitor links."""
    show(open_graph().train(model))


@click.command()
@click.argument("firms", metavar="[FIRM]...", nargs=-1)
@click.option(
    "--role",
    type=click.Choice([role.value for role in Role]),
    default=Role.SUPPLIER.value,
    help="What the candidates would be to the firm.",
)
@click.option("--describe", metavar="TEXT", help="The profile of a firm that is not in the graph.")
@k_option
@model_option
@common_options
def partners(firms: tuple[str, ...], role: str, describe: str | None, k: int, model: str) -> None:
    """Rank new suppliers, customers or competitors, with reasons.

    A firm is given by id or name. Its known links are left out.
    """
    show(open_graph().partners(firms, role, k, describe=describe, model=model))


@click.command()
@k_option
@model_option
@common_options
def predict(k: int, model: str) -> None:
    """Write every firm's best candidates into the graph."""
    show(open_graph().predict(model, k))


@click.command()
@click.argument("pairs")
@click.option(
    "--relation",
    type=RELATIONS,
    default=Relation.SUPPLY.value,
    help="supply asks whether firm_a supplies firm_b.",
)
@model_option
@encoding_option
@common_options
def score(pairs: str, relation: str, model: str, encoding: str | None) -> None:
    """Judge the pairs in a file with the columns firm_a and firm_b."""
    show(open_graph().score(pairs, relation, model=model, encoding=encoding))


@click.command()
@click.argument("relation", type=RELATIONS)
@click.option("--splits", default=1, help="How many tenths of the firms to hold out in turn.")
@click.option("--keep-names", is_flag=True, help="Do not mask firm names in the profiles.")
@common_options
def benchmark(relation: str, splits: int, keep_names: bool) -> None:
    """Measure every model on held-out firms, beside the baselines."""
    from firmgraph.evaluation.leaderboard import leaderboard

    results = open_graph().benchmark(relation, splits=splits, keep_names=keep_names)
    show(leaderboard(results) if output_format() == "table" else results)


COMMANDS = [train, partners, predict, score, benchmark]
