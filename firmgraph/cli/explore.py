"""Commands that open the explorer."""

import click

from firmgraph.cli.context import open_graph, shared_option
from firmgraph.cli.options import workspace_option
from firmgraph.errors import InputError

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), help="Default: 8501, or a free one if that is taken."
)
worker_option = click.option(
    "--no-worker", is_flag=True, help="Leave queued jobs to other workers."
)
browser_option = click.option("--no-browser", is_flag=True, help="Only print the address.")


@click.command()
@port_option
@browser_option
@worker_option
@click.option("--language-models", is_flag=True, help="Download and run those too.")
def demo(port: int | None, no_browser: bool, no_worker: bool, language_models: bool) -> None:
    """Load the sample and open the explorer, whose worker trains, predicts and benchmarks.

    It uses the workspace `demo`, never NEO4J_URI.
    """
    from firmgraph.api.demo import WORKSPACE, prepare
    from firmgraph.ui.launch import serve

    if shared_option("workspace") not in (None, WORKSPACE):
        raise InputError(f"The demo only ever uses the workspace {WORKSPACE}.")
    with open_graph(WORKSPACE) as graph:
        serve(
            WORKSPACE,
            port,
            open_browser=not no_browser,
            with_worker=not no_worker,
            demo_additions=prepare(graph, not no_worker, language_models),
        )


@click.command()
@port_option
@browser_option
@worker_option
@click.option("--host", default="127.0.0.1", help="Any other address needs a login to be set up.")
@workspace_option
def ui(host: str, port: int | None, no_browser: bool, no_worker: bool) -> None:
    """Open the explorer in a browser."""
    from firmgraph.ui.launch import serve

    # Report an unreachable store in the terminal, before any page is served.
    with open_graph() as graph:
        graph.totals()
    serve(
        shared_option("workspace"),
        port,
        open_browser=not no_browser,
        with_worker=not no_worker,
        host=host,
    )


COMMANDS = [demo, ui]
