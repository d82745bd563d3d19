"""Telling a fund's cash, derivatives, totals and small print from the firms that it holds."""

import re
from functools import cache

from firmgraph.domain.spellings import word_key

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_CASH_CLASS = re.compile(
    r"\b(cash|derivat\w*|futures?|forwards?|fx|swaps?|options?|currency|money market|geldmarkt"
    r"|short term reserves)\b"
)
_CASH_SECTOR = re.compile(r"cash( (and |or )*(cash )?(derivatives|equivalents?|others?))?")
# In a list of securities, the classes that no firm issues.
_FUND_CLASS = re.compile(r"\b(et[fnp]s?|exchange traded|(mutual|index) funds?|index)\b")
_FUND_NAME = re.compile(r".*\b(etf|etn|ucits|index fund)\b.*")
# What the name of a money market fund says it holds, as custodians abbreviate it.
_SHORT_TERM = (
    r"(gov|govt|government|treasury|treas|trsy|trs|prime|liquidity|liquid|liq)"
    r"( and| agency| securities)* "
    r"(cash|mm|mmf|money|oblig\w*|instl?|institutional|reserves?|res|portfolio|fund|fd|bills?)"
)
# Whole names, because Cash America, Future plc and Dollar General are firms.
_CASH_NAME = re.compile(
    "|".join(
        [
            r"(\w{3} |net |other )?cash( (and |or )?(cash |other )?"
            r"(equivalents?|collateral|other|balance|investments|offset|component|assets)\b.*)?",
            r"cash \w{3}(?<!inc|ltd|plc|llc)|现金|現金|usd|eur|gbp|jpy",
            r"cash (and )?(receivables?|payables?)\b.*|(usd|eur|gbp|jpy) pending .*",
            r"(net )?(other|current) (net )?(assets|payables?|receivables?)\b.*",
            r".*\b(money (market|mkt)|margin balance|cash (central )?fund|csh fnd|mktliq)\b.*",
            rf".*\b{_SHORT_TERM}\b.*(?<! inc| ltd| plc)",
            r".*\b(e ?mini|contra future)\b.*|.+ (index|idx|(index|idx) fut(ures?)?)",
            rf".*\b(fut|futr|futures?|index|idx|ix|mini)\b.* {_MONTH} ?\d\d(\d\d)?",
        ]
    )
)
_TOTAL = re.compile(
    r"(grand |sub ?|portfolio |account |fund )?totals?( (for .*|equit(y|ies)|stocks|holdings"
    r"|portfolio|(net )?assets|fund|investments|weight|(market )?value))?"
    r"|summe|gesamt|[合总總小][计計]"
)
_NOTE_START = re.compile(r"(?i)(sources?|notes?|disclaimer|generated|exported)\b.*:|as of |[©*]")
# No firm's name has this many words or characters.
PROSE_WORDS = 16
PROSE_CHARACTERS = 200


def is_cash_class(text: str) -> bool:
    """Whether an asset class or a section's title means cash or derivatives."""
    return bool(_CASH_CLASS.search(_words(text)))


def is_cash_sector(text: str) -> bool:
    """Whether a sector is one such as "Cash and/or Derivatives". Cash and carry is not."""
    return bool(_CASH_SECTOR.fullmatch(_words(text)))


def is_fund_class(text: str) -> bool:
    """Whether an asset class or a market's segment means funds or indices."""
    return bool(_FUND_CLASS.search(_words(text)))


def is_fund_name(name: str) -> bool:
    return bool(_FUND_NAME.fullmatch(_words(name)))


def is_cash_name(name: str) -> bool:
    """Whether a position's name is that of cash, a currency, a money market fund or a future."""
    words = _words(name)
    codes, names = _currencies()
    pair = re.fullmatch("([A-Z]{3})/([A-Z]{3})", name)
    is_currency = words.replace(" ", "") in names or bool(pair and codes >= set(pair.groups()))
    return is_currency or bool(_CASH_NAME.fullmatch(words))


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(_words(text)))


def is_prose(text: str) -> bool:
    """Whether the text is a note or a sentence, and so no firm's name."""
    is_long = len(text) >= PROSE_CHARACTERS or len(text.split()) >= PROSE_WORDS
    is_sentence = text[:1].isupper() and re.search(r"( [a-z]+){3}\.( |$)", text)
    return is_long or bool(is_sentence or _NOTE_START.match(text))


def _words(text: str) -> str:
    return word_key(text[:PROSE_CHARACTERS]).replace("_", " ")


@cache
def _currencies() -> tuple[set[str], set[str]]:
    """ISO 4217's codes, and its names without spaces. One word, such as Sol, may name a firm."""
    import pycountry

    names = [currency.name for currency in pycountry.currencies if " " in currency.name]
    names += ["Euro", "Japanese Yen", "British Pound", "Taiwan Dollar", "South Korean Won"]
    codes = {currency.alpha_3 for currency in pycountry.currencies}
    return codes, {_words(name).replace(" ", "") for name in names}
