"""Which of SEC's filers are meant: by a firm of the graph, by what the user typed, or by industry.

Names are matched here, against SEC's list of tickers, so that none is sent.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import lxml.html

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.errors import InputError, SourceError
from firmgraph.names.countries import country_code
from firmgraph.names.directory import AmbiguousError, Directory
from firmgraph.names.identifiers import identifier, is_valid, normalised
from firmgraph.names.ledger import clean_name
from firmgraph.names.lookup import disagree
from firmgraph.names.matcher import match_firm
from firmgraph.runtime.progress import log, progress
from firmgraph.sources.sec_client import EdgarClient

PAGE_SIZE = 100
MAX_PAGES = 100
MAX_CANDIDATES = 5
SIC_LIST_PATH = "/search-filings/standard-industrial-classification-sic-code-list"

_CIK = re.compile(r"(?i)(?:cik:? ?)?(\d{1,10})")


class Selection(NamedTuple):
    """A firm that is asked for. `firm` is its id in the graph, if it has one."""

    firm: str
    name: str
    # The filer's identifier, such as `cik:320193`, if it is certain. Else those that it may be.
    cik: str | None
    candidates: tuple[str, ...] = ()


def listed_filers(client: EdgarClient) -> Directory:
    """The filers that have a ticker, in SEC's order, with ids such as `cik:320193`."""
    names: dict[str, str] = {}
    tickers = defaultdict(list)
    try:
        for row in client.json(f"{client.site_url}/files/company_tickers.json").values():
            cik = identifier("cik", str(row["cik_str"]))
            names[cik] = row["title"]
            tickers[cik].append(identifier("ticker", row["ticker"]))
    except (KeyError, TypeError, AttributeError) as error:
        raise SourceError("SEC's list of tickers is not in the format that it had.") from error
    return Directory(Firm(cik, names[cik], identifiers=(cik, *tickers[cik])) for cik in names)


def select_graph(directory: Directory, filers: Directory) -> list[Selection]:
    tickers = sum(bool(filers.with_identifiers([f"ticker:{id_}"])) for id_ in directory.firms)
    ids_are_tickers = tickers > len(directory.firms) / 2
    firms = progress("Matching", directory.firms.values(), unit="firm")
    return [select_firm(firm, filers, ids_are_tickers) for firm in firms]


def select_firm(firm: Firm, filers: Directory, id_is_ticker: bool = False) -> Selection:
    """The filer that a firm of the graph is.

    SEC's list has no countries, so `is_namesake_abroad` has to be asked once the filer's is known.
    """
    if ciks := _identifiers(firm, "cik"):
        return Selection(firm.id, firm.name, ciks[0])
    # The matcher takes a ticker only if the names agree, so one of another exchange is harmless.
    tickers = _identifiers(firm, "ticker")
    is_abroad = country_code(firm.country) not in ("", "US")
    # A table of links may have given it nothing but a ticker.
    is_bare = not is_abroad and firm.names == (firm.id,) and not filers.ids_with_name(firm.id)
    if is_bare and (ciks := tuple(filers.with_identifiers(tickers or [f"ticker:{firm.id}"]))):
        # Or it is a name: a buyer's SMC is not the filer whose ticker that is.
        if len(ciks) == 1 and (tickers or id_is_ticker):
            return Selection(firm.id, firm.name, ciks[0])
        return Selection(firm.id, firm.name, None, ciks)
    name = _name_to_match(firm.name, filers)
    match = match_firm(filers, FirmReference(name=name, identifiers=tickers), firm.aliases)
    if not match.id and is_abroad and tickers:
        # Its ticker at home is seldom the one that it has in the US.
        match = match_firm(filers, FirmReference(name=name), firm.aliases)
    return Selection(firm.id, firm.name, match.id, () if match.id else tuple(match.doubts))


def is_namesake_abroad(firm: Firm, filer: Firm) -> bool:
    """Whether their countries differ, and neither a CIK nor a ticker says that they are one."""
    own = {*_identifiers(firm, "cik"), *_identifiers(firm, "ticker")}
    return own.isdisjoint(filer.identifiers) and disagree(firm, filer)


