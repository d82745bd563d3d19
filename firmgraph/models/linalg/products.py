"""Products of matrices, worked out for a block of rows and only where they are needed."""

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
    """A dense or sparse matrix, whose transpose is worked out once, when it is first read."""

    def __init__(self, matrix: Any, transposed: Any = None) -> None:
        # A factor and its transpose share this. Were they to refer to each other, the arrays
        # would wait for the garbage collector.
        self._sides = [_compact(matrix), _compact(transposed)]
        self._symmetric, self._side = transposed is matrix, 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Factor) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def T(self) -> "Factor":  # noqa: N802
        other = copy(self)
        other._side = 0 if self._symmetric else 1 - self._side
        return other

    @property
    def matrix(self) -> Any:
        if self._sides[self._side] is None:
            self._sides[1] = _compact(self._sides[0].T)
        return self._sides[self._side]

    @property
    def csr_arrays(self) -> kernels.CsrArrays:
        """With unsigned positions, which compiled code need not check for counting from the end."""
        matrix = self.matrix
        return matrix.indptr.view(np.uint32), matrix.indices.view(np.uint32), matrix.data

    @property
    def _key(self) -> tuple[int, int]:
        return id(self._sides), self._side


def _compact(matrix: Any) -> Any:
    """A sparse matrix by rows, in the types that the loops are compiled for."""
    if not sparse.issparse(matrix):
        return matrix
    rows = matrix.tocsr()
    positions = sparse.safely_cast_index_arrays(rows)
    return sparse.csr_array((rows.data.astype(np.float32, copy=False), *positions), rows.shape)


Product = tuple[Factor, ...]


def transposed(product: Product) -> Product:
    return tuple(factor.T for factor in reversed(product))


class RowBlock:
    """The rows of products for one block of firms. Products that start alike share that work."""

    def __init__(self, firms: Indices) -> None:
        self.firms = firms
        self._worked_out: dict[Product, Factor] = {}

    def add(self, totals: Floats, product: Product, weight: float = 1, gain: float = 0) -> None:
        """Add whole rows of a sparse product, as they are or as log(1 + gain × entry)."""
        if gain or len(product) == 1:
            starts, columns, values = self._rows(product).csr_arrays
            scaled = starts, columns, np.log1p(np.float32(gain) * values) if gain else values
            kernels.add_product(totals, self._own.csr_arrays, scaled, float(weight))
        else:
            left, last = self.split(product)
            kernels.add_product(totals, left.csr_arrays, last.csr_arrays, float(weight))

    def split(self, product: Product) -> tuple[Factor, Factor]:
        """These rows of all but the last factor, and the last factor."""
        return self._rows(product[:-1]), product[-1]

    def whole(self, product: Product) -> Factor | None:
        """Its rows, where they cost nothing more."""
        return self._rows(product) if len(product) == 1 else self._worked_out.get(product)

    @cached_property
    def _own(self) -> Factor:
        return Factor(sparse.eye_array(len(self.firms), dtype=np.float32, format="csr"))

    def _rows(self, product: Product) -> Factor:
        if product not in self._worked_out:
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
            self._worked_out[product] = Factor(rows)
        return self._worked_out[product]


class PairBlock:
    """The entries of products for some pairs: firm number `at` of a block, and a candidate.

    Each firm's pairs are together, in the block's order.
    """

    def __init__(self, rows: RowBlock, at: Indices, candidates: Indices) -> None:
        self.firms = rows.firms[at]
        self.candidates = np.ascontiguousarray(candidates, np.int64)
        self._rows = rows
        self._starts = np.searchsorted(at, np.arange(len(rows.firms) + 1))
        self._found: dict[Product, Floats] = {}

    def entries(self, product: Product) -> Floats:
        if product not in self._found:
            self._found[product] = self._work_out(product, self._starts, self.candidates)
        return self._found[product]

    def _work_out(self, product: Product, *where: Indices) -> Floats:
        if rows := self._rows.whole(product):
            return kernels.entries(rows.csr_arrays, rows.matrix.shape[1], *where)
        left, last = self._rows.split(product)
        if sparse.issparse(last.matrix):
            return kernels.sparse_entries(
                left.csr_arrays, last.csr_arrays, last.T.csr_arrays, *where
            )
        return kernels.dense_entries(left.matrix, last.T.matrix, *where)


def map_pair_blocks(
    pairs: Pairs, work: Callable[[PairBlock], Floats], block_size: int = PAIRS_AT_ONCE
) -> Floats:
    """What `work` gives for each pair. It gets them in blocks, sorted by their first firm."""
    order = np.argsort(pairs[:, 0], kind="stable")
    found = []
    for part in np.array_split(pairs[order], len(pairs) // block_size + 1):
        firms, at = np.unique(part[:, 0], return_inverse=True)
        found.append(work(PairBlock(RowBlock(firms), at, part[:, 1])))
    return np.concatenate(found)[np.argsort(order)]


def paired_products(firsts: Factor, seconds: Factor, pairs: Pairs) -> Floats:
    """For each pair (a, b), the dot product of row a of one matrix and row b of the other."""
    return map_pair_blocks(pairs, lambda cells: cells.entries((firsts, seconds.T)))
