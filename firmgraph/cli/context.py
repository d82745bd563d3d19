"""What every command shares: the options that work before or after its name, and the graph."""

import gc
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

import firmgraph
from firmgraph.domain.arguments import DEFAULT_K
from firmgraph.domain.models import LANGUAGES, MODEL_NAMES, MODES, GraphLLM, ZeroShot
from firmgraph.errors import InputError
from firmgraph.runtime.batching import infrequent_gc

if TYPE_CHECKING:
    import pandas as pd

    from firmgraph.api import Graph

Command = TypeVar("Command", bound=Callable[..., Any])


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"firmgraph.{option.name}"] = value


workspace_option = click.option(
    "--workspace",
    metavar="NAME",
    help="A separate private store, with its own models.",
    expose_value=False,
    callback=_remember,
)
format_option = click.option(
    "--format",
    type=click.Choice(["table", "csv", "json"]),
    help="How results are printed.  [default: table]",
    expose_value=False,
    callback=_remember,
)
ray_option = click.option(
    "--ray",
    metavar="ADDRESS",
    help="Embed and score on this Ray cluster.",
    expose_value=False,
    callback=_remember,
)
k_option = click.option("-k", default=DEFAULT_K, help="Candidates for each firm and role.")
encoding_option = click.option("--encoding", metavar="NAME", help="Such as shift_jis or cp1250.")


def common_options(command: Command) -> Command:
    return workspace_option(format_option(command))


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    """The command gets one `model`: a name, or how the language model is to be asked."""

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
        model: str | None, mode: str | None, language: str | None, reasons: bool, **others: Any
    ) -> None:
        if model == ZeroShot.name:
            command(
                model=ZeroShot(mode or ZeroShot.mode, language or ZeroShot.language, reasons),
                **others,
            )
        elif mode or language or reasons:
            raise InputError("--mode, --language and --reasons are for --model zero-shot.")
        else:
            command(model=model, **others)

    return with_model


def graph_llm_options(command: Command) -> Command:
    backbone = click.option(
        "--backbone", metavar="NAME", help="graph-llm: a causal model on Hugging Face, or a folder."
    )
    steps = click.option("--steps", type=int, help="graph-llm: how long Stage II trains.")
    return backbone(steps(command))


def graph_llm(wanted: bool, backbone: str | None, steps: int | None) -> GraphLLM | None:
    if not wanted and (backbone or steps is not None):
        raise InputError("--backbone and --steps are for --model graph-llm.")
    return GraphLLM(backbone, steps) if wanted else None


def job_options(command: Callable[..., Any]) -> Callable[..., None]:
    """The command gets `work`, which runs a job or queues it, and returns what that gave."""

    @click.option("--queue", is_flag=True, help="Leave it to a worker, and print the job's id.")
    @ray_option
    @wraps(command)
    def with_work(queue: bool, **others: Any) -> None:
        graph = open_graph()
        if not queue:
            show(command(work=graph, **others))
        elif chosen("ray"):
            raise InputError("A queued job runs where its worker says; give --ray to the worker.")
        else:
            job = command(work=graph.queue, **others)
            if output_format() == "table":
                click.echo(job)
            else:
                show(graph.queue.jobs().query("job == @job", local_dict={"job": job}))

    return with_work


def chosen(option: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"firmgraph.{option}")
    return value


def output_format() -> str:
    return chosen("format") or "table"


@infrequent_gc()
def open_graph(workspace: str | None = None) -> "Graph":
    graph = firmgraph.connect(workspace or chosen("workspace"), ray=chosen("ray"))
    # What was just imported stays to the end, and going through it takes a tenth of a second.
    gc.freeze()
    return click.get_current_context().with_resource(graph)


def show(table: "pd.DataFrame") -> None:
    from firmgraph.cli import output

    output.show(table, output_format())
