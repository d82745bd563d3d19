"""The firms that a question is about, with their weights."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import isfinite, nan
from pathlib import Path
from typing import Any

import pandas as pd

from firmgraph.analysis.coverage import COVERAGE_COLUMNS
from firmgraph.analysis.holding_matches import (
    HoldingMatch,
    MatchRows,
    describe_choices,
    match_holding,
)
from firmgraph.analysis.holdings import MAX_HOLDINGS, Holding, HoldingsList, read_holdings
from firmgraph.domain.firms import FirmId, FirmReference, TypedText
from firmgraph.errors import InputError
from firmgraph.graph import facts, neighbours
from firmgraph.graph.store import Store
from firmgraph.names.countries import country_code
from firmgraph.names.directory import Directory
from firmgraph.names.lookup import Reading
from firmgraph.runtime.progress import log

NAMES_SHOWN = 20
Holdings = str | Iterable[str] | Mapping[str, float] | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Portfolio:
    # By id. With those of the unmatched holdings, they add up to one.
    weights: dict[str, float]
    unmatched: list[str]
    source: HoldingsList = field(default_factory=lambda: HoldingsList([]))
    matches: list[HoldingMatch] = field(default_factory=list)

    def coverage(self, with_profile: int, with_known_links: int) -> dict[str, Any]:
        """The values of the coverage columns."""
        matched = len(self.weights)
        counts = (matched + len(self.unmatched), matched, with_profile, with_known_links)
        return dict(zip(COVERAGE_COLUMNS, counts, strict=True))

    @property
    def warnings(self) -> list[str]:
        """Sentences on what was given and is not in the result under its own name."""
        if not self.unmatched:
            return self.source.warnings
        names = ", ".join(self.unmatched[:NAMES_SHOWN])
        more = len(self.unmatched) - NAMES_SHOWN
        names += f" and {more:,} more" if more > 0 else ""
        return [*self.source.warnings, f"Not matched to one firm, so counted as unknown: {names}"]

    def attrs(self) -> dict[str, Any]:
        """How the holdings were read and matched, for a result's `attrs`."""
        return {
            "matches": MatchRows(match._asdict() for match in self.matches),
            "unmatched": self.unmatched,
            "weight_column": self.source.weight_column,
            "weighting": self.source.weighting,
            "passed_over": [row._asdict() for row in self.source.passed_over],
            "warnings": self.warnings,
        }


def match_portfolio(
    store: Store, given: Holdings | Portfolio, weight_column: str | None = None
) -> Portfolio:
    """Match the holdings to firms of the graph, and normalise their weights."""
    if isinstance(given, Portfolio):
        return given
    source = parse_holdings(given, weight_column)
    holdings = source.holdings
    if not 1 <= len(holdings) <= MAX_HOLDINGS:
        raise InputError(f"Give from 1 to {MAX_HOLDINGS:,} firms, not {len(holdings):,}.")
    total = sum(holding.weight for holding in holdings)
    if not 0 < total < float("inf"):
        raise InputError("Weights are numbers from zero up, and not all zero.")
    existing = neighbours.firm_summaries(store, [h.firm.text for h in holdings if h.firm.text])
    # A program's list of ids needs no look at the names.
    are_ids = not source.is_from_person and all(h.firm.text in existing for h in holdings)
    # Read at most once, and only if a holding needs it.
    directory = cache(partial(facts.read_directory, store))
    weights: defaultdict[str, float] = defaultdict(float)
    matched = defaultdict(list)
    unmatched = []
    matches = []
    for firm, weight, reading in holdings:
        if (are_ids or reading is Reading.ID) and firm.text in existing and not firm.country:
            name = str(existing[firm.text]["name"] or firm.text)
            matches.append(HoldingMatch(firm.text, firm.text, name))
        else:
            matches.append(match_holding(directory(), firm, reading))
        if firm_id := matches[-1].firm:
            weights[firm_id] += weight / total
            matched[firm_id].append(firm)
        else:
            unmatched.append(firm.name or firm.label)
    if not weights:
        _refuse(directory(), unmatched[0])
    warnings = [*source.warnings, *describe_choices(matches), *_describe_clashes(matched.values())]
    source = replace(source, warnings=warnings)
    portfolio = Portfolio(dict(weights), unmatched, source, matches)
    if source.weighting:
        log.info("%s", source.weighting)
    for warning in portfolio.warnings:
        log.warning("%s", warning)
    return portfolio


def _describe_clashes(holdings_by_firm: Iterable[list[FirmReference]]) -> Iterator[str]:
    """A sentence on holdings from several countries that match one firm, as one with none may."""
    clashes = []
    for holdings in holdings_by_firm:
        by_country = {country_code(firm.country): firm for firm in holdings if firm.country}
        if len(by_country) > 1:
            named = (f"{firm.name or firm.label} ({firm.country})" for firm in by_country.values())
            clashes.append(" and ".join(named))
    if clashes:
        yield (
            f"Taken for one firm, though their countries differ: {'; '.join(clashes[:NAMES_SHOWN])}"
            ". Give the firm a country in the graph to tell them apart."
        )


def _refuse(directory: Directory, name: str) -> None:
    """Raise an error for a portfolio in which nothing matches. `name` is its first holding's."""
    # This raises one that says why, and which names are near, unless the name alone would do.
    id_ = facts.resolve(directory, name)
    raise InputError(
        f"No holding matches a firm. {name!r} may be the firm with the id {id_!r}, but its row "
        "does not show that it is."
    )


def parse_holdings(given: Holdings, weight_column: str | None = None) -> HoldingsList:
    """Each holding with its weight, which is 1 where none is given."""
    if isinstance(given, pd.DataFrame):
        return read_holdings(given, weight_column)
    if isinstance(given, os.PathLike):
        return read_holdings(Path(given), weight_column)
    if weight_column:
        raise InputError("A column of weights can be chosen only for a portfolio that is a table.")
    if isinstance(given, Mapping):
        holdings = [_holding(firm, weight) for firm, weight in given.items()]
        return HoldingsList(holdings, is_from_person=any(isinstance(f, TypedText) for f in given))
    firms = [given] if isinstance(given, str) else given
    return parse_holdings(dict.fromkeys(firms, 1.0))


def _holding(firm: object, weight: Any) -> Holding:
    try:
        number = float(weight)
    except (TypeError, ValueError):
        number = nan
    if not (isfinite(number) and number >= 0):
        raise InputError(f"Weights are numbers from zero up, but {str(firm)!r} has {weight!r}.")
    reading = Reading.ID if isinstance(firm, FirmId) else Reading.EITHER
    return Holding(FirmReference(str(firm).strip() or "?"), number, reading)
