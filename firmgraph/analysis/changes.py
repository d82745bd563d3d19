"""The links that began, ended or moved between two dates or imports."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from firmgraph.analysis.moments import Interval
from firmgraph.analysis.portfolio import Portfolio
from firmgraph.domain.changes import BEGAN, ENDED, MOVED
from firmgraph.domain.currencies import with_currency
from firmgraph.domain.relations import MATCH, Relation
from firmgraph.graph import link_history, neighbours, reviews
from firmgraph.graph.link_history import Without
from firmgraph.graph.series import Series
from firmgraph.graph.store import Row, Store
from firmgraph.graph.timeline import unbroken_periods, value_on

_FIELDS = [name for relation in Relation for name in with_currency(relation.quantities)]
VALUE_COLUMNS = [f"{name}_{when}" for name in _FIELDS for when in ("before", "after")]
COLUMNS = ["change", "date", "relation", "type", "tier", "firm_a", "firm_b", "name_a", "name_b"]
COLUMNS += [*VALUE_COLUMNS, "note"]
ORDER = ["tier", "change", "relation", "name_a", "name_b", "date"]
_ENDS = ("firm_a", "firm_b")

Link = dict[str, Any]


class Comparison:
    """Compares links at the two ends of an interval."""

    def __init__(self, store: Store, series: Series, interval: Interval) -> None:
        self._store = store
        self._interval = interval
        self._before = Without(store, series, interval.before.hidden)
        self._after = Without(store, series, interval.after.hidden)
        # The relation of each link that the interval covers, by its edge.
        self.covered: dict[str, Relation] = {}

    def of_graph(self, relations: Sequence[Relation]) -> Iterator[Row]:
        involved = self._before.involved | self._after.involved
        for relation in relations:
            for row in link_history.links_that_vary(self._store, relation, involved):
                yield from self._compare(relation, row)[0]

    def of_firms(
        self, firms: Sequence[str], relations: Sequence[Relation], tiers: int, downstream: bool
    ) -> Iterator[Row]:
        """The firms' own links, and then those of their suppliers or customers, tier by tier.

        A firm is in a tier if the link that leads to it holds at either end, or changes between.
        Its ownership links are in that tier too.
        """
        edges, reached, frontier = set(), set(firms), list(firms)
        onward, far_end = ("-[]->", "b") if downstream else ("<-[]-", "a")

        def links(relation: Relation, ids: list[str], ends: str = "-[]-") -> Iterable[Row]:
            return link_history.links_of(self._store, relation, ids, ends)

        def unlisted(relation: Relation, row: Row, changes: list[Row], tier: int) -> list[Row]:
            if relation not in relations or row["edge"] in edges:
                return []
            edges.add(row["edge"])
            return [change | {"tier": tier} for change in changes]

        def all_links(relation: Relation, ids: list[str], tier: int) -> Iterator[Row]:
            for row in links(relation, ids) if relation in relations else ():
                yield from unlisted(relation, row, self._compare(relation, row)[0], tier)

        for relation in relations:
            if relation is not Relation.SUPPLY:
                yield from all_links(relation, frontier, 1)
        for tier in range(1, tiers + 1):
            found = set()
            for row in links(Relation.SUPPLY, frontier, onward if tier > 1 else "-[]-"):
                changes, holds = self._compare(Relation.SUPPLY, row)
                if changes or holds:
                    found.add(row[far_end])
                yield from unlisted(Relation.SUPPLY, row, changes, tier)
            frontier = sorted(found - reached)
            reached |= found
            yield from all_links(Relation.OWNERSHIP, frontier, tier)

    def _compare(self, relation: Relation, row: Row) -> tuple[list[Row], bool]:
        """The link's changes, and whether it holds at the end."""
        interval, stored = self._interval, row["props"]
        first, last = interval.before.day, interval.after.day
        after = self._after.link(relation, row)
        if interval.only and interval.only.isdisjoint(stored.get("imports", ())):
            return [], _holds(after, last)
        self.covered[row["edge"]] = relation
        fields = with_currency(relation.quantities)
        if interval.is_of_dates:
            found = [*_starts_and_ends(stored, fields, first, last)]
            is_kept = not found and _holds(stored, first)
            found += _move(stored, stored, fields, first, last) if is_kept else []
        else:
            found = _difference(self._before.link(relation, row), after, fields, first, last)
        link = {"relation": relation.value, "firm_a": row["a"], "firm_b": row["b"]}
        link["type"] = stored.get("type") if relation.spec.typed else None
        return [link | change for change in found], _holds(after, last)


