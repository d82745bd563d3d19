"""Takes from each listing the cells that belong to another firm.

A row's name and identifiers are newer than its profile, so after a ticker was reused they are
another firm's. Some profiles, or only their addresses, were copied to a firm with a similar name.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from rapidfuzz import fuzz

from firmgraph.names.agreement import names_agree
from firmgraph.names.keys import MIN_SIMILARITY, core_words
from firmgraph.names.ledger import initials, website_brand
from firmgraph.sources.listed_rows import (
    OPENING_LENGTH,
    Listing,
    core,
    is_other_security,
    read_rows,
)

# Fewer letters of a name are in another firm's web address by chance.
MIN_TELLING_LENGTH = 4


# The cells that go with the symbol. The others go with the summary.
_OF_LISTING = ("symbol", "exchange", "name", "isin", "shareclass_figi", "delisted")


def read_listings(files: Iterable[Path]) -> list[Listing]:
    """The listings of shares in the files. A row that mixes two firms gives a listing for each."""
    rows = _with_countries([row for file in files for row in read_rows(file)])
    holders: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row.website and row.subject:
            holders[row.website].add(core(row.subject))
    rows = [_without_borrowed_address(row, holders[row.website]) for row in rows]
    owned = {row.summary for row in rows if _is_named_in_summary(row)}
    brands: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row.website and row.subject:
            brands[core(row.subject)].add(website_brand(row.website))
    listings = (listing for row in rows for listing in _parted(row, owned, brands))
    return [listing for listing in listings if not is_other_security(listing)]


def _with_countries(rows: list[Listing]) -> list[Listing]:
    """An address with no country is in the one that the firm's other rows give."""
    stated: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        if row.country:
            stated[core(row.subject or row.name)][row.country] += 1
    return [
        replace(row, country=max(counts, key=counts.__getitem__))
        if row.city and not row.country and (counts := stated[core(row.subject or row.name)])
        else row
        for row in rows
    ]


def _is_named_in_summary(row: Listing) -> bool:
    if row.subject:
        is_respelled = fuzz.ratio(core(row.subject), core(row.name)) >= MIN_SIMILARITY
        return is_respelled or names_agree([row.name], [row.subject])
    return core_words(row.name)[0] in core_words(row.summary[:OPENING_LENGTH])


def _without_borrowed_address(row: Listing, holders: Collection[str]) -> Listing:
    """The row less its address, size and industry, if these were copied from another firm.

    `holders` are the cores of the names of all firms that have the row's website.
    """
    brand = website_brand(row.website)
    has_others = any(holder != core(row.subject or row.name) for holder in holders)
    is_suspect = has_others and (brand in holders or row.country != row.market)
    if not (brand and is_suspect) or any(_may_own(name, brand) for name in row.names):
        return row
    return Listing(**{key: getattr(row, key) for key in (*_OF_LISTING, "summary", "subject")})


def _may_own(name: str, brand: str) -> bool:
    words = core_words(name)
    if brand in (*words, core(name)) or any(map(brand.startswith, initials(name))):
        return True
    starts = (word[:MIN_TELLING_LENGTH] for word in words if len(word) >= MIN_TELLING_LENGTH)
    return brand.startswith(words[0]) or any(start in brand for start in starts)


def _parted(
    row: Listing, owned_summaries: set[str], brands: Mapping[str, set[str]]
) -> list[Listing]:
    """The row as it is, or its listing and its profile apart if they may be of two firms.

    `owned_summaries` are on a row of the firm that they describe. `brands` has the websites of the
    firms that summaries describe, by the core of their names.
    """
    if not row.summary or (row.subject and core(row.subject) == core(row.name)):
        return [row]
    is_copied = row.summary in owned_summaries
    own_brands = brands.get(core(row.name), set())
    has_other_website = row.website and own_brands and website_brand(row.website) not in own_brands
    is_whole = _is_named_in_summary(row) or _is_renamed(row) or not (row.subject or is_copied)
    if is_whole and not (row.subject and (has_other_website or _ends_in_other(row))):
        return [row]
    listing = Listing(**{key: getattr(row, key) for key in _OF_LISTING})
    if is_copied or not row.has_profile:
        return [listing]
    # The profile's firm has lost this symbol, so it is only there to be looked up.
    blank = {key: getattr(Listing, key) for key in _OF_LISTING}
    return [listing, replace(replace(row, **blank), name=row.subject, delisted=True)]


def _ends_in_other(row: Listing) -> bool:
    """Profiles were copied between firms whose names differ by a few letters at the start."""
    short, long = sorted((row.name, row.subject), key=lambda name: len(core(name)))
    return core(long).endswith(core(short)) and core_words(short)[0] not in core_words(long)


def _is_renamed(row: Listing) -> bool:
    """Whether the website or the summary has the listing's name too."""
    own = core(row.name)
    if own == website_brand(row.website):
        return True
    if row.subject and core_words(row.name)[0] == core_words(row.subject)[0]:
        return not row.has_profile or website_brand(row.website).startswith(core_words(row.name)[0])
    return f" {row.name.casefold().rstrip('.')}" in row.summary.casefold()
