"""How one link, and each product within it, began, ended or moved. No I/O."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from firmgraph.domain.changes import BEGAN, ENDED, MOVED
from firmgraph.domain.currencies import with_currency
from firmgraph.domain.link_details import PRODUCT
from firmgraph.domain.relations import Relation
from firmgraph.graph import products
from firmgraph.graph.store import Row
from firmgraph.graph.timeline import unbroken_periods, value_on
from firmgraph.graph.versions import shifted

Link = dict[str, Any]


def holds(link: Link | None, day: str) -> bool:
    return link is not None and any(period.includes(day) for period in unbroken_periods(link))


def between_days(link: Link, relation: Relation, first: str, last: str) -> list[Row]:
    """What happened after the first day, up to the last."""
    fields = with_currency(relation.quantities)
    found = list(_history(link, fields, first, last))
    # With one claim, a link's products come and go with it.
    parts = products.as_links(link, relation) if "claims" in link else {}
    for start, end in unbroken_periods(link):
        for part in parts.values():
            found += _of_product(part, _history(part, fields, max(start, first), min(end, last)))
    return _without_repeats(found)


def between_states(
    before: Link | None, after: Link | None, relation: Relation, first: str, last: str
) -> list[Row]:
    """How a link on the last day differs from what was known of it for the first."""
    fields = with_currency(relation.quantities)
    found = _difference(before, after, fields, first, last)
    if after is None or not holds(after, last):
        return found
    if before is None or not holds(before, first):
        # Its products are compared with those that it began with.
        before, first = after, max(found[0]["date"] or "", first)
    old, new = (products.as_links(link, relation) for link in (before, after))
    for key, part in (old | new).items():
        found += _of_product(part, _difference(old.get(key), new.get(key), fields, first, last))
    return _without_repeats(found)


def _of_product(part: Link, changes: Iterable[Row]) -> list[Row]:
    return [change | {PRODUCT: part[PRODUCT]} for change in changes]


def _without_repeats(changes: list[Row]) -> list[Row]:
    """The changes, less the move of a product that is all of its link's."""

    def repeats(change: Row) -> bool:
        return PRODUCT in change and {n: v for n, v in change.items() if n != PRODUCT} in changes

    return [change for change in changes if not repeats(change)]


def _history(link: Link, fields: Sequence[str], first: str, last: str) -> Iterator[Row]:
    """Each start and end with the values of its day, and one move for each unbroken period."""
    for start, end in unbroken_periods(link):
        if first < start <= last:
            yield {"change": BEGAN, "date": start} | _values(link, fields, start, "after")
        if max(start, first) < min(end, last):
            yield from _move(link, link, fields, max(start, first), min(end, last))
        if first <= end < last:
            yield {"change": ENDED, "date": end} | _values(link, fields, end, "before")


def _difference(
    before: Link | None, after: Link | None, fields: Sequence[str], first: str, last: str
) -> list[Row]:
    periods = [] if after is None else unbroken_periods(after)
    if before is not None and holds(before, first):
        if after is not None and holds(after, last):
            return _move(before, after, fields, first, last)
        day = max((period.end for period in periods if period.end < last), default=None)
        if after is None or day is None or day <= first:
            return [{"change": ENDED, "date": day} | _values(before, fields, first, "before")]
        ended = {"change": ENDED, "date": day} | _values(after, fields, day, "before")
        return [ended, *_move(before, after, fields, first, day)]
    if after is None or not holds(after, last):
        return []
    start = next(period.start for period in periods if period.includes(last))
    day = max(start, first)
    began = {"change": BEGAN, "date": start or None} | _values(after, fields, day, "after")
    return [began, *_move(after, after, fields, day, last)]


def _move(before: Link, after: Link, fields: Sequence[str], first: str, last: str) -> list[Row]:
    moved = [n for n in fields if value_on(after, n, last)[0] != value_on(before, n, first)[0]]
    if not moved:
        return []
    values = _values(before, fields, first, "before") | _values(after, fields, last, "after")
    day = max(_since(after, name, last) for name in moved)
    return [{"change": MOVED, "date": day or None} | values]


def _since(link: Link, name: str, day: str) -> str:
    """The day from which a value has been what it is. A period may begin for another reason."""
    value, start = value_on(link, name, day)
    while start:
        earlier, earlier_start = value_on(link, name, shifted(start, -1))
        if earlier != value or earlier_start == start:
            break
        start = earlier_start
    return start


def _values(link: Link, fields: Sequence[str], day: str, when: str) -> Row:
    return {f"{name}_{when}": value_on(link, name, day)[0] for name in fields}
