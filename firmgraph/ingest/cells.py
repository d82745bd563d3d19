"""What one cell means. Each parser takes non-empty text, and raises ValueError with the cause."""

import re
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser


def first_day(text: str) -> str:
    """A year or a month alone starts on its first day."""
    return _day(text, month=1, day=1)


def last_day(text: str) -> str:
    return _day(text, month=12, day=31)


@lru_cache(maxsize=100_000)
def _day(text: str, month: int, day: int) -> str:
    spelled = re.sub("[年月日]", "-", text).rstrip("-")
    if not re.search(r"\d{4}", spelled) or re.fullmatch(r"\d{5,7}", spelled):
        raise ValueError("is not a date with a four-digit year, such as 2024-03-31")
    # A date that starts with its year continues with its month.
    orders = (False,) if re.match(r"\d{4}", spelled) else (False, True)
    default = datetime(2000, month, day)
    try:
        readings: set[date] = {
            parser.parse(spelled, default=default, dayfirst=order, ignoretz=True).date()
            for order in orders
        }
    except (ValueError, OverflowError):
        raise ValueError("is not a date such as 2024-03-31") from None
    if len(readings) > 1:
        raise ValueError("may be day first or month first; write it as YYYY-MM-DD")
    return readings.pop().isoformat()


def share(text: str) -> float:
    """A fraction: 0.125, 0,125 and 12.5% are the same."""
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text[-1] == "%" else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ValueError("is not a fraction from 0 to 1, or a percentage with its % sign")
    return round(value, 10)
