"""Commands that measure models."""

from itertools import product
from typing import TYPE_CHECKING, Any

import click

import firmgraph
from firmgraph.cli.context import (
    common_options,
    format_option,
    graph_llm,
    graph_llm_options,
    job_options,
    output_format,
    show,
)
from firmgraph.cli.models import RELATIONS
from firmgraph.domain.models import LANGUAGES, MODES, GraphLLM, ZeroShot
from firmgraph.errors import InputError

if TYPE_CHECKING:
    from firmgraph.api import JobMethods


@click.command()
@click.argument("relation", type=RELATIONS)
@click.option(
    "--splits",
    type=int,
    help="How many of ten folds to hold out in turn. Default: 1, or 10 for collaboration.",
)
@click.option("--keep-names", is_flag=True, help="Do not mask firm names.")
@click.option(
    "--model",
    type=click.Choice([ZeroShot.name, GraphLLM.name]),
    multiple=True,
    help="Measure this language model too.",
)
@graph_llm_options
@click.option("--ablations", is_flag=True, help="graph-llm: also with parts taken away.")
@click.option("--mode", type=click.Choice(MODES), multiple=True, help="zero-shot: may be repeated.")
@click.option(
    "--language", type=click.Choice(LANGUAGES), multiple=True, help="zero-shot: may be repeated."
)
@click.option(
    "--limit", type=int, help="Measure only this many held-out firms, or collaboration pairs."
)
@click.option(
    "--save", metavar="DIR", help="collaboration: write each model's prediction file here."
)
@job_options
@common_options
def benchmark(
    work: "JobMethods[Any]",
    relation: str,
    splits: int | None,
    keep_names: bool,
    model: tuple[str, ...],
    backbone: str | None,
    steps: int | None,
    ablations: bool,
    mode: tuple[str, ...],
    language: tuple[str, ...],
    limit: int | None,
    save: str | None,
) -> Any:
    """Measure every model on held-out firms, beside the baselines."""
    from firmgraph.api.leaderboard import leaderboard

    prompted = ZeroShot.name in model
    if (mode or language) and not prompted:
        raise InputError("--mode and --language are for --model zero-shot.")
    ways = product(mode or [ZeroShot.mode], language or [ZeroShot.language]) if prompted else ()
    results = work.benchmark(
        relation,
        splits=splits,
        keep_names=keep_names,
        zero_shot=[ZeroShot(*way) for way in ways],
        graph_llm=graph_llm(GraphLLM.name in model, backbone, steps),
        ablations=ablations,
        limit=limit,
        save=save,
    )
    as_it_is = isinstance(results, str) or output_format() != "table"
    return results if as_it_is else leaderboard(results)


@click.command()
@click.argument("predictions", metavar="PREDICTIONS...", nargs=-1, required=True)
@click.option(
    "--gold", metavar="CSV", help="The gold pairs. One with no prediction counts as wrong."
)
@click.option("--against", metavar="FILE", help="The same pairs in another language or order.")
@format_option
def evaluate(predictions: tuple[str, ...], gold: str | None, against: str | None) -> None:
    """Compute FirmCORe's metrics from prediction files, with no database."""
    results = firmgraph.evaluate(*predictions, gold=gold, against=against)
    if output_format() == "table":
        # Four decimals, as the paper's percentages have two.
        cells = results.drop(columns="file").set_index("model").astype(object)
        shown = cells.map(lambda v: f"{v:.4f}" if isinstance(v, float) else v, na_action="ignore")
        results = shown.T.rename_axis("metric").reset_index()
    show(results)


COMMANDS = [benchmark, evaluate]
