"""Finding a table's separator and its header among the first rows."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence
from statistics import median_low
from typing import NamedTuple

from firmgraph.tables.cells import is_amount
from firmgraph.tables.formats import LINES_ABOVE_HEADER, NO_SEPARATOR, SEPARATORS
from firmgraph.tables.list_titles import count_titles

IsHeader = Callable[[list[str]], bool]

# A comma that belongs to a name, as in "Alder Co.,Ltd", and text in quotation marks.
_NOT_SEPARATING = re.compile(
    r'"[^"]*"|,\s*(inc|incorporated|ltd|limited|ltda|co|corp|corporation|company|plc|gmbh|the'
    r"|l\.?l\.?[cp]|l\.?p|n\.?[av]|b\.?v|s\.?a\.?[bs]?|s\.?l|s\.?r\.?l|s\.? de)\b",
    re.IGNORECASE,
)

# No value, a spreadsheet's error, or words with a number that is no year and no unit.
_SPOILED_AMOUNT = re.compile(
    r"(?i)n/?a|nan|inf|null|none|tb[cd]|[-–?]+|#.+|(?!.*(\b(19|20)\d\d\b|\b1?000|fy|q\d)).*\d.*"
)


class ListShape(NamedTuple):
    header: list[str]
    # How many rows at the top are not data.
    title_rows: int


def choose_separator(lines: list[str], is_header: IsHeader, is_list: bool) -> str:
    """The separator that gives the lines a header, or splits a list into names and amounts."""
    lines = [line.strip("\n")[: csv.field_size_limit()] for line in lines if line.strip()]

    def split(separator: str) -> list[list[str]]:
        readers = (csv.reader([line], delimiter=separator, skipinitialspace=True) for line in lines)
        return [[cell.strip() for cell in next(reader, [])] for reader in readers]

    found = []
    for separator in SEPARATORS:
        rows = split(separator)
        index = find_header(rows, is_header)
        if index is not None and separator in lines[index]:
            found.append((index, -len(rows[index]), separator))
    if found:
        return min(found)[2]
    if is_list:
        for separator in reversed(SEPARATORS):
            shape = infer_list_shape(split(separator))
            if shape and "amount" in shape.header:
                return separator
    if separator := evident_separator(lines) or "":
        return separator
    if is_list or find_header(split(NO_SEPARATOR), is_header) is not None:
        return "\t" if any("\t" in line for line in lines) else NO_SEPARATOR
    return commonest_separator(lines)


def commonest_separator(lines: list[str]) -> str:
    """The best guess for a table of unknown columns."""
    lines = [line for line in lines if line.strip()]
    return evident_separator(lines) or max(
        SEPARATORS, key=lambda separator: sum(separator in line for line in lines)
    )


def evident_separator(lines: list[str]) -> str | None:
    """The separator that most lines have. None for one column, whose names may have commas."""
    bare = [_NOT_SEPARATING.sub("", line) for line in lines]

    def lines_with(separator: str) -> int:
        count = sum(separator in line for line in bare)
        if separator == "," and (count < len(bare) or count == 1):
            # A comma with a space after it is punctuation, unless every line has one.
            return sum(bool(re.search(",(?! )", line)) for line in bare)
        return count

    # Any other separator is rarer in text than a comma, and so wins a tie.
    best = max(reversed(SEPARATORS), key=lines_with)
    return best if 2 * lines_with(best) > len(bare) else None


def find_header(rows: list[list[str]], is_header: IsHeader) -> int | None:
    """The index of the first row that `is_header` accepts, and that is no title and no data."""
    widths = list(map(_filled, rows))
    narrow = None
    for index, cells in enumerate(rows[: LINES_ABOVE_HEADER + 1]):
        if not is_header(cells):
            continue
        if 3 <= widths[index] <= max(widths[:index], default=0) and _by_one_cell(cells, is_header):
            # A row of data that happens to hold a word such as "Supplier".
            continue
        below = rows[index + 1 :]
        if widths[index] == 1 and _holds_whole_lines(below):
            continue
        if not below or median_low(widths[index + 1 :]) < 2 * widths[index]:
            return index
        # Far narrower than the table: a title such as "Suppliers" or "Ticker: SPY", or else a
        # header that leaves most of its columns unnamed.
        if narrow is None and widths[index] > 1 and not cells[0].endswith(":"):
            narrow = index
    return narrow


def likely_header(rows: list[list[str]]) -> int:
    """The index of the first row that is about as full as any, for a table of unknown columns."""
    widths = list(map(_filled, rows))
    return next(index for index, width in enumerate(widths) if 3 * width >= 2 * max(widths))


def infer_list_shape(rows: list[list[str]], numbers: Sequence[int] = ()) -> ListShape | None:
    """The shape of a list of names, with or without amounts. None if the rows are no such list.

    `numbers` are those of the rows in their file, which show where it has empty ones.
    """
    if not rows or any(any(row[2:]) for row in rows):
        return None
    second_column = [unicodedata.normalize("NFKC", "".join(row[1:2])) for row in rows]
    titles = count_titles(rows, numbers)
    if not any(second_column):
        return None if _holds_whole_lines(rows[titles:]) else ListShape(["name"], titles)
    captions = max((i + 1 for i, text in enumerate(second_column) if _is_caption(text)), default=0)
    if captions <= titles + 2 and any(map(is_amount, second_column[captions:])):
        return ListShape(["name", "amount"], max(titles, captions))
    return None


def _is_caption(text: str) -> bool:
    """Whether a cell beside a name heads a column. A spoiled amount must not hide its name so."""
    return bool(text) and not is_amount(text) and not _SPOILED_AMOUNT.fullmatch(text[:200])


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _by_one_cell(cells: list[str], is_header: IsHeader) -> bool:
    """Whether one cell makes the row a header, and the others are all unknown."""
    known = [cell for cell in cells if is_header([cell])]
    return len(known) == 1 and not is_header([cell for cell in cells if cell not in known])


def _holds_whole_lines(rows: list[list[str]]) -> bool:
    """Whether the rows are the lines of a delimited file, each in a single cell."""
    if any(_filled(cells) > 1 for cells in rows):
        return False
    # A comma and a space may well be in every name of a column that was quoted.
    return bool(evident_separator(["".join(cells).replace(", ", " ") for cells in rows]))
