"""From a report's pages to clean paragraphs: no page furniture, and no sentence cut in two."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from firmgraph.names.language import HAN

BULLET = "• "
CELL_SEPARATOR = " | "
# A running head is among this many blocks at a page's top or bottom,
EDGE_BLOCKS = 4
# and recurs on two more pages within this many, since left and right pages may differ.
NEARBY_PAGES = 4
MAX_HEADING_CHARACTERS = 120
# Text with longer lines than this has a paragraph on each.
MAX_WRAPPED_WIDTH = 200
MIN_WRAPPED_WIDTH = 20

# A page is a list of blocks: paragraphs, headings, bullets and table rows.
Page = list[str]

ITEM_HEADING = re.compile(r"(?i)(?:part [iv]+\W*)?item[ s]*\d+[a-k]?(?![a-z\d])")
PAGE_BREAK = re.compile(r"(?im)\f|<page>|^[ \t]*- ?\d{1,3} ?-[ \t\r]*$")
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\xad\u200b\ufeff\ufffe]")
_MARKS = "•●◦○▪■□‣∙·♦◆❖➢➤►\x95\uf0a7\uf0b7\uf0d8"
_LEADING_BULLET = re.compile(rf"^(?:[{_MARKS}] ?|[-–—*] (?=[^\W\d]))")
_BULLET_IN_LINE = re.compile(r"(?:(?<=[:;.])|(?<=; and)) (?=• )")
# In a cell of their own, these letters are bullets in a symbol font.
_BULLET_CELL = re.compile(rf"[{_MARKS}§Øüloqn*–—-]")
_LABEL_CELL = re.compile(r"(?i)item ?\d+[a-k]?\W?|\(?(\d{1,2}|[a-z]|[ivx]+)[.)]")
_SPLIT_AMOUNT = re.compile(r"(?<=[$€£¥(]) \| | \| (?=[)%])")
_COLUMN_GAP = re.compile(r"(?<=\S)(?: {4,}|\s*\t\s*| ?\.{4,} *)(?=\S)")
_RULE = re.compile(r"[-—_=*\s]*|(?:\s*</?(?i:table|caption|s|c|fn)>)+\s*")
_PAGE_NUMBER = re.compile(
    r"(?i)[-–— ]*(page )?([a-z]{1,2} ?- ?)?(\d{1,3}|[ivx]{1,5})( ?(of|/) ?(f-)?\d+)?[-–—. ]*"
    r"|第 ?\d+ ?[页頁].{0,12}"
)
_NAVIGATION = re.compile(r"(?i)((back|return) to )?(table of )?contents( \| \d+)?")
_FINISHED = re.compile(r"[.!?:;。！？：；][”’\")）]*$")
_OPEN_ENDED = re.compile(r"(,|\b(and|or|of|the|to|with|from|by|as|including|in|for|see|under))$")
_WIDE_CHARACTER = re.compile(f"[{HAN}，、。；：（）]")


def tidy(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def table_row(cells: Iterable[str]) -> str:
    """The cells as one block. Filings also lay out bullets and numbered headings as tables."""
    first, *others = list(filter(None, map(tidy, cells))) or [""]
    if len(others) == 1 and _BULLET_CELL.fullmatch(first):
        return BULLET + others[0]
    if others and _LABEL_CELL.fullmatch(first):
        first = f"{first} {others.pop(0)}"
    return _SPLIT_AMOUNT.sub("", CELL_SEPARATOR.join([first, *others]))


def text_pages(text: str) -> list[Page]:
    """The pages of plain text, which form feeds, EDGAR's page tags or page numbers divide."""
    return [_unwrapped(page.strip().splitlines()) for page in PAGE_BREAK.split(text)]


def clean_paragraphs(pages: Sequence[Page]) -> list[str]:
    paragraphs: list[str] = []
    for page in _without_furniture(pages):
        for position, block in enumerate(page):
            block = _LEADING_BULLET.sub(BULLET, block)
            if paragraphs and _continues(paragraphs[-1], block, starts_page=position == 0):
                paragraphs[-1] = _joined(paragraphs[-1], block)
            else:
                paragraphs.append(block)
    parts = (part for paragraph in paragraphs for part in _BULLET_IN_LINE.split(paragraph))
    return [part for part in parts if part != BULLET]


def is_heading(paragraph: str) -> bool:
    is_short = len(paragraph) <= MAX_HEADING_CHARACTERS
    is_plain = not paragraph.startswith(BULLET) and CELL_SEPARATOR not in paragraph
    return is_short and is_plain and not _FINISHED.search(paragraph)


