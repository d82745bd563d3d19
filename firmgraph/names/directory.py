"""Looking firms up by id, identifier, name or alias. Ambiguous text is an error, never a guess."""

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
    """An in-memory index of firms.

    A firm may be removed from `firms` and stay in the indexes, so look-ups check against `firms`.
    """

    def __init__(self, firms: Iterable[Firm]) -> None:
        self.firms: dict[str, Firm] = {}
        self._by_identifier: defaultdict[str, list[str]] = defaultdict(list)
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        self._by_number: dict[str, str] = {}
        self._by_core: defaultdict[str, list[tuple[str, NameKey]]] = defaultdict(list)
        # Name keys are costly to compute, and a file of ids or exact names never needs them.
        self._unindexed: list[Firm] = []
        for firm in firms:
            self.add(firm)

    def add(self, firm: Firm) -> None:
        """Adds a new firm, or replaces a known one that has gained names or identifiers."""
        self.firms[firm.id] = firm
        self._unindexed.append(firm)
        for name in firm.names:
            self._by_name[name].append(firm.id)
        for identifier in firm.identifiers:
            self._by_identifier[identifiers.normalised(identifier)].append(firm.id)
        # An id such as `cik:320193` is an identifier too.
        if ":" in firm.id:
            self._by_identifier[identifiers.normalised(firm.id)].append(firm.id)
        if number := _as_number(firm.id):
            self._by_number[number] = firm.id

    def find(self, text: str) -> str | None:
        """The id of the firm that the text means, or None. ValueError if the text is ambiguous."""
        if id_ := self.find_by_id(text):
            return id_
        if lookalike := self.find_by_number(text):
            raise ValueError(
                f"no firm has the id {text!r}, but one has {lookalike!r}; "
                "a spreadsheet may have read the ids as numbers"
            )
        by_identifier = self.with_identifiers(identifiers.possible_identifiers(text))
        by_name = self.ids_with_name(text)
        by_both = [id_ for id_ in by_identifier if id_ in by_name]
        ids = by_both or by_identifier + by_name
        if len(ids) > 1:
            raise AmbiguousError(text, ids)
        return ids[0] if ids else None

    def find_by_id(self, id_: str) -> str | None:
        """The id of the firm that has this id, either as its own or as one from another table."""
        if id_ in self.firms:
            return id_
        return next(iter(self.with_identifiers([f"{identifiers.OTHER_ID}:{id_}"])), None)

    def find_by_number(self, text: str) -> str | None:
        """The firm id that is the same number as the text, such as "0050" for "50" or "50.0"."""
        id_ = self._by_number.get(_as_number(text))
        return id_ if id_ in self.firms else None

    def with_identifiers(self, given: Iterable[str]) -> list[str]:
        """The ids of the firms that have any of the given normalised identifiers."""
        ids = (id_ for identifier in given for id_ in self._by_identifier.get(identifier, ()))
        return [id_ for id_ in dict.fromkeys(ids) if id_ in self.firms]

    def ids_with_name(self, name: str) -> list[str]:
        """The firms with exactly this name, else with an equal name key, else a compatible one."""
        if exact := [id_ for id_ in self._by_name.get(name, ()) if id_ in self.firms]:
            return list(dict.fromkeys(exact))
        key = name_key(name)
        same_core = [
            (id_, other_key)
            for id_, other_key in self.index_by_core().get(key.core, ())
            if id_ in self.firms
        ]
        ids = [id_ for id_, other_key in same_core if other_key == key]
        if not ids:
            ids = [id_ for id_, other_key in same_core if key.is_compatible(other_key)]
        return list(dict.fromkeys(ids))

    def index_by_core(self) -> dict[str, list[tuple[str, NameKey]]]:
        """From the core of each name to the firms that have it, each with its name's key."""
        # The list is emptied only at the end, because threads share a directory.
        for firm in self._unindexed:
            for key in map(name_key, firm.names):
                if (firm.id, key) not in self._by_core[key.core][-3:]:
                    self._by_core[key.core].append((firm.id, key))
        self._unindexed = []
        return self._by_core

    def resolve_pair(self, ends: Sequence[str], by_profile: bool = False) -> tuple[str, ...]:
        """The ids of two different firms. ValueError if either is unknown."""
        ids = []
        for end in ends:
            id_ = self.find_by_profile(end) if by_profile else self.find(end)
            if id_ is None:
                if by_profile:
                    raise ValueError("no firm has its profile; ingest the file first")
                raise ValueError(f"no firm has the id or name {end!r}")
            ids.append(id_)
        if ids[0] == ids[1]:
            raise ValueError(f"both sides are the firm {ids[0]!r}")
        return tuple(ids)

    def find_by_profile(self, profile: str) -> str | None:
        return self._by_profile.get(profile)

    @cached_property
    def _by_profile(self) -> dict[str, str]:
        return {profile: firm.id for firm in self.firms.values() for profile in firm.profiles}


def _as_number(text: str) -> str:
    """The digits without leading zeros or a trailing ".0". Empty if the text is not a number."""
    match = re.fullmatch(r"0*(\d+)(\.0)?", text)
    return match[1] if match else ""
