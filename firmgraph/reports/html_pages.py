"""An HTML report as pages of blocks, as a browser would print it."""

import re

from lxml import etree
from lxml.html import HtmlElement

from firmgraph.reports.paragraphs import BULLET, Page, table_row, text_pages, tidy

_BLOCK_TAGS = {
    "address", "article", "blockquote", "body", "br", "caption", "center", "dd", "div", "dl", "dt",
    "figcaption", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav",
    "ol", "p", "page", "pre", "section", "table", "td", "th", "tr", "ul",
}  # fmt: skip
_UNSEEN_TAGS = {"head", "script", "style", "title", "template", "ix:header"}
_HIDDEN = re.compile(r"display\s*:\s*none")
_BREAK_BEFORE = re.compile(r"break-before\s*:\s*(always|page)")
_BREAK_AFTER = re.compile(r"break-after\s*:\s*(always|page)")


def html_pages(tree: HtmlElement) -> list[Page]:
    printer = _Printer()
    # No recursion, because old filings nest hundreds of unclosed tags.
    walk = etree.iterwalk(tree, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        if event in ("comment", "pi"):
            printer.text.append(element.tail or "")
            continue
        tag, style = str(element.tag), element.get("style", "").lower()
        is_seen = tag not in _UNSEEN_TAGS and not _HIDDEN.search(style)
        if event == "end":
            if is_seen:
                printer.close(tag, style)
            printer.text.append(element.tail or "")
        elif is_seen:
            printer.open(tag, style)
            printer.text.append(element.text or "")
        else:
            walk.skip_subtree()
    printer.end_block()
    return [page for page in printer.pages if page]


class _Printer:
    def __init__(self) -> None:
        self.pages: list[Page] = [[]]
        # The pieces of the block that is being read.
        self.text: list[str] = []
        # For each table row that is open, its cells, each a list of blocks.
        self._rows: list[list[Page]] = []
        self._preformatted = 0

    def open(self, tag: str, style: str) -> None:
        if tag == "br" and self._preformatted:
            self.text.append("\n")
        elif tag in _BLOCK_TAGS:
            self.end_block()
        if tag == "page" or _BREAK_BEFORE.search(style):
            self.pages.append([])
        if tag == "tr":
            self._rows.append([[]])
        elif tag in ("td", "th") and self._rows:
            self._rows[-1].append([])
        elif tag == "li":
            self._add([BULLET.strip()])
        elif tag == "pre":
            self._preformatted += 1

    def close(self, tag: str, style: str) -> None:
        if tag in _BLOCK_TAGS and tag != "br":
            self.end_block()
        if tag == "tr":
            cells = [cell for cell in self._rows.pop() if cell]
            # A row with one cell is only a frame around its paragraphs.
            self._add(cells[0] if len(cells) == 1 else [table_row(map(" ".join, cells))])
        elif tag == "pre":
            self._preformatted -= 1
        if _BREAK_AFTER.search(style):
            self.pages.append([])

    def end_block(self) -> None:
        text = "".join(self.text)
        self.text.clear()
        if self._preformatted:
            self._add([block for page in text_pages(text) for block in page])
        elif text:
            self._add([tidy(text)])

    def _add(self, blocks: Page) -> None:
        (self._rows[-1][-1] if self._rows else self.pages[-1]).extend(filter(None, blocks))
