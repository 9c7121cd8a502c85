"""Ratings grouped by a user's or an item's period: the ground for every time effect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.compute.threads import Threads, spans
from tastebits.data.timeline import DAY
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.terms import (
    ItemCalendar,
    ItemFrequency,
    ItemPeriods,
    Term,
    UserCalendar,
    UserPeriods,
    frequency_level,
    period_keys,
    split_keys,
)
from tastebits.linalg.rows import Rows

_BLOCK = 1 << 17


@dataclass(frozen=True, eq=False)
class Groups:
    """Gives each rating one of `size` groups."""

    index: Ints
    size: int

    def tally(
        self, weights: Floats | None, values: Floats, threads: Threads
    ) -> tuple[Floats, Floats]:
        """Return each group's total weight and its weighted sum of `values`."""

        def part(job: tuple[slice, slice]) -> Floats:
            block, reach = job
            sums = np.zeros((reach.stop - reach.start, 2), np.float32)
            some = None if weights is None else weights[block]
            kernels.groups.tally(self.index[block], reach.start, some, values[block], sums)
            return sums

        totals = np.zeros((self.size, 2), np.float32)
        for (_, reach), sums in zip(self._blocks, threads.map(part, self._blocks), strict=True):
            totals[reach] += sums
        totals = threads.total(totals)
        return totals[:, 0], totals[:, 1]

    def subtract(
        self, amounts: Floats, first: Floats, second: Floats | None, threads: Threads,
        features: Floats | None = None,
    ) -> None:  # fmt: skip
        """Take each rating's group's amount, times any feature of its own, off one array or two."""

        def part(at: slice) -> None:
            own = (None if values is None else values[at] for values in (features, first, second))
            kernels.groups.subtract(self.index[at], amounts, *own)

        threads.map(part, spans(len(self.index), 2 * _BLOCK))

    @cached_property
    def counts(self) -> Ints:
        counts = np.zeros(self.size, np.int64)
        kernels.sparse.count_keys(self.index, counts)
        return counts

    @cached_property
    def _blocks(self) -> list[tuple[slice, slice]]:
        """Return blocks of ratings, each with the groups it reaches, which it far outnumbers."""
        reach = int(np.ptp(self.index[:_BLOCK])) if len(self.index) else 0
        blocks = spans(len(self.index), max(2 * _BLOCK, 8 * reach))
        parts = [(block, self.index[block]) for block in blocks if len(self.index)]
        return [(block, slice(int(part.min()), int(part.max()) + 1)) for block, part in parts]


@dataclass(frozen=True, eq=False)
class TimeGroups(Groups):
    """One group for each period in which a user, or an item, has ratings.

    Attributes:
        calendar: Each user's or item's groups, with their periods as its columns.
        make_term: Builds the predictor's term from each group's effect and each owner's usual one.
    """

    of_users: bool
    calendar: Rows
    make_term: Callable[[Floats, Floats], Term]

    def term(self, effects: Floats, threads: Threads | None = None) -> tuple[Term, Floats]:
        """Return the term for these effects, and the usual effects, which belong in the biases."""
        owners, count = self.calendar.row_indices(), len(self.calendar)
        counts = threads.total(self.counts) if threads else self.counts
        ratings = np.maximum(np.bincount(owners, counts, count), 1)
        usual = (np.bincount(owners, counts * effects, count) / ratings).astype(np.float32)
        return self.make_term(effects.astype(np.float32), usual), usual


def user_periods(data: TrainingSet, seconds: int, label: str) -> TimeGroups:
    times = data.require_times("a time effect")
    index, rows = _number(data, True, lambda ratings: times[ratings] // seconds)

    def make_term(effects: Floats, usual: Floats) -> Term:
        return UserPeriods(label, seconds, UserCalendar(rows.indptr, rows.indices, effects), usual)

    return TimeGroups(index, len(rows.indices), True, rows, make_term)


def item_periods(data: TrainingSet, seconds: int, label: str) -> TimeGroups:
    times = data.require_times("a time effect")
    index, rows = _number(data, False, lambda ratings: times[ratings] // seconds)

    def make_term(effects: Floats, usual: Floats) -> Term:
        return ItemPeriods(label, seconds, ItemCalendar(rows.indptr, rows.indices, effects), usual)

    return TimeGroups(index, len(rows.indices), False, rows, make_term)


def user_days(data: TrainingSet) -> TimeGroups:
    return user_periods(data, DAY, "user on that day")


def item_seasons(data: TrainingSet) -> TimeGroups:
    return item_periods(data, 70 * DAY, "item in those ten weeks")


def item_frequencies(data: TrainingSet, days: TimeGroups) -> TimeGroups:
    """Group each item's ratings by how many ratings their users gave that day."""
    levels = frequency_level(days.counts)
    index, rows = _number(data, False, lambda ratings: levels[days.index[ratings]])
    by_day = UserCalendar(days.calendar.indptr, days.calendar.indices, levels.astype(np.float32))

    def make_term(effects: Floats, usual: Floats) -> Term:
        by_level = ItemCalendar(rows.indptr, rows.indices, effects)
        return ItemFrequency("item, for ratings given that day", by_day, by_level, usual)

    return TimeGroups(index, len(rows.indices), False, rows, make_term)


def _number(
    data: TrainingSet, of_users: bool, periods_of: Callable[[slice], Ints]
) -> tuple[Ints, Rows]:
    """Number the distinct (owner, period) pairs, a chunk of users at a time to spare memory."""
    rows, index = data.by_user, np.empty(len(data), np.int32)
    chunks = rows.chunks(max(_BLOCK, len(data) >> 7))

    def number_locally(chunk: slice) -> tuple[slice, Ints]:
        ratings = slice(rows.indptr[chunk.start], rows.indptr[chunk.stop])
        users = np.arange(chunk.start, chunk.stop)
        owners = np.repeat(users, rows.counts[chunk]) if of_users else rows.indices[ratings]
        keys = period_keys(owners, periods_of(ratings))
        distinct, index[ratings] = np.unique(keys, return_inverse=True)
        return ratings, distinct

    def renumber(part: tuple[slice, Ints]) -> None:
        ratings, distinct = part
        index[ratings] = np.searchsorted(keys, distinct)[index[ratings]]

    parts = data.threads.map(number_locally, chunks)
    keys = _distinct([distinct for _, distinct in parts])
    if not of_users:
        keys = _distinct(data.across.gather(keys))
    data.threads.map(renumber, parts)
    return index, Rows(*split_keys(keys, data.user_count if of_users else data.item_count))


def _distinct(parts: list[Ints]) -> Ints:
    keys = np.sort(np.concatenate(parts))
    return keys[np.diff(keys, prepend=-1) > 0]
