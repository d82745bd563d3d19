"""Results on standard output: a table to read, CSV for a spreadsheet, or JSON for a program."""

import shutil
import sys
from typing import Any

import pandas as pd
from tabulate import tabulate

from firmgraph.runtime.console import printable
from firmgraph.tables.formula_escaping import escape_formula
from firmgraph.tables.frames import missing_as_none
from firmgraph.tables.nested import as_cell, as_json

MIN_WRAP_WIDTH = 30


def show(table: pd.DataFrame, output_format: str) -> None:
    rows = missing_as_none(table).to_numpy().tolist()
    columns = [str(column) for column in table.columns]
    if output_format == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        print(as_json(records, indent=1))
    elif output_format == "csv":
        cells = [[_spreadsheet_cell(value) for value in row] for row in rows]
        escaped = pd.DataFrame(cells, columns=list(map(_spreadsheet_cell, columns)), dtype=object)
        escaped.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        header = [_terminal_cell(column) for column in columns]
        body = [[_terminal_cell(value) for value in row] for row in rows]
        is_numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes]
        print(_text_table(header, body, is_numeric))


def _text_table(header: list[str], body: list[list[str]], is_numeric: list[bool]) -> str:
    """The cells in aligned columns. In a terminal, the last column is wrapped to fit."""
    alignments = ["right" if numeric else "left" for numeric in is_numeric]

    def render(max_widths: list[int | None] | None) -> str:
        return tabulate(
            body,
            header,
            disable_numparse=True,
            colalign=alignments if body else None,
            maxcolwidths=max_widths,
        )

    unwrapped = render(None)
    if not (sys.stdout.isatty() and body):
        return unwrapped
    # The rule under the header shows each column's width. Long text, such as a reason, comes last.
    rule = unwrapped.splitlines()[1]
    available_width = shutil.get_terminal_size().columns - rule.rfind(" ") - 1
    if not MIN_WRAP_WIDTH <= available_width < len(rule.split()[-1]):
        return unwrapped
    no_limits = [None] * (len(is_numeric) - 1)
    return render([*no_limits, available_width])


def _spreadsheet_cell(value: Any) -> Any:
    return escape_formula(value) if isinstance(value, str) else as_cell(value)


def _terminal_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.001 or not value else f"{value:.1g}"
    return "" if value is None else printable(str(as_cell(value)))
