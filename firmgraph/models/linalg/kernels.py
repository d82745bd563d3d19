"""The inner loops of ranking, compiled by Numba. They release the GIL, so threads can run them.

numpy and scipy can only compute whole rows of a product, where a short list needs a few entries.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from firmgraph.runtime.arrays import Floats, Indices

Function = TypeVar("Function", bound=Callable[..., Any])
# A CSR matrix as (indptr, indices, data): where each row starts, and each entry's column and value.
CsrArrays = tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]


def _compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath={"reassoc"})(function))


@_compiled
def top_k_columns(values: Floats, k: int) -> Indices:
    """For each row, the columns of its k largest values, in column order. Ties go to the first."""
    k = min(k, values.shape[1])
    top = np.empty((len(values), k), np.int64)
    if k == 0:
        return top
    candidates = np.empty(values.shape[1], np.int64)
    for i in range(len(values)):
        row = values[i]
        # Split the row into 4k strided groups. At least k values reach the k-th largest of the
        # groups' maxima, so it is a lower bound that leaves only a few values to sort.
        maxima = row[: 4 * k].copy()
        for start in range(len(maxima), len(row), len(maxima)):
            part = row[start : start + len(maxima)]
            for j in range(len(part)):
                maxima[j] = part[j] if part[j] > maxima[j] else maxima[j]
        bound = np.partition(maxima, len(maxima) - k)[len(maxima) - k]
        count = 0
        ties = 0
        for j in range(len(row)):
            # Of the values equal to the bound, only the first k can be needed.
            if not row[j] < bound and (row[j] != bound or ties < k):
                candidates[count] = j
                count += 1
                ties += row[j] == bound
        best = np.argsort(-row[candidates[:count]], kind="mergesort")[:k]
        top[i] = candidates[np.sort(best)]
    return top


@_compiled
def add_product(totals: Floats, left: CsrArrays, right: CsrArrays, weight: float) -> None:
    """Adds `weight * (left @ right)` to the dense matrix `totals`, in place."""
    left_indptr, left_indices, left_data = left
    right_indptr, right_indices, right_data = right
    for i in range(len(totals)):
        row = totals[i]
        for p in range(left_indptr[i], left_indptr[i + 1]):
            middle = left_indices[p]
            factor = np.float32(weight * left_data[p])
            for q in range(right_indptr[middle], right_indptr[middle + 1]):
                row[right_indices[q]] += factor * right_data[q]


@_compiled
def product(left: CsrArrays, right: CsrArrays, width: int) -> CsrArrays:
    """Gustavson's sparse product `left @ right`, where `right` has `width` columns.

    It takes one pass, where scipy takes two. The columns of a row are not sorted.
    """
    left_indptr, left_indices, left_data = left
    right_indptr, right_indices, right_data = right
    sums = np.zeros(width, np.float32)
    # For each column, the last row that had an entry in it.
    last_row = np.full(width, -1, np.int32)
    indptr = np.zeros(len(left_indptr), np.uint32)
    multiplications = (right_indptr[left_indices + 1] - right_indptr[left_indices]).sum()
    capacity = int(min(multiplications, (len(indptr) - 1) * width))
    indices = np.empty(capacity + 1, np.uint32)
    data = np.empty(capacity, np.float32)
    count = 0
    for i in range(len(indptr) - 1):
        for p in range(left_indptr[i], left_indptr[i + 1]):
            middle = left_indices[p]
            factor = left_data[p]
            for q in range(right_indptr[middle], right_indptr[middle + 1]):
                column = right_indices[q]
                sums[column] += factor * right_data[q]
                # A branchless append, which needs the spare slot in `indices`: the column is
                # always written, but counted only if it is new in this row.
                indices[count] = column
                count += last_row[column] != i
                last_row[column] = i
        indptr[i + 1] = count
        for w in range(indptr[i], indptr[i + 1]):
            column = indices[w]
            data[w] = sums[column]
            sums[column] = 0
    return indptr, indices[:count], data[:count]


@_compiled
def entries(matrix: CsrArrays, width: int, starts: Indices, columns: Indices) -> Floats:
    """Selected entries of a sparse matrix: for row i, `columns[starts[i] : starts[i + 1]]`."""
    indptr, indices, data = matrix
    result = np.empty(len(columns), np.float32)
    dense_row = np.zeros(width, np.float32)
    for i in range(len(starts) - 1):
        for p in range(indptr[i], indptr[i + 1]):
            dense_row[indices[p]] = data[p]
        for w in range(starts[i], starts[i + 1]):
            result[w] = dense_row[columns[w]]
        for p in range(indptr[i], indptr[i + 1]):
            dense_row[indices[p]] = 0
    return result


@_compiled
def sparse_entries(
    left: CsrArrays,
    right: CsrArrays,
    right_transposed: CsrArrays,
    starts: Indices,
    columns: Indices,
) -> Floats:
    """Entries of the sparse product `left @ right`, selected as in `entries`.

    Each row is computed in full or as one dot product per entry, whichever is less work, because
    a hub can be on either side.
    """
    left_indptr, left_indices, left_data = left
    right_indptr, right_indices, right_data = right
    transposed_indptr, transposed_indices, transposed_data = right_transposed
    result = np.zeros(len(columns), np.float32)
    # Dense scratch rows, which are zeroed again after each use.
    product_row = np.zeros(len(transposed_indptr) - 1, np.float32)
    left_row = np.zeros(len(right_indptr) - 1, np.float32)
    for i in range(len(starts) - 1):
        nonzeros = range(left_indptr[i], left_indptr[i + 1])
        wanted = range(starts[i], starts[i + 1])
        # A full row costs two passes: one to sum it and one to zero it.
        full_row_cost = np.int64(0)
        for p in nonzeros:
            middle = left_indices[p]
            full_row_cost += 2 * np.int64(right_indptr[middle + 1] - right_indptr[middle])
        if full_row_cost == 0:
            continue
        dot_products_cost = np.int64(0)
        for w in wanted:
            column = columns[w]
            dot_products_cost += np.int64(transposed_indptr[column + 1] - transposed_indptr[column])

        if dot_products_cost < full_row_cost:
            for p in nonzeros:
                left_row[left_indices[p]] = left_data[p]
            for w in wanted:
                column = columns[w]
                total = np.float32(0)
                for q in range(transposed_indptr[column], transposed_indptr[column + 1]):
                    total += left_row[transposed_indices[q]] * transposed_data[q]
                result[w] = total
            for p in nonzeros:
                left_row[left_indices[p]] = 0
        else:
            for p in nonzeros:
                middle = left_indices[p]
                for q in range(right_indptr[middle], right_indptr[middle + 1]):
                    product_row[right_indices[q]] += left_data[p] * right_data[q]
            for w in wanted:
                result[w] = product_row[columns[w]]
            for p in nonzeros:
                middle = left_indices[p]
                for q in range(right_indptr[middle], right_indptr[middle + 1]):
                    product_row[right_indices[q]] = 0
    return result


@_compiled
def dense_entries(
    left: Floats, right_transposed: Floats, starts: Indices, columns: Indices
) -> Floats:
    """Entries of the dense product `left @ right`, selected as in `entries`."""
    result = np.empty(len(columns), np.float32)
    for i in range(len(left)):
        for w in range(starts[i], starts[i + 1]):
            left_row = left[i]
            right_column = right_transposed[columns[w]]
            total = np.float32(0)
            for j in range(len(left_row)):
                total += left_row[j] * right_column[j]
            result[w] = total
    return result
