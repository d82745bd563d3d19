"""Votes to gold, by whole label: voting field by field could give a label that nobody chose."""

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
    firm_a: str
    firm_b: str
    id: str = ""
    stratum: str = ""
    # By voter, in the order in which they first voted.
    choices: dict[str, Choice] = field(default_factory=dict)

    @property
    def gold(self) -> Choice | None:
        """What the first two voters agree on, or else what the third sides with."""
        counted = list(self.choices.values())[:3]
        return next((choice for choice in counted if counted.count(choice) > 1), None)

    @property
    def state(self) -> str:
        if self.gold:
            return "gold"
        return {0: "open", 1: "open", 2: "tie_break"}.get(len(self.choices), "unresolved")

    def awaits(self, voter: str) -> bool:
        return self.state in ("open", "tie_break") and _voter_key(voter) not in self.choices


def tally(mined: Iterable[Mapping[str, Any]], votes: Iterable[Vote]) -> list[Tally]:
    """A voter's later vote on a pair replaces the earlier, whichever way round it is given."""
    pairs = {
        frozenset((p["firm_a"], p["firm_b"])): Tally(
            p["firm_a"], p["firm_b"], p["id"], p["stratum"]
        )
        for p in mined
    }
    for a, b, voter, choice in votes:
        pair = pairs.setdefault(frozenset((a, b)), Tally(a, b))
        shown = choice if a == pair.firm_a else (*choice[:-1], flip_direction(choice[-1]))
        pair.choices[_voter_key(voter)] = shown
    return list(pairs.values())


def agreement(pairs: list[Tally]) -> dict[str, float | None]:
    """Counts by state, and how often the first two voters agreed."""
    states = [pair.state for pair in pairs]
    twice = [list(pair.choices.values())[:2] for pair in pairs if len(pair.choices) > 1]

    def share(matches: list[bool]) -> float | None:
        return fmean(matches) if matches else None

    fields = {name: [a[i] == b[i] for a, b in twice] for i, name in enumerate(FIELDS)}
    return {
        "pairs": len(pairs),
        **{state: states.count(state) for state in ("gold", "open", "tie_break", "unresolved")},
        "tuple_agreement": share([a == b for a, b in twice]),
        "field_agreement": share([match for matches in fields.values() for match in matches]),
        **{f"{name}_agreement": share(matches) for name, matches in fields.items()},
    }


def _voter_key(voter: str) -> str:
    return " ".join(voter.casefold().split())
