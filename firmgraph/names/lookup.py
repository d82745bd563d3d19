"""Finding the stored firms that rows mean, for work that adds no firm."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.names.countries import countries_differ
from firmgraph.names.directory import Directory
from firmgraph.names.identifiers import conflict, possible_identifiers
from firmgraph.names.keys import any_names_similar
from firmgraph.names.matcher import match_firm
from firmgraph.names.placeholders import is_placeholder


class Reading(Enum):
    """What a bare text is known to be, as by its column's header."""

    ID = auto()
    NAME = auto()
    EITHER = auto()


class Found(NamedTuple):
    id: str | None
    # The firms that have the text as their name, where it was taken as an id or a ticker.
    others: tuple[str, ...] = ()


def find_as(directory: Directory, firm: FirmReference, reading: Reading) -> Found:
    """Like `find_firm`, for a text that may be one firm's id or ticker and another's name."""
    id_ = find_firm(directory, firm)
    if reading is Reading.ID or not firm.text or is_placeholder(firm.text):
        return Found(id_)
    if reading is Reading.EITHER:
        return Found(id_, tuple(directory.others_named(firm.text, id_)) if id_ else ())
    # Files do have tickers under "Name", so the id still counts where no other firm is so called.
    if id_ and not directory.others_named(firm.text, id_):
        return Found(id_)
    as_name = firm._replace(text="", name=firm.text)
    return Found(match_firm(directory, as_name, is_excluded=directory.is_undecided).id)


def find_firm(directory: Directory, firm: FirmReference) -> str | None:
    """The id of the one firm that a row means, by its id or else by the matcher."""
    id_ = directory.find_by_id(firm.text or firm.id)
    if id_ and _agrees(directory, id_, firm):
        return id_
    if not firm.text:
        return match_firm(directory, firm).id
    # Bare text may be a name or an identifier. "Other" is neither, though "Other Ltd" may exist.
    name = "" if is_placeholder(firm.text) else firm.text
    as_name = firm._replace(text="", name=name)
    as_identifier = firm._replace(text="", identifiers=tuple(possible_identifiers(firm.text)))
    ids = {match_firm(directory, reading).id for reading in (as_name, as_identifier)} - {None}
    return ids.pop() if len(ids) == 1 else None


def _agrees(directory: Directory, id_: str, given: FirmReference) -> bool:
    """Whether the rest of a row fits the firm with its id. An id may be another list's ticker."""
    firm = directory.firms[id_]
    names_agree = not given.name or firm.name == id_ or any_names_similar(firm.names, [given.name])
    return names_agree and not disagree(given, firm)


def disagree(first: Firm | FirmReference, second: Firm) -> bool:
    """Whether their countries or identifiers say that they are two firms."""
    is_abroad = countries_differ(first.country, second.country)
    return is_abroad or conflict(first.identifiers, second.identifiers)


def find_pair(
    directory: Directory, ends: Sequence[FirmReference], by_profile: bool = False
) -> tuple[str, ...]:
    """The ids of two different firms. ValueError if either is unknown or in doubt."""
    ids = []
    for end in ends:
        if by_profile:
            id_ = directory.find_by_profile(end.text)
            unknown = "no firm has its profile; ingest the file first"
        elif end == FirmReference(end.text):
            id_ = directory.find(end.text)
            unknown = f"no firm has the id or name {end.text!r}"
        else:
            id_ = find_firm(directory, end)
            unknown = f"no one firm fits all that the row says of {end.name or end.label!r}"
        if id_ is None:
            raise ValueError(unknown)
        ids.append(id_)
    if ids[0] == ids[1]:
        raise ValueError(f"both sides are the firm {ids[0]!r}")
    return tuple(ids)
