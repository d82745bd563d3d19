"""An annual report as plain text, and the parts of it that matter."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import inscriptis
import pypdfium2
from inscriptis.css_profiles import CSS_PROFILES
from inscriptis.model.config import ParserConfig

from firmgraph.errors import InputError
from firmgraph.tables.decoding import check_size, read_text

SUFFIXES = (".htm", ".html", ".xhtml", ".txt", ".md", ".pdf")
MAX_REPORT_BYTES = 100_000_000
MAX_REPORT_CHARACTERS = 5_000_000
MIN_CHARACTERS = 200
MAX_SENTENCE_CHARACTERS = 600

# The library's default puts a space between spans, which filings use inside words.
_BROWSER_LIKE_CONFIG = ParserConfig(css=CSS_PROFILES["strict"])
_SECTION = r"(?im)^(?:part i\W*)?item[ s]+{}"
_BUSINESS = re.compile(_SECTION.format(r"1\W+(and 2\W+)?(description of )?business"))
_AFTER_BUSINESS = re.compile(_SECTION.format(r"(1a|2|3)\b"))
_HEADING = re.compile(_SECTION.format(r"\d+[a-c]?\W[^.\n]{0,80}\.?$"))
_REGISTRANT = re.compile(r"(?i)([^\n]{2,200}?)[\s_-]*\(exact name of (the )?registrant")
# A full stop does not end a sentence after an initial or a legal form.
_SENTENCE_END = re.compile(
    r"(?<=[。！？])|"
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Inc|Ltd)\.)(?<!\bCo\.)(?<!\bCorp\.) (?=[A-Z“\"])"
)


@dataclass(frozen=True)
class Document:
    name: str
    text: str

    @property
    def registrant(self) -> str | None:
        """The firm's name on the cover of a 10-K."""
        match = _REGISTRANT.search(self.text[:20_000])
        return match[1].strip() if match else None

    @property
    def business_section(self) -> str:
        """The business section (Item 1) of a 10-K, or the whole text of any other report."""
        sections = [
            self.text[start.end() : end.start()]
            for start in _BUSINESS.finditer(self.text)
            if (end := _AFTER_BUSINESS.search(self.text, start.end()))
        ]
        # The table of contents has a short Item 1 too.
        longest = max(sections, key=len, default="")
        return longest if len(longest) >= MIN_CHARACTERS else self.text


def read_document(path: Path, encoding: str | None) -> Document:
    """Reads an HTML, text or PDF report as plain text, with its white space tidied."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a report in HTML, text or PDF.")
    check_size(path, MAX_REPORT_BYTES)
    text = _pdf_text(path) if path.suffix.lower() == ".pdf" else read_text(path, encoding)
    # A filing saved from EDGAR as text is the report's HTML, followed by its exhibits.
    if page := re.search(r"(?is)<html\b.*?(</html>|\Z)", text):
        text = inscriptis.get_text(page[0], _BROWSER_LIKE_CONFIG)
    elif "htm" in path.suffix.lower():
        text = inscriptis.get_text(text, _BROWSER_LIKE_CONFIG)
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    text = re.sub("[\0\xad\u200b\ufffe]", "", "\n".join(filter(None, lines)))
    if len(text) < MIN_CHARACTERS:
        raise InputError(f"{path} holds almost no text; a scanned report needs OCR first.")
    if len(text) > MAX_REPORT_CHARACTERS:
        raise InputError(f"{path} is over the limit of {MAX_REPORT_CHARACTERS:,} characters.")
    return Document(str(path), text)


def sentences(text: str) -> Iterator[str]:
    """The text's sentences, verbatim but for line breaks. A very long sentence is split."""
    for sentence in _SENTENCE_END.split(" ".join(_HEADING.sub("", text).split())):
        yield from textwrap.wrap(sentence.strip(), MAX_SENTENCE_CHARACTERS, break_on_hyphens=False)


def split_into_passages(parts: Iterable[str], max_bytes: int) -> list[list[str]]:
    """Groups consecutive parts into passages of up to `max_bytes`.

    Bytes predict a prompt's length in tokens better than characters do.
    """
    passages: list[list[str]] = []
    bytes_left = 0
    for part in parts:
        size = len(part.encode())
        if size > bytes_left:
            passages.append([])
            bytes_left = max_bytes
        passages[-1].append(part)
        bytes_left -= size
    return passages


def _pdf_text(path: Path) -> str:
    try:
        with closing(pypdfium2.PdfDocument(path)) as pages:
            return "\n".join(page.get_textpage().get_text_bounded() for page in pages)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path} cannot be read as a PDF: {error}") from error
