"""When a link holds and what it is worth then, from all that is claimed of it. No I/O.

Each file's claim stands by itself, so a link holds whenever any of them says so. Only an
analyst's correction overrules one. What a public source claims is in `sourced_claims.py`, and
what the versions of a table do in `versions.py`.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from itertools import groupby, pairwise
from typing import Any

from dateutil.relativedelta import relativedelta

from firmgraph.domain.currencies import (
    AMOUNT,
    CURRENCY,
    common_currency,
    is_mixed,
    overlaid,
    with_currency,
)
from firmgraph.domain.days import today
from firmgraph.domain.evidence import EVIDENCE, READ_FROM, SOURCE
from firmgraph.graph import sourced_claims, versions
from firmgraph.graph.versions import OPEN_END

# One row's fields, with the id of its import under "import". Dates are ISO text.
Claim = dict[str, Any]
# A claim's first day or the day of its report, its last day, and who reported it.
PeriodKey = tuple[str, str, str]

# In the claim of a correction, the fields that it sets. None clears one.
CORRECTION = "correction"
# Beside it, the start of the link's latest period at the time. Later ones are not corrected.
HORIZON = "horizon"
# Marks a correction that adds its link. Any other does not say that there is one.
ADDS = "adds"
# In a claim from a file of corrected rejected rows, the import and the row that it stands for, as
# in `3f9a1c0b77de:12`.
COMPLETES = "completes"
# Marks a claim that only repeats what these other imports amount to, as a row of an export does.
# It says nothing while they are all there.
REPEATS = "repeats"
UNDATED: PeriodKey = ("", OPEN_END, "")
_TIME_FIELDS = ("start", "end", "seen", "reported_by")


def by_period_property(quantity: str) -> str:
    """The property that lists a quantity's values, each as `2019-01-01/2019-12-31 0.9`."""
    return f"{quantity}_by_period"


def horizon_of(link: Mapping[str, Any]) -> Claim:
    """What the claim of a correction records of a stored link's periods."""
    starts = [period[:10] for period in link.get("periods") or () if period[0] != "."]
    starts += [str(link[name]) for name in ("start", "last_seen") if name in link]
    return {HORIZON: max(starts)} if starts else {}


def add_up(rows: Iterable[Claim], quantities: Sequence[str], repeats: bool = False) -> list[Claim]:
    """One table's rows about a link, with one left for each period, and its quantities added up.

    If rows merely repeat a link, or shares would pass 100%, the largest value is taken instead.
    Amounts in different currencies have no sum, and only their currencies are left.
    """
    values: dict[PeriodKey, tuple[Claim, dict[str, list[float]]]] = {}
    sourced = []
    for row in rows:
        if SOURCE in row:
            sourced.append(row)
            continue
        dates = {name: row[name] for name in _TIME_FIELDS if name in row}
        shared, of_period = values.setdefault(_period_key(row), (dates, {}))
        if CURRENCY in row:
            shared[CURRENCY] = common_currency([shared.get(CURRENCY), row[CURRENCY]])
        for name in quantities:
            if name in row:
                of_period.setdefault(name, []).append(row[name])

    def total(name: str, numbers: list[float]) -> float:
        added = round(sum(numbers), 10 if name.endswith("share") else 6)
        is_impossible = name.endswith("share") and added > 1
        return max(numbers) if len(numbers) == 1 or repeats or is_impossible else added

    for shared, of_period in values.values():
        if is_mixed(shared.get(CURRENCY)):
            of_period.pop(AMOUNT, None)
    totals = [
        dates | {name: total(name, numbers) for name, numbers in of_period.items()}
        for dates, of_period in values.values()
    ]
    return totals + sourced_claims.best_of_each_filing(sourced) if sourced else totals


