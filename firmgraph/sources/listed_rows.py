"""FinanceDatabase's rows as listings, and what their names and summaries say.

A row with an address or a website has a profile from Yahoo Finance. Any other row is thin: its name
is often an exchange's abbreviation, and its country is often wrong.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

from firmgraph.names.countries import country_code, name_of_code
from firmgraph.names.keys import name_key
from firmgraph.sources.listed_exchanges import main_market, market_country

# How far into a summary its firm's name is looked for.
OPENING_LENGTH = 160

_SECURITY_NAME = re.compile(
    r"""(?ix) %|\b\d\d[/-](\d\d|und)\b|\b\d(\.\d)?x\b
    | \b(et[fnpc]s?|myetf|mtn|flr|frn\w*|bds|notes?|bonds?\ \d|debentures?|warrants?
        |wts?|rights?$|units?$|ucits
        |sicav|fii|fundo|lof|certificates?|zert|ishares|mutual\ f\w*|index\ fund|kl$)\b
    | \bfund\b(?!\ (management|services))
    """
)
_SECURITY_SUMMARY = re.compile(
    r"""(?ix) \bintends\ to\ effect\ a\ merger | \bnot\ have\ significant\ operations
    | \b(issues|issuer\ of|offers)\ exchange.traded
    | \b(is|are|(?<!such\ )as|represents?|be)\ (likely\ )?(an?\ |the\ )?
    ((?!(?:of|for|that|which|in|and|to|with)\ )[\w'-]+,?\ ){0,5}?
    (funds?(?!\ (manag|admin|serv|sponsor))|etf|etn|etp|bonds?(?=\ issue|[.,])|warrants?
     |certificates?|blank\ check|special\ purpose\ acquisition|(debt|financial)\ instrument
     |structured\ product|exchange.traded\ \w+|debt\ security|shell\ company
     |closed.end\w*\ investment)\b
    """
)
# Vienna and Germany's exchanges list bonds and certificates under their ISINs, or most of them.
_SECURITY_SYMBOL = re.compile(r"[A-Z]{2}[A-Z0-9]{7,10}\.(VI|BE|DU|HM|HA|MU|SG|F)")
_DATE = re.compile(r"^As of \w+ \d+, \d+, ")
_GUESS = re.compile(r"(?i)\b(likely|could be|appears to|seems to|information (is|about|on))\b")
# What an exchange appends to a name: the kind of share, or its par value.
_SHARE_DETAILS = re.compile(
    r"""(?x) \s+(?:
        (?i:(?:un)?sponsored\ |[ag]d[rs]\b|class\ [a-z]\b|series\ [a-z]\b|ord\b|pfd\b|preferred\ s
          |(?:new\ )?(?:common|ordinary|registered)\ s|american\ deposit|depositary\ sh)
        | O\.N\. | (?:NA|INH\.?|VZO|ST)\ +O\.N | DRN\b | (?:DL|EO|LS|SF|HD|YC|DK|SK|NK|RC)\ ?[-\d,]
    ).*"""
)
_WORD_IN_NAME = re.compile(
    r"[^a-z]\S*|\S*[A-Z]\S*|(of|and|for|the|de[sl]?|d[aeiou]|dos|la|et|y|e|i|ve|van|und|für|auf"
    r"|plc|p\.l\.c\.|inc\.?|ltd\.?|co\.|corp\.|limited|société|anonyme|[as]\.[as]\.),?"
)
_AFTER_NAME = re.compile(
    r" \((?i:formerly|the|[\"“]).*|:.*| \([A-Z]{3,}\),?$|(,? (of|and|for|the))*,?$"
)
_FORMER_NAME = re.compile(
    r"(?:[Tt]he company|It) was formerly known as (.{3,90}?)(?: and changed|\. [A-Z][a-z]+ [a-z])"
)
_PAR_IN_DOLLARS = re.compile(r"\bDL ?[-\d,]")
_US_FORM = re.compile(r"(?i)\b(inc|incorporated|corp|corporation|company)\b")
# Those that do not hold the country's name.
_ADJECTIVES = {
    "US": ("an American", "U.S.", "US-based"), "GB": ("British", "UK"), "DE": ("German",),
    "FR": ("French",), "IT": ("Italian",), "ES": ("Spanish",), "NL": ("Dutch",), "CH": ("Swiss",),
    "SE": ("Swedish",), "FI": ("Finnish",), "DK": ("Danish",), "NO": ("Norwegian",),
    "BE": ("Belgian",), "PL": ("Polish",), "IE": ("Irish",), "PT": ("Portuguese",),
    "GR": ("Greek",), "TR": ("Turk",), "CN": ("Chinese",), "CA": ("Canadian",), "TH": ("Thai",),
    "MX": ("Mexican",), "KR": ("Korean",), "PH": ("Philippine",), "CZ": ("Czech",),
}  # fmt: skip
_PARENT = re.compile(r"(?:is|as) an? (?:[\w-]+ )?subsidiary of (.{3,80})")


@dataclass(frozen=True)
class Listing:
    symbol: str = ""
    exchange: str = ""
    name: str = ""
    summary: str = ""
    sector: str = ""
    industry_group: str = ""
    industry: str = ""
    country: str = ""
    state: str = ""
    city: str = ""
    website: str = ""
    market_cap: str = ""
    isin: str = ""
    shareclass_figi: str = ""
    delisted: bool = False
    # The name with which the summary starts, if it has a legal form or is the listing's name.
    subject: str = ""

    @property
    def has_profile(self) -> bool:
        return bool(self.summary and self.country and (self.city or self.website))

    @property
    def names(self) -> list[str]:
        return [name for name in dict.fromkeys((self.name, self.subject)) if name]

    @property
    def market(self) -> str:
        return main_market(self.symbol, self.exchange) if self.symbol else ""


_COLUMNS = [field.name for field in fields(Listing) if field.type is str]


@lru_cache(maxsize=200_000)
def core(name: str) -> str:
    return name_key(name).core


def former_name(summary: str) -> str:
    match = _FORMER_NAME.search(summary)
    return match[1] if match else ""


def parent_name(summary: str) -> str:
    match = _PARENT.search(summary)
    return _leading_name(match[1]) if match else ""


def read_rows(file: Path) -> Iterator[Listing]:
    with file.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines):
            cells = {column: (row.get(column) or "").strip() for column in _COLUMNS}
            if not cells["name"] or _SECURITY_SYMBOL.fullmatch(cells["symbol"]):
                continue
            name = cells["name"] = " ".join(_SHARE_DETAILS.sub("", cells["name"]).split())
            summary = cells["summary"]
            is_thin = not (cells["city"] or cells["website"])
            if is_thin and (summary == name or _GUESS.search(summary)):
                cells["summary"] = ""
            subject = _SHARE_DETAILS.sub("", _leading_name(_DATE.sub("", summary[:OPENING_LENGTH])))
            if summary.startswith(f"{name} ") and len(name) > len(subject):
                subject = name
            if subject and (core(subject) == core(name) or not name_key(subject).is_bare):
                cells["subject"] = subject
            cells["country"] = country_code(cells["country"])
            if cells["country"] == "US" and _is_us_by_default(row):
                cells["country"] = ""
            yield Listing(**cells, delisted=row["delisted"] == "True")


def _is_us_by_default(row: dict[str, str]) -> bool:
    """Many rows of foreign firms say "United States", with nothing to bear it out."""
    if row["city"]:
        return not row["state"]
    is_borne_out = (
        market_country(row["symbol"]) == "US"
        or row["isin"].startswith("US")
        or (
            _PAR_IN_DOLLARS.search(row["name"])
            and _US_FORM.search(f"{row['name']} {_leading_name(row['summary'])}")
        )
        or names_country(row["summary"], "US")
    )
    return not is_borne_out


def names_country(summary: str, code: str) -> bool:
    """Whether the summary has the country's name, or calls the firm "Japanese" or the like."""
    name = name_of_code(code)
    return name in summary or any(word in summary for word in _ADJECTIVES.get(code, ()))


def _leading_name(text: str) -> str:
    """The words up to the first that is in lower case and has no place in a name."""
    words = text.split()
    size = next(
        (i for i, word in enumerate(words) if i and not _WORD_IN_NAME.fullmatch(word)), len(words)
    )
    return _AFTER_NAME.sub("", " ".join(words[:size]))


def is_other_security(row: Listing) -> bool:
    """Whether it is a bond, a fund, a warrant, a certificate or a shell."""
    opening = row.summary[: len(row.subject) + OPENING_LENGTH]
    if row.has_profile:
        return bool(_SECURITY_SUMMARY.search(opening))
    return bool(_SECURITY_NAME.search(row.name) or _SECURITY_SUMMARY.search(opening))
