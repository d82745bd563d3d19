"""An identifier is a scheme and a value, written `cik:320193`."""

import re
from collections.abc import Iterable

# In order of preference: a firm with no id takes the first of these that it has as its id.
SCHEMES = ("lei", "cik", "factset", "gvkey", "crunchbase", "isin", "cusip", "ticker", "csmar")
# A firm has one of each of these, but may have several securities.
ONE_PER_FIRM = ("lei", "cik", "factset", "gvkey", "crunchbase")
# Exchanges reuse tickers, so a match on a ticker also needs the names to agree.
WEAK_SCHEME = "ticker"
# The scheme of another id that a plain table has given the firm.
OTHER_ID = "id"

# The schemes that can be recognised from a value's shape alone.
_VALUE_PATTERNS = {
    "isin": r"[A-Z]{2}[A-Z0-9]{9}\d",
    "lei": r"[A-Z0-9]{18}\d\d",
    "cik": r"0\d{9}",
    "ticker": r"(?=.*[A-Z])[A-Z0-9][A-Z0-9.:-]{0,15}",
}


def identifier(scheme: str, value: str) -> str:
    """`scheme:value` in its canonical spelling, whatever a spreadsheet did to the value's zeros."""
    value = value.strip()
    if scheme != OTHER_ID:
        value = re.sub(r"^(\d+)\.0$", r"\1", value).upper()
    if scheme == "cik":
        value = value.lstrip("0") or "0"
    if value.isdigit():
        value = value.zfill({"gvkey": 6, "cusip": 9}.get(scheme, 0))
    return f"{scheme}:{value}"


def normalised(written: str) -> str:
    """The canonical spelling of `scheme:value`. Text with no known scheme is unchanged."""
    scheme, _, value = written.partition(":")
    return identifier(scheme.lower(), value) if scheme.lower() in SCHEMES else written


def possible_identifiers(text: str) -> list[str]:
    """The identifiers that a cell may stand for, judged by its shape if it names no scheme.

    A plain number is never taken for a ticker or a CIK, since any table may use one as an id.
    """
    if text.partition(":")[0].lower() in SCHEMES:
        return [normalised(text)]
    return [
        identifier(scheme, text)
        for scheme, pattern in _VALUE_PATTERNS.items()
        if re.fullmatch(pattern, text)
    ]


def conflict(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether two sets of identifiers disagree in a scheme that gives each firm only one."""
    for scheme in ONE_PER_FIRM:
        prefix = f"{scheme}:"
        in_first = {written for written in first if written.startswith(prefix)}
        in_second = {written for written in second if written.startswith(prefix)}
        if in_first and in_second and in_first.isdisjoint(in_second):
            return True
    return False