def in_force(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, but for those that repeat others, and with corrected rows in their tables."""
    imports = {claim.get("import") for claim in claims}
    counted = [c for c in claims if not (REPEATS in c and imports.issuperset(c[REPEATS]))]
    return _completed(counted) if any(COMPLETES in claim for claim in counted) else counted


def _completed(claims: list[Claim]) -> list[Claim]:
    """Each rejected row counts as its table's own, once, as it was last corrected."""
    latest = {claim[COMPLETES]: claim["import"] for claim in claims if COMPLETES in claim}
    places = {claim.get("import"): place for place, claim in enumerate(claims)}
    found = []
    for claim in claims:
        if COMPLETES not in claim:
            found.append(claim)
        elif claim["import"] == latest[claim[COMPLETES]]:
            table = claim[COMPLETES].partition(":")[0]
            places.setdefault(table, places[claim["import"]])
            found.append({n: v for n, v in claim.items() if n != COMPLETES} | {"import": table})
    return sorted(found, key=lambda claim: places[claim.get("import")])


def _dated(claims: Sequence[Claim], quantities: Sequence[str]) -> Sequence[Claim]:
    """The claims in force, with those of a table's versions as the periods that they amount to."""
    counted = in_force(claims)
    found = versions.merged(counted, partial(_stated_by_files, quantities=quantities))
    if found is counted:
        return found
    return [across_versions(claim, found) if CORRECTION in claim else claim for claim in found]


def across_versions(correction: Claim, claims: Sequence[Claim]) -> Claim:
    """The correction, with the horizon that it has among the periods of a table's versions.

    A value that a later version changes is a new one. But such a change undoes no corrected end.
    """
    keys = sorted(_period_key(claim) for claim in claims if CORRECTION not in claim)
    if "end" in correction[CORRECTION]:
        horizon = _horizon(correction)
        for (start, end, _), (following, _, _) in pairwise(keys):
            if start <= horizon < following and end == versions.shifted(following, -1):
                horizon = following
        return correction | {HORIZON: horizon}
    was_undated = HORIZON not in correction and keys and not keys[0][0]
    return correction | {HORIZON: date.min.isoformat()} if was_undated else correction


def stated(claims: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    """What the user's files state, and then what each filing or other source does."""
    return _stated_by_files(claims, quantities) + _stated_by_sources(claims, quantities)


def details(claims: Sequence[Claim], quantities: Sequence[str]) -> Claim:
    """The link's properties that do not vary by period: the evidence of its best source."""
    sourced = _stated_by_sources(claims, quantities)
    return {name: sourced[-1][name] for name in EVIDENCE if name in sourced[-1]} if sourced else {}


def _stated_by_sources(claims: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    if not any(SOURCE in claim for claim in claims):
        return []
    sourced = [claim for claim in in_force(claims) if SOURCE in claim]
    fields = ("start", "end", *with_currency(quantities), *EVIDENCE)
    return sourced_claims.stated(sourced, fields)


def _stated_by_files(claims: Sequence[Claim], quantities: Sequence[str]) -> list[Claim]:
    """What the files state: one claim for each period or report, oldest first, the undated last.

    Where several imports state one period, the later wins each quantity.
    """
    resolved: dict[PeriodKey, Claim] = {}
    from_files = [c for c in _dated(claims, quantities) if CORRECTION not in c and SOURCE not in c]
    for _, rows in groupby(from_files, lambda claim: claim["import"]):
        for claim in add_up(rows, quantities):
            resolved[_period_key(claim)] = overlaid(resolved.get(_period_key(claim), {}), claim)
    # A row with only an end says when a period that has begun is over.
    for key in sorted(key for key in resolved if not key[0] and key != UNDATED):
        begun = [k for k in resolved if "" < k[0] <= key[1] and k[1:] == (OPEN_END, "")]
        if begun:
            merged = overlaid(resolved.pop(max(begun)), resolved.pop(key))
            resolved[_period_key(merged)] = merged
    return [resolved[key] for key in sorted(resolved, key=lambda key: (key == UNDATED, key))]


def link_properties(
    claims: Sequence[Claim], quantities: Sequence[str], reports: Sequence[str]
) -> dict[str, Any]:
    """The link's dates, its latest quantities and, where these vary, their values by period."""
    all_spans = spans(claims, quantities, reports)
    properties = details(claims, quantities)
    # The mark may vary by period too, so it is kept like a quantity.
    quantities = (*with_currency(quantities), *([READ_FROM] if properties else ()))
    for span in all_spans:
        properties = overlaid(properties, {name: span[name] for name in quantities if name in span})
    for claim in claims:
        # A value that was cleared is not to be replaced by that of an earlier period.
        cleared = claim.get(CORRECTION, {}).keys() - all_spans[-1].keys()
        properties = {name: value for name, value in properties.items() if name not in cleared}
    if seen := [claim["seen"] for claim in claims if "seen" in claim]:
        properties["last_seen"] = max(seen)
    if all("start" in span for span in all_spans):
        properties["start"] = min(span["start"] for span in all_spans)
    if all("end" in span for span in all_spans):
        properties["end"] = max(span["end"] for span in all_spans)
    periods = {as_text(span) for span in all_spans if not span.get("continues")}
    if len(periods) > 1:
        properties["periods"] = sorted(periods)
    # Of the spans that hold on a day, the last in this order gives that day's value.
    by_start = sorted(all_spans, key=lambda span: span.get("start", ""))
    for name in quantities:
        if len({span.get(name) for span in all_spans}) > 1:
            values = [f"{as_text(span)} {span[name]}" for span in by_start if name in span]
            properties[by_period_property(name)] = values
    return {name: value for name, value in properties.items() if value is not None}


def spans(
    claims: Sequence[Claim], quantities: Sequence[str], reports: Sequence[str]
) -> list[Claim]:
    """The times in which the link holds, each with its quantities, after corrections."""
    sourced = _stated_by_sources(claims, quantities)
    claims = [claim for claim in _dated(claims, quantities) if SOURCE not in claim]
    of_files = _stated_by_files(claims, quantities)
    found = [c for c in of_files if "start" in c or ("end" in c and "seen" not in c)]
    found += _observed_spans([claim for claim in of_files if "seen" in claim], reports)
    found.sort(key=lambda span: span.get("start", ""))
    if of_files and _period_key(of_files[-1]) == UNDATED:
        # An undated row says that the link holds today. A running period says that and more.
        day = today().isoformat()
        running = [i for i, s in enumerate(found) if "end" not in s and s["start"] <= day]
        # A period that began after an analyst ended the link is a new one.
        ended = [_horizon(claim) for claim in claims if "end" in claim.get(CORRECTION, ())]
        same = [i for i in running if found[i]["start"] <= min(ended, default=OPEN_END)]
        if same:
            keys = [_period_key(c) for c in reversed(claims) if c.keys() & {*quantities}]
            latest = next((key for key in keys if key[1] == OPEN_END), UNDATED)
            values = {n: v for n, v in found[same[-1]].items() if latest != UNDATED}
            found[same[-1]] = overlaid(overlaid(found[same[-1]], of_files[-1]), values)
        else:
            found.insert(0 if running else len(found), of_files[-1])
    if sourced:
        is_added = any(ADDS in claim or claim.get(CORRECTION) == {} for claim in claims)
        found = sourced_claims.added_to(found or ([{}] if is_added else []), sourced, quantities)
    for claim in claims:
        if CORRECTION in claim:
            correction, horizon = claim[CORRECTION], _horizon(claim)
            newer = [s | {"continues": False} for s in found if s.get("start", "") > horizon]
            known = [span for span in found if span.get("start", "") <= horizon]
            found = _corrected(known or [{}], correction) + newer if known or not newer else newer
    return found


def as_rows(claims: Sequence[Claim], quantities: Sequence[str], end: str | None) -> list[Claim]:
    """The link as a table would state it, after corrections. `end` is the stored one."""
    if not any(CORRECTION in claim for claim in claims):
        return [row for row in stated(claims, quantities) if not versions.never_holds(row)]
    # The stored end stands in for the firms' reports, which the spans would need.
    found = spans([*claims, {CORRECTION: {"end": end}, HORIZON: OPEN_END}], quantities, ())
    # Corrected spans may coincide, and a table's rows for one period would be added up.
    rows: dict[PeriodKey, Claim] = {}
    for span in found:
        rows[_period_key(span)] = overlaid(rows.get(_period_key(span), {}), span)
    if not (evidence := details(claims, quantities)):
        return list(rows.values())
    if not any(READ_FROM in row for row in rows.values()):
        # With the link's end, the filing's row cannot revive it.
        return [*rows.values(), evidence | ({"end": end} if end else {})]
    return [row | evidence if row.pop(READ_FROM, None) else row for row in rows.values()]


def _horizon(claim: Claim) -> str:
    """The last start of a period that a correction applies to."""
    return max(claim.get(HORIZON, ""), claim[CORRECTION].get("end") or "") or OPEN_END


def _corrected(found: list[Claim], correction: Mapping[str, Any]) -> list[Claim]:
    """The spans, made to begin and end as the correction says. Its quantities go to the latest."""
    if "start" in correction:
        start = correction["start"] or ""
        found = [s for s in found if s.get("end", OPEN_END) >= start] or [found[-1] | {"end": None}]
        limit = max(start, min(span.get("start", "") for span in found))
        found = [s | {"start": start} if s.get("start", "") <= limit else s for s in found]
    if "end" in correction:
        end = correction["end"] or OPEN_END
        found = [s for s in found if s.get("start", "") <= end] or [found[0] | {"start": None}]
        limit = min(end, max(span.get("end") or OPEN_END for span in found))
        found = [s | {"end": end} if (s.get("end") or OPEN_END) >= limit else s for s in found]
    values = {name: value for name, value in correction.items() if name not in ("start", "end")}
    last_end = max(span.get("end") or OPEN_END for span in found)

    def corrected(span: Claim) -> Claim:
        # A corrected amount is in the link's currency, unless the link has several.
        is_settled = AMOUNT in values and is_mixed(span.get(CURRENCY))
        return span | ({CURRENCY: None} if is_settled else {}) | values

    found = [corrected(s) if (s.get("end") or OPEN_END) == last_end else s for s in found]
    return [{n: v for n, v in span.items() if v not in (None, "", OPEN_END)} for span in found]


def _observed_spans(observations: list[Claim], reports: Sequence[str]) -> list[Claim]:
    """A link lasts from the year of a report that names it until a later report leaves it out.

    Each report has a span, for its own quantities. All but the first of a run are `continues`.
    A report's own `end` ends it sooner.
    """
    naming = {f"{claim['reported_by']}:{claim['seen']}": claim for claim in observations}
    found = []
    for _, group in groupby(sorted({*naming, *reports}), lambda report: report.partition(":")[0]):
        of_one_firm = list(group)
        for names_the_link, reports_in_run in groupby(of_one_firm, naming.__contains__):
            run = list(reports_in_run)
            if not names_the_link:
                continue
            last_day = OPEN_END if run[-1] == of_one_firm[-1] else naming[run[-1]]["seen"]
            previous_end = ""
            for report in run:
                claim = naming[report]
                day = min(last_day, claim.get("end", OPEN_END))
                end = {} if day == OPEN_END else {"end": day}
                start = str(
                    date.fromisoformat(claim["seen"]) + timedelta(1) - relativedelta(years=1)
                )
                values = {name: claim[name] for name in claim if name not in _TIME_FIELDS}
                found.append(values | end | {"start": start, "continues": day == previous_end})
                previous_end = day
    return found


def _period_key(claim: Claim) -> PeriodKey:
    first_day = claim.get("seen") or claim.get("start", "")
    return first_day, claim.get("end", OPEN_END), claim.get("reported_by", "")


def as_text(span: Claim) -> str:
    return f"{span.get('start', '..')}/{span.get('end', '..')}"
