"""Products of matrices, worked out a block of rows at a time so that none is ever n × n."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from firmgraph.models.matrices import Floats, Indices


class Factor:
    """A dense or sparse matrix that remembers its transpose."""

    def __init__(self, matrix: Any, transposed: Any = None) -> None:
        self.matrix = matrix
        self._transposed = transposed

    @cached_property
    def T(self) -> "Factor":  # noqa: N802
        if self._transposed is self.matrix:
            return self
        matrix = self.matrix.T if self._transposed is None else self._transposed
        other = Factor(matrix.tocsr() if sparse.issparse(matrix) else matrix)
        other.T = self
        return other


Product = tuple[Factor, ...]


def transposed(product: Product) -> Product:
    return tuple(factor.T for factor in reversed(product))


class Rows:
    """The rows of products for one block of firms. Products that start alike share that work."""

    def __init__(self, firms: Indices) -> None:
        self.firms = firms
        self._partial: dict[Product, Any] = {}

    def dense(self, product: Product) -> Floats:
        rows = self._rows(product)
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)

    def _rows(self, product: Product) -> Any:
        if product not in self._partial:
            *start, last = product
            rows = self._rows(tuple(start)) @ last.matrix if start else last.matrix[self.firms]
            self._partial[product] = rows
        return self._partial[product]
