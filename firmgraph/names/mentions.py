"""Firm names inside profiles: evidence for the ranker, and a leak for a benchmark."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from ahocorasick_rs import AhoCorasick

from firmgraph.domain.firms import Firm
from firmgraph.names.context import Reading, read
from firmgraph.names.keys import without_legal_form
from firmgraph.names.language import HAN, HAN_CHARACTER

_LEADING_HAN = re.compile(f"[{HAN}]{{2,}}(?=[-*(（])")
_INSIDE_WORD = re.compile("[0-9A-Za-z\u00c0-\u052f]{2}")
# What stands between two names of a list. The first may have a remark in brackets.
_SEPARATOR = re.compile(r"(?: ?[(（][^()（）]{1,20}[)）])? ?(?:[、/與与及和]|[,;]? and |[,;] ) ?")
QUOTE_MARGIN = 30
MAX_INITIALS = 3
# A doubtful match is masked if at least this share of the same spelling's matches are sure.
MIN_SURE_SHARE = 0.2


class Match(NamedTuple):
    """A place where a text is spelled like a name, and the indices of the firms that have it."""

    firms: set[int]
    start: int
    end: int
    reading: Reading


def written_forms(name: str) -> set[str]:
    """The ways in which prose may write a name. Case counts, so "Apple" is not "apple juice"."""
    core = without_legal_form(name)
    forms = {name, core, core.upper()}
    if not (core.isupper() and len(core) <= MAX_INITIALS):
        forms.add(core.title())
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
        self._automaton = AhoCorasick(list(firms_by_form))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the firms alone. Models go to a cluster pickled, and the automaton cannot be."""
        return NameFinder, (self._firms,)

    def find(self, text: str, author: int | None = None) -> Iterator[tuple[set[int], int, int]]:
        """For each sure name in the text, the indices of the firms that have it, its start and end.

        The names of the firm `author` are left out.
        """
        for firms, start, end, reading in self.matches(text, author):
            if reading is Reading.NAME:
                yield firms, start, end

    def matches(self, text: str, author: int | None = None) -> list[Match]:
        """Whatever is spelled like a name, but for the author's. Of two, the longer counts."""
        spans = self._automaton.find_matches_as_indexes(text, overlapping=True)
        matches: list[Match] = []
        taken = 0
        for pattern, start, end in sorted(spans, key=lambda span: (span[1], -span[2])):
            starts_inside_word = start > 0 and _INSIDE_WORD.match(text, start - 1)
            if end <= taken or starts_inside_word or _INSIDE_WORD.match(text, end - 1):
                continue
            firms = self._firms_by_pattern[pattern]
            if author in firms:
                taken = end if start >= taken else taken
                continue
            match = Match(firms, start, end, _read(text, start, end, is_listed=False))
            if start < taken:
                # A false match must not hide a name, as 應廣 would in 供應廣達.
                if not matches or matches[-1].end != taken or matches[-1].reading >= match.reading:
                    continue
                matches.pop()
            matches.append(match)
            taken = end
        return _with_lists_read(text, matches)


def _read(text: str, start: int, end: int, is_listed: bool) -> Reading:
    name = text[start:end]
    has_legal_form = without_legal_form(name) != unicodedata.normalize("NFKC", name)
    return Reading.NAME if has_legal_form else read(text, start, end, is_listed)


def _with_lists_read(text: str, matches: list[Match]) -> list[Match]:
    """Reads again each match that a list puts next to a sure name, which vouches for it."""
    forwards = list(pairwise(range(len(matches))))
    for i, j in forwards + [(j, i) for i, j in reversed(forwards)]:
        sure, other = matches[i], matches[j]
        gap = min(sure.end, other.end), max(sure.start, other.start)
        if other.reading < sure.reading is Reading.NAME and _SEPARATOR.fullmatch(text, *gap):
            matches[j] = other._replace(reading=_read(text, other.start, other.end, is_listed=True))
    return matches


def quote_mentions(firm: Firm, named: Sequence[Firm]) -> list[str]:
    """For each firm that the profile of `firm` names, the words around the first such place.

    All of them are needed at once, since one name may vouch for another or contain it.
    """
    finder = NameFinder([*named, firm])
    quotes = [""] * len(named)
    for text in firm.profiles:
        for indices, start, end in finder.find(text, len(named)):
            quote = " ".join(text[max(0, start - QUOTE_MARGIN) : end + QUOTE_MARGIN].split())
            for i in indices:
                quotes[i] = quotes[i] or quote
    return quotes


def mask_names(firms: Sequence[Firm]) -> list[Firm]:
    """The firms with a space for every firm's name in their profiles, their own included.

    A name that is left in leaks, so a doubtful match goes too, unless its spelling is seldom a name
    in these profiles.
    """
    finder = NameFinder(firms)
    texts = dict.fromkeys(text for firm in firms for text in firm.profiles)
    matches = {text: finder.matches(text) for text in texts}
    readings: dict[str, Counter[Reading]] = defaultdict(Counter)
    for text, found in matches.items():
        for match in found:
            readings[text[match.start : match.end]][match.reading] += 1

    def is_usually_a_name(spelling: str, reading: Reading) -> bool:
        counts = readings[spelling]
        # An unusual word starts with one sure match to its credit.
        sure = counts[Reading.NAME] + (reading is Reading.LIKELY)
        return sure >= MIN_SURE_SHARE * (counts.total() - counts[Reading.WORD])

    def masked(index: int, text: str) -> str:
        named = {index}.union(*(m.firms for m in matches[text] if m.reading is Reading.NAME))
        result = text
        for owners, start, end, reading in reversed(matches[text]):
            spelling = text[start:end]
            if reading is Reading.WORD:
                # In its own profile it is the name, unless in lower case or within Chinese words.
                is_inside = start > 0 and HAN_CHARACTER.match(text, start - 1)
                is_name = index in owners and not (is_inside or spelling.islower())
            else:
                is_name = not named.isdisjoint(owners) or is_usually_a_name(spelling, reading)
            if is_name:
                result = f"{result[:start]} {result[end:]}"
        return result

    return [
        replace(firm, profiles=tuple(masked(i, text) for text in firm.profiles))
        for i, firm in enumerate(firms)
    ]
