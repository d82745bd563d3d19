"""Reading a portfolio's table: a plain list, or a fund's holdings as its provider publishes them.

Every row below the header becomes a holding, is passed over with a cause, or is named in an error.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import isclose
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from firmgraph.analysis.holding_columns import (
    find_columns,
    holds_names,
    is_header,
    is_weighted_header,
)
from firmgraph.domain.currencies import common_currency, is_mixed
from firmgraph.domain.firms import FirmReference
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError
from firmgraph.ingest import holding_labels as labels
from firmgraph.names import identifiers
from firmgraph.names.countries import country_code
from firmgraph.names.lookup import Reading
from firmgraph.tables.cells import Conventions, is_amount
from firmgraph.tables.currencies import currency_in_amount, currency_in_header, parse_currency
from firmgraph.tables.reader import Table, read_tables
from firmgraph.tables.sheet import listed

MAX_HOLDINGS = 5_000
# With room for cash and small print.
MAX_ROWS = 2 * MAX_HOLDINGS
EXAMPLES = 3
QUOTED_CHARACTERS = 40
_NO_VALUE = re.compile(r"(?i)[-–—.]+|#?n/?a|null|none")
# Bloomberg's suffixes for US exchanges. A foreign one stays, so that it fits no US firm's ticker.
_US_LISTING = re.compile(r"(?i) +U[SNWQRAP]( Equity)?$")


class Holding(NamedTuple):
    firm: FirmReference
    weight: float
    reading: Reading = Reading.EITHER


class PassedOver(NamedTuple):
    row: int
    text: str
    cause: str


@dataclass(frozen=True)
class HoldingsList:
    holdings: list[Holding]
    # None if the holdings count equally, or were not read from a table.
    weight_column: str | None = None
    # A sentence on where the weights come from. Empty if they were not read from a table.
    weighting: str = ""
    passed_over: list[PassedOver] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The firms among the rows passed over, whose weight is negative or not given.
    unweighted: list[Holding] = field(default_factory=list)
    # Whether it was typed, is a file or has a column of names. If not, ids throughout are ids.
    is_from_person: bool = False


@dataclass(frozen=True)
class _Row:
    table: Table
    number: int
    cells: list[str]
    # Those of the row's section.
    header: list[str]
    columns: dict[str, int]
    in_cash_section: bool

    def __getitem__(self, field: str) -> str:
        index = self.columns.get(field, len(self.cells))
        return self.cells[index] if index < len(self.cells) else ""

    def value(self, field: str) -> str:
        """The field's cell, but empty for a dash or N/A."""
        return "" if _NO_VALUE.fullmatch(self[field]) else self[field]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def name(self) -> str:
        return self.value("a.name") or self.value("a")

    @property
    def reading(self) -> Reading:
        """What the header says of the cell that gives the firm."""
        if self.table.lacks_header:
            return Reading.EITHER
        if not self.name:
            return Reading.ID
        is_named = self.value("a.name") and holds_names(self.header[self.columns["a.name"]])
        return Reading.NAME if is_named else Reading.EITHER

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.table.name}, row {self.number}: {cause}.")


