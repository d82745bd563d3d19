"""Whose report it is, on which form and for when: from inline XBRL, else from the cover's text."""

import math
import re
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from dateutil.parser import parse as parse_date
from lxml.html import HtmlElement

from firmgraph.names.keys import name_key
from firmgraph.reports.paragraphs import tidy

if TYPE_CHECKING:
    from edgar.documents.types import XBRLFact

COVER_BLOCKS = 60
# The form's name is within this many blocks above "Annual report pursuant to Section 13".
TITLE_BLOCKS = 8
MAX_NAME_CHARACTERS = 100
# A year of 52 or 53 weeks.
YEAR_DAYS = range(360, 375)
# Totals first: revenue from contracts leaves out interest and rent.
REVENUE_CONCEPTS = (
    "us-gaap:Revenues",
    "us-gaap:RevenuesNetOfInterestExpense",
    "us-gaap:RevenueFromContractWithCustomerExcludingAssessedTax",
    "us-gaap:RevenueFromContractWithCustomerIncludingAssessedTax",
    "us-gaap:RegulatedAndUnregulatedOperatingRevenue",
    "ifrs-full:Revenue",
    "ifrs-full:RevenueFromContractsWithCustomers",
)

_FORM = re.compile(
    r"(?im)(?:^(?:annual report on )?|\b20549[\s_]+)"
    r"form\s+(10|20|40) ?[-‐‑–—] ?(K(?:SB|405|T)?|F|Q)\b( ?/ ?A)?"
    r"(?=\s*($|[(\[|_☒☑☐]|amendment|annual|for the))"
)
_PURSUANT = re.compile(r"(?i)annual report (pursuant to|under) section 13")
_AMENDMENT = re.compile(r"(?im)^\(?amendment no\.? ?\d+\)?$")
_CAPTION = re.compile(
    r"(?i)[\s_|-]{0,200}(\(?exact name|\(name)\s+of\s+(the\s+)?(registrant|small business issuer)"
)
_FILE_NUMBER = re.compile(r"(?i)commission file (number|no\.?)[\s:#|]*[\d-]*\s*")
_MARKUP = re.compile(r"\*\*|__|<[/a-zA-Z]|\]\(")
_PERIOD = re.compile(
    r"(?i)year\s+ended[\s:|]+([a-z]+\s+\d\d?\s?,?\s+\d{4}|\d\d?\s+[a-z]+,?\s+\d{4})"
)
_SHARES = re.compile(r"(?i)stock|share|unit|\bAD[RS]")
_NOT_COMMON = re.compile(r"(?i)preferred|preference|warrant|notes?\b|debenture")


class Revenue(NamedTuple):
    """A year's revenue in whole units of a currency, such as dollars."""

    amount: int
    currency: str


class Cover(NamedTuple):
    registrant: str | None = None
    # Without leading zeros.
    cik: str | None = None
    tickers: tuple[str, ...] = ()
    # As EDGAR writes it, such as "10-K" or "20-F/A".
    form: str | None = None
    filed: date | None = None
    period_end: date | None = None
    accession: str | None = None
    revenue: Revenue | None = None

    def filled_from(self, other: "Cover") -> "Cover":
        return Cover._make(own or others for own, others in zip(self, other, strict=True))


def header_cover(header: str) -> Cover:
    """What the header of a complete submission, as EDGAR serves it in text, says."""

    def value(label: str) -> str | None:
        match = re.search(rf"(?m)^\s*{label}:[ \t]*(\S.*)", header)
        return match[1].strip() if match else None

    return Cover(
        registrant=_name(value("COMPANY CONFORMED NAME")),
        cik=(value("CENTRAL INDEX KEY") or "").lstrip("0") or None,
        form=value("CONFORMED SUBMISSION TYPE"),
        filed=_date(value("FILED AS OF DATE")),
        period_end=_date(value("CONFORMED PERIOD OF REPORT")),
        accession=value("ACCESSION NUMBER"),
    )


def printed_cover(blocks: Sequence[str]) -> Cover:
    """What the printed cover says, for a report that has no inline XBRL."""
    first = _cover_at(blocks, 0)
    if first.form and first.registrant:
        return first
    # A letter to shareholders or a proxy statement may be bound in before the form.
    for position, block in enumerate(blocks):
        if _PURSUANT.search(block):
            later = _cover_at(blocks, max(position - TITLE_BLOCKS, 0))
            return later.filled_from(first) if later.form else first
    return first


