"""Which firm each row of a list or a portfolio was taken for, and which other it may be."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from firmgraph.domain.firms import FirmReference
from firmgraph.names.directory import Directory
from firmgraph.names.lookup import Reading, find_as

CHOICES_SHOWN = 10


class HoldingMatch(NamedTuple):
    given: str
    # The firm's id and name, or None if the row matches no one firm.
    firm: str | None
    name: str | None
    # The other firms whose name the text is, each with its id.
    may_also_be: str | None = None


class MatchRows(list[dict[str, Any]]):
    """The matches for a result's `attrs`, which pandas would copy whole at every operation."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "MatchRows":
        return self


def match_holding(directory: Directory, firm: FirmReference, reading: Reading) -> HoldingMatch:
    id_, others = find_as(directory, firm, reading)
    titles = " or ".join(f"{directory.firms[other].name} ({other})" for other in others)
    name = directory.firms[id_].name if id_ else None
    return HoldingMatch(firm.name or firm.label, id_, name, titles or None)


def describe_choices(matches: Iterable[HoldingMatch]) -> Iterator[str]:
    """A sentence on each text that is one firm's id and another's name."""
    choices = list(dict.fromkeys(match for match in matches if match.may_also_be))
    for given, _, name, others in choices[:CHOICES_SHOWN]:
        yield (
            f"{given!r} was taken for {name}, whose id or ticker it is. It may also be {others}; "
            "for that, give its full name or its id."
        )
    if more := choices[CHOICES_SHOWN:]:
        yield f"These too are another firm's name: {', '.join(match.given for match in more)}."
