"""What every command shares: the options that work before or after its name, and the graph."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

import firmgraph
from firmgraph.domain import DEFAULT_K, DEFAULT_MODEL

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
model_option = click.option("--model", default=DEFAULT_MODEL, help="ranker, sage or gat.")
k_option = click.option("-k", default=DEFAULT_K, help="Candidates for each firm and role.")
encoding_option = click.option("--encoding", metavar="NAME", help="Such as shift_jis or cp1250.")


def common_options(command: Command) -> Command:
    return workspace_option(format_option(command))


def chosen(option: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"firmgraph.{option}")
    return value


def output_format() -> str:
    return chosen("format") or "table"


def open_graph(workspace: str | None = None) -> "Graph":
    graph = firmgraph.connect(workspace or chosen("workspace"))
    return click.get_current_context().with_resource(graph)


def show(table: "pd.DataFrame") -> None:
    from firmgraph.cli import output

    output.show(table, output_format())
