"""The world's listed firms, from FinanceDatabase. Names are matched here, and none is sent."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from rapidfuzz import fuzz, process

from firmgraph.domain.findings import Findings, Lookup, Status
from firmgraph.domain.firms import FirmReference
from firmgraph.errors import InputError
from firmgraph.names.countries import country_code, country_name
from firmgraph.names.directory import Directory
from firmgraph.names.matcher import match_firm
from firmgraph.runtime.progress import log, progress
from firmgraph.sources.listed_catalogue import load_catalogue
from firmgraph.sources.listed_download import Manifest
from firmgraph.sources.listed_matching import ListedMatcher
from firmgraph.sources.listed_table import ListedFirm

SOURCE = "listed"
SUGGESTIONS = 3


def find(
    directory: Directory,
    *,
    everything: bool = False,
    countries: Sequence[str] = (),
    industries: Sequence[str] = (),
) -> Findings:
    """What is known of the graph's firms, with a look-up for each.

    `everything` adds all other listed firms too. `countries` and `industries` add those that are
    in one of the countries and one of the sectors, industry groups or industries.
    """
    catalogue = load_catalogue(Manifest.shipped())
    is_adding = everything or countries or industries
    selected = _select(catalogue.firms, countries, industries) if is_adding else []
    matcher = ListedMatcher(catalogue)
    firms = list(directory.firms.values())
    outcomes = [matcher.match(firm) for firm in progress("Matching firms", firms, unit="firm")]
    names_of = defaultdict(list)
    for firm, outcome in zip(firms, outcomes, strict=True):
        names_of[outcome.number].append(firm.name)

    findings = Findings(SOURCE)
    for firm, (status, number, note) in zip(firms, outcomes, strict=True):
        if number is None:
            findings.lookups.append(Lookup(firm.id, firm.name, status, note=note))
            continue
        listed = catalogue.firms[number]
        notes = [note, "It is marked as delisted." * listed.delisted]
        if len(names_of[number]) > 1:
            notes.append(f"{len(names_of[number])} of the graph's firms are this listed firm.")
        note = " ".join(filter(None, notes))
        findings.firms.append(listed.found(firm.id))
        findings.lookups.append(Lookup(firm.id, firm.name, Status.FOUND, listed.name, note))

    new = [catalogue.firms[number] for number in selected if number not in names_of]
    distinct = [
        firm for firm in progress("Adding firms", new) if not _has_namesake(directory, firm)
    ]
    if len(distinct) < len(new):
        log.warning(
            "Listed firms that are not added, because each could be taken for one of the graph's "
            "firms: %d.",
            len(new) - len(distinct),
        )
    findings.firms += [firm.found() for firm in distinct]
    return findings


def _select(
    firms: Sequence[ListedFirm], countries: Sequence[str], industries: Sequence[str]
) -> list[int]:
    """The positions of the chosen firms, of those that have a profile and are still listed."""
    for country in countries:
        if not country_code(country):
            raise _unknown("a country", country, {firm.country for firm in firms})
    known = (
        {_folded(label): label for firm in firms for label in _industries(firm)}
        if industries
        else {}
    )
    for industry in industries:
        if _folded(industry) not in known:
            raise _unknown("a sector or industry of the listed firms", industry, known.values())
    places, trades = set(map(country_name, countries)), set(map(_folded, industries))
    selected = [
        number
        for number, firm in enumerate(firms)
        if firm.description
        and not firm.delisted
        and (not places or firm.country in places)
        and (not trades or not trades.isdisjoint(map(_folded, _industries(firm))))
    ]
    if not selected:
        log.warning("No listed firm is in those countries and industries, so none is added.")
    return selected


def _industries(firm: ListedFirm) -> Iterable[str]:
    return filter(None, (firm.sector, firm.industry_group, firm.industry))


def _folded(label: str) -> str:
    return " ".join(label.casefold().replace("&", " and ").replace(",", " ").split())


def _unknown(kind: str, text: str, known: Collection[str]) -> InputError:
    nearest = process.extract(
        text, sorted(known), scorer=fuzz.WRatio, processor=_folded, limit=SUGGESTIONS
    )
    offered = ", ".join(repr(label) for label, _, _ in nearest)
    return InputError(f"{text!r} is not {kind}; the nearest are {offered}.")


def _has_namesake(directory: Directory, firm: ListedFirm) -> bool:
    """Whether loading it would join it to a firm of the graph that it was not found to be."""
    reference = FirmReference(
        name=firm.name, identifiers=tuple(firm.identifiers), fields=(("country", firm.country),)
    )
    return match_firm(directory, reference, firm.aliases).id is not None
