"""Lazy matrix products, computed for a block of rows or only at the entries that are needed."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from firmgraph.models.linalg import kernels
from firmgraph.runtime.arrays import Floats, Indices, Pairs

PAIRS_AT_ONCE = 8192


class Factor:
    """A dense or sparse matrix in a product. Its transpose is computed on first use and cached."""

    def __init__(self, matrix: Any, transposed: Any = None) -> None:
        # [matrix, transpose], shared by a factor and its `T`. If the two referred to each other,
        # the reference cycle would keep the arrays alive until the garbage collector ran.
        self._orientations = [_as_kernel_csr(matrix), _as_kernel_csr(transposed)]
        self._orientation = 0
        self._symmetric = transposed is matrix

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factor) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def T(self) -> "Factor":  # noqa: N802
        other = copy(self)
        other._orientation = 0 if self._symmetric else 1 - self._orientation
        return other

    @property
    def matrix(self) -> Any:
        if self._orientations[self._orientation] is None:
            self._orientations[1] = _as_kernel_csr(self._orientations[0].T)
        return self._orientations[self._orientation]

    @property
    def csr_arrays(self) -> kernels.CsrArrays:
        """The CSR arrays, with unsigned indices so that Numba skips its negative-index checks."""
        matrix = self.matrix
        return matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data

    @property
    def _key(self) -> tuple[int, int]:
        return id(self._orientations), self._orientation


def _as_kernel_csr(matrix: Any) -> Any:
    """A sparse matrix as CSR in the dtypes that the kernels use. Anything else is unchanged."""
    if not sparse.issparse(matrix):
        return matrix
    csr = matrix.tocsr()
    index_arrays = sparse.safely_cast_index_arrays(csr)
    return sparse.csr_array((csr.data.astype(np.float32, copy=False), *index_arrays), csr.shape)


# Factors to be multiplied from left to right.
Product = tuple[Factor, ...]


def transposed(product: Product) -> Product:
    return tuple(factor.T for factor in reversed(product))


class RowBlock:
    """The rows of products for one block of firms. Products with a common prefix share its work."""

    def __init__(self, firms: Indices) -> None:
        self.firms = firms
        self._cache: dict[Product, Factor] = {}

    def add(self, totals: Floats, product: Product, weight: float = 1, gain: float = 0) -> None:
        """Adds `weight` times the block's rows of a sparse product to `totals`, in place.

        With a gain, each entry is first replaced by log(1 + gain × entry).
        """
        if gain or len(product) == 1:
            starts, columns, values = self._rows(product).csr_arrays
            if gain:
                values = np.log1p(np.float32(gain) * values)
            rows = (starts, columns, values)
            kernels.add_product(totals, self._identity.csr_arrays, rows, float(weight))
        else:
            left, last = self.split(product)
            kernels.add_product(totals, left.csr_arrays, last.csr_arrays, float(weight))

    def split(self, product: Product) -> tuple[Factor, Factor]:
        """The block's rows of the product of all factors but the last, and the last factor."""
        return self._rows(product[:-1]), product[-1]

    def rows_if_cheap(self, product: Product) -> Factor | None:
        """The block's rows of the product if they need no further multiplication, or else None."""
        return self._rows(product) if len(product) == 1 else self._cache.get(product)

    @cached_property
    def _identity(self) -> Factor:
        return Factor(sparse.eye_array(len(self.firms), dtype=np.float32, format="csr"))

    def _rows(self, product: Product) -> Factor:
        if product not in self._cache:
            if len(product) == 1:
                rows = product[0].matrix[self.firms]
            else:
                left, last = self.split(product)
                shape = len(self.firms), last.matrix.shape[1]
                starts, columns, values = kernels.product(
                    left.csr_arrays, last.csr_arrays, shape[1]
                )
                parts = values, columns.view(np.int32), starts.view(np.int32)
                rows = sparse.csr_array(parts, shape)
            self._cache[product] = Factor(rows)
        return self._cache[product]


class PairBlock:
    """The entries of products for the pairs `(rows.firms[row_indices], candidates)`.

    `row_indices` must be sorted, so that each firm's pairs are together.
    """

    def __init__(self, rows: RowBlock, row_indices: Indices, candidates: Indices) -> None:
        self.firms = rows.firms[row_indices]
        self.candidates = np.ascontiguousarray(candidates, np.int64)
        self._rows = rows
        self._starts = np.searchsorted(row_indices, np.arange(len(rows.firms) + 1))
        self._cache: dict[Product, Floats] = {}

    def entries(self, product: Product) -> Floats:
        if product not in self._cache:
            self._cache[product] = self._compute_entries(product)
        return self._cache[product]

    def _compute_entries(self, product: Product) -> Floats:
        starts, columns = self._starts, self.candidates
        rows = self._rows.rows_if_cheap(product)
        if rows is not None:
            return kernels.entries(rows.csr_arrays, rows.matrix.shape[1], starts, columns)
        left, last = self._rows.split(product)
        if sparse.issparse(last.matrix):
            return kernels.sparse_entries(
                left.csr_arrays, last.csr_arrays, last.T.csr_arrays, starts, columns
            )
        return kernels.dense_entries(left.matrix, last.T.matrix, starts, columns)


def map_pair_blocks(
    pairs: Pairs, compute: Callable[[PairBlock], Floats], block_size: int = PAIRS_AT_ONCE
) -> Floats:
    """Applies `compute` to blocks of pairs sorted by first firm. Results are in input order."""
    order = np.argsort(pairs[:, 0], kind="stable")
    results = []
    for part in np.array_split(pairs[order], len(pairs) // block_size + 1):
        firms, row_indices = np.unique(part[:, 0], return_inverse=True)
        results.append(compute(PairBlock(RowBlock(firms), row_indices, part[:, 1])))
    return np.concatenate(results)[np.argsort(order)]


def paired_products(left: Factor, right: Factor, pairs: Pairs) -> Floats:
    """For each pair (a, b), the dot product of row a of `left` and row b of `right`."""
    return map_pair_blocks(pairs, lambda block: block.entries((left, right.T)))
