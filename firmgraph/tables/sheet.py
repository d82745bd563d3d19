"""Numbered rows of text, whatever format they came in."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from firmgraph.errors import InputError

MAX_COLUMNS = 5_000

Rows = Iterator[tuple[int, list[str]]]


class Sheet(NamedTuple):
    name: str
    rows: Rows
    encoding: str = ""
    separator: str = ""
    # From the number of each row that cannot be split into cells to the cause. It fills as the
    # rows are read.
    faults: Mapping[int, str] = {}
    # Sentences on what the file holds outside these rows.
    notes: tuple[str, ...] = ()


class UnknownTableError(InputError):
    """A table can be read, but what it holds is not clear. Others beside it may still load."""

    def __init__(self, name: str, problem: str, header: Sequence[str] = ()) -> None:
        super().__init__(f"{name} {problem}.")
        # The rest of a sentence that starts with the table's name.
        self.problem = problem
        # The row that looks most like a header, where none was accepted.
        self.header = list(header)


def listed(items: Iterable[object], limit: int = 30) -> str:
    """The first items with commas between them, and how many more there are."""
    texts = [" ".join(str(item).split())[:60] for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


@contextmanager
def library_errors(path: Path, format_name: str) -> Iterator[None]:
    """Turns a file library's errors into InputError, and silences its warnings."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    # On a damaged file these libraries raise errors of nearly every class.
    except Exception as error:
        cause = (str(error).splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(f"{path} cannot be read as {format_name}: {cause}.") from error


def as_text(rows: Iterable[Iterable[Any]]) -> Rows:
    """The rows numbered from 1, with every value as text."""
    return ((number, list(map(cell_text, row))) for number, row in enumerate(rows, 1))


def cell_text(value: Any) -> str:
    """A typed value as the text that a CSV file would hold. Lists and dicts become JSON."""
    if isinstance(value, str):
        cleaned = re.sub("\r\n?", "\n", value).replace("\xa0", " ").replace("\0", "")
        # JSON and Python can spell half of a surrogate pair, which cannot be stored.
        return cleaned if cleaned.isascii() else cleaned.encode(errors="replace").decode()
    if pd.api.types.is_list_like(value):
        items = value if isinstance(value, dict) else [cell_text(item) for item in value]
        return cell_text(json.dumps(items, ensure_ascii=False, default=str)) if len(value) else ""
    if pd.isna(value):
        return ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float | Decimal):
        if abs(float(value)) < 1e30:
            # Trailing zeros are dropped, since an id in a column with gaps has become 1101.0.
            return format(Decimal(str(value)).normalize(), "f")
        return str(value)
    return value.isoformat() if isinstance(value, date) else str(value)
