"""Parsers for a cell's text. Each takes non-empty text, and raises ValueError with the cause.

Where a cell has two readings, as 03/04/2024 does, `Conventions` picks one from the user's options
or from the rest of the column.
"""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache

from dateutil import parser

# FactSet ends a link that has not ended in the year 4000, and others in 9999.
OPEN_ENDED_FROM = "2999"
# How exports spell an empty date, number, label or identifier. As text or an id, each is kept.
NO_VALUE = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "--", ".", "@na"}
EXCEL_EPOCH = date(1899, 12, 30)
_NUMBER = re.compile(
    r"(?:[A-Z]{0,3}[$€£¥]|[A-Z]{3})?(-?[\d.,]*\d(?:[eE][+-]?\d{1,3})?)(?:[€元%]|[A-Z]{3})?"
)
_NUMBER_BY_DECIMAL_MARK = {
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
        default_decimal: str | None = "point",
    ) -> None:
        self._cells = cells
        self._dates = dates
        self._shares = shares
        self._decimal = decimal
        self._default_decimal = default_decimal

    def first_day(self, text: str) -> str:
        """The date in ISO form. A year or a month alone gives its first day."""
        return self._choose_day(_date_readings(text, 1, 1))

    def last_day(self, text: str) -> str | None:
        """The date in ISO form, or None for "not ended". A year or a month gives its last day."""
        day = self._choose_day(_date_readings(text, 12, 31))
        return day if day < OPEN_ENDED_FROM else None

    def amount(self, text: str) -> float:
        readings = _number_readings(text)
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if not self.decimal_mark:
            raise ValueError("may have a decimal mark or thousands; give --decimal point or comma")
        return readings[self.decimal_mark]

    def weight(self, text: str) -> float:
        """An amount that may end in a percent sign."""
        return self.amount(text.removesuffix("%"))

    def share(self, text: str) -> float:
        """The share as a fraction from 0 to 1: 0.125, 0,125 and 12.5% are the same."""
        value = _share_number(text)
        if not text.endswith("%") and not self.share_unit:
            raise ValueError("may be a fraction or a percentage; give --shares fraction or percent")
        if text.endswith("%") or self.share_unit == "percent":
            value /= 100
        if not 0 <= value <= 1:
            raise ValueError("is not a share from 0 to 100%")
        return round(value, 10)

    def _choose_day(self, readings: dict[str, str]) -> str:
        if len(set(readings.values())) == 1:
            return next(iter(readings.values()))
        if not self.date_order:
            raise ValueError("may be day first or month first; give --dates dmy or mdy")
        return readings[self.date_order]

    @cached_property
    def date_order(self) -> str | None:
        return self._dates or self._infer_convention(lambda text: _date_readings(text, 1, 1))

    @cached_property
    def decimal_mark(self) -> str | None:
        return self._decimal or self._infer_convention(_number_readings, self._default_decimal)

    @cached_property
    def share_unit(self) -> str | None:
        if self._shares:
            return self._shares
        count = above_one = 0
        for text in self._cells():
            with suppress(ValueError):
                if not text.endswith("%"):
                    above_one += _share_number(text) > 1
                    count += 1
        if not above_one:
            return "fraction"
        # A few numbers above one may as well be typos in a column of fractions.
        return "percent" if 2 * above_one >= count else None

    def _infer_convention(
        self,
        read: Callable[[str], dict[str, str] | dict[str, float]],
        default: str | None = None,
    ) -> str | None:
        """The convention of the column's unambiguous cells.

        It is None if they disagree, and `default` if there are none.
        """
        conventions: set[str] = set()
        for text in self._cells():
            with suppress(ValueError):
                readings = read(text)
                if len(readings) == 1:
                    conventions |= readings.keys()
        if not conventions:
            return default
        return conventions.pop() if len(conventions) == 1 else None


def is_amount(text: str) -> bool:
    try:
        return bool(_number_readings(text))
    except ValueError:
        return False


def parse_list(text: str) -> list[str]:
    """The distinct items of a JSON list, or of text with | between its items."""
    parts = text.split("|")
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(text), list):
            parts = [str(item).encode(errors="replace").decode() for item in listed]
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def _share_number(text: str) -> float:
    """The number in a share's cell, from 0 to 100, before its unit is known."""
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        value = -1
    if not 0 <= value <= 100:
        raise ValueError("is not a share from 0 to 100%")
    return value


def exact_readings(text: str) -> dict[str, Decimal]:
    """The amount under each decimal mark, "point" or "comma", with which the text is a number."""
    readings = {}
    if match := _NUMBER.fullmatch(re.sub(r"[\s'’]", "", text)):
        digits = match[1]
        if _NUMBER_BY_DECIMAL_MARK["point"].fullmatch(digits):
            readings["point"] = Decimal(digits.replace(",", ""))
        if _NUMBER_BY_DECIMAL_MARK["comma"].fullmatch(digits):
            readings["comma"] = Decimal(digits.replace(".", "").replace(",", "."))
    return readings


def _number_readings(text: str) -> dict[str, float]:
    readings = {mark: float(value) for mark, value in exact_readings(text).items()}
    if not readings or text.endswith("%") or any(abs(value) > 1e30 for value in readings.values()):
        raise ValueError("is not an amount such as 1250.50")
    return readings


@lru_cache(maxsize=50_000)
def _date_readings(text: str, default_month: int, default_day: int) -> dict[str, str]:
    """The ISO date under each order, "dmy" or "mdy", in which the text is a date."""
    text = _normalise_date(text)
    numeric = re.match(r"(\d\d?)[-./ ](\d\d?)[-./ ](\d\d|\d{4})\b", text)
    named_month = re.fullmatch(r"\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d\d", text)
    has_year = numeric or named_month or re.search(r"\d{4}", text)
    if not has_year or re.fullmatch(r"\d{5,7}", text):
        raise ValueError("is not a date such as 2024-03-31")
    default = datetime(2000, default_month, default_day)
    readings = {}
    for order in ("dmy", "mdy"):
        with suppress(ValueError, OverflowError):
            day_first = order == "dmy" and bool(numeric)
            parsed = parser.parse(text, default=default, dayfirst=day_first, ignoretz=True)
            # dateutil falls back to the other order where the one asked for is impossible.
            if not numeric or parsed.day == int(numeric[1 if day_first else 2]):
                readings[order] = parsed.date().isoformat()
    if not readings:
        raise ValueError("is not a date such as 2024-03-31")
    return readings


def _normalise_date(text: str) -> str:
    """Rewrites what dateutil cannot read: 2024年3月, 2024.0, FY2024, 2024.3 and Excel's serials."""
    text = re.sub("[年月日]", "-", text).rstrip("-")
    text = re.sub(r"\.0$", "", text)
    text = re.sub(r"(?<=^\d{4})\.(?=\d\d?$)", "-", text)
    text = re.sub(r"^FY ?(?=\d{4}$)", "", text)
    if re.fullmatch(r"[2-6]\d{4}", text):
        # A date cell that has lost its format.
        return (EXCEL_EPOCH + timedelta(int(text))).isoformat()
    return text
