"""The compiled loops, against plain dense arithmetic."""

import itertools
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from firmgraph.models.linalg.kernels import top_k_columns
from firmgraph.models.linalg.products import Factor, RowBlock, map_pair_blocks, transposed

seeds = st.integers(0, 10_000)


def random_product(rng, size):
    """One to three factors, from empty to full, with a hub in each."""
    widths = [size, *rng.integers(1, 20, rng.integers(3)), size]
    factors = []
    for shape in itertools.pairwise(widths):
        kept = rng.random(shape) < rng.choice([0, 0.05, 0.5])
        kept[:, 0] |= rng.random() < 0.5
        factors.append((rng.random(shape) * kept).astype(np.float32))
    whole = np.linalg.multi_dot([np.eye(size), *factors])
    return tuple(Factor(sparse.csr_array(factor)) for factor in factors), whole


@given(seeds, st.integers(1, 30), st.integers(0, 200))
def test_entries_of_a_product_in_any_order(seed, size, count):
    rng = np.random.default_rng(seed)
    product, whole = random_product(rng, size)
    vectors = Factor(rng.normal(size=(size, 7)).astype(np.float32))
    pairs = rng.integers(size, size=(count, 2))
    for factors, expected in (
        (product, whole),
        (transposed(product), whole.T),
        ((vectors, vectors.T), vectors.matrix @ vectors.matrix.T),
    ):
        found = map_pair_blocks(pairs, lambda cells, factors=factors: cells.entries(factors))
        assert found == pytest.approx(expected[tuple(pairs.T)], rel=1e-4, abs=1e-5)


@given(seeds, st.integers(1, 30), st.sampled_from([0, 100]))
def test_whole_rows_are_added(seed, size, gain):
    rng = np.random.default_rng(seed)
    product, whole = random_product(rng, size)
    firms, totals = rng.integers(size, size=5), np.ones((5, size), np.float32)
    RowBlock(firms).add(totals, product, -2, gain)
    expected = np.log1p(gain * whole[firms]) if gain else whole[firms]
    assert totals == pytest.approx(1 - 2 * expected, rel=1e-4, abs=1e-5)


@given(seeds, st.integers(1, 400), st.integers(0, 30), st.sampled_from([1, 3, 1000]))
def test_the_largest_are_those_of_a_stable_sort(seed, width, k, distinct):
    rng = np.random.default_rng(seed)
    values = rng.integers(distinct, size=(4, width)).astype(np.float32)
    values[0, rng.random(width) < 0.95] = -np.inf
    values[1].sort()
    expected = np.sort(np.argsort(-values, axis=1, kind="stable")[:, :k], axis=1)
    assert top_k_columns(values, k).tolist() == expected.tolist()


def test_a_factor_and_its_transpose_are_freed_at_once():
    factor = Factor(sparse.random_array((3, 4), density=1, rng=0))
    assert factor.T.T == factor != factor.T
    kept = weakref.ref(factor.T.matrix)
    del factor
    assert kept() is None
