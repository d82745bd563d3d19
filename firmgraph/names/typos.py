"""Finding the texts that another may be a misspelling of."""

from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA

MIN_LENGTH = 4
LETTERS_PER_TYPO = 10
MAX_TYPOS = 3


class TypoIndex:
    """Texts in blocks by their first and their last letters, since a typo leaves one end alone."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._blocks: defaultdict[str, list[str]] = defaultdict(list)
        for text in texts:
            for key in _block_keys(text):
                self._blocks[key].append(text)

    def near(self, text: str) -> dict[str, int]:
        """Each other text that is near, with its number of edits. A transposition is one edit."""
        most = min(1 + len(text) // LETTERS_PER_TYPO, MAX_TYPOS)
        return {
            other: edits
            for key in (_block_keys(text) if len(text) >= MIN_LENGTH else ())
            for other, edits, _ in process.extract(
                text, self._blocks.get(key, []), scorer=OSA.distance, score_cutoff=most, limit=None
            )
            if edits
        }


def _block_keys(text: str) -> list[str]:
    keys = [f"{text[:2]} ", f" {text[-2:]}"]
    # "Frod" has neither end of "Ford".
    return [*keys, f"{text[:1]} {text[-1:]}"] if len(text) <= MIN_LENGTH else keys
