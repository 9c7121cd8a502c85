"""The prior of one side's rows: a mean regressed on features, and a full precision matrix."""

from __future__ import annotations

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.linalg.dense import by_blocks, inner, multiply

_START_RIDGE = 50.0
_TYPICAL_RIDGE = 1000.0
_TAIL_DEGREES = 6.0
_BLOCK = 32


class RowPrior:
    """row ~ N(features @ coefficients, inverse of weight * precision); all of it is sampled.

    The features are a constant, the log count, and those given. Each has its own ridge penalty,
    so that useless ones fade. Each row has its own weight, which makes the prior a Student t:
    some people, and some films, simply lie further from the crowd.
    """

    def __init__(self, given: list[Floats], counts: Ints, size: int, threads: Threads) -> None:
        ones = np.ones((len(counts), 1), np.float32)
        parts = [ones, np.log1p(counts, dtype=np.float32)[:, None], *given]
        features = np.empty((len(counts), sum(part.shape[1] for part in parts)), np.float32)
        by_blocks(
            len(counts), lambda at: np.concatenate([x[at] for x in parts], 1, features[at]), threads
        )
        self._rated = (counts > 0).astype(np.float32)  # the others say nothing about the prior
        self._count = float(threads.total(self._rated.sum(dtype=np.float64)))
        self._centres = inner(features, ones, threads, self._rated)[:, 0] / self._count
        self._centres[0] = 0
        centres = self._centres.astype(np.float32)
        by_blocks(len(counts), lambda at: np.subtract(features[at], centres, features[at]), threads)
        gram = inner(features, features, threads, self._rated)
        spreads = np.sqrt(np.diag(gram) / self._count)
        self._scales = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 1e-5)
        scales = self._scales.astype(np.float32)
        by_blocks(len(counts), lambda at: np.multiply(features[at], scales, features[at]), threads)
        self._features, self._threads = features, threads
        self._gram = gram * np.outer(self._scales, self._scales)
        self._ridges = np.full(features.shape[1], _START_RIDGE)
        self.weights = np.ones(len(counts), np.float32)
        self.precision = np.eye(size)
        self._coefficients = np.zeros((features.shape[1], size))

    def state(self) -> list[Array]:
        return [self._gram, self._ridges, self.weights, self.precision, self._coefficients]

    def draw(
        self, rows: Floats, generator: np.random.Generator, reweigh: bool, overshoot: float
    ) -> Floats:
        """Draw the prior given the rows. Return each row's weight * precision @ mean."""
        size, threads = rows.shape[1], self._threads
        weights = self._rated * self.weights
        # One Cholesky factor of [features, rows]'[features, rows] holds the whole regression.
        crossed = inner(self._features, rows, threads, weights)
        squares = inner(rows, rows, threads, weights) * (1 + 1e-5) + np.eye(size)
        root = np.linalg.cholesky(np.block([[self._penalised(), crossed], [crossed.T, squares]]))
        upper, explained = root[:-size, :-size].T, root[-size:, :-size].T
        # Given the rows, this is standard normal whatever the precision, so it can be over-relaxed.
        astray = (upper @ self._coefficients - explained) @ np.linalg.cholesky(self.precision)
        # Bartlett's draw from the Wishart posterior, with the coefficients integrated out.
        bartlett = np.tril(generator.standard_normal((size, size)), -1)
        bartlett += np.diag(np.sqrt(generator.chisquare(self._count + size + 1 - np.arange(size))))
        factor = np.linalg.solve(root[-size:, -size:].T, bartlett)
        self.precision = factor @ factor.T
        precision_root = np.linalg.cholesky(self.precision)
        drawn = explained @ precision_root - overshoot * astray
        drawn += (1 - overshoot**2) ** 0.5 * generator.standard_normal(explained.shape)
        whitened = _solve_upper(upper, drawn)  # coefficients @ precision_root
        self._coefficients = whitened @ np.linalg.inv(precision_root)
        rates = 1 / _TYPICAL_RIDGE + np.square(whitened).sum(1) / 2
        self._ridges = generator.gamma(1 + size / 2, 1 / rates)
        if reweigh:
            apart = multiply(rows, precision_root, threads)
            apart -= multiply(self._features, whitened, threads)
            self._draw_weights(
                np.einsum("ij,ij->i", apart, apart), size, threads.own_generator(generator)
            )
        linear = multiply(self._features, whitened @ precision_root.T, threads)
        by_blocks(
            len(rows),
            lambda at: np.multiply(linear[at], self.weights[at, None], linear[at]),
            threads,
        )
        return linear

    def regress(self, rows: Floats, given: int) -> Floats:
        """Return coefficients for rows in any basis, on the raw features up to `given` ones."""
        kept = slice(2 + given)
        crossed = inner(self._features, rows, self._threads, self._rated * self.weights)
        coefficients = np.linalg.solve(self._penalised()[kept, kept], crossed[kept])
        coefficients *= self._scales[kept, None]
        coefficients[0] -= self._centres[kept] @ coefficients
        return coefficients

    def _penalised(self) -> Floats:
        # The share of the diagonal outweighs the rounding of float32 sums.
        return self._gram + np.diag(self._ridges + 1e-5 * np.diag(self._gram))

    def _draw_weights(self, distances: Floats, size: int, generator: np.random.Generator) -> None:
        drawn = generator.gamma((_TAIL_DEGREES + size) / 2, 2 / (_TAIL_DEGREES + distances))
        self.weights = drawn.astype(np.float32)
        self._gram = inner(
            self._features, self._features, self._threads, self._rated * self.weights
        )


def _solve_upper(upper: Floats, right: Floats) -> Floats:
    """Back-substitute in blocks, since NumPy would factorise the triangle again."""
    solved = right.copy()
    for top in reversed(range(0, len(upper), _BLOCK)):
        part = slice(top, top + _BLOCK)
        solved[part] = np.linalg.solve(upper[part, part], solved[part])
        solved[:top] -= upper[:top, part] @ solved[part]
    return solved
