"""Which columns of firms' fields hold numbers, and those numbers. No digit is ever lost."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

from firmgraph.domain.fields import is_code_field, is_number, is_text_field
from firmgraph.domain.sizes import SIZE_FIELD
from firmgraph.tables.cells import NO_VALUE, exact_readings

# A spreadsheet keeps no more.
MAX_DIGITS = 15
# A leading zero, a telephone number, or too many digits.
_CODE = re.compile(rf"0\d[\d /-]*|\+[\d ()/-]{{7,}}|\d{{{MAX_DIGITS + 1},}}")
# Stricter than an amount, in whose column "12 34", "ABC123" and "12E3" would be numbers too.
_CELL = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥]?) ?"
    r"(?P<digits>-?(?!0\d)(?:\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|[\d.,]*\d)"
    r"(?:[eE](?:\+\d\d?|-\d{1,3}))?)"
    r" ?(?P<after>[$€£¥%]?)"
)


class _Cell(NamedTuple):
    # Its value under each decimal mark with which it is a number.
    readings: dict[str, int | float]
    unit: str


class KeptAsText(Enum):
    """Why a column that has numbers is not stored as numbers."""

    CODES = auto()
    UNITS = auto()
    DECIMAL_MARK = auto()


class NumberColumn(NamedTuple):
    """How a column of numbers is written."""

    # Empty where no cell shows it, or needs it.
    decimal: str
    # A sign of currency or percent that its cells have.
    unit: str = ""

    def value(self, cell: Any) -> Any:
        """The cell's number, or None for "N/A". Any other cell stays as it is."""
        if not isinstance(cell, str):
            return cell
        if cell.casefold() in NO_VALUE:
            return None
        if not (parsed := _parse(cell)) or parsed.unit not in ("", self.unit):
            return cell
        return parsed.readings.get(self.decimal, next(iter(parsed.readings.values())))


def number_column(
    field: str, cells: Iterable[Any], decimal: str | None = None, default: str | None = "point"
) -> NumberColumn | KeptAsText | None:
    """How the column's numbers are written, or why they stay text. None for a column of words.

    It holds numbers if most of its cells do, or any do and it is named as a size. Where no cell
    shows the `decimal` mark, it is the `default`.
    """
    if is_text_field(field):
        return None
    counts = Counter(
        str(cell)
        for cell in cells
        if is_number(cell) or (isinstance(cell, str) and cell.casefold() not in NO_VALUE)
    )
    numbers = {text: parsed for text in counts if (parsed := _parse(text))}
    if not SIZE_FIELD.fullmatch(field) or (counts and not numbers):
        codes = set(filter(_CODE.fullmatch, counts))
        if 2 * sum(counts[text] for text in {*numbers, *codes}) <= counts.total():
            return None
        if codes or is_code_field(field):
            return KeptAsText.CODES
    units = {cell.unit for cell in numbers.values()} - {""}
    if len(units) > 1:
        return KeptAsText.UNITS
    readings = [cell.readings for cell in numbers.values()]
    shown = {mark for each in readings if len(each) == 1 for mark in each}
    if not decimal and len(shown) < 2:
        decimal = next(iter(shown), default)
    if not decimal and any(len({*each.values()}) > 1 for each in readings):
        return KeptAsText.DECIMAL_MARK
    return NumberColumn(decimal or "", "".join(units))


def lone_value(field: str, text: str) -> Any:
    """A value that has no column: a number if it is one, and has no unit that would be lost."""
    column = number_column(field, [text])
    return column.value(text) if isinstance(column, NumberColumn) and not column.unit else text


def _parse(text: str) -> _Cell | None:
    if len(text) > 50:
        return None
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    # Accountants put a loss in brackets.
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    # SAP puts the minus last. Without a decimal mark, as in "2019-", it may begin a range.
    text = re.sub(r"^(.*[.,]\d+)-$", r"-\1", text)
    if not (match := _CELL.fullmatch(text)) or _CODE.fullmatch(text):
        return None
    exact = exact_readings(match["sign"].strip("+") + match["digits"])
    readings = {
        mark: number for mark, value in exact.items() if (number := _storable(value)) is not None
    }
    is_whole = readings and len(readings) == len(exact)
    return _Cell(readings, match["before"] + match["after"]) if is_whole else None


def _storable(value: Decimal) -> int | float | None:
    """The value as an integer if it is whole, or else as a float if that has all its digits."""
    if abs(value) < 10**MAX_DIGITS and value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else None
