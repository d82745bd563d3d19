"""Commands that train and run a model."""

import click

from firmgraph.cli.context import (
    common_options,
    encoding_option,
    k_option,
    model_options,
    open_graph,
    show,
)
from firmgraph.domain import Relation, Role, ZeroShot

RELATIONS = click.Choice([relation.value for relation in Relation])


@click.command()
@click.option(
    "--model", help="ranker, typed, sage or gat. Default: ranker, and typed where it can."
)
@common_options
def train(model: str | None) -> None:
    """Learn from the known links and annotated pairs."""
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
@model_options
@common_options
def partners(
    firms: tuple[str, ...], role: str, describe: str | None, k: int, model: str | ZeroShot | None
) -> None:
    """Rank new suppliers, customers, competitors or partners, with reasons.

    A firm is given by id or name. Its known links are left out.
    """
    show(open_graph().partners(firms, role, k, describe=describe, model=model))


@click.command()
@k_option
@model_options
@common_options
def predict(k: int, model: str | ZeroShot | None) -> None:
    """Write every firm's best candidates into the graph."""
    show(open_graph().predict(model, k))


@click.command()
@click.argument("pairs")
@click.option(
    "--relation",
    type=RELATIONS,
    help="supply asks whether firm_a supplies firm_b. "
    "Default: supply, or collaboration for typed and zero-shot.",
)
@model_options
@encoding_option
@common_options
def score(
    pairs: str, relation: str | None, model: str | ZeroShot | None, encoding: str | None
) -> None:
    """Judge the pairs in a file with the columns firm_a and firm_b."""
    show(open_graph().score(pairs, relation, model=model, encoding=encoding))


COMMANDS = [train, partners, predict, score]
