"""What fetches add to a firm: the fields that the user's files and edits leave open. No I/O."""

from collections.abc import Callable, Sequence
from typing import Any

from firmgraph.domain.firms import FIELD_SOURCES, field_source
from firmgraph.domain.mentions import Member, Mention, Use
from firmgraph.names import identifiers
from firmgraph.names.keys import name_key
from firmgraph.names.tickers import ticker_stems

Fields = dict[str, Any]
# Industries compare only within one scheme, and this source has one for the whole world.
_PREFERRED = {"industry": "listed"}


class Gaps:
    """A firm's `fields`, as the user's files and `edits` give them. They are filled in place."""

    def __init__(self, fields: Fields, edits: Sequence[Member], has_name: bool) -> None:
        self._fields = fields
        # When each field was last edited.
        self._edited = {
            name: edit.source.last_load
            for edit in sorted(edits, key=lambda edit: edit.source.last_load)
            for name in edit.mention.stated
        }
        self._has_name = has_name or "name" in self._edited
        self._sources: set[tuple[str, str]] = set()

    def fill(self, parts: Sequence[list[Member]], fields_of: Callable[[Member], Fields]) -> None:
        """`parts` has the fetched mentions of the firm, then those of each firm merged into it."""
        if not self._has_name:
            self._take_name(parts)
        found: list[Member] = []
        for members in parts:
            members = sorted(members, key=lambda m: (m.source.first_load, m.position))
            self._take_fields(members, fields_of)
            found += members
        self._take_aliases(found)
        self._take_identifiers(found)
        self._fields[FIELD_SOURCES] = [field_source(*s) for s in sorted(self._sources)] or None

    def _take_name(self, parts: Sequence[list[Member]]) -> None:
        """A register's name goes before one as a filing writes it."""

        def preference(member: Member) -> tuple[bool, int, int]:
            return (
                not member.mention.as_found.identifiers,
                member.source.first_load,
                member.position,
            )

        for members in parts:
            if named := [member for member in members if member.mention.as_found.name]:
                best = min(named, key=preference).mention.as_found
                self._fields["name"] = best.name
                self._sources.add(("name", best.fetched_from))
                return

    def _take_fields(self, members: list[Member], fields_of: Callable[[Member], Fields]) -> None:
        """The source that first gave a field keeps it, and its latest fetch gives the value."""
        givers: dict[str, Member] = {}
        for member in members:
            for name in member.mention.stated:
                giver = givers.setdefault(name, member)
                source = member.mention.fetched_from
                if giver.mention.fetched_from == source:
                    is_better = member.source.last_load > giver.source.last_load
                else:
                    is_better = _PREFERRED.get(name) == source
                if is_better:
                    givers[name] = member
        stated = {member: fields_of(member) for member in dict.fromkeys(givers.values())}
        for name, giver in givers.items():
            # A field that an edit has cleared is there, as None.
            if name not in self._fields:
                self._fields[name] = stated[giver][name]
                self._sources.add((name, giver.mention.fetched_from))

    def _take_aliases(self, members: list[Member]) -> None:
        name = self._fields["name"]

        def names(mention: Mention) -> list[str]:
            # Filings spell one name in many ways, and all of those match without an alias.
            is_respelt = (
                mention.use is Use.LINK_END and name_key(mention.name).core == name_key(name).core
            )
            given = mention.aliases if is_respelt else (mention.name, *mention.aliases)
            return [other for other in given if other and other != name]

        self._extend("aliases", [(member, names(member.mention.as_found)) for member in members])

    def _take_identifiers(self, members: list[Member]) -> None:
        own = list(self._fields["identifiers"] or ())
        taken: list[str] = []
        offers = []
        # Of two LEIs or CIKs, that of the first source counts, as of its latest fetch.
        sources = list(dict.fromkeys(member.mention.fetched_from for member in members))
        for member in sorted(
            members, key=lambda m: (sources.index(m.mention.fetched_from), -m.source.last_load)
        ):
            given = identifiers.compatible(member.mention.as_found.identifiers, own)
            given = [i for i in given if not (taken and identifiers.conflict([i], taken))]
            offers.append((member, given))
            taken += given
        offers.sort(key=lambda offer: members.index(offer[0]))
        self._extend("identifiers", offers)

    def _extend(self, name: str, offers: list[tuple[Member, list[str]]]) -> None:
        """Adds to a list. What an edit has left out of it stays out, and an emptied one empty."""
        edited = self._edited.get(name, 0)
        if edited and not self._fields[name]:
            return
        items = self._fields[name] = list(self._fields[name] or ())
        seen = {item for m, given in offers if m.source.first_load < edited for item in given}
        for member, given in offers:
            if new := [item for item in given if item not in items and item not in seen]:
                items += new
                self._sources.add((name, member.mention.fetched_from))


def is_nameless(name: str, own: Sequence[Mention], found: Sequence[str]) -> bool:
    """Whether all that the user's mentions call a firm is a number, an id or an identifier.

    `found` are its fetched identifiers. They tell the ticker "TSM" from the name "TSMC".
    """
    known = [*found, *(identifier for mention in own for identifier in mention.identifiers)]
    is_only_id = any(m.id for m in own) and not any(m.name for m in own)
    if not own or is_only_id or name.isdigit() or name in known:
        return True
    if any(mention.name == name != mention.id for mention in own):
        return False
    guesses = identifiers.possible_identifiers(name)
    if any(identifiers.is_valid(i) and not identifiers.is_weak(i) for i in guesses):
        return True
    return not _ticker_stems(guesses).isdisjoint(_ticker_stems(known))


def _ticker_stems(given: Sequence[str]) -> set[str]:
    return {stem for ticker in identifiers.tickers_among(given) for stem in ticker_stems(ticker)}
