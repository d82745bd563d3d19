"""The organisations that a report names, each with all its spellings and where they stand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from firmgraph.models.text.roles import Span
from firmgraph.names.context import Reading, read
from firmgraph.names.keys import core_words, name_key, without_legal_form
from firmgraph.names.mentions import NameFinder
from firmgraph.names.words import is_everyday, is_place
from firmgraph.reports.spellings import PUBLIC_BODY, WORD, find_spellings, may_be_name, occurrences

# The tagger is all but certain of most firms. At this probability, it has found a product.
NOISE = 0.85

_DEFINED_AS = re.compile(
    r"(?:,? an? [\w ]{3,40})?"
    r"(?:,? or (?:the )?[“\"]?|,? ?[(（](?:(?:the|or|collectively,?) )*[“\"]?)"
    rf"({WORD}(?:[ .]{WORD}){{0,3}})(?:[”\"]|[)）]|[,;]|\.?$)"
)
_OUR = re.compile(r"\b(?:[Oo]ur|[Ii]ts|Company['’]s) $")
_ARTICLE = re.compile(r"\b(?:[Tt]he|[Aa]n?) [“\"]?$")
_DEFINITION = re.compile(r"(?:\((?:the )?|, or )[“\"]?$")
_PRODUCT = re.compile(
    r"[®™]| (?:segment|division|business|brand)e?s?\b| [A-Z]?\d{2,4}\b(?![.,]\d| ?%)"
)
_IN_LONGER_NAME = re.compile(rf"\w,? {WORD} $")


@dataclass(eq=False)
class Organisation:
    """`names` has the fullest first. A mention is a sentence's index and a span in it."""

    names: list[str]
    # Whether it is the reporting firm, or something that bears its name.
    is_own: bool = False
    # How probably it is a firm, and no public body, product or defined term.
    probability: float = 1
    mentions: list[tuple[int, Span]] = field(default_factory=list)


def find_organisations(
    sentences: Sequence[str], own_names: Sequence[str], known: NameFinder
) -> list[Organisation]:
    """The other firms that the sentences name, and the reporting firm itself."""
    spellings = find_spellings(sentences, known)
    organisations = _group(list(spellings), sentences, own_names)
    by_name = {name: organisation for organisation in organisations for name in organisation.names}
    for index, name, span in occurrences(list(by_name), sentences):
        if not (is_everyday(name) and read(sentences[index], *span, False) is Reading.WORD):
            by_name[name].mentions.append((index, span))
    # Those in lower case, and plurals such as "MCOs".
    common_words = set(re.findall(r"\b(?:[a-z]+|[A-Z]+s)\b", " ".join(sentences)))
    for found in organisations:
        tagged = max(spellings.get(name, 0) for name in found.names)
        if found.is_own or name_key(found.names[0]).legal_forms:
            continue
        # Even the name of a firm that the graph has may be a product's in this report.
        if _is_used_as_product(found, sentences):
            found.probability = 0
        elif tagged < 1:
            is_firm = _is_used_as_firm(found, sentences, common_words)
            found.probability = is_firm * (tagged - NOISE) / (1 - NOISE)
    return [found for found in organisations if found.probability > 0 and found.mentions]


def _group(
    names: list[str], sentences: Sequence[str], own_names: Sequence[str]
) -> list[Organisation]:
    """Joins each name with the short forms that the report defines, or that only it begins with."""
    own = Organisation([], is_own=True)
    by_name: dict[str, Organisation] = {}
    # Each name so far, under its first word.
    earlier: dict[str, list[str]] = defaultdict(list)
    definitions = _definitions([*names, *own_names], sentences)
    for name in sorted({*names, *own_names}, key=lambda name: (-len(name), name)):
        if name in by_name:
            continue
        alike = earlier[core_words(name)[0]]
        longer = {by_name[other] for other in alike if _is_short_for(name, other)}
        if _bears_own_name(name, own_names):
            organisation = own
        else:
            organisation = longer.pop() if len(longer) == 1 else Organisation([])
        alike.append(name)
        short = without_legal_form(name)
        is_distinctive = " " in short and may_be_name(short)
        for spelling in (name, *definitions[name], *[short] * is_distinctive):
            if spelling not in by_name:
                by_name[spelling] = organisation
                organisation.names.append(spelling)
    return list(dict.fromkeys(by_name.values()))


