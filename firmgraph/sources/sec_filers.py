"""What EDGAR has on one filer: its details, and its latest annual report."""

from collections.abc import Mapping
from datetime import date
from typing import Any, NamedTuple

import chardet

from firmgraph.errors import SourceError
from firmgraph.names.countries import country_name
from firmgraph.names.identifiers import identifier
from firmgraph.reports.cover import Cover
from firmgraph.reports.documents import Document, parse_document
from firmgraph.reports.edgar_folders import keep_edgartools_in_our_cache
from firmgraph.sources.sec_client import EdgarClient

# An amendment, such as a 10-K/A, often holds only Part III.
ANNUAL_FORMS = ("10-K", "20-F", "40-F")
# Its shares come first, and may be followed by dozens of preferred shares and notes.
MAX_TICKERS = 4


class Filing(NamedTuple):
    filed: date
    accession: str
    form: str
    # The report's file in the filing. Empty for filings from before 2001.
    file: str


class Filer(NamedTuple):
    """A filer's submissions, as far as they describe it."""

    number: int
    name: str
    identifiers: tuple[str, ...]
    former_names: tuple[str, ...]
    fields: dict[str, str]
    # The latest annual report among its last 1,000 filings, and the pages of older ones.
    recent_report: Filing | None
    older_pages: tuple[str, ...]


def read_filer(client: EdgarClient, cik: str) -> Filer:
    number = int(cik.removeprefix("cik:"))
    reply = client.json(f"{client.data_url}/submissions/CIK{number:010d}.json")
    try:
        tickers = [identifier("ticker", ticker) for ticker in filter(None, reply["tickers"])]
        fields = {"industry": reply["sicDescription"], "sic": reply["sic"]}
        fields |= _place(reply["addresses"])
        pages = sorted(reply["filings"]["files"], key=lambda page: page["filingTo"], reverse=True)
        return Filer(
            number,
            reply["name"],
            (cik, *tickers[:MAX_TICKERS]),
            tuple(former["name"] for former in reply.get("formerNames") or ()),
            {name: value for name, value in fields.items() if value},
            _latest_report(reply["filings"]["recent"]),
            tuple(page["name"] for page in pages),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise SourceError(f"SEC's record of {cik} is not in the format that it had.") from error


def read_annual_report(client: EdgarClient, filer: Filer) -> Document | None:
    """The filer's latest original annual report, or None if it has filed none."""
    filing = filer.recent_report
    for page in filer.older_pages:
        try:
            filing = filing or _latest_report(client.json(f"{client.data_url}/submissions/{page}"))
        except (KeyError, TypeError, ValueError) as error:
            raise SourceError(f"SEC's {page} is not in the format that it had.") from error
    if filing is None:
        return None
    folder = filing.accession.replace("-", "")
    path = f"{folder}/{filing.file}" if filing.file else f"{filing.accession}.txt"
    content = client.content(f"{client.site_url}/Archives/edgar/data/{filer.number}/{path}")
    guess = chardet.detect(content, include_encodings=("ascii", "utf-8", "cp1252"))
    cover = Cover(
        filer.name, str(filer.number), (), filing.form, filing.filed, accession=filing.accession
    )
    text = content.decode(guess["encoding"] or "utf-8", errors="replace")
    return parse_document(f"{filing.form} {filing.accession}", text, "htm" in filing.file, cover)


def _latest_report(columns: Mapping[str, list[str]]) -> Filing | None:
    names = ("filingDate", "accessionNumber", "form", "primaryDocument")
    rows = zip(*(columns[name] for name in names), strict=True)
    return max(
        (
            Filing(date.fromisoformat(filed), accession, form, file or "")
            for filed, accession, form, file in rows
            if form in ANNUAL_FORMS
        ),
        default=None,
    )


def _place(addresses: Mapping[str, Any]) -> dict[str, str]:
    """Where it does business. EDGAR's codes are its own: CA is California, and 2M Germany."""
    keep_edgartools_in_our_cache()
    from edgar.reference import (  # type: ignore[attr-defined]
        get_place_country_code,
        get_place_name,
        get_place_type,
    )

    for kind in ("business", "mailing"):
        address = addresses.get(kind) or {}
        code = address.get("stateOrCountry") or address.get("countryCode")
        if country := code and get_place_country_code(code):
            place = (get_place_name(code) or "").title().replace(" Of ", " of ")
            state = place.removesuffix(" Canada")
            has_state = get_place_type(code) != "FOREIGN" and country in ("US", "CA")
            is_whole_country = state.startswith(("United States", "Canada"))
            return {
                "country": country_name(country),
                "state": state if has_state and not is_whole_country else "",
            }
    return {}
