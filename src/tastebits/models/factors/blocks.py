"""Ratings in a grid of blocks, so that threads can take stochastic steps without conflict."""

from __future__ import annotations

import math

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.compute.threads import spans
from tastebits.dataset.training_set import TrainingSet
from tastebits.linalg.rows import indptr_from, reorder

_STRIPE = 16  # neighbours share cache lines, so they stay in one group
_WIDEST_STRIPE = 128  # a core also fetches the lines beyond, which another may be writing
_BLOCK = 1 << 17


def grid_size(ratings: int) -> int:
    """Return the groups on each side: 4 at a million ratings, 8 at ten, and 16 at a hundred."""
    return 2 ** round(math.log2(max(ratings / 4000, 1)) / 4)


class Blocks:
    """Users and items are each cut into `size` groups, with about equally many ratings.

    A block holds the ratings of one group for another, user after user, so a user's row is fetched
    once while a group of items stays in cache. `users`, `items` and `scores` are in block order.
    """

    def __init__(self, data: TrainingSet, seed: int, *, traceable: bool = False) -> None:
        """Only `traceable` blocks can convert other values between the two orders."""
        self.size, self._threads = grid_size(len(data)), data.threads
        self.users, self.items = (np.empty(len(data), np.int32) for _ in range(2))
        self.scores = np.empty(len(data), np.float32)
        self._sources = np.empty(len(data) if traceable else 0, np.int32)
        rows, generator = data.by_user, np.random.default_rng([seed, 5])
        item_groups = _groups(data.item_counts, self.size)
        user_groups = _groups(rows.counts, self.size)
        stripes = generator.permutation(-(-len(rows) // _STRIPE))
        visits = (stripes[:, None] * _STRIPE + np.arange(_STRIPE)).ravel()
        visits = visits[visits < len(rows)]
        members = [visits[user_groups[visits] == group] for group in range(self.size)]

        def count(group: int) -> Ints:
            counts = np.zeros(self.size, np.int64)
            kernels.sgd_blocks.count(members[group], rows.indptr, rows.indices, item_groups, counts)
            return counts

        def deal(group: int) -> None:
            cursors = self._starts[group * self.size : (group + 1) * self.size].copy()
            kernels.sgd_blocks.deal(
                members[group], rows.indptr, rows.indices, data.scores, item_groups, cursors,
                self.users, self.items, self.scores, self._sources if traceable else None,
            )  # fmt: skip

        self._starts = indptr_from(np.concatenate(data.threads.map(count, range(self.size))))
        data.threads.map(deal, range(self.size))

    def rounds(self, generator: np.random.Generator) -> list[list[slice]]:
        """Return every block once. The blocks of a round share no user and no item."""
        size, starts = self.size, self._starts.tolist()
        partners = generator.permutation(size).tolist()
        cells = (
            [group * size + (partner + shift) % size for group, partner in enumerate(partners)]
            for shift in generator.permutation(size).tolist()
        )
        return [[slice(starts[cell], starts[cell + 1]) for cell in some] for some in cells]

    def in_block_order(self, values: Floats, out: Floats | None = None) -> Floats:
        return reorder(values, self._sources, self._threads, out)

    def in_user_order(self, values: Floats, out: Floats) -> Floats:
        self._threads.map(
            lambda at: np.put(out, self._sources[at], values[at], mode="wrap"),
            spans(len(values), _BLOCK),
        )
        return out


def _groups(counts: Ints, size: int) -> Ints:
    """Deal stripes of rows to the groups, the busiest first, back and forth."""
    stripe = min(len(counts) // (8 * size * _STRIPE) * _STRIPE, _WIDEST_STRIPE) or 1
    totals = np.add.reduceat(counts, np.arange(0, len(counts), stripe))
    turns = np.arange(len(totals)) % (2 * size)
    groups = np.empty(len(totals), np.int32)
    groups[np.argsort(-totals, kind="stable")] = np.minimum(turns, 2 * size - 1 - turns)
    return np.repeat(groups, stripe)[: len(counts)]
