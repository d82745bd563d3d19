"""The sentences of a report that may speak of another firm, each with what leads in to it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from firmgraph.names.language import HAN
from firmgraph.reports.paragraphs import BULLET, CELL_SEPARATOR
from firmgraph.reports.sentences import whole_sentences

MAX_CHARACTERS = 600
MAX_LEAD_IN_CHARACTERS = 300
LIST_START_CHARACTERS = 200
_BETWEEN_NAMES = re.compile(r"[,;] (?=[A-Z]\w{4})|[、，；]")
# Only a cheap first pass, so it is broad. The role is never taken from it.
_CUE = re.compile(
    r"suppl[yi]|vendor|purchas|\bbuy|bought|sourc|procur|foundr|manufactur|fabricat|assembl"
    r"|\brel(?:y|ies|ian)|depend|utiliz|\bus(?:e[sd]?|ing)\b|\bhost|provid|obtain|engage|leas(?:e|ing)"
    r"|customer|client|tenant|\bsales?\b|\bsell|\bsold|revenue|accounted|distribut|resell|retailer"
    r"|deliver|\bship|order|award|royalt|licen[cs]|contract|agreement|relationship|compet|rival"
    r"|partner|collaborat|alliance|joint|subsidiar|acqui[rs]|\bown|parent|stake|(?:stock|share)holder"
    r"|invest|供[應应貨货]|採購|采购|進貨|客[戶户]|[銷销][售貨货]|出[貨货]|代[工理]|競爭|竞争|同[業业]"
    r"|合[作資资]|[子母]公司|股[東东]|持[股有]|旗下",
    re.IGNORECASE,
)
# The index of exhibits lists contracts that may be long over, and every report has the others.
_BOILERPLATE = re.compile(
    r"\bExhibit \d|(?i:incorporated (?:herein )?by reference)|\| (?:8-K|10-[KQ]|S-\d|20-F|6-K)\b"
    r"|Agreement\b.{0,80}\bdated\b.{0,60}\bamong\b|registered public accounting|holders of record"
    r"|(?i:at-the-market|underwrit(?:er|ing agreement)|sales agent|\bwarrants\b)"
)


class Statement(NamedTuple):
    """A sentence. A bullet or a table's row has the words that introduce its list or table."""

    sentence: str
    lead_in: str = ""

    @property
    def text(self) -> str:
        return f"{self.lead_in} {self.sentence}" if self.lead_in else self.sentence

    @property
    def quote(self) -> str:
        """The report's own words. Other items may stand between the two parts."""
        return f"{self.lead_in} … {self.sentence}" if self.lead_in else self.sentence


def statements(paragraphs: Iterable[str]) -> list[Statement]:
    """The distinct statements that have a word of trade, rivalry or ownership, in order."""
    distinct = dict.fromkeys(_all_statements(paragraphs))
    return [
        found
        for found in distinct
        if _CUE.search(found.text) and not _BOILERPLATE.search(found.sentence)
    ]


def _all_statements(paragraphs: Iterable[str]) -> Iterator[Statement]:
    last_sentence = ""
    for paragraph in paragraphs:
        if not (parts := whole_sentences(paragraph)):
            continue
        is_item = paragraph.startswith(BULLET) or CELL_SEPARATOR in paragraph
        lead_in = last_sentence[-MAX_LEAD_IN_CHARACTERS:] if is_item else ""
        if _is_worth_reading(paragraph):
            yield from _in_pieces(parts[0], lead_in)
        for sentence in parts[1:]:
            yield from _in_pieces(sentence, "")
        if not is_item:
            last_sentence = parts[-1]


def _in_pieces(sentence: str, lead_in: str) -> Iterator[Statement]:
    """A list too long for the models is cut between names. Its start leads in to the rest."""
    start = sentence[:LIST_START_CHARACTERS].rpartition(" ")[0]
    while len(sentence) > MAX_CHARACTERS:
        head = sentence[:MAX_CHARACTERS]
        cuts = [match.end() for match in _BETWEEN_NAMES.finditer(head, MAX_CHARACTERS // 2)]
        cut = cuts[-1] if cuts else head.rfind(" ", 1) + 1 or MAX_CHARACTERS
        yield Statement(sentence[:cut].rstrip(), lead_in)
        sentence, lead_in = sentence[cut:], lead_in or start
    yield Statement(sentence, lead_in)


def _is_worth_reading(paragraph: str) -> bool:
    """A tagger takes the labels of accounts, and headings with their capitals, for names."""
    if paragraph.startswith(BULLET):
        return True
    if CELL_SEPARATOR in paragraph:
        return not re.search(r"\d,\d{3}|\$", paragraph) or "%" in paragraph
    return bool(re.search(rf"\b[a-z]{{4}}|[{HAN}]|[.;]$", paragraph))
