"""One firm for all its listings. No single cell joins two listings: their names must agree too."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from scipy.cluster.hierarchy import DisjointSet

from firmgraph.names import identifiers
from firmgraph.names.agreement import names_agree
from firmgraph.names.countries import name_of_code
from firmgraph.names.keys import name_key
from firmgraph.names.ledger import website_brand, without_title
from firmgraph.names.words import is_place
from firmgraph.runtime.progress import progress
from firmgraph.sources import listed_exchanges as exchanges
from firmgraph.sources.listed_rows import Listing, core, former_name, names_country, parent_name
from firmgraph.sources.listed_table import BANDS, ListedFirm

Key = TypeVar("Key")

# A shorter name may equal another firm's web address by chance.
MIN_BRAND_LENGTH = 7
# Some exchanges cut names off here.
CUT_LENGTH = 30

# Where firms that are based elsewhere register, and so have their ISINs from.
_REGISTRIES = ("KY", "BM", "JE", "GG", "IM", "VG")


class _Group(NamedTuple):
    """The listings of one firm. The first has the profile, if any has."""

    country: str
    listings: list[Listing]


def firms_from(listings: Sequence[Listing]) -> list[ListedFirm]:
    groups = _group_profiles([listing for listing in listings if listing.has_profile])
    left = _attach([listing for listing in listings if not listing.has_profile], groups)
    groups += _group_thin(left)
    holders: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for number, group in enumerate(groups):
        for listing in group.listings:
            if _may_be_own_isin(listing.isin, group):
                holders[listing.isin][number] += 1
    isins: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for isin, counts in holders.items():
        for number in _clear_winner(counts):
            isins[number][isin] = counts[number]
    numbered = progress("Joining listings", list(enumerate(groups)), unit="firm")
    return [_firm(group, isins[number]) for number, group in numbered]


def _group_profiles(listings: Sequence[Listing]) -> list[_Group]:
    """Profiles are of one firm if they share a country, a name and something more."""
    sets = DisjointSet(range(len(listings)))
    first_with: dict[tuple[str, ...], int] = {}
    for number, listing in enumerate(listings):
        marks = (listing.summary, website_brand(listing.website), listing.city, *_codes(listing))
        for name in listing.names:
            # A holding company and its listed subsidiary may differ in nothing else.
            kind = "holding" if name_key(name).group_words else ""
            for mark in filter(None, marks):
                is_loose = mark in marks[1:3]
                key = (listing.country, core(name), kind if is_loose else "", mark)
                sets.merge(number, first_with.setdefault(key, number))
        sets.merge(number, first_with.setdefault((listing.summary, listing.website), number))
        # A renamed firm keeps its share, its website and its city.
        if all(same := (listing.shareclass_figi, website_brand(listing.website), listing.city)):
            sets.merge(number, first_with.setdefault(same, number))
    members = ([listings[number] for number in sorted(subset)] for subset in sets.subsets())
    return [_Group(group[0].country, group) for group in map(_best_first, members)]


def _best_first(listings: list[Listing]) -> list[Listing]:
    copies = Counter(listing.summary for listing in listings)
    return sorted(
        listings,
        key=lambda listing: (
            not listing.summary,
            exchanges.market_country(listing.symbol) != listing.country,
            listing.delisted,
            not listing.industry,
            -copies[listing.summary],
            exchanges.preference(listing.symbol, listing.exchange),
        ),
    )


def _attach(listings: Sequence[Listing], groups: Sequence[_Group]) -> list[Listing]:
    """Adds each thin listing to the one group that it fits. Returns those that may be new firms."""
    index: defaultdict[str, set[int]] = defaultdict(set)
    names = [sorted({n for listing in group.listings for n in listing.names}) for group in groups]
    for number, group in enumerate(groups):
        for key in {*map(core, names[number]), *(c for x in group.listings for c in _codes(x))}:
            index[key].add(number)
    by_brand: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for number, group in enumerate(groups):
        by_brand[group.country, website_brand(group.listings[0].website)].append(number)
    left = []
    for listing in listings:
        fitting: list[int] = []
        for keys in (_codes(listing), [core(name) for name in listing.names]):
            fitting = fitting or [
                number
                for number in set().union(*(index[key] for key in keys))
                if names_agree(listing.names, names[number])
                and _may_be_from(listing, groups[number].country)
            ]
        if not fitting and _may_be_from(listing, listing.country):
            # In one country, the legal form may be translated, or the brand used as the name.
            own = core(listing.subject or listing.name)
            fitting = [number for number in index[own] if groups[number].country == listing.country]
            if not fitting and len(own) >= MIN_BRAND_LENGTH:
                fitting = by_brand[listing.country, own]
        if len(fitting) > 1:
            fitting = [n for n in fitting if groups[n].country == listing.country] or fitting
        if len(fitting) == 1:
            groups[fitting[0]].listings.append(listing)
        elif not fitting:
            left.append(listing)
    return left


def _may_be_from(listing: Listing, country: str) -> bool:
    if listing.market in exchanges.OFFSHORE_MARKETS:
        return country in (listing.market, listing.country) or not listing.country
    return listing.market in ("", country)


def _group_thin(listings: Sequence[Listing]) -> list[_Group]:
    """The firms that have no profile, but a name and a country to be trusted."""
    by_name: defaultdict[tuple[str, str], list[Listing]] = defaultdict(list)
    unplaced = []
    for listing in listings:
        has_form = any(name_key(name).legal_forms for name in listing.names)
        is_described = listing.market_cap or listing.summary or listing.country == listing.market
        is_firm = has_form or (listing.market and is_described)
        country = _thin_country(listing) if is_firm else ""
        if country and not exchanges.is_side_line(listing.symbol):
            by_name[country, core(listing.subject or listing.name)].append(listing)
        else:
            unplaced.append(listing)
    groups = [_Group(country, _best_first(found)) for (country, _), found in by_name.items()]
    groups = _without_repeats(groups)
    _attach(unplaced, groups)
    return [
        group
        for group in groups
        if any(x.summary or exchanges.market_country(x.symbol) for x in group.listings)
    ]


def _without_repeats(groups: list[_Group]) -> list[_Group]:
    """Joins the groups that only spell one share's name in two ways."""
    kept: list[_Group] = []
    holder: dict[tuple[str, str], _Group] = {}
    for group in sorted(groups, key=lambda group: not group.listings[0].subject):
        keys = [(group.country, code) for x in group.listings for code in _codes(x)]
        others = (holder[key] for key in keys if key in holder)
        names = group.listings[0].names
        if same := next((g for g in others if names_agree(names, g.listings[0].names)), None):
            same.listings.extend(group.listings)
        else:
            kept.append(group)
            holder |= dict.fromkeys(keys, group)
    return kept


