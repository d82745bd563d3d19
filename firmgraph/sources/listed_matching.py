"""Which listed firm one of the graph's firms is.

The matcher decides where a name is confirmed by an identifier, a country or its legal form. Most
firms are not listed, though, so a name alone needs more: the looser it fits, the larger the listed
firm has to be, and it has to stand clear of every other that fits.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firmgraph.domain.findings import Status
from firmgraph.domain.firms import Firm, FirmReference
from firmgraph.names import identifiers, ledger
from firmgraph.names.countries import country_code
from firmgraph.names.directory import Directory
from firmgraph.names.keys import name_key
from firmgraph.names.matcher import match_firm
from firmgraph.names.placeholders import is_placeholder
from firmgraph.names.tickers import ticker_key, ticker_stems
from firmgraph.names.words import is_everyday
from firmgraph.sources.listed_catalogue import Catalogue
from firmgraph.sources.listed_exchanges import is_side_line, suffix
from firmgraph.sources.listed_table import BANDS, ListedFirm, blocking_keys

NANO, MICRO, SMALL, MID, LARGE, MEGA = range(len(BANDS))
# A firm that is traded in this many places is known abroad, which counts as one band more.
WIDELY_TRADED = 5
# In bands: how far the best candidate has to be ahead of the next.
MARGIN = 1.5
# A word that fits this many other listed firms is a common name.
COMMON_NAME = 4
MAX_SHOWN = 5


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
# The rules by which the whole name fits, and those by which only a part or a brand does.
WHOLE = (SAME_NAME, ABBREVIATED)
PARTIAL = (WEBSITE, INITIALS, EXTENDED, LEADING)


class Outcome(NamedTuple):
    status: Status
    # The firm's position in the catalogue, if it is found.
    number: int | None = None
    note: str = ""


class _Candidate(NamedTuple):
    score: float
    number: int
    rule: Rule
    # Why it cannot be taken, if it cannot.
    objection: str


class ListedMatcher:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._firms = catalogue.firms
        # It is filled as firms become candidates, because indexing them all takes seconds.
        self._directory = Directory(())
        self._indexed: set[int] = set()

    def match(self, firm: Firm) -> Outcome:
        name = "" if is_placeholder(firm.name) else ledger.without_annotations(firm.name)
        given = [identifiers.normalised(written) for written in (*firm.identifiers, firm.id)]
        given = [i for i in given if i.partition(":")[0] in identifiers.SCHEMES and ":" in i]
        reference = FirmReference(
            name=name, identifiers=tuple(given), fields=(("country", firm.country),)
        )
        names = [*ledger.readings(name), *firm.aliases] if name else list(firm.aliases)
        block = self._block(blocking_keys(names, given))
        match = match_firm(self._directory, reference, firm.aliases)
        if match.id is not None and self._is_confirmed(reference, int(match.id), match.evidence):
            return Outcome(Status.FOUND, int(match.id))
        by_name = (self._by_name(reference, name, block) for name in names)
        outcomes = [outcome for outcome in by_name if outcome.status != Status.NOT_FOUND]
        found = {outcome.number for outcome in outcomes} - {None}
        if len(found) == 1:
            return next(outcome for outcome in outcomes if outcome.number in found)
        if doubts := [n for n in found if n is not None]:
            return self._ambiguous("Its names fit several listed firms", doubts)
        if outcomes:
            return outcomes[0]
        if match.doubts:
            return self._ambiguous(
                "Its name or identifiers fit only in part", [*map(int, match.doubts)]
            )
        return Outcome(Status.NOT_FOUND)

    def _block(self, keys: set[str]) -> set[int]:
        block = self._catalogue.block(keys)
        for number in block - self._indexed:
            listed = self._firms[number]
            self._directory.add(
                Firm(
                    str(number),
                    listed.name,
                    country=listed.country,
                    aliases=tuple(listed.aliases),
                    identifiers=tuple(listed.all_identifiers),
                )
            )
        self._indexed |= block
        return block

    def _is_confirmed(self, reference: FirmReference, number: int, evidence: str) -> bool:
        """Whether more than a bare name speaks for the matcher's choice."""
        listed = self._firms[number]
        if evidence == "identifier":
            return not _countries_differ(reference, listed)
        if evidence == "ticker":
            return True
        if _objection(reference, reference.name, listed):
            return False
        is_in_full = _is_in_full(reference.name, listed)
        if country_code(reference.country):
            return is_in_full or not ledger.is_generic(reference.name)
        return is_in_full and not listed.delisted and len(ledger.words(reference.name)) > 1

    def _by_name(self, reference: FirmReference, name: str, block: set[int]) -> Outcome:
        candidates = sorted(self._candidates(reference, name, block), reverse=True)
        if len(ledger.words(name)) > 1 and any(
            c.rule in WHOLE and not c.objection for c in candidates
        ):
            candidates = [c for c in candidates if c.rule in WHOLE]
        # The user's country or identifier rules a firm out. It is no rival of those that remain.
        free = [c for c in candidates if not _is_vetoed(reference, self._firms[c.number])]
        if not candidates:
            return self._as_subsidiary(name, block)
        best, *others = free or candidates
        rivals = [c for c in others if best.score - c.score < MARGIN and not c.objection]
        shown = [c.number for c in (best, *others)]
        if best.objection:
            return self._ambiguous(best.objection, shown)
        if rivals:
            return self._ambiguous("Several listed firms fit", shown)
        if not _is_enough(reference, name, self._firms[best.number], best.rule, len(others)):
            return self._ambiguous("The name alone is too little to go on", shown)
        return Outcome(Status.FOUND, best.number, best.rule.note)

    def _candidates(
        self, reference: FirmReference, name: str, block: set[int]
    ) -> Iterator[_Candidate]:
        for number in block:
            listed = self._firms[number]
            if rule := max(_rules(name, listed), key=lambda rule: rule.weight, default=None):
                objection = _objection(reference, name, listed)
                if objection and rule not in WHOLE and _size(listed) < LARGE:
                    continue
                score = rule.weight + _size(listed) + _is_widely_traded(listed)
                score += MARGIN * (_is_in_full(name, listed) - bool(objection)) - listed.delisted
                yield _Candidate(score, number, rule, objection)

    def _as_subsidiary(self, name: str, block: set[int]) -> Outcome:
        """A name that goes on from a large firm's is not given that firm's country or ticker."""
        parents = [
            number
            for number in sorted(block)
            for listed in [self._firms[number]]
            if _size(listed) >= MID
            and not is_everyday(name_key(listed.name).core)
            and ledger.extends(ledger.words(name), ledger.words(listed.name))
        ]
        if parents:
            return self._ambiguous("It may be a subsidiary or a namesake of a listed firm", parents)
        return Outcome(Status.NOT_FOUND)

    def _ambiguous(self, reason: str, numbers: Sequence[int]) -> Outcome:
        labels = [self._firms[number].label for number in numbers[:MAX_SHOWN]]
        more = f"; and {len(numbers) - MAX_SHOWN} more" if len(numbers) > MAX_SHOWN else ""
        return Outcome(Status.AMBIGUOUS, note=f"{reason}: {'; '.join(labels)}{more}.")


