"""The `firmgraph` command: its subcommands, its messages and its exit status."""

import sys
from functools import partial

import click

from firmgraph.cli import (
    analysis,
    changes,
    corrections,
    data,
    db,
    explore,
    gold,
    jobs,
    measure,
    models,
    sources,
)
from firmgraph.cli.brief import brief
from firmgraph.cli.doctor import doctor
from firmgraph.cli.options import common_options
from firmgraph.cli.watch import watch
from firmgraph.runtime.console import run_program


@click.group(
    commands=[
        *explore.COMMANDS,
        *data.COMMANDS,
        *sources.COMMANDS,
        *corrections.COMMANDS,
        *models.COMMANDS,
        *analysis.COMMANDS,
        *changes.COMMANDS,
        watch,
        brief,
        *measure.COMMANDS,
        *jobs.COMMANDS,
        gold.gold,
        db.db,
        doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@common_options
@click.version_option(package_name="firmgraph")
def firmgraph() -> None:
    """Find out how firms relate: who supplies whom, who competes, and who should work together.

    Start with `firmgraph demo`, or with `ingest`, `train`, `predict` and `ui` on your own files.
    """


def main() -> None:
    # Results are UTF-8 whatever the locale, so that a Chinese name never stops a command.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    run_program(partial(firmgraph, prog_name="firmgraph"))
