"""What dictionaries say of a word: LemmInflect's for English, and jieba's for Chinese.

Each takes a fraction of a second to load, so it is imported when it is first needed.
"""

from functools import cache, lru_cache
from typing import NamedTuple

from firmgraph.names.language import HAN_CHARACTER, to_simplified

# Counts in jieba's corpus, from which a word is an everyday one. Its dictionary has well-known
# firms too, mostly with lower counts, and tags many of them as proper nouns.
EVERYDAY_COUNT = 200
_EVERYDAY_COUNT_BY_TAG = {"ns": 80, "nr": 2_000, "nrt": 2_000, "nt": 2_000, "nz": 2_000}

# The closed word classes, which the English dictionary does not list as such.
FUNCTION_WORDS = frozenset(
    """
    a about above across after against all along also among amongst an and another any are around
    as at be because been before behind being below beside besides between beyond both but by can
    could did do does down during each either else etc ever every few for from had has have having
    he her here his how i if in inside into is it its itself least less like many may me might more
    most much must my near neither no none nor not now of off on once one ones only onto or other
    others our out outside over own per plus rather same several shall she should since so some
    such than that the their them themselves then there thereof these they this those though
    through throughout thus to too toward towards under unless until up upon us versus very via
    was we well were what when where whereas whether which while who whom whose why will with
    within without would yet you your two three four five six seven eight nine ten
    """.split()  # noqa: SIM905
)


class Word(NamedTuple):
    """A word of a Chinese text, with jieba's tag for its part of speech."""

    start: int
    end: int
    simplified: str
    tag: str


@lru_cache(maxsize=100_000)
def parts_of_speech(word: str) -> frozenset[str]:
    """What an English word may be, as tags such as NOUN. Empty if the dictionary lacks it."""
    from lemminflect import getAllLemmas

    return frozenset(getAllLemmas(word.lower()))


@lru_cache(maxsize=100_000)
def is_everyday(word: str) -> bool:
    """Whether the word is in common use as something other than a name."""
    if not HAN_CHARACTER.search(word):
        return word.lower() in FUNCTION_WORDS or bool(parts_of_speech(word))
    import rjieba

    word = to_simplified(word)
    if not rjieba.has_word(word):
        return False
    tag = rjieba.tag(word, False)[0][1]
    return rjieba.suggest_freq(word) >= _EVERYDAY_COUNT_BY_TAG.get(tag, EVERYDAY_COUNT)


def is_place(name: str) -> bool:
    """Whether it is the English name of a country, of a state or province, or of a language."""
    return name.casefold() in _places()


@cache
def _places() -> frozenset[str]:
    import pycountry
    from babel import Locale

    english = Locale("en")
    names = [*english.territories.values(), *english.languages.values()]
    names += [subdivision.name for subdivision in pycountry.subdivisions]
    return frozenset(name.casefold() for name in names)


def segment(text: str, guess_new_words: bool = False) -> list[Word]:
    """Splits Chinese text, in either script, into words."""
    import rjieba

    words, start = [], 0
    for word, tag in rjieba.tag(simplified_in_place(text), guess_new_words):
        words.append(Word(start, start + len(word), word, tag))
        start += len(word)
    return words


def simplified_in_place(text: str) -> str:
    """The text in Simplified Chinese, with every character where it was."""
    # Neither library takes a lone surrogate, and OpenCC stops at a null.
    text = text.encode(errors="replace").decode().replace("\0", " ")
    simplified = to_simplified(text)
    return simplified if len(simplified) == len(text) else text