def read_holdings(source: Path | pd.DataFrame, weight_column: str | None = None) -> HoldingsList:
    """The holdings of a file or a DataFrame, with what a user should know of how it was read."""
    tables = _read_tables(source, weight_column)
    rows = [row for table in tables for row in _rows(table, weight_column)]
    weight_field, weighting = _choose_weights(rows)
    if weight_column and not any(_is_number(row[weight_field]) for row in rows):
        raise InputError(f"{tables[0].name} has no numbers in the column {weight_column!r}.")
    weights = {table: _weight_parser(table, rows, weight_field) for table in tables}
    last_weighted = {row.table: row.number for row in rows if _is_number(row[weight_field])}
    holdings: list[Holding] = []
    held_rows = []
    unweighted = []
    passed_over = [
        PassedOver(number, _shortened(text), "a title above the list")
        for table in tables
        for number, text in table.list_titles
    ]
    total = 0.0
    for row in rows:
        is_trailing = row.number > last_weighted.get(row.table, row.number)
        cause = _why_not_a_holding(row, weight_field, is_trailing)
        weight = 0.0 if cause else weights[row.table](row)
        firm = _firm_reference(row)
        if weight < 0:
            cause = "a negative weight"
        elif not (cause or firm) and len(holdings) > 1 and isclose(weight, total, rel_tol=0.02):
            cause = "a total"
        if cause:
            passed_over.append(PassedOver(row.number, _quote(row), cause))
            if firm and cause in ("a negative weight", "no weight"):
                unweighted.append(Holding(firm, 0, row.reading))
        else:
            firm = firm or FirmReference(f"(row {row.number})")
            holdings.append(Holding(firm, weight, row.reading))
            held_rows.append(row)
            total += weight

    warnings = _describe_passed_over(passed_over)
    if not holdings:
        raise InputError(" ".join([f"{tables[0].name} lists no firms.", *warnings]))
    if not total:
        raise InputError(f"{tables[0].name} has no weight above zero. {weighting}")
    if weight_field:
        _check_currencies(held_rows, weight_field)
        weighting += f" They add up to {total:,.2f}, which counts as 100%."
    else:
        warnings += _describe_unused_numbers(held_rows)
    warnings += _describe_mixing(held_rows)
    title = _title(rows, weight_field)
    # A DataFrame's `firm` column is what the results of other methods have, with ids in it.
    may_name = isinstance(source, Path) or any(h.reading is Reading.NAME for h in holdings)
    return HoldingsList(holdings, title, weighting, passed_over, warnings, unweighted, may_name)


def _read_tables(source: Path | pd.DataFrame, weight_column: str | None) -> list[Table]:
    expected = "name, ticker or ISIN, and perhaps weight"
    try:
        # First, so that a fund's own name or ticker above the table is not taken for the header.
        tables = read_tables(
            source, partial(is_weighted_header, weight_column=weight_column), expected
        )
    except InputError:
        if weight_column:
            tables = _read_tables(source, None)
            _check_weight_column(tables[0], weight_column)
        else:
            tables = read_tables(source, is_header, expected, is_list=True)
    if sum(table.size for table in tables) > MAX_ROWS:
        raise InputError(f"{tables[0].name} has more than {MAX_HOLDINGS:,} firms.")
    return tables


def _check_weight_column(table: Table, column: str) -> None:
    """InputError for a column that no header has, unless it is the amounts of a bare list."""
    if not (table.lacks_header and column in table.names_for("amount")):
        columns = listed(filter(None, table.header))
        raise InputError(f"{table.name} has no column {column!r}, only {columns}.")


def _rows(table: Table, weight_column: str | None) -> Iterator[_Row]:
    """The rows but for headers. A further header starts a section, with columns of its own."""
    header = table.header
    is_chosen = weight_column and not table.lacks_header
    columns = first_columns = find_columns(header, weight_column) if is_chosen else _columns(table)
    in_cash_section = False
    above: list[str] = []
    for number, cells in table.rows():
        has_number = any(map(_is_number, cells))
        if cells == table.header or (not has_number and is_weighted_header(cells)):
            header = cells
            columns = first_columns if cells == table.header else find_columns(cells, weight_column)
            in_cash_section = bool(above) and labels.is_cash_class(above[0])
        else:
            yield _Row(table, number, cells, header, columns, in_cash_section)
        above = [] if has_number else [cell for cell in cells if cell]


def _columns(table: Table) -> dict[str, int]:
    """The header's columns. Where it names no weight, a column that adds up to 1 or 100 is that."""
    columns = find_columns(table.header)
    if {"weight", "value"} & columns.keys():
        return columns
    rows = [cells for _, cells in table.rows() if not any(map(labels.is_total, cells))]
    for index in sorted(set(range(len(table.header))) - set(columns.values())):
        numbers = [_plain(cells[index]) for cells in rows if any(cells[index : index + 1])]
        with suppress(ValueError):
            total = sum(map(Conventions(numbers.copy).weight, numbers))
            if len(numbers) > 1 and any(isclose(total, whole, rel_tol=0.01) for whole in (1, 100)):
                return columns | {"weight": index}
    return columns