def _is_short_for(name: str, other: str) -> bool:
    """As "Alder" and "Alder Cells Ltd" are for "Alder Cells Limited", but not for "Alder Cloud"."""
    key, other_key = name_key(name), name_key(other)
    if key.core == other_key.core:
        return key.is_compatible(other_key)
    words = core_words(name)
    return key.is_bare and not other_key.is_bare and core_words(other)[: len(words)] == words


def _definitions(names: list[str], sentences: Sequence[str]) -> dict[str, list[str]]:
    """The short forms in `Alder Cell Works ("ACW")` and `Alder Cell Works, or ACW`."""
    found: dict[str, list[str]] = defaultdict(list)
    for index, name, (_, end) in occurrences(names, sentences):
        match = _DEFINED_AS.match(sentences[index], end)
        if match and may_be_name(match[1]) and _abbreviates(match[1], name):
            found[name].append(match[1])
    return found


def _abbreviates(short: str, name: str) -> bool:
    """Whether the short form's letters stand in the name, in their order."""
    letters = iter(name.casefold())
    is_generic = is_everyday(short) and not name.startswith(short)
    in_order = all(letter in letters for letter in short.casefold() if letter.isalnum())
    return in_order and short != name and not is_generic


def _bears_own_name(name: str, own_names: Sequence[str]) -> bool:
    """Such a name is the firm's or a product's, unless it is another legal name."""
    words, key = core_words(name), name_key(name)
    if key.legal_forms:
        return any(key.core == name_key(own).core for own in own_names)
    for own in map(core_words, own_names):
        shared = min(len(words), len(own))
        # Many firms begin with "General" or "American".
        is_unusual = len(own[0]) > 2 and not (is_everyday(own[0]) or is_place(own[0]))
        if words[:shared] == own[:shared] or (is_unusual and words[0] == own[0]):
            return True
    return False


def _is_used_as_product(found: Organisation, sentences: Sequence[str]) -> bool:
    """One says "our Aurel line" and "Aurel 400", but "our supplier, Aurel"."""
    uses = sum(
        bool(_OUR.search(sentences[index], 0, start) or _PRODUCT.match(sentences[index], end))
        for index, (start, end) in found.mentions
    )
    in_longer_name = sum(
        bool(_IN_LONGER_NAME.search(sentences[index], 0, start))
        for index, (start, _) in found.mentions
    )
    return 4 * uses + 2 * in_longer_name >= len(found.mentions)


def _is_used_as_firm(found: Organisation, sentences: Sequence[str], common_words: set[str]) -> bool:
    """Whether the whole report treats a name that has no legal form as another firm's."""
    name = found.names[0]
    if PUBLIC_BODY.search(name):
        return False
    before = [sentences[index][:start] for index, (start, _) in found.mentions]
    # It is defined as short for something that is no firm, as in "corn syrup (HFCS)".
    if len(found.names) == 1 and name[:2].isupper() and any(map(_DEFINITION.search, before)):
        return False
    if name.isupper() and f"{name}s" in common_words:
        return False
    words = re.findall(r"\w+", name)
    is_term = all(word.lower() in common_words for word in words)
    if 2 * sum(map(bool, map(_ARTICLE.search, before))) >= len(before):
        return not (is_term or name.isupper())
    if not (is_term and all(map(is_everyday, words))):
        return True
    # "Target" is a firm where a sentence treats it as one, and "Management" seldom is.
    readings = [read(sentences[index], *span, False) for index, span in found.mentions]
    return len(words) == 1 and 2 * readings.count(Reading.NAME) > len(readings)
