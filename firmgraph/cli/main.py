"""The `firmgraph` command: its subcommands, its messages and its exit status."""

import gc
import logging
import sys
import traceback

import click

from firmgraph.cli import analysis, data, db, explore, gold, jobs, measure, models
from firmgraph.cli.context import common_options
from firmgraph.errors import FirmgraphError
from firmgraph.progress import log


@click.group(
    commands=[
        *explore.COMMANDS,
        *data.COMMANDS,
        *models.COMMANDS,
        *analysis.COMMANDS,
        *measure.COMMANDS,
        *jobs.COMMANDS,
        gold.gold,
        db.db,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@common_options
@click.version_option(package_name="firmgraph")
def firmgraph() -> None:
    """Find out how firms relate: who supplies whom, who competes, and who should work together.

    Start with `firmgraph demo`, or with `ingest`, `train`, `predict` and `ui` on your own files.
    """


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from firmgraph.cli.output import printable

        tqdm.write(printable(record.getMessage()), sys.stderr)
        if record.exc_info:
            traceback.print_exception(record.exc_info[1])


def main() -> None:
    # Results are UTF-8 whatever the locale, so that a Chinese name never stops a command.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    log.addHandler(_Messages())
    log.setLevel(logging.INFO)
    log.propagate = False
    # The driver reports each retry, with its own details. A failure still ends in our sentence.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    try:
        firmgraph(prog_name="firmgraph")
    except (FirmgraphError, OSError) as error:
        cause = str(error)
    # The failed work may hold a progress bar, which would be drawn again under the message.
    gc.collect()
    log.error("Error: %s", cause)
    sys.exit(1)
