"""Finding a report's business section: Item 1 of a 10-K, or Item 4 of a 20-F."""

import re
from collections.abc import Sequence

from firmgraph.reports.paragraphs import (
    CELL_SEPARATOR,
    clean_paragraphs,
    is_heading,
    table_row,
    tidy,
)
from firmgraph.runtime.progress import log

# An entry in a table of contents, or a pointer to an exhibit, is shorter.
MIN_SECTION_CHARACTERS = 200
# With this many warnings of harm, text that should have ended at Item 1A has gone on into it.
MIN_RISK_WARNINGS = 5

_ITEM = r"(?i)(?:part i\W*)?item[ s]*"
# For each form: the item's number, its heading, and the headings that may follow it.
_ITEMS = {
    "10-K": (
        "1",
        re.compile(_ITEM + r"[1I]\W*((and|&) 2\W*)?((description of|our|the) )?business\W*"),
        re.compile(_ITEM + r"(1\W?[a-c]|2|3)(?![a-z\d])"),
    ),
    "20-F": (
        "4",
        re.compile(_ITEM + r"4\W*information (on|about) (the )?\w+\W*"),
        re.compile(_ITEM + r"(4\W?a\W*unresolved|5(?![a-z\d]))"),
    ),
}
# What follows the heading in a table of contents: a page, or a range of them.
_PAGES = re.compile(r"\d{1,3}(\W{1,3}\d{1,3})?")
_RISK_HEADING = re.compile(r"(?i)\W*(item\W*)?([1Il]\W?a\W*)?risk factors\W*\d*")
_ITEM_AFTER_RISKS = re.compile(_ITEM + r"1\W?[bc]")
_RISK_WARNING = re.compile(r"(?i)\b(could|may|would)\b[^.]{0,60}\b(adverse|harm)")


def business_section(form: str | None, paragraphs: Sequence[str], html: str | None) -> str | None:
    """The section with a paragraph on each line. A report on no known form is tried as a 10-K."""
    family = (form or "10-K")[:4]
    if family not in _ITEMS:
        return None
    section = _by_edgartools(family, html) if html and form else ""
    if _prose_length(section) < MIN_SECTION_CHARACTERS:
        section = _by_headings(family, paragraphs)
    return section if _prose_length(section) >= MIN_SECTION_CHARACTERS else None


def _by_edgartools(form: str, html: str) -> str:
    """It follows the links of the table of contents, or the pages of a cross-reference index."""
    from edgar.documents import HTMLParser, ParserConfig

    item, heading, _ = _ITEMS[form]
    config = ParserConfig(
        form=form, extract_xbrl=False, table_extraction=False, optimize_for_ai=False
    )
    try:
        section = HTMLParser(config).parse(html).sections.get_item(item)
        text = section.text() if section else ""
    except Exception as error:
        # Its heuristics may fail in any way on odd markup, and the headings may still be found.
        log.debug("edgartools found no sections: %r", error)
        return ""
    blocks: list[str] = []
    for block in re.split(r"\n\s*\n", text):
        rows = [re.split(r" {2,}", line.strip()) for line in block.splitlines()]
        is_table = len(rows) > 1 and sum(len(row) > 2 for row in rows) > len(rows) / 2
        blocks += map(table_row, rows) if is_table else [tidy(block)]
    return _after_heading(heading, clean_paragraphs([list(filter(None, blocks))]))


def _by_headings(form: str, paragraphs: Sequence[str]) -> str:
    _, heading, next_heading = _ITEMS[form]
    sections = [""]
    start = None
    for position, paragraph in enumerate(paragraphs):
        if start is None:
            match = heading.match(paragraph)
            if match and not _PAGES.fullmatch(paragraph, match.end()):
                start = position
        elif next_heading.match(paragraph):
            section = _after_heading(heading, paragraphs[start:position])
            if not _runs_into_risks(section, paragraph):
                sections.append(section)
            start = None
    # The table of contents has the same headings.
    return max(sections, key=_prose_length)


def _runs_into_risks(section: str, next_heading: str) -> bool:
    """Whether the heading of Item 1A was missed. Before 2005, the risks were part of Item 1."""
    if not _ITEM_AFTER_RISKS.match(next_heading):
        return False
    has_heading = any(map(_RISK_HEADING.fullmatch, section.splitlines()))
    return has_heading or len(_RISK_WARNING.findall(section)) >= MIN_RISK_WARNINGS


def _prose_length(section: str) -> int:
    """The entries of an index may be many, but they are all headings or table rows."""
    lines = section.splitlines()
    return sum(len(line) for line in lines if not (is_heading(line) or CELL_SEPARATOR in line))


def _after_heading(heading: re.Pattern[str], paragraphs: Sequence[str]) -> str:
    text = "\n".join(paragraphs)
    match = heading.match(text)
    # What follows the heading may open with a bracket or a quotation mark.
    return text[len(match[0].rstrip('("“•')) :] if match else text
