"""Lazy matrix products, computed for a block of rows or only at the entries that are needed."""

from collections.abc import Callable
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
        return id(self._orientations) + self._orientation

    @property
    def T(self) -> "Factor":  # noqa: N802
        if self._symmetric:
            return self
        other = object.__new__(Factor)
        other.__dict__ = self.__dict__ | {"_orientation": 1 - self._orientation}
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
    """The rows of products for one block of firms. Products with a common prefix share its work.

    They are kept as bare arrays, because scipy's checks would take longer than most products.
    """

    def __init__(self, firms: Indices) -> None:
        self.firms = firms
        self._identity = _selection(np.arange(len(firms)))
        self._cache: dict[Product, kernels.CsrArrays] = {(): _selection(firms)}

    def add(self, totals: Floats, product: Product, weight: float = 1, gain: float = 0) -> None:
        """Adds `weight` times the block's rows of a sparse product to `totals`, in place.

        With a gain, each entry is first replaced by log(1 + gain × entry).
        """
        if gain:
            starts, columns, values = self.rows(product)
            rows = (starts, columns, with_gain(values, gain))
            kernels.add_product(totals, self._identity, rows, float(weight))
        else:
            left = self.rows(product[:-1])
            kernels.add_product(totals, left, product[-1].csr_arrays, float(weight))

    def is_cheap(self, product: Product) -> bool:
        """Whether the block's rows of the product need no further multiplication."""
        return len(product) == 1 or product in self._cache

    def rows(self, product: Product) -> kernels.CsrArrays:
        """The block's rows of a sparse product."""
        if (rows := self._cache.get(product)) is None:
            last = product[-1]
            rows = kernels.product(self.rows(product[:-1]), last.csr_arrays, last.matrix.shape[1])
            self._cache[product] = rows
        return rows


def _selection(rows: Indices) -> kernels.CsrArrays:
    """The matrix that picks these rows of whatever it is multiplied by."""
    starts = np.arange(len(rows) + 1, dtype=np.uint32)
    return starts, rows.astype(np.uint32), np.ones(len(rows), np.float32)


def with_gain(values: Floats, gain: float) -> Floats:
    """log(1 + gain × values). On most CPUs, numpy's `log1p` is several times slower than `log`."""
    scaled = values * np.float32(gain)
    scaled += 1
    return np.log(scaled, out=scaled)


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
        block, last = self._rows, product[-1]
        if isinstance(last.matrix, np.ndarray):
            (first,) = product[:-1]
            return kernels.dense_entries(first.matrix[block.firms], last.T.matrix, starts, columns)
        if block.is_cheap(product):
            return kernels.entries(block.rows(product), last.matrix.shape[1], starts, columns)
        return kernels.sparse_entries(
            block.rows(product[:-1]), last.csr_arrays, last.T.csr_arrays, starts, columns
        )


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
