"""Firm names inside profiles: evidence for the ranker, and a leak for a benchmark."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind

from firmgraph.domain.firms import Firm
from firmgraph.names.keys import without_legal_form
from firmgraph.names.language import HAN
from firmgraph.runtime.arrays import Pairs

_LEADING_HAN = re.compile(f"[{HAN}]{{2,}}(?=[-*(（])")
_INSIDE_WORD = re.compile("[0-9A-Za-z\u00c0-\u052f]{2}")
QUOTE_MARGIN = 30


def written_forms(name: str) -> set[str]:
    """Case counts, so that "Apple" is not found in "apple juice"."""
    core = without_legal_form(name)
    forms = {name, core, core.upper(), core.title()}
    # Exchanges append marks to Chinese short names, as in "-KY" or "*", which prose leaves out.
    if leading := _LEADING_HAN.match(name):
        forms.add(leading.group())
    return {form for form in forms if len(form) > 1 and not form.isdigit()}


class NameFinder:
    def __init__(self, firms: Sequence[Firm]) -> None:
        self._firms, owners = firms, defaultdict(set)
        for i, firm in enumerate(firms):
            for name in firm.names:
                for form in written_forms(name):
                    owners[form].add(i)
        self._owners = list(owners.values())
        self._automaton = AhoCorasick(list(owners), matchkind=MatchKind.LeftmostLongest)

    def __reduce__(self) -> tuple[Any, ...]:
        """The automaton cannot be pickled, as a model is for a cluster."""
        return NameFinder, (self._firms,)

    def mentions(self, place: int, firm: Firm) -> Pairs:
        """(place, j) wherever the firm's profile names j by a name that it does not share."""
        found = (owners for text in firm.profiles for owners, _, _ in self.find(text))
        named = {j for owners in found if place not in owners for j in owners}
        return np.array([(place, j) for j in sorted(named)], np.int64).reshape(-1, 2)

    def find(self, text: str) -> Iterator[tuple[set[int], int, int]]:
        """The firms that bear each name in the text, with its start and end."""
        for form, start, end in self._automaton.find_matches_as_indexes(text):
            if not any(edge and _INSIDE_WORD.match(text, edge - 1) for edge in (start, end)):
                yield self._owners[form], start, end

    def masked(self, text: str) -> str:
        for _, start, end in reversed(list(self.find(text))):
            text = f"{text[:start]} {text[end:]}"
        return text


def find_mentions(firms: Sequence[Firm]) -> Pairs:
    """(i, j) wherever the profile of firm i names firm j."""
    finder = NameFinder(firms)
    return np.concatenate([finder.mentions(i, firm) for i, firm in enumerate(firms)])


def quote_mention(firm: Firm, named: Firm) -> str:
    """The words around the first place where the profile of `firm` names `named`."""
    finder = NameFinder([named])
    for text in firm.profiles:
        for _, start, end in finder.find(text):
            return " ".join(text[max(0, start - QUOTE_MARGIN) : end + QUOTE_MARGIN].split())
    return ""


def mask_names(firms: Sequence[Firm]) -> list[Firm]:
    """Remove every firm's name from every profile, its own included."""
    finder = NameFinder(firms)
    return [replace(firm, profiles=tuple(map(finder.masked, firm.profiles))) for firm in firms]
