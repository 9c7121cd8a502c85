"""The largest few of many positive keys, in passes that have few branches to mispredict."""

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import helper
from tastebits.kernels.lanes import WIDTH, any_lane, load, padded, peek, select, store

_ZERO = np.float32(0)


def room_for(size: int, count: int) -> int:
    """Return the length that `keep_largest` needs of its `keys`."""
    return padded(size) + 2 * count + WIDTH


@helper
def _bar(keys: Floats, start: int, size: int, count: int) -> int:
    """Return the bits of a float that `count` keys reach, and no more than that many pass.

    Positive floats sort as their bits do, so it is found bit by bit.
    """
    bits, bar = keys.view(np.int32), np.int32(0)
    for bit in range(30 if size > count else -1, -1, -1):
        trial, above = np.int32(bar | 1 << bit), np.int32(0)
        for at in range(start, start + size):
            above = np.int32(above + (peek(bits, at) >= trial))
        if above >= count:
            bar = trial
        if above == count:
            break
    return bar  # type: ignore[return-value]


@helper
def _shortlist(keys: Floats, size: int, count: int, places: Ints) -> int:
    """Keep the keys that reach the `count`-th largest of the maxima of some groups."""
    end, groups = -(-size // WIDTH) * WIDTH, (2 * count // WIDTH + 1) * WIDTH
    store(keys, size, _ZERO)
    for at in range(0, groups, WIDTH):
        largest = load(keys, at) if at < end else load(keys, 0) * _ZERO
        for further in range(at + groups, end, groups):
            others = load(keys, further)
            largest = select(others > largest, others, largest)
        store(keys, end + at, largest)
    below = np.int32(max(_bar(keys, end, groups, count) - 1, 0)).view(np.float32)
    found = 0
    for first in range(0, end, WIDTH):
        if any_lane(load(keys, first) > below):
            for at in range(first, first + WIDTH):
                key = peek(keys, at)
                keys[np.uintp(found)], places[np.uintp(found)] = key, at
                found += key > below
    return found


@helper
def keep_largest(keys: Floats, size: int, count: int, places: Ints) -> int:
    """Move the `count` largest positive keys of the first `size` to the front; return their number.

    They keep their order, and `places` says where each stood. The earlier place wins a tie.
    `places` is as long as `keys`, whose length is `room_for`.
    """
    size, bits = _shortlist(keys, size, count, places), keys.view(np.int32)
    bar, ties, found = _bar(keys, 0, size, count), count, 0
    for at in range(size):
        ties -= peek(bits, at) > bar
    for at in range(size):
        key = peek(bits, at)
        bits[np.uintp(found)], places[np.uintp(found)] = key, peek(places, at)
        found += (key > bar) | ((key == bar) & (ties > 0))
        ties -= key == bar
    return found
