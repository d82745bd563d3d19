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
from firmgraph.domain.firms import FirmReference
from firmgraph.errors import InputError
from firmgraph.graph import facts, neighbours
from firmgraph.graph.store import Store
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout
from firmgraph.ingest.options import Options
from firmgraph.ingest.records import Parser
from firmgraph.names.placeholders import is_placeholder
from firmgraph.runtime.progress import log
from firmgraph.tables.reader import read_tables

MAX_HOLDINGS = 5_000
Holdings = str | Iterable[str] | Mapping[str, float] | os.PathLike[str] | pd.DataFrame
PORTFOLIO = Layout(
    "portfolio",
    layouts.SUPPLY_LINKS,
    {"a": "firm company holding security 公司 企业"}
    | {field: names for field, names in layouts.FIRM_FIELDS.items() if field.startswith("a.")}
    | {"weight": "weight market_value value amount spend 权重 市值"},
    needs="a",
)


@dataclass(frozen=True)
class Portfolio:
    # By id. With those of the unmatched holdings, they add up to one.
    weights: dict[str, float]
    unmatched: list[str]

    def coverage(self, with_profile: int, with_known_links: int) -> dict[str, Any]:
        """The values of the coverage columns."""
        matched = len(self.weights)
        counts = (matched + len(self.unmatched), matched, with_profile, with_known_links)
        return dict(zip(COVERAGE_COLUMNS, counts, strict=True))


def match_portfolio(store: Store, given: Holdings) -> Portfolio:
    """Match the holdings to firms of the graph, and normalise their weights."""
    holdings = _parse_holdings(given)
    if not 1 <= len(holdings) <= MAX_HOLDINGS:
        raise InputError(f"Give from 1 to {MAX_HOLDINGS:,} firms, not {len(holdings):,}.")
    total = sum(weight for _, weight in holdings)
    if not (0 < total < float("inf") and all(weight >= 0 for _, weight in holdings)):
        raise InputError("Weights are numbers from zero up, and not all zero.")
    existing = neighbours.firm_summaries(store, [reference.label for reference, _ in holdings])
    # Read at most once, and only if a holding needs it.
    directory = cache(partial(facts.read_directory, store))
    weights: defaultdict[str, float] = defaultdict(float)
    unmatched = []
    for reference, weight in holdings:
        name = reference.name or reference.label
        firm_id = reference.label if reference.label in existing and not reference.name else None
        # An ambiguous name raises ValueError, and leaves the holding unmatched.
        with suppress(ValueError):
            if reference.identifiers:
                with_identifiers = directory().with_identifiers(reference.identifiers)
                if not firm_id and len(with_identifiers) == 1:
                    firm_id = with_identifiers[0]
            if not firm_id:
                firm_id = directory().find(name) or directory().find(reference.label)
        if firm_id:
            weights[firm_id] += weight / total
        else:
            unmatched.append(name)
    if not weights:
        # This raises an error that says why, and which names are near.
        facts.resolve(store, directory(), unmatched[0])
    if unmatched:
        log.warning("Not matched to one firm, so counted as unknown: %s", ", ".join(unmatched[:20]))
    return Portfolio(dict(weights), unmatched)


def _parse_holdings(given: Holdings) -> list[tuple[FirmReference, float]]:
    """Each holding with its weight, which is 1 where none is given."""
    if isinstance(given, pd.DataFrame):
        return _read_holdings(given)
    if isinstance(given, os.PathLike):
        return _read_holdings(Path(given))
    if isinstance(given, Mapping):
        return [
            (FirmReference(str(firm).strip() or "?"), float(weight))
            for firm, weight in given.items()
        ]
    firms = [given] if isinstance(given, str) else given
    return _parse_holdings(dict.fromkeys(firms, 1.0))


def _read_holdings(source: Path | pd.DataFrame) -> list[tuple[FirmReference, float]]:
    layout = PORTFOLIO
    records = []
    for table in read_tables(source, layout.fits, "firm, and perhaps weight", is_list=True):
        if table.size > MAX_HOLDINGS:
            raise InputError(f"{table.name} has more than {MAX_HOLDINGS:,} firms.")

        def refuse(row: int, cause: str, name: str = table.name) -> None:
            raise InputError(f"{name}, row {row}: {cause}.")

        for record in Parser(table, layout, Options()).records(refuse):
            if not is_placeholder(record.ends[0].label):
                records.append(record)
    unweighted = [record.row for record in records if "weight" not in record.fields]
    if 0 < len(unweighted) < len(records):
        raise InputError(f"Row {unweighted[0]} has no weight, and others have one.")
    return [(record.ends[0], record.fields.get("weight", 1.0)) for record in records]
