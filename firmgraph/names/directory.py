"""Looking firms up by id, identifier, name or alias. Ambiguous text is an error, never a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from firmgraph.domain.firms import Firm
from firmgraph.names import identifiers
from firmgraph.names.keys import NameKey, name_key
from firmgraph.names.tickers import ticker_stems

_TICKER_LIKE = re.compile(r"[A-Z0-9]+([ ./:-][A-Z]{1,6}){0,3}")
_NUMBER = re.compile(r"0*(\d+)(\.0)?")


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
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        self._without_stems: list[Firm] = []
        self._by_issuer: defaultdict[str, list[str]] = defaultdict(list)
        for firm in firms:
            self.add(firm)

    def add(self, firm: Firm) -> None:
        """Adds a new firm, or replaces a known one that has gained names or identifiers."""
        self.firms[firm.id] = firm
        self._unindexed.append(firm)
        self._without_stems.append(firm)
        for name in firm.names:
            self._by_name[name].append(firm.id)
        if written := firm.all_identifiers:
            canonical = list(map(identifiers.normalised, written))
            for identifier in canonical:
                self._by_identifier[identifiers.lookup_key(identifier)].append(firm.id)
            for issuer in identifiers.issuers(canonical):
                self._by_issuer[issuer].append(firm.id)
        if number := _as_number(firm.id):
            known = self.find_by_number(number)
            self._by_number[number] = min(firm.id, known or firm.id)

    def enrich(
        self, id_: str, names: Sequence[str] = (), known: Sequence[str] = (), country: str = ""
    ) -> None:
        """Lets the firm be found by these names and identifiers too."""
        firm = self.firms[id_]
        if (enriched := firm.enriched(names, known, country)) != firm:
            self.add(enriched)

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
        return self._look_up(self._by_identifier, map(identifiers.lookup_key, given))

    def with_issuers(self, given: Iterable[str]) -> list[str]:
        """The firms with a CUSIP or ISIN from the same issuer as one of these identifiers."""
        return self._look_up(self._by_issuer, identifiers.issuers(given))

    def with_ticker_stems(self, tickers: Sequence[str]) -> list[str]:
        """The firms whose ticker or id is one of these, but for a share class or an exchange."""
        if not tickers:
            return []
        for firm in self._without_stems:
            own = identifiers.values_in("ticker", map(identifiers.normalised, firm.all_identifiers))
            if _TICKER_LIKE.fullmatch(firm.id):
                own.append(firm.id)
            for stem in set().union(*map(ticker_stems, own)):
                self._by_stem[stem].append(firm.id)
        self._without_stems = []
        return self._look_up(self._by_stem, set().union(*map(ticker_stems, tickers)))

    def ids_with_name(self, name: str) -> list[str]:
        """The firms with exactly this name, else with an equal name key, else a compatible one."""
        return next(filter(None, self.tiers_with_name(name)), [])

    def others_named(self, text: str, id_: str) -> list[str]:
        """The other firms that are called by this firm's id, unless it is so called itself."""
        tiers = list(self.tiers_with_name(text))
        if any(id_ in tier for tier in tiers):
            return []
        others = ([other for other in tier if not self.is_undecided(other)] for tier in tiers)
        return next(filter(None, others), [])

    def is_undecided(self, id_: str) -> bool:
        """Whether the firm only stands for a cell that is one firm's id and another's name."""
        return id_.startswith(f"{self.firms[id_].name} #")

    def tiers_with_name(self, name: str) -> Iterator[list[str]]:
        """The firms with exactly this name, then with an equal name key, then a compatible one."""
        yield self._look_up(self._by_name, [name])
        key = name_key(name)
        same_core = [
            pair for pair in self.index_by_core().get(key.core, ()) if pair[0] in self.firms
        ]
        yield sorted({id_ for id_, other in same_core if other == key})
        # The alias "Merck" does not make Merck & Co compatible with "Merck KGaA".
        spelled_out = {id_ for id_, other in same_core if not other.is_bare}
        yield sorted(
            {
                id_
                for id_, other in same_core
                if key.is_compatible(other) and not (other.is_bare and id_ in spelled_out)
            }
        )

    def _look_up(self, index: dict[str, list[str]], keys: Iterable[str]) -> list[str]:
        """Sorted, so that the order in which firms were added does not matter."""
        return sorted({id_ for key in keys for id_ in index.get(key, ()) if id_ in self.firms})

    def index_by_core(self) -> dict[str, list[tuple[str, NameKey]]]:
        """From the core of each name to the firms that have it, each with its name's key."""
        # The list is emptied only at the end, because threads share a directory.
        for firm in self._unindexed:
            for key in map(name_key, firm.names):
                if (firm.id, key) not in self._by_core[key.core][-3:]:
                    self._by_core[key.core].append((firm.id, key))
        self._unindexed = []
        return self._by_core

    def find_by_profile(self, profile: str) -> str | None:
        return self._by_profile.get(profile)

    @cached_property
    def _by_profile(self) -> dict[str, str]:
        return {profile: firm.id for firm in self.firms.values() for profile in firm.profiles}


def _as_number(text: str) -> str:
    """The digits without leading zeros or a trailing ".0". Empty if the text is not a number."""
    match = _NUMBER.fullmatch(text)
    return match[1] if match else ""
