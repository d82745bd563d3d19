"""Which column of a portfolio holds what, by its header."""

import re
from collections.abc import Iterator

from firmgraph.domain.spellings import word_key
from firmgraph.ingest import layouts
from firmgraph.ingest.layout import Layout
from firmgraph.names.language import to_simplified
from firmgraph.tables.currencies import CURRENCY_COLUMNS

# Whole names, so that "Fund Ticker" and "Fund Name" are never taken for the holding's.
_NAMED_COLUMNS = {
    "a": "firm company holding holdings security stock constituent issuer instrument investment "
    "公司 企业",
    "a.name": "holding_name security_name stock_name constituent_name issuer_name name_of_issuer "
    "instrument_name name_of_instrument name_of_the_instrument investment_name asset_name "
    "security_description holding_description 股票名称 证券名称 股票简称 证券简称 銘柄名",
    "a.ticker": "holding_ticker issuer_ticker stock_ticker security_ticker constituent_ticker "
    "ticker_symbol stock_symbol stock_code bloomberg_ticker emittententicker 股票代号 銘柄コード",
    "a.isin": "isin_code holding_isin security_isin",
    # A CUSIP or an ISIN.
    "a.security_id": "security_identifier identifier security_id",
    "country": "location country_of_risk country_of_domicile domicile standort land pays region",
    "asset_class": "asset_class security_type instrument_type type_of_security asset_type "
    "holding_type class_of_shares anlageklasse",
    "industry": "sector sektor",
    "description": "description",
    "fund": "fund fund_ticker fund_name etf_ticker",
    "date": "date as_of_date as_of",
    "currency": CURRENCY_COLUMNS,
}
_LAYOUT = Layout(
    "portfolio",
    layouts.SUPPLY_LINKS,
    {field: names for field, names in layouts.FIRM_FIELDS.items() if field.startswith("a.")}
    | {
        field: f"{layouts.FIRM_FIELDS.get(field, '')} {names}"
        for field, names in _NAMED_COLUMNS.items()
    },
    needs="a",
)

# Providers word these in too many ways to list. Each pattern is for a whole header, best first.
_PERCENT = "(percent(age)?|pct)"
_WHOLE = "(assets?|funds?|portfolio|nav|aum|tna|value|holdings?|total|account|index|etf|net)"
_WEIGHT_PATTERNS = {
    "weight": (
        f"({_PERCENT} )?(weights?|weighting)( {_PERCENT})?",
        r".*(\b(weight(s|ings?)?|wgt|wt|allocation|gewicht(ung)?|weging|poids|peso)\b|权重|比重).*",
        f"{_PERCENT} ?(of |to |in )?(the )?(net |total |market )*{_WHOLE}( .*)?",
        f"(.* )?{_WHOLE} {_PERCENT}|{_PERCENT}|(portfolio )?share( {_PERCENT})?",
        ".*(净值比|持仓占比|持仓比例|構成比|构成比|비중).*",
    ),
    "value": (
        r"(.* )?(market|mkt) ?val(ue)?( .*)?|marktwert( .*)?|.*市值.*",
        "((current|fair|position|total) )?(value|amount|spend|exposure)( .*)?|金额( .*)?",
    ),
}
_NO_WEIGHT = re.compile(
    r"\b(change|chg|return|gain|loss|yield|active|benchmark|prior|previous|outstanding|date|par)\b"
)


def find_columns(header: list[str], weight_column: str | None = None) -> dict[str, int]:
    """The index of each field's column. Those of the holding's firm are `a` and `a.…`.

    With `weight_column`, no other column gives weights.
    """
    columns: dict[str, int] = {}
    # Weights first, because the layout would read "Holding %" as "Holding".
    for field, patterns in _WEIGHT_PATTERNS.items():
        free = (index for index in _matching(header, patterns) if index not in columns.values())
        if (index := next(free, None)) is not None:
            columns[field] = index
    others = ["" if index in columns.values() else title for index, title in enumerate(header)]
    if weight_column:
        chosen = _index_of(weight_column, header)
        fitting = [f for f, p in _WEIGHT_PATTERNS.items() if chosen in list(_matching(header, p))]
        # Only a value has a currency.
        is_money = fitting == ["value"]
        columns = {} if chosen is None else {"value" if is_money else "weight": chosen}
        others = ["" if index == chosen else title for index, title in enumerate(others)]
    columns |= _LAYOUT.column_indices(others)
    # Brokers call the security's name its description.
    if "description" in columns and "a.ticker" in columns and not {"a", "a.name"} & columns.keys():
        columns["a.name"] = columns.pop("description")
    return columns


def is_header(cells: list[str]) -> bool:
    """Whether the row names a column of firms, and is no caption such as "Ticker Symbol: SPY"."""
    return _LAYOUT.fits([cell for cell in cells if not cell.endswith(":")])


def is_weighted_header(cells: list[str], weight_column: str | None = None) -> bool:
    return is_header(cells) and bool(find_columns(cells, weight_column).keys() & _WEIGHT_PATTERNS)


def holds_names(title: str) -> bool:
    """Whether a column of names says that it is one. "Firm" and "Company" may hold ids too."""
    return _words(title) not in _NAMED_COLUMNS["a"].split()


def _index_of(column: str, header: list[str]) -> int | None:
    """The column with this very name, or else with its words in any case and spacing."""
    if column in header:
        return header.index(column)
    words = _words(column).replace(" ", "")
    same = (i for i, title in enumerate(header) if _words(title).replace(" ", "") == words)
    return next(same, None) if words else None


def _matching(header: list[str], patterns: tuple[str, ...]) -> Iterator[int]:
    """The indices of the columns that match, in the order of the patterns."""
    titles = [_words(title) for title in header]
    for pattern in patterns:
        for index, title in enumerate(titles):
            if re.fullmatch(pattern, title) and not _NO_WEIGHT.search(title):
                yield index


def _words(title: str) -> str:
    """A header in plain words: "MarketValue (%)" is "market value percent"."""
    spaced = re.sub("[%％]", " percent ", re.sub("(?<=[a-z])(?=[A-Z])", " ", title[:80]))
    return to_simplified(word_key(spaced)).replace("_", " ")
