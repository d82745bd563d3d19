"""Ranking firms by how well their names and identifiers fit what a user typed."""

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from firmgraph.domain.firms import Firm
from firmgraph.names import identifiers
from firmgraph.names.keys import NameKey, core_words, name_key, plain_words
from firmgraph.names.language import HAN_CHARACTER
from firmgraph.names.typos import TypoIndex
from firmgraph.names.words import FUNCTION_WORDS
from firmgraph.runtime.batching import infrequent_gc

# Longer than any name that can be loaded.
MAX_CHARACTERS = 600
MIN_LEADING_NAME = 3


class Fit(IntEnum):
    """How a firm fits a text, from best to worst."""

    ID = 0
    NAME = 1
    IDENTIFIER = 2
    # The same but for case, accents and punctuation.
    SPELLING = 3
    # The same but for a legal form.
    CORE = 4
    FIRST_WORDS = 5
    FIRST_LETTERS = 6
    # Several words with a typo are still a name, whereas "paper" is no misspelled "Piper".
    MISSPELLED_NAME = 7
    WORDS = 8
    # The text starts with the name, as "Toyota Motor Corp" does with "Toyota".
    SHORTER_NAME = 9
    MISSPELLED_WORD = 10


class Hit(NamedTuple):
    fit: Fit
    # Orders the hits of one fit. For a typo it is the number of edits.
    penalty: float
    id: str


class _Name(NamedTuple):
    """One name of a firm, in the forms in which it is compared."""

    id: str
    text: str
    key: NameKey
    words: tuple[str, ...]


class _Lookup:
    """Names by a key of theirs, which may be given whole, by its start or with a typo."""

    def __init__(self, pairs: Iterable[tuple[str, _Name]]) -> None:
        self._names: defaultdict[str, list[_Name]] = defaultdict(list)
        for key, name in pairs:
            self._names[key].append(name)

    def equal(self, text: str) -> list[_Name]:
        return self._names.get(text, [])

    def starting(self, text: str) -> list[_Name]:
        start, end = (bisect_left(self._sorted, t) for t in (text, text + chr(sys.maxunicode)))
        return [name for key in self._sorted[start:end] for name in self._names[key]]

    def near(self, text: str) -> list[tuple[_Name, int]]:
        near = self._typos.near(text).items()
        return [(name, edits) for key, edits in near for name in self._names[key]]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._names)

    @cached_property
    def _typos(self) -> TypoIndex:
        return TypoIndex(self._names)


