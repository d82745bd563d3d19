"""An identifier is a scheme and a value, written `cik:320193`."""

import re
from collections.abc import Iterable

from stdnum import cusip, isin, lei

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
_CHECKSUMS = {"isin": isin, "cusip": cusip, "lei": lei}
_VALID_SHAPES = {
    # The issuer alone, or with its issue, or with a check digit too. 12345E10 is a CUSIP.
    "cusip": r"[A-Z0-9*@#]{6}([A-Z0-9*@#]{2}\d?)?",
    "lei": r"[A-Z0-9]{18}\d\d",
    "isin": r"[A-Z]{2}[A-Z0-9]{9}\d",
    "cik": r"\d{1,10}",
    "gvkey": r"\d{6}",
    "ticker": r"\^?\w[\w .:/&*^$+=-]{0,23}",
}
# What a spreadsheet or a database leaves in place of a value. NA and NAN are real tickers.
_SPOILED = re.compile(r"[0\W_]*|\d(\.\d+)?E[+-]\d+|\d\.\d+E\d+|#.*|N/A|N\.A\.?|NULL|NONE")


def identifier(scheme: str, value: str) -> str:
    """`scheme:value` in its canonical spelling, whatever a spreadsheet did to the value's zeros."""
    value = value.strip()
    if scheme != OTHER_ID:
        value = re.sub(r"^(\d+)\.0$", r"\1", value).upper()
    if scheme == "cik":
        value = value.lstrip("0") or "0"
    if value.isdigit() and scheme == "gvkey":
        value = value.zfill(6)
    # Without a check digit that fits, the digits are a CUSIP's shorter form.
    if value.isdigit() and scheme == "cusip":
        is_whole = len(value) > 8 or cusip.is_valid(value.zfill(9))
        value = value.zfill(9 if is_whole else 8 if len(value) > 6 else 6)
    return f"{scheme}:{value}"


def is_valid(canonical: str) -> bool:
    """Whether `scheme:value` has its scheme's shape and check digits, and so may identify a firm."""
    scheme, _, value = canonical.partition(":")
    if scheme not in SCHEMES:
        return bool(value)
    if _SPOILED.fullmatch(value) or not re.fullmatch(_VALID_SHAPES.get(scheme, ".+"), value):
        return False
    if scheme == "cusip" and len(value) < 9:
        return any(map(str.isdigit, value))
    return scheme not in _CHECKSUMS or bool(_CHECKSUMS[scheme].is_valid(value))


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
