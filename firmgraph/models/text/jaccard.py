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
        binarizer = MultiLabelBinarizer(sparse_output=True).fit(
            [("",), *(f.supplies + f.demands for f in firms)]
        )

        def indicators(sets: Iterable[tuple[str, ...]]) -> sparse.csr_array:
            return sparse.csr_array(binarizer.transform(sets)).astype(np.float32)

        supplies = indicators(firm.supplies for firm in firms)
        demands = indicators(firm.demands for firm in firms)
        self._supplies, self._demands = Factor(supplies), Factor(demands)
        self._labels = Factor((supplies + demands).sign())
        self._words = Factor(similarity.tfidf.sign())
        self.has_labels = bool(self._labels.matrix.nnz)

    def similarity(self, pairs: Pairs) -> Floats:
        """The Jaccard index of all their labels or, where either has none, of their words."""
        both_labelled = (self._labels.matrix.sum(axis=1)[pairs] > 0).all(axis=1)
        by_labels = _jaccard(self._labels, self._labels, pairs)
        return np.where(both_labelled, by_labels, _jaccard(self._words, self._words, pairs))

    def complementarity(self, pairs: Pairs) -> Floats:
        """The Jaccard index of one firm's demands and the other's supplies, averaged both ways."""
        a_needs_b = _jaccard(self._demands, self._supplies, pairs)
        b_needs_a = _jaccard(self._demands, self._supplies, pairs[:, ::-1])
        return (a_needs_b + b_needs_a) / 2


def _jaccard(sets_a: Factor, sets_b: Factor, pairs: Pairs) -> Floats:
    """For each pair (a, b), the Jaccard index of row a and row b of two indicator matrices."""
    shared = paired_products(sets_a, sets_b, pairs)
    sizes = sets_a.matrix.sum(axis=1)[pairs[:, 0]] + sets_b.matrix.sum(axis=1)[pairs[:, 1]]
    return shared / np.maximum(sizes - shared, 1)
