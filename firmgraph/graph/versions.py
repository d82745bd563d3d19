"""What successive versions of one table say of a link, as ordinary dated claims. No I/O.

A table that replaces another is its next version. Each claim of a version carries the days on
which that version was the current one, so it keeps them through merges and splits.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from firmgraph.domain.link_details import PRODUCTS

Claim = dict[str, Any]
# Gives the periods that some claims state.
Resolve = Callable[[Sequence[Claim]], list[Claim]]

# In a claim, its `Window` as a list.
VERSION = "version"
# In a claim, the later versions that have the link only in a rejected row. They do not end it.
SPARED_BY = "spared_by"
# Sorts after every ISO date.
OPEN_END = "~"
_DATES = ("start", "end")
# In a span, until it is joined to others: what its version says of each product.
_LINE_ITEMS = "line items"


class Window(NamedTuple):
    """A version's place in its series, and the days on which it is the current one."""

    # The id of the series' first import.
    series: str
    number: int
    # Empty for the first version.
    since: str
    until: str


def shifted(day: str, days: int) -> str:
    """The date some days later. It stops at the calendar's ends, which files use for "never"."""
    try:
        return (date.fromisoformat(day) + timedelta(days)).isoformat()
    except OverflowError:
        return day


def never_holds(span: Claim) -> bool:
    """Whether it is of a version that was replaced on its first day, or before the link began."""
    return bool(_end(span) < _start(span))


def within_window(claim: Claim) -> Claim:
    """The claim, dated by its version. A report or a period before that keeps its own dates."""
    if VERSION not in claim or "seen" in claim:
        return claim
    window = Window(*claim[VERSION])
    if _start(claim) < window.since <= _end(claim):
        claim = claim | {"start": window.since}
    return _cut(claim, window.until)


def of_latest_versions(claims: Sequence[Claim]) -> list[Claim]:
    """The claims, but for those of a version that a later one among them replaces."""
    latest = dict(sorted(claim[VERSION][:2] for claim in claims if VERSION in claim))
    return [c for c in claims if VERSION not in c or latest[c[VERSION][0]] == c[VERSION][1]]


def turning_days(spans: Iterable[Claim]) -> list[str]:
    """The days on which a span begins, or has just ended, in order."""
    days = set()
    for span in spans:
        days.add(_start(span))
        if "end" in span and (following := shifted(span["end"], 1)) > span["end"]:
            days.add(following)
    return sorted(days - {"", date.min.isoformat()})


def cut_at(dates: Claim, days: Sequence[str]) -> list[Claim]:
    """A period in pieces, such that each of these sorted days that is within it begins one."""
    pieces = []
    for day in days:
        if _start(dates) < day <= _end(dates):
            pieces.append(dates | {"end": shifted(day, -1)})
            dates = dates | {"start": day}
    return [*pieces, dates]


def joined_pieces(pieces: Sequence[tuple[Claim, list[Claim]]]) -> list[tuple[Claim, list[Claim]]]:
    """Pieces of time with their items. Those that touch and have the same items are one."""
    joined: list[tuple[Claim, list[Claim]]] = []
    for dates, items in pieces:
        last, last_items = joined[-1] if joined else ({}, [])
        touches = "start" in dates and _end(last) == shifted(dates["start"], -1)
        if touches and "seen" not in last and last_items == items:
            joined.pop()
            before = {name: value for name, value in last.items() if name != "end"}
            dates = before | {name: value for name, value in dates.items() if name != "start"}
        joined.append((dates, items))
    return joined


def merged(claims: Sequence[Claim], resolve: Resolve) -> Sequence[Claim]:
    """The claims, with one for each period in place of those of each series of versions."""
    series: defaultdict[str, list[Claim]] = defaultdict(list)
    for claim in claims:
        if VERSION in claim:
            series[claim[VERSION][0]].append(claim)
    if not series:
        return claims
    found: list[Claim] = []
    derived: list[Claim] = []
    for claim in claims:
        if VERSION not in claim:
            found.append(claim)
        elif claim is (own := series[claim[VERSION][0]])[-1]:
            spans = [span | {"import": claim["import"]} for span in _timeline(own, resolve)]
            found += spans
            derived += spans
    if len(found) == 1:
        return found
    return _kept_apart(found, derived, resolve)


def _timeline(claims: list[Claim], resolve: Resolve) -> list[Claim]:
    """The periods and reports that one series states, each with the values of its time."""
    past: list[Claim] = []
    reports: dict[tuple[str, str], Claim] = {}
    own_starts: set[str] = set()
    by_window = sorted(claims, key=lambda claim: claim[VERSION])
    void: list[Claim] = []
    last_until = OPEN_END
    for key, own in groupby(by_window, lambda claim: claim[VERSION]):
        window = Window(*key)
        rows = [{n: v for n, v in claim.items() if n != VERSION} for claim in own]
        stated = resolve(rows)
        has_lapsed = last_until != OPEN_END and shifted(last_until, 1) < window.since
        if has_lapsed:
            reports = _ended(reports, last_until)
        reports |= {(s["seen"], s["reported_by"]): s for s in stated if "seen" in s}
        spans: list[Claim] = [
            s | {_LINE_ITEMS: _line_items(s, rows)} for s in stated if "seen" not in s
        ]
        if window.since:
            past = _followed_by(past, spans, window.since, own_starts, has_lapsed)
        else:
            past = spans
        own_starts.update(span["start"] for span in spans if "start" in span)
        past = [_cut(span, window.until) for span in past]
        void = [span for span in past if never_holds(span)] or void
        past = [span for span in past if not never_holds(span)]
        last_until = window.until
    if last_until != OPEN_END:
        reports = _ended(reports, last_until)
    found = [*_joined(past, own_starts), *reports.values()] or void[-1:]
    return [{n: v for n, v in span.items() if n != _LINE_ITEMS} for span in found]


