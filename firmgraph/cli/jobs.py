"""Commands of the queue."""

import click

from firmgraph.cli.context import open_graph, show
from firmgraph.cli.options import common_options, ray_option, workspace_option
from firmgraph.runtime.console import until_stopped
from firmgraph.runtime.progress import log


@click.command()
@click.option("--drain", is_flag=True, help="Stop once no job is queued or running.")
@ray_option
@workspace_option
def worker(drain: bool) -> None:
    """Run queued jobs, and keep their models loaded.

    A job that is interrupted goes on, with this worker or another.
    """
    with until_stopped():
        open_graph().queue.work(drain)


@click.command()
@common_options
def jobs() -> None:
    """List the queued, running and ended jobs, and why each one waits."""
    show(open_graph().queue.jobs())


@click.command()
@click.argument("job")
@common_options
def wait(job: str) -> None:
    """Wait for a job, and print its result."""
    show(open_graph().queue.wait(job))


@click.command()
@click.argument("job")
@workspace_option
def cancel(job: str) -> None:
    """Cancel a queued or running job."""
    open_graph().queue.cancel(job)
    log.info("Job %s is cancelled.", job)


COMMANDS = [worker, jobs, wait, cancel]
