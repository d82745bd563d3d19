"""The pairs that a user wants scored."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from firmgraph.domain.kinds import Kind
from firmgraph.domain.relations import Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.graph.store import Store
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.options import Options
from firmgraph.ingest.reading import Source
from firmgraph.ingest.records import Parser
from firmgraph.names.directory import Directory
from firmgraph.names.lookup import find_pair
from firmgraph.tables.reader import Table, read_tables

MAX_PAIRS = 200_000
REJECTIONS_SHOWN = 5


def read_pairs(
    source: Source, relation: Relation, store: Store, encoding: str | None
) -> list[tuple[str, ...]]:
    """The two firms' ids for each row. One bad row fails all, so that scores line up with rows."""
    accepted = [layouts.COMPETITORS, layouts.PROFILE_PAIRS]
    if not relation.symmetric:
        accepted.append(layouts.SUPPLY)

    def fitting(header: list[str]) -> list[Layout]:
        return [layout for layout in accepted if layout.fits(header)]

    source = source if isinstance(source, pd.DataFrame) else Path(source)
    tables = read_tables(
        source, lambda header: bool(fitting(header)), "firm_a and firm_b", encoding
    )
    if sum(table.size for table in tables) > MAX_PAIRS:
        raise InputError(f"{tables[0].name} has more than {MAX_PAIRS:,} pairs; split it.")
    pairs = []
    for table in tables:
        pairs += _resolve_pairs(store, table, fitting(table.header)[0])
    return pairs


def _resolve_pairs(store: Store, table: Table, layout: Layout) -> list[tuple[str, ...]]:
    by_profile = layout is layouts.PROFILE_PAIRS
    directory = Directory(facts.read_firms(store)) if by_profile else facts.read_directory(store)
    # Only the firms are read, as a plain link, so that no other column can reject a row.
    firm_columns = {
        field: names for field, names in layout.columns.items() if field.split(".")[0] in ("a", "b")
    }
    firms_only = replace(layout, kind=Kind.of(Relation.COMPETITOR), columns=firm_columns)
    pairs = []
    causes: dict[int, str] = {}
    for record in Parser(table, firms_only, Options()).records(causes.__setitem__):
        try:
            pairs.append(find_pair(directory, record.ends, by_profile))
        except ValueError as error:
            causes[record.row] = str(error)
    if causes:
        shown = [f"row {row}: {cause}" for row, cause in causes.items()][:REJECTIONS_SHOWN]
        if more := len(causes) - len(shown):
            shown.append(f"and {more:,} more")
        raise InputError(f"Nothing was scored, because of {table.name}, {'; '.join(shown)}.")
    return pairs
