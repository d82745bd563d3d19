"""FirmCORe's label for a pair: opportunity, strength, type and direction."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

End = TypeVar("End")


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


ONE_WAY = (Direction.A2B.value, Direction.B2A.value)
# Each direction as it reads with the pair shown the other way round.
FLIPPED = {"A2B": "B2A", "B2A": "A2B", "Bidirectional": "Bidirectional"}

# An edge points from provider to receiver, so B2A is stored as A2B with its ends swapped.
# This is the `direction` property of an edge, by the direction of the pair (start, end).
EDGE_DIRECTIONS = {"A2B": "forward", "Bidirectional": "mutual"}
PAIR_DIRECTIONS = {on_edge: of_pair for of_pair, on_edge in EDGE_DIRECTIONS.items()}
UNKNOWN_DIRECTION = "unknown"
# Where `probability` is that of an annotator's "yes", this column has the chance of a link.
LINK_PROBABILITY = "link_probability"


def flip_direction(direction: str) -> str:
    """The direction for the pair shown the other way round. An unknown one stays as it is."""
    return FLIPPED.get(direction, direction)


def as_edge(a: End, b: End, direction: str | None) -> tuple[End, End, str]:
    """The start, the end and the `direction` property of the edge for the pair shown as a, b."""
    if direction == Direction.B2A:
        a, b, direction = b, a, Direction.A2B
    return a, b, EDGE_DIRECTIONS.get(direction or "", UNKNOWN_DIRECTION)


# The fields that only a "yes" has, with their classes.
ATTRIBUTES = {
    "strength": [strength.value for strength in Strength],
    "type": [type_.value for type_ in CollaborationType],
    "direction": [direction.value for direction in Direction],
}
FIELDS = ["answer", *ATTRIBUTES]
# What a benchmark run calls its gold, where that is not the known collaborations.
ANNOTATED_GOLD = "annotated pairs"


class Stratum(StrEnum):
    """Why a pair was picked for labelling."""

    STRONG = "strong"
    BORDERLINE = "borderline"
    SAME_INDUSTRY = "same_industry"
    RANDOM = "random"


@dataclass(frozen=True)
class Label:
    """The four fields. A "yes" may leave the other three unknown; a "no" has none of them."""

    opportunity: bool
    strength: Strength | None = None
    type: CollaborationType | None = None
    direction: Direction | None = None

    def __post_init__(self) -> None:
        if not self.opportunity and (self.strength or self.type or self.direction):
            raise ValueError("a pair with no opportunity cannot have a strength, type or direction")
