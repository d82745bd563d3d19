"""Keys for comparing firm names regardless of legal form, case, width, script or punctuation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from cleanco.clean import get_unique_terms
from cleanco.non_nfkd_map import NON_NFKD_MAP
from rapidfuzz import fuzz

from firmgraph.names.language import HAN, HAN_CHARACTER, to_simplified
from firmgraph.names.securities import without_security

# On the scale of `fuzz.ratio`, from 0 to 100.
MIN_SIMILARITY = 87
MAX_LEGAL_FORM_WORDS = 7
MAX_INITIALS = 4
_SHORT_LEGAL_FORMS = {
    "corporation": "corp",
    "incorporated": "inc",
    "incorporation": "inc",
    "company": "co",
    "limited": "ltd",
    "private": "pvt",
    "berhad": "bhd",
    "aktiengesellschaft": "ag",
    "kommanditgesellschaftaufaktien": "kgaa",
    "societeanonyme": "sa",
    "sociedadanonima": "sa",
    "anonimsirketi": "as",
    "spolkaakcyjna": "sa",
    "oyjabp": "oyj",
    "kabushikikaisha": "kk",
    "publicltdco": "plc",
    "ltdpartnership": "lp",
    "publicjointstockco": "pjsc",
    "openjointstockco": "pjsc",
    "closedjointstockco": "jsc",
    "jointstockco": "jsc",
    "ltdliabilityco": "llc",
    # Russia's open companies became public ones by law, so both forms are one.
    **dict.fromkeys(["пао", "оао", "pao", "oao", "ojsc"], "pjsc"),
    **dict.fromkeys(["публичноеакционерноеобщество", "открытоеакционерноеобщество"], "pjsc"),
    **dict.fromkeys(["ао", "зао", "zao", "cjsc", "акционерноеобщество"], "jsc"),
    **dict.fromkeys(["ооо", "тов", "тоо", "ooo", "обществосограниченноиответственностью"], "llc"),
}
_CANONICAL_WORDS = {
    "intl": "international",
    "natl": "national",
    "mfg": "manufacturing",
    "svcs": "services",
    "bros": "brothers",
    "inds": "industries",
    "technologies": "technology",
    "holdings": "holding",
    "hldgs": "holding",
    "hldg": "holding",
    "grp": "group",
}
# People use these for one another. Any other form, such as AG, tells two firms apart.
_INTERCHANGEABLE_FORMS = {
    "co",
    "corp",
    "inc",
    "ltd",
    "plc",
    "publ",
    "pt",
    "tbk",
    "public",
    "jsc",
    "公司",
}
_LEADING_FORMS = {"pt", "pjsc", "jsc", "llc", "ab", "uab"}
_GROUP_WORDS = {"group", "holding", "集团", "控股"}
_CHINESE_ENDING = re.compile("(集团|控股)|(?:股份|股|有限)*(?:责任)?(公司)$|(?:株式|股份|会社)$")
# Japanese and Korean forms stand at either end, with no space.
_ATTACHED_FORM = re.compile(r"(?:株式|有限|合同)会社|\([株有주유]\)|(?:주식|유한)회사")
# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic. The marks of
# other scripts, such as kana, Devanagari and Thai, make different words.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans(NON_NFKD_MAP)
_ASCII_WORD = re.compile("[a-z0-9]+")
_APOSTROPHES = re.compile("['’`]")
_TOKEN = re.compile(f"[{HAN}]|[^ {HAN}]+")
_WORD_BREAK = re.compile(f"[ ,('’{HAN}]")


class NameKey(NamedTuple):
    """A name in parts: "Acme Holdings Ltd" is the core "acme", {"ltd"} and {"holding"}."""

    core: str
    legal_forms: frozenset[str]
    group_words: frozenset[str]
    # From a tag such as /DE/, by which SEC tells namesakes apart.
    state: str = ""

    @property
    def is_bare(self) -> bool:
        return not (self.legal_forms or self.group_words)

    @property
    def has_telling_form(self) -> bool:
        """Whether it has a legal form, such as AG, that people do not write for any other."""
        return bool(self.legal_forms - _INTERCHANGEABLE_FORMS)

    def forms_clash(self, other: "NameKey") -> bool:
        """Whether both have legal forms, of kinds that people do not write for one another."""
        own, others = (key.legal_forms - _INTERCHANGEABLE_FORMS for key in (self, other))
        return bool(self.legal_forms and other.legal_forms and (own or others) and not own & others)

    def is_compatible(self, other: "NameKey") -> bool:
        """Whether two keys with the same core may be one firm's.

        A bare core is compatible with any key, but "Acme Holdings Ltd" is not "Acme Ltd".
        """
        if self.state and other.state and self.state != other.state:
            return False
        if self.is_bare or other.is_bare:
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
    words, legal_forms, group_words, state = _parts(name)
    core = "".join(words) or name
    return NameKey(core, _interned(legal_forms), _interned(group_words), state)


def core_words(name: str) -> list[str]:
    """The words of the name's core. Each Chinese character counts as a word."""
    return _TOKEN.findall(" ".join(_parts(name)[0]).replace("&", "")) or [name]