def _choose_weights(rows: list[_Row]) -> tuple[str, str]:
    """The field that holds the weights, or "" if none does, and a sentence that says so."""
    fields = [name for name in ("weight", "value") if any(row.value(name) for row in rows)]
    if not fields:
        return "", "No column of weights was found, so the holdings count equally."
    fields = [name for name in fields if any(_is_number(row[name]) for row in rows)] or fields
    chosen, reason = fields[0], ""
    if bound := next((row[chosen] for row in rows if re.match(r"< ?\d", row[chosen])), None):
        reason = f", with {bound!r} as half of that"
        if len(fields) > 1:
            chosen, reason = fields[1], f", because {_title(rows, chosen)!r} has {bound!r}"
    column = f"the column {_title(rows, chosen)!r}"
    if rows[0].table.lacks_header:
        column = "the second column"
    return chosen, f"Weights are from {column}{reason}."


def _check_currencies(rows: list[_Row], field: str) -> None:
    """InputError if the weights are amounts in different currencies."""

    def currency(row: _Row) -> str:
        if row[field].endswith("%"):
            return ""
        stated = currency_in_header(row.header[row.columns[field]])
        if not stated and field == "value":
            stated = parse_currency(row.value("currency"))
        return common_currency([stated, currency_in_amount(row[field])])

    if is_mixed(currencies := common_currency(map(currency, rows))):
        raise InputError(
            f"{rows[0].table.name} has its weights in different currencies ({currencies}), which "
            "cannot be compared. Convert them, or choose another column with --weight-column. If "
            "they are in one, name it in their header, as in 'Value (USD)'."
        )


def _title(rows: list[_Row], field: str) -> str | None:
    """The header of the field's column."""
    return next((row.header[row.columns[field]] for row in rows if row.value(field)), None)


def _why_not_a_holding(row: _Row, weight_field: str, is_trailing: bool) -> str:
    """The cause for passing over the row, or "". `is_trailing` is for rows below all weights."""
    filled = row.filled
    has_number = any(map(_is_number, filled))
    if not weight_field:
        if not has_number and labels.is_prose(filled[0]):
            return "a title or note"
    elif not _is_number(row[weight_field]):
        is_sparse = len(row.header) > 2 and 2 * len(filled) <= len(row.header)
        is_text = labels.is_prose(" ".join(filled) if is_trailing else filled[0])
        if (is_text and not has_number) or (is_sparse and (is_trailing or not has_number)):
            return "a title or note, with no weight"
    firm_cells = [row.value(name) for name in row.columns if name.split(".")[0] == "a"]
    # The oil firm Total has a ticker beside its name.
    named_once = sum(map(bool, firm_cells)) <= 1
    if named_once and any(map(labels.is_total, firm_cells if any(firm_cells) else filled)):
        return "a total"
    if (
        row.in_cash_section
        or labels.is_cash_class(row["asset_class"])
        or labels.is_cash_sector(row["industry"])
        # A list of tickers may well have CASH or EURO.
        or ((weight_field or " " in row.name) and labels.is_cash_name(row.name))
    ):
        return "cash or derivatives"
    if _NO_VALUE.fullmatch(row[weight_field]):
        return "no weight"
    return ""


def _weight_parser(table: Table, rows: list[_Row], field: str) -> Callable[[_Row], float]:
    """Reads a weight by the decimal mark that the table's column shows. Without weights it is 1."""
    column = [_plain(row[field]) for row in rows if row.table is table and row[field]]
    # Semicolons are the mark of a locale where commas may be decimal.
    default_decimal = None if table.separator == ";" else "point"
    conventions = Conventions(
        lambda: (text.removesuffix("%") for text in column), default_decimal=default_decimal
    )

    def parse(row: _Row) -> float:
        if any(row.cells[len(row.header) :]):
            advice = f"; put quotes around text that contains {table.separator!r}"
            cells, columns = counted(len(row.cells), "cell"), counted(len(row.header), "column")
            cause = f"it has {cells} under {columns}"
            raise row.error(cause + advice * bool(table.separator))
        if not field:
            return 1
        text = row[field]
        if not text:
            raise row.error(f"{_quote(row)!r} has no weight, and others have one")
        try:
            return conventions.weight(_plain(text)) / (2 if text.startswith("<") else 1)
        except ValueError:
            cause = "may have a decimal mark or thousands" if _is_number(text) else "is no number"
            raise row.error(f"the weight {text[:QUOTED_CHARACTERS]!r} {cause}") from None

    return parse


