"""The table of listed firms, and the keys under which each is looked up."""

from collections.abc import Iterable
from typing import NamedTuple

from firmgraph.domain.findings import FoundFirm
from firmgraph.names import identifiers, ledger
from firmgraph.names.keys import name_key
from firmgraph.names.tickers import ticker_stems
from firmgraph.sources.listed_exchanges import issuer_number

BANDS = ("Nano Cap", "Micro Cap", "Small Cap", "Mid Cap", "Large Cap", "Mega Cap")
_FIELDS = ("description", "country", "sector", "state", "city", "website", "market_cap")
# A name is compared with those that start with the same letters.
PREFIX_LENGTH = 3


class ListedFirm(NamedTuple):
    name: str
    aliases: list[str]
    # Its former names, and its name without a leading title, or a Chinese city or province.
    informal_names: list[str]
    # The firm of which its summary calls it a subsidiary.
    parent: str
    # The home ticker, any ticker on a US exchange, and the ISIN. These go into the graph.
    identifiers: list[str]
    # All that it is known by. These are only for matching.
    symbols: list[str]
    isins: list[str]
    delisted: bool
    description: str
    country: str
    sector: str
    industry_group: str
    industry: str
    state: str
    city: str
    website: str
    market_cap: str

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]

    @property
    def all_identifiers(self) -> list[str]:
        return [f"ticker:{s}" for s in self.symbols] + [f"isin:{isin}" for isin in self.isins]

    @property
    def label(self) -> str:
        """Its name with what tells it from a namesake: "Acme AG (ACM.DE, Germany)"."""
        tickers = identifiers.values_in("ticker", self.identifiers)
        # A number that is not its ticker may be an affiliate's.
        others = [symbol for symbol in self.symbols if self.delisted or not issuer_number(symbol)]
        details = [*(tickers or others)[:1], self.country, *["delisted"] * self.delisted]
        return f"{self.name} ({', '.join(details)})"

    def found(self, id_: str = "") -> FoundFirm:
        fields = {field: getattr(self, field) for field in _FIELDS}
        fields["industry"] = self.industry or self.industry_group
        given = {field: value for field, value in fields.items() if value}
        return FoundFirm(self.name, tuple(self.identifiers), tuple(self.aliases), given, id_)

    def blocking_keys(self) -> set[str]:
        """Every firm that a name or identifier may mean has one of its `blocking_keys`."""
        names = [*self.names, *self.informal_names]
        brands = {ledger.website_brand(self.website)}.union(*map(ledger.initials, self.names))
        prefixes = {name_key(name).core[:PREFIX_LENGTH] for name in names}
        return prefixes | {f"={brand}" for brand in brands if brand} | _codes(self.all_identifiers)


def blocking_keys(names: Iterable[str], given_identifiers: Iterable[str]) -> set[str]:
    cores = [name_key(name).core for name in names]
    prefixes = {core[:size] for core in cores for size in range(2, PREFIX_LENGTH + 1)}
    return prefixes | {f"={core}" for core in cores} | _codes(given_identifiers)


def _codes(given: Iterable[str]) -> set[str]:
    keys = set()
    for written in given:
        if written.startswith("ticker:"):
            keys |= {f"ticker:{stem}" for stem in ticker_stems(written.removeprefix("ticker:"))}
        else:
            keys.add(identifiers.lookup_key(written))
    return keys
