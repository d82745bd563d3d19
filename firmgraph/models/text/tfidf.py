"""TF-IDF vectors of profiles. They keep the product terms that an embedding blurs."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from firmgraph.domain.firms import Firm
from firmgraph.models.linalg.matrices import l2_normalise_rows
from firmgraph.names.language import HAN
from firmgraph.runtime.arrays import Floats

# Scripts written without spaces give overlapping character bigrams instead of words.
UNSPACED = f"{HAN}\u3040-\u30ff"
_TERM = re.compile(rf"(?=([{UNSPACED}]{{2}}))|([^\W\d_{UNSPACED}][^\W_{UNSPACED}]+)")
MAX_SHARE_OF_FIRMS = 0.3
# In a small graph, a word that a few firms share is a large share and still informative.
MAX_DF_FLOOR = 10


def extract_terms(firm: Firm) -> list[str]:
    return split_terms("\n".join(firm.profiles))


def split_terms(text: str) -> list[str]:
    normalised = unicodedata.normalize("NFKC", text).casefold()
    return [bigram or word for bigram, word in _TERM.findall(normalised)]


@dataclass(frozen=True)
class Vocabulary:
    """The terms and IDF weights of a fitted TF-IDF model.

    It is plain data, so that it can be read back from the cache without scikit-learn.
    """

    terms: list[str]
    idf: Floats

    @classmethod
    def fit(cls, firms: Sequence[Firm]) -> tuple["Vocabulary", sparse.csr_array]:
        """The vocabulary of terms that two or more firms use, and each firm's unit vector."""
        from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

        max_df = max(int(MAX_SHARE_OF_FIRMS * len(firms)), MAX_DF_FLOOR)
        counter = CountVectorizer(analyzer=extract_terms, min_df=2, max_df=max_df)
        try:
            counts = counter.fit_transform(firms)
        except ValueError:  # No term is left, as where no firm has a profile.
            empty = cls([], np.zeros(0, np.float32))
            return empty, empty.transform(firms)
        idf = TfidfTransformer().fit(counts).idf_.astype(np.float32)
        vocabulary = cls(counter.get_feature_names_out().tolist(), idf)
        return vocabulary, vocabulary._tfidf_vectors(counts)

    @cached_property
    def idf_by_term(self) -> dict[str, float]:
        return dict(zip(self.terms, self.idf.tolist(), strict=True))

    def transform(self, firms: Sequence[Firm]) -> sparse.csr_array:
        """The unit vectors of firms that the vocabulary was not fitted on."""
        from sklearn.feature_extraction.text import CountVectorizer

        if not self.terms:
            return sparse.csr_array((len(firms), 0), dtype=np.float32)
        counter = CountVectorizer(analyzer=extract_terms, vocabulary=self.terms)
        return self._tfidf_vectors(counter.transform(firms))

    def _tfidf_vectors(self, counts: sparse.csr_matrix) -> sparse.csr_array:
        from sklearn.feature_extraction.text import TfidfTransformer

        transformer = TfidfTransformer(sublinear_tf=True, norm=None)
        transformer.idf_ = self.idf
        return l2_normalise_rows(sparse.csr_array(transformer.transform(counts.astype(np.float32))))