def _line_items(span: Claim, rows: list[Claim]) -> list[str]:
    """The products of a span with their numbers, in a form that can be compared."""
    own = [row for row in rows if PRODUCTS in row and _start(row) == _start(span)]
    return sorted(str([row[PRODUCTS], *map(row.get, sorted(_values(span)))]) for row in own)


def _followed_by(
    past: list[Claim], spans: list[Claim], since: str, own_starts: set[str], has_lapsed: bool
) -> list[Claim]:
    """The periods so far, and those of the next version. Its own dates win over its first day."""
    eve = shifted(since, -1)
    past = [cut for span in past if not never_holds(cut := _cut(span, eve))]
    starts = own_starts | {_start(span) for span in spans}
    for end in sorted(_end(span) for span in spans if _end(span) < eve):
        if not any(_start(span) <= end < _end(span) for span in spans):
            # The new version knows of an end that the old one did not.
            resumes = min((start for start in starts if start > end), default=OPEN_END)
            cuts = (span if _start(span) >= resumes else _cut(span, end) for span in past)
            past = [span for span in cuts if not never_holds(span)]
    found = {(_start(span), _end(span)): span for span in past}
    for span in spans:
        start, end = _start(span), _end(span)
        if (start, end) in found and end < eve:
            parts = [span]
        elif not start:
            parts = [span | {"start": since}] if end >= since else [] if past else [span]
        elif start in own_starts and start < since:
            # A period that is stated again. The old version keeps the days that it has.
            known = [_end(s) for s in past if _start(s) <= end and _end(s) >= start]
            first = since if has_lapsed else shifted(max(known), 1) if known else start
            parts = [span | {"start": first}] if first <= end else []
        elif past and start < since <= end:
            parts = [_cut(span, eve), span | {"start": since}]
        else:
            parts = [span]
        found |= {(_start(part), _end(part)): part for part in parts}
    return [found[key] for key in sorted(found)]


def _joined(spans: list[Claim], own_starts: set[str]) -> list[Claim]:
    """The spans, without the breaks at which only the version changes."""
    joined: list[Claim] = []
    for span in spans:
        start = _start(span)
        if (
            joined
            and start
            and start not in own_starts
            and _end(joined[-1]) == shifted(start, -1)
            and _values(joined[-1]) == _values(span)
        ):
            before = joined.pop()
            span = {n: v for n, v in span.items() if n != "start"}
            span |= {"start": before["start"]} if "start" in before else {}
        joined.append(span)
    return joined


def _ended(reports: dict[tuple[str, str], Claim], day: str) -> dict[tuple[str, str], Claim]:
    return {key: {"end": max(day, claim["seen"])} | claim for key, claim in reports.items()}


def _kept_apart(claims: list[Claim], derived: list[Claim], resolve: Resolve) -> list[Claim]:
    """The claims, such that the dates derived for a series take nothing from another import.

    As a file's own, a lone end would close the other's period, and a start would date its link.
    """
    claims = [claim for claim in claims if not (never_holds(claim) and claim in derived)]
    imports = {claim["import"] for claim in derived}
    if all(len({claim["import"], *imports}) == 1 for claim in claims):
        return claims or derived[-1:]
    begun = [c["start"] for c in claims if "start" in c and "end" not in c]
    found = []
    for claim in claims:
        is_lone_end = "end" in claim and "start" not in claim and "seen" not in claim
        if is_lone_end and claim in derived and begun and min(begun) <= claim["end"]:
            found += [_cut(claim, shifted(min(begun), -1)), claim | {"start": min(begun)}]
        else:
            found.append(claim)
    if not (stated := resolve(found)):
        return [*derived[-1:], *found]
    running = [span["start"] for span in derived if "start" in span and "end" not in span]
    if running and stated[-1].keys().isdisjoint((*_DATES, "seen")) and min(running) == min(begun):
        found.insert(0, _cut(stated[-1], shifted(min(running), -1)) | {"import": VERSION})
    return found


def _cut(span: Claim, last_day: str) -> Claim:
    return span | {"end": last_day} if last_day < _end(span) else span


def _start(span: Claim) -> str:
    return str(span.get("start", ""))


def _end(span: Claim) -> str:
    return str(span.get("end", OPEN_END))


def _values(span: Claim) -> Claim:
    return {name: value for name, value in span.items() if name not in _DATES}
