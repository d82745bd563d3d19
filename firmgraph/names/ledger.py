"""How a buyer's ledger writes a firm's name: with notes, abbreviated, cut off, or as a brand."""

import re
from collections.abc import Sequence
from functools import lru_cache

from firmgraph.names.agreement import is_same_word
from firmgraph.names.keys import core_words, name_key
from firmgraph.names.placeholders import is_placeholder
from firmgraph.names.words import is_everyday, is_place

# Accounting systems cut names at 25, 30, 35 or 40 characters. A space at the cut is lost.
CUT_LENGTHS = (24, 25, 29, 30, 34, 35, 39, 40)
MIN_INITIALS = 2
# A long first word may be clipped to this many letters.
MIN_CLIPPED_LENGTH = 7

_CODE = r"(?:[A-Z]{0,3}-?\d{4,}|\#\s?\d+)"
_NOTE = r"(?i:do\ not\ use|inactive|blocked|obsolete|duplicate|old|new|hq|vendor|ach|wire)"
# Whatever follows this after a name is more of the note.
_WARNING = r"(?i:do\ not\ (?:use|pay)\b)"
_CURRENCY = r"(?:USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|TWD|KRW|INR|SGD|HKD|MXN|SEK)"
_ANNOTATION = re.compile(
    rf"""(?x)
    ^{_CODE}\s*[-:|_]?\s+
    | [\s,:|/_-]+{_CODE}$
    | \s*[(\[]\s*(?:{_CODE}|\d+|{_NOTE}|{_CURRENCY})\s*[)\]]
    | \s*(?:\s[-|/]|\*+)\s*(?:\d+|{_NOTE}|{_CURRENCY})[\s*]*$
    | \s+{_CURRENCY}$
    | ^\W*{_WARNING}\W+
    | [\s,:|/*(\[-]+{_WARNING}.*
    | (?:^|\s+)\*+[^*]+\*+
    """
)
_CONNECTIVES = frozenset(["of", "de", "und", "et", "for"])
# A firm's name gains and loses these, while a subsidiary's adds a place or a trade.
_GENERAL_WORDS = frozenset(["international", "technology", "systems", "industries", "worldwide"])
# Words for "company" that some languages put before the name, and that a ledger leaves out.
_TITLE = re.compile(
    r"""(?ix) (?:compagnie|soci[eé]t[eé]|[eé]tablissements|groupe|grupo|gruppo|companhia
        |compa[nñ][ií]a|sociedad|koninklijke|aktiebolaget)
    (?:\ (?:g[eé]n[eé]rale|[eé]tablissements|des?|du))*\ (.+)"""
)
_HOST = re.compile(r"(?:\w+://)?([^/:?#]*)")
_COMMON_HOST = re.compile(r"www\d*|..|new|web|home|about|global|group|corp(orate)?|investors?")
_REGISTRY_LABELS = frozenset(["com", "co", "net", "org", "or", "ne", "gov", "ind", "ltd", "plc"])


def without_annotations(name: str) -> str:
    """The name less vendor numbers, currencies and notes: "ACME AG - 100234" is "ACME AG"."""
    while (shorter := _ANNOTATION.sub("", name).strip()) and shorter != name:
        name = shorter
    return name


def clean_name(name: str) -> str:
    """What a source is asked for, or matched with. Empty if the name only stands in for one."""
    cleaned = without_annotations(name)
    return "" if is_placeholder(name) or is_placeholder(cleaned) else cleaned


def readings(name: str) -> list[str]:
    """The name and, if it seems to be cut off in its last word, the name without that word."""
    start = name.rpartition(" ")[0]
    is_cut = len(name) in CUT_LENGTHS and " " in start and not name_key(name).legal_forms
    last = name.rpartition(" ")[2].casefold().rstrip(".")
    endings = ("company", "corporation", "incorporated", "limited", "ltd", "holdings", "group")
    return [name, start] if is_cut and any(e.startswith(last) for e in endings) else [name]


@lru_cache(maxsize=200_000)
def words(name: str) -> tuple[str, ...]:
    """The words that a ledger would keep."""
    found = core_words(name)
    return tuple(word for word in found if word not in _CONNECTIVES) or tuple(found)


def words_left(short: Sequence[str], full: Sequence[str], is_cut: bool = False) -> int | None:
    """How many last words of `full` are left out, if `short` abbreviates the rest. Else None."""
    joined = "".join(short)
    for size in range(1, len(full) + 1):
        if joined == "".join(full[:size]):
            return len(full) - size
    if len(short) == 1 and len(joined) >= MIN_CLIPPED_LENGTH and full[0].startswith(joined):
        return None if is_everyday(joined) else len(full)
    if not 1 < len(short) <= len(full):
        return None
    pairs = list(zip(short, full, strict=False))
    # Some whole word has to anchor the abbreviations.
    if not any(word == other and len(word) > 1 for word, other in pairs):
        return None
    if is_cut and full[len(short) - 1].startswith(short[-1]):
        pairs.pop()
    return len(full) - len(short) if all(_abbreviates(*pair) for pair in pairs) else None


def _abbreviates(word: str, full: str) -> bool:
    """Whether the word is the start of the other, as "chem" is, or its skeleton, as "mgmt" is."""
    if word == full or word.removesuffix("s") == full.removesuffix("s"):
        return True
    if not 1 < len(word) < len(full) or not is_same_word(word, full):
        return False
    if full.startswith(word.removesuffix("s")):
        return is_everyday(full) or (
            full.startswith(word) and len(word) > 3 and not is_everyday(word)
        )
    return not re.search("[aeiou]", word[1:]) or (not is_everyday(word) and is_everyday(full))


def adds_general_words(long: Sequence[str], short: Sequence[str]) -> bool:
    """Whether `long` is `short` with words such as "International" after it."""
    return extends(long, short) and _GENERAL_WORDS.issuperset(long[len(short) :])


def extends(long: Sequence[str], short: Sequence[str]) -> bool:
    return len(long) > len(short) and tuple(long[: len(short)]) == tuple(short)


def initials(name: str) -> set[str]:
    """Its initials, with and without its legal form: "ib", "ibc". "&" is kept, as in "p&g"."""
    letters = "".join(word[0] for word in words(name))
    if len(letters) < MIN_INITIALS or not letters.isascii():
        return set()
    if len(letters) == MIN_INITIALS and "&" in name:
        return {"&".join(letters)}
    return {letters, *(letters + form[0] for form in name_key(name).legal_forms)}


def without_title(name: str) -> str:
    """The rest of a name such as "Compagnie Générale des Établissements Acme". Else empty."""
    match = _TITLE.fullmatch(name)
    # What is left of "Société Générale Société anonyme" or "Grupo México" is no name.
    return match[1] if match and not (is_generic(match[1]) or _TITLE.match(match[1])) else ""


def website_brand(website: str) -> str:
    """The name in a web address: "acme" in `https://www.eu.acme.co.jp/en`."""
    labels = _HOST.findall(website.casefold())[0].split(".")[:-1]
    if len(labels) > 1 and labels[-1] in _REGISTRY_LABELS:
        labels.pop()
    # A subsidiary may have a host of its own under its parent's name.
    own = [label for label in labels[:-1] if not _COMMON_HOST.fullmatch(label)]
    return "".join([*own, *labels[-1:]]).replace("-", "")


def is_generic(name: str) -> bool:
    """Whether many firms may have thought of it: everyday words, places or a few letters."""
    return all(len(word) <= 3 or is_everyday(word) or is_place(word) for word in words(name))
