"""Firms whose names differ by a typo, an abbreviation or an ending, found by sorted blocking."""

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from rapidfuzz import process
from rapidfuzz.distance import OSA, LCSseq

from firmgraph.names.agreement import is_same_word
from firmgraph.names.directory import Directory
from firmgraph.names.keys import core_words, name_key
from firmgraph.runtime.progress import progress

# A typo leaves either the start or the end of a name alone, so sorting from both ends finds it.
WINDOW = 10
MAX_NEAR_CORES = 5
MIN_CORE_LENGTH = 5
LETTERS_PER_TYPO = 14
MIN_EXTENDED_LENGTH = 3
_DIGITS = re.compile(r"\d+")
_ROMAN_NUMERAL = re.compile("i{2,3}|i?v|vi{1,3}|i?x|xi{1,3}")


def near_name_pairs(directory: Directory, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each of these firms, paired once with each firm that has the same or a near name or alias."""
    if not ids:
        return
    index = _CoreIndex(directory)
    for id_ in progress("Looking for near names", ids, unit="firm"):
        others = (
            other
            for core in index.cores_by_firm[id_]
            for near_core in (core, *index.near(core))
            for other in index.firms_by_core[near_core][:WINDOW]
        )
        yield from ((id_, other) for other in dict.fromkeys(others) if other != id_)


class _CoreIndex:
    """The cores of all names, less the differences that are too small to count as a typo."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        firms_by_core = defaultdict(set)
        for core, holders in directory.index_by_core().items():
            for id_, _ in holders:
                if id_ in directory.firms:
                    firms_by_core[_loose(core)].add(id_)
        self.firms_by_core = {core: sorted(ids) for core, ids in firms_by_core.items()}
        self._cores = sorted(firms_by_core)
        self._reversed_cores = sorted(core[::-1] for core in firms_by_core)
        self.cores_by_firm: defaultdict[str, list[str]] = defaultdict(list)
        for core in self._cores:
            for id_ in firms_by_core[core]:
                self.cores_by_firm[id_].append(core)

    def near(self, core: str) -> list[str]:
        same_start = _sorted_neighbours(self._cores, core)
        same_end = [other[::-1] for other in _sorted_neighbours(self._reversed_cores, core[::-1])]
        prefixes = (core[:size] for size in range(MIN_EXTENDED_LENGTH, len(core)))
        near = [
            *_within_typos(core, sorted({*same_start, *same_end} - {core})),
            *(
                other
                for other in _within_omissions(core, same_start)
                if self._abbreviate(core, other)
            ),
            *self._sole_extension(core),
            *(
                prefix
                for prefix in filter(self.firms_by_core.__contains__, prefixes)
                if core in self._sole_extension(prefix)
            ),
        ]
        # "Fund 1" is not near "Fund 2", nor "Fund II" near "Fund III".
        digits = _DIGITS.findall(core)
        return [
            other
            for other in near
            if _DIGITS.findall(other) == digits and self._numerals(other) == self._numerals(core)
        ][:MAX_NEAR_CORES]

    def _numerals(self, core: str) -> list[str]:
        return list(filter(_ROMAN_NUMERAL.fullmatch, self._words(core)[1:]))

    def _abbreviate(self, core: str, other: str) -> bool:
        """Whether the first words are equal, and one name abbreviates the rest of the other."""
        words, other_words = self._words(core), self._words(other)
        return (
            len(words) == len(other_words) > 1
            and words[0] == other_words[0]
            and all(map(is_same_word, words, other_words))
        )

    def _sole_extension(self, core: str) -> list[str]:
        """The cores that add words to this one, if they are all one firm's."""
        start = bisect_left(self._cores, core) + 1
        end = bisect_left(self._cores, core + chr(sys.maxunicode), start)
        if not 0 < end - start <= WINDOW or len(core) < MIN_EXTENDED_LENGTH:
            return []
        digits = _DIGITS.findall(core)
        longer = [other for other in self._cores[start:end] if _DIGITS.findall(other) == digits]
        if not longer:
            return []
        words = self._words(core)
        # "Apple Inc" is a whole name, whereas "Ford" may be short for one.
        if len(words) == 1 and all(name_key(name).legal_forms for name in self._names(core)):
            return []
        # Funds cut long names in the middle of a word.
        if len(words) < 3:
            longer = [c for c in longer if core in map(_loose, accumulate(self._words(c)))]
        firms = {id_ for other in longer for id_ in self.firms_by_core[other][:WINDOW]}
        return longer if len(firms - set(self.firms_by_core[core][:WINDOW])) == 1 else []

    def _names(self, core: str) -> list[str]:
        firms = (self._directory.firms[id_] for id_ in self.firms_by_core[core][:WINDOW])
        return [name for f in firms for name in f.names if _loose(name_key(name).core) == core]

    def _words(self, core: str) -> list[str]:
        return max(map(core_words, self._names(core)), key=len, default=[core])


def _loose(core: str) -> str:
    return core.replace("&", "").replace("technology", "tech")


def _within_typos(core: str, others: list[str]) -> list[str]:
    """The nearest of the others by edit distance, in which a transposition is one edit."""
    most_typos = 2 + len(core) // LETTERS_PER_TYPO
    matches = process.extract(
        core, others, scorer=OSA.distance, score_cutoff=most_typos, limit=None
    )
    # By the longer of the two, so that a pair is found from either side.
    return [
        other
        for other, typos, _ in matches
        if (length := max(len(core), len(other))) >= MIN_CORE_LENGTH
        and typos <= 1 + length // LETTERS_PER_TYPO
    ]


def _within_omissions(core: str, others: list[str]) -> list[str]:
    """The others that are the core with letters left out or put in, but not both."""
    return [
        other
        for other in others
        if len(other) != len(core)
        and LCSseq.similarity(core, other) == min(len(core), len(other))
        and _DIGITS.findall(core) == _DIGITS.findall(other)
    ]


def _sorted_neighbours(ordered: list[str], text: str) -> list[str]:
    index = bisect_left(ordered, text)
    return ordered[max(index - WINDOW, 0) : index + WINDOW + 1]