def select_text(text: str, directory: Directory, filers: Directory) -> Selection:
    """The filer that an id or name in the graph, or else a CIK, ticker or name, stands for."""
    text = text.strip()
    try:
        if id_ := directory.find(text):
            return select_firm(directory.firms[id_], filers, id_is_ticker=id_ == text)
    except ValueError:
        # Several firms of the graph fit, but SEC's list may still have only one.
        pass
    if number := _CIK.fullmatch(text):
        return Selection("", text, identifier("cik", number[1]))
    try:
        if cik := filers.find(text):
            return Selection("", text, cik)
    except AmbiguousError as error:
        return Selection("", text, None, tuple(error.ids))
    if ciks := tuple(filers.ids_with_name(clean_name(text))):
        return Selection("", text, ciks[0]) if len(ciks) == 1 else Selection("", text, None, ciks)
    # Only suggested: "Ford" starts one filer's name, and may be another's ticker.
    start = f"{text} ".casefold()
    longer = [firm.id for firm in filers.firms.values() if firm.name.casefold().startswith(start)]
    by_ticker = filers.with_identifiers([identifier("ticker", text)])
    return Selection("", text, None, tuple(dict.fromkeys(longer + by_ticker)))


def select_industry(client: EdgarClient, industry: str, filers: Directory) -> list[Selection]:
    """The listed filers with a SIC code, or with any code that has these words in its title."""
    industry = industry.strip()
    codes = [industry] if re.fullmatch(r"\d{3,4}", industry) else _codes_titled(client, industry)
    # EDGAR also lists every firm that has ever stopped filing. Those have no ticker.
    ciks = {cik for code in codes for cik in _filers_with_code(client, code)}
    chosen = [Selection("", firm.name, cik) for cik, firm in filers.firms.items() if cik in ciks]
    if not chosen:
        raise InputError(f"No listed filer has the SIC code {' or '.join(codes)}.")
    return chosen


def describe_candidates(ciks: Sequence[str], filers: Directory) -> str:
    named = [f"{filers.firms[cik].name} ({cik})" for cik in ciks[:MAX_CANDIDATES]]
    return f"It may be {' or '.join(named)}; give the CIK."


def _name_to_match(name: str, filers: Directory) -> str:
    """The name without a ledger's notes, unless what looks like one is part of a filer's name."""
    return name if filers.ids_with_name(name) else clean_name(name)


def _identifiers(firm: Firm, scheme: str) -> tuple[str, ...]:
    canonical = map(normalised, firm.all_identifiers)
    return tuple(i for i in canonical if i.startswith(f"{scheme}:") and is_valid(i))


def _codes_titled(client: EdgarClient, words: str) -> list[str]:
    patterns = [rf"(?i)\b{word.removesuffix('s')}" for word in re.findall(r"\w+", words.lower())]
    page = lxml.html.fromstring(client.content(client.site_url + SIC_LIST_PATH))
    rows = [[cell.text_content().strip() for cell in row.iter("td")] for row in page.iter("tr")]
    titles = {row[0]: row[-1] for row in rows if len(row) > 1 and row[0].isdigit()}
    if not titles:
        raise SourceError("SEC's list of industries cannot be read; give a SIC code, such as 3674.")
    codes = [code for code, title in titles.items() if all(re.search(p, title) for p in patterns)]
    if not (codes and patterns):
        raise InputError(f"No SIC industry has {words!r} in its title; give a code, such as 3674.")
    log.info("Industries: %s.", "; ".join(f"{code} {titles[code]}" for code in codes))
    return codes


def _filers_with_code(client: EdgarClient, code: str) -> Iterator[str]:
    for start in range(0, MAX_PAGES * PAGE_SIZE, PAGE_SIZE):
        feed = client.content(
            f"{client.site_url}/cgi-bin/browse-edgar?action=getcompany&SIC={code.zfill(4)}"
            f"&owner=exclude&start={start}&count={PAGE_SIZE}&output=atom"
        )
        ciks = re.findall(rb"<cik>\s*(\d+)\s*</cik>", feed)
        yield from (identifier("cik", cik.decode()) for cik in ciks)
        if len(ciks) < PAGE_SIZE:
            return
