"""Commands that answer reviews and correct facts."""

import click

from firmgraph.cli.context import open_graph, show
from firmgraph.cli.options import common_options
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.errors import InputError
from firmgraph.runtime.progress import log

relation_option = click.option(
    "--relation",
    type=click.Choice([relation.value for relation in Relation]),
    default=Relation.SUPPLY.value,
    help="The link's relation. It runs from supplier to customer, or from owner to subsidiary.",
)


@click.command()
@click.argument("reviews", metavar="[REVIEW]...", nargs=-1)
@click.option("--accept/--reject", default=None, help="The answer to the given reviews.")
@click.option("--all", "every", is_flag=True, help="Answer every review that is listed.")
@click.option(
    "--above",
    type=float,
    metavar="CONFIDENCE",
    help="List, or with --accept answer, only the links of at least this confidence, from 0 to 1.",
)
@click.option(
    "--kind",
    type=click.Choice([MATCH, *(relation.value for relation in Relation)]),
    help="List only reviews of this kind.",
)
@click.option("--file", help="List only the reviews that this file raised.")
@click.option("--scan", is_flag=True, help="First look for duplicates among the stored firms.")
@click.option("--answered", is_flag=True, help="List the past answers, which can be changed.")
@click.option("--note", default="", help="Kept with the answer.")
@common_options
def review(
    reviews: tuple[str, ...],
    accept: bool | None,
    every: bool,
    above: float | None,
    kind: str | None,
    file: str | None,
    scan: bool,
    answered: bool,
    note: str,
) -> None:
    """List what waits for a yes or no, or answer it."""
    if above is not None and (reviews or answered or accept is False):
        raise InputError("--above chooses the reviews to list, or to --accept.")
    every = every or bool(accept and above is not None)
    if (bool(reviews) or every) != (accept is not None) or (reviews and every):
        raise InputError("Give reviews, or --all, together with --accept or --reject.")
    if answered and (accept is not None or file):
        raise InputError("--answered only lists, by --kind. To change an answer, give its review.")
    graph = open_graph()
    if scan:
        log.info("New pairs that may be one firm: %d", graph.scan_for_duplicates())
    listed = graph.decisions() if answered else graph.reviews(above)
    for column, wanted in (("kind", kind), ("file", file)):
        listed = listed[listed[column] == wanted] if wanted else listed
    if accept is None:
        show(listed)
        return
    chosen = reviews or tuple(listed["review"])
    held = graph.decide(*chosen, accept=accept, note=note)
    log.info("%s: %d", "Accepted" if accept else "Rejected", len({*chosen} - {*held}))


@click.command()
@click.argument("reviews", metavar="[REVIEW]...", nargs=-1)
@click.option("--firm", help="List only the decisions about this firm.")
@click.option("--clear", is_flag=True, help="Forget these, and take back their merges and links.")
@click.option("--all", "every", is_flag=True, help="Clear every decision that is listed.")
@common_options
def decisions(reviews: tuple[str, ...], firm: str | None, clear: bool, every: bool) -> None:
    """List the accepted and rejected candidates and reviews, or clear them.

    REVIEW is a decision's id, from the column of that name.
    """
    if (bool(reviews) or every) != clear or (reviews and (every or firm)):
        raise InputError("Give --clear together with either ids or --all.")
    graph = open_graph()
    if clear:
        chosen = reviews or graph.decisions(firm)["review"]
        log.info("Cleared: %d", graph.clear_decisions(*chosen))
    else:
        show(graph.decisions(firm))


@click.command()
@click.argument("keep")
@click.argument("other")
@common_options
def merge(keep: str, other: str) -> None:
    """Make two firms one. KEEP keeps its id, and OTHER fills its gaps."""
    _report(open_graph().merge(keep, other))


@click.command()
@click.argument("firm")
@click.argument("other", required=False)
@click.option("--file", help="Look for OTHER only in this file, given by its name or import.")
@common_options
def split(firm: str, other: str | None, file: str | None) -> None:
    """Part a wrong match: what files call OTHER leaves FIRM. Without OTHER, list those names."""
    graph = open_graph()
    if other is None:
        show(graph.mentions(firm))
    else:
        _report(graph.split(firm, other, file))


@click.command()
@click.argument("firm")
@click.argument("other", required=False)
@relation_option
@click.option("--type", help="Remove only the collaborations of this type.")
@click.option("--direction", help="Remove only those of this direction: A2B, B2A or Bidirectional.")
@common_options
def remove(firm: str, other: str | None, relation: str, **which: str | None) -> None:
    """Remove a firm, or the link from FIRM to OTHER, whatever any file says."""
    if other is not None:
        _report(open_graph().remove_link(firm, other, relation, **which))
    elif any(which.values()):
        raise InputError("--type and --direction choose a link, so give both of its firms.")
    else:
        _report(open_graph().remove(firm))


@click.command()
@click.argument("firm")
@click.argument("other", required=False)
@click.option(
    "--set",
    "settings",
    metavar="FIELD=VALUE",
    multiple=True,
    help="A new value. FIELD= clears it. May be repeated.",
)
@relation_option
@common_options
def edit(firm: str, other: str | None, settings: tuple[str, ...], relation: str) -> None:
    """Change a firm, or add or change the link from FIRM to OTHER.

    \b
    firmgraph edit Alder --set country=Finland --set industry=
    firmgraph edit Alder Birch --set end=2024-06 --set cost_share=12%
    """
    if not all("=" in setting for setting in settings) or not (settings or other):
        raise InputError("Say what to change with --set FIELD=VALUE.")
    fields = dict(setting.split("=", 1) for setting in settings)
    graph = open_graph()
    if other is None:
        _report(graph.edit(firm, **fields))
    elif taken := fields.keys() & {"firm_a", "firm_b", "relation", "self"}:
        raise InputError(f"A link's {taken.pop()!r} cannot be changed.")
    else:
        _report(graph.edit_link(firm, other, relation, **fields))


def _report(import_id: str | None) -> None:
    if import_id is None:
        log.info("Nothing was changed, because the graph says that already.")
        return
    table = open_graph().imports()
    show(
        table.loc[table["import"] == import_id, ["import", "file"]].rename(columns={"file": "done"})
    )
    log.info("`firmgraph undo %s` takes it back.", import_id)


COMMANDS = [review, decisions, merge, split, remove, edit]
