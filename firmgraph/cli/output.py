"""Results on standard output: a table to read, CSV for a spreadsheet, or JSON for a program."""

import json
import shutil
import sys
from typing import Any

import pandas as pd
from tabulate import tabulate

from firmgraph.runtime.console import printable
from firmgraph.tables.formula_escaping import escape_formula
from firmgraph.tables.frames import with_none

NARROWEST_WRAP = 30


def show(table: pd.DataFrame, form: str) -> None:
    rows = with_none(table).to_numpy().tolist()
    columns = [str(column) for column in table.columns]
    if form == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        print(json.dumps(records, ensure_ascii=False, indent=1, default=str))
    elif form == "csv":
        cells = [[_spreadsheet_cell(value) for value in row] for row in rows]
        safe = pd.DataFrame(cells, columns=list(map(_spreadsheet_cell, columns)), dtype=object)
        safe.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
        print(_aligned([[_terminal_cell(v) for v in row] for row in [columns, *rows]], numeric))


def _aligned(cells: list[list[str]], numeric: list[bool]) -> str:
    def drawn(last_width: int | None) -> str:
        return tabulate(
            cells[1:],
            cells[0],
            disable_numparse=True,
            colalign=["right" if number else "left" for number in numeric] if cells[1:] else None,
            maxcolwidths=[*[None] * (len(numeric) - 1), last_width] if last_width else None,
        )

    table = drawn(None)
    if not (sys.stdout.isatty() and cells[1:]):
        return table
    # The rule under the header shows each column's width. Long text, such as a reason, comes last.
    rule = table.splitlines()[1]
    room = shutil.get_terminal_size().columns - rule.rfind(" ") - 1
    return drawn(room) if NARROWEST_WRAP <= room < len(rule.split()[-1]) else table


def _flat(value: Any) -> Any:
    nested = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if nested else value


def _spreadsheet_cell(value: Any) -> Any:
    return escape_formula(value) if isinstance(value, str) else _flat(value)


def _terminal_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.001 or not value else f"{value:.1g}"
    return "" if value is None else printable(str(_flat(value)))
