"""Matches profiles against fixed descriptions by their words, in English and Chinese.

Unlike in `tfidf`, terms are weighted by the descriptions alone, so no firm affects another's match.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce

import numpy as np
from scipy import sparse

from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.models.text.tfidf import split_terms
from firmgraph.names.language import to_simplified
from firmgraph.runtime.arrays import Floats

STEM_LENGTH = 6
# A profile opens with the main business, so a term this far in counts half as much as the first.
HALF_WEIGHT_POSITION = 10
MAX_CHARACTERS = 1000
COUNT_EXPONENT = 0.8
# Added to a text's norm, so that one stray word is not a close match.
NORM_FLOOR = 8
# Words that any profile may use, whatever the firm does.
_FILLER = """
    an and as at by for from in into its of on or other others own the through to under with
    business companies company designs develops firms including makers manufactures offers operates
    products provides sells services solutions
"""
STOP_WORDS = frozenset(_FILLER.split())


class KeywordIndex:
    """TF-IDF vectors of descriptions, each of which is given in the same one or more languages."""

    def __init__(self, descriptions: Sequence[Sequence[str]]) -> None:
        counts = [[Counter(_stems(text)) for text in texts] for texts in descriptions]
        stems = {stem for versions in counts for version in versions for stem in version}
        self._columns = {stem: i for i, stem in enumerate(sorted(stems))}
        languages = [self._matrix(versions).sqrt() for versions in zip(*counts, strict=True)]
        frequencies = (sum(languages[1:], languages[0]) > 0).sum(axis=0)
        self._idf = np.log(len(descriptions) / frequencies).astype(np.float32)
        # Each language is normalised apart, since a profile is mostly in one of them.
        first, *others = (l2_normalise_rows(matrix * self._idf) for matrix in languages)
        self._vectors = reduce(sparse.csr_array.maximum, others, first).T.tocsr()

    def cosines(self, profiles: Sequence[Sequence[str]]) -> Floats:
        """Row i: how close the i-th group of texts is to each description."""
        counts = self._matrix([_weighted_counts(texts) for texts in profiles])
        vectors = counts.power(COUNT_EXPONENT) * self._idf
        norms = np.sqrt((vectors * vectors).sum(axis=1) + NORM_FLOOR**2)
        return (vectors @ self._vectors).toarray() / norms[:, None]

    def _matrix(self, counts: Sequence[Mapping[str, float]]) -> sparse.csr_array:
        known = [[stem for stem in row if stem in self._columns] for row in counts]
        values = [row[stem] for row, stems in zip(counts, known, strict=True) for stem in stems]
        columns = [self._columns[stem] for stems in known for stem in stems]
        starts = np.cumsum([0, *map(len, known)])
        shape = (len(counts), len(self._columns))
        return sparse.csr_array((values, columns, starts), shape, np.float32)


def _weighted_counts(texts: Sequence[str]) -> dict[str, float]:
    counts: dict[str, float] = {}
    for text in texts:
        for position, stem in enumerate(_stems(text)):
            counts[stem] = counts.get(stem, 0) + 1 / (1 + position / HALF_WEIGHT_POSITION)
    return counts


def _stems(text: str) -> list[str]:
    terms = split_terms(to_simplified(text[:MAX_CHARACTERS]))
    return [_stem(term) for term in terms if term not in STOP_WORDS]


@lru_cache(maxsize=100_000)
def _stem(term: str) -> str:
    singular = f"{term[:-3]}y" if term.endswith("ies") else term.removesuffix("s")
    return singular[:STEM_LENGTH]
