"""Which firm a piece of text means: by id, else by name or alias. Never by a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from firmgraph.domain import Firm
from firmgraph.names import name_key


class Directory:
    def __init__(self, firms: Iterable[Firm]) -> None:
        self.firms = {firm.id: firm for firm in firms}

    def find(self, text: str) -> str | None:
        """The firm's id, or None if it is unknown. ValueError if the text is ambiguous."""
        if text in self.firms:
            return text
        if lookalike := self._by_number.get(_number(text)):
            raise ValueError(
                f"no firm has the id {text!r}, but one has {lookalike!r}; "
                "a spreadsheet may have read the ids as numbers"
            )
        ids = self._by_name.get(name_key(text), [])
        if len(ids) > 1:
            exact = [id_ for id_ in ids if text in self.firms[id_].names]
            if len(exact) != 1:
                raise ValueError(f"{text!r} names several firms ({', '.join(ids[:5])}); use an id")
            return exact[0]
        return ids[0] if ids else None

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

    def add(self, firm: Firm) -> None:
        self.firms[firm.id] = firm
        self._by_name[name_key(firm.name)].append(firm.id)

    @cached_property
    def _by_name(self) -> defaultdict[str, list[str]]:
        ids = defaultdict(list)
        for firm in self.firms.values():
            for key in set(map(name_key, firm.names)):
                ids[key].append(firm.id)
        return ids

    @cached_property
    def _by_profile(self) -> dict[str, str]:
        return {profile: firm.id for firm in self.firms.values() for profile in firm.profiles}

    @cached_property
    def _by_number(self) -> dict[str | None, str]:
        return {number: id_ for id_ in self.firms if (number := _number(id_))}


def _number(text: str) -> str | None:
    found = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return found[1] if found else None
