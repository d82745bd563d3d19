"""An identifier is a scheme and a value, written `cik:320193`."""

import re
from collections.abc import Iterable

# In the order in which one becomes the id of a firm that has no other.
SCHEMES = ("lei", "cik", "factset", "gvkey", "crunchbase", "isin", "cusip", "ticker", "csmar")
# A firm has one of each of these, but may have several securities.
ONE_PER_FIRM = ("lei", "cik", "factset", "gvkey", "crunchbase")
# Exchanges reuse tickers, so one needs the name to agree.
WEAK = "ticker"
# Another id that a plain table has given the firm.
OTHER_ID = "id"

_TELLING_FORMS = {
    "isin": r"[A-Z]{2}[A-Z0-9]{9}\d",
    "lei": r"[A-Z0-9]{18}\d\d",
    "cik": r"0\d{9}",
    "ticker": r"(?=.*[A-Z])[A-Z0-9][A-Z0-9.:-]{0,15}",
}


def identifier(scheme: str, value: str) -> str:
    """One spelling, whatever a spreadsheet did to its zeros."""
    value = value.strip()
    if scheme != OTHER_ID:
        value = re.sub(r"^(\d+)\.0$", r"\1", value).upper()
    if scheme == "cik":
        value = value.lstrip("0") or "0"
    digits = {"gvkey": 6, "cusip": 9}.get(scheme, 0) if value.isdigit() else 0
    return f"{scheme}:{value.zfill(digits)}"


def normalised(written: str) -> str:
    scheme, _, value = written.partition(":")
    return identifier(scheme.lower(), value) if scheme.lower() in SCHEMES else written


def possible_identifiers(text: str) -> list[str]:
    """What a cell with no scheme may be. A plain number is no ticker or CIK: anyone may use one."""
    if text.partition(":")[0].lower() in SCHEMES:
        return [normalised(text)]
    return [identifier(s, text) for s, form in _TELLING_FORMS.items() if re.fullmatch(form, text)]


def conflict(some: Iterable[str], others: Iterable[str]) -> bool:
    """Whether a scheme says that these are two firms."""
    for scheme in ONE_PER_FIRM:
        first, second = ({i for i in own if i.startswith(f"{scheme}:")} for own in (some, others))
        if first and second and not first & second:
            return True
    return False
