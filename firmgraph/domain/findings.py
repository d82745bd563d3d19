"""What a public source, or an annual report, has to say about firms. No I/O."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from firmgraph.domain.relations import Relation


@dataclass(frozen=True)
class FoundFirm:
    """A firm as a source knows it. Identifiers are written as stored, such as `cik:320193`."""

    name: str
    identifiers: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    # Its other properties, such as `country` and `description`.
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)
    # The graph's firm that this is. Without one, it is matched like a row of a table, or added.
    id: str = ""


class FoundLink(NamedTuple):
    """A link from `first` to `second`: supplier to customer, or owner to subsidiary."""

    relation: Relation
    first: FoundFirm
    second: FoundFirm
    # Its dates and quantities. One read from a filing has `quote`, `filing`, `filed` and
    # `confidence` too.
    fields: Mapping[str, Any]


class Status(StrEnum):
    FOUND = "found"
    AMBIGUOUS = "ambiguous"
    NOT_FOUND = "not found"
    FAILED = "failed"


class Lookup(NamedTuple):
    """How the search for one firm went. `firm` is its id in the graph, if it has one."""

    firm: str
    name: str
    status: Status
    # What the source calls it, and anything that the user should know, such as the candidates.
    found_as: str = ""
    note: str = ""


@dataclass
class Findings:
    """All that one fetch has found. It is loaded as one import, which `source` names."""

    source: str
    firms: list[FoundFirm] = field(default_factory=list)
    links: list[FoundLink] = field(default_factory=list)
    lookups: list[Lookup] = field(default_factory=list)
