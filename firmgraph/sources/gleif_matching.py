"""Which of GLEIF's records a firm is: by its LEI, else by an ISIN, else by its name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from firmgraph.domain.findings import Status
from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.domain.wording import full_stop
from firmgraph.names import identifiers
from firmgraph.names.agreement import names_unrelated
from firmgraph.names.directory import Directory
from firmgraph.names.keys import core_words, name_key, without_legal_form
from firmgraph.names.ledger import clean_name
from firmgraph.names.matcher import match_firm
from firmgraph.sources.gleif_client import Client
from firmgraph.sources.gleif_records import Entity

MAX_ISINS = 2
CANDIDATES_SHOWN = 5
# A number or a code from a ledger, such as V-00123.
_CODE = re.compile(r"[\W\d_]*|[A-Za-z]{1,4}[-_ ]?\d{4,}")


class Identity(NamedTuple):
    status: Status
    entity: Entity | None = None
    note: str = ""


def identifier_values(firm: Firm, scheme: str) -> list[str]:
    """The firm's valid LEIs or ISINs. A link may have given it one as its id."""
    written = [*map(identifiers.normalised, firm.identifiers)]
    written += identifiers.possible_identifiers(firm.id)
    return sorted(set(identifiers.values_in(scheme, filter(identifiers.is_valid, written))))


def search_name(firm: Firm) -> str:
    """What to search for, which is the name without its legal form. Empty if it has no name."""
    return without_legal_form(_name(firm))


def _name(firm: Firm) -> str:
    """Its name without a ledger's notes. Empty if that is only a code or an identifier."""
    name = clean_name(firm.name)
    values = [*identifier_values(firm, "lei"), *identifier_values(firm, "isin")]
    is_identifier = name in values or firm.name.partition(":")[0] in identifiers.SCHEMES
    return "" if is_identifier or any(map(_CODE.fullmatch, (firm.name, name))) else name


def identify(client: Client, firm: Firm) -> Identity:
    if leis := identifier_values(firm, "lei"):
        return _by_lei(client, firm, leis)
    for isin in identifier_values(firm, "isin")[:MAX_ISINS]:
        # A depositary receipt's ISIN may be listed under the bank that issued it.
        issuers = [e for e in client.by_isin(isin) if not (e.is_void or _is_unrelated(firm, e))]
        if len(issuers) == 1:
            return Identity(Status.FOUND, issuers[0])
    if name := search_name(firm):
        return _by_name(firm, *client.by_name(name))
    return Identity(Status.NOT_FOUND, note="It has no name to search for.")


def valid_record(client: Client, lei: str) -> Entity | None:
    """The record of an LEI, or of the one that it duplicates. None if there is no valid one."""
    entity = client.by_lei([lei]).get(lei)
    if entity and entity.status == "DUPLICATE" and entity.successor:
        entity = client.by_lei([entity.successor]).get(entity.successor)
    return None if not entity or entity.is_void else entity


def _by_lei(client: Client, firm: Firm, leis: Sequence[str]) -> Identity:
    entities = {e.lei: e for lei in leis if (e := valid_record(client, lei))}
    if not entities:
        note = f"GLEIF has no valid record of its LEI {leis[0]}."
        return Identity(Status.NOT_FOUND, note=note)
    entity, *others = entities.values()
    if others:
        return _ambiguous("It has several LEIs", [entity, *others])
    if not _fits(firm, entity, (*entity.names, *entity.former_names), leis):
        return _ambiguous("Its LEI is of a firm with another name and country", [entity])
    note = "" if entity.lei in leis else f"Its LEI is a duplicate of {entity.lei}."
    return Identity(Status.FOUND, entity, note)


def _by_name(firm: Firm, found: list[Entity], is_complete: bool) -> Identity:
    found = [entity for entity in found if not entity.is_void]
    # Branches and funds are named after a company, and a ledger's firms are still trading.
    companies = [e for e in found if e.category not in ("BRANCH", "FUND") and not e.has_ceased]
    fitting = [e for e in companies if _fits(firm, e, e.names)] or [
        e for e in companies if any(_fits(firm, e, [name]) for name in e.former_names)
    ]
    key = name_key(_name(firm))
    in_full = [e for e in fitting if key.legal_forms and key in map(name_key, e.names)]
    fitting = in_full or fitting
    if len(fitting) > 1:
        return _ambiguous("Several firms fit", fitting)
    if not (is_complete or in_full):
        return _ambiguous("Too many firms have these words in their names", fitting or companies)
    if not fitting:
        namesakes = [e for e in found if key.core in (name_key(name).core for name in e.names)]
        note = f"Of its name, but not taken: {full_stop(_listed(namesakes))}" if namesakes else ""
        return Identity(Status.NOT_FOUND, note=note)
    # "Bosch" fits Bosch Limited, and may well mean Robert Bosch GmbH.
    is_brand = key.is_bare and len(core_words(_name(firm))) == 1 and not firm.country
    if is_brand and (others := [e for e in companies if e not in fitting]):
        return _ambiguous("Several firms have this word in their names", [*fitting, *others])
    return Identity(Status.FOUND, fitting[0])


def _fits(firm: Firm, entity: Entity, names: Sequence[str], leis: Sequence[str] = ()) -> bool:
    """Whether the matcher takes the firm for this record, in either of its countries.

    Each record is weighed alone. Among several, the matcher would prefer one that is spelled
    letter for letter, which in a register of the whole world is chance.
    """
    shared = tuple(f"lei:{lei}" for lei in leis)
    name = _name(firm)
    fields = (("country", firm.country),)
    reference = FirmReference(name=name, identifiers=shared or firm.identifiers, fields=fields)
    candidates = (
        Firm(entity.lei, names[0], country=country, aliases=(*names[1:],), identifiers=shared)
        for country in entity.countries or ("",)
    )
    return any(match_firm(Directory([c]), reference, firm.aliases).id for c in candidates)


def _is_unrelated(firm: Firm, entity: Entity) -> bool:
    names = (*entity.names, *entity.former_names)
    return bool(name := _name(firm)) and names_unrelated((name, *firm.aliases), names)


def _ambiguous(cause: str, candidates: Sequence[Entity]) -> Identity:
    return Identity(Status.AMBIGUOUS, note=f"{cause}: {_listed(candidates) or 'none fits'}.")


def _listed(entities: Sequence[Entity]) -> str:
    labels = [f"{e.label}{_remark(e)}" for e in entities[:CANDIDATES_SHOWN]]
    more = len(entities) - len(labels)
    return "; ".join(labels) + (f"; and {more:,} more" if more else "")


def _remark(entity: Entity) -> str:
    if entity.has_ceased:
        return ", which has ceased"
    return f", a {entity.category.lower()}" if entity.category in ("BRANCH", "FUND") else ""
