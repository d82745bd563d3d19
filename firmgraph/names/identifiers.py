"""An identifier is a scheme and a value, written `cik:320193`."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from stdnum import cusip, isin, lei

from firmgraph.names.tickers import ticker_key

# In order of preference: a firm with no id takes the first of these that it has as its id.
SCHEMES = ("lei", "cik", "factset", "gvkey", "crunchbase", "isin", "cusip", "ticker", "csmar")
# A firm has one of each of these, but may have several securities.
ONE_PER_FIRM = ("lei", "cik", "factset", "gvkey", "crunchbase")
# Exchanges reuse tickers, so a match on a ticker also needs the names to agree.
WEAK_SCHEME = "ticker"
TICKER_PREFIX = f"{WEAK_SCHEME}:"
# The scheme of another id that a plain table has given the firm.
OTHER_ID = "id"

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
# The schemes that can be recognised from a value's shape alone.
_VALUE_PATTERNS = {
    "isin": _VALID_SHAPES["isin"],
    "lei": _VALID_SHAPES["lei"],
    "cik": r"0\d{9}",
    "ticker": r"(?=.*[A-Z])[A-Z0-9][A-Z0-9.:-]{0,15}",
}
_ISSUER_LENGTH = 6
# These countries' ISINs hold a CUSIP.
_CUSIP_COUNTRIES = ("US", "CA", "BM", "KY", "VG")
# Depositary receipts, bonds and offshore holding companies have these, wherever the firm is.
_NO_HOME = {"US", "XS", "EU", "AN", "BM", "CW", "GG", "IM", "JE", "KY", "LR", "MH", "PA", "VG"}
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
    if value.isdigit() and scheme == "cusip":
        value = value.zfill(_cusip_length(value))
    return f"{scheme}:{value}"


def _cusip_length(digits: str) -> int:
    """Whether digits that may have lost their leading zeros were a whole CUSIP or a short one.

    One short CUSIP in ten passes the check by chance, but a share's issue is mostly 10, 20 or 30.
    """
    ends_in_issue = digits.endswith("0") and not digits.endswith("00")
    may_be_whole = digits[-2:-1] == "0" or (len(digits) > _ISSUER_LENGTH and not ends_in_issue)
    if may_be_whole and cusip.is_valid(digits.zfill(9)):
        return 9
    return 8 if len(digits) > _ISSUER_LENGTH else _ISSUER_LENGTH


@lru_cache(maxsize=1_000)
def is_valid(canonical: str) -> bool:
    """Whether `scheme:value` has its scheme's shape and check digits, so may identify a firm."""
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


def tickers_among(given: Iterable[str]) -> list[str]:
    return [i.removeprefix(TICKER_PREFIX) for i in given if i.startswith(TICKER_PREFIX)]


def is_weak(canonical: str) -> bool:
    """Whether different firms may have it: a ticker, or the issuer's part of a CUSIP."""
    scheme, _, value = canonical.partition(":")
    return scheme == WEAK_SCHEME or (scheme == "cusip" and len(value) == _ISSUER_LENGTH)


def lookup_key(canonical: str) -> str:
    """One key for the spellings of a ticker, and for a CUSIP and the ISIN that holds it."""
    if canonical.startswith(TICKER_PREFIX):
        return f"{WEAK_SCHEME}:{ticker_key(canonical.partition(':')[2])}"
    held = _cusip_in(canonical)
    return f"cusip:{held[:8]}" if held else canonical


def values_in(scheme: str, given: Iterable[str]) -> list[str]:
    """The values of those identifiers that are of this scheme."""
    prefix = f"{scheme}:"
    return [written.removeprefix(prefix) for written in given if written.startswith(prefix)]


def issuers(given: Iterable[str]) -> set[str]:
    """The issuers' parts of the CUSIPs among the identifiers, or inside them."""
    return {held[:_ISSUER_LENGTH] for held in map(_cusip_in, given) if held}


def issuers_differ(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether both have securities, but none from the same issuer, as far as the numbers tell.

    An ISIN that holds no CUSIP tells only its country.
    """

    def origins(given: Sequence[str]) -> set[str]:
        return issuers(given) | {
            i[5:7] for i in given if i.startswith("isin:") and not _cusip_in(i)
        }

    in_first, in_second = origins(first), origins(second)
    return bool(in_first and in_second) and in_first.isdisjoint(in_second)


def compatible(given: Sequence[str], known: Sequence[str]) -> list[str]:
    """Those of the given identifiers that a firm with the known ones may have too."""
    if not known:
        return list(given)
    if issuers_differ(given, known):
        given = [i for i in given if not i.startswith(("isin:", "cusip:"))]
    return [i for i in given if not conflict([i], known)]


def home_countries(given: Iterable[str]) -> set[str]:
    """The codes of the countries in which the ISINs say that the firm is registered."""
    values = values_in("isin", given)
    return {v[:2] for v in values if re.fullmatch(_VALID_SHAPES["isin"], v)} - _NO_HOME


def _cusip_in(canonical: str) -> str:
    scheme, _, value = canonical.partition(":")
    if scheme == "isin" and value.startswith(_CUSIP_COUNTRIES) and is_valid(canonical):
        return value[2:11]
    return value if scheme == "cusip" and is_valid(canonical) else ""


def conflict(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether two sets of identifiers disagree in a scheme that gives each firm only one."""
    first, second = list(filter(is_valid, first)), list(filter(is_valid, second))
    for scheme in ONE_PER_FIRM:
        in_first, in_second = values_in(scheme, first), values_in(scheme, second)
        if in_first and in_second and set(in_first).isdisjoint(in_second):
            return True
    return False
