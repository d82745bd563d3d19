"""The command that writes one page on a firm or a portfolio."""

from pathlib import Path
from typing import Any

import click

from firmgraph.cli.context import open_graph
from firmgraph.cli.options import (
    as_of_option,
    common_options,
    holdings_options,
    tiers_option,
    where_option,
)
from firmgraph.runtime.progress import log


@click.command()
@holdings_options(required=True)
@click.option("--output", "path", metavar="FILE", default="brief.html", type=Path)
@click.option("--title", help="Default: the firm's name, or the portfolio's file name.")
@tiers_option
@click.option("--by", metavar="COLUMN", default="country", help="A second way to group exposure.")
@click.option("--product", help="Keep exposure's first tier to the links that have it.")
@where_option
@click.option("--since", metavar="DATE|IMPORT", help="Default: the latest refresh, or a year ago.")
@as_of_option
@common_options
def brief(**options: Any) -> None:
    """Write one offline page on a firm or portfolio: picture, exposure, changes and leads."""
    open_graph().brief(**options)
    log.info("Wrote %s.", options["path"])
