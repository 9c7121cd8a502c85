"""The Gram, Cholesky and bit-search kernels, against NumPy and brute force."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tastebits.compute.threads import Threads
from tastebits.linalg.row_engine import RowProblems
from tastebits.linalg.rows import Rows, indptr_from


def random_problems(seed, rows, size, longest=230):
    generator = np.random.default_rng(seed)
    counts = generator.integers(0, longest, rows) * (generator.random(rows) < 0.9)
    columns = generator.integers(0, 60, counts.sum()).astype(np.int32)
    root = generator.normal(size=(size, 2 * size))
    return RowProblems(
        Rows(indptr_from(counts), columns),
        generator.standard_normal(len(columns), np.float32),
        generator.standard_normal((60, size), np.float32),
        root @ root.T / size + np.eye(size),
        offset=generator.normal(size=60),
        column_weight=generator.uniform(0.5, 2, 60),
        data_weight=generator.uniform(0.5, 2, rows),
        prior_weight=generator.uniform(0.5, 2, rows),
        prior_linear=generator.normal(size=(rows, size)),
    )


def normal_equations(problems, row):
    ratings = slice(*problems.rows.indptr[row : row + 2])
    columns = problems.rows.indices[ratings]
    design = problems.design[columns].astype(float)
    weighted = design.T * problems.column_weight[columns] * problems.data_weight[row]
    targets = problems.targets[ratings] - problems.offset[columns]
    gram = weighted @ design + problems.prior_weight[row] * problems.prior
    return gram, weighted @ targets + problems.prior_linear[row]


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 70), st.sampled_from([230, 1200]))
def test_solutions_match_numpy(seed, rows, size, longest):
    problems = random_problems(seed, rows, size, longest)
    expected = [np.linalg.solve(*normal_equations(problems, row)) for row in range(rows)]
    np.testing.assert_allclose(problems.solve(Threads(2)), expected, atol=2e-3)


@pytest.mark.parametrize("overshoot", [0.0, 0.9])
def test_draws_follow_the_posterior(overshoot):
    one = random_problems(3, 1, 4, longest=9)
    gram, linear = normal_equations(one, 0)
    copies = np.zeros(20_000, int)
    rows, ratings = one.rows.pick(copies)
    each = {
        name: getattr(one, name)[copies] for name in ("data_weight", "prior_weight", "prior_linear")
    }
    many = RowProblems(
        rows, one.targets[ratings], one.design, one.prior, one.offset, one.column_weight, **each
    )
    draws = np.zeros((len(copies), 4), np.float32)
    many.redraw(draws, 0.0, (1,), Threads(2))
    previous = draws.copy()
    many.redraw(draws, overshoot, (2,), Threads(2))
    whitened = (draws - np.linalg.solve(gram, linear)) @ np.linalg.cholesky(gram)
    np.testing.assert_allclose(whitened.T @ whitened / len(copies), np.eye(4), atol=0.04)
    assert np.corrcoef(previous[:, 0], draws[:, 0])[0, 1] == pytest.approx(-overshoot, abs=0.03)


@pytest.mark.parametrize("bits", [1, 2, 7, 10, 13])
def test_the_bit_search_matches_brute_force(bits):
    problems = random_problems(bits, 37, bits + 1)
    found = problems.search_bits(np.zeros((37, bits + 1)), 24, Threads(2))
    every = np.array(list(itertools.product((0.0, 1.0), repeat=bits)))
    for row, vector in enumerate(found):
        gram, linear = normal_equations(problems, row)
        offsets = (linear[-1] - every @ gram[-1, :-1]) / gram[-1, -1]
        candidates = np.column_stack([every, offsets])
        costs = np.einsum("ij,jk,ik->i", candidates, gram, candidates) - 2 * candidates @ linear
        np.testing.assert_allclose(vector, candidates[costs.argmin()], atol=1e-3)


def test_at_64_bits_no_single_flip_improves_the_result():
    problems = random_problems(0, 20, 65)
    for row, vector in enumerate(problems.search_bits(np.ones((20, 65)), 24, Threads(1))):
        gram, linear = normal_equations(problems, row)
        rises = 2 * (1 - 2 * vector) * (gram @ vector - linear) + np.diag(gram)
        assert (rises / np.diag(gram))[:-1].min() > -1e-3
