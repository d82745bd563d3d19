"""Firms, relations and the four-field label. No I/O."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, TypeVar

from firmgraph.errors import InputError

DEFAULT_K = 10
MAX_K = 1_000
LANGUAGE_SUFFIX = "_[a-z]{2}(_[a-z]{2,4})?"
PROFILE_FIELD = re.compile(f"description({LANGUAGE_SUFFIX})?")

Choice = TypeVar("Choice", bound=StrEnum)


def checked_k(k: int) -> int:
    if not 1 <= k <= MAX_K:
        raise InputError(f"k is from 1 to {MAX_K:,}, not {k}.")
    return k


def choice(options: type[Choice], given: str) -> Choice:
    try:
        return options(given)
    except ValueError:
        name = options.__name__.lower()
        raise InputError(f"The {name} is one of {', '.join(options)}, not {given!r}.") from None


def split_labels(text: str) -> tuple[str, ...]:
    if not text:
        return ()
    labels = (" ".join(label.casefold().split()) for label in re.split("[|;,；，、\n]", text))
    return tuple(sorted(set(labels) - {""}))


def _texts(value: Any) -> tuple[str, ...]:
    return tuple(map(str, value if isinstance(value, list) else [value])) if value else ()


@dataclass(frozen=True)
class Firm:
    id: str
    name: str
    industry: str = ""
    country: str = ""
    aliases: tuple[str, ...] = ()
    profiles: tuple[str, ...] = ()
    # What it offers and what it needs, as short labels.
    supplies: tuple[str, ...] = ()
    demands: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> "Firm":
        """A field that someone set in Cypher may be of any type, such as a numeric industry."""
        text = {name: str(value) for name, value in sorted(fields.items()) if value is not None}
        profiles = [text[name] for name in text if PROFILE_FIELD.fullmatch(name) and text[name]]
        return cls(
            text["id"],
            text.get("name") or text["id"],
            text.get("industry", ""),
            text.get("country", ""),
            _texts(fields.get("aliases")),
            tuple(dict.fromkeys(profiles)),
            split_labels(text.get("supplies", "")),
            split_labels(text.get("demands", "")),
            _texts(fields.get("identifiers")),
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
    MINED = "mined"
    VOTES = "votes"
    DECISIONS = "decisions"
    REVIEWS = "reviews"


LINK_KINDS = frozenset({Kind.SUPPLY, Kind.COMPETITORS, Kind.COLLABORATIONS, Kind.ANNOTATIONS})


class Relation(StrEnum):
    """What a model predicts. A supply pair reads (supplier, customer)."""

    SUPPLY = "supply"
    COMPETITOR = "competitor"
    COLLABORATION = "collaboration"

    @property
    def symmetric(self) -> bool:
        """Whether it holds either way round. A collaboration's direction is a field of its own."""
        return self is not Relation.SUPPLY

    @property
    def default_model(self) -> str:
        return "typed" if self is Relation.COLLABORATION else "ranker"

    @property
    def roles(self) -> tuple["Role", ...]:
        return tuple(role for role in Role if role.relation is self)

    @property
    def forward(self) -> "Role":
        """What the second firm of a pair is to the first."""
        return self.roles[0] if self.symmetric else Role.CUSTOMER


# The relations whose known links are plain facts, with no label.
MARKET_RELATIONS = (Relation.SUPPLY, Relation.COMPETITOR)


class Role(StrEnum):
    """What a candidate would be to the firm that is asked about."""

    SUPPLIER = "supplier"
    CUSTOMER = "customer"
    COMPETITOR = "competitor"
    PARTNER = "partner"

    @property
    def relation(self) -> Relation:
        symmetric = {Role.COMPETITOR: Relation.COMPETITOR, Role.PARTNER: Relation.COLLABORATION}
        return symmetric.get(self, Relation.SUPPLY)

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


def flipped(direction: str) -> str:
    """The same direction, for the pair shown the other way round."""
    return {"A2B": "B2A", "B2A": "A2B"}.get(direction, direction)


# The fields that only a "yes" has, with their classes.
ATTRIBUTES = {
    "strength": [strength.value for strength in Strength],
    "type": [type_.value for type_ in CollaborationType],
    "direction": [direction.value for direction in Direction],
}
FIELDS = ["answer", *ATTRIBUTES]


class Stratum(StrEnum):
    """Why a pair was picked for labelling."""

    STRONG = "strong"
    BORDERLINE = "borderline"
    SAME_INDUSTRY = "same_industry"
    RANDOM = "random"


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


MODES = ("auto", "probabilities", "json")
LANGUAGES = ("en", "zh")


@dataclass(frozen=True)
class ZeroShot:
    """How the LLM is asked. Pass one as `model`; the name "zero-shot" stands for the defaults."""

    name: ClassVar[str] = "zero-shot"
    mode: str = "auto"
    language: str = "en"
    reasons: bool = False

    def __post_init__(self) -> None:
        for given, options in ((self.mode, MODES), (self.language, LANGUAGES)):
            if given not in options:
                raise InputError(f"{given!r} is not one of {', '.join(options)}.")


MAX_STEPS = 100_000


@dataclass(frozen=True)
class GraphLLM:
    """How the graph-language model is trained. What is not given suits this computer."""

    name: ClassVar[str] = "graph-llm"
    backbone: str | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.steps is not None and not 1 <= self.steps <= MAX_STEPS:
            raise InputError(f"The number of steps is from 1 to {MAX_STEPS:,}, not {self.steps}.")
