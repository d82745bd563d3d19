"""Commands for watch lists."""

from typing import Any

import click

from firmgraph.cli.context import open_graph, output_format, show
from firmgraph.cli.options import as_of_option, common_options, encoding_option, holdings_options
from firmgraph.domain.watch import DEFAULT_OWNERSHIP, DEFAULT_PATHS, DEFAULT_TIERS, Status
from firmgraph.runtime.progress import log

# A table is for reading. CSV and JSON have every column.
NEAR_COLUMNS = ["match", "list", "name", "entry", "entry_country", "reason"]

lists_option = click.option(
    "--list", "lists", metavar="NAME", multiple=True, help="Only this list. May be repeated."
)
matches_argument = click.argument("matches", metavar="MATCH...", nargs=-1, required=True)
note_option = click.option("--note", default="", help="Why.")


@click.group()
@common_options
def watch() -> None:
    """Mark the firms of a list, such as a sanctions list, and find the paths to them."""


@watch.command()
@click.argument("name")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--replace", is_flag=True, help="Renew the list of that name. Decisions stay.")
@click.option("--name-column", metavar="HEADER", help="The column of names.")
@encoding_option
@common_options
def add(name: str, files: tuple[str, ...], **options: Any) -> None:
    """Load files as the list NAME. Its entries do not become firms."""
    added = open_graph().watch.add(name, *files, **options)
    if notes := added["notes"][0]:
        log.warning("%s", notes)
    show(added.drop(columns="notes") if output_format() == "table" else added)


@watch.command("list")
@common_options
def list_() -> None:
    """List the watch lists."""
    show(open_graph().watch.lists())


@watch.command()
@click.argument("name")
@common_options
def remove(name: str) -> None:
    """Remove a list and its marks."""
    open_graph().watch.remove(name)
    log.info("Removed the watch list %s.", name)


@watch.command()
@lists_option
@click.option("--status", type=click.Choice([status.value for status in Status]))
@common_options
def matches(lists: tuple[str, ...], status: str | None) -> None:
    """List the graph's firms that are marked, or nearly match an entry."""
    table = open_graph().watch.matches(lists, status)
    show(table[["status", *NEAR_COLUMNS]] if output_format() == "table" else table)


@watch.command()
@holdings_options(required=True)
@click.option("--tiers", default=DEFAULT_TIERS, help="The most links of supply in a path.")
@click.option("--ownership", default=DEFAULT_OWNERSHIP, help="The most links of ownership in one.")
@click.option("--paths", default=DEFAULT_PATHS, help="The most from one holding to one firm.")
@lists_option
@as_of_option
@common_options
def check(**options: Any) -> None:
    """Show each path to a marked firm, and the near matches that need a look."""
    found = open_graph().watch.check(**options)
    for sentence in found.summary:
        log.info("%s", sentence)
    for sentence in found.warnings:
        log.warning("%s", sentence)
    if output_format() != "table":
        show(found.table.assign(as_of=found.as_of))
        return
    for title, table, columns in (
        ("Paths to marked firms", found.paths, ["list", "entry", "evidence", "path"]),
        ("Near matches", found.near, [*NEAR_COLUMNS, "path"]),
    ):
        click.echo(f"\n{title}{': none found' * table.empty}")
        if len(table):
            brief = (
                table["evidence"].fillna("").str.replace(r"(?s)^(.{39}).{2,}", r"\1…", regex=True)
            )
            show(table.assign(evidence=brief)[columns])


@watch.command()
@matches_argument
@note_option
@common_options
def confirm(matches: tuple[str, ...], note: str) -> None:
    """Say that the firm is the list's entry, which marks it."""
    open_graph().watch.decide(*matches, confirm=True, note=note)
    log.info("Confirmed: %d.", len(matches))


@watch.command()
@matches_argument
@note_option
@common_options
def dismiss(matches: tuple[str, ...], note: str) -> None:
    """Say that the firm is not the list's entry."""
    open_graph().watch.decide(*matches, confirm=False, note=note)
    log.info("Dismissed: %d.", len(matches))


@watch.command()
@matches_argument
@common_options
def reopen(matches: tuple[str, ...]) -> None:
    """Take back a confirmation or a dismissal."""
    open_graph().watch.decide(*matches, confirm=None)
    log.info("Reopened: %d.", len(matches))
