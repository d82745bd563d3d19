"""The pairs that a user wants scored."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from firmgraph.directory import Directory
from firmgraph.domain import Kind, Relation
from firmgraph.errors import InputError
from firmgraph.ingest import layouts
from firmgraph.ingest.loader import Source
from firmgraph.ingest.reader import read_table
from firmgraph.ingest.records import Record, parse

MAX_PAIRS = 200_000
REJECTIONS_SHOWN = 5


def read_pairs(
    source: Source, relation: Relation, directory: Directory, encoding: str | None
) -> list[tuple[str, ...]]:
    """The ids of each row. One bad row stops all, so that answers line up with the input."""
    kinds = [Kind.COMPETITORS] if relation.symmetric else [Kind.COMPETITORS, Kind.SUPPLY]
    accepted = [layouts.LAYOUTS[kind] for kind in kinds]

    def fitting(columns: list[str]) -> list[layouts.Layout]:
        return [layout for layout in accepted if set(layout.ends) <= set(layouts.standard(columns))]

    def resolved(record: Record) -> Record:
        ids = []
        for end in record.ends:
            if (found := directory.find(end)) is None:
                raise ValueError(f"no firm has the id or name {end!r}")
            ids.append(found)
        if ids[0] == ids[1]:
            raise ValueError(f"both sides are the firm {ids[0]!r}")
        return Record(record.row, tuple(ids), {})

    source = source if isinstance(source, pd.DataFrame) else Path(source)
    table = read_table(source, lambda c: bool(fitting(c)), "firm_a and firm_b", encoding)
    if next(islice(table.rows(), MAX_PAIRS, None), None):
        raise InputError(f"{table.name} has more than {MAX_PAIRS:,} pairs; split it.")
    sheet = parse(table, replace(fitting(table.columns)[0], fields={}))
    sheet.accept(sheet.records, resolved)
    if rejected := sorted(sheet.rejections):
        causes = "; ".join(f"row {r.row}: {r.cause}" for r in rejected[:REJECTIONS_SHOWN])
        more = len(rejected) - REJECTIONS_SHOWN
        causes += f"; and {more:,} more" if more > 0 else ""
        raise InputError(f"Nothing was scored, because of {table.name}, {causes}.")
    return [record.ends for record in sheet.records]
