"""A report in Markdown, as PDF converters write it, as the pages that its HTML would give."""

import re

import lxml.html
from markdown_it import MarkdownIt
from markdown_it.token import Token

from firmgraph.reports.html_pages import html_pages
from firmgraph.reports.paragraphs import PAGE_BREAK, Page

# Plain text has a stray sign too, such as a footnote marked "#", but far more seldom than this.
CHARACTERS_PER_SIGN = 5_000

# A heading, strong emphasis, a link or an image, or a table's rule row.
_SIGN = re.compile(
    r"(?m)^#{1,6} \S|(?<!\*)\*\*[^\s*][^*\n]{0,200}(?<!\s)\*\*(?!\*)|\]\([^\s()]{1,200}\)"
    r"|^\| ?:?-{3,}:? ?\|"
)
# The converter Marker numbers its pages "{7}------".
_PAGE_BREAK = re.compile(PAGE_BREAK.pattern + r"|^\{\d+\}-{4,}")
# Converters leave no blank line after a list, so its last item would take in the next paragraph.
_ITEM_BEFORE_MARGIN = re.compile(r"(?m)^[ \t]*[-*+] .*\n(?=\S)")
# They also keep a symbol font's bullet after their own,
_SECOND_BULLET = re.compile(r"(?m)^([ \t]*[-*+] )[§Øü◾] (?!\d)")
# and may write each table as a whole HTML page.
_PAGE_TAG = re.compile(r"(?i)</?(html|body)>")
# CommonMark would print the stars of a bold full stop that follows a word.
_BOLD_PUNCTUATION = re.compile(r"(?<=\w)\*\*([.,:;—]+)\*\*")
# Indented text in a report is not code.
_PARSER = MarkdownIt("commonmark").enable("table").disable("code")


def is_markdown(name: str, text: str) -> bool:
    """By the text, since converters also write Markdown into .txt files."""
    needed = 1 if name.lower().endswith(".md") else max(2, len(text) / CHARACTERS_PER_SIGN)
    return len(_SIGN.findall(text)) >= needed


def markdown_pages(text: str) -> list[Page]:
    text = _PAGE_BREAK.sub("\n\n---\n\n", _PAGE_TAG.sub("", text))
    text = _SECOND_BULLET.sub(r"\1", _ITEM_BEFORE_MARGIN.sub("\\g<0>\n", text))
    tokens = _PARSER.parse(_BOLD_PUNCTUATION.sub(r"\1", text))
    _restyle(tokens)
    markup = _PARSER.renderer.render(tokens, _PARSER.options, {})
    return html_pages(lxml.html.document_fromstring(f"<html><body>{markup}</body></html>"))


def _restyle(tokens: list[Token]) -> None:
    """A rule ends a page. A numbered item keeps its number, which may be a sentence's year."""
    number = ""
    for token in tokens:
        if token.type == "hr":
            token.attrSet("style", "break-after: page")
        elif token.tag == "li" and token.markup in ".)":
            token.tag = "div"
            number = token.info and f"{token.info}{token.markup} "
        elif number and token.children:
            token.children.insert(0, Token("text", "", 0, content=number))
            number = ""
