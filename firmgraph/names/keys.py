"""When two names are one firm's: alike but for legal form, case, width, script or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from cleanco.clean import get_unique_terms, remove_accents
from rapidfuzz import fuzz

from firmgraph.names.language import HAN, HAN_CHARACTER, to_simplified

# Of 100.
NEAR = 87
LONGEST_FORM = 7
_SPELLED_OUT = {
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
_ABBREVIATED = {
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
_LOOSE_FORMS = {"co", "corp", "inc", "ltd", "plc", "publ", "pt", "tbk", "public", "公司"}
_LEADING_FORMS = {"pt", "pjsc", "oao", "pao", "ooo", "ab"}
_GROUP_WORDS = {"group", "holding", "集团", "控股"}
_CHINESE_ENDING = re.compile(
    "(集团|控股)|(?:股份|股|有限)*(?:责任)?(公司)$|(?:株式|股份)(?:会社)?$"
)
_SHARE_CLASS = re.compile(r" ?-(cl [a-z]|adr|spn adr)$")
_WORD_BREAK = re.compile(f"[ ,('’{HAN}]")


class NameKey(NamedTuple):
    core: str
    forms: frozenset[str]
    groups: frozenset[str]

    def fits(self, other: "NameKey") -> bool:
        """A bare name fits any with its core. "Acme Holdings Ltd" is not "Acme Ltd"."""
        if not (self.forms or self.groups) or not (other.forms or other.groups):
            return True
        same_form = self.forms - _LOOSE_FORMS == other.forms - _LOOSE_FORMS
        return self.groups == other.groups and (same_form or not (self.forms and other.forms))


@lru_cache(maxsize=1_000)
def name_key(name: str) -> NameKey:
    words, forms, groups = _words(name), set(), set()
    while len(words) > 1:
        if words[-1] in _GROUP_WORDS:
            groups.add(words.pop())
        elif found := _form_in(words):
            forms.add(found[0])
            words = found[1]
        else:
            break
    return NameKey("".join(words) or name, _shared(frozenset(forms)), _shared(frozenset(groups)))


def any_names_similar(names: Iterable[str], others: Iterable[str]) -> bool:
    """Whether a name on one side is near one on the other, or extends it. An id must agree too."""
    keys = [(name_key(name).core, _units(name)) for name in names]
    return any(
        units[: len(its)] == its[: len(units)] or fuzz.ratio(core, its_core) >= NEAR
        for its_core, its in ((name_key(other).core, _units(other)) for other in others)
        for core, units in keys
    )


@cache
def without_legal_form(name: str) -> str:
    """The name as written, less the ending that its key drops: "Lenovo Group Ltd" is "Lenovo"."""
    text = unicodedata.normalize("NFKC", name)
    core = name_key(text).core
    beginnings = (text[: found.start()] for found in _WORD_BREAK.finditer(text, 1))
    return next((start for start in beginnings if name_key(start).core == core), text)


def _words(name: str) -> list[str]:
    text = unicodedata.normalize("NFKC", name).casefold()
    if HAN_CHARACTER.search(text):
        text = _CHINESE_ENDING.sub(
            lambda m: f" {m[1] or '公司'} ", re.sub("[()]", "", to_simplified(text))
        )
    elif not text.isascii():
        text = remove_accents(text)
    words = re.findall(r"[^\W_]+", re.sub("['’`]", "", _SHARE_CLASS.sub("", text)))
    kept = [word for word in words if word not in ("the", "and")] or words
    return [_SPELLED_OUT.get(word) or _ABBREVIATED.get(word, word) for word in kept]


def _form_in(words: list[str]) -> tuple[str, list[str]] | None:
    """A legal form at either end, and the other words. It may be several: S, p, A."""
    for size in range(min(LONGEST_FORM, len(words) - 1), 0, -1):
        if form := _forms().get("".join(words[-size:])):
            return form, words[:-size]
        if (form := _forms().get("".join(words[:size]), "")) in _LEADING_FORMS:
            return form, words[size:]
    return None


def _units(name: str) -> list[str]:
    words = _words(name)
    while len(words) > 1 and (found := _form_in(words)):
        words = found[1]
    return re.findall(f"[{HAN}]|[^ {HAN}]+", " ".join(words))


@cache
def _forms() -> dict[str, str]:
    listed = {"".join(_words(term)) for term in get_unique_terms()} | _LOOSE_FORMS | _LEADING_FORMS
    # These end more names as words than as forms.
    listed -= {"uk", "ok", "at", "unlimited", "pvt"}
    return {form: form for form in (*listed, *_SPELLED_OUT.values())} | _SPELLED_OUT


@cache
def _shared(words: frozenset[str]) -> frozenset[str]:
    """One copy for all the names that have it."""
    return words