def _plain(number: str) -> str:
    """The number without an accountant's brackets or a bound's "<", and with its sign inside."""
    text = unicodedata.normalize("NFKC", number[:80]).replace("−", "-").lstrip("<+ ")
    return re.sub(r"^-([A-Z]{0,3}[$€£¥])", r"\1-", re.sub(r"^\((.+)\)(%?)$", r"-\1\2", text))


def _is_number(text: str) -> bool:
    return is_amount(_plain(text).removesuffix("%"))


def _firm_reference(row: _Row) -> FirmReference | None:
    """What the row says of its firm. None if it has no name, id or identifier."""
    written = [
        identifiers.identifier(scheme, _US_LISTING.sub("", part))
        for scheme in identifiers.SCHEMES
        for part in re.split("[;|]", row.value(f"a.{scheme}"))
        if part.strip()
    ]
    if security_id := row.value("a.security_id"):
        # A shorter one may be a SEDOL, and has no check digit to show that it is a CUSIP.
        scheme = {9: "cusip", 12: "isin"}.get(len(security_id))
        written += [identifiers.identifier(scheme, security_id)] if scheme else []
    valid = tuple(filter(identifiers.is_valid, written))
    id_ = row.value("a.id") or (row.value("a") if row.value("a.name") else "")
    fields = (("country", row["country"]),) if country_code(row["country"]) else ()
    # Some providers repeat the ticker where they have no name.
    name = "" if f"ticker:{row.name}" in valid and not id_ else row.name
    if valid or (id_ and name):
        return FirmReference("", id_, name, valid, fields)
    text = name or id_ or security_id or next(iter(written), "")
    return FirmReference(text, fields=fields) if text else None


def _quote(row: _Row) -> str:
    return _shortened(row.name or row.filled[0])


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS].rstrip()}…"


def _describe_passed_over(rows: list[PassedOver]) -> list[str]:
    """A sentence for each cause, with its first rows."""
    by_cause = defaultdict(list)
    for row in rows:
        by_cause[row.cause].append(f"row {row.row} {row.text!r}")
    return [
        f"Passed over ({cause}): {', '.join(found[:EXAMPLES])}"
        + (f" and {len(found) - EXAMPLES:,} more." if len(found) > EXAMPLES else ".")
        for cause, found in by_cause.items()
    ]


def _describe_unused_numbers(rows: list[_Row]) -> list[str]:
    """A sentence on the columns that are mostly numbers, if there are any."""
    # Beside a name, a column called Holding or Investment may well be an amount.
    used = [index for name, index in rows[0].columns.items() if name != "a"]
    titles = [
        repr(title)
        for index, title in enumerate(rows[0].header)
        if index not in used
        and 2 * sum(any(map(_is_number, row.cells[index : index + 1])) for row in rows) > len(rows)
    ]
    advice = f"Numbers not used: {', '.join(titles[:10])}. Choose one with --weight-column."
    return [advice] if titles else []


def _describe_mixing(rows: list[_Row]) -> Iterator[str]:
    """Sentences on what may be several portfolios in one file."""
    parts = {
        "sheets": [Path(row.table.name).name for row in rows],
        "funds": [row["fund"] for row in rows],
        "dates": [row["date"] for row in rows],
    }
    for kind, values in parts.items():
        if len(distinct := list(dict.fromkeys(filter(None, values)))) > 1:
            examples = ", ".join(value[: 3 * QUOTED_CHARACTERS] for value in distinct[:EXAMPLES])
            more = ", …" if len(distinct) > EXAMPLES else ""
            yield f"Holdings of {len(distinct):,} {kind} count as one portfolio: {examples}{more}."
