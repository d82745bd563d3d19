"""The two states of the graph that `changes` compares, from dates or imports. No I/O."""

from collections import defaultdict
from typing import NamedTuple

from firmgraph.domain.days import local_day
from firmgraph.errors import InputError, QueryError
from firmgraph.graph.named_queries import parse_as_of
from firmgraph.graph.series import Series, Version
from firmgraph.graph.versions import shifted

DAYS_BY_DEFAULT = 365


class Moment(NamedTuple):
    """The links that hold on a day, by all imports but the hidden ones."""

    day: str
    hidden: frozenset[str] = frozenset()
    # The imports that it was given by. Empty for a date.
    imports: tuple[Version, ...] = ()

    @property
    def title(self) -> str:
        files = ", ".join(version.file for version in self.imports)
        return f"{files} ({self.day})" if files else self.day


class Interval(NamedTuple):
    before: Moment
    after: Moment
    # Between versions of a table, only the links of these imports are compared.
    only: frozenset[str] = frozenset()

    @property
    def is_of_dates(self) -> bool:
        return not (self.before.hidden or self.before.imports or self.after.imports)


def interval(series: Series, since: str | None, until: str | None) -> Interval:
    """What to compare. With no `since`, it is what `until` changed, or the year up to it."""
    after = _moment(series, until or "today")
    if since:
        before = _moment(series, since)
    elif refreshes := [version for version in after.imports if version.replaces]:
        before, after = _before_and_after(series, refreshes)
    elif after.imports:
        before = Moment(after.day, after.hidden | {version.id for version in after.imports})
    else:
        before = Moment(shifted(after.day, -DAYS_BY_DEFAULT))
    found = _between(series, before, after)
    before, after = found.before, found.after
    are_imports = before.imports and after.imports
    if (before.hidden < after.hidden) if are_imports else (until and after.day < before.day):
        raise InputError(f"{before.title} comes after {after.title}; give the earlier one first.")
    if found.is_of_dates and after.day < before.day:
        raise InputError(f"{before.title} is after today, so give a later day to compare it with.")
    return found


def latest_refreshes(series: Series) -> list[Interval]:
    """Each table's latest refresh, oldest first. The tables of one load share an interval."""
    loads = defaultdict(list)
    for version in series.imports.values():
        if version.replaces and not series.successor(version.id):
            loads[version.refreshed].append(version)
    return [_between(series, *_before_and_after(series, loads[time])) for time in sorted(loads)]


def _before_and_after(series: Series, refreshes: list[Version]) -> tuple[Moment, Moment]:
    replaced = [series.imports[version.replaces] for version in refreshes]
    return _of_imports(series, replaced), _of_imports(series, refreshes)


def _between(series: Series, before: Moment, after: Moment) -> Interval:
    tables = [{v.id for i in m.imports for v in series.chain(i.id)} for m in (before, after)]
    if not tables[0] or tables[0] != tables[1]:
        return Interval(before, after)
    only = frozenset(id_ for version in after.imports for id_ in series.members(version.id))
    before, after = (moment._replace(hidden=moment.hidden & only) for moment in (before, after))
    return Interval(before, after, only)


def _moment(series: Series, text: str) -> Moment:
    if found := series.called(text):
        return _of_imports(series, series.latest_of_each(text, found))
    try:
        return Moment(parse_as_of(text))
    except QueryError:
        raise InputError(
            f"{text!r} is neither a date such as 2024-03-31 nor the id or file name of an import; "
            "`firmgraph imports` lists them."
        ) from None


def _of_imports(series: Series, versions: list[Version]) -> Moment:
    """The graph as these imports left it, on their day."""
    order = list(series.imports)
    hidden = set(order[max(order.index(version.id) for version in versions) + 1 :])
    days = []
    for version in versions:
        # Versions go by their place in the series, whenever they were loaded.
        if window := series.window(version.id):
            hidden -= set(series.members(version.id))
            hidden |= set(series.members(version.id, window.number + 1))
            days.append(window.since or window.until)
    day = max(days or [str(local_day(version.loaded)) for version in versions])
    return Moment(day, frozenset(hidden), tuple(versions))
