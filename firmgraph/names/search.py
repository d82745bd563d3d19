"""Ranking firms by how well their names and identifiers fit what a user typed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from firmgraph.domain.firms import Firm
from firmgraph.names import identifiers
from firmgraph.names.keys import NameKey, core_words, name_key, plain_words
from firmgraph.names.language import HAN_CHARACTER
from firmgraph.names.typos import within_typos
from firmgraph.names.words import FUNCTION_WORDS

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


class _Forms(NamedTuple):
    """The ways in which a name is compared."""

    key: NameKey
    letters: str
    # With a space at each end, so that " word " finds a whole word.
    spaced: str


class NameIndex:
    """Every firm's names and identifiers, in memory."""

    def __init__(self, firms: Iterable[Firm]) -> None:
        self._firms = {firm.id: firm for firm in firms}
        self._by_identifier: defaultdict[str, list[str]] = defaultdict(list)
        # These lists have an item for each name of each firm.
        self._ids: list[str] = []
        self._names: list[str] = []
        for firm in self._firms.values():
            for key in _identifier_keys(firm):
                self._by_identifier[key].append(firm.id)
            self._names += firm.names
            self._ids += [firm.id] * len(firm.names)
        forms = list(map(_forms, self._names))
        self._keys = [form.key for form in forms]
        self._cores = [form.key.core for form in forms]
        self._letters = [form.letters for form in forms]
        self._spaced = [form.spaced for form in forms]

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
        for fit, penalty, row in self._name_hits(text):
            id_ = self._ids[row]
            is_alias = fit <= Fit.CORE and self._names[row] != self._firms[id_].name
            yield Hit(fit, penalty + is_alias / 2, id_)

    def _name_hits(self, text: str) -> Iterator[tuple[Fit, float, int]]:
        """Each fit, with its penalty and the row of the name."""
        key, letters, spaced = _forms.__wrapped__(text)
        yield from ((Fit.NAME, 0, row) for row in _rows_of(text, self._names))
        if not letters:
            return
        for row in _rows_of(key.core, self._cores):
            if key.is_compatible(self._keys[row]):
                yield Fit.CORE, key != self._keys[row], row
            else:
                yield Fit.MISSPELLED_NAME, 1.25, row
        for row in [row for row, other in enumerate(self._letters) if other.startswith(letters)]:
            if self._letters[row] == letters:
                yield Fit.SPELLING, 0, row
            else:
                is_whole = self._spaced[row].startswith(spaced)
                yield (Fit.FIRST_WORDS if is_whole else Fit.FIRST_LETTERS), 0, row

        typo = Fit.MISSPELLED_NAME if " " in spaced.strip() else Fit.MISSPELLED_WORD
        yield from ((typo, edits, row) for row, edits in within_typos(letters, self._letters))
        for row, edits in within_typos(key.core, self._cores):
            yield typo, edits + 0.5, row

        yield from self._word_hits(_content_words(text))
        words = core_words(text)
        for size in range(1, min(len(words), 8)):
            if len(start := "".join(words[:size])) >= MIN_LEADING_NAME or not start.isascii():
                yield from ((Fit.SHORTER_NAME, -size, row) for row in _rows_of(start, self._cores))

    def _word_hits(self, words: list[str]) -> Iterator[tuple[Fit, float, int]]:
        """The names that have every word: whole, as a word's start or, failing that, misspelled."""
        rows: Iterable[int] = range(len(self._spaced))
        fit = Fit.WORDS
        for word in words:
            # Chinese has no spaces, so a word may start anywhere.
            part = word if HAN_CHARACTER.search(word) else f" {word}"
            found = [row for row in rows if part in self._spaced[row]]
            if not found:
                near = {self._words[index] for index, _ in within_typos(word, self._words)}
                found = [r for r in rows if near and not near.isdisjoint(self._spaced[r].split())]
                fit = Fit.MISSPELLED_NAME if len(words) > 1 else Fit.MISSPELLED_WORD
            if not (rows := found):
                return
        for row in rows if words else ():
            partial = sum(f" {word} " not in self._spaced[row] for word in words)
            yield fit, partial + (0 if fit is Fit.WORDS else 2), row

    @cached_property
    def _words(self) -> list[str]:
        return list({word for spaced in self._spaced for word in spaced.split()})


def searchable(text: str) -> str:
    """The text at a bounded length, without the characters that libraries refuse."""
    return text.strip()[:MAX_CHARACTERS].encode(errors="replace").decode().replace("\0", " ")


# Large, so that the index is quick to build again after a change to the graph.
@lru_cache(maxsize=300_000)
def _forms(name: str) -> _Forms:
    words = plain_words(name)
    return _Forms(name_key(name), "".join(words), f" {' '.join(words)} ")


def _content_words(text: str) -> list[str]:
    """The words of the text, less its legal form and words such as "of"."""
    key = name_key(text)
    words = plain_words(text)
    while len(words) > 1 and name_key(" ".join(words[:-1])).core == key.core:
        words.pop()
    return [word for word in words if word not in FUNCTION_WORDS] or words


def _rows_of(wanted: str, texts: list[str]) -> list[int]:
    return [row for row, text in enumerate(texts) if text == wanted] if wanted in texts else []


def _identifier_key(written: str) -> str:
    return identifiers.lookup_key(identifiers.normalised(written)).casefold()


def _identifier_keys(firm: Firm) -> set[str]:
    """Its id and identifiers, each with and without its scheme. A ticker may lack its exchange."""
    keys = {firm.id.casefold()}
    for written in (*firm.identifiers, firm.id) if ":" in firm.id else firm.identifiers:
        scheme, _, value = written.casefold().partition(":")
        keys |= {_identifier_key(written), value}
        if scheme == identifiers.WEAK_SCHEME:
            keys.add(re.split("[ .]", value)[0])
    return keys - {""}
