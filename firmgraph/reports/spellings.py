"""The names that stand in a report's sentences, as the tagger and the graph find them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from ahocorasick_rs import AhoCorasick, MatchKind

from firmgraph.models.text.roles import Span
from firmgraph.names.context import Reading, read
from firmgraph.names.language import HAN, HAN_CHARACTER
from firmgraph.names.mentions import NameFinder
from firmgraph.names.placeholders import is_placeholder
from firmgraph.names.words import FUNCTION_WORDS, is_everyday, is_place
from firmgraph.reports.tagger import tag_organisations

# A name is then found by its spelling, so the tagger need not see all of its sentences.
TAGGINGS_PER_NAME = 2
MAX_NAME_CHARACTERS = 100

WORD = r"(?:[A-ZÀ-Þ]|\d+[A-Z]|[a-z]{1,3}[A-Z])[\w&+!-]*"
LEGAL_FORM = (
    r"(?:Inc|Corp|Co|Ltd|Pte|Pty|Bhd|Sdn)\b\.?|(?:S\.A|N\.V|B\.V|L\.P|L\.L\.C|S\.p\.A|K\.K)\b\.?"
    r"|(?:Incorporated|Corporation|Company|Limited|LLC|LLP|LP|PLC|plc|AG|SE|SA|NV|AB|ASA|GmbH|KG"
    r"|KGaA|Oyj?|A/S)\b"
)
PUBLIC_BODY = re.compile(
    r"\b(?:Administration|Agency|Agencies|Air Force|Army|Association|Authority|Board|Bureau"
    r"|College|Commission|Committee|Congress|Council|Court|Department|Federal Reserve|Foundation"
    r"|Government|Institutes?|Ministry|Navy|Officer?|Organi[sz]ation|Parliament|School|Senate"
    r"|Stock (?:Exchange|Market)|Treasury|University|Act|Agreement|Index|Plan|Program|Segment"
    r"|Medica(?:re|id)|European Union|SEC|FDA|EMA|FAA|FCC|FTC|FERC|EPA|IRS|FASB|CMS|NASA|NIH"
    r"|D[oO][DEJ]|O[ED]Ms?)\b"
)
_CAPITALISED_RUN = re.compile(rf"(?<![\w-]){WORD}(?: {WORD})*")
_LEGAL_ENDING = re.compile(rf"(?:\.com\b)?(?:(?:,| &| and)? (?:{LEGAL_FORM}))*")
_LIST_COMMA = re.compile(rf"(?:,| and) (?!{LEGAL_FORM})")
# The tagger reads no Chinese, whose reports give firms' full names.
_CHINESE_NAME = re.compile(
    rf"(?:^|(?<=[^{HAN}]|[向與与及和為为由自予給给括是]))"
    rf"(?:(?![向與与及為为的括是])[{HAN}]|[(（][{HAN}]{{2,4}}[)）]){{2,16}}?有限(?:[責责]任)?公司"
)


def find_spellings(sentences: Sequence[str], known: NameFinder) -> dict[str, float]:
    """Each name, with the probability that it is an organisation's."""
    spellings = _tagged(sentences)
    for sentence in sentences:
        for _, start, end in known.find(sentence):
            spellings[_whole_name(sentence, start, end, is_exact=True)] = 1
        spellings |= dict.fromkeys(_CHINESE_NAME.findall(sentence), 1)
    return {
        name: probability
        for name, probability in spellings.items()
        # "Alder & Birch" is two firms if each is also named alone.
        if may_be_name(name) and not (" & " in name and spellings.keys() >= {*name.split(" & ")})
    }


def may_be_name(name: str) -> bool:
    if not 1 < len(name) <= MAX_NAME_CHARACTERS or name.islower() or name.isspace():
        return False
    words = name.split()
    # A cut phrase, or a plural such as "OEMs".
    if {words[0], words[-1]} & FUNCTION_WORDS or re.fullmatch("[A-Z]{2,}s", name):
        return False
    is_only_form = re.fullmatch(rf"(?:The )?(?:(?:{LEGAL_FORM}),? ?)+", name)
    return not (is_only_form or is_place(name) or is_placeholder(name))


