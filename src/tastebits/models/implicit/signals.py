"""The signals: each is a table of links, summed over one view of a user's history."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints, Mask
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.support import Shareable, Support
from tastebits.linalg.rows import Rows, pad
from tastebits.models.implicit.axes import Axes
from tastebits.models.implicit.histories import (
    DISLIKED,
    FADING,
    LATEST,
    RECENT,
    VIEWS,
    WHOLE,
    pulling_pairs,
    weigh,
)
from tastebits.models.implicit.links import (
    AFTER,
    BEFORE,
    LIFT,
    NICHE,
    REGRESSED,
    TABLES,
    TOGETHER,
    Links,
)
from tastebits.models.implicit.trends import Trends
from tastebits.storage.stored import array, part

_ONWARD = len(VIEWS)  # the view of the second step, from the items that the first has found


class _Signal(NamedTuple):
    table: int
    view: int
    rough: float = 0.0  # its weight in the rough score
    is_squared: bool = False  # which lets one strong link outweigh many weak ones


# The first signal of each plan is the dislikes.
_WITH_ORDER = (
    _Signal(TOGETHER, DISLIKED),
    *(_Signal(TOGETHER, view, 1) for view in (LATEST, RECENT, FADING, WHOLE)),
    *(_Signal(REGRESSED, view, 0.7) for view in (RECENT, WHOLE)),
    _Signal(REGRESSED, FADING, is_squared=True),
    *(_Signal(table, view, 1) for table in (AFTER, BEFORE) for view in (LATEST, RECENT, FADING)),
    *(_Signal(table, _ONWARD, 0.3) for table in (TOGETHER, AFTER)),
)
_WITHOUT_ORDER = (
    _Signal(TOGETHER, DISLIKED),
    *(_Signal(TOGETHER, view, 1) for view in (LATEST, FADING, WHOLE)),
    *(_Signal(REGRESSED, view, 0.5) for view in (LATEST, FADING, WHOLE)),
    *(_Signal(NICHE, view, 1) for view in (LATEST, WHOLE)),
    *(_Signal(table, _ONWARD, 0.4) for table in (TOGETHER, NICHE)),
    *(_Signal(table, WHOLE, is_squared=True) for table in (TOGETHER, REGRESSED, NICHE)),
    _Signal(REGRESSED, FADING, is_squared=True),
)
_LANES = 16
_NO_SIGNALS = np.zeros((0, 0, _LANES), np.float32)
_SEEDS = {True: 32, False: 192}  # with an order, and without
_FOND = 0.7  # a rating of less weight is no cause, unless its user gave none higher
_LEAST_LIFT = 1.4  # how many times as often as by chance a cause is met with its item
_SECOND_CAUSE = 0.4  # its least pull, as a share of the first's
_PRIOR = 0.005  # the rough score of the most popular item, where a user's best have about 1


class Candidates(NamedTuple):
    """A row of items for each user, in which -1 stands for none."""

    items: Ints
    rough: Floats
    signals: Floats
    broad: Floats


@dataclass(frozen=True, eq=False)
class Signals(Shareable, kind="signals"):
    """Finds a user's candidates. A signal is in units of its `scales`, so 1 is a strong one."""

    links: Links = part()
    trends: Trends = part()
    by_order: bool = part()
    scales: Floats = array(_LANES)
    axes: Axes | None = None

    @classmethod
    def of(cls, links: Links, trends: Trends, sample: Interactions) -> Signals:
        """Scale each signal by its best values among the candidates of these users."""
        signals = cls(links, trends, sample.is_ordered, np.ones(_LANES, np.float32))
        count, allowed = min(len(trends.counts), 100), np.ones(len(trends.counts), bool)
        for _ in range(2):
            found = signals.candidates(sample, allowed, count, skips_seen=True).signals
            best = np.sort(found, 1)[:, -20:]
            sizes = np.maximum(best, 0).sum((0, 1)) / np.maximum((best > 0).sum((0, 1)), 1)
            scales = (signals.scales * np.where(sizes > 1e-12, sizes, 1)).astype(np.float32)
            scales[0] = scales[1]  # there may be no dislike yet
            signals = replace(signals, scales=scales)
        return signals

    def without_rare(self, support: Support) -> Signals:
        """The axes go, since they hold a little of every pair."""
        return support.blank(replace(self, axes=None))

    @property
    def like_the_axes(self) -> list[int]:
        """Return which signals, the dislikes aside, sum `TOGETHER` over the views of the axes."""
        return [self._plan.index(_Signal(TOGETHER, view, 1)) - 1 for view in self._broad_views]

    def is_sound(self) -> bool:
        return bool(self.scales.min() > 1e-15)

    def candidates(
        self, met: Interactions, allowed: Mask, count: int, skips_seen: bool
    ) -> Candidates:
        """Return each user's `count` allowed items of highest rough score, in no order."""
        rows, views = weigh(met, self._rarities, self.by_order)
        signals = kernels.lanes.aligned_zeros((len(rows), count, _LANES))
        items, rough = self._search(rows, views, allowed, skips_seen, count, signals)
        if self.axes is None:
            return Candidates(items, rough, signals, np.zeros((*items.shape, 2), np.float32))
        broad = self.axes.signals(rows, [views[:, view] for view in self._broad_views], items)
        return Candidates(items, rough, signals, broad * self._broad_lifts[items][..., None])

    def rough_list(
        self, met: Interactions, allowed: Mask, count: int, skips_seen: bool
    ) -> tuple[Ints, Floats]:
        """Return the items and the rough scores of `candidates` alone, best first."""
        rows, views = weigh(met, self._rarities, self.by_order)
        items, rough = self._search(rows, views, allowed, skips_seen, count, _NO_SIGNALS)
        order = np.argsort(-rough, kind="stable")
        return np.take_along_axis(items, order, 1), np.take_along_axis(rough, order, 1)

    def causes(self, met: Interactions, items: Ints) -> Ints:
        """Return, of the liked items that pull each item, the two that are most clearly like it.

        The last few often pull harder, but on everything alike, which would tell the user nothing.
        """
        (rows, weights, do_pull), links = pulling_pairs(met, self.by_order), self.links
        counts = rows.counts[rows.counts > 0]
        fondest = np.maximum.reduceat(weights, np.cumsum(counts) - counts)
        is_liked = weights >= np.repeat(np.minimum(fondest, _FOND), counts)
        causes = np.full((*items.shape, 2), -1, np.int32)
        pulls = np.zeros(causes.shape, np.float32)
        kernels.signals.closest_items(
            rows.indptr, rows.indices, weights * (is_liked & do_pull), links.indptr,
            links.sizes, links.neighbours, links.strengths, links.supports, links.chances,
            _LEAST_LIFT, np.array(items, np.int32, order="C"),
            np.zeros(len(links.sizes) + 1, np.int32), causes, pulls,
        )  # fmt: skip
        causes[..., 1][pulls[..., 1] < _SECOND_CAUSE * pulls[..., 0]] = -1
        return causes

    def pulls(self, met: Interactions, item: int) -> tuple[Ints, Floats]:
        """Return a single user's items, and what each adds to an item's rough score.

        A link that rests on one user is left out, since it would tell of that user.
        """
        (rows, views), links = weigh(met, self._rarities, self.by_order), self.links
        weights = (views @ (self._routes @ self._rough_shares).T[:_ONWARD]).ravel()
        parts = (rows.indices[:, None] * np.int64(len(TABLES)) + TABLES).ravel()
        starts, at = Rows(links.table_indptr, links.neighbours).positions(
            np.where(weights, parts, -1)
        )
        hits = np.flatnonzero((links.neighbours[at] == item) & (links.supports[at] > 1))
        sources = np.searchsorted(starts, hits, "right") - 1
        pulls = weights[sources] * links.strengths[at[hits]] * self.lifts[item]
        sums = np.bincount(sources // len(TABLES), pulls, len(rows.indices))
        return rows.indices, sums.astype(np.float32)

    def _search(
        self, rows: Rows, views: Floats, allowed: Mask, skips_seen: bool, count: int,
        signals: Floats,
    ) -> tuple[Ints, Floats]:  # fmt: skip
        links, (lifts, priors), zeros = self.links, self._padded, kernels.lanes.aligned_zeros
        size, seeds = len(lifts), _SEEDS[self.by_order]
        runs = (int(rows.counts.max(initial=0)) + seeds + 1) * len(TABLES)
        room = kernels.selection.room_for(size, max(count, seeds))
        items = np.full((len(rows), count), -1, np.int32)
        rough, flags = np.zeros(items.shape, np.float32), np.zeros((3, size), np.uint8)
        flags[0, : len(allowed)] = allowed
        kernels.signals.find_candidates(
            rows.indptr, rows.indices, views, self._routes, self._rough_shares, self._squares,
            self._onward, skips_seen, links.table_indptr, links.neighbours, links.strengths, lifts,
            priors, self._by_prior, flags[0], seeds, flags[1], flags[2], zeros((3, size)),
            np.zeros(size, np.int32), np.empty(size, np.int32), np.empty(room, np.float32),
            np.empty(room, np.int32), np.empty((runs, 3), np.int64),
            np.empty(runs * _LANES, np.float32), np.empty(links.longest + 1, np.int64), items,
            rough, signals,
        )  # fmt: skip
        return items, rough

    @cached_property
    def _padded(self) -> Floats:
        return pad(np.stack([self.lifts, self.priors]))

    @cached_property
    def lifts(self) -> Floats:
        return (self.trends.counts + 1) ** np.float32(LIFT)

    @cached_property
    def _broad_lifts(self) -> Floats:
        return (self.trends.counts + 10) ** np.float32(0.3) / 2

    @cached_property
    def priors(self) -> Floats:
        """Return each item's rough score for a user of whom nothing is known."""
        appeal = self.trends.recent_counts * np.exp(self.trends.liking) + np.float32(0.01)
        return _PRIOR * appeal / appeal.max()

    @cached_property
    def _by_prior(self) -> Ints:
        return np.argsort(-self.priors, kind="stable").astype(np.int32)

    @cached_property
    def _rarities(self) -> Floats:
        powers = [0.3] * len(VIEWS) if self.by_order else [0.5, 0.3, 0.3, 0.1, 0.3]
        return (self.trends.counts[:, None] + 1) ** -np.array(powers, np.float32)

    @property
    def _broad_views(self) -> tuple[int, int]:
        return RECENT if self.by_order else LATEST, WHOLE

    @property
    def _plan(self) -> tuple[_Signal, ...]:
        return _WITH_ORDER if self.by_order else _WITHOUT_ORDER

    @cached_property
    def _routes(self) -> Floats:
        routes = np.zeros((len(TABLES), _ONWARD + 1, _LANES), np.float32)
        for lane, signal in enumerate(self._plan):
            routes[signal.table, signal.view, lane] = 1 / self.scales[lane]
        return routes

    @cached_property
    def _squares(self) -> Floats:
        return _by_lane([signal.is_squared for signal in self._plan])

    @cached_property
    def _rough_shares(self) -> Floats:
        weights = _by_lane([signal.rough for signal in self._plan])
        return weights / weights.sum()

    @cached_property
    def _onward(self) -> Floats:
        """Return what turns the second step's two parts of the rough score back into signals."""
        lanes = [lane for lane, signal in enumerate(self._plan) if signal.view == _ONWARD]
        return np.eye(_LANES, dtype=np.float32)[lanes] / self._rough_shares[lanes, None]


def _by_lane(values: list[float]) -> Floats:
    return np.pad(np.array(values, np.float32), (0, _LANES - len(values)))