def _thin_country(listing: Listing) -> str:
    """A thin row's own country counts only if its exchange, ISIN or summary says the same."""
    if listing.market and listing.market not in exchanges.INTERNATIONAL_MARKETS:
        return listing.market
    stated = listing.country
    if not stated:
        local = exchanges.market_country(listing.symbol)
        return local if local and names_country(listing.summary, local) else ""
    is_confirmed = (
        stated in ("US", exchanges.market_country(listing.symbol), listing.isin[:2])
        or (listing.market == "HK" and stated == "CN")
        or names_country(listing.summary, stated)
    )
    return stated if is_confirmed else ""


def _codes(listing: Listing) -> list[str]:
    return [code for code in (listing.isin, listing.shareclass_figi) if code]


def _may_be_own_isin(isin: str, group: _Group) -> bool:
    """One from another country is a depositary receipt's, or an error."""
    is_offshore = isin.startswith(_REGISTRIES) and any(
        listing.market in exchanges.OFFSHORE_MARKETS for listing in group.listings
    )
    return (is_offshore or isin[:2] == group.country) and identifiers.is_valid(f"isin:{isin}")


def _clear_winner(counts: Counter[Key]) -> list[Key]:
    """The most common key, if it is more common than all others together."""
    return [key for key, count in counts.most_common(1) if 2 * count > counts.total()]