def plain_words(name: str) -> list[str]:
    """All the words of a name, without case, accents or punctuation."""
    return _split_words(unicodedata.normalize("NFKC", name).casefold())


def fullest_names(names: Sequence[str]) -> Sequence[str]:
    """The names, each bare one replaced by those that spell it out: "Merck" by "Merck KGaA"."""
    if len(names) < 2:
        return names
    keys = {name: name_key(name) for name in names}
    fullest = []
    for name, key in keys.items():
        spelled_out = [n for n, k in keys.items() if k.core == key.core and not k.is_bare]
        fullest += spelled_out if key.is_bare and spelled_out else [name]
    return list(dict.fromkeys(fullest))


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


def _parts(name: str) -> tuple[list[str], frozenset[str], frozenset[str], str]:
    """The words of the core, the legal forms, the group words, and the state of SEC's tag."""
    text, state = without_security(unicodedata.normalize("NFKC", name).casefold().strip())
    words = _normalised_words(text)
    legal_forms: set[str] = set()
    group_words = set()
    while len(words) > 1:
        if words[-1] in _GROUP_WORDS:
            group_words.add(words.pop())
        elif words[-1] == "and":
            words.pop()
        elif len(words[-1]) == 1 and legal_forms & {"co", "corp", "inc"}:
            # Registers put initials last, as in "FULLER H B CO", and HB is a legal form too.
            break
        elif split := _split_legal_form(words):
            form, words = split
            legal_forms.add(form)
        else:
            break
    if "and" in words:
        words = _without_and(words)
    return words, frozenset(legal_forms), frozenset(group_words), state


def _without_and(words: list[str]) -> list[str]:
    """Drops each "and", except that between initials it becomes "&": PG&E is not PGE."""
    kept = []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word != "and":
            kept.append(word)
        elif before and after and len(before + after) <= MAX_INITIALS:
            kept.append("&")
    return kept or words


def _normalised_words(text: str) -> list[str]:
    """The words of a case-folded name in one spelling, without "the"."""
    words = _split_words(text)
    content_words = [word for word in words if word != "the"] or words
    return [
        _SHORT_LEGAL_FORMS.get(word) or _CANONICAL_WORDS.get(word, word) for word in content_words
    ]


def _split_words(text: str) -> list[str]:
    text = _APOSTROPHES.sub("", text).replace("&", " and ")
    return _ASCII_WORD.findall(text) if text.isascii() else _words_of_any_script(text)


def _words_of_any_script(text: str) -> list[str]:
    text, attached_forms = _ATTACHED_FORM.subn(" ", to_simplified(text))
    if HAN_CHARACTER.search(text):
        # Chinese has no spaces, so group words and legal forms are set apart as words.
        text = _CHINESE_ENDING.sub(
            lambda match: f" {match[1] or '公司'} ", re.sub("[()]", "", text)
        )
    text = _ACCENTS.sub("", unicodedata.normalize("NFD", text)).translate(_PLAIN_LETTERS)
    text = unicodedata.normalize("NFC", text)
    # A pattern's \w would split words at their vowel signs.
    words = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text).split()
    return [*words, "公司"] if attached_forms else words


def _split_legal_form(words: list[str]) -> tuple[str, list[str]] | None:
    """The longest legal form at either end, and the other words. A form may span words: S, p, A."""
    forms = _legal_forms()
    for size in range(min(MAX_LEGAL_FORM_WORDS, len(words) - 1), 0, -1):
        # The "and" of "GmbH & Co. KG" is part of the form, but that of "Alder S&P" is not.
        ending = "".join(words[-size:]).replace("andco", "co")
        if trailing := forms.get(ending):
            return trailing, words[:-size]
        leading = forms.get("".join(words[:size]), "")
        if leading in _LEADING_FORMS:
            return leading, words[size:]
    return None


def _tokens(name: str) -> list[str]:
    return ["tech" if word == "technology" else word for word in core_words(name)]


@cache
def _legal_forms() -> dict[str, str]:
    """From each spelling of a legal form, without spaces, to its short spelling."""
    listed = (
        {
            "".join(_normalised_words(term.casefold().replace("&", "")))
            for term in get_unique_terms()
        }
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
