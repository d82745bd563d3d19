"""The organisations that a report names, each with all its spellings and where they stand."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from ahocorasick_rs import AhoCorasick, MatchKind

from firmgraph.models.text.roles import Span
from firmgraph.names.context import Reading, read
from firmgraph.names.keys import core_words, name_key, without_legal_form
from firmgraph.names.language import HAN, HAN_CHARACTER
from firmgraph.names.mentions import NameFinder
from firmgraph.names.placeholders import is_placeholder
from firmgraph.names.words import FUNCTION_WORDS, is_everyday, is_place
from firmgraph.reports.tagger import tag_organisations

# A name is then found by its spelling, so the tagger need not see all of its sentences.
TAGGINGS_PER_NAME = 2
MAX_NAME_CHARACTERS = 100

_WORD = r"(?:[A-Z]|\d+[A-Z]|[a-z]{1,3}[A-Z])[\w&+-]*"
_CAPITALISED_RUN = re.compile(rf"(?<![\w-]){_WORD}(?: {_WORD})*")
_LEGAL_FORM = (
    r"(?:Inc|Corp|Co|Ltd|Pte|Pty|Bhd|Sdn)\b\.?|(?:S\.A|N\.V|B\.V|L\.P|L\.L\.C|S\.p\.A|K\.K)\.?"
    r"|(?:Incorporated|Corporation|Company|Limited|LLC|LLP|LP|PLC|plc|AG|SE|SA|NV|AB|ASA|GmbH|KG"
    r"|KGaA|Oyj?|A/S)\b"
)
# What a tagger tends to leave off the end of a name.
_REST_OF_NAME = re.compile(
    rf"(?:\.com\b)?(?: (?!{_LEGAL_FORM}){_WORD}){{0,3}}(?:(?:,| &| and)? (?:{_LEGAL_FORM}))+|\.com\b"
)
_DEFINED_AS = re.compile(
    r"(?:,? an? [\w ]{3,40})?(?:,? or (?:the )?[“\"]?|,? ?[(（](?:(?:the|or|collectively,?) )*[“\"]?)"
    rf"({_WORD}(?:[ .]{_WORD}){{0,3}})(?:[”\"]|[)）]|,|\.?$)"
)
_PUBLIC_BODY = re.compile(
    r"\b(?:Administration|Agency|Agencies|Air Force|Army|Association|Authority|Board|Bureau|College"
    r"|Commission|Committee|Congress|Council|Court|Department|Federal Reserve|Government|Institutes?"
    r"|Ministry|Navy|Office of|Organi[sz]ation|Parliament|Senate|Stock (?:Exchange|Market)|Treasury"
    r"|University|Act|Agreement|Index|Plan|Program|Segment|Medica(?:re|id)|European Union"
    r"|SEC|FDA|EMA|FAA|FCC|FTC|FERC|EPA|IRS|FASB|CMS|NASA|NIH|Do[DEJ]|DO[DEJ]|OEMs?|ODMs?)\b"
)
# The tagger reads no Chinese, whose reports give firms' full names.
_CHINESE_NAME = re.compile(
    rf"(?:^|(?<=[^{HAN}]|[向與与及和為为由自予給给]|括))"
    rf"(?:(?![向與与及為为的])[{HAN}]|[(（][{HAN}]{{2,4}}[)）]){{2,16}}?(?:股份)?有限(?:[責责]任)?公司"
)
_OUR = re.compile(r"\b(?:[Oo]ur|[Ii]ts|Company['’]s) $")
_THE = re.compile(r"\b[Tt]he [“\"]?$")


class Kind(Enum):
    FIRM = auto()
    # The reporting firm, or something that bears its name.
    OWN = auto()
    # A public body, a product or a defined term.
    OTHER = auto()


@dataclass(eq=False)
class Organisation:
    """`names` has the fullest first. A place is a sentence's index and a span in it."""

    names: list[str]
    kind: Kind = Kind.FIRM
    places: list[tuple[int, Span]] = field(default_factory=list)


