"""The inner loops of ranking, compiled. They let go of the GIL, so threads can share the work.

numpy and scipy can only work out whole rows of a product, where a short list needs a few entries.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from firmgraph.runtime.arrays import Floats, Indices

Function = TypeVar("Function", bound=Callable[..., Any])
# A sparse matrix: where each row starts, then each entry's column and value.
CsrArrays = tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]


def _compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, fastmath={"reassoc"})(function))


@_compiled
def top_k_columns(values: Floats, k: int) -> Indices:
    """For each row, the columns of its k largest values, in order. Ties go to the first."""
    k = min(k, values.shape[1])
    found, passed = np.empty((len(values), k), np.int64), np.empty(values.shape[1], np.int64)
    for i in range(len(values) if k else 0):
        # Cut a row into 4k groups: at least k values reach the k-th largest of the groups' maxima.
        row, peaks = values[i], values[i, : 4 * k].copy()
        for start in range(len(peaks), len(row), len(peaks)):
            part = row[start : start + len(peaks)]
            for j in range(len(part)):
                peaks[j] = part[j] if part[j] > peaks[j] else peaks[j]
        floor, count, at_floor = np.partition(peaks, len(peaks) - k)[len(peaks) - k], 0, 0
        for j in range(len(row)):
            if not row[j] < floor and (row[j] != floor or at_floor < k):
                passed[count] = j
                count += 1
                at_floor += row[j] == floor
        kept = np.argsort(-row[passed[:count]], kind="mergesort")[:k]
        found[i] = passed[np.sort(kept)]
    return found


@_compiled
def add_product(totals: Floats, left: CsrArrays, right: CsrArrays, weight: float) -> None:
    for i in range(len(totals)):
        row = totals[i]
        for p in range(left[0][i], left[0][i + 1]):
            middle, factor = left[1][p], np.float32(weight * left[2][p])
            for q in range(right[0][middle], right[0][middle + 1]):
                row[right[1][q]] += factor * right[2][q]


@_compiled
def product(left: CsrArrays, right: CsrArrays, width: int) -> CsrArrays:
    """In one pass, where scipy takes two. A row's columns are in no order."""
    sums, last_row = np.zeros(width, np.float32), np.full(width, -1, np.int32)
    starts = np.zeros(len(left[0]), np.uint32)
    room = min((right[0][left[1] + 1] - right[0][left[1]]).sum(), (len(starts) - 1) * width)
    columns, values = np.empty(int(room) + 1, np.uint32), np.empty(int(room), np.float32)
    count = 0
    for i in range(len(starts) - 1):
        for p in range(left[0][i], left[0][i + 1]):
            middle, factor = left[1][p], left[2][p]
            for q in range(right[0][middle], right[0][middle + 1]):
                column = right[1][q]
                sums[column] += factor * right[2][q]
                columns[count] = column
                count += last_row[column] != i
                last_row[column] = i
        starts[i + 1] = count
        for w in range(starts[i], starts[i + 1]):
            values[w], sums[columns[w]] = sums[columns[w]], 0
    return starts, columns[:count], values[:count]


@_compiled
def entries(rows: CsrArrays, width: int, starts: Indices, columns: Indices) -> Floats:
    """Row i at columns[starts[i] : starts[i + 1]]."""
    found, spread = np.empty(len(columns), np.float32), np.zeros(width, np.float32)
    for i in range(len(starts) - 1):
        for p in range(rows[0][i], rows[0][i + 1]):
            spread[rows[1][p]] = rows[2][p]
        for w in range(starts[i], starts[i + 1]):
            found[w] = spread[columns[w]]
        for p in range(rows[0][i], rows[0][i + 1]):
            spread[rows[1][p]] = 0
    return found


@_compiled
def sparse_entries(
    left: CsrArrays, right: CsrArrays, turned: CsrArrays, starts: Indices, columns: Indices
) -> Floats:
    """The same of a product. `turned` is right's transpose.

    A row is worked out whole or entry by entry, whichever is less work: a hub can be on any side.
    """
    found = np.zeros(len(columns), np.float32)
    whole, spread = (
        np.zeros(len(turned[0]) - 1, np.float32),
        np.zeros(len(right[0]) - 1, np.float32),
    )
    for i in range(len(starts) - 1):
        own, wanted = range(left[0][i], left[0][i + 1]), range(starts[i], starts[i + 1])
        saving = np.int64(0)
        for p in own:
            saving += 2 * np.int64(right[0][left[1][p] + 1] - right[0][left[1][p]])
        if saving == 0:
            continue
        for w in wanted:
            saving -= np.int64(turned[0][columns[w] + 1] - turned[0][columns[w]])
        if saving > 0:
            for p in own:
                spread[left[1][p]] = left[2][p]
            for w in wanted:
                total = np.float32(0)
                for q in range(turned[0][columns[w]], turned[0][columns[w] + 1]):
                    total += spread[turned[1][q]] * turned[2][q]
                found[w] = total
            for p in own:
                spread[left[1][p]] = 0
            continue
        for p in own:
            for q in range(right[0][left[1][p]], right[0][left[1][p] + 1]):
                whole[right[1][q]] += left[2][p] * right[2][q]
        for w in wanted:
            found[w] = whole[columns[w]]
        for p in own:
            for q in range(right[0][left[1][p]], right[0][left[1][p] + 1]):
                whole[right[1][q]] = 0
    return found


@_compiled
def dense_entries(left: Floats, turned: Floats, starts: Indices, columns: Indices) -> Floats:
    """The same for dense matrices."""
    found = np.empty(len(columns), np.float32)
    for i in range(len(left)):
        for w in range(starts[i], starts[i + 1]):
            own, other, total = left[i], turned[columns[w]], np.float32(0)
            for j in range(len(own)):
                total += own[j] * other[j]
            found[w] = total
    return found
