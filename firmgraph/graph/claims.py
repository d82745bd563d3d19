"""What imports say of one link, and the dates, shares and label that follow from it. No I/O.

An edge holds its claims, so that taking one import back is deriving its properties again. Most
edges have one claim or none, and then their properties are the claim.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Any

Claim = dict[str, Any]

DATES = ("start", "end", "last_seen")
AMOUNTS = ("revenue_share", "cost_share", "amount")
LABEL = ("opportunity", "strength", "type", "direction", "note", "stratum", "annotation_id")
# What the edges of gold that comes from votes list as their import.
VOTES = "votes"


def fields_of(is_label: bool) -> tuple[str, ...]:
    return LABEL if is_label else ("start", "end", *AMOUNTS)


def held_by(edge: Mapping[str, Any], is_label: bool) -> list[Claim]:
    if "claims" in edge:
        return [json.loads(claim) for claim in edge["claims"]]
    said = {name: edge[name] for name in fields_of(is_label) if name in edge}
    said = {name: str(value) if name in DATES else value for name, value in said.items()}
    # One that was written in Cypher has no import, and no undo takes it.
    return [{"import": (edge.get("imports") or [""])[0], **said}] if said else []


def properties(imports: Sequence[str], claims: Sequence[Claim], is_label: bool) -> Claim:
    """Dates are text here. An observed link is `unsettled` until its firms' reports are read."""
    found = derived(claims, is_label) | {"imports": list(imports)}
    observed = "last_seen" in found
    if claims and (
        observed or [claim["import"] for claim in claims] != list(imports) or imports[1:]
    ):
        found["claims"] = [json.dumps(claim, ensure_ascii=False) for claim in claims]
    return found | {"unsettled": True} if observed else found


def derived(claims: Sequence[Claim], is_label: bool, reports: Sequence[str] = ()) -> Claim:
    """`reports` are those of the two firms, each as `supplier:2023-12-31` or `customer:…`."""
    said = settled(claims, is_label)
    if is_label or not said:
        return said[0] if said else {}
    found = {name: claim[name] for claim in said for name in AMOUNTS if name in claim}
    periods = [(c.get("start"), c.get("end")) for c in said if "start" in c or "end" in c]
    if seen := {f"{c['reported_by']}:{c['seen']}" for c in said if "seen" in c}:
        periods += _observed(seen, reports)
        found["last_seen"] = max(c["seen"] for c in said if "seen" in c)
    starts, ends = [start or "" for start, _ in periods], [end or "" for _, end in periods]
    if periods and all(starts):
        found["start"] = min(starts)
    if periods and all(ends):
        found["end"] = max(ends)
    if len(set(periods)) > 1:
        found["periods"] = sorted({f"{start or '..'}/{end or '..'}" for start, end in periods})
    return found


def settled(claims: Sequence[Claim], is_label: bool) -> list[Claim]:
    """One claim for each period or report, oldest first. A later import corrects an earlier one."""
    if is_label:
        latest = sorted(claims, key=lambda claim: claim["import"] == VOTES)[-1:]
        return [{name: claim[name] for name in LABEL if name in claim} for claim in latest]
    said: dict[tuple[str, ...], Claim] = {}
    for _, own in groupby(claims, lambda claim: claim["import"]):
        fresh: dict[tuple[str, ...], Claim] = {}
        # Within one import the order of rows makes no difference, and the longest period holds.
        for claim in sorted(own, key=_reach):
            earlier = fresh.get(key := _period(claim), {})
            fresh[key] = {name: value for name, value in earlier.items() if name != "end"} | claim
        for key, claim in fresh.items():
            if "end" in claim and "start" not in claim:
                begun = [
                    k
                    for k, c in said.items()
                    if "end" not in c and c.get("start", "~") <= claim["end"]
                ]
                key = max(begun, default=key)
            said[key] = said.get(key, {}) | claim
    return [{n: v for n, v in said[key].items() if n != "import"} for key in sorted(said)]


def added_up(stated: Sequence[Claim]) -> list[Claim]:
    """Rows of one period are parts of its amount."""
    totals: dict[tuple[str, ...], float] = {}
    for claim in (claim for claim in stated if "amount" in claim):
        totals[_period(claim)] = round(totals.get(_period(claim), 0) + claim["amount"], 6)
    return [c | {"amount": totals[_period(c)]} if "amount" in c else c for c in stated]


def _period(claim: Claim) -> tuple[str, ...]:
    """It sorts by date. What has no date is taken to be about today."""
    if "seen" in claim:
        return claim["seen"], claim["reported_by"]
    return (claim.get("start") or ("" if "end" in claim else "~"),)


def _reach(claim: Claim) -> tuple[Any, ...]:
    return claim.get("end", "~"), *(claim.get(name, 0) for name in AMOUNTS)


def _observed(seen: set[str], reports: Sequence[str]) -> list[tuple[str | None, str | None]]:
    """A link lasts from the year of a report that names it until a later one leaves it out."""
    periods: list[tuple[str | None, str | None]] = []
    for _, of_one_firm in groupby(sorted({*seen, *reports}), lambda r: r.partition(":")[0]):
        listed = list(of_one_firm)
        for named, run in groupby(listed, seen.__contains__):
            if named:
                days = [report.partition(":")[2] for report in run]
                start = date.fromisoformat(days[0]) - timedelta(364)
                periods.append(
                    (start.isoformat(), None if listed[-1].endswith(days[-1]) else days[-1])
                )
    return periods