class NameIndex:
    """Every firm's names and identifiers, in memory."""

    @infrequent_gc()
    def __init__(self, firms: Iterable[Firm]) -> None:
        self._firms = {firm.id: firm for firm in firms}
        self._by_identifier: defaultdict[str, list[str]] = defaultdict(list)
        for firm in self._firms.values():
            for key in _identifier_keys(firm):
                self._by_identifier[key].append(firm.id)
        names = [_name(firm.id, text) for firm in self._firms.values() for text in firm.names]
        self._by_letters = _Lookup(("".join(name.words), name) for name in names)
        self._by_core = _Lookup((name.key.core, name) for name in names)
        self._by_word = _Lookup((word, name) for name in names for word in _word_keys(name.words))

    def find(self, text: str) -> list[Hit]:
        """Each firm that fits the text, once, best first. Among equals, short names lead."""
        text = searchable(text)
        best: dict[str, Hit] = {}
        for hit in self._hits(text) if text else ():
            best[hit.id] = min(hit, best.get(hit.id, hit))
        return sorted(
            best.values(), key=lambda hit: (*hit[:2], len(self._firms[hit.id].name), hit.id)
        )

    def _hits(self, text: str) -> Iterator[Hit]:
        if text in self._firms:
            yield Hit(Fit.ID, 0, text)
        # "CAT" is a ticker, but "Cat" is sooner a name.
        fit = Fit.IDENTIFIER if text == text.upper() else Fit.CORE
        keys = {text.casefold(), _identifier_key(text), _identifier_key(f"ticker:{text}")}
        if text.isdigit() and len(text) == 10:
            keys.add(_identifier_key(f"cik:{text}"))
        for key in keys:
            yield from (Hit(fit, 1, id_) for id_ in self._by_identifier.get(key, ()))
        for fit, penalty, name in self._name_hits(text):
            is_alias = fit <= Fit.CORE and name.text != self._firms[name.id].name
            yield Hit(fit, penalty + is_alias / 2, name.id)

    def _name_hits(self, text: str) -> Iterator[tuple[Fit, float, _Name]]:
        key, words = name_key(text), tuple(plain_words(text))
        letters = "".join(words)
        for name in self._by_letters.equal(letters):
            if letters or name.text == text:
                yield (Fit.NAME if name.text == text else Fit.SPELLING), 0, name
        if not letters:
            return
        for name in self._by_core.equal(key.core):
            if key.is_compatible(name.key):
                yield Fit.CORE, key != name.key, name
            else:
                yield Fit.MISSPELLED_NAME, 1.25, name
        for name in self._by_letters.starting(letters):
            is_whole = name.words[: len(words)] == words
            yield (Fit.FIRST_WORDS if is_whole else Fit.FIRST_LETTERS), 0, name

        typo = Fit.MISSPELLED_NAME if len(words) > 1 else Fit.MISSPELLED_WORD
        yield from ((typo, edits, name) for name, edits in self._by_letters.near(letters))
        yield from ((typo, edits + 0.5, name) for name, edits in self._by_core.near(key.core))

        yield from self._word_hits(_content_words(text))
        core = core_words(text)
        for size in range(1, len(core)):
            if len(start := "".join(core[:size])) >= MIN_LEADING_NAME or not start.isascii():
                yield from ((Fit.SHORTER_NAME, -size, name) for name in self._by_core.equal(start))

    def _word_hits(self, words: list[str]) -> Iterator[tuple[Fit, float, _Name]]:
        """The names that have every word: whole, as a word's start or, failing that, misspelled."""
        names: set[_Name] | None = None
        fit = Fit.WORDS
        for word in words:
            is_letter = len(word) == 1 and word.isascii()
            found = {*(self._by_word.equal if is_letter else self._by_word.starting)(word)}
            if not (found := found if names is None else found & names):
                found = {n for n, _ in self._by_word.near(word) if names is None or n in names}
                fit = Fit.MISSPELLED_NAME if len(words) > 1 else Fit.MISSPELLED_WORD
            if not (names := found):
                return
        for name in names or ():
            partial = sum(word not in name.words for word in words)
            yield fit, partial + (0 if fit is Fit.WORDS else 2), name


def searchable(text: str) -> str:
    """The text at a bounded length, without the characters that libraries refuse."""
    return text.strip()[:MAX_CHARACTERS].encode(errors="replace").decode().replace("\0", " ")


# Large, so that the index is quick to build again after a change to the graph.
@lru_cache(maxsize=300_000)
def _name(id_: str, text: str) -> _Name:
    return _Name(id_, text, name_key(text), tuple(plain_words(text)))


def _word_keys(words: Iterable[str]) -> Iterator[str]:
    """The words. Chinese has no spaces, so a word may start at any of its characters."""
    for word in words:
        yield word
        if not word.isascii():
            yield from (word[match.start() :] for match in HAN_CHARACTER.finditer(word, 1))


def _content_words(text: str) -> list[str]:
    """The words of the text, less its legal form and words such as "of"."""
    key = name_key(text)
    words = plain_words(text)
    while len(words) > 1 and name_key(" ".join(words[:-1])).core == key.core:
        words.pop()
    return [word for word in words if word not in FUNCTION_WORDS] or words


def _identifier_key(written: str) -> str:
    return identifiers.lookup_key(identifiers.normalised(written)).casefold()


def _identifier_keys(firm: Firm) -> set[str]:
    """Its id and identifiers, each with and without its scheme. A ticker may lack its exchange."""
    keys = {firm.id.casefold()}
    for written in firm.all_identifiers:
        scheme, _, value = written.casefold().partition(":")
        keys |= {_identifier_key(written), value}
        if scheme == identifiers.WEAK_SCHEME:
            keys.add(re.split("[ .]", value)[0])
    return keys - {""}
