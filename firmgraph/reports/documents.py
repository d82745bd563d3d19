"""A report in HTML, text, Markdown or PDF, as its cover, business section and paragraphs."""

import datetime
import html
import re
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import pypdfium2
from lxml import etree

from firmgraph.errors import InputError
from firmgraph.reports.cover import Cover, Revenue, header_cover, printed_cover, xbrl_cover
from firmgraph.reports.edgar_folders import keep_edgartools_in_our_cache
from firmgraph.reports.html_pages import html_pages
from firmgraph.reports.markdown_pages import is_markdown, markdown_pages
from firmgraph.reports.paragraphs import Page, clean_paragraphs, text_pages
from firmgraph.reports.sections import business_section
from firmgraph.tables.decoding import check_size, read_text

SUFFIXES = (".htm", ".html", ".xhtml", ".txt", ".md", ".pdf")
MAX_REPORT_BYTES = 100_000_000
MAX_REPORT_CHARACTERS = 5_000_000
MIN_CHARACTERS = 200

# EDGAR wraps each document of a submission, and the report comes before its exhibits.
_SUBMISSION = re.compile(
    r"(?is)(.{0,20000}?<(?:sec-)?document>.{0,20000}?)<text>(.*?)(?:</text>|\Z)"
)
# edgartools saves a filing in plain text inside these tags.
_WRAPPED_TEXT = re.compile(r"(?s)<html><body><div>(?!.*</(?i:p|td)>|.*<div)(.*?)</div></body>")
_HTML = re.compile(r"(?is)<html\b.*?(</html>|\Z)")
_BLOCK_END = re.compile(r"(?i)</(p|div|td)>")


@dataclass(frozen=True)
class Document:
    """A report. What it does not state is None, and `form` is None if it is on no SEC form."""

    name: str
    # In order. Each heading, bullet ("• …") and table row ("… | …") is a paragraph of its own.
    paragraphs: list[str] = field(repr=False)
    # Item 1 of a 10-K or Item 4 of a 20-F, with a paragraph on each line.
    business_section: str | None = field(default=None, repr=False)
    registrant: str | None = None
    cik: str | None = None
    tickers: tuple[str, ...] = ()
    form: str | None = None
    filed: datetime.date | None = None
    period_end: datetime.date | None = None
    accession: str | None = None
    revenue: Revenue | None = None

    @property
    def is_amendment(self) -> bool:
        return (self.form or "").endswith("/A")

    @property
    def date(self) -> datetime.date | None:
        """When it was filed, or else the end of the year that it covers."""
        return self.filed or self.period_end

    @property
    def text(self) -> str:
        return "\n".join(self.paragraphs)


def read_document(path: Path, encoding: str | None) -> Document:
    """Reads an HTML, text or PDF report."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is not a report in HTML, text or PDF.")
    check_size(path, MAX_REPORT_BYTES)
    text = _pdf_text(path) if suffix == ".pdf" else read_text(path, encoding)
    return parse_document(str(path), text, is_html="htm" in suffix)


def parse_document(name: str, text: str, is_html: bool, known: Cover | None = None) -> Document:
    """The report in a file's text. `known` is what EDGAR's index says of it, which comes first."""
    header = Cover()
    if submission := _SUBMISSION.match(text):
        header, text = header_cover(submission[1]), submission[2]
    markup = None
    read_pages = text_pages
    if wrapped := _WRAPPED_TEXT.match(text):
        text = wrapped[1]
    elif not (is_html or submission) and is_markdown(name, text):
        read_pages = markdown_pages
    elif page := _HTML.search(text):
        markup = page[0]
    elif is_html or (submission and _BLOCK_END.search(text)):
        markup = text
    if markup is None:
        pages, tagged = read_pages(html.unescape(text) if submission else text), Cover()
    else:
        pages, tagged = _read_html(markup)
    blocks = [block for page in pages for block in page]
    size = sum(len(block) + 1 for block in blocks)
    if size < MIN_CHARACTERS:
        raise InputError(f"{name} holds almost no text; a scanned report needs OCR first.")
    if size > MAX_REPORT_CHARACTERS:
        raise InputError(f"{name} is over the limit of {MAX_REPORT_CHARACTERS:,} characters.")
    cover = (known or Cover()).filled_from(header).filled_from(tagged)
    cover = cover.filled_from(printed_cover(blocks))
    paragraphs = clean_paragraphs(pages)
    section = business_section(cover.form, paragraphs, markup)
    return Document(name, paragraphs, section, **cover._asdict())


def _read_html(markup: str) -> tuple[list[Page], Cover]:
    keep_edgartools_in_our_cache()
    from edgar.documents.parser import parse_xbrl_tree

    try:
        tree = parse_xbrl_tree(markup)
    except etree.ParserError:
        return [], Cover()
    return html_pages(tree), xbrl_cover(tree)


def _pdf_text(path: Path) -> str:
    try:
        with closing(pypdfium2.PdfDocument(path)) as pages:
            return "\f".join(page.get_textpage().get_text_bounded() for page in pages)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path} cannot be read as a PDF: {error}") from error