def find_organisations(
    sentences: Sequence[str], own_names: Sequence[str], known: NameFinder
) -> list[Organisation]:
    """The other firms that the sentences name, and the reporting firm itself."""
    spellings = Counter(name for found in _tagged(sentences) for name in found)
    certain = set()
    for sentence in sentences:
        certain |= {_whole_name(sentence, start, end) for _, start, end in known.find(sentence)}
        certain.update(_CHINESE_NAME.findall(sentence))
    names = [name for name in {*spellings, *certain} if _may_be_name(name)]
    organisations = _group(names, sentences, own_names)
    _locate(organisations, sentences)
    in_lower_case = set(re.findall(r"\b[a-z]+\b", " ".join(sentences)))
    for organisation in organisations:
        is_sure = not certain.isdisjoint(organisation.names)
        if organisation.kind is Kind.FIRM and not is_sure:
            is_firm = _is_firm(organisation, sentences, in_lower_case)
            organisation.kind = Kind.FIRM if is_firm else Kind.OTHER
    return [found for found in organisations if found.kind is not Kind.OTHER and found.places]


def _tagged(sentences: Sequence[str]) -> Iterator[list[str]]:
    """The names that the tagger finds in those sentences that may hold a new one."""
    taggings: Counter[str] = Counter()
    chosen = []
    for sentence in sentences:
        runs = {run for run in _possible_names(sentence) if taggings[run] < TAGGINGS_PER_NAME}
        if runs:
            taggings.update(runs)
            chosen.append(sentence)
    for sentence, spans in zip(chosen, tag_organisations(chosen), strict=True):
        yield [_whole_name(sentence, start, end) for start, end in spans]


def _possible_names(sentence: str) -> Iterator[str]:
    if HAN_CHARACTER.search(sentence):
        return
    for match in _CAPITALISED_RUN.finditer(sentence):
        first, _, rest = match[0].partition(" ")
        run = rest if first.lower() in FUNCTION_WORDS else match[0]
        # A capital says nothing of an ordinary word that begins a sentence.
        is_plain = run.isalpha() and read(sentence, *match.span(), False) is Reading.WORD
        if _may_be_name(run) and not is_plain and not _PUBLIC_BODY.search(run):
            yield run


def _whole_name(sentence: str, start: int, end: int) -> str:
    if rest := _REST_OF_NAME.match(sentence, end):
        end = rest.end()
    name = re.sub(r"^the |['’]s?$", "", sentence[start:end].strip(' ,;:“”"(-•|&'))
    if name.count("(") != name.count(")"):
        name = name.partition("(")[0].strip(" )")
    abbreviated = re.search(rf"(?:{_LEGAL_FORM})$", name)
    return name if abbreviated else name.rstrip(".")


def _may_be_name(name: str) -> bool:
    if not 1 < len(name) <= MAX_NAME_CHARACTERS or name.islower():
        return False
    is_only_form = re.fullmatch(rf"(?:The )?(?:(?:{_LEGAL_FORM}),? ?)+", name)
    return not (is_only_form or is_place(name) or is_placeholder(name))


def _group(
    names: list[str], sentences: Sequence[str], own_names: Sequence[str]
) -> list[Organisation]:
    """Joins each name with the short forms that the report defines, or that only it begins with."""
    own = Organisation(list(own_names), Kind.OWN)
    by_name: dict[str, Organisation] = {}
    definitions = _definitions([*names, *own_names], sentences)
    for name in sorted({*names, *own_names}, key=lambda name: (-len(name), name)):
        if name in by_name:
            continue
        words = core_words(name)
        longer = {
            organisation
            for other, organisation in by_name.items()
            if organisation is not own and core_words(other)[: len(words)] == words
            if name_key(name).is_compatible(name_key(other))
            if name_key(name).is_bare or name_key(name).core == name_key(other).core
        }
        if _bears_own_name(name, own_names):
            organisation = own
        else:
            organisation = longer.pop() if len(longer) == 1 else Organisation([])
        for spelling in (name, *definitions[name]):
            if by_name.setdefault(spelling, organisation) is organisation:
                organisation.names += [] if spelling in organisation.names else [spelling]
    # A short form that several longer names begin with stays a firm of its own.
    for name, organisation in list(by_name.items()):
        short = without_legal_form(name)
        if short not in by_name and _may_be_name(short) and not is_everyday(short):
            by_name[short] = organisation
            organisation.names.append(short)
    return list(dict.fromkeys(by_name.values()))


