"""Sorting ratings into rows, and products of those rows with dense matrices."""

import numpy as np

from tastebits.arrays import Floats, Ints, Mask
from tastebits.kernels.jit import kernel
from tastebits.kernels.lanes import WIDTH, load, peek, prefetch, splat, store, total

_AHEAD = 12


@kernel
def count_keys(keys: Ints, counts: Ints) -> None:
    """Add to `counts` how often each key occurs."""
    for key in keys:
        counts[np.uint32(key)] += 1


@kernel
def deal(keys: Ints, payload: Ints, cursors: Ints, dealt: Ints) -> None:
    """One step of a counting sort: put each payload at its key's cursor, and move that on."""
    for at in range(len(keys)):
        key = np.uint32(keys[at])
        dealt[np.uintp(cursors[key])] = payload[at]
        cursors[key] += 1


@kernel
def pair_products(indptr: Ints, indices: Ints, left: Floats, right: Floats, out: Floats) -> None:
    """Set out[e] to left[row] . right[indices[e]] for each rating e. Both are padded."""
    width = right.shape[1]
    for row in range(len(indptr) - 1):
        for rating in range(indptr[row], indptr[row + 1]):
            column = peek(indices, rating) * width
            ahead = peek(indices, min(rating + _AHEAD, len(indices) - 1)) * width
            product = splat(np.float32(0))
            for at in range(0, width, WIDTH):
                prefetch(right, ahead + at)
                product += load(left, row * width + at) * load(right, column + at)
            out[np.uintp(rating)] = total(product)


@kernel
def products_at(left: Floats, right: Floats, chosen: Ints, out: Floats) -> None:
    """Set out[pair, k] to left[row, k] . right[column], for each row's `chosen` columns."""
    count, width = left.shape[1:]
    for pair in range(chosen.size):
        own, column = pair // chosen.shape[1] * count * width, peek(chosen, pair) * width
        ahead = peek(chosen, min(pair + _AHEAD // 2, chosen.size - 1)) * width
        for at in range(0, width, WIDTH):
            prefetch(right, ahead + at)
        for k in range(count):
            product, rest = splat(np.float32(0)), np.float32(0)
            for at in range(0, width - WIDTH + 1, WIDTH):
                product += load(left, own + k * width + at) * load(right, column + at)
            for at in range(width - width % WIDTH, width):
                rest += peek(left, own + k * width + at) * peek(right, column + at)
            out[np.uintp(pair), np.uintp(k)] = total(product) + rest


@kernel
def sum_columns(
    indptr: Ints, indices: Ints, weights: Floats | None, dense: Floats, out: Floats
) -> None:
    """Add to each row of `out` the rows of `dense` that it rated. Both are padded."""
    width = dense.shape[1]
    for row in range(len(indptr) - 1):
        for rating in range(indptr[row], indptr[row + 1]):
            weight = np.float32(1) if weights is None else peek(weights, rating)
            if weight == 0:
                continue
            column = peek(indices, rating) * width
            ahead = peek(indices, min(rating + _AHEAD // 2, len(indices) - 1)) * width
            for at in range(0, width, WIDTH):
                prefetch(dense, ahead + at)
                term = load(dense, column + at) * weight
                store(out, row * width + at, load(out, row * width + at) + term)


@kernel
def share_users(
    first_item: int, link_indptr: Ints, links: Ints, item_indptr: Ints, users: Ints, least: int,
    marks: Ints, enough: Mask,
) -> None:  # fmt: skip
    """Set `enough` for each link whose items have `least` users in common. `marks` is scratch."""
    for row in range(len(link_indptr) - 1):
        begin, end = item_indptr[first_item + row], item_indptr[first_item + row + 1]
        if end - begin < least:
            continue
        for at in range(begin, end):
            marks[np.uint32(users[at])] = 1
        for link in range(link_indptr[row], link_indptr[row + 1]):
            at, last, common = item_indptr[links[link]], item_indptr[links[link] + 1], 0
            while common < least <= common + last - at:
                common += peek(marks, peek(users, at))
                at += 1
            enough[link] = common >= least
        for at in range(begin, end):
            marks[np.uint32(users[at])] = 0
