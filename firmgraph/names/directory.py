"""Which firm a piece of text means: by id, identifier, name or alias. Never by a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from firmgraph.domain.firms import Firm
from firmgraph.names import identifiers
from firmgraph.names.keys import NameKey, name_key


class AmbiguousError(ValueError):
    def __init__(self, text: str, ids: Sequence[str]) -> None:
        super().__init__(f"{text!r} names several firms ({', '.join(ids[:5])}); use an id")
        self.ids = ids


class Directory:
    def __init__(self, firms: Iterable[Firm]) -> None:
        self.firms: dict[str, Firm] = {}
        self._by_identifier: defaultdict[str, list[str]] = defaultdict(list)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._by_number: dict[str, str] = {}
        self._by_core: defaultdict[str, list[tuple[str, NameKey]]] = defaultdict(list)
        # Cores are costly to find, and a file of ids or exact names never needs them.
        self._unindexed: list[Firm] = []
        for firm in firms:
            self.add(firm)

    def add(self, firm: Firm) -> None:
        """A new firm, or a known one with more names and identifiers."""
        self.firms[firm.id] = firm
        self._unindexed.append(firm)
        for name in firm.names:
            self._by_name[name].append(firm.id)
        # An id such as `cik:320193` is an identifier too.
        for identifier in (*firm.identifiers, *[firm.id] * (":" in firm.id)):
            self._by_identifier[identifiers.normalised(identifier)].append(firm.id)
        if number := _number(firm.id):
            self._by_number[number] = firm.id

    def find(self, text: str) -> str | None:
        """The firm's id, or None if it is unknown. ValueError if the text is ambiguous."""
        if found := self.with_id(text):
            return found
        if lookalike := self.with_number(text):
            raise ValueError(
                f"no firm has the id {text!r}, but one has {lookalike!r}; "
                "a spreadsheet may have read the ids as numbers"
            )
        identified, named = (
            self.identified(identifiers.possible_identifiers(text)),
            self.named(text),
        )
        ids = [id_ for id_ in identified if id_ in named] or identified + named
        if len(ids) > 1:
            raise AmbiguousError(text, ids)
        return ids[0] if ids else None

    def with_id(self, id_: str) -> str | None:
        if id_ in self.firms:
            return id_
        return next(iter(self.identified([f"{identifiers.OTHER_ID}:{id_}"])), None)

    def with_number(self, text: str) -> str | None:
        """The id that reads as the same number."""
        found = self._by_number.get(_number(text))
        return found if found in self.firms else None

    def identified(self, given: Iterable[str]) -> list[str]:
        found = (id_ for one in given for id_ in self._by_identifier.get(one, ()))
        return [id_ for id_ in dict.fromkeys(found) if id_ in self.firms]

    def named(self, name: str) -> list[str]:
        """The firms with this very name, else with its spelling apart, else that it fits."""
        if exact := [id_ for id_ in self._by_name.get(name, ()) if id_ in self.firms]:
            return list(dict.fromkeys(exact))
        key = name_key(name)
        namesakes = [(i, its) for i, its in self.cores().get(key.core, ()) if i in self.firms]
        ids = [id_ for id_, its in namesakes if its == key]
        ids = ids or [id_ for id_, its in namesakes if key.fits(its)]
        return list(dict.fromkeys(ids))

    def cores(self) -> dict[str, list[tuple[str, NameKey]]]:
        """Each firm under the core of each of its names."""
        # Replaced only when done, because threads share a directory.
        for firm in self._unindexed:
            for key in map(name_key, firm.names):
                if (firm.id, key) not in self._by_core[key.core][-3:]:
                    self._by_core[key.core].append((firm.id, key))
        self._unindexed = []
        return self._by_core

    def pair(self, ends: Sequence[str], by_profile: bool = False) -> tuple[str, ...]:
        """The ids of two different firms. ValueError if either is unknown."""
        ids = []
        for end in ends:
            if (found := self.with_profile(end) if by_profile else self.find(end)) is None:
                lacking = (
                    "its profile; ingest the file first"
                    if by_profile
                    else f"the id or name {end!r}"
                )
                raise ValueError(f"no firm has {lacking}")
            ids.append(found)
        if ids[0] == ids[1]:
            raise ValueError(f"both sides are the firm {ids[0]!r}")
        return tuple(ids)

    def with_profile(self, profile: str) -> str | None:
        return self._by_profile.get(profile)

    @cached_property
    def _by_profile(self) -> dict[str, str]:
        return {profile: firm.id for firm in self.firms.values() for profile in firm.profiles}


def _number(text: str) -> str:
    found = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return found[1] if found else ""
