"""What a link keeps of the public source or the annual report that it was read from."""

from collections.abc import Mapping
from typing import Any

SOURCE = "source"
# Each source, as a sentence names it.
SOURCES = {"sec": "an SEC filing", "report": "an annual report", "gleif": "GLEIF's register"}
# The sources whose links a model has read from sentences, and may have misread.
FILING_SOURCES = ("sec", "report")
EVIDENCE = (SOURCE, "filing", "filed", "confidence", "quote")
# The column of each in a table. Without the prefix, `source` would be an edge's first firm.
EVIDENCE_COLUMNS = {name: f"evidence_{name}" for name in EVIDENCE}
# The mark of a link that none of the user's own files states. Its value is the source.
READ_FROM = "read_from"


def precedence(fields: Mapping[str, Any]) -> tuple[Any, ...]:
    """Sorts the evidence for one link, the best last: the latest, with a share, the surest."""
    return (
        fields.get(SOURCE) in FILING_SOURCES,
        fields.get("filed") or "",
        any(name.endswith("share") for name in fields),
        fields.get("confidence") or 0,
        fields.get("filing") or "",
        fields.get("quote") or "",
    )


def parse_source(text: str) -> str:
    if text.casefold() not in SOURCES:
        raise ValueError(f"is not one of {', '.join(SOURCES)}")
    return text.casefold()
