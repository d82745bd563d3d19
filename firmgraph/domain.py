"""Firms, relations and the four-field label. No I/O."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

DEFAULT_MODEL = "ranker"
DEFAULT_K = 10
LANGUAGE_SUFFIX = "_[a-z]{2}(_[a-z]{2,4})?"
PROFILE_FIELD = re.compile(f"description({LANGUAGE_SUFFIX})?")


@dataclass(frozen=True)
class Firm:
    id: str
    name: str
    industry: str = ""
    country: str = ""
    aliases: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Firm":
        """A field that someone set in Cypher may be of any type, such as a numeric industry."""
        text = {name: str(value) for name, value in sorted(fields.items()) if value is not None}
        profiles = [text[name] for name in text if PROFILE_FIELD.fullmatch(name) and text[name]]
        aliases = fields.get("aliases") or []
        return cls(
            text["id"],
            text.get("name") or text["id"],
            text.get("industry", ""),
            text.get("country", ""),
            tuple(map(str, aliases if isinstance(aliases, list) else [aliases])),
            tuple(dict.fromkeys(profiles)),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


class Kind(StrEnum):
    """What a table holds, in loading order: links refer to firms."""

    FIRMS = "firms"
    SUPPLY = "supply"
    COMPETITORS = "competitors"
    COLLABORATIONS = "collaborations"
    ANNOTATIONS = "annotations"


class Relation(StrEnum):
    """What a model predicts. A supply pair reads (supplier, customer)."""

    SUPPLY = "supply"
    COMPETITOR = "competitor"

    @property
    def symmetric(self) -> bool:
        return self is Relation.COMPETITOR

    @property
    def roles(self) -> tuple["Role", ...]:
        return tuple(role for role in Role if role.relation is self)

    @property
    def forward(self) -> "Role":
        """What the second firm of a pair is to the first."""
        return Role.COMPETITOR if self.symmetric else Role.CUSTOMER


class Role(StrEnum):
    """What a candidate would be to the firm that is asked about."""

    SUPPLIER = "supplier"
    CUSTOMER = "customer"
    COMPETITOR = "competitor"

    @property
    def relation(self) -> Relation:
        return Relation.COMPETITOR if self is Role.COMPETITOR else Relation.SUPPLY

    @property
    def opposite(self) -> "Role":
        """What the firm would be to the candidate."""
        return {Role.SUPPLIER: Role.CUSTOMER, Role.CUSTOMER: Role.SUPPLIER}.get(self, self)

    @property
    def candidate_first(self) -> bool:
        """Whether the pair reads (candidate, firm) rather than (firm, candidate)."""
        return self is Role.SUPPLIER


class CollaborationType(StrEnum):
    SUPPLY = "supply"
    DISTRIBUTION = "distribution"
    TECHNOLOGY = "technology"
    RND = "rnd"
    CAPITAL = "capital"


class Strength(StrEnum):
    WEAK = "weak"
    STRONG = "strong"


class Direction(StrEnum):
    """Who provides, for a pair shown as A, B."""

    A2B = "A2B"
    B2A = "B2A"
    BIDIRECTIONAL = "Bidirectional"


@dataclass(frozen=True)
class Label:
    """FirmCORe's four fields. A "yes" may leave the other three unknown; a "no" has none."""

    opportunity: bool
    strength: Strength | None = None
    type: CollaborationType | None = None
    direction: Direction | None = None

    def __post_init__(self) -> None:
        if not self.opportunity and (self.strength or self.type or self.direction):
            raise ValueError("a pair with no opportunity cannot have a strength, type or direction")
