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
    """The ways in which prose may write a name. Case counts, so "Apple" is not "apple juice"."""
    core = without_legal_form(name)
    forms = {name, core, core.upper(), core.title()}
    # Exchanges append marks to Chinese short names, as in "-KY" or "*", which prose leaves out.
    if leading := _LEADING_HAN.match(name):
        forms.add(leading.group())
    return {form for form in forms if len(form) > 1 and not form.isdigit()}


class NameFinder:
    """Finds all firms' names in a text in one pass, with the Aho-Corasick algorithm."""

    def __init__(self, firms: Sequence[Firm]) -> None:
        self._firms = firms
        firms_by_form = defaultdict(set)
        for i, firm in enumerate(firms):
            for name in firm.names:
                for form in written_forms(name):
                    firms_by_form[form].add(i)
        self._firms_by_pattern = list(firms_by_form.values())
        self._automaton = AhoCorasick(list(firms_by_form), matchkind=MatchKind.LeftmostLongest)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the firms alone. Models go to a cluster pickled, and the automaton cannot be."""
        return NameFinder, (self._firms,)

    def mentions(self, index: int, firm: Firm) -> Pairs:
        """(index, j) wherever the firm's profile names firm j by a name that it does not share."""
        mentioned: set[int] = set()
        for profile in firm.profiles:
            for named_firms, _, _ in self.find(profile):
                if index not in named_firms:
                    mentioned |= named_firms
        return np.array([(index, j) for j in sorted(mentioned)], np.int64).reshape(-1, 2)

    def find(self, text: str) -> Iterator[tuple[set[int], int, int]]:
        """For each name in the text, the indices of the firms that have it, its start and end."""
        for pattern, start, end in self._automaton.find_matches_as_indexes(text):
            starts_inside_word = start > 0 and _INSIDE_WORD.match(text, start - 1)
            if not starts_inside_word and not _INSIDE_WORD.match(text, end - 1):
                yield self._firms_by_pattern[pattern], start, end

    def mask(self, text: str) -> str:
        """The text with a space in place of each firm's name."""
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
    """The firms with every firm's name removed from their profiles, their own included."""
    finder = NameFinder(firms)
    return [replace(firm, profiles=tuple(map(finder.mask, firm.profiles))) for firm in firms]
