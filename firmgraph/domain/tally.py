"""Gold labels by majority vote.

Votes are compared as whole labels: voting field by field could give a label that nobody chose.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from firmgraph.domain.labels import FIELDS, flip_direction

# The four fields as text, in the order of FIELDS.
Choice = tuple[str, ...]


class Vote(NamedTuple):
    firm_a: str
    firm_b: str
    voter: str
    choice: Choice


@dataclass
class Tally:
    """The votes on one pair, with directions as they read for (firm_a, firm_b)."""

    firm_a: str
    firm_b: str
    id: str = ""
    stratum: str = ""
    # By voter, in the order in which they first voted.
    choices: dict[str, Choice] = field(default_factory=dict)
    # By voter, the place of their latest vote among the votes on all pairs.
    places: dict[str, int] = field(default_factory=dict)

    @property
    def gold(self) -> Choice | None:
        """The label that two of the first three voters agree on, if any."""
        first_three = list(self.choices.values())[:3]
        return next((choice for choice in first_three if first_three.count(choice) > 1), None)

    @property
    def state(self) -> str:
        if self.gold:
            return "gold"
        if len(self.choices) < 2:
            return "open"
        return "tie_break" if len(self.choices) == 2 else "unresolved"

    def awaits(self, voter: str) -> bool:
        """Whether the pair needs another vote, and this voter has not voted on it."""
        return self.state in ("open", "tie_break") and not self.choice_of(voter)

    def choice_of(self, voter: str) -> Choice | None:
        return self.choices.get(_voter_key(voter))

    def place_of(self, voter: str) -> int:
        return self.places[_voter_key(voter)]


def tally(mined: Iterable[Mapping[str, Any]], votes: Iterable[Vote]) -> list[Tally]:
    """Group the votes by pair, with a tally for every mined pair too.

    A voter's later vote on a pair replaces the earlier, whichever way round it is given.
    """
    pairs: dict[frozenset[str], Tally] = {}
    for row in mined:
        a, b = row["firm_a"], row["firm_b"]
        pairs[frozenset((a, b))] = Tally(a, b, row["id"], row["stratum"])
    for place, (a, b, voter, choice) in enumerate(votes):
        pair = pairs.setdefault(frozenset((a, b)), Tally(a, b))
        if a != pair.firm_a:
            *other_fields, direction = choice
            choice = (*other_fields, flip_direction(direction))
        pair.choices[_voter_key(voter)] = choice
        pair.places[_voter_key(voter)] = place
    return list(pairs.values())


def agreement(pairs: list[Tally]) -> dict[str, float | None]:
    """Counts by state, and how often the first two voters agreed."""
    states = [pair.state for pair in pairs]
    first_two = [list(pair.choices.values())[:2] for pair in pairs if len(pair.choices) > 1]

    def share(matches: list[bool]) -> float | None:
        return fmean(matches) if matches else None

    matches_by_field = {name: [a[i] == b[i] for a, b in first_two] for i, name in enumerate(FIELDS)}
    return {
        "pairs": len(pairs),
        **{state: states.count(state) for state in ("gold", "open", "tie_break", "unresolved")},
        "tuple_agreement": share([a == b for a, b in first_two]),
        "field_agreement": share(
            [match for matches in matches_by_field.values() for match in matches]
        ),
        **{f"{name}_agreement": share(matches) for name, matches in matches_by_field.items()},
    }


def _voter_key(voter: str) -> str:
    return " ".join(voter.casefold().split())
