"""What one cell means. Each parser takes non-empty text, and raises ValueError with the cause.

Where a cell alone has two readings, `Conventions` knows what its column or the user says.
"""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cached_property, lru_cache

from dateutil import parser

# FactSet ends a link that has not ended in the year 4000, and others in 9999.
NEVER = "2999"
EXCEL_EPOCH = date(1899, 12, 30)
_NUMBER = re.compile(
    r"(?:[A-Z]{0,3}[$€£¥]|[A-Z]{3})?(-?[\d.,]*\d(?:[eE][+-]?\d+)?)(?:[€元%]|[A-Z]{3})?"
)
_GROUPED = {
    "point": re.compile(r"-?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d+)?([eE][+-]?\d+)?"),
    "comma": re.compile(r"-?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?([eE][+-]?\d+)?"),
}


class Conventions:
    """How one column writes dates and numbers. The column is searched only if a cell needs it."""

    def __init__(
        self,
        cells: Callable[[], Iterable[str]],
        dates: str | None = None,
        shares: str | None = None,
        decimal: str | None = None,
        usual_decimal: str | None = "point",
    ) -> None:
        self._cells = cells
        self._dates, self._shares = dates, shares
        self._decimal, self._usual_decimal = decimal, usual_decimal

    def first_day(self, text: str) -> str:
        """A year or a month alone starts on its first day."""
        return self._day(_date_readings(text, 1, 1))

    def last_day(self, text: str) -> str | None:
        day = self._day(_date_readings(text, 12, 31))
        return day if day < NEVER else None

    def amount(self, text: str) -> float:
        readings = _number_readings(text)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if not self._decimal_mark:
            raise ValueError("may have a decimal mark or thousands; give --decimal point or comma")
        return readings[self._decimal_mark]

    def weight(self, text: str) -> float:
        return self.amount(text.removesuffix("%"))

    def share(self, text: str) -> float:
        """A fraction: 0.125, 0,125 and 12.5% are the same."""
        value = _plain_share(text)
        if not text.endswith("%") and not self._share_unit:
            raise ValueError("may be a fraction or a percentage; give --shares fraction or percent")
        value /= 100 if text.endswith("%") or self._share_unit == "percent" else 1
        if not 0 <= value <= 1:
            raise ValueError("is not a share from 0 to 100%")
        return round(value, 10)

    def _day(self, readings: dict[str, str]) -> str:
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if not self._date_order:
            raise ValueError("may be day first or month first; give --dates dmy or mdy")
        return readings[self._date_order]

    @cached_property
    def _date_order(self) -> str | None:
        told = self._dates or self._only_reading(lambda text: _date_readings(text, 1, 1))
        return told or None

    @cached_property
    def _decimal_mark(self) -> str | None:
        return self._decimal or self._only_reading(_number_readings, self._usual_decimal)

    @cached_property
    def _share_unit(self) -> str | None:
        if self._shares:
            return self._shares
        count = above_one = 0
        for text in self._cells():
            with suppress(ValueError):
                if not text.endswith("%"):
                    above_one += _plain_share(text) > 1
                    count += 1
        # A few numbers above one may as well be slips in a column of fractions.
        return "fraction" if not above_one else "percent" if 2 * above_one >= count else None

    def _only_reading(
        self, readings: Callable[[str], dict[str, str] | dict[str, float]], usual: str | None = None
    ) -> str | None:
        """The convention of the cells that allow only one, if they agree."""
        found: set[str] = set()
        for text in self._cells():
            with suppress(ValueError):
                if len(possible := readings(text)) == 1:
                    found |= possible.keys()
        return found.pop() if len(found) == 1 else None if found else usual


def is_amount(text: str) -> bool:
    try:
        return bool(_number_readings(text))
    except ValueError:
        return False


def parse_list(text: str) -> list[str]:
    """A JSON list, or parts with | between them."""
    parts = text.split("|")
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(text), list):
            parts = [str(item).encode(errors="replace").decode() for item in listed]
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _plain_share(text: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        value = -1
    if not 0 <= value <= 100:
        raise ValueError("is not a share from 0 to 100%")
    return value


def _number_readings(text: str) -> dict[str, float]:
    digits = found[1] if (found := _NUMBER.fullmatch(re.sub(r"[\s'’]", "", text))) else "?"
    marks = {"point": str.maketrans("", "", ","), "comma": str.maketrans(",", ".", ".")}
    readings = {
        m: float(digits.translate(marks[m])) for m in marks if _GROUPED[m].fullmatch(digits)
    }
    if not readings or text.endswith("%") or any(abs(v) > 1e30 for v in readings.values()):
        raise ValueError("is not an amount such as 1250.50")
    return readings


@lru_cache(maxsize=50_000)
def _date_readings(text: str, month: int, day: int) -> dict[str, str]:
    """By the orders in which the text is a date."""
    spelled = re.sub(r"\.0$", "", re.sub("[年月日]", "-", text).rstrip("-"))
    spelled = re.sub(
        r"^FY ?(?=\d{4}$)|(?<=^\d{4})\.(?=\d\d?$)", lambda m: "-" * (m[0] == "."), spelled
    )
    if re.fullmatch(r"[2-6]\d{4}", spelled):
        # A date cell that has lost its format.
        spelled = (EXCEL_EPOCH + timedelta(int(spelled))).isoformat()
    numeric = re.match(r"(\d\d?)[-./ ](\d\d?)[-./ ](\d\d|\d{4})\b", spelled)
    named_month = re.fullmatch(r"\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d\d", spelled)
    if not (numeric or named_month or re.search(r"\d{4}", spelled)) or re.fullmatch(
        r"\d{5,7}", spelled
    ):
        raise ValueError("is not a date such as 2024-03-31")
    readings = {}
    for order in ("dmy", "mdy"):
        with suppress(ValueError, OverflowError):
            first = order == "dmy" and bool(numeric)
            found = parser.parse(
                spelled, default=datetime(2000, month, day), dayfirst=first, ignoretz=True
            )
            # dateutil turns to the other order where the one asked for is impossible.
            if not numeric or found.day == int(numeric[1 if first else 2]):
                readings[order] = found.date().isoformat()
    if not readings:
        raise ValueError("is not a date such as 2024-03-31")
    return readings
