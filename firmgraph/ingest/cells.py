"""What one cell means. Each parser takes non-empty text, and raises ValueError with the cause."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import TypeVar

from dateutil import parser

from firmgraph.domain import CollaborationType, Direction, Strength
from firmgraph.ingest.reader import column_key

T = TypeVar("T")


def _one_of(spellings: Mapping[T, str]) -> Callable[[str], T | None]:
    meanings: dict[str, T | None] = {"none": None, "null": None, "unknown": None, "n_a": None}
    for meaning, words in spellings.items():
        meanings |= dict.fromkeys(map(column_key, words.split("|")), meaning)
    usual = ", ".join(words.partition("|")[0] for words in spellings.values())

    def parse(text: str) -> T | None:
        if column_key(text) not in meanings:
            raise ValueError(f"is not one of {usual}")
        return meanings[column_key(text)]

    return parse


opportunity = _one_of({True: "yes|y|true|1|1.0|是", False: "no|n|false|0|0.0|否"})
strength = _one_of({Strength.WEAK: "weak|1|1.0", Strength.STRONG: "strong|2|2.0"})
direction = _one_of(
    {
        Direction.A2B: "A2B|A_to_B|forward",
        Direction.B2A: "B2A|B_to_A",
        Direction.BIDIRECTIONAL: "Bidirectional|mutual",
    }
)
_collaboration_type = _one_of(
    {
        CollaborationType.SUPPLY: "supply|supply and production|供应与生产合作",
        CollaborationType.DISTRIBUTION: "distribution|marketing and distribution|营销与分销合作",
        CollaborationType.TECHNOLOGY: "technology|licensing and technology transfer"
        "|许可与技术转移合作",
        CollaborationType.RND: "rnd|R&D|R&D and co-development|R&D and joint development"
        "|研发与共同开发合作",
        CollaborationType.CAPITAL: "capital|capital and equity|资本与股权合作",
    }
)


def collaboration_type(text: str) -> CollaborationType | None:
    return _collaboration_type(re.sub(r"(?i) (collaboration|cooperation)$", "", text))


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
