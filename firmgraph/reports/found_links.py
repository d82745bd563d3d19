"""The firms that a report names, as links between firms that can be loaded."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from firmgraph.domain.findings import FoundFirm, FoundLink
from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.relations import Role
from firmgraph.names.directory import Directory
from firmgraph.names.matcher import match_firm
from firmgraph.reports.documents import Document
from firmgraph.reports.named_firms import NamedFirm


def found_links(
    document: Document,
    reporter: FoundFirm,
    named_firms: Iterable[NamedFirm],
    directory: Directory,
    filers: Directory | None = None,
) -> list[FoundLink]:
    """A link for each named firm and role, with the best evidence that the document has for it.

    The other end is the graph's firm if the matcher is sure, else one of SEC's `filers` if it is
    sure of that, else only a name.
    """
    links: dict[tuple[Role, str], FoundLink] = {}
    for named in sorted(named_firms, key=lambda named: -named.confidence):
        other = identify(named, directory, filers)
        if _is_same(other, reporter):
            continue
        first, second = (other, reporter) if named.role.candidate_first else (reporter, other)
        link = FoundLink(named.role.relation, first, second, _evidence(document, reporter, named))
        # "TSMC" and its full name are one link.
        links.setdefault((named.role, other.id or other.name), link)
    return list(links.values())


def identify(named: NamedFirm, directory: Directory, filers: Directory | None) -> FoundFirm:
    reference = FirmReference(name=named.name)
    match = match_firm(directory, reference, named.aliases)
    if match.id:
        return FoundFirm(directory.firms[match.id].name, id=match.id)
    if filers and (id_ := match_firm(filers, reference, named.aliases).id):
        return as_found(filers.firms[id_], directory)
    return FoundFirm(named.name, aliases=named.aliases)


def as_found(filer: Firm, directory: Directory) -> FoundFirm:
    """The filer, with the id that the graph has for it under any name or identifier."""
    fields = (("country", filer.country),)
    reference = FirmReference(name=filer.name, identifiers=filer.identifiers, fields=fields)
    return FoundFirm(filer.name, filer.identifiers, id=match_firm(directory, reference).id or "")


def _is_same(first: FoundFirm, second: FoundFirm) -> bool:
    if first.id and second.id:
        return first.id == second.id
    return first.name == second.name or not set(first.identifiers).isdisjoint(second.identifiers)


def _evidence(document: Document, reporter: FoundFirm, named: NamedFirm) -> dict[str, Any]:
    filing = (document.registrant or reporter.name, document.form, document.accession)
    fields = {
        "quote": named.quote,
        "filing": " ".join(filter(None, filing)) if document.form else Path(document.name).name,
        "filed": document.date and document.date.isoformat(),
        "confidence": named.confidence,
        # On a link it is a share of the supplier's revenue, so the reporter has to be the supplier.
        "revenue_share": named.revenue_share if named.role is Role.CUSTOMER else None,
    }
    return {name: value for name, value in fields.items() if value is not None}