def _rules(name: str, listed: ListedFirm) -> Iterator[Rule]:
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
                yield LEADING if left else INFORMAL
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


def _is_enough(
    reference: FirmReference, name: str, listed: ListedFirm, rule: Rule, namesakes: int
) -> bool:
    """Whether the listed firm is a likelier meaning than an unlisted one of that name."""
    if _share_identifier(reference, listed):
        return True
    key = name_key(name)
    is_generic = ledger.is_generic(name)
    size = _size(listed) + bool(country_code(reference.country))
    if rule in PARTIAL:
        # Whoever gives identifiers, or a legal form, is likely to give the real name too.
        if reference.identifiers or not key.group_words <= name_key(listed.name).group_words:
            return False
        shares_form = key.legal_forms & name_key(listed.name).legal_forms
        if key.legal_forms and (_size(listed) < LARGE or (is_generic and not shares_form)):
            return False
    if _is_in_full(name, listed) and key.has_telling_form:
        return True
    if len(ledger.words(name)) > 1 or not key.is_bare:
        size += _is_widely_traded(listed)
    elif is_generic or namesakes >= COMMON_NAME:
        return size >= max(rule.min_size_if_generic, LARGE)
    return size >= (rule.min_size_if_generic if is_generic else rule.min_size)


def _share_identifier(reference: FirmReference, listed: ListedFirm) -> bool:
    given = set(map(identifiers.lookup_key, reference.identifiers))
    return bool(given) and not given.isdisjoint(map(identifiers.lookup_key, listed.all_identifiers))


def _is_in_full(name: str, listed: ListedFirm) -> bool:
    """Whether it is the firm's name down to the legal form."""
    key = name_key(name)
    return bool(key.legal_forms) and key in map(name_key, listed.names)


def _is_widely_traded(listed: ListedFirm) -> bool:
    return len(listed.symbols) >= WIDELY_TRADED


def _size(listed: ListedFirm) -> int:
    """Its band. Many firms have none, and of those the widely traded are not small."""
    if listed.market_cap in BANDS:
        return BANDS.index(listed.market_cap)
    return MID if _is_widely_traded(listed) else SMALL


def _objection(reference: FirmReference, name: str, listed: ListedFirm) -> str:
    """Why a firm that the name fits is not taken. Empty if nothing speaks against it."""
    if _countries_differ(reference, listed):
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


def _is_vetoed(reference: FirmReference, listed: ListedFirm) -> bool:
    return _identifiers_differ(reference, listed) or _countries_differ(reference, listed)


def _countries_differ(reference: FirmReference, listed: ListedFirm) -> bool:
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
