"""The ways in which a name may fit a listed firm, and what speaks for or against a fit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firmgraph.domain.firms import FirmReference
from firmgraph.names import identifiers, ledger
from firmgraph.names.countries import country_code
from firmgraph.names.keys import name_key
from firmgraph.names.tickers import ticker_key, ticker_stems
from firmgraph.sources.listed_exchanges import is_side_line, suffix
from firmgraph.sources.listed_table import BANDS, ListedFirm

NANO, MICRO, SMALL, MID, LARGE, MEGA = range(len(BANDS))
# A firm that is traded in this many places is known abroad, which counts as one band more.
WIDELY_TRADED = 5
# A word that fits this many other listed firms is a common name.
COMMON_NAME = 4
# Two firms seldom share a whole name of this many words, which counts as one band more.
LONG_NAME = 3


class Rule(NamedTuple):
    """A way in which a name fits a listed firm."""

    note: str
    # In bands, added to the firm's size.
    weight: float
    # The least size of a firm that it is trusted for: with a distinctive name, and a generic one.
    min_size: int
    min_size_if_generic: int


SAME_NAME = Rule("", 3, NANO, MID)
ABBREVIATED = Rule("Matched by an abbreviated name.", 2, MICRO, MID)
INFORMAL = Rule("Matched by a former or shorter name.", 1.5, MID, LARGE)
WEBSITE = Rule("Matched by its website.", 2, MID, LARGE)
INITIALS = Rule("Matched by its initials.", 2, LARGE, LARGE)
EXTENDED = Rule("Matched by the start of the name.", 1, MID, MEGA)
LEADING = Rule("Matched by the start of its name.", 0, MID, LARGE)
INFORMAL_LEADING = LEADING._replace(note="Matched by the start of a former or shorter name.")
# The rules by which the whole name fits, and those by which only a part or a brand does.
WHOLE = (SAME_NAME, ABBREVIATED)
PARTIAL = (WEBSITE, INITIALS, EXTENDED, LEADING, INFORMAL_LEADING)


def fitting_rules(name: str, listed: ListedFirm) -> Iterator[Rule]:
    """Each way in which the name fits the firm."""
    words = ledger.words(name)
    joined = "".join(words)
    is_cut = len(name) in ledger.CUT_LENGTHS
    for full in (*listed.names, *listed.informal_names):
        full_words = ledger.words(full)
        if full_words[0][0] != joined[0]:
            continue
        left = ledger.words_left(words, full_words, is_cut)
        if left is None:
            if ledger.adds_general_words(words, full_words):
                yield EXTENDED
        elif full in listed.informal_names:
            if not left or name_key(name).is_bare:
                yield INFORMAL_LEADING if left else INFORMAL
        elif left:
            yield ABBREVIATED if is_cut and len(words) > 2 else LEADING
        else:
            yield SAME_NAME if joined == "".join(full_words) else ABBREVIATED
    brand = ledger.website_brand(listed.website)
    if joined == brand:
        yield WEBSITE
    letters = name_key(name).core
    if len(letters) <= 5 and any(letters in ledger.initials(full) for full in listed.names):
        stems = {stem.casefold() for symbol in listed.symbols for stem in ticker_stems(symbol)}
        if "&" in letters or brand.startswith(letters) or letters in stems:
            yield INITIALS


def is_enough(
    reference: FirmReference, name: str, listed: ListedFirm, rule: Rule, namesakes: int
) -> bool:
    """Whether the listed firm is a likelier meaning than an unlisted one of that name."""
    if _share_identifier(reference, listed):
        return True
    key = name_key(name)
    is_generic = ledger.is_generic(name)
    size = size_band(listed) + bool(country_code(reference.country))
    # Whoever gives identifiers, or a legal form, is likely to give the real name too.
    if reference.identifiers and rule not in WHOLE:
        return False
    if rule in PARTIAL:
        if not key.group_words <= name_key(listed.name).group_words:
            return False
        shares_form = key.legal_forms & name_key(listed.name).legal_forms
        if key.legal_forms and (size_band(listed) < LARGE or (is_generic and not shares_form)):
            return False
    if is_in_full(name, listed) and key.has_telling_form:
        return True
    size += rule == SAME_NAME and len(ledger.words(name)) >= LONG_NAME
    if len(ledger.words(name)) > 1 or not key.is_bare:
        size += is_widely_traded(listed)
    elif is_generic or namesakes >= COMMON_NAME:
        return size >= max(rule.min_size_if_generic, LARGE)
    return size >= (rule.min_size_if_generic if is_generic else rule.min_size)


def is_plausible(name: str, listed: ListedFirm) -> bool:
    """Whether to offer it. Nobody knows a small firm by its initials or a word of an old name."""
    rules = set(fitting_rules(name, listed))
    if size_band(listed) >= MID or (INFORMAL in rules and len(ledger.words(name)) > 1):
        return True
    return not rules <= {INITIALS, INFORMAL, INFORMAL_LEADING}


def _share_identifier(reference: FirmReference, listed: ListedFirm) -> bool:
    given = set(map(identifiers.lookup_key, reference.identifiers))
    return bool(given) and not given.isdisjoint(map(identifiers.lookup_key, listed.all_identifiers))


def is_in_full(name: str, listed: ListedFirm) -> bool:
    """Whether it is the firm's name down to the legal form."""
    key = name_key(name)
    return bool(key.legal_forms) and key in map(name_key, listed.names)


