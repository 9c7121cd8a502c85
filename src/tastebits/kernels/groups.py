"""Sums over groups of ratings, such as a user's day or an item's season."""

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import kernel


@kernel
def tally(groups: Ints, first: int, weights: Floats | None, values: Floats, sums: Floats) -> None:
    """Add each rating's weight, and its weighted value, to row `group - first` of `sums`."""
    for at in range(len(groups)):
        group = np.uint32(groups[at] - first)
        weight = np.float32(1) if weights is None else weights[at]
        sums[group, 0] += weight
        sums[group, 1] += weight * values[at]


@kernel
def subtract(
    groups: Ints, amounts: Floats, features: Floats | None, first: Floats, second: Floats | None
) -> None:
    """Take each rating's group's amount, times any feature of its own, off one array or two."""
    for at in range(len(groups)):
        amount = amounts[np.uint32(groups[at])]
        if features is not None:
            amount *= features[at]
        first[at] -= amount
        if second is not None:
            second[at] -= amount


@kernel
def row_sums(
    indptr: Ints, indices: Ints, values: Floats, column_weights: Floats, sums: Floats
) -> None:
    """Set `sums` to each row's sum of column_weight * value."""
    for row in range(len(indptr) - 1):
        weighted = np.float32(0)
        for at in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            weighted += column_weights[np.uint32(indices[at])] * values[at]
        sums[row] = weighted


@kernel
def weigh(
    indptr: Ints, indices: Ints, row_weights: Floats, column_weights: Floats, values: Floats
) -> None:
    """Multiply each rating's value by its row's weight and its column's."""
    for row in range(len(indptr) - 1):
        for at in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            values[at] *= row_weights[row] * column_weights[np.uint32(indices[at])]
