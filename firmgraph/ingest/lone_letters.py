"""Among real names, a lone letter hides one, unless some import has it as an id or a ticker.

That import may come later. So the letter is stored, with the firms that only its rows name, as a
mention that `awaits` the letter, and which counts for nothing until then.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.mentions import Member
from firmgraph.names.identifiers import OTHER_ID, TICKER_PREFIX

_PREFIXES = ("", f"{OTHER_ID}:", TICKER_PREFIX)


def is_lone_letter(end: FirmReference) -> bool:
    return len(end.text) == 1 and "A" <= end.text <= "Z" and not end.identifiers


def awaited_letters(
    links: Sequence[Sequence[FirmReference]], other_ends: Collection[FirmReference]
) -> dict[FirmReference, str]:
    """For each end of a table's links with a letter, the letters of which it needs one known."""
    names = {end.label for ends in (other_ends, *links) for end in ends} if links else set()
    if 2 * sum(len(name) > 3 for name in names) < len(names):
        # In a table of letters, they are the names.
        return {}
    awaited = defaultdict(set)
    for first, second in links:
        for end, other in ((first, second), (second, first)):
            awaited[end].add(end.text if is_lone_letter(end) else other.text)
    return {end: "".join(sorted(letters)) for end, letters in awaited.items()}


def still_waiting(members: Sequence[Member]) -> list[Member]:
    """The mentions that await letters of which no other mention has any."""
    waiting = [member for member in members if member.mention.awaits]
    if not waiting:
        return []
    known = {
        word
        for mention in (member.mention.as_found for member in members)
        if not mention.awaits
        for word in (mention.text, mention.id, mention.name, *mention.identifiers)
    }
    return [
        member
        for member in waiting
        if known.isdisjoint(p + letter for letter in member.mention.awaits for p in _PREFIXES)
    ]