def _definitions(names: list[str], sentences: Sequence[str]) -> dict[str, list[str]]:
    """The short forms in `Alder Cell Works ("ACW")` and `Alder Cell Works, or ACW`."""
    found: dict[str, list[str]] = defaultdict(list)
    for index, name, (_, end) in _occurrences(names, sentences):
        match = _DEFINED_AS.match(sentences[index], end)
        if match and _may_be_name(match[1]) and _shortens(match[1], name):
            found[name].append(match[1])
    return found


def _shortens(short: str, name: str) -> bool:
    """Whether the short form's letters stand in the name, in their order."""
    letters = iter(name.casefold())
    is_generic = is_everyday(short) and not name.startswith(short)
    in_order = all(letter in letters for letter in short.casefold() if letter.isalnum())
    return in_order and short != name and not is_generic


def _bears_own_name(name: str, own_names: Sequence[str]) -> bool:
    """Such a name is the firm's, or a product's or a unit's. "General" alone is too common."""
    words = core_words(name)
    for own in map(core_words, own_names):
        shared = min(len(words), len(own))
        is_unusual = len(own[0]) > 2 and not (is_everyday(own[0]) or is_place(own[0]))
        if words[:shared] == own[:shared] or (is_unusual and words[0] == own[0]):
            return True
    return False


def _locate(organisations: list[Organisation], sentences: Sequence[str]) -> None:
    by_name = {name: organisation for organisation in organisations for name in organisation.names}
    for index, name, span in _occurrences(list(by_name), sentences):
        is_word = is_everyday(name) and read(sentences[index], *span, False) is Reading.WORD
        if not is_word:
            by_name[name].places.append((index, span))


def _occurrences(names: list[str], sentences: Sequence[str]) -> Iterator[tuple[int, str, Span]]:
    """Wherever a name stands as whole words. Of two that overlap, the longer counts."""
    if not names:
        return
    automaton = AhoCorasick(names, matchkind=MatchKind.LeftmostLongest)
    for index, sentence in enumerate(sentences):
        for which, start, end in automaton.find_matches_as_indexes(sentence):
            neighbours = sentence[max(start - 1, 0) : start] + sentence[end : end + 1]
            if HAN_CHARACTER.search(names[which]) or not re.search("[A-Za-z0-9]", neighbours):
                yield index, names[which], (start, end)


def _is_firm(organisation: Organisation, sentences: Sequence[str], in_lower_case: set[str]) -> bool:
    """Whether a tagged name is a firm's, by how the whole report uses it."""
    name = organisation.names[0]
    has_legal_form = bool(name_key(name).legal_forms)
    if has_legal_form:
        return True
    if _PUBLIC_BODY.search(name):
        return False
    before = [sentences[index][:start] for index, (start, _) in organisation.places]
    # One says "our Aurel line" and "the Licensor", but "our supplier, Aurel".
    if 4 * sum(bool(_OUR.search(text)) for text in before) >= len(before):
        return False
    is_term = all(word.lower() in in_lower_case for word in re.findall(r"\w+", name))
    after_the = 2 * sum(bool(_THE.search(text)) for text in before) >= len(before)
    return not (after_the and (is_term or name.isupper()))
