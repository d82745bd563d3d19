"""The sentences of a report that may speak of another firm, each with what leads in to it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from firmgraph.reports.documents import sentences
from firmgraph.reports.paragraphs import is_heading

BULLET = "•"
CELL_SEPARATOR = " | "
MAX_LEAD_IN_CHARACTERS = 300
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
    return [found for found in distinct if _CUE.search(found.text)]


def _all_statements(paragraphs: Iterable[str]) -> Iterator[Statement]:
    last_sentence = ""
    for paragraph in paragraphs:
        if not (parts := list(sentences(paragraph))):
            continue
        is_item = paragraph.startswith(BULLET) or CELL_SEPARATOR in paragraph
        lead_in = last_sentence[-MAX_LEAD_IN_CHARACTERS:] if is_item else ""
        # A heading has a capital in every long word, and the tagger would take it for a name.
        if not is_heading(paragraph) or re.search(r" [a-z]{5}", paragraph):
            yield Statement(parts[0], lead_in)
        yield from map(Statement, parts[1:])
        if not is_item:
            last_sentence = parts[-1]
