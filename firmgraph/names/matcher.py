"""Whether a row means a known firm. Strong evidence gives a match, and weak evidence a doubt."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.names import identifiers
from firmgraph.names.agreement import names_agree, names_unrelated
from firmgraph.names.countries import countries_differ, country_code
from firmgraph.names.directory import Directory
from firmgraph.names.keys import fullest_names, name_key
from firmgraph.names.securities import names_a_security
from firmgraph.names.tickers import ticker_key, tickers_differ

SEVERAL_FIT = "Several firms fit."


class Match(NamedTuple):
    """The one firm that the evidence is strong for, if any, and the others to ask about."""

    id: str | None
    # "identifier", "ticker" or "name". Empty without a match.
    evidence: str
    # From the id of each other firm that it may be, to the reason shown in the review.
    doubts: dict[str, str]


def match_firm(
    directory: Directory,
    reference: FirmReference,
    aliases: Sequence[str] = (),
    is_excluded: Callable[[str], bool] = lambda id_: False,
) -> Match:
    """Matches by identifiers, then by a ticker with a name that agrees, then by name or alias.

    It reads the reference's `name`, `identifiers` and `country`. Ids are the caller's to look up.
    An excluded firm is neither a match nor a doubt.
    """
    return _Search(directory, reference, aliases, is_excluded).match()


class _Search:
    """The weighing of the evidence for one row."""

    def __init__(
        self,
        directory: Directory,
        reference: FirmReference,
        aliases: Sequence[str],
        is_excluded: Callable[[str], bool],
    ) -> None:
        self.directory = directory
        self.reference = reference
        self.is_excluded = is_excluded
        self.names = [name for name in (reference.name, *aliases) if name]
        self.identifiers = list(filter(identifiers.is_valid, reference.identifiers))
        self.doubts: dict[str, str] = {}

    def match(self) -> Match:
        for evidence, ids in self._candidates():
            if len(ids) > 1:
                self.doubts |= dict.fromkeys(ids, SEVERAL_FIT)
                ids = self._best_named(ids)
                if len(ids) != 1:
                    break
            if ids:
                self._doubt_holders_of_aliases()
                self.doubts.pop(ids[0], None)
                return Match(ids[0], evidence, dict(sorted(self.doubts.items())))
        return Match(None, "", dict(sorted(self.doubts.items())))

    def _candidates(self) -> Iterator[tuple[str, list[str]]]:
        """The firms that nothing vetoes, for each kind of evidence from the strongest down."""
        if self.identifiers:
            yield "identifier", self._by_identifier()
            yield "identifier", self._by_issuer()
            yield "ticker", self._by_ticker()
        if not self.names:
            return
        own_name, *aliases = fullest_names(self.names)
        for ids in self.directory.tiers_with_name(own_name):
            yield "name", self._unvetoed(ids, "name")
        yield "name", self._unvetoed(self._called_by(aliases), "name")

    def _by_identifier(self) -> list[str]:
        """These hold under another name or country, since firms are renamed and move."""
        strong = [i for i in self.identifiers if not identifiers.is_weak(i)]
        # A link may have brought a firm that has nothing but its ISIN or LEI as its id.
        as_ids = [i.partition(":")[2] for i in strong if i.startswith(("isin:", "lei:"))]
        ids = []
        for firm in self._firms([*self.directory.with_identifiers(strong), *as_ids]):
            if self._conflicts(firm):
                self.doubts[firm.id] = "They share one identifier, but differ in another."
            elif self._countries_differ(firm) and not self._may_be_called(firm):
                self.doubts[firm.id] = "They share an identifier, but neither name nor country."
            else:
                ids.append(firm.id)
        return ids

    def _by_issuer(self) -> list[str]:
        """A CUSIP's first six characters need a name too, because a trust's funds share them."""
        ids = []
        for firm in self._firms(self.directory.with_issuers(self.identifiers)):
            if self._may_be_called(firm) and not self._conflicts(firm):
                ids.append(firm.id)
            else:
                self.doubts.setdefault(firm.id, "Their CUSIPs have the same issuer.")
        return ids

    def _by_ticker(self) -> list[str]:
        tickers = _tickers_in(self.identifiers)
        keys = set(map(ticker_key, tickers))
        listed = self.directory.with_identifiers(f"ticker:{ticker}" for ticker in tickers)
        ids = []
        for firm in self._firms(self.directory.with_ticker_stems(tickers)):
            is_same = firm.id in listed or ticker_key(firm.id) in keys
            if firm.id.isdigit() and not _tickers_in(_identifiers_of(firm)):
                # An id that is a plain number may equal a ticker by chance.
                if is_same and not self._is_unrelated(firm):
                    self.doubts[firm.id] = "They may share a ticker."
            elif self._may_be_called(firm) if is_same else names_agree(self.names, firm.names):
                ids.append(firm.id)
            elif is_same and not (self._conflicts(firm) or self._is_unrelated(firm)):
                self.doubts[firm.id] = "They share a ticker, but their names differ."
        return self._unvetoed(ids, "ticker")

    def _called_by(self, aliases: Sequence[str]) -> list[str]:
        """The firms whose own name is one of the aliases. Many firms may share a mere alias."""
        return [
            firm.id
            for alias in aliases
            for firm in self._firms(self.directory.ids_with_name(alias))
            if self._is_own_name(firm, alias)
        ]

    def _is_own_name(self, firm: Firm, alias: str) -> bool:
        if name_key(firm.name).core == name_key(alias).core:
            return True
        if not self._conflicts(firm):
            self.doubts.setdefault(firm.id, "They share an alias.")
        return False

    def _doubt_holders_of_aliases(self) -> None:
        """A row that has one firm's name and another's as an alias says that they may be one."""
        for firm in self._firms(self._called_by(self.names[1:])):
            if not self._conflicts(firm):
                self.doubts.setdefault(firm.id, "One's name is the other's alias.")

    def _unvetoed(self, ids: Sequence[str], shared: str) -> list[str]:
        fitting = []
        for firm in self._firms(ids):
            if self._conflicts(firm):
                # Namesakes with two CIKs are two firms for certain. With one ticker, they may not.
                if shared == "ticker":
                    self.doubts[firm.id] = "They share a ticker, but their identifiers differ."
            elif difference := self._difference(firm):
                self.doubts[firm.id] = f"They share a {shared}, but their {difference} differ."
            elif shared == "name" and self._has_other_ticker(firm):
                self.doubts[firm.id] = "They share a name, but their tickers differ."
            else:
                fitting.append(firm.id)
        return fitting

    def _difference(self, firm: Firm) -> str:
        """What speaks against a ticker or a name: "countries", say, or nothing."""
        country, firms_country = country_code(self.reference.country), country_code(firm.country)
        if self._countries_differ(firm):
            return "countries"
        if identifiers.issuers_differ(self.identifiers, _identifiers_of(firm)):
            return "securities"
        if country and firms_country:
            return ""
        # An ISIN's country is where the firm is registered, so it yields to the full legal name.
        homes = identifiers.home_countries(self.reference.identifiers) | {country}
        firms_homes = identifiers.home_countries(firm.identifiers) | {firms_country}
        homes = homes - {""} or _presumed_home(self.identifiers)
        firms_homes = firms_homes - {""} or _presumed_home(_identifiers_of(firm))
        if homes and firms_homes and homes.isdisjoint(firms_homes):
            legal_names = {key for key in map(name_key, self.names) if key.legal_forms}
            is_named_in_full = not legal_names.isdisjoint(map(name_key, firm.names))
            return "" if is_named_in_full else "places of listing"
        return ""

    def _countries_differ(self, firm: Firm) -> bool:
        return countries_differ(self.reference.country, firm.country)

    def _has_other_ticker(self, firm: Firm) -> bool:
        """Several listed banks are called First Bancorp."""
        differ = tickers_differ(_tickers_in(self.identifiers), _tickers_in(_identifiers_of(firm)))
        return differ and not any(map(names_a_security, (*self.names, *firm.names)))

    def _best_named(self, ids: list[str]) -> list[str]:
        """Those of the firms that have the row's own name most exactly."""
        tiers = self.directory.tiers_with_name(self.names[0]) if self.names else ()
        return next(filter(None, ([id_ for id_ in tier if id_ in ids] for tier in tiers)), [])

    def _may_be_called(self, firm: Firm) -> bool:
        """Whether the names agree with the firm's, or either side has no name."""
        return not self.names or _is_nameless(firm) or names_agree(self.names, firm.names)

    def _is_unrelated(self, firm: Firm) -> bool:
        """Whether the names show a shared ticker to be chance, since exchanges reuse tickers."""
        is_ticker = not {*self.names}.isdisjoint(_tickers_in(self.identifiers))
        return not (is_ticker or _is_nameless(firm)) and names_unrelated(self.names, firm.names)

    def _conflicts(self, firm: Firm) -> bool:
        return bool(self.identifiers) and identifiers.conflict(
            self.identifiers, _identifiers_of(firm)
        )

    def _firms(self, ids: Sequence[str]) -> list[Firm]:
        firms = self.directory.firms
        return [
            firms[id_] for id_ in sorted(set(ids)) if id_ in firms and not self.is_excluded(id_)
        ]


def _identifiers_of(firm: Firm) -> list[str]:
    return list(filter(identifiers.is_valid, map(identifiers.normalised, firm.all_identifiers)))


def _presumed_home(given: Sequence[str]) -> set[str]:
    """SEC's lists give no country, and their tickers are those of US exchanges."""
    return {"US"} if identifiers.values_in("cik", given) else set()


def _tickers_in(given: Sequence[str]) -> list[str]:
    return identifiers.values_in("ticker", given)


def _is_nameless(firm: Firm) -> bool:
    """Whether its name only repeats an identifier, a number, or a ticker that a link gave."""
    if firm.name in firm.identifiers:
        return True
    if firm.name != firm.id or firm.aliases:
        return False
    return firm.id.isdigit() or (firm.id.isupper() and not (firm.identifiers or firm.profiles))
