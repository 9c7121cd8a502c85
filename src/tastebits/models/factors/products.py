"""Products of the sparse ratings with dense matrices: gradients, and the SVD."""

from __future__ import annotations

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats
from tastebits.compute.threads import Threads
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.groups import Groups
from tastebits.linalg.dense import randomised_svd
from tastebits.linalg.rows import Rows, pad

_POWER_STEPS = 2
_MEAN_SHRINKAGE = 3


def error_sums(
    rows: Rows, targets: Floats, own: Floats, others: Floats, offsets: Floats, threads: Threads
) -> tuple[Floats, float]:
    """Return each row's sum of error * others[column], and the sum of squared errors.

    An error is target - offsets[column] - own[row] . others[column].
    """
    size, own, others = own.shape[1], pad(own), pad(others)
    sums, offsets = kernels.lanes.aligned_zeros(own.shape), np.array(offsets, np.float32)
    squares = threads.map(
        lambda chunk: kernels.sgd.error_sums(
            rows.indptr_of(chunk), rows.indices, targets, own[chunk], others, offsets, sums[chunk]
        ),
        rows.chunks(),
    )
    return sums[:, :size], sum(squares)


def rating_axes(data: TrainingSet, basis: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Return the users' and the items' factors by a randomised SVD, with missing ratings as zero.

    `basis` holds random item factors. If `centred`, shrunk item and user means are taken off first.
    """
    threads, across, scores = data.threads, data.across, data.scores.copy()
    if centred:
        items = Groups(data.history.items, data.item_count)
        users = Groups(data.by_user.row_indices(), data.user_count)
        for groups, over in (items, across), (users, threads):
            counts, sums = groups.tally(None, scores, over)
            groups.subtract(sums / (counts + _MEAN_SHRINKAGE), scores, None, threads)
    by_item = data.in_item_order(scores)

    def to_users(dense: Floats) -> Floats:
        return data.by_user.weighted_sums(scores, pad(dense), threads)[:, : dense.shape[1]]

    def to_items(dense: Floats) -> Floats:
        sums = data.by_item.weighted_sums(by_item, pad(dense), threads)
        return across.total(sums[:, : dense.shape[1]])

    axes, squares = randomised_svd(to_users, to_items, basis, _POWER_STEPS, threads, across)
    roots = squares.astype(np.float32) ** 0.25
    return to_users(axes / roots), axes * roots
