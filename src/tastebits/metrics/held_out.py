"""The one rule for what may be scored: a pair that was trained on is left out, and counted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tastebits.arrays import Ints, Mask
from tastebits.data.ids import Ids
from tastebits.data.ratings import Ratings
from tastebits.dataset.history import History, UserRows, items_of_keys, pair_keys, users_of_keys
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.metrics.options import ScoreOptions


class NothingHeldOutError(InputError):
    """Every row that was given to be scored was trained on."""


@dataclass(frozen=True)
class Trained:
    """What a model was fitted on. `history` is by the indices of these ids, if it is kept."""

    users: Ids
    items: Ids
    history: History | None

    @classmethod
    def of(cls, data: TrainingSet) -> Trained:
        return cls(data.user_table.ids, data.item_table.ids, data.history)

    def held_out_ratings(self, test: Ratings, include_trained: bool = False) -> HeldOutRows:
        """Return the ratings whose stars the fit never saw. It may have seen the item viewed."""
        test = test.probe_or_all()
        rated = test.rated()
        if not len(rated):
            raise InputError("none of the held-out rows has a rating, so only lists can be scored")
        if self.history is None:
            return HeldOutRows(rated, None)
        were_trained = _last_rows(self.history, self._keys(rated)) >= 0
        return _without(rated, were_trained, include_trained)

    def held_out_for_lists(self, test: Ratings, options: ScoreOptions) -> HeldOutRows:
        """Return the rows of pairs that never met; where lists allow repeats, later ones too."""
        test = test.probe_or_all()
        if self.history is None:
            return HeldOutRows(test, None)
        keys, were_trained = self._keys(test), np.zeros(len(test), bool)
        for part in filter(len, self.history.parts):
            rows = _last_rows(part, keys)
            is_later: Mask | bool = False
            if options.include_seen and part.times is not None and test.times is not None:
                is_later = test.times > _latest_times(part, part.times)[rows]
            were_trained |= (rows >= 0) & ~np.asarray(is_later)
        return _without(test, were_trained, options.include_trained)

    def _keys(self, test: Ratings) -> Ints:
        """Number each row's pair as `UserRows.keys` does; a stranger makes it negative."""
        users = self.users.locate(test.users)[test.user_index]
        return pair_keys(users, self.items.locate(test.items)[test.item_index])


@dataclass(frozen=True)
class HeldOutRows:
    """The rows to score.

    Attributes:
        trained_on: How many of the rows given were of pairs that were trained on. None if the
            model holds no history to tell by.
        includes_trained: Whether those are among `rows`, as was asked.
    """

    rows: Ratings
    trained_on: int | None
    includes_trained: bool = False

    def notes(self, figures: str = "") -> list[str]:
        """Return what a reader of the figures must be told."""
        if self.trained_on is None:
            return ["This model holds no ratings, so nothing shows that these were held out."]
        if not self.trained_on:
            return []
        if self.includes_trained:
            return [
                f"{self.trained_on:,} of these {len(self.rows):,} rows were trained on, "
                "so the figures are not held out."
            ]
        return [
            f"Left out {self.trained_on:,} of {self.trained_on + len(self.rows):,} rows"
            f"{figures and f' from {figures}'}, whose pairs were trained on."
        ]


def _without(test: Ratings, were_trained: Mask, include_trained: bool) -> HeldOutRows:
    count = int(np.count_nonzero(were_trained))
    if include_trained or not count:
        return HeldOutRows(test, count, include_trained)
    if count == len(test):
        raise NothingHeldOutError(
            f"all {count:,} of these rows are of pairs that were trained on, so nothing is held "
            "out; split the ratings first (evaluate scores such pairs with `include_trained=True`)"
        )
    return HeldOutRows(test.take(~were_trained), count)


def _last_rows(part: UserRows, keys: Ints) -> Ints:
    """Return the last row of each pair, or -1. It bisects users' rows, and copies no history."""
    rows = np.full(len(keys), -1, np.int64)
    known = np.flatnonzero(keys >= 0) if len(part) else rows[:0]
    users, items = users_of_keys(keys[known]), items_of_keys(keys[known])
    first, high = part.indptr[users], part.indptr[users + 1]
    low = first
    for _ in range(int((high - low).max(initial=0)).bit_length()):
        middle = (low + high) // 2
        goes_on = (low < high) & (part.items.take(middle, mode="clip") <= items)
        low, high = np.where(goes_on, middle + 1, low), np.where(goes_on, high, middle)
    rows[known] = np.where((low > first) & (part.items[low - 1] == items), low - 1, -1)
    return rows


def _latest_times(part: UserRows, times: Ints) -> Ints:
    """Return, for each row, the latest time of its pair."""
    firsts = np.flatnonzero(np.diff(part.keys(), prepend=-1))
    return np.repeat(np.maximum.reduceat(times, firsts), np.diff(firsts, append=len(part)))
