"""Commands that load and read the graph."""

import json
from typing import Any

import click

from firmgraph.cli.context import open_graph, output_format, show, warn_if_stale
from firmgraph.cli.options import common_options, encoding_option, llm_option
from firmgraph.domain.kinds import Kind
from firmgraph.errors import InputError
from firmgraph.runtime.progress import log
from firmgraph.settings import QUERY_ROWS, QUERY_SECONDS
from firmgraph.tables.conventions import CONVENTION_CHOICES


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--kind",
    type=click.Choice([kind.value for kind in Kind]),
    help="What the files hold, where their columns and names do not say.",
)
@click.option(
    "--map",
    "mappings",
    metavar="FIELD=COLUMN",
    multiple=True,
    help="Which column holds a field, as in supplier=Lieferant. May be repeated.",
)
@click.option("--suppliers-of", metavar="FIRM", help="The files list this firm's suppliers.")
@click.option("--customers-of", metavar="FIRM", help="The files list this firm's customers.")
@encoding_option
@click.option(
    "--dates", type=click.Choice(CONVENTION_CHOICES["dates"]), help="Is 03/04/2024 in April?"
)
@click.option("--shares", type=click.Choice(CONVENTION_CHOICES["shares"]), help="Is 0.5 a half?")
@click.option(
    "--decimal", type=click.Choice(CONVENTION_CHOICES["decimal"]), help="Is 1,250 over a thousand?"
)
@click.option(
    "--replaces",
    metavar="EARLIER",
    help="An import's id or file name. Its links end if the new file lacks them.",
)
@click.option("--as-of", metavar="DATE", help="The day from which it replaces. Default: today.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--rejected", metavar="DIR", help="Where rejected rows go. Default: the workspace.")
@common_options
def ingest(paths: tuple[str, ...], mappings: tuple[str, ...], **options: Any) -> None:
    """Load firms, links and annotated pairs from files or folders."""
    if not all("=" in mapping for mapping in mappings):
        raise InputError("--map takes FIELD=COLUMN, as in supplier=Lieferant.")
    columns = dict(mapping.split("=", 1) for mapping in mappings)
    report = open_graph().ingest(*paths, columns=columns, **options)
    files = report.files
    if output_format() != "table":
        show(files)
    else:
        # A table has the notes and the rejected rows' file as messages.
        ended = ["ended"] if files["ended"].notna().any() else []
        counts = ["file", "kind", *report.count_columns, *ended]
        show(files[[*counts, "encoding", "import", "layout", "names"]])
        if options["dry_run"] and len(report.ended):
            click.echo("\nLinks that would end:")
            show(report.ended.drop(columns="file"))
    if files["to_review"].any() and not options["dry_run"]:
        log.info("Some firms may be ones that the graph already has; see `firmgraph review`.")
    accepted_rows = files[["added", "updated", "unchanged"]].sum(axis=1)
    rejected_files = files["file"][(accepted_rows == 0) & (files["rejected"] > 0)].tolist()
    if rejected_files:
        raise InputError(f"Every row of {', '.join(rejected_files)} was rejected.")


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--as",
    "form",
    type=click.Choice(["csv", "xlsx", "jsonl", "parquet"]),
    default="csv",
    help="The tables' format.",
)
@common_options
def export(folder: str, form: str) -> None:
    """Write everything into an empty folder, in files that `ingest` reads back."""
    show(open_graph().export(folder, form))


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--firm", help="Whose report it is, where its cover and name do not say.")
@encoding_option
@llm_option
@common_options
def reports(paths: tuple[str, ...], firm: str | None, encoding: str | None, llm: bool) -> None:
    """Describe firms from annual reports, and offer the links they name for review."""
    show(open_graph().read_reports(*paths, firm=firm, encoding=encoding, llm=llm))


@click.command()
@common_options
def imports() -> None:
    """List the loaded files and the corrections."""
    table = open_graph().imports()
    replacing = ["replaces", "as_of"] if table["replaces"].notna().any() else []
    show(table[[*table.loc[:, :"loaded"], *replacing]] if output_format() == "table" else table)


@click.command()
@click.argument("import_id", metavar="IMPORT")
@common_options
def undo(import_id: str) -> None:
    """Take back one loaded file or correction, by the id that `imports` shows."""
    log.info("Import %s is undone: %s", import_id, open_graph().undo(import_id))


@click.command()
@click.argument("text", metavar="[NAME|CYPHER]", required=False)
@click.argument("parameters", metavar="[KEY=TEXT|KEY:=JSON]...", nargs=-1)
@click.option("--timeout", default=QUERY_SECONDS, help="Seconds after which the query is stopped.")
@click.option("--max-rows", default=QUERY_ROWS, help="A longer result is refused.")
@common_options
def query(text: str | None, parameters: tuple[str, ...], timeout: float, max_rows: int) -> None:
    """Run a named query or read-only Cypher. Alone, list the named queries.

    \b
    firmgraph query tier_suppliers firm=Apple tiers=3
    firmgraph query 'MATCH (f:Firm {country: $c}) RETURN f.name LIMIT $n' c=Japan n:=5
    """
    graph = open_graph()
    if text is None:
        show(graph.named_queries())
    else:
        parsed = dict(map(_parse_parameter, parameters))
        table = graph.query(text, parsed, timeout=timeout, max_rows=max_rows)
        # The query's own column cannot speak for predictions that are missing.
        if "stale" in table:
            warn_if_stale(graph, str(parsed.get("model", "default")))
        show(table)


def _parse_parameter(argument: str) -> tuple[str, Any]:
    """The name and value in `KEY=TEXT` or `KEY:=JSON`."""
    name, equals, value = argument.partition("=")
    if not equals:
        raise InputError(f"A parameter is KEY=TEXT or KEY:=JSON, not {argument!r}.")
    if not name.endswith(":"):
        return name, value
    name = name.removesuffix(":")
    try:
        return name, json.loads(value)
    except ValueError:
        raise InputError(f"{value!r} is not JSON; for text, write {name}=TEXT.") from None


COMMANDS = [ingest, export, reports, imports, undo, query]
