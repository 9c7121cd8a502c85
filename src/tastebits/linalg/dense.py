"""Products of tall dense matrices, on our own threads and in a fixed order."""

from collections.abc import Callable

import numpy as np

from tastebits.arrays import Floats
from tastebits.compute.threads import Threads, spans

_BLOCK_ROWS = 1024


def inner(left: Floats, right: Floats, threads: Threads, weights: Floats | None = None) -> Floats:
    """Return left' diag(weights) right, in float64."""

    def part(block: slice) -> Floats:
        if weights is None:
            return left[block].T @ right[block]
        if left is right:  # BLAS then finds only one triangle
            rooted = left[block] * np.sqrt(weights[block, None])
            return rooted.T @ rooted
        return left[block].T @ (right[block] * weights[block, None])

    blocks = spans(len(left), max(_BLOCK_ROWS, len(left) >> 6))
    return threads.total(np.sum(threads.map(part, blocks), axis=0, dtype=np.float64))


def mean_row(tall: Floats, shares: Floats, threads: Threads) -> Floats:
    """Return the mean of the rows, under shares that add up to one over all shards."""
    return threads.total(shares @ tall)


def by_blocks(rows: int, work: Callable[[slice], object], threads: Threads) -> None:
    """Run elementwise work on a tall matrix a block of rows at a time, on all threads."""
    threads.map(work, spans(rows, _BLOCK_ROWS))


def multiply(tall: Floats, small: Floats, threads: Threads) -> Floats:
    """Return tall @ small, in float32."""
    small = small.astype(np.float32)
    product = np.empty((len(tall), small.shape[1]), np.float32)
    by_blocks(len(tall), lambda at: np.matmul(tall[at], small, out=product[at]), threads)
    return product


def principal_axes(gram: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues above float32 rounding, largest first, and their axes as columns."""
    values, axes = np.linalg.eigh(gram)
    kept = np.flatnonzero(values > 1e-6 * values.max(initial=0))[::-1]
    axes = axes[:, kept]
    if len(kept):  # the sign that LAPACK picks is arbitrary
        axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(kept))])
    return values[kept], axes


def orthonormal(basis: Floats, threads: Threads) -> Floats:
    """Return orthonormal columns with the same span; fewer, if some add nothing."""
    values, axes = principal_axes(inner(basis, basis, threads))
    return multiply(basis, axes / np.sqrt(values), threads)


def randomised_svd(
    to_users: Callable[[Floats], Floats], to_items: Callable[[Floats], Floats], basis: Floats,
    steps: int, threads: Threads, across: Threads,
) -> tuple[Floats, Floats]:  # fmt: skip
    """Find the leading singular vectors of a users-by-items matrix, from a `basis` of items.

    The matrix is known by its products. Returns the items' vectors as columns, and the squared
    singular values, largest first.
    """
    for _ in range(steps):
        basis = orthonormal(to_items(orthonormal(to_users(basis), across)), threads)
    images = to_users(basis)
    squares, turn = principal_axes(inner(images, images, across))
    return multiply(basis, turn, threads), squares


def balanced_svd(left_gram: Floats, right_gram: Floats) -> tuple[Floats, Floats, Floats]:
    """Find the SVD of L R' from L'L and R'R: returns A, s, B with L R' = (LA) diag(s) (RB)'.

    LA and RB have orthonormal columns.
    """
    left_values, left_axes = principal_axes(left_gram)
    left_root = np.sqrt(left_values)
    rooted = left_axes * left_root
    squares, turn = principal_axes(rooted.T @ right_gram @ rooted)
    values = np.sqrt(squares)
    return (left_axes / left_root) @ turn, values, rooted @ turn / values


def correlations(left: Floats, right: Floats) -> Floats:
    """Return the correlation of each column of `left` with each of `right`; 0 for a constant."""

    def standardised(columns: Floats) -> Floats:
        centred = columns - columns.mean(0, dtype=np.float64)
        return centred / (np.linalg.norm(centred, axis=0) + 1e-9)

    return standardised(left).T @ standardised(right)
