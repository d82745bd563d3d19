"""Commands that measure models."""

from itertools import product
from typing import TYPE_CHECKING, Any

import click

import firmgraph
from firmgraph.cli.context import open_graph, output_format, show
from firmgraph.cli.options import (
    RELATIONS,
    common_options,
    format_option,
    graph_llm_from_options,
    graph_llm_options,
    job_options,
)
from firmgraph.domain.models import LANGUAGES, MODES, RERANKER, GraphLLM, ZeroShot
from firmgraph.domain.relations import Relation
from firmgraph.domain.requests import (
    DEFAULT_SECTORS,
    HOLD_OUTS,
    INDUSTRY_PASSES,
    benchmarked_models,
)
from firmgraph.errors import InputError
from firmgraph.runtime.progress import log

if TYPE_CHECKING:
    from firmgraph.api import JobMethods

RULES = "rules"
LANGUAGE_MODELS = (ZeroShot.name, GraphLLM.name)


@click.command()
@click.argument("relation", type=RELATIONS)
@click.option(
    "--splits",
    type=int,
    help="How many of ten folds to hold out in turn. Default: 1, or 10 for collaboration. "
    f"Or how many sectors to make: {DEFAULT_SECTORS}.",
)
@click.option(
    "--hold-out",
    type=click.Choice(HOLD_OUTS),
    default=HOLD_OUTS[0],
    help="Random firms, or each group of similar industries in turn.",
)
@click.option("--until", metavar="DATE", help="Train as of this day, and forecast added links.")
@click.option(
    "--through", metavar="DATE", help="The forecast's last day. Default: half a year later."
)
@click.option("--links", type=int, help="Train on a sample of only this many links.")
@click.option(
    "--industry",
    type=click.Choice(INDUSTRY_PASSES),
    default=INDUSTRY_PASSES[0],
    help="Measure with the firms' industries, without them, or both.",
)
@click.option("--keep-names", is_flag=True, help="Do not mask firm names.")
@click.option(
    "--model",
    type=click.Choice([*benchmarked_models(Relation.SUPPLY), RULES, RERANKER, *LANGUAGE_MODELS]),
    multiple=True,
    help="Measure only these beside the rules; a language model is added. May be repeated.",
)
@click.option(
    "--predictions", metavar="FILE", multiple=True, help="Measure someone else's scores too."
)
@click.option("--export-split", metavar="DIR", help="Only write what --predictions are made from.")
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
    runner: "JobMethods[Any]",
    relation: str,
    model: tuple[str, ...],
    backbone: str | None,
    steps: int | None,
    mode: tuple[str, ...],
    language: tuple[str, ...],
    **options: Any,
) -> Any:
    """Measure models on held-out links, beside simple rules."""
    from firmgraph.api.leaderboard import leaderboard

    zero_shot = []
    if ZeroShot.name in model:
        variants = product(mode or [ZeroShot.mode], language or [ZeroShot.language])
        zero_shot = [ZeroShot(*variant) for variant in variants]
    elif mode or language:
        raise InputError("--mode and --language are for --model zero-shot.")
    chosen = [name for name in model if name not in LANGUAGE_MODELS]
    results = runner.benchmark(
        relation,
        models=[name for name in chosen if name != RULES] if chosen else None,
        zero_shot=zero_shot,
        graph_llm=graph_llm_from_options(GraphLLM.name in model, backbone, steps),
        **options,
    )
    is_job_id = isinstance(results, str)
    if is_job_id or options["export_split"] or output_format() != "table":
        return results
    return leaderboard(results)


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
        formatted = cells.map(
            lambda value: f"{value:.4f}" if isinstance(value, float) else value, na_action="ignore"
        )
        results = formatted.T.rename_axis("metric").reset_index()
    show(results)


@click.command()
@click.argument("run", required=False)
@click.option("--against", metavar="RUN", help="Compare with this run, and name what differs.")
@common_options
def runs(run: str | None, against: str | None) -> None:
    """List the published runs, or print a benchmark's results."""
    if against and not run:
        raise InputError("Name the run to compare; `firmgraph runs` lists them.")
    graph = open_graph()
    if not run:
        show(graph.runs())
    elif not against:
        show(graph.results(run))
    else:
        table = graph.compare_runs(run, against)
        for line in table.attrs["differences"] or ["Both runs have the same settings and data."]:
            log.info("%s", line)
        show(table)


COMMANDS = [benchmark, runs, evaluate]