def _firm(group: _Group, isins: Counter[str]) -> ListedFirm:
    first = group.listings[0]
    sound = [x for x in group.listings if x.has_profile] or group.listings
    traded = [x for x in group.listings if x.symbol]
    home = [x for x in traded if exchanges.market_country(x.symbol) == group.country]
    band = _band(sound) or _band(group.listings)
    # A large firm whose home listing is missing has only side listings on most other markets.
    is_large = band in BANDS[BANDS.index("Mid Cap") :]
    markets = () if group.country == "US" else exchanges.OFFSHORE_MARKETS
    main = home or [x for x in traded if x.market and (x.market in markets or not is_large)]
    # Nothing in such rows shows which number is the firm's own.
    own_ticker = "" if _has_several_issuers(main) else _ticker(main)
    tickers = [own_ticker, _ticker(x for x in traded if x.market == "US")]
    name = _name(first)
    place, _, rest = name.partition(" ")
    is_placed = group.country == "CN" and (
        place in first.city.split() or is_place(f"{place} Sheng")
    )
    local_name = rest if is_placed and " " in rest else ""
    spelled = (name for x in sound for name in x.names if name == x.subject or not name.isupper())
    return ListedFirm(
        name=name,
        aliases=_distinct(n for n in spelled if core(n) != core(name) and not _is_cut(n, name)),
        informal_names=_distinct(
            [*(former_name(x.summary) for x in sound), local_name, without_title(name)]
        ),
        parent=parent_name(first.summary),
        identifiers=_distinct(
            [f"ticker:{ticker}" for ticker in tickers if ticker]
            + [f"isin:{isin}" for isin in _clear_winner(isins)]
        ),
        symbols=_distinct(x.symbol for x in traded),
        isins=sorted(isins),
        delisted=all(x.delisted for x in main or traded),
        description=first.summary,
        country=name_of_code(group.country),
        sector=_first(x.sector for x in sound),
        industry_group=_first(x.industry_group for x in sound),
        industry=_first(x.industry for x in sound),
        state=first.state,
        city=first.city,
        website=_first(x.website for x in sound),
        market_cap=band,
    )


def _name(listing: Listing) -> str:
    """The summary spells the name best, unless the firm has been renamed since it was written."""
    if not listing.subject:
        return listing.name
    is_renamed = listing.has_profile and not names_agree([listing.name], [listing.subject])
    is_renamed = is_renamed and core(listing.name) != core(listing.subject)
    return listing.name if is_renamed and not listing.name.isupper() else listing.subject


def _is_cut(alias: str, name: str) -> bool:
    return len(alias) >= CUT_LENGTH and name.casefold().startswith(alias.casefold())


def _band(listings: Iterable[Listing]) -> str:
    """The most common one. A depositary receipt's is often too low, so a tie goes to the larger."""
    counts = Counter(x.market_cap for x in listings if x.market_cap in BANDS)
    return max(counts, key=lambda band: (counts[band], BANDS.index(band)), default="")


def _has_several_issuers(listings: Iterable[Listing]) -> bool:
    """A firm has one number on an exchange. With more, its row was copied to other firms."""
    live = [x.symbol for x in listings if not x.delisted]
    numbers = {(exchanges.suffix(symbol), exchanges.issuer_number(symbol)) for symbol in live}
    per_exchange = Counter(exchange for exchange, number in numbers if number)
    return max(per_exchange.values(), default=0) > 1


def _ticker(listings: Iterable[Listing]) -> str:
    """The ordinary share's symbol. That of a delisted one may be another firm's by now."""
    live = [x for x in listings if not (x.delisted or exchanges.is_side_line(x.symbol))]
    best = min(live, key=lambda x: exchanges.preference(x.symbol, x.exchange), default=None)
    return best.symbol if best and identifiers.is_valid(f"ticker:{best.symbol}") else ""


def _first(values: Iterable[str]) -> str:
    return next(filter(None, values), "")


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))