def _unwrapped(lines: Sequence[str]) -> Page:
    """Joins each line that runs to the right margin with the next."""
    tidied = ["" if _RULE.fullmatch(x) else table_row(_COLUMN_GAP.split(x.strip())) for x in lines]
    width = _usual_width(tidied)
    is_wrapped = MIN_WRAPPED_WIDTH <= width <= MAX_WRAPPED_WIDTH
    # Where no blank lines divide paragraphs, one may as well end at the margin as go on.
    has_blank_lines = tidied.count("") > len(lines) / 10
    blocks: Page = []
    previous = ""
    for number, line in enumerate(tidied, 1):
        if not line:
            previous = ""
            continue
        first_word = "" if _WIDE_CHARACTER.match(line) else line.split()[0]
        was_full = is_wrapped and len(previous) + len(first_word) >= 0.8 * width
        if _FINISHED.search(previous):
            was_full = was_full and has_blank_lines
        stands_alone = (
            _is_bullet_or_row(line)
            or CELL_SEPARATOR in previous
            or ITEM_HEADING.match(previous)
            or (previous.startswith("(") and previous.endswith(")"))
            or (ITEM_HEADING.match(line) and not _OPEN_ENDED.search(previous))
            or (number == len(lines) and _PAGE_NUMBER.fullmatch(line))
        )
        if previous and was_full and not stands_alone:
            blocks[-1] = _joined(blocks[-1], line)
        else:
            blocks.append(line)
        previous = line
    return blocks


def _usual_width(lines: Sequence[str]) -> int:
    """The length of the line that holds the median character, so that headings count for little."""
    lengths = sorted(len(line) for line in lines if CELL_SEPARATOR not in line) or [0]
    return lengths[bisect_left(list(accumulate(lengths)), sum(lengths) / 2)]


def _without_furniture(pages: Sequence[Page]) -> Iterator[Page]:
    """The pages without their numbers, navigation links and running heads."""
    pages_with: defaultdict[str, list[int]] = defaultdict(list)
    for number, page in enumerate(pages):
        for key in {_without_numbers(page[position]) for position in _edges(page)}:
            pages_with[key].append(number)

    def is_furniture(block: str, number: int) -> bool:
        if _PAGE_NUMBER.fullmatch(block):
            return True
        if len(block) > MAX_HEADING_CHARACTERS or _LEADING_BULLET.match(block):
            return False
        numbers = pages_with[_without_numbers(block)]
        # An item's heading may go on as its running head.
        if ITEM_HEADING.match(block) and number == numbers[0]:
            return False
        return sum(abs(other - number) <= NEARBY_PAGES for other in numbers) > 2

    for number, page in enumerate(pages):
        dropped = {position for position in _edges(page) if is_furniture(page[position], number)}
        yield [
            block
            for position, block in enumerate(page)
            if not (position in dropped or _NAVIGATION.fullmatch(block) or _RULE.fullmatch(block))
        ]


def _edges(page: Page) -> set[int]:
    positions = range(len(page))
    return {*positions[:EDGE_BLOCKS], *positions[-EDGE_BLOCKS:]}


def _without_numbers(block: str) -> str:
    """The block without a page number at either end."""
    return re.sub(r"^\d{1,3}\b[ |]*|[ |]*(?<![\d,.])\d{1,3}$", "", block[:MAX_HEADING_CHARACTERS])


def _continues(previous: str, block: str, starts_page: bool) -> bool:
    """Whether the block is the rest of the previous one's sentence."""
    if previous == BULLET:
        return not _is_bullet_or_row(block)
    if _is_bullet_or_row(block) or CELL_SEPARATOR in previous or ITEM_HEADING.match(previous):
        return False
    ending = previous[-MAX_HEADING_CHARACTERS:]
    is_long = len(previous) > MAX_HEADING_CHARACTERS
    # Not iPhone or eBay.
    if block.split()[0].islower() and block[0].isalpha():
        is_listed = _LABEL_CELL.match(block)
        return not is_listed and (not _FINISHED.search(ending) or (starts_page and is_long))
    if _FINISHED.search(ending) or ITEM_HEADING.match(block):
        return False
    if is_long and starts_page:
        return not is_heading(block) and not previous.isupper()
    return bool(_OPEN_ENDED.search(ending)) and " " in previous and not is_heading(block)


def _is_bullet_or_row(block: str) -> bool:
    return bool(_LEADING_BULLET.match(block)) or CELL_SEPARATOR in block


def _joined(first: str, second: str) -> str:
    is_chinese = _WIDE_CHARACTER.match(first[-1]) and _WIDE_CHARACTER.match(second)
    is_tight = is_chinese or re.search(r"\w-$| $", first[-2:])
    return first + ("" if is_tight else " ") + second
