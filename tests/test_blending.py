"""A second stage gets a weight only if it clearly improves the first stage's lists."""

import numpy as np
import pytest

from firmgraph.models.core.blending import Blend


def short_lists(count, seed=0):
    """Lists of ten, whose link has the highest sum of two signals and some noise."""
    rng = np.random.default_rng(seed)
    seen, missed, noise, unrelated = rng.normal(size=(4, count, 10)).astype(np.float32)
    total = seen + missed + noise
    labels = total == total.max(axis=1, keepdims=True)
    lists = np.repeat(np.arange(count), 10)
    return seen.ravel(), missed.ravel(), unrelated.ravel(), labels.ravel(), lists


def test_a_stage_that_knows_as_much_again_gets_about_half_on_any_scale():
    first, second, _, labels, lists = short_lists(300)
    blend = Blend.fit(first, 40 * second - 7, labels, lists)
    assert 0.3 <= blend.weight <= 0.5
    expected = (1 - blend.weight) * first + blend.weight * second
    assert blend.scores(first, 40 * second - 7) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_noise_an_echo_a_constant_and_a_wrong_order_get_nothing(seed):
    first, second, unrelated, labels, lists = short_lists(100, seed)
    for useless in (unrelated, 3 * first + 1, 0 * first, -second):
        blend = Blend.fit(first, useless, labels, lists)
        assert np.array_equal(blend.scores(first, useless), first)


@pytest.mark.parametrize("count", [0, 10])
def test_few_lists_prove_nothing(count):
    first, _, _, labels, lists = short_lists(count)
    assert Blend.fit(first, labels.astype(np.float32), labels, lists).weight == 0
