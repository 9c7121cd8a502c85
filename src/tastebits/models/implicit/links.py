"""Tables of the items that go with each item."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads, spans
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.support import FEWEST_USERS, Shareable, Support
from tastebits.linalg.rows import Rows, chunks_of_work, indptr_from, sort_by_key
from tastebits.models.implicit.histories import Pairs
from tastebits.models.implicit.ridge import gram_matrix, regress
from tastebits.storage.stored import array

TOGETHER, REGRESSED, NICHE, AFTER, BEFORE = TABLES = range(5)

LIFT = 0.05
"""The power of its users by which an item's strengths are multiplied, to make a rough score."""

_SHRINKAGE = 15  # is added to an item's users in a cosine, lest a rare item shine by chance
_TRUSTED_LENGTH = 30
_MOST_LINKS = 10_000_000  # in a table
_MOST_VISITS = 1000  # an item with more is counted from an even sample of them
_WINDOW = 100  # events on either side, which count as met together
_ORDERED_WINDOW = 50
_NEARNESS = np.exp(np.arange(10, dtype=np.float32) / -2)
_REGRESSED_ITEMS = 1536
_DISLIKE = 0.2  # whoever disliked an item did choose it, which says a little of what it is like


@dataclass(frozen=True, eq=False)
class Links(Shareable, kind="links"):
    """Each item's strongest neighbours in the `TABLES`, one table after another.

    `TOGETHER` is the cosine of who met two items. `REGRESSED` has the weights of EASE among the
    most popular items. With an order, `AFTER` and `BEFORE` are cosines of one item closely
    following the other. Without, `NICHE` is a cosine that favours rare items and short histories.

    Attributes:
        sizes: How many of an item's links belong to each table.
        supports: How many users a link was counted from, up to 255.
        chances: If users chose by popularity alone, `TOGETHER` would be the product of two.
    """

    indptr: Ints = array("items+1", dtype=np.int64, cuts="links")
    sizes: Ints = array("items", len(TABLES), dtype=np.int32)
    neighbours: Ints = array("links", dtype=np.int32, indexes="items")
    strengths: Floats = array("links")
    supports: Ints = array("links", dtype=np.uint8)
    chances: Floats = array("items")

    @classmethod
    def count(cls, met: Interactions, items: int, keep: int, threads: Threads) -> Links:
        """Keep up to `keep` neighbours an item. Rows that have no order must be shuffled."""
        keep = min(keep, items)
        pairs = Pairs.of(met)
        counter = _Counter(
            met, np.where(pairs.weights < 0, _DISLIKE, pairs.weights), items, threads
        )
        window = np.ones(2 * (_ORDERED_WINDOW if met.is_ordered else _WINDOW) + 1)
        lengths, first_gap = np.maximum(met.rows.counts, 1.0), -(len(window) // 2)
        # Without an order, the window is a sample of the user's items.
        spread = 1 if met.is_ordered else np.maximum(lengths / len(window), 1)
        user_weights = spread / np.sqrt(lengths)
        half, fewer = -(-keep // 2), -(-2 * keep // 3)
        tables = {
            TOGETHER: counter.table(first_gap, window, user_weights, keep),
            REGRESSED: _regressed(pairs.rows, pairs.sums(counter.weights), items, half, threads),
        }
        if met.is_ordered:
            alike = np.ones(len(lengths))
            tables[AFTER] = counter.table(1, _NEARNESS, alike, fewer)
            tables[BEFORE] = counter.table(-len(_NEARNESS), _NEARNESS[::-1], alike, fewer)
        else:
            tables[NICHE] = counter.table(first_gap, window, spread / lengths, half, shrinkage=0.01)
        return cls._joined(tables, counter.chances(-first_gap, user_weights), threads)

    @classmethod
    def _joined(cls, tables: dict[int, _Table], chances: Floats, threads: Threads) -> Links:
        sizes = np.zeros((len(tables[TOGETHER].sizes), len(TABLES)), np.int32)
        sizes[:, list(tables)] = np.transpose([table.sizes for table in tables.values()])
        kinds = np.repeat(np.tile(np.array(TABLES, np.uint8), len(sizes)), sizes.ravel())
        are_own = {kind: kinds == kind for kind in tables}

        def joined(column: int) -> Array:
            whole = np.empty(len(kinds), tables[TOGETHER][column].dtype)
            for kind, table in tables.items():
                whole[are_own[kind]] = table[column]
            return whole

        neighbours, strengths, supports = threads.map(joined, (1, 2, 3))
        return cls(indptr_from(sizes.sum(1)), sizes, neighbours, strengths, supports, chances)

    def is_sound(self) -> bool:
        return self.sizes.min() >= 0 and np.array_equal(self.sizes.sum(1), np.diff(self.indptr))

    @cached_property
    def table_indptr(self) -> Ints:
        """Return the starts of rows, where row `item * len(TABLES) + table` is one table's part."""
        return indptr_from(self.sizes.ravel())

    @cached_property
    def longest(self) -> int:
        """Return the most links that an item has."""
        return int(np.diff(self.indptr).max())

    def table(self, table: int) -> tuple[Rows, Floats]:
        """Return one table alone."""
        rows = np.arange(table, self.sizes.size, len(TABLES))
        own, places = Rows(self.table_indptr, self.neighbours).pick(rows)
        return own, self.strengths[places]

    def without_rare(self, support: Support) -> Links:
        is_kept = (self.supports >= FEWEST_USERS) & support.is_common[self.neighbours]
        kept = np.flatnonzero(is_kept & np.repeat(support.is_common, np.diff(self.indptr)))
        starts = np.searchsorted(kept, self.table_indptr)
        sizes = np.diff(starts).astype(np.int32).reshape(self.sizes.shape)
        return Links(
            starts[:: len(TABLES)].copy(), sizes, self.neighbours[kept], self.strengths[kept],
            np.full(len(kept), FEWEST_USERS, np.uint8), self.chances * support.is_common,
        )  # fmt: skip


class _Table(NamedTuple):
    sizes: Ints
    neighbours: Ints
    strengths: Floats
    supports: Ints


class _Counter:
    """Counts the items that lie near each item in users' sequences."""

    def __init__(self, met: Interactions, weights: Floats, items: int, threads: Threads) -> None:
        self._met, self._threads, self._owners = met, threads, met.rows.row_indices()
        self.weights = weights.astype(np.float32)
        places = np.arange(len(met), dtype=np.int32)
        self._visits = Rows(*sort_by_key(met.items, items, places, threads))
        # What one person did is no pattern, unless histories are so short that it is all there is.
        self._doubt = np.float32(1 - min(_TRUSTED_LENGTH * len(met.rows) / len(met), 1) ** 2)
        self._masses = np.bincount(met.items, np.square(self.weights), items)

    def chances(self, reach: int, user_weights: Floats) -> Floats:
        """Share out all pairs within `reach` of each other by the items' own shares of them."""
        lengths = np.maximum(self._met.rows.counts, 1)
        within = 1 - np.square(np.maximum(1 - reach / lengths, 0))
        partners = user_weights * within * np.bincount(self._owners, self.weights, len(lengths))
        sums = np.bincount(
            self._met.items, self.weights * partners[self._owners], len(self._masses)
        )
        return (sums / np.sqrt((sums.sum() + 1e-30) * (self._masses + _SHRINKAGE))).astype(
            np.float32
        )

    def table(
        self,
        first_gap: int,
        nearness: Floats,
        user_weights: Floats,
        keep: int,
        shrinkage: float = _SHRINKAGE,
    ) -> _Table:
        met, visits, items = self._met, self._visits, len(self._visits)
        nearness, user_weights, scales = (
            x.astype(np.float32)
            for x in (nearness, user_weights, (self._masses + shrinkage) ** -0.5)
        )

        limits, per_visit = np.full(items, keep, np.int32), float(keep)
        while limits.sum() > max(_MOST_LINKS, 2 * items):  # the rarer items give way
            limits, per_visit = (
                np.minimum(limits, visits.counts * per_visit + 1).astype(np.int32),
                per_visit * 0.8,
            )

        def count(chunk: slice) -> _Table:
            room, length = int(limits[chunk].sum()), kernels.selection.room_for(items, keep)
            columns = (np.empty(room, kind) for kind in (np.int32, np.float32, np.uint8))
            found = _Table._make([limits[chunk], *columns])
            written = kernels.links.count_neighbours(
                visits.indptr_of(chunk), visits.indices, _MOST_VISITS, self._owners, met.indptr,
                met.items, self.weights, user_weights, first_gap, nearness, scales,
                self._doubt, chunk.start, np.zeros(items, np.float32),
                np.zeros((items, 2), np.int32), np.empty(items + 1, np.int32),
                np.empty(length, np.float32), np.empty(length, np.int32), *found,
            )  # fmt: skip
            return _Table._make([found.sizes, *(column[:written].copy() for column in found[1:])])

        work = np.minimum(visits.counts, _MOST_VISITS)
        parts = self._threads.map(count, chunks_of_work(work, max(1 << 15, items // 4), 4))
        return _Table(*map(np.concatenate, zip(*parts, strict=True)))


def _regressed(rows: Rows, weights: Floats, items: int, keep: int, threads: Threads) -> _Table:
    """Regress the popular items on each other, which tells a sequel from a mere fellow hit."""
    counts = np.bincount(rows.indices, minlength=items)
    head = np.sort(np.argsort(-counts, kind="stable")[:_REGRESSED_ITEMS]).astype(np.int32)
    places, size = np.full(items, -1, np.int32), len(head)
    places[head] = np.arange(size)
    user_scales = np.maximum(rows.counts, 1) ** -0.3
    user_scales /= np.sqrt(np.average(user_scales**2, weights=rows.counts + 1e-9))
    kept = np.flatnonzero(places[rows.indices] >= 0)
    among = Rows(np.searchsorted(kept, rows.indptr), places[rows.indices[kept]])
    values = weights[kept] * user_scales.astype(np.float32)[among.row_indices()]
    supports = np.zeros((size, size), np.uint8)
    gram = gram_matrix(among, values, size, threads, supports)
    strengths = regress(gram, 100 + gram.diagonal() / 2, threads)
    strengths *= ((counts[head] + 1.0) ** -LIFT).astype(np.float32)
    supports = np.maximum(supports, supports.T)
    last = size - min(keep, size)

    def strongest(block: slice) -> _Table:
        sizes = np.abs(strengths[block]) * (supports[block] > 0)
        is_kept = (sizes >= np.partition(sizes, last)[:, last, None]) & (sizes > 0)
        at = np.nonzero(is_kept)
        return _Table(is_kept.sum(1), head[at[1]], strengths[block][at], supports[block][at])

    parts = threads.map(strongest, spans(size, 128))
    sizes, (own, *columns) = (
        np.zeros(items, np.int32),
        map(np.concatenate, zip(*parts, strict=True)),
    )
    sizes[head] = own
    return _Table(sizes, *columns)
