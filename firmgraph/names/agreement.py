"""Whether two names agree well enough to confirm weak evidence, such as a shared ticker."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, LCSseq

from firmgraph.names.keys import NameKey, core_words, fullest_names, name_key

MIN_LENGTH_FOR_TYPO = 6
MIN_PREFIX = 3
# On the scale of `fuzz.ratio`, from 0 to 100.
MIN_RESEMBLANCE = 60
_NUMERAL = re.compile(r"\d+|[ivx]{2,4}")
_US_FORMS = {"inc", "corp"}


def names_agree(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether a name on one side is one on the other, perhaps cut, abbreviated or reordered.

    Legal forms that disagree are a veto: "Merck KGaA" is not "Merck & Co".
    """
    return any(
        _agree(name, other) for name in fullest_names(names) for other in fullest_names(others)
    )


def names_unrelated(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether both sides have names, in one script, and no two have anything in common."""
    return bool(names and others) and not any(_resemble(a, b) for a in names for b in others)


def is_same_word(word: str, other: str) -> bool:
    """Whether the words are equal, or one is the other cut short or with letters left out."""
    if word == other:
        return True
    if word[0] != other[0] or _NUMERAL.fullmatch(word) or _NUMERAL.fullmatch(other):
        return False
    return bool(LCSseq.similarity(word, other) == min(len(word), len(other)))


def _agree(name: str, other: str) -> bool:
    key, other_key = name_key(name), name_key(other)
    if key.forms_clash(other_key):
        return False
    if key.core.replace("&", "") == other_key.core.replace("&", ""):
        return True
    if _is_british_and_american(key, other_key) or _is_british_and_american(other_key, key):
        return False
    words, other_words = core_words(name), core_words(other)
    if sorted(words) == sorted(other_words):
        return True
    return _shortens(words, other_words) or _shortens(other_words, words)


def _resemble(name: str, other: str) -> bool:
    core, other_core = name_key(name).core, name_key(other).core
    if _script(core) != _script(other_core) or fuzz.ratio(core, other_core) >= MIN_RESEMBLANCE:
        return True
    words, other_words = core_words(name), core_words(other)
    return _echoes(words, other_words) or _echoes(other_words, words)


def _echoes(words: list[str], others: list[str]) -> bool:
    """Whether one of the words is, begins or abbreviates the others, as IBM and TSMC do."""
    initials = "".join(word[0] for word in others)
    return any(
        word in others
        or (len(word) >= MIN_PREFIX and any(other.startswith(word) for other in others))
        or (len(word) > 1 and initials.startswith(word))
        or (len(initials) >= MIN_PREFIX and word.startswith(initials))
        for word in words
    )


def _script(text: str) -> set[str]:
    return {unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha()}


def _is_british_and_american(key: NameKey, other: NameKey) -> bool:
    """People write one of these forms for the other, but seldom change the name as well."""
    return "plc" in key.legal_forms - other.legal_forms and bool(other.legal_forms & _US_FORMS)


def _shortens(short: list[str], long: list[str]) -> bool:
    """Whether both start alike, and the other words of `short` are all in `long`, in order."""
    joined = "".join(short)
    if any(joined == "".join(long[:size]) for size in range(1, len(long))):
        return True
    # One word is too little to go on unless it is exact: "Rand" does not shorten "Randstad".
    if len(short) == 1:
        return len(long) == 1 and _is_typo(short[0], long[0])
    if not (_is_typo(short[0], long[0]) or (len(short[0]) > 1 and is_same_word(short[0], long[0]))):
        return False
    rest = iter(long[1:])
    return all(
        any(is_same_word(word, other) or _is_typo(word, other) for other in rest)
        for word in short[1:]
    )


def _is_typo(word: str, other: str) -> bool:
    is_long = min(len(word), len(other)) >= MIN_LENGTH_FOR_TYPO and word.isalpha()
    return word == other or (is_long and OSA.distance(word, other) == 1)
