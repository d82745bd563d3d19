"""FirmCORe's two Jaccard measures over firms' supply and demand labels."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from firmgraph.models.linalg.products import Factor, paired_products
from firmgraph.models.text.similarity import SimilarityIndex
from firmgraph.runtime.arrays import Floats, Pairs


class JaccardMeasures:
    def __init__(self, similarity: SimilarityIndex) -> None:
        firms = similarity.firms
        labels = MultiLabelBinarizer(sparse_output=True).fit(
            [("",), *(f.supplies + f.demands for f in firms)]
        )

        def matrix(sets: Iterable[tuple[str, ...]]) -> sparse.csr_array:
            return sparse.csr_array(labels.transform(sets)).astype(np.float32)

        supplies = matrix(firm.supplies for firm in firms)
        demands = matrix(firm.demands for firm in firms)
        self._supplies, self._demands = Factor(supplies), Factor(demands)
        self._labels = Factor((supplies + demands).sign())
        self._words = Factor(similarity.tfidf.sign())
        self.has_labels = bool(self._labels.matrix.nnz)

    def similarity(self, pairs: Pairs) -> Floats:
        """The Jaccard index of all their labels or, where either has none, of their words."""
        labelled = (self._labels.matrix.sum(axis=1)[pairs] > 0).all(axis=1)
        by_labels = _jaccard(self._labels, self._labels, pairs)
        return np.where(labelled, by_labels, _jaccard(self._words, self._words, pairs))

    def complementarity(self, pairs: Pairs) -> Floats:
        """The Jaccard index of what one needs and the other offers, averaged over both ways."""
        ways = [_jaccard(self._demands, self._supplies, way) for way in (pairs, pairs[:, ::-1])]
        return (ways[0] + ways[1]) / 2


def _jaccard(firsts: Factor, seconds: Factor, pairs: Pairs) -> Floats:
    shared = paired_products(firsts, seconds, pairs)
    sizes = firsts.matrix.sum(axis=1)[pairs[:, 0]] + seconds.matrix.sum(axis=1)[pairs[:, 1]]
    return shared / np.maximum(sizes - shared, 1)
