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
from firmgraph.tables.decoding import check_size, decode

SUFFIXES = (".htm", ".html", ".xhtml", ".txt", ".md", ".pdf")
MAX_REPORT_BYTES = 100_000_000
MAX_REPORT_CHARACTERS = 5_000_000
MIN_CHARACTERS = 200
LONGEST_SENTENCE = 600

# The library's default puts a space between spans, which filings use inside words.
_AS_A_BROWSER = ParserConfig(css=CSS_PROFILES["strict"])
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
        found = _REGISTRANT.search(self.text[:20_000])
        return found[1].strip() if found else None

    @property
    def business(self) -> str:
        """Item 1 of a 10-K, or all of any other report. The contents have a short Item 1 too."""
        sections = [
            self.text[start.end() : end.start()]
            for start in _BUSINESS.finditer(self.text)
            if (end := _AFTER_BUSINESS.search(self.text, start.end()))
        ]
        longest = max(sections, key=len, default="")
        return longest if len(longest) >= MIN_CHARACTERS else self.text


def read_document(path: Path, encoding: str | None) -> Document:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a report in HTML, text or PDF.")
    check_size(path, MAX_REPORT_BYTES)
    text = _pdf_text(path) if path.suffix.lower() == ".pdf" else decode(path, encoding)
    # A filing saved from EDGAR as text is the report's HTML, followed by its exhibits.
    if page := re.search(r"(?is)<html\b.*?(</html>|\Z)", text):
        text = inscriptis.get_text(page[0], _AS_A_BROWSER)
    elif "htm" in path.suffix.lower():
        text = inscriptis.get_text(text, _AS_A_BROWSER)
    lines = (" ".join(line.split()) for line in unicodedata.normalize("NFC", text).splitlines())
    text = re.sub("[\0\xad\u200b\ufffe]", "", "\n".join(filter(None, lines)))
    if len(text) < MIN_CHARACTERS:
        raise InputError(f"{path} holds almost no text; a scanned report needs OCR first.")
    if len(text) > MAX_REPORT_CHARACTERS:
        raise InputError(f"{path} is over the limit of {MAX_REPORT_CHARACTERS:,} characters.")
    return Document(str(path), text)


def sentences(text: str) -> Iterator[str]:
    """Each stands in the text as it is, but for line breaks."""
    for sentence in _SENTENCE_END.split(" ".join(_HEADING.sub("", text).split())):
        yield from textwrap.wrap(sentence.strip(), LONGEST_SENTENCE, break_on_hyphens=False)


def passages(parts: Iterable[str], size: int) -> list[list[str]]:
    """Runs of parts of up to `size` bytes, which tell a prompt's length better than characters."""
    runs: list[list[str]] = []
    room = 0
    for part in parts:
        if len(part.encode()) > room:
            runs.append([])
            room = size
        runs[-1].append(part)
        room -= len(part.encode())
    return runs


def _pdf_text(path: Path) -> str:
    try:
        with closing(pypdfium2.PdfDocument(path)) as pages:
            return "\n".join(page.get_textpage().get_text_bounded() for page in pages)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path} cannot be read as a PDF: {error}") from error
