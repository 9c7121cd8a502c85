"""From a ranking to a page of a list: boosts, limits for each label, diversity and the offset.

No step depends on how long the list is, so pages never overlap and never skip an item.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints, Mask
from tastebits.base.contents import Contents
from tastebits.base.settings import check_count
from tastebits.compute.threads import spans
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.labels import Labels
from tastebits.errors import InputError
from tastebits.ranking.conditions import by_column, passing
from tastebits.ranking.filters import Filters
from tastebits.ranking.item_sets import indices_of
from tastebits.ranking.likeness import features_of, no_features

Top = Callable[[Ints, int], tuple[Ints, Floats, Mask]]
"""Gives some rows' best candidates down to a depth, with -1 for a gap; their falling scores; and
for each row whether there are no more."""

_WINDOW = 100  # the candidates among which diversity chooses at each place
_PRICE = 2.0  # at half of full diversity, a twin of an earlier item loses the whole window
_MOST_CANDIDATES = 1 << 22
_LARGEST_BOOST = 1e6
_DEEPER = 4


class Arranger:
    """Makes pages of `n` items, and looks as far down a ranking as it takes to fill them."""

    def __init__(self, contents: Contents, n: int, filters: Filters, allowed: Mask) -> None:
        check_count("n", n)
        catalogue = contents.catalogue
        self._count, self._offset = int(np.count_nonzero(allowed)), filters.offset
        self.length = max(min(filters.offset + n, self._count), 1)
        self.factors = None if filters.boost is None else _factors(filters.boost, catalogue)
        self._is_plain = not (
            filters.boost or filters.max_per or filters.diversity or filters.repeats
        )
        if self._is_plain:
            return
        self._capped, most = _limits(filters.max_per or {}, catalogue)
        self.length = max(min(self.length, most), 1)
        self._price = _PRICE * float(filters.diversity)
        self._window = _WINDOW if self._price else 1
        self._features = features_of(contents) if self._price else no_features()
        self._reach = 1.0 if self.factors is None else float(self.factors.max())

    def pages(self, rows: int, top: Top) -> tuple[Ints, Floats]:
        """Return a page for each row, and its falling scores; -1 fills one that ran out."""
        if self._is_plain:
            items, scores, _ = top(np.arange(rows), self.length)
            return items[:, self._offset :], scores[:, self._offset :]
        items = np.full((rows, self.length), -1, np.int32)
        scores = np.zeros(items.shape, np.float32)
        depth = math.ceil((2 * self.length + self._window) * max(self._reach, 1))
        waiting: Ints = np.arange(rows)
        while len(waiting):
            depth, are_done = max(min(depth, self._count), 1), np.empty(len(waiting), bool)
            for part in spans(len(waiting), max(_MOST_CANDIDATES // depth, 1)):
                some = waiting[part]
                candidates, their_scores, are_all = top(some, depth)
                are_all = are_all | (depth >= self._count)
                items[some], scores[some], are_done[part] = self._pick(
                    candidates, their_scores, are_all
                )
            waiting, depth = waiting[~are_done], _DEEPER * depth
        return items[:, self._offset :], scores[:, self._offset :]

    def _pick(self, candidates: Ints, scores: Floats, are_all: Mask) -> tuple[Ints, Floats, Mask]:
        if self.factors is not None:
            candidates, scores = self._boosted(self.factors, candidates, scores, are_all)
        places = np.empty((len(candidates), self.length), np.int32)
        are_done = np.empty(len(places), bool)
        kernels.picking.pick(
            np.ascontiguousarray(candidates, np.int32), are_all, self._capped, self._features,
            self._window, self._price, places, are_done,
        )  # fmt: skip
        items = np.where(places < 0, -1, np.take_along_axis(candidates, places, 1))
        # Where diversity changes the order, the scores stay with the places, as under boosts.
        scores = scores[:, : self.length] if self._price else np.take_along_axis(scores, places, 1)
        return items, scores, are_done

    def _boosted(
        self, factors: Floats, candidates: Ints, scores: Floats, are_all: Mask
    ) -> tuple[Ints, Floats]:
        """Divide each item's rank by its factor. The scores stay with the places."""
        are_gaps = candidates < 0
        ranks = np.cumsum(~are_gaps, 1)
        places = np.where(are_gaps, np.inf, ranks / factors[candidates])
        # From this place on, a boosted item below the candidates could come between.
        unsure = np.where(are_all[:, None], np.inf, (ranks[:, -1:] + 1) / self._reach)
        order = np.argsort(places, 1, kind="stable")
        moved = np.take_along_axis(np.where(places < unsure, candidates, -1), order, 1)
        return moved, np.take_along_axis(scores, np.argsort(are_gaps, 1, kind="stable"), 1)


def _factors(boost: Any, catalogue: Catalogue) -> Floats:
    factors = np.ones(len(catalogue), np.float32)
    for column, by_value in by_column("boost", boost).items():
        if not isinstance(by_value, Mapping):
            raise InputError(
                f"`boost=` takes a factor for each value of {column}, not {by_value!r}"
            )
        for value, factor in by_value.items():
            if not (
                isinstance(factor, Real) and 1 / _LARGEST_BOOST <= float(factor) <= _LARGEST_BOOST
            ):
                raise InputError(
                    f"a boost is a factor from a millionth to a million, not {factor!r}; "
                    "`deny=` and `where=` leave items out"
                )
            if column == "item":
                factors[indices_of(value, catalogue)] *= float(factor)
            else:
                factors[passing(catalogue.index, column, value)] *= float(factor)
    return np.clip(factors, 1 / _LARGEST_BOOST, _LARGEST_BOOST, out=factors)


def _limits(max_per: Any, catalogue: Catalogue) -> tuple[tuple[Ints, Ints, Ints], int]:
    """Return the limited labels as the kernel takes them, and the longest list that they allow."""
    asked, index = by_column("max_per", max_per), catalogue.index
    for column, limit in asked.items():
        check_count(f"`max_per=` for {column}", limit)

    def build() -> tuple[tuple[Ints, Ints, Ints], int]:
        parts = [(index.labels_of(column), limit) for column, limit in asked.items()]
        rows = Labels.side_by_side([part for part, _ in parts], len(catalogue)).by_item
        limits = np.repeat([limit for _, limit in parts], [len(part) for part, _ in parts])
        lengths = (
            np.minimum(part.counts, limit).sum() + np.count_nonzero(part.by_item.counts == 0)
            for part, limit in parts
        )
        longest = int(min(lengths, default=len(catalogue)))
        return (rows.indptr, rows.indices, limits.astype(np.int32)), longest

    return index.remembered(repr(("max_per", dict(asked))), build, 12 * len(catalogue))
