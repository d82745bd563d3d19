"""The command that checks this computer and the settings."""

import shutil
import textwrap

import click

import firmgraph
from firmgraph.cli.context import output_format, shared_option, show
from firmgraph.cli.options import common_options
from firmgraph.errors import FirmgraphError
from firmgraph.runtime.console import printable


@click.command()
@common_options
def doctor() -> None:
    """Check the device, the models, the endpoint, the disks and Neo4j, and say what to do.

    It changes, starts and downloads nothing. The exit status is 1 if it finds a problem.
    """
    table = firmgraph.doctor(shared_option("workspace"))
    if output_format() == "table":
        # Two columns of sentences would not fit side by side.
        width = table["check"].str.len().max()
        for check, status, found, advice in table.to_numpy():
            heading = f"{status:9}{check:{width}}  "
            _echo_wrapped(heading, found)
            if advice:
                _echo_wrapped(" " * len(heading), advice)
    else:
        show(table)
    if problems := table.loc[table["status"] == "problem", "check"].tolist():
        raise FirmgraphError(f"There is a problem with: {', '.join(problems)}.")


def _echo_wrapped(heading: str, text: str) -> None:
    wrapped = textwrap.fill(
        printable(text),
        shutil.get_terminal_size().columns,
        initial_indent=heading,
        subsequent_indent=" " * len(heading),
        break_long_words=False,
        break_on_hyphens=False,
    )
    click.echo(wrapped)
