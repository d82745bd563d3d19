"""FirmCORe's two Jaccard measures over firms' supply and demand labels."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from firmgraph.models.likeness import Likeness
from firmgraph.models.matrices import Floats, Pairs, paired_products


class Overlap:
    def __init__(self, likeness: Likeness) -> None:
        firms = likeness.firms
        labels = MultiLabelBinarizer(sparse_output=True).fit(
            [("",), *(f.supplies + f.demands for f in firms)]
        )

        def matrix(sets: Iterable[tuple[str, ...]]) -> sparse.csr_array:
            return sparse.csr_array(labels.transform(sets)).astype(np.float32)

        self._supplies = matrix(firm.supplies for firm in firms)
        self._demands = matrix(firm.demands for firm in firms)
        self._labels = (self._supplies + self._demands).sign()
        self._words = likeness.terms.sign()
        self.has_labels = bool(self._labels.nnz)

    def similarity(self, pairs: Pairs) -> Floats:
        """Of all their labels or, where either firm has none, of their profiles' words."""
        labelled = (self._labels.sum(axis=1)[pairs] > 0).all(axis=1)
        by_labels, by_words = (_jaccard(sets, sets, pairs) for sets in (self._labels, self._words))
        return np.where(labelled, by_labels, by_words)

    def complementarity(self, pairs: Pairs) -> Floats:
        """Of what each needs and the other offers."""
        ways = [_jaccard(self._demands, self._supplies, way) for way in (pairs, pairs[:, ::-1])]
        return (ways[0] + ways[1]) / 2


def _jaccard(firsts: sparse.csr_array, seconds: sparse.csr_array, pairs: Pairs) -> Floats:
    shared = paired_products(firsts, seconds, pairs)
    either = firsts.sum(axis=1)[pairs[:, 0]] + seconds.sum(axis=1)[pairs[:, 1]] - shared
    return shared / np.maximum(either, 1)