def xbrl_cover(tree: HtmlElement) -> Cover:
    """The report's `dei` facts and its revenue, as edgartools reads them."""
    from edgar.documents.strategies.xbrl_extraction import XBRLExtractor

    extractor = XBRLExtractor()  # type: ignore[no-untyped-call]
    facts = [
        fact
        for element in tree.iter("ix:nonnumeric", "ix:nonfraction")
        if (name := element.get("name", "")).startswith("dei:") or name in REVENUE_CONCEPTS
        if (fact := extractor.extract_fact(element))
    ]
    # A fact with dimensions is about a segment, a security or a second registrant.
    overall = [fact for fact in facts if not (fact.context or {}).get("dimensions")]
    values = {fact.concept: tidy(fact.value) for fact in reversed(overall)}
    form = values.get("dei:DocumentType")
    return Cover(
        registrant=_name(values.get("dei:EntityRegistrantName")),
        cik=values.get("dei:EntityCentralIndexKey", "").lstrip("0") or None,
        tickers=_common_tickers(facts),
        form=form,
        period_end=_date(values.get("dei:DocumentPeriodEndDate")),
        revenue=_revenue(overall),
    )


def _cover_at(blocks: Sequence[str], start: int) -> Cover:
    text = "\n".join(block[:1_000] for block in blocks[start : start + COVER_BLOCKS])
    form = None
    if match := _FORM.search(text):
        is_amendment = match[3] or _AMENDMENT.search(text)
        form = f"{match[1]}-{match[2].upper()}{'/A' if is_amendment else ''}"
    period = _PERIOD.search(text)
    return Cover(_printed_registrant(text), form=form, period_end=_date(period and period[1]))


def _name(text: str | None) -> str | None:
    """The text as a registrant's name, or None if it has no letters or has markup inside."""
    name = (text or "").strip("#*_>|• ")
    return name if any(map(str.isalpha, name)) and not _MARKUP.search(name) else None


def _printed_registrant(text: str) -> str | None:
    """The name above its caption, or else the one after the Commission file number."""
    if caption := _CAPTION.search(text):
        line = text[: caption.start()].rpartition("\n")[2]
        name = _name(_FILE_NUMBER.split(line)[-1])
        if name and 1 < len(name) <= MAX_NAME_CHARACTERS:
            return name
    number = _FILE_NUMBER.search(text)
    for line in text[number.end() :].splitlines()[:3] if number else ():
        name = _name(line)
        if name and len(name) <= MAX_NAME_CHARACTERS and not name_key(name).is_bare:
            return name
    return None


def _common_tickers(facts: Sequence["XBRLFact"]) -> tuple[str, ...]:
    """A cover also lists the symbols of bonds and preferred shares."""
    titles = {f.context_ref: f.value for f in facts if f.concept == "dei:Security12bTitle"}
    tickers = []
    for fact in facts:
        if fact.concept == "dei:TradingSymbol":
            title, ticker = titles.get(fact.context_ref, "stock"), tidy(fact.value).upper()
            is_common = _SHARES.search(title) and not _NOT_COMMON.search(title)
            if is_common and re.fullmatch(r"[A-Z]{1,5}([.-][A-Z])?", ticker) and ticker != "NONE":
                tickers.append(ticker)
    return tuple(dict.fromkeys(tickers))


def _revenue(facts: Sequence["XBRLFact"]) -> Revenue | None:
    """The latest year's revenue. A foreign filer may give it in dollars too, which is preferred."""
    candidates = []
    for fact in facts:
        start, end = (_date((fact.context or {}).get(key)) for key in ("start_date", "end_date"))
        is_year = start and end and (end - start).days in YEAR_DAYS
        amount = fact.numeric_value or 0
        if is_year and fact.concept in REVENUE_CONCEPTS and fact.unit and 0 < amount < math.inf:
            rank = (end, fact.unit == "USD", -REVENUE_CONCEPTS.index(fact.concept))
            candidates.append((rank, Revenue(round(amount), fact.unit)))
    return max(candidates)[1] if candidates else None


def _date(text: str | None) -> date | None:
    try:
        # Without a year, the parser would supply this one.
        return parse_date(text).date() if text and re.search(r"\d{4}", text) else None
    except (ValueError, OverflowError):
        return None
