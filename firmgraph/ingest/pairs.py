"""The pairs that a user wants scored."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from firmgraph.directory import Directory
from firmgraph.domain import Kind, Relation
from firmgraph.errors import InputError
from firmgraph.graph import facts
from firmgraph.graph.store import Store
from firmgraph.ingest import layouts
from firmgraph.ingest.loader import Source
from firmgraph.ingest.reader import read_table
from firmgraph.ingest.records import parse

MAX_PAIRS = 200_000
REJECTIONS_SHOWN = 5


def read_pairs(
    source: Source, relation: Relation, store: Store, encoding: str | None
) -> list[tuple[str, ...]]:
    """The ids of each row. One bad row stops all, so that answers line up with the input."""
    accepted = [layouts.COMPETITORS, layouts.PROFILE_PAIRS]
    accepted += [] if relation.symmetric else [layouts.SUPPLY]

    def fitting(columns: list[str]) -> list[layouts.Layout]:
        return [layout for layout in accepted if set(layout.ends) <= set(layouts.standard(columns))]

    source = source if isinstance(source, pd.DataFrame) else Path(source)
    table = read_table(source, lambda c: bool(fitting(c)), "firm_a and firm_b", encoding)
    if next(islice(table.rows(), MAX_PAIRS, None), None):
        raise InputError(f"{table.name} has more than {MAX_PAIRS:,} pairs; split it.")
    layout = fitting(table.columns)[0]
    sheet = parse(table, replace(layout, kind=Kind.COMPETITORS, fields={}))
    by_profile = layout is layouts.PROFILE_PAIRS
    directory = Directory(facts.read_firms(store)) if by_profile else facts.read_directory(store)
    sheet.accept(sheet.records, lambda r: r._replace(ends=directory.pair(r.ends, by_profile)))
    if rejected := sorted(sheet.rejections):
        causes = "; ".join(f"row {r.row}: {r.cause}" for r in rejected[:REJECTIONS_SHOWN])
        more = len(rejected) - REJECTIONS_SHOWN
        causes += f"; and {more:,} more" if more > 0 else ""
        raise InputError(f"Nothing was scored, because of {table.name}, {causes}.")
    return [record.ends for record in sheet.records]
