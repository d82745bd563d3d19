"""TF-IDF over the words of profiles: the product terms that an embedding blurs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from firmgraph.domain import Firm
from firmgraph.models.matrices import Floats, unit_rows
from firmgraph.names import HAN

# Scripts written without spaces give overlapping pairs of characters instead of words.
UNSPACED = f"{HAN}\u3040-\u30ff"
_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W\d_{UNSPACED}][^\W_{UNSPACED}]+)")
MAX_SHARE_OF_FIRMS = 0.3
# In a small graph, a word that a few firms share is a large share and still telling.
NEVER_TOO_COMMON = 10


def normal_text(firm: Firm) -> str:
    return unicodedata.normalize("NFKC", "\n".join(firm.profiles)).casefold()


def terms_of(firm: Firm) -> list[str]:
    return [pair or word for pair, word in _TERM.findall(normal_text(firm))]


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    rarity: Floats

    @classmethod
    def fit(cls, firms: Sequence[Firm]) -> tuple["Vocabulary", sparse.csr_array]:
        from sklearn.feature_extraction.text import CountVectorizer

        # The extra document keeps the vocabulary from being empty when no firm has a profile.
        counter = CountVectorizer(analyzer=lambda firm: terms_of(firm) if firm else [""])
        counts = sparse.csr_array(counter.fit_transform([*firms, None]))[:-1]
        spread = np.bincount(counts.indices, minlength=counts.shape[1])
        kept = spread <= max(MAX_SHARE_OF_FIRMS * len(firms), NEVER_TOO_COMMON)
        kept &= spread != 1
        rarity = 1 + np.log((1 + len(firms)) / (1 + spread[kept]))
        vocabulary = cls(counter.get_feature_names_out()[kept].tolist(), rarity.astype(np.float32))
        return vocabulary, vocabulary._weigh(counts[:, kept])

    def weights_of(self, firm: Firm) -> sparse.csr_array:
        """One row, for a firm that the vocabulary was not fitted on."""
        counts = Counter(terms_of(firm))
        return self._weigh(sparse.csr_array(np.array([[counts[term] for term in self.terms]])))

    def _weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        weights = counts.astype(np.float32)
        weights.data = (1 + np.log(weights.data)) * self.rarity[weights.indices]
        return unit_rows(weights)
