"""The two states of the graph that `changes` compares, from dates or imports. No I/O."""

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
    """What to compare. With neither given, it is the latest refresh, or else the last year."""
    after = _moment(series, until or "today")
    if since:
        before = _moment(series, since)
    elif refreshes := [v for v in after.imports if v.replaces] if until else _latest(series):
        after = _of_imports(series, refreshes)
        before = _of_imports(series, [series.imports[v.replaces] for v in refreshes])
    elif after.imports:
        before = Moment(after.day, after.hidden | {version.id for version in after.imports})
    else:
        before = Moment(shifted(after.day, -DAYS_BY_DEFAULT))
    tables = [{v.id for i in m.imports for v in series.chain(i.id)} for m in (before, after)]
    found = Interval(before, after)
    if tables[0] and tables[0] == tables[1]:
        only = frozenset(id_ for version in after.imports for id_ in series.members(version.id))
        before, after = (moment._replace(hidden=moment.hidden & only) for moment in (before, after))
        found = Interval(before, after, only)
    are_imports = before.imports and after.imports
    if (before.hidden < after.hidden) if are_imports else (until and after.day < before.day):
        raise InputError(f"{before.title} comes after {after.title}; give the earlier one first.")
    if found.is_of_dates and after.day < before.day:
        raise InputError(f"{before.title} is after today, so give a later day to compare it with.")
    return found


def _latest(series: Series) -> list[Version]:
    """The tables of the latest load that replaced any."""
    refreshes = [version for version in series.imports.values() if version.replaces]
    last = max((version.refreshed for version in refreshes), default="")
    return [version for version in refreshes if version.refreshed == last]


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
