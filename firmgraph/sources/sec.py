"""SEC's EDGAR as a source: each filer's details, and what its latest annual report says."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from firmgraph.domain.findings import Findings, FoundFirm, FoundLink, Lookup, Status
from firmgraph.domain.firms import Firm
from firmgraph.domain.wording import counted
from firmgraph.errors import InputError, SourceError
from firmgraph.names.directory import Directory
from firmgraph.reports.documents import Document
from firmgraph.reports.found_links import as_found, found_links
from firmgraph.reports.named_firms import LinkReader
from firmgraph.reports.profiles import profile
from firmgraph.runtime.progress import log, progress
from firmgraph.sources.sec_client import EdgarClient, NotOnEdgarError, connect
from firmgraph.sources.sec_filers import Filer, read_annual_report, read_filer
from firmgraph.sources.sec_selection import (
    Selection,
    describe_candidates,
    is_namesake_abroad,
    listed_filers,
    select_firm,
    select_graph,
    select_industry,
    select_text,
)

SOURCE = "sec"
MAX_FILERS = 500
FOLLOW_CONFIDENCE = 0.8


def find(
    directory: Directory,
    *,
    cache: Path,
    reader: LinkReader,
    firms: Sequence[str] = (),
    industry: str | None = None,
    follow: int = 0,
    follow_confidence: float = FOLLOW_CONFIDENCE,
    max_filers: int = MAX_FILERS,
    identity: str | None = None,
    describe: Callable[[Document], str | None] = profile,
) -> Findings:
    """Reads the named `firms` and the filers of an `industry`, or else the graph's firms.

    `follow` is how many steps to go on, to the filers that those name with at least
    `follow_confidence`. If SEC stops answering, what has been read is returned, and the rest has
    failed. `reader` finds a report's links, and `describe` writes its firm's profile.
    """
    if follow < 0 or max_filers < 1:
        raise InputError("The steps to follow are 0 or more, and the limit on filers 1 or more.")
    if not (firms or industry or directory.firms):
        raise InputError("The graph has no firms to look up; name a firm or an industry.")
    with connect(cache, identity) as client:
        filers = listed_filers(client)
        selections = [select_text(text, directory, filers) for text in firms]
        if industry:
            selections += select_industry(client, industry, filers)
        elif not firms:
            selections = select_graph(directory, filers)
        fetch = _Fetch(client, directory, filers, reader, describe, max_filers)
        for step in range(follow + 1):
            label = f"Reading filings, step {step}" if step else "Reading filings"
            for selection in progress(label, selections, unit="firm"):
                fetch.look_up(selection)
            selections = fetch.named_filers(follow_confidence)
            if not selections:
                break
    return fetch.finish()


class _Fetch:
    """The findings of one fetch, as they grow."""

    def __init__(
        self,
        client: EdgarClient,
        directory: Directory,
        filers: Directory,
        reader: LinkReader,
        describe: Callable[[Document], str | None],
        max_filers: int,
    ) -> None:
        self._client = client
        self._directory = directory
        self._filers = filers
        self._reader = reader
        self._describe = describe
        self._max_filers = max_filers
        self._findings = Findings(SOURCE)
        # By CIK: each filer that has been read, and how its report went.
        self._read: dict[str, tuple[FoundFirm, Status, str]] = {}
        self._tried: set[str] = set()
        self._over_limit = 0

    def look_up(self, selection: Selection) -> None:
        lookup = Lookup(selection.firm, selection.name, Status.NOT_FOUND)
        if selection.candidates:
            note = describe_candidates(selection.candidates, self._filers)
            lookup = lookup._replace(status=Status.AMBIGUOUS, note=note)
        elif not selection.cik:
            lookup = lookup._replace(note="No filer with a ticker has this name.")
        elif selection.cik not in self._tried and len(self._tried) >= self._max_filers:
            self._over_limit += 1
            note = f"It is over the limit of {counted(self._max_filers, 'filer')} in one fetch."
            lookup = lookup._replace(status=Status.FAILED, note=note)
        else:
            self._tried.add(selection.cik)
            try:
                lookup = self._read_filer(selection.cik, lookup)
            except NotOnEdgarError:
                lookup = lookup._replace(note=f"EDGAR has no filer {selection.cik}.")
            except SourceError as error:
                lookup = lookup._replace(status=Status.FAILED, note=str(error))
        self._findings.lookups.append(lookup)

    def named_filers(self, confidence: float) -> list[Selection]:
        """The filers at the ends of confident links that are yet to be read, the surest first."""
        selections: dict[str, Selection] = {}
        links = sorted(self._findings.links, key=lambda link: -link.fields["confidence"])
        confident = (link for link in links if link.fields["confidence"] >= confidence)
        ends = (end for link in confident for end in (link.first, link.second))
        seen = {lookup.firm for lookup in self._findings.lookups if lookup.firm}
        for end in dict.fromkeys(ends):
            firm = self._directory.firms.get(end.id)
            cik = _cik(end.identifiers) or (firm and select_firm(firm, self._filers).cik)
            if cik and cik not in self._tried and end.id not in seen:
                selections.setdefault(cik, Selection(end.id, end.name, cik))
        return [] if self._over_limit else list(selections.values())

    def finish(self) -> Findings:
        if stopped := self._client.stopped:
            if not self._findings.firms:
                raise stopped
            log.warning("%s", stopped)
        if self._over_limit:
            log.warning(
                "A fetch reads at most %s filers, so %s were left out; name those in another.",
                f"{self._max_filers:,}",
                f"{self._over_limit:,}",
            )
        return self._findings

    def _read_filer(self, cik: str, lookup: Lookup) -> Lookup:
        filer = read_filer(self._client, cik)
        country = filer.fields.get("country", "")
        as_firm = Firm(cik, filer.name, country=country, identifiers=filer.identifiers)
        firm = self._directory.firms.get(lookup.firm)
        if firm and is_namesake_abroad(firm, as_firm):
            note = f"Its namesake {cik} is in {country}; if they are one firm, give it that CIK."
            return lookup._replace(status=Status.AMBIGUOUS, found_as=filer.name, note=note)
        if cik not in self._read:
            found = as_found(as_firm, self._directory)
            self._read[cik] = self._read_report(filer, replace(found, id=lookup.firm or found.id))
        found, status, note = self._read[cik]
        # Two firms of the graph may be one filer. Both get its CIK, which shows that they are one.
        found = replace(found, id=lookup.firm or found.id)
        if found not in self._findings.firms:
            self._findings.firms.append(found)
        return Lookup(found.id, lookup.name, status, filer.name, note)

    def _read_report(self, filer: Filer, found: FoundFirm) -> tuple[FoundFirm, Status, str]:
        """Adds the report's links. The filer's details stand even if its report cannot be read."""
        try:
            document = read_annual_report(self._client, filer)
        except (SourceError, InputError) as error:
            return replace(found, fields=filer.fields), Status.FAILED, str(error)
        if document is None:
            note = "It has filed no annual report."
            return replace(found, fields=filer.fields), Status.FOUND, note
        fields = filer.fields | _revenue_fields(document)
        if description := self._describe(document):
            fields["description"] = description
        links = self._links(document, filer, found)
        self._findings.links += links
        note = f"{document.form} filed on {document.filed}, {counted(len(links), 'link')}"
        note += "." if description else ", no description."
        return replace(found, fields=fields), Status.FOUND, note

    def _links(self, document: Document, filer: Filer, found: FoundFirm) -> list[FoundLink]:
        firm = self._directory.firms.get(found.id)
        own_names = [filer.name, *(firm.names if firm else ()), *filer.former_names]
        named = self._reader.read(document.paragraphs, list(dict.fromkeys(own_names)))
        return found_links(document, found, named, self._directory, self._filers)


def _revenue_fields(document: Document) -> dict[str, str]:
    """Models rank the firms by each column of sizes, so one column cannot hold two currencies."""
    if document.revenue is None:
        return {}
    amount, currency = document.revenue
    if currency == "USD":
        return {"revenue_usd": str(amount)}
    return {"reported_revenue": f"{amount} {currency}"}


def _cik(identifiers: Iterable[str]) -> str | None:
    return next((written for written in identifiers if written.startswith("cik:")), None)
