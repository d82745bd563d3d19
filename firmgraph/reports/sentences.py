"""A report's text as sentences."""

import re
import textwrap
from collections.abc import Iterator

MAX_SENTENCE_CHARACTERS = 600
_HEADING = re.compile(r"(?im)^(?:part i\W*)?item[ s]+\d+[a-c]?\W[^.\n]{0,80}\.?$")
# A full stop does not end a sentence after an initial, a legal form or a title.
_SENTENCE_END = re.compile(
    r"(?<=[。！？])|(?:(?<=[.!?])|(?<=[.!?][”\"]))"
    r"(?<!\b[A-Z]\.)(?<!\b(?:Inc|Ltd|Mrs|Pte|Pty)\.)(?<!\b(?:Co|Mr|Ms|Dr|St|No|vs)\.)"
    r"(?<!\b(?:Corp|Bros)\.) (?=[A-Z“\"])"
)


def sentences(text: str) -> Iterator[str]:
    """The text's sentences, verbatim but for line breaks. A very long sentence is split."""
    for sentence in whole_sentences(_HEADING.sub("", text)):
        yield from textwrap.wrap(sentence, MAX_SENTENCE_CHARACTERS, break_on_hyphens=False)


def whole_sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, _SENTENCE_END.split(" ".join(text.split())))))
