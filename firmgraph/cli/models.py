"""Commands that train and run a model."""

from typing import TYPE_CHECKING, Any

import click

from firmgraph.cli.context import open_graph, show
from firmgraph.cli.options import (
    RELATIONS,
    common_options,
    encoding_option,
    graph_llm_from_options,
    graph_llm_options,
    job_options,
    k_option,
    model_options,
    where_option,
)
from firmgraph.domain.models import TRAINED_MODELS, GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_ROLES, Role

if TYPE_CHECKING:
    from firmgraph.api import JobMethods


@click.command()
@click.option(
    "--model",
    help=f"{', '.join(TRAINED_MODELS)}. Default: ranker, and typed where it can.",
)
@graph_llm_options
@click.option("--decisions", is_flag=True, help="Also learn from accepted and rejected candidates.")
@job_options
@common_options
def train(
    runner: "JobMethods[Any]",
    model: str | None,
    backbone: str | None,
    steps: int | None,
    decisions: bool,
) -> Any:
    """Learn from the known links and annotated pairs."""
    graph_llm = graph_llm_from_options(model == GraphLLM.name, backbone, steps)
    return runner.train(graph_llm or model, decisions=decisions)


@click.command()
@click.argument("firms", metavar="[FIRM]...", nargs=-1)
@click.option(
    "--role",
    type=click.Choice([role.value for role in PREDICTED_ROLES]),
    default=Role.SUPPLIER.value,
    help="What the candidates would be to the firm.",
)
@click.option("--describe", metavar="TEXT", help="The profile of a firm that is not in the graph.")
@k_option
@where_option
@click.option("--skip-unknown", is_flag=True, help="Warn of a name that is no firm's, and go on.")
@model_options
@common_options
def partners(firms: tuple[str, ...], **options: Any) -> None:
    """Rank new suppliers, customers, competitors or partners, with reasons.

    A firm is given by id or name. Its known links are left out.
    """
    show(open_graph().partners(firms, **options))


@click.command()
@k_option
@where_option
@model_options
@job_options
@common_options
def predict(
    runner: "JobMethods[Any]", k: int, where: tuple[str, ...], model: str | ZeroShot | None
) -> Any:
    """Write every firm's best candidates into the graph."""
    return runner.predict(model, k, where=where)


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
@job_options
@common_options
def score(
    runner: "JobMethods[Any]",
    pairs: str,
    relation: str | None,
    model: str | ZeroShot | None,
    encoding: str | None,
) -> Any:
    """Judge the pairs in a file with the columns firm_a and firm_b."""
    return runner.score(pairs, relation, model=model, encoding=encoding)


@click.command()
@common_options
def industries() -> None:
    """Predict the industry of each firm that has none, with graph-llm."""
    show(open_graph().industries())


COMMANDS = [train, partners, predict, score, industries]
