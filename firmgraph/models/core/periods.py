"""When each link of a relation held. Days are counted from 1970, as numpy counts them."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import NamedTuple

import numpy as np

from firmgraph.runtime.arrays import Indices, Mask, Pairs

NO_START = -1_000_000
NO_END = 3_000_000
# A window to forecast is half a year long, or as long as it takes for enough links to begin.
WINDOW_DAYS = 175
MIN_WINDOW_LINKS = 20
MAX_WINDOWS = 6


class Window(NamedTuple):
    first: int
    last: int


class Periods(NamedTuple):
    """Parallel arrays, with a row for each unbroken period of a link."""

    pairs: Pairs
    starts: Indices
    ends: Indices

    @classmethod
    def from_rows(
        cls, rows: Iterable[tuple[str, str, str]], position: Mapping[str, int]
    ) -> "Periods":
        """From (firm id, firm id, period), where a period is as in `2015-01-01/..`."""
        present = [row for row in rows if row[0] in position and row[1] in position]
        days = {text: _days(text) for text in {row[2] for row in present}}
        values = [(position[a], position[b], *days[text]) for a, b, text in present]
        table = np.unique(np.array(values, np.int64).reshape(-1, 4), axis=0)
        return cls(table[:, :2], table[:, 2], table[:, 3])

    def where(self, keep: Mask) -> "Periods":
        return Periods(self.pairs[keep], self.starts[keep], self.ends[keep])

    def until(self, day: int) -> "Periods":
        """What was known on that day: no later period, and no end that had not yet passed."""
        begun = self.where(self.starts <= day)
        return begun._replace(ends=np.where(begun.ends < day, begun.ends, NO_END))

    def begun_in(self, window: Window) -> Pairs:
        """The distinct pairs that have a period which began in the window."""
        in_window = (self.starts >= window.first) & (self.starts <= window.last)
        return np.unique(self.pairs[in_window], axis=0)

    def latest_day(self) -> int:
        """The day up to which the data reach, which may be long before today.

        A few later links, such as those added by hand, do not move it.
        """
        days = self.starts[self.starts > NO_START]
        days = days if len(days) else self.ends[self.ends < NO_END]
        return int(np.quantile(days, 0.99, method="higher")) if len(days) else 0

    def windows(self) -> list[Window]:
        """The latest stretches of time in which links began, each with a past to learn from."""
        starts = np.sort(self.starts[self.starts <= self.latest_day()])
        windows: list[Window] = []
        while len(windows) < MAX_WINDOWS and len(starts) > MIN_WINDOW_LINKS:
            earlier = starts.searchsorted(min(starts[-1] - WINDOW_DAYS, starts[-MIN_WINDOW_LINKS]))
            if 2 * earlier < len(starts):
                break
            windows.append(Window(int(starts[earlier]), int(starts[-1])))
            starts = starts[:earlier]
        return windows


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def day_of(number: int) -> date:
    return date.fromordinal(date(1970, 1, 1).toordinal() + int(number))


def _days(period: str) -> tuple[int, int]:
    start, _, end = period.partition("/")
    return _parsed(start, NO_START), _parsed(end, NO_END)


def _parsed(text: str, default: int) -> int:
    try:
        return day_number(date.fromisoformat(text[:10]))
    except ValueError:  # `..`, or something else that was set in Cypher.
        return default
