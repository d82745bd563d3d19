"""What imports claim about one edge, and the dates, shares and label that follow. No I/O.

An edge keeps its claims, so undoing an import is deriving its properties again from the rest.
Most edges have one claim or none. They store no list, because their properties are the claim.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Any

from firmgraph.domain.kinds import Kind

# One row's fields, with the id of its import under "import". Dates are ISO text.
Claim = dict[str, Any]
Period = tuple[str | None, str | None]
PeriodKey = tuple[str, ...]

DATES = ("start", "end", "last_seen")
LABEL = ("opportunity", "strength", "type", "direction", "note", "stratum", "annotation_id")
# What the edges of gold that comes from votes list as their import.
VOTES = "votes"
# The property that marks an observed link whose periods have yet to be derived from its reports.
STALE = "unsettled"
# Sorts after every ISO date.
OPEN_END = "~"


def claimed_fields(kind: Kind) -> tuple[str, ...]:
    """The properties of an edge that come from claims."""
    return ("start", "end", *kind.relation.quantities) if kind.relation else LABEL


def claims_on_edge(edge: Mapping[str, Any], kind: Kind) -> list[Claim]:
    """The claims behind an edge's stored properties."""
    if "claims" in edge:
        return [json.loads(claim) for claim in edge["claims"]]
    fields = {
        name: str(edge[name]) if name in DATES else edge[name]
        for name in claimed_fields(kind)
        if name in edge
    }
    if not fields:
        return []
    # An edge that was written in Cypher has no import, so no undo removes its claim.
    imports = edge.get("imports") or [""]
    return [{"import": imports[0], **fields}]


def edge_properties(imports: Sequence[str], claims: Sequence[Claim], kind: Kind) -> dict[str, Any]:
    """All that is stored on an edge which these imports assert with these claims."""
    properties = derive_properties(claims, kind) | {"imports": list(imports)}
    observed = "last_seen" in properties
    is_only_claim = len(imports) == 1 and [claim["import"] for claim in claims] == list(imports)
    if claims and (observed or not is_only_claim):
        properties["claims"] = [json.dumps(claim, ensure_ascii=False) for claim in claims]
    if observed:
        properties[STALE] = True
    return properties


def derive_properties(
    claims: Sequence[Claim], kind: Kind, reports: Sequence[str] = ()
) -> dict[str, Any]:
    """The label, or the dates and latest quantities, that the claims amount to.

    `reports` are those of the two firms, each as `supplier:2023-12-31` or `customer:2023-12-31`.
    """
    resolved = resolve(claims, kind)
    if not resolved:
        return {}
    if not kind.relation:
        return resolved[0]

    quantities = kind.relation.quantities
    properties = {name: claim[name] for claim in resolved for name in quantities if name in claim}
    periods: list[Period] = [
        (claim.get("start"), claim.get("end"))
        for claim in resolved
        if "start" in claim or "end" in claim
    ]
    if observations := [claim for claim in resolved if "seen" in claim]:
        naming_reports = {f"{claim['reported_by']}:{claim['seen']}" for claim in observations}
        periods += _observed_periods(naming_reports, reports)
        properties["last_seen"] = max(claim["seen"] for claim in observations)

    starts = [start or "" for start, _ in periods]
    ends = [end or "" for _, end in periods]
    if periods and all(starts):
        properties["start"] = min(starts)
    if periods and all(ends):
        properties["end"] = max(ends)
    if len(set(periods)) > 1:
        properties["periods"] = sorted({f"{start or '..'}/{end or '..'}" for start, end in periods})
    return properties


def resolve(claims: Sequence[Claim], kind: Kind) -> list[Claim]:
    """One claim for each period or report, oldest first, with later imports correcting earlier.

    Of a label's claims only the latest is left, and votes count as later than any file.
    """
    if not kind.relation:
        latest = sorted(claims, key=lambda claim: claim["import"] == VOTES)[-1:]
        return [{name: claim[name] for name in LABEL if name in claim} for claim in latest]

    resolved: dict[PeriodKey, Claim] = {}
    for _, of_one_import in groupby(claims, lambda claim: claim["import"]):
        for key, claim in _by_period(list(of_one_import), kind.relation.quantities).items():
            if "end" in claim and "start" not in claim:
                key = _period_ended_by(claim["end"], resolved) or key
            resolved[key] = resolved.get(key, {}) | claim
    return [_without_field(resolved[key], "import") for key in sorted(resolved)]


def sum_amounts(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, each with the total amount of all claims of its period."""
    totals: dict[PeriodKey, float] = {}
    for claim in claims:
        if "amount" in claim:
            key = _period_key(claim)
            totals[key] = round(totals.get(key, 0) + claim["amount"], 6)
    return [
        claim | {"amount": totals[_period_key(claim)]} if "amount" in claim else claim
        for claim in claims
    ]


def _by_period(claims: list[Claim], quantities: Sequence[str]) -> dict[PeriodKey, Claim]:
    """One import's claims, merged. The longest period wins, whatever the order of the rows."""

    def extent(claim: Claim) -> tuple[Any, ...]:
        return claim.get("end", OPEN_END), *(claim.get(name, 0) for name in quantities)

    merged: dict[PeriodKey, Claim] = {}
    for claim in sorted(claims, key=extent):
        key = _period_key(claim)
        merged[key] = _without_field(merged.get(key, {}), "end") | claim
    return merged


def _period_ended_by(end: str, resolved: Mapping[PeriodKey, Claim]) -> PeriodKey | None:
    """The latest open period that began by that day. A row with only an end closes it."""
    begun = [
        key
        for key, claim in resolved.items()
        if "end" not in claim and claim.get("start", OPEN_END) <= end
    ]
    return max(begun, default=None)


def _period_key(claim: Claim) -> PeriodKey:
    """Equal for claims about one period, and ordered by date. An undated claim is about today."""
    if "seen" in claim:
        return claim["seen"], claim["reported_by"]
    if "start" in claim:
        return (claim["start"],)
    return ("",) if "end" in claim else (OPEN_END,)


def _observed_periods(naming_reports: set[str], reports: Sequence[str]) -> list[Period]:
    """A link lasts from the year of a report that names it until a later report leaves it out."""
    periods: list[Period] = []
    every_report = sorted({*naming_reports, *reports})
    for _, group in groupby(every_report, lambda report: report.partition(":")[0]):
        of_one_firm = list(group)
        for names_the_link, run in groupby(of_one_firm, lambda report: report in naming_reports):
            if names_the_link:
                days = [report.partition(":")[2] for report in run]
                start = date.fromisoformat(days[0]) - timedelta(364)
                is_current = of_one_firm[-1].endswith(days[-1])
                periods.append((start.isoformat(), None if is_current else days[-1]))
    return periods


def _without_field(claim: Claim, field: str) -> Claim:
    return {name: value for name, value in claim.items() if name != field}
