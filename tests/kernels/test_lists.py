"""The kernels behind lists, against NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from tastebits import kernels
from tastebits.kernels import selection
from tastebits.linalg.rows import products_at


@given(st.integers(0, 999), st.integers(1, 70), st.integers(1, 80))
def test_the_best_keys_match_a_full_sort(seed, items, n):
    generator = np.random.default_rng(seed)
    keys = np.full((1, kernels.lanes.padded(items)), -np.inf, np.float32)
    keys[0, :items] = generator.choice([-np.inf, -1, 0, 1, 2, 3], items)  # with many ties
    seen = np.flatnonzero(generator.random(items) < 0.3).astype(np.int32)
    expected = [i for i in np.argsort(-keys[0], kind="stable") if keys[0, i] > -9 and i not in seen]
    best = np.empty((1, n), np.int32)
    kernels.ranking.best_by_key(np.array([0, len(seen)]), seen, keys, best, np.empty((1, n), "f"))
    assert best[0].tolist() == (expected + [-1] * n)[:n]


@njit
def keep_largest(keys, size, count, places):
    return selection.keep_largest(keys, size, count, places)


@given(st.integers(0, 999), st.integers(0, 900), st.integers(1, 80), st.sampled_from([2, 9, 9999]))
def test_the_largest_positive_keys_keep_their_order(seed, size, count, levels):
    given_keys = np.random.default_rng(seed).integers(-1, levels, size).astype(np.float32)
    keys = np.full(selection.room_for(size, count), 1e6, np.float32)
    keys[:size], places = given_keys, np.empty(len(keys), np.int32)
    found = keep_largest(keys, size, count, places)
    expected = sorted(
        at for at in np.argsort(-given_keys, kind="stable")[:count] if given_keys[at] > 0
    )
    assert places[:found].tolist() == expected
    np.testing.assert_array_equal(keys[:found], given_keys[expected])


@given(st.integers(0, 999), st.integers(0, 40), st.integers(1, 3))
def test_products_at_chosen_rows_match_a_gather(seed, width, count):
    generator = np.random.default_rng(seed)
    left, right = generator.random((4, count, width)), generator.random((9, width))
    chosen = generator.integers(9, size=(4, 6))
    expected = right[chosen] @ left.swapaxes(1, 2)
    np.testing.assert_allclose(products_at(left, right, chosen), expected, 1e-5)