def is_widely_traded(listed: ListedFirm) -> bool:
    return len(listed.symbols) >= WIDELY_TRADED


def size_band(listed: ListedFirm) -> int:
    """Its band. Many firms have none, and of those the widely traded are not small."""
    if listed.market_cap in BANDS:
        return BANDS.index(listed.market_cap)
    return MID if is_widely_traded(listed) else SMALL


def objection_to(reference: FirmReference, name: str, listed: ListedFirm) -> str:
    """Why a firm that the name fits is not taken. Empty if nothing speaks against it."""
    if countries_differ(reference, listed):
        return "Its country is not that of the listed firm"
    if _identifiers_differ(reference, listed):
        return "Its identifiers are not those of the listed firm"
    key = name_key(name)
    keys = [key for key in map(name_key, listed.names) if key.legal_forms]
    if keys and all(map(key.forms_clash, keys)):
        return "Its legal form differs, so it may be a subsidiary or a namesake"
    is_placed = key in keys or country_code(reference.country)
    if listed.parent and not is_placed and {*ledger.words(name)} <= {*ledger.words(listed.parent)}:
        return "It may be the parent of a listed firm"
    own, country = ledger.words(listed.name), ledger.words(listed.country)
    is_branch = own[-len(country) :] == country and not {*country} <= {*ledger.words(name)}
    if is_branch and not is_placed and ledger.words_left(ledger.words(name), own) == len(country):
        return "It may be the parent of a listed firm"
    return ""


def is_vetoed(reference: FirmReference, listed: ListedFirm) -> bool:
    return _identifiers_differ(reference, listed) or countries_differ(reference, listed)


def countries_differ(reference: FirmReference, listed: ListedFirm) -> bool:
    return country_code(reference.country) not in ("", country_code(listed.country))


def _identifiers_differ(reference: FirmReference, listed: ListedFirm) -> bool:
    """Whether both have an ISIN of one country, or a ticker on one exchange, and share none."""
    given = list(filter(identifiers.is_valid, reference.identifiers))
    if not given or _share_identifier(reference, listed):
        return False
    own = listed.all_identifiers
    return identifiers.issuers_differ(given, own) or bool(_places(given) & _places(own))


def _places(given: Sequence[str]) -> set[tuple[str, str]]:
    """Each ISIN's country and each ticker's exchange. A bare number may be from any exchange."""
    pairs = (written.split(":", 1) for written in given)
    return {
        (scheme, value[:2] if scheme == "isin" else suffix(ticker_key(value)))
        for scheme, value in pairs
        if scheme in ("isin", "ticker") and not (value.isdigit() or is_side_line(value))
    }
