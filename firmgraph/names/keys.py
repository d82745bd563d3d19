"""Keys for comparing firm names regardless of legal form, case, width, script or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from cleanco.clean import get_unique_terms, remove_accents
from rapidfuzz import fuzz

from firmgraph.names.language import HAN, HAN_CHARACTER, to_simplified

# On the scale of `fuzz.ratio`, from 0 to 100.
MIN_SIMILARITY = 87
MAX_LEGAL_FORM_WORDS = 7
_SHORT_LEGAL_FORMS = {
    "corporation": "corp",
    "incorporated": "inc",
    "incorporation": "inc",
    "company": "co",
    "limited": "ltd",
    "private": "pvt",
    "berhad": "bhd",
    "aktiengesellschaft": "ag",
    "societeanonyme": "sa",
    "sociedadanonima": "sa",
    "anonimsirketi": "as",
    "spolkaakcyjna": "sa",
    "kabushikikaisha": "kk",
    "publicltdco": "plc",
    "ltdpartnership": "lp",
    "publicjointstockco": "pjsc",
}
_CANONICAL_WORDS = {
    "intl": "international",
    "natl": "national",
    "mfg": "manufacturing",
    "svcs": "services",
    "bros": "brothers",
    "technologies": "tech",
    "technology": "tech",
    "holdings": "holding",
    "hldgs": "holding",
    "hldg": "holding",
    "grp": "group",
}
# People use these for one another. Any other form, such as AG, tells two firms apart.
_INTERCHANGEABLE_FORMS = {"co", "corp", "inc", "ltd", "plc", "publ", "pt", "tbk", "public", "公司"}
_LEADING_FORMS = {"pt", "pjsc", "oao", "pao", "ooo", "ab"}
_GROUP_WORDS = {"group", "holding", "集团", "控股"}
_CHINESE_ENDING = re.compile(
    "(集团|控股)|(?:股份|股|有限)*(?:责任)?(公司)$|(?:株式|股份)(?:会社)?$"
)
_SHARE_CLASS = re.compile(r" ?-(cl [a-z]|adr|spn adr)$")
_WORD_BREAK = re.compile(f"[ ,('’{HAN}]")


class NameKey(NamedTuple):
    """A name in parts: "Acme Holdings Ltd" is the core "acme", {"ltd"} and {"holding"}."""

    core: str
    legal_forms: frozenset[str]
    group_words: frozenset[str]

    def is_compatible(self, other: "NameKey") -> bool:
        """Whether two keys with the same core may be one firm's.

        A bare core is compatible with any key, but "Acme Holdings Ltd" is not "Acme Ltd".
        """
        if not (self.legal_forms or self.group_words):
            return True
        if not (other.legal_forms or other.group_words):
            return True
        if self.group_words != other.group_words:
            return False
        if not (self.legal_forms and other.legal_forms):
            return True
        return (
            self.legal_forms - _INTERCHANGEABLE_FORMS == other.legal_forms - _INTERCHANGEABLE_FORMS
        )


@lru_cache(maxsize=1_000)
def name_key(name: str) -> NameKey:
    """Strips legal forms and words such as "group" from a name. What is left is its core."""
    words = _normalised_words(name)
    legal_forms = set()
    group_words = set()
    while len(words) > 1:
        if words[-1] in _GROUP_WORDS:
            group_words.add(words.pop())
        elif split := _split_legal_form(words):
            form, words = split
            legal_forms.add(form)
        else:
            break
    core = "".join(words) or name
    return NameKey(core, _interned(frozenset(legal_forms)), _interned(frozenset(group_words)))


def any_names_similar(names: Iterable[str], others: Iterable[str]) -> bool:
    """Whether a name on one side is spelled nearly like one on the other, or extends it.

    This is too loose to match firms by itself: an id must agree too.
    """
    keys = [(name_key(name).core, _tokens(name)) for name in names]
    for other in others:
        other_core = name_key(other).core
        other_tokens = _tokens(other)
        for core, tokens in keys:
            one_extends_other = tokens[: len(other_tokens)] == other_tokens[: len(tokens)]
            if one_extends_other or fuzz.ratio(core, other_core) >= MIN_SIMILARITY:
                return True
    return False


@cache
def without_legal_form(name: str) -> str:
    """The name as written, less the ending that its key drops: "Lenovo Group Ltd" is "Lenovo"."""
    text = unicodedata.normalize("NFKC", name)
    core = name_key(text).core
    prefixes = (text[: match.start()] for match in _WORD_BREAK.finditer(text, 1))
    return next((prefix for prefix in prefixes if name_key(prefix).core == core), text)


def _normalised_words(name: str) -> list[str]:
    """The name's words in lower case and in one spelling, without "the", "and" or a share class."""
    text = unicodedata.normalize("NFKC", name).casefold()
    if HAN_CHARACTER.search(text):
        text = re.sub("[()]", "", to_simplified(text))
        # Chinese has no spaces, so group words and legal forms are set apart as words.
        text = _CHINESE_ENDING.sub(lambda match: f" {match[1] or '公司'} ", text)
    elif not text.isascii():
        text = remove_accents(text)
    words = re.findall(r"[^\W_]+", re.sub("['’`]", "", _SHARE_CLASS.sub("", text)))
    content_words = [word for word in words if word not in ("the", "and")] or words
    return [
        _SHORT_LEGAL_FORMS.get(word) or _CANONICAL_WORDS.get(word, word) for word in content_words
    ]


def _split_legal_form(words: list[str]) -> tuple[str, list[str]] | None:
    """The longest legal form at either end, and the other words. A form may span words: S, p, A."""
    for size in range(min(MAX_LEGAL_FORM_WORDS, len(words) - 1), 0, -1):
        if trailing := _legal_forms().get("".join(words[-size:])):
            return trailing, words[:-size]
        leading = _legal_forms().get("".join(words[:size]), "")
        if leading in _LEADING_FORMS:
            return leading, words[size:]
    return None


def _tokens(name: str) -> list[str]:
    """The name's words without its legal forms. Each Chinese character counts as a word."""
    words = _normalised_words(name)
    while len(words) > 1 and (split := _split_legal_form(words)):
        _, words = split
    return re.findall(f"[{HAN}]|[^ {HAN}]+", " ".join(words))


@cache
def _legal_forms() -> dict[str, str]:
    """From each spelling of a legal form, without spaces, to its short spelling."""
    listed = (
        {"".join(_normalised_words(term)) for term in get_unique_terms()}
        | _INTERCHANGEABLE_FORMS
        | _LEADING_FORMS
    )
    # These end more names as words than as forms.
    listed -= {"uk", "ok", "at", "unlimited", "pvt"}
    return {form: form for form in (*listed, *_SHORT_LEGAL_FORMS.values())} | _SHORT_LEGAL_FORMS


@cache
def _interned(words: frozenset[str]) -> frozenset[str]:
    """One shared copy of each distinct set, to save memory."""
    return words
