"""The normal equations of many rows, laid out so that one vector lane holds one row.

A row's system is the lower triangle of [X y]'[X y], row after row: the Gram matrix, then the
linear term as one more row; y'y is not found. `systems[group, entry, lane]` belongs to row
`group * WIDTH + lane`.
"""

from functools import cache

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import helper, kernel
from tastebits.kernels.lanes import WIDTH, load, padded, peek, store, transpose
from tastebits.kernels.tiles import TARGET, add_diagonal_tile, add_tile, cells

PANEL = 512  # ratings at a time: few enough for their rows to stay in the cache
_AHEAD = 32
_ZERO = np.float32(0)


@helper
def row_start(row: int) -> int:
    """Return where `row` begins in a packed lower triangle."""
    return (row * (row + 1)) >> 1


@cache
def layout(size: int) -> tuple[Ints, int]:
    """Return the entry of a system for each sum of the tiles, and the number of entries.

    What lies outside the system goes to the last entry, which nothing reads.
    """
    terms = cells(padded(size))
    lower, upper = np.sort(np.where(terms == TARGET, size, terms), 0)
    last = (size + 1) * (size + 2) // 2 - 1
    return np.where(terms.max(0) < size, upper * (upper + 1) // 2 + lower, last), last + 1


@kernel
def build_systems(
    indptr: Ints, indices: Ints, targets: Floats, design: Floats, scalings: Floats,
    data_weights: Floats, prior: Floats, prior_weights: Floats, prior_linear: Floats,
    entries: Ints, scaled: Floats, sums: Floats, square: Floats, systems: Floats,
) -> None:  # fmt: skip
    """Fill `systems` with data_weight * [X y]'[X y] + prior_weight * prior, for each row.

    A rating's y is its target times the first of its column's `scalings`, less the second. `prior`
    has a value for each entry, and `prior_linear` joins the linear term as it is. `entries` is the
    `layout`, and those from `scaled` to `square` are scratch.
    """
    (rows, size), width = prior_linear.shape, design.shape[1]
    for group in range(len(systems)):
        origin, lanes = group * systems.shape[1] * WIDTH, min(WIDTH, rows - group * WIDTH)
        store(square, 0, _ZERO)
        store(square, WIDTH, _ZERO)
        for lane in range(lanes):
            row = group * WIDTH + lane
            square[0, lane], square[1, lane] = data_weights[row], prior_weights[row]
            begin, end = indptr[row], indptr[row + 1]
            for first in range(begin, max(end, begin + 1), PANEL):
                count, at, fresh = min(PANEL, end - first), lane * len(entries), first == begin
                ahead = min(_AHEAD, len(indices) - first - count)
                for slot in range(count):
                    column = 2 * peek(indices, first + slot)
                    target = peek(targets, first + slot) * peek(scalings, column)
                    scaled[np.uintp(slot)] = target - peek(scalings, column + 1)
                for top in range(0, width, WIDTH):
                    at = add_diagonal_tile(
                        design, indices, scaled, sums, first, count, ahead, top, top, at, fresh
                    )
                    for left in range(0, top, WIDTH):
                        at = add_tile(
                            design, indices, scaled, sums, first, count, ahead, top, left, at, fresh
                        )
        data_weight, prior_weight = load(square, 0), load(square, WIDTH)
        for at in range(0, len(entries), WIDTH):
            transpose(sums, at, len(entries), square, 0)
            for cell in range(WIDTH):
                entry = peek(entries, at + cell)
                value = data_weight * load(square, cell * WIDTH) + prior_weight * peek(prior, entry)
                store(systems, origin + entry * WIDTH, value)
        for lane in range(lanes):
            for term in range(size):
                linear = np.uintp(row_start(size) + term)
                systems[group, linear, lane] += prior_linear[group * WIDTH + lane, term]