def occurrences(names: list[str], sentences: Sequence[str]) -> Iterator[tuple[int, str, Span]]:
    """Wherever a name stands as whole words. Of two that overlap, the longer counts."""
    if not names:
        return
    automaton = AhoCorasick(names, matchkind=MatchKind.LeftmostLongest)
    for index, sentence in enumerate(sentences):
        for which, start, end in automaton.find_matches_as_indexes(sentence):
            neighbours = sentence[max(start - 1, 0) : start] + sentence[end : end + 1]
            if HAN_CHARACTER.search(names[which]) or not re.search("[A-Za-z0-9]", neighbours):
                yield index, names[which], (start, end)


def _tagged(sentences: Sequence[str]) -> dict[str, float]:
    """The names that the tagger finds, in those sentences that may hold a new one."""
    taggings: Counter[str] = Counter()
    chosen = []
    for sentence in sentences:
        if runs := {run for run in _possible_names(sentence) if taggings[run] < TAGGINGS_PER_NAME}:
            taggings.update(runs)
            chosen.append(sentence)
    tagged: dict[tuple[int, str], float] = {}
    for index, tags in enumerate(tag_organisations(chosen)):
        sentence = chosen[index]
        for (start, end), probability in tags:
            if PUBLIC_BODY.search(sentence, start, end):
                tagged[index, _whole_name(sentence, start, end)] = probability
                continue
            # It may run the names of a list together.
            commas = [i for m in _LIST_COMMA.finditer(sentence, start) for i in m.span() if i < end]
            ends = [start, *commas, end]
            for first, last in zip(ends[::2], ends[1::2], strict=False):
                tagged[index, _whole_name(sentence, first, last)] = probability
    # Where the tagger has passed a name by, that speaks against it.
    probabilities = defaultdict(list)
    for index, name, _ in occurrences([*{name for _, name in tagged if name}], chosen):
        probabilities[name].append(tagged.get((index, name), 0))
    return {name: fmean(found) for name, found in probabilities.items()}


def _possible_names(sentence: str) -> Iterator[str]:
    if HAN_CHARACTER.search(sentence):
        return
    for match in _CAPITALISED_RUN.finditer(sentence):
        first, _, rest = match[0].partition(" ")
        run = rest if first.lower() in FUNCTION_WORDS else match[0]
        # A capital says nothing of an ordinary word that begins a sentence.
        is_plain = run.isalpha() and read(sentence, *match.span(), False) is Reading.WORD
        if may_be_name(run) and not is_plain and not PUBLIC_BODY.search(run):
            yield run


def _whole_name(sentence: str, start: int, end: int, is_exact: bool = False) -> str:
    """The name with its legal form and, unless its ends are known, with the words around it."""
    for run in () if is_exact else _CAPITALISED_RUN.finditer(sentence):
        if run.start() < start < run.end():
            # The first word of a sentence has a capital anyway.
            first = run[0].split()[0]
            is_plain = not re.search(r"\w", sentence[: run.start()]) and is_everyday(first)
            start = min(start, run.start() + is_plain * (len(first) + 1))
        if run.start() < end < run.end():
            end = run.end()
    start_of_form = end - sentence[:end].endswith(",")
    if re.search(rf"(?:{LEGAL_FORM})$", sentence[start : end + 1]) and sentence[end:][:1] == ".":
        start_of_form += 1
    ending = _LEGAL_ENDING.match(sentence, start_of_form)
    name = sentence[start : ending.end() if ending else end].strip(' ,;:“”"(-•|&')
    name = re.sub(r"^the |['’]s?$", "", name)
    if name.count("(") != name.count(")"):
        name = name.partition("(")[0].strip(" )")
    return name if re.search(rf"(?:{LEGAL_FORM})$", name) else name.rstrip(".")
