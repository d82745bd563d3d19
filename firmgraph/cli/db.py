"""Commands for the private Neo4j server."""

import click

from firmgraph.cli.context import open_graph, output_format, show
from firmgraph.cli.options import common_options
from firmgraph.runtime.progress import log


@click.group()
@common_options
def db() -> None:
    """Start, stop or find the private Neo4j. Other commands start it when needed."""


@db.command()
@common_options
def start() -> None:
    """Start the server, unless it is running."""
    open_graph().start_server()
    _show_status()


@db.command()
@common_options
def stop() -> None:
    """Stop the server. The data stays."""
    open_graph().stop_server()
    log.info("The private Neo4j is stopped.")


@db.command()
@common_options
def status() -> None:
    """Say whether the server is running, and how to connect to it."""
    _show_status()


def _show_status() -> None:
    import pandas as pd

    server_status = open_graph().server_status()
    if output_format() != "table":
        show(pd.DataFrame([server_status]))
        return
    for name, value in server_status.items():
        if value is not None:
            click.echo(f"{name.replace('_', ' '):15}{value}")
    if server_status["state"] == "stopped":
        log.info("`firmgraph db start` starts it.")