def _holds(link: Link | None, day: str) -> bool:
    return link is not None and any(period.includes(day) for period in unbroken_periods(link))


def _values(link: Link, fields: Sequence[str], day: str, when: str) -> Row:
    return {f"{name}_{when}": value_on(link, name, day)[0] for name in fields}


def _starts_and_ends(link: Link, fields: Sequence[str], first: str, last: str) -> Iterator[Row]:
    """Each time that the link began or ended after the first day, up to the last."""
    for start, end in unbroken_periods(link):
        if first < start <= last:
            yield {"change": BEGAN, "date": start} | _values(link, fields, min(end, last), "after")
        if first <= end < last:
            values = _values(link, fields, max(start, first), "before")
            yield {"change": ENDED, "date": end} | values


def _difference(
    before: Link | None, after: Link | None, fields: Sequence[str], first: str, last: str
) -> list[Row]:
    """How a link on the last day differs from what was known of it for the first."""
    held, holds = _holds(before, first), _holds(after, last)
    periods = [] if after is None else unbroken_periods(after)
    if before is not None and held and not holds:
        ends = [period.end for period in periods if period.end < last]
        day = max(ends, default=None)
        return [{"change": ENDED, "date": day} | _values(before, fields, first, "before")]
    if after is None or not holds:
        return []
    if before is not None and held:
        return _move(before, after, fields, first, last)
    start = next(period.start for period in periods if period.includes(last))
    return [{"change": BEGAN, "date": start or None} | _values(after, fields, last, "after")]


def _move(before: Link, after: Link, fields: Sequence[str], first: str, last: str) -> list[Row]:
    new = {name: value_on(after, name, last) for name in fields}
    days = [day for name, (value, day) in new.items() if value != value_on(before, name, first)[0]]
    if not days:
        return []
    values = _values(before, fields, first, "before") | _values(after, fields, last, "after")
    return [{"change": MOVED, "date": max(days) or None} | values]


def changes(
    store: Store,
    series: Series,
    interval: Interval,
    relations: Sequence[Relation],
    portfolio: Portfolio | None,
    tiers: int,
    downstream: bool,
) -> pd.DataFrame:
    """The changes in the whole graph, or around a portfolio. `attrs` say what was compared."""
    comparison = Comparison(store, series, interval)
    if portfolio:
        rows = list(comparison.of_firms(list(portfolio.weights), relations, tiers, downstream))
    else:
        rows = list(comparison.of_graph(relations))
    firms = neighbours.firm_summaries(store, list({row[e] for row in rows for e in _ENDS}))
    names = {id_: str(firm["name"] or id_) for id_, firm in firms.items()}
    doubts = _doubts(store, {row[e] for row in rows if row["change"] != MOVED for e in _ENDS})
    for row in rows:
        row |= {"name_a": names.get(row["firm_a"]), "name_b": names.get(row["firm_b"])}
        if row["change"] != MOVED:
            row["note"] = " ".join(doubts[row[end]] for end in _ENDS if row[end] in doubts) or None
    numbers = [name for name in VALUE_COLUMNS if not name.startswith("currency")]
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(numbers, float))
    table = table.astype({"tier": "Int64"}).sort_values(ORDER, ignore_index=True)
    table.attrs.update(portfolio.attrs().items() if portfolio else ())
    table.attrs.update(since=interval.before.day, until=interval.after.day)
    table.attrs["links_compared"] = sum(r in relations for r in comparison.covered.values())
    table.attrs["summary"] = _summary(interval, Counter(table["change"]))
    return table


def _doubts(store: Store, firms: set[str]) -> dict[str, str]:
    """A sentence for each of these firms that may be another of them, as after a new spelling."""
    return {
        review[end]: f"{review['name_a']} may be {review['name_b']}, which waits for review."
        for review in (reviews.open_reviews(store) if firms else ())
        if review["kind"] == MATCH and firms.issuperset(review[end] for end in _ENDS)
        for end in _ENDS
    }


def _summary(interval: Interval, counts: Counter[str]) -> str:
    before, after = interval.before, interval.after
    between = f"From {before.title} to {after.title}"
    if before.hidden and not before.imports:
        between = f"With {after.title}"
    if not counts:
        return f"{between}, no link began, ended or moved."
    began = f"{counts[BEGAN]:,} link{'' if counts[BEGAN] == 1 else 's'} began"
    return f"{between}, {began}, {counts[ENDED]:,} ended and {counts[MOVED]:,} moved."
