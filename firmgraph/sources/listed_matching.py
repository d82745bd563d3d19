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
from firmgraph.names.words import is_everyday
from firmgraph.sources.listed_catalogue import Catalogue
from firmgraph.sources.listed_rules import (
    LARGE,
    MID,
    WHOLE,
    Rule,
    countries_differ,
    fitting_rules,
    is_enough,
    is_in_full,
    is_plausible,
    is_vetoed,
    is_widely_traded,
    objection_to,
    size_band,
)
from firmgraph.sources.listed_table import blocking_keys

# In bands: how far the best candidate has to be ahead of the next.
MARGIN = 1.5
MAX_SHOWN = 5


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
        reference = _reference(firm)
        names = list(
            filter(str.strip, [*ledger.readings(ledger.clean_name(firm.name)), *firm.aliases])
        )
        block = self._block(blocking_keys(names, reference.identifiers))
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
            return not countries_differ(reference, listed)
        if evidence == "ticker":
            return True
        if objection_to(reference, reference.name, listed):
            return False
        has_full_name = is_in_full(reference.name, listed)
        if country_code(reference.country):
            return has_full_name or not ledger.is_generic(reference.name)
        return has_full_name and not listed.delisted and len(ledger.words(reference.name)) > 1

    def _by_name(self, reference: FirmReference, name: str, block: set[int]) -> Outcome:
        candidates = sorted(self._candidates(reference, name, block), reverse=True)
        if len(ledger.words(name)) > 1 and any(
            c.rule in WHOLE and not c.objection for c in candidates
        ):
            candidates = [c for c in candidates if c.rule in WHOLE]
        # The user's country or identifier rules a firm out. It is no rival of those that remain.
        free = [c for c in candidates if not is_vetoed(reference, self._firms[c.number])]
        if not candidates:
            return self._as_subsidiary(name, block)
        best, *others = free or candidates
        rivals = [c for c in others if best.score - c.score < MARGIN and not c.objection]
        is_clear = not (best.objection or rivals)
        if is_clear and is_enough(
            reference, name, self._firms[best.number], best.rule, len(others)
        ):
            return Outcome(Status.FOUND, best.number, best.rule.note)
        shown = [c.number for c in (best, *others) if is_plausible(name, self._firms[c.number])]
        if not shown:
            return self._as_subsidiary(name, block)
        if best.objection and best.number in shown:
            return self._ambiguous(best.objection, shown)
        if rivals and len(shown) > 1:
            return self._ambiguous("Several listed firms fit", shown)
        return self._ambiguous("The name alone is too little to go on", shown)

    def _candidates(
        self, reference: FirmReference, name: str, block: set[int]
    ) -> Iterator[_Candidate]:
        for number in block:
            listed = self._firms[number]
            if rule := max(fitting_rules(name, listed), key=lambda rule: rule.weight, default=None):
                objection = objection_to(reference, name, listed)
                if objection and rule not in WHOLE and size_band(listed) < LARGE:
                    continue
                score = rule.weight + size_band(listed) + is_widely_traded(listed)
                score += MARGIN * (is_in_full(name, listed) - bool(objection)) - listed.delisted
                yield _Candidate(score, number, rule, objection)

    def _as_subsidiary(self, name: str, block: set[int]) -> Outcome:
        """A name that goes on from a large firm's is not given that firm's country or ticker."""
        parents = [
            number
            for number in sorted(block)
            for listed in [self._firms[number]]
            if size_band(listed) >= MID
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


def _reference(firm: Firm) -> FirmReference:
    """What the graph says of a firm. One that came as a mere ticker or ISIN has no name."""
    id_ = f"isin:{firm.id}" if identifiers.is_valid(f"isin:{firm.id}") else firm.id
    written = [identifiers.normalised(i) for i in (*firm.identifiers, id_) if ":" in i]
    given = tuple(i for i in written if i.partition(":")[0] in identifiers.SCHEMES)
    is_nameless = any(firm.name in (i, i.partition(":")[2]) for i in given)
    name = "" if is_nameless else ledger.clean_name(firm.name)
    return FirmReference(name=name, identifiers=given, fields=(("country", firm.country),))
