"""Counting the links between items."""

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import kernel
from tastebits.kernels.lanes import peek, prefetch
from tastebits.kernels.selection import keep_largest


@kernel
def count_neighbours(
    visit_indptr: Ints, visits: Ints, most_visits: int, owners: Ints, indptr: Ints, items: Ints,
    weights: Floats, user_weights: Floats, first_gap: int, nearness: Floats, item_scales: Floats,
    doubt: float, first_item: int, sums: Floats, marks: Ints, touched: Ints, keys: Floats,
    chosen: Ints, sizes: Ints, neighbours: Ints, strengths: Floats, supports: Ints,
) -> int:  # fmt: skip
    """Find the strongest neighbours of a run of items, and return how many were written.

    `items` holds each user's events in order, and an item's `visits` are its places there. An event
    that lies `first_gap + g` places after a visit adds `nearness[g]` times both weights and the
    user's. `supports` counts a pair's users, up to 255, and `doubt` of them are discounted.
    `sums` and `marks` (the last user and the number of users) are zero before and after; `touched`,
    `keys` and `chosen` are scratch. `sizes` starts as the most that each item may keep.
    """
    written = 0
    for row in range(len(sizes)):
        begin, found = peek(visit_indptr, row), 0
        count = peek(visit_indptr, row + 1) - begin
        taken = min(count, most_visits)
        for visit in range(taken):
            here = peek(visits, begin + visit * count // taken)
            ahead = peek(visits, min(begin + (visit + 3) * count // taken, len(visits) - 1))
            prefetch(owners, ahead)
            prefetch(items, ahead)
            prefetch(weights, ahead)
            user, start = peek(owners, here), here + first_gap
            own = peek(weights, here) * peek(user_weights, user)
            end = min(start + len(nearness), peek(indptr, user + 1))
            for there in range(max(start, peek(indptr, user)), end):
                other = np.uintp(peek(items, there))
                sums[other] += own * peek(weights, there) * peek(nearness, there - start)
                last, mark = marks[other, 0], np.int32(user + 1)
                touched[np.uintp(found)] = other
                found += last == 0
                marks[other, 0] = mark
                marks[other, 1] += last != mark
        scale = peek(item_scales, first_item + row) * np.float32(count / max(taken, 1))
        for at in range(found):
            other = peek(touched, at)
            strength = peek(sums, other) * peek(item_scales, other) * scale
            strength *= np.float32(1) - doubt / np.float32(peek(marks, 2 * other + 1))
            keys[np.uintp(at)] = strength * np.float32(other != first_item + row)
        sizes[row] = keep_largest(keys, found, sizes[row], chosen)
        for at in range(sizes[row]):
            other, out = peek(touched, peek(chosen, at)), np.uintp(written)
            neighbours[out], strengths[out] = other, peek(keys, at)
            supports[out] = min(peek(marks, 2 * other + 1), 255)
            written += 1
        for at in range(found):
            other = np.uintp(peek(touched, at))
            sums[other] = marks[other, 0] = marks[other, 1] = 0
    return written


@kernel
def add_products(
    visit_indptr: Ints, visits: Ints, owners: Ints, indptr: Ints, items: Ints, values: Floats,
    gram: Floats,
) -> None:  # fmt: skip
    """Add up some rows of the lower triangle of X'X, and beside each entry its number of users.

    X is CSR with rising `items`, and a row's `visits` are the places of its item there.
    """
    for row in range(len(gram)):
        sums = gram[row]
        for visit in range(peek(visit_indptr, row), peek(visit_indptr, row + 1)):
            here = peek(visits, visit)
            own = peek(values, here)
            for there in range(peek(indptr, peek(owners, here)), here + 1):
                other = np.uintp(peek(items, there))
                sums[other, 0] += own * peek(values, there)
                sums[other, 1] += np.float32(1)
