"""Legal names, countries, LEIs and parents from GLEIF, the register of legal entity identifiers.

It sends GLEIF the names of the firms that have no LEI.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from firmgraph import settings
from firmgraph.domain.findings import Findings, FoundFirm, FoundLink, Lookup, Status
from firmgraph.domain.firms import Firm
from firmgraph.domain.relations import Relation
from firmgraph.domain.wording import full_stop
from firmgraph.errors import SourceError
from firmgraph.names.directory import Directory
from firmgraph.runtime.batching import batches
from firmgraph.runtime.progress import log, progress
from firmgraph.sources.gleif_client import LEIS_PER_REQUEST, Client, RequestError, connect
from firmgraph.sources.gleif_matching import identifier_values, identify, search_name
from firmgraph.sources.gleif_parents import Chain, Parent, chain_of
from firmgraph.sources.gleif_records import Entity

SOURCE = "gleif"


class _Result(NamedTuple):
    lookup: Lookup
    entity: Entity | None = None
    parents: Sequence[Parent] = ()


def find(directory: Directory, cache: Path, firms: Iterable[str] | None = None) -> Findings:
    """Look up the firms with these ids, or all of them, with their parents.

    Replies are kept in the folder `cache`. They show which names were asked for, so it belongs
    in the workspace. SourceError if the service is away.
    """
    ids = sorted(directory.firms) if firms is None else dict.fromkeys(firms)
    chosen = [directory.firms[id_] for id_ in ids]
    url = settings.gleif_url()
    with connect(url, cache) as client:
        if notice := disclosure(chosen):
            log.warning("%s", notice)
        _read_leis(client, chosen)
        results = [_look_up(client, firm) for firm in progress("Asking GLEIF", chosen, unit="firm")]
    asked = [result.lookup for result, firm in zip(results, chosen, strict=True) if _is_sent(firm)]
    if asked and all(lookup.status is Status.FAILED for lookup in asked):
        raise SourceError(asked[0].note)
    return _findings(results)


def disclosure(firms: Sequence[Firm]) -> str:
    """The sentence that says what a fetch of these firms sends, and where. Empty for nothing."""
    sent = list(filter(_is_sent, firms))
    named = [f for f in sent if search_name(f) and not identifier_values(f, "lei")]
    if not sent:
        return ""
    return (
        f"Firms that are looked up at GLEIF ({urlsplit(settings.gleif_url()).hostname}): "
        f"{len(sent):,}. It is sent their LEIs or ISINs, and the names of up to {len(named):,}."
    )


def _is_sent(firm: Firm) -> bool:
    return bool(search_name(firm)) or any(identifier_values(firm, s) for s in ("lei", "isin"))


def _read_leis(client: Client, firms: Sequence[Firm]) -> None:
    """Ask for the firms' LEIs many at a time, so that the client has their records."""
    leis = sorted({lei for firm in firms for lei in identifier_values(firm, "lei")})
    for batch in batches(leis, LEIS_PER_REQUEST, "Reading LEI records", "firm"):
        try:
            client.by_lei(batch)
        except RequestError as error:
            log.info("GLEIF %s, so %d LEIs are asked for one by one", error, len(batch))


def _look_up(client: Client, firm: Firm) -> _Result:
    try:
        status, entity, note = identify(client, firm)
        if not entity:
            return _Result(Lookup(firm.id, firm.name, status, note=note))
        chain = chain_of(client, entity)
    except RequestError as error:
        return _Result(Lookup(firm.id, firm.name, Status.FAILED, note=f"GLEIF {error}."))
    notes = dict.fromkeys(filter(None, [note, _standing(entity), _group(chain), *chain.notes]))
    lookup = Lookup(firm.id, firm.name, status, entity.legal_name, " ".join(notes))
    return _Result(lookup, entity, chain.parents)


def _standing(entity: Entity) -> str:
    """What is unusual about a record."""
    if entity.has_ceased:
        successor = f", and its successor has the LEI {entity.successor}"
        return f"It has ceased to exist{successor if entity.successor else ''}."
    kinds = {"BRANCH": "It is a branch.", "FUND": "It is a fund, and its manager is no owner."}
    lapsed = "Its LEI has lapsed, so the record may be out of date." * (entity.status == "LAPSED")
    return " ".join(filter(None, [kinds.get(entity.category), lapsed]))


def _group(chain: Chain) -> str:
    names = [parent.entity.legal_name for parent in chain.parents]
    return f"Parents, nearest first: {full_stop('; '.join(names))}" if names else ""


def _findings(results: Sequence[_Result]) -> Findings:
    own = {r.lookup.firm: _found_firm(r.entity, r.lookup.firm) for r in results if r.entity}
    # A parent may be one of the firms that were asked about.
    by_lei = {r.entity.lei: own[r.lookup.firm] for r in reversed(results) if r.entity}
    links: dict[tuple[FoundFirm, FoundFirm], FoundLink] = {}
    for result in results:
        if not result.entity:
            continue
        owned = own[result.lookup.firm]
        for entity, start in result.parents:
            owner = by_lei.setdefault(entity.lei, _found_firm(entity))
            fields = {"start": start} if start else {}
            links.setdefault((owner, owned), FoundLink(Relation.OWNERSHIP, owner, owned, fields))
            owned = owner
    firms = list(dict.fromkeys([*own.values(), *by_lei.values()]))
    return Findings(SOURCE, firms, list(links.values()), [result.lookup for result in results])


def _found_firm(entity: Entity, id_: str = "") -> FoundFirm:
    fields = {"legal_name": entity.legal_name}
    if entity.countries:
        fields["country"] = entity.countries[0]
    return FoundFirm(entity.legal_name, (f"lei:{entity.lei}",), entity.translations, fields, id_)
