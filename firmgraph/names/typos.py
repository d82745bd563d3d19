"""The texts that another may be a misspelling of."""

from collections.abc import Sequence

from rapidfuzz import process
from rapidfuzz.distance import OSA

MIN_LENGTH = 4
LETTERS_PER_TYPO = 10
MAX_TYPOS = 3


def within_typos(text: str, others: Sequence[str]) -> list[tuple[int, int]]:
    """The index of each near text, and its number of edits. A transposition is one edit."""
    if len(text) < MIN_LENGTH:
        return []
    most = min(1 + len(text) // LETTERS_PER_TYPO, MAX_TYPOS)
    found = process.extract(text, others, scorer=OSA.distance, score_cutoff=most, limit=None)
    return [(index, edits) for _, edits, index in found if edits]
