"""The many spellings of one ticker."""

import re
from collections.abc import Iterable

# How Bloomberg, Reuters, FactSet and quote sites mark a US listing. A bare ticker is taken as one.
_US_LISTING = re.compile(
    r"^(?:NYSE|NASDAQ|AMEX|NYSEARCA|US): ?|(?:[ .:-]US| U[NWQRAP]|\.OQ?)?(?: EQUITY)?$"
)
_SEPARATORS = re.compile(r"[ ./-]+")
# A firm's classes, units and warrants differ only after this many letters: GOOG and GOOGL.
_ROOT_LENGTH = 3
_PLAIN = re.compile(r"([A-Z]{1,5})(\.[A-C])?")


def ticker_key(ticker: str) -> str:
    """One spelling for BRK.B, BRK-B, BRK/B and "BRK/B US"."""
    if ticker.isalnum():
        return ticker
    return _SEPARATORS.sub(".", _US_LISTING.sub("", ticker)).strip(".") or ticker


def ticker_stems(ticker: str) -> set[str]:
    """What is left if the class or exchange is dropped or run on: BRK and BRKB, for BRK.B.

    Unrelated tickers share stems, so a stem only says whose name to compare.
    """
    parts = ticker_key(ticker).rpartition(":")[2].split(".")
    return {parts[0], "".join(parts)} - {""}


def tickers_differ(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether both have tickers, all unrelated. Those of a named exchange are not compared."""
    roots, other_roots = _roots(first), _roots(second)
    related = any(a.startswith(b) or b.startswith(a) for a in roots for b in other_roots)
    return bool(roots and other_roots) and not related


def _roots(tickers: Iterable[str]) -> list[str]:
    matches = map(_PLAIN.fullmatch, map(ticker_key, tickers))
    return [match[1][:_ROOT_LENGTH] for match in matches if match]
