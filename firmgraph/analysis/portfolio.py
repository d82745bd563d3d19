"""The firms that a question is about, with their weights."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.analysis.coverage import COVERAGE_COLUMNS
from firmgraph.errors import InputError
from firmgraph.graph import facts, neighbours
from firmgraph.graph.store import Store
from firmgraph.ingest import layouts
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import FirmReference, Parser
from firmgraph.names.placeholders import is_placeholder
from firmgraph.runtime.progress import log
from firmgraph.tables.reader import read_tables

MAX_HOLDINGS = 5_000
Holdings = str | Iterable[str] | Mapping[str, float] | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Portfolio:
    # By id. With those of the unmatched holdings, they add up to one.
    weights: dict[str, float]
    unmatched: list[str]

    def coverage(self, with_profile: int, with_known_links: int) -> dict[str, Any]:
        matched = len(self.weights)
        counts = (matched + len(self.unmatched), matched, with_profile, with_known_links)
        return dict(zip(COVERAGE_COLUMNS, counts, strict=True))


def portfolio_of(store: Store, given: Holdings) -> Portfolio:
    holdings = _holdings(given)
    if not 1 <= len(holdings) <= MAX_HOLDINGS:
        raise InputError(f"Give from 1 to {MAX_HOLDINGS:,} firms, not {len(holdings):,}.")
    total = sum(weight for _, weight in holdings)
    if not (0 < total < float("inf") and all(weight >= 0 for _, weight in holdings)):
        raise InputError("Weights are numbers from zero up, and not all zero.")
    ids = neighbours.firm_summaries(store, [party.label for party, _ in holdings])
    directory = cache(partial(facts.read_directory, store))
    weights: defaultdict[str, float] = defaultdict(float)
    unmatched = []
    for party, weight in holdings:
        found = party.label if party.label in ids and not party.name else None
        with suppress(ValueError):
            identified = directory().identified(party.identifiers) if party.identifiers else []
            found = found or (identified[0] if len(identified) == 1 else None)
            found = (
                found
                or directory().find(party.name or party.label)
                or directory().find(party.label)
            )
        if found:
            weights[found] += weight / total
        else:
            unmatched.append(party.name or party.label)
    if not weights:
        # It says why, and which names are near.
        facts.resolve(store, directory(), unmatched[0])
    if unmatched:
        log.warning("Not matched to one firm, so counted as unknown: %s", ", ".join(unmatched[:20]))
    return Portfolio(dict(weights), unmatched)


def _holdings(given: Holdings) -> list[tuple[FirmReference, float]]:
    if isinstance(given, os.PathLike | pd.DataFrame):
        return _read(given if isinstance(given, pd.DataFrame) else Path(given))
    if isinstance(given, Mapping):
        return [
            (FirmReference(str(firm).strip() or "?"), float(weight))
            for firm, weight in given.items()
        ]
    return _holdings(dict.fromkeys([given] if isinstance(given, str) else given, 1.0))


def _read(source: Path | pd.DataFrame) -> list[tuple[FirmReference, float]]:
    layout, rows = layouts.PORTFOLIO, []
    for table in read_tables(source, layout.fits, "firm, and perhaps weight", is_list=True):
        if table.size > MAX_HOLDINGS:
            raise InputError(f"{table.name} has more than {MAX_HOLDINGS:,} firms.")

        def refuse(row: int, cause: str, name: str = table.name) -> None:
            raise InputError(f"{name}, row {row}: {cause}.")

        rows += [
            r
            for r in Parser(table, layout, Options()).records(refuse)
            if not is_placeholder(r.ends[0].label)
        ]
    weighted = [row for row in rows if "weight" in row.fields]
    if weighted and (lacking := [row.row for row in rows if "weight" not in row.fields]):
        raise InputError(f"Row {lacking[0]} has no weight, and others have one.")
    return [(row.ends[0], row.fields.get("weight", 1.0)) for row in rows]
