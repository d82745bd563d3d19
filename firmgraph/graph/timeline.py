"""A link's history, read from its properties. For one day in Cypher, see `cypher.holds_on`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from firmgraph.domain.currencies import CURRENCY
from firmgraph.graph.periods import by_period_property
from firmgraph.graph.versions import OPEN_END, shifted


class Period(NamedTuple):
    """The first and the last day. They are "" and `OPEN_END` where none is known."""

    start: str
    end: str

    def includes(self, day: str) -> bool:
        return self.start <= day <= self.end


def unbroken_periods(link: Mapping[str, Any]) -> list[Period]:
    """The times in which the link holds, in order. Those that touch or overlap are one."""
    first, last = str(link.get("start", "")), str(link.get("end", OPEN_END))
    found: list[Period] = []
    for start, end in sorted(map(_parse, link.get("periods") or ["../.."])):
        period = Period(max(start, first), min(end, last))
        if period.end < period.start:
            continue
        if found and (period.start <= found[-1].end or period.start == shifted(found[-1].end, 1)):
            found[-1] = Period(found[-1].start, max(found[-1].end, period.end))
        else:
            found.append(period)
    return found


def value_on(link: Mapping[str, Any], name: str, day: str) -> tuple[Any, str]:
    """A share, amount or currency on a day, or None, and the first day of its period."""
    if (entries := link.get(by_period_property(name))) is None:
        return link.get(name), ""
    for entry in reversed(entries):
        text, _, value = entry.partition(" ")
        if (period := _parse(text)).includes(day):
            return value if name == CURRENCY else float(value), period.start
    return None, ""


def _parse(text: str) -> Period:
    start, _, end = text.partition("/")
    return Period(start.strip("."), end.strip(".") or OPEN_END)
