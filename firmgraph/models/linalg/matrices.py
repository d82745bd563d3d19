"""Array helpers. Dense work is done a block of firms at a time, never for all pairs at once."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from firmgraph.runtime.arrays import Floats, Indices, Pairs

Matrix = TypeVar("Matrix", Floats, sparse.csr_array)

CELLS_PER_BLOCK = 4_000_000
MAX_BLOCK = 256


def block_size(width: int) -> int:
    """How many dense rows of this width are worked on at once."""
    return int(np.clip(CELLS_PER_BLOCK // max(width, 1), 1, MAX_BLOCK))


def blocks(firms: Indices, width: int) -> Iterator[Indices]:
    """Splits the firms into blocks whose dense rows of this width fit in the cell budget."""
    size = block_size(width)
    return (firms[start : start + size] for start in range(0, len(firms), size))


def adjacency_matrix(pairs: Pairs, size: int) -> sparse.csr_array:
    rows, columns = pairs.T.astype(np.int32)
    return sparse.csr_array((np.ones(len(pairs), np.float32), (rows, columns)), shape=(size, size))


def one_hot(codes: Indices) -> sparse.csr_array:
    """A sparse one-hot row for each code. Code zero means "unknown" and gives an empty row."""
    known = np.flatnonzero(codes)
    cells = (known.astype(np.int32), codes[known].astype(np.int32))
    shape = (len(codes), codes.max(initial=0) + 1)
    return sparse.csr_array((np.ones(len(known), np.float32), cells), shape=shape)


def entries(matrix: sparse.csr_array, pairs: Pairs) -> Floats:
    """The matrix's value at each (row, column) pair."""
    # scipy answers an empty index with a sparse array.
    return matrix[pairs[:, 0], pairs[:, 1]] if len(pairs) else np.zeros(0, np.float32)


def sparse_row(matrix: sparse.csr_array, i: int) -> tuple[Indices, Floats]:
    """The columns and values of row i, without the cost of building a sparse array."""
    span = slice(matrix.indptr[i], matrix.indptr[i + 1])
    return matrix.indices[span], matrix.data[span]


def l2_normalise_rows(matrix: Matrix) -> Matrix:
    return _divide_rows(matrix, np.sqrt((matrix * matrix).sum(axis=1)))


def l1_normalise_rows(matrix: Matrix) -> Matrix:
    return _divide_rows(matrix, matrix.sum(axis=1))


def _divide_rows(matrix: Matrix, divisors: Floats) -> Matrix:
    scales: Floats = np.reciprocal(np.maximum(divisors, np.float32(1e-9)))
    if isinstance(matrix, np.ndarray):
        return matrix * scales[:, None]
    rows = matrix.tocsr()
    values = rows.data * scales.repeat(np.diff(rows.indptr))
    return sparse.csr_array((values, rows.indices.copy(), rows.indptr.copy()), rows.shape)


def column_scales(features: NDArray[np.floating], target_std: float = 1) -> Floats:
    """The factors that scale each column to the target standard deviation.

    A constant column carries no information, so it gets 0.
    """
    std = features.std(axis=0)
    return np.where(std > 1e-6, target_std / np.maximum(std, 0.1), 0).astype(np.float32)


def normalised_walks(links: sparse.csr_array) -> sparse.csr_array:
    """The links in both directions, each divided by the root of both firms' degrees."""
    both_ways = links + links.T
    scales = sparse.diags_array(1 / np.sqrt(np.maximum(both_ways.sum(axis=1), 1)))
    return (scales @ both_ways @ scales).tocsr()
