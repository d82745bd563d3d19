"""The options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import click

from firmgraph.cli.context import open_graph, output_format, save_option, shared_option, show
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.firms import TypedText
from firmgraph.domain.models import LANGUAGES, MODEL_NAMES, MODES, GraphLLM, ZeroShot
from firmgraph.domain.relations import PREDICTED_RELATIONS
from firmgraph.errors import InputError

Command = TypeVar("Command", bound=Callable[..., Any])
RELATIONS = click.Choice([relation.value for relation in PREDICTED_RELATIONS])


workspace_option = click.option(
    "--workspace",
    metavar="NAME",
    help="A separate private store, with its own models.",
    expose_value=False,
    callback=save_option,
)
format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "json"]),
    help="How results are printed.  [default: table]",
    expose_value=False,
    callback=save_option,
)
ray_option = click.option(
    "--ray",
    metavar="ADDRESS",
    help="Embed and score on this Ray cluster.",
    expose_value=False,
    callback=save_option,
)
k_option = click.option("-k", default=DEFAULT_K, help="Candidates for each firm and role.")
where_option = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Only candidates that meet it, such as 'country!=China' or 'revenue>1000'. Repeatable.",
)
llm_option = click.option(
    "--llm", is_flag=True, help="Have the configured language model summarise and judge reports."
)
encoding_option = click.option("--encoding", metavar="NAME", help="Such as shift_jis or cp1250.")
as_of_option = click.option("--as-of", metavar="DATE", default="today", help="Links in force then.")
tiers_option = click.option("--tiers", default=2, help="How many links away to look.")


def holdings_options(required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add firms and `--portfolio`, passed as one `firms`. With neither, that is None."""

    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        @click.argument("firms", metavar="[FIRM]...", nargs=-1)
        @click.option("--portfolio", metavar="FILE", help="A fund's holdings, or a list of firms.")
        @click.option("--weight-column", metavar="HEADER", help="Its column of weights.")
        @wraps(command)
        def with_holdings(firms: tuple[str, ...], portfolio: str | None, **options: Any) -> None:
            if (firms and portfolio) or (required and not (firms or portfolio)):
                raise InputError("Give either firms or --portfolio.")
            typed = tuple(map(TypedText, firms))
            command(firms=Path(portfolio) if portfolio else typed or None, **options)

        return with_holdings

    return add_options


def common_options(command: Command) -> Command:
    """Add `--workspace` and `--format` to a command."""
    return workspace_option(format_option(command))


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--model` and the zero-shot options, passed as one `model`: a name or a `ZeroShot`."""

    @click.option(
        "--model",
        help=f"{', '.join(MODEL_NAMES)}. Default: ranker, or typed for partners.",
    )
    @click.option(
        "--mode",
        type=click.Choice(MODES),
        help="zero-shot: read probabilities, or have it write JSON.",
    )
    @click.option(
        "--language", type=click.Choice(LANGUAGES), help="zero-shot: of prompt and profiles."
    )
    @click.option(
        "--reasons", is_flag=True, help="zero-shot: have it write a reason for each pair."
    )
    @wraps(command)
    def with_model(
        model: str | None, mode: str | None, language: str | None, reasons: bool, **options: Any
    ) -> None:
        if model == ZeroShot.name:
            zero_shot = ZeroShot(mode or ZeroShot.mode, language or ZeroShot.language, reasons)
            command(model=zero_shot, **options)
        elif mode or language or reasons:
            raise InputError("--mode, --language and --reasons are for --model zero-shot.")
        else:
            command(model=model, **options)

    return with_model


def graph_llm_options(command: Command) -> Command:
    backbone = click.option(
        "--backbone", metavar="NAME", help="graph-llm: a causal model on Hugging Face, or a folder."
    )
    steps = click.option("--steps", type=int, help="graph-llm: how long Stage II trains.")
    return backbone(steps(command))


def graph_llm_from_options(
    is_selected: bool, backbone: str | None, steps: int | None
) -> GraphLLM | None:
    """The graph-language model's settings, or None if `--model` did not select it."""
    if is_selected:
        return GraphLLM(backbone, steps)
    if backbone or steps is not None:
        raise InputError("--backbone and --steps are for --model graph-llm.")
    return None


def job_options(command: Callable[..., Any]) -> Callable[..., None]:
    """Add `--ray` to `queue_option`."""
    return ray_option(queue_option(command))


def queue_option(command: Callable[..., Any]) -> Callable[..., None]:
    """Add `--queue`, and print what the command returns.

    The command is passed `runner`: the graph, which runs a job at once, or else its queue.
    """

    @click.option("--queue", is_flag=True, help="Leave it to a worker, and print the job's id.")
    @wraps(command)
    def with_runner(queue: bool, **options: Any) -> None:
        graph = open_graph()
        if not queue:
            show(command(runner=graph, **options))
        elif shared_option("ray"):
            raise InputError("A queued job runs where its worker says; give --ray to the worker.")
        else:
            job = command(runner=graph.queue, **options)
            if output_format() == "table":
                click.echo(job)
            else:
                show(graph.queue.jobs().query("job == @job", local_dict={"job": job}))

    return with_runner
