"""Watch lists: their entries, the firms that these match, and what analysts decide of that."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from firmgraph.errors import InputError

MAX_LIST_NAME = 60
DEFAULT_TIERS = 2
DEFAULT_OWNERSHIP = 3
DEFAULT_PATHS = 10
MAX_PATHS = 1_000
# The column in which an exported list keeps its decisions.
DECISIONS_COLUMN = "watch_decisions"


class Status(StrEnum):
    """Where a match stands, from the surest down."""

    CONFIRMED = "confirmed"
    MATCH = "match"
    NEAR = "near"
    DISMISSED = "dismissed"


MARKING = (Status.CONFIRMED, Status.MATCH)


@dataclass(frozen=True)
class Entry:
    """One organisation on a list. It is no firm of the graph."""

    id: str
    name: str
    aliases: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    countries: tuple[str, ...] = ()
    # The list's other columns, each as in "Program: IRAN".
    details: tuple[str, ...] = ()


class Match(NamedTuple):
    """That a firm is, or may be, an entry."""

    entry: str
    # A firm's id, or the name of a holding that the graph lacks.
    firm: str
    # What the rules found: a match or a near one. None if only an analyst has paired the two.
    found: str | None
    reason: str
    status: str
    note: str | None = None

    @property
    def id(self) -> str:
        return f"{self.entry}:{self.firm}"


class Decision(NamedTuple):
    """An analyst's answer to a match."""

    entry: str
    firm: str
    # By this the firm is found again once it has another id.
    name: str
    confirmed: bool
    # What the rules had found at the time.
    found: str | None = None
    note: str | None = None
    author: str | None = None
    decided: str | None = None


def entry_id(list_name: str, name: str, countries: Iterable[str]) -> str:
    """An id that stays when the list is replaced, whatever the new file's own ids and order."""
    key = json.dumps([list_name, " ".join(name.casefold().split()), sorted(countries)])
    return hashlib.sha256(key.encode()).hexdigest()[:12]


def checked_list_name(name: str) -> str:
    name = " ".join(str(name).split())
    if not (0 < len(name) <= MAX_LIST_NAME and name.isprintable()):
        raise InputError(f"A watch list's name has from 1 to {MAX_LIST_NAME} printable characters.")
    return name
