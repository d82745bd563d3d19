"""What a running command has at hand: its shared options, the graph and the output."""

import gc
from typing import TYPE_CHECKING

import click

import firmgraph
from firmgraph.runtime.batching import infrequent_gc
from firmgraph.runtime.progress import log

if TYPE_CHECKING:
    import pandas as pd

    from firmgraph.api import Graph


def save_option(context: click.Context, option: click.Parameter, value: str | None) -> None:
    """Save a shared option's value for `shared_option`, wherever on the line it was given."""
    if value is not None:
        context.meta[f"firmgraph.{option.name}"] = value


def shared_option(name: str) -> str | None:
    """The value given for `--workspace`, `--format` or `--ray`, if any."""
    value: str | None = click.get_current_context().meta.get(f"firmgraph.{name}")
    return value


def output_format() -> str:
    return shared_option("format") or "table"


@infrequent_gc()
def open_graph(workspace: str | None = None) -> "Graph":
    """Connect to the graph, which is closed when the command ends."""
    graph = firmgraph.connect(workspace or shared_option("workspace"), ray=shared_option("ray"))
    # The modules just imported live until exit, and each collection would spend 0.1 s on them.
    gc.freeze()
    return click.get_current_context().with_resource(graph)


def show(table: "pd.DataFrame") -> None:
    """Print a table in the format that `--format` asks for."""
    from firmgraph.cli import output

    output.show(table, output_format())


def warn_if_stale(graph: "Graph", model: str) -> None:
    """Say so if the model's stored predictions predate the latest change, or are filtered."""
    from firmgraph.api import describe_predictions

    if notice := describe_predictions(graph.runs(), model):
        log.warning("%s", notice)
