"""The time terms of the biases, each fitted as a shrunk regression on what the rest leaves over."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebits.arrays import Array, Floats
from tastebits.base.recipe import Recipe
from tastebits.base.settings import setting
from tastebits.compute.threads import Threads, spans
from tastebits.data.timeline import DAY
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent import groups
from tastebits.latent.drift import BiasDrift, DayScale, DriftClock, UserScale
from tastebits.latent.factors import FactorPredictor
from tastebits.latent.groups import Groups, TimeGroups
from tastebits.latent.terms import Term, UserCalendar
from tastebits.linalg.rows import reorder

_BLOCK = 1 << 17
_FIRST_SHRINKAGE = 30.0
_STANDING_SHRINKAGE = 10.0
_BIAS_SHRINKAGE = 3.0

EFFECT_BYTES = 46.0
"""The memory that all time effects take, for each rating."""

Attach = Callable[[FactorPredictor, Floats], FactorPredictor]


@dataclass(frozen=True)
class TimeSwitches(Recipe):
    """The settings of every model whose biases change over time."""

    drift: bool = setting(True, "Time term: each user's bias drifts.", kw_only=True)
    seasons: bool = setting(True, "Time term: an item's bias in each ten weeks.", kw_only=True)
    days: bool = setting(True, "Time term: a user's bias on each day.", kw_only=True)
    scale: bool = setting(
        True, "Time term: a user stretches the items' biases, overall and each day.", kw_only=True
    )
    frequency: bool = setting(
        True, "Time term: an item's bias by how much the user rated that day.", kw_only=True
    )

    def has_time_effects(self) -> bool:
        return self.drift or self.seasons or self.days or self.scale or self.frequency


def best_shrinkage(
    values: Floats, weights: Floats, shrinkage: float, variance: float, threads: Threads
) -> float:
    """Return the noise variance over the variance of shrunk `values`, by MacKay's update."""
    sums = np.array([(weights / (weights + shrinkage)).sum(), values @ values])
    determined, squares = threads.total(sums)
    return float(np.clip(variance * determined / (squares + 1e-9), 1, 1e3))


class Effect:
    """One number for each group of ratings; it multiplies the rating's feature, if there is one."""

    def __init__(
        self, groups: Groups, features: Floats | None, attach: Attach, threads: Threads
    ) -> None:
        self._groups, self._features, self._threads = groups, features, threads
        self._attach = attach
        weights = (
            groups.counts if features is None else groups.tally(features, features, threads)[1]
        )
        self._weights = self._evidence = weights.astype(np.float32)
        if isinstance(groups, TimeGroups):  # an owner's only period tells no more than their bias
            owners = groups.calendar.row_indices()
            shares = weights / (np.bincount(owners, weights)[owners] + _BIAS_SHRINKAGE)
            self._evidence = (weights * (1 - shares)).astype(np.float32)
        self.values = np.zeros(groups.size, np.float32)
        self.shrinkage = np.full(1, _FIRST_SHRINKAGE, np.float32)

    def start(self) -> None:
        self.values[:], self.shrinkage[:] = 0, _FIRST_SHRINKAGE

    def state(self) -> list[Array]:
        return [self.values, self.shrinkage]

    def refit(self, residuals: Floats, targets: Floats | None, variance: float) -> None:
        """Solve for this effect alone, and take its change off `residuals` and `targets`.

        `variance` is that of an unseen rating's error, and sets the shrinkage of the next refit.
        """
        features, shrinkage = self._features, float(self.shrinkage[0])
        sums = self._groups.tally(features, residuals, self._threads)[1]
        moves = (sums - shrinkage * self.values) / (self._weights + shrinkage)
        self._groups.subtract(moves, residuals, targets, self._threads, features)
        self.values += moves
        self.shrinkage[0] = best_shrinkage(
            self.values, self._evidence, shrinkage, variance, self._threads
        )

    def added_to(self, predictor: FactorPredictor) -> FactorPredictor:
        return self._attach(predictor, self.values.copy())


@dataclass(frozen=True, eq=False)
class Drift:
    """Each rating's `position` on its user's clock, in units that make their mean square one."""

    clock: DriftClock
    positions: Floats
    unit: float


class Timeline:
    """What the time terms need to know of the ratings, each part worked out once."""

    def __init__(self, data: TrainingSet, model: str) -> None:
        self._data, self._times = data, data.require_times(model)
        self._users = Groups(data.by_user.row_indices(), data.user_count)

    def effects(self, switches: TimeSwitches) -> list[Effect]:
        """Return the effects that are switched on, all at zero."""
        data, effects = self._data, []
        if switches.drift:
            effects.append(self._bias_drift())
        if switches.days:
            effects.append(self._calendar(self._days))
        if switches.frequency:
            effects.append(self._calendar(groups.item_frequencies(data, self._days)))
        if switches.seasons:
            effects.append(self._calendar(groups.item_seasons(data)))
        return effects + (self._scales() if switches.scale else [])

    @cached_property
    def drift(self) -> Drift:
        data, users, times = self._data, self._users, self._times
        active, counts = data.by_user.counts > 0, np.maximum(data.by_user.counts, 1)

        def day_of_each(combine: np.ufunc, divisor: Array | int = 1) -> Array:
            seconds = np.zeros(data.user_count, np.int64)
            seconds[active] = combine.reduceat(times, data.by_user.indptr[:-1][active])
            return (seconds // divisor // DAY).astype(np.int32)

        days = day_of_each(np.minimum), day_of_each(np.add, counts), day_of_each(np.maximum)
        clock = DriftClock(*days, np.zeros(data.user_count, np.float32))
        positions = np.empty(len(data), np.float32)
        data.threads.map(
            lambda at: np.copyto(positions[at], clock.at(users.index[at], times[at])),
            spans(len(data), _BLOCK),
        )
        usual = (users.tally(None, positions, data.threads)[1] / counts).astype(np.float32)
        users.subtract(usual, positions, None, data.threads)
        unit = _normalise(positions)
        return Drift(replace(clock, usual=usual), positions, unit)

    @cached_property
    def _days(self) -> TimeGroups:
        return groups.user_days(self._data)

    def _calendar(self, periods: TimeGroups) -> Effect:
        def attach(predictor: FactorPredictor, values: Floats) -> FactorPredictor:
            term, usual = periods.term(values)
            if periods.of_users:
                return with_term(replace(predictor, user_bias=predictor.user_bias + usual), term)
            return with_term(replace(predictor, item_bias=predictor.item_bias + usual), term)

        return Effect(periods, None, attach, self._data.threads)

    def _bias_drift(self) -> Effect:
        drift = self.drift

        def attach(predictor: FactorPredictor, values: Floats) -> FactorPredictor:
            return with_term(predictor, BiasDrift("user's drift", drift.clock, values / drift.unit))

        return Effect(self._users, drift.positions, attach, self._data.threads)

    def _scales(self) -> list[Effect]:
        """An item's standing is its shrunk mean, which stays fixed so that the fit is convex."""
        data, threads, days = self._data, self._data.threads, self._days
        counts, sums = Groups(data.history.items, data.item_count).tally(None, data.scores, threads)
        standing = sums / (counts + _STANDING_SHRINKAGE)
        # Each rating is left out of its own feature, as an unseen one would be.
        features = reorder(sums, data.history.items, threads) - data.scores
        features /= reorder(counts + (_STANDING_SHRINKAGE - 1), data.history.items, threads)
        standing /= _normalise(features)

        def overall(predictor: FactorPredictor, values: Floats) -> FactorPredictor:
            return with_term(predictor, UserScale("user's scale", values, standing))

        def daily(predictor: FactorPredictor, values: Floats) -> FactorPredictor:
            calendar = UserCalendar(days.calendar.indptr, days.calendar.indices, values)
            return with_term(predictor, DayScale("user's scale on that day", calendar, standing))

        return [
            Effect(self._users, features, overall, threads),
            Effect(days, features, daily, threads),
        ]


def with_term(predictor: FactorPredictor, term: Term) -> FactorPredictor:
    return replace(predictor, terms=(*predictor.terms, term))


def _normalise(features: Floats) -> float:
    """Divide features by their root mean square, and return it."""
    unit = max(float(np.sqrt(features @ features / len(features))), 1e-3)
    features /= unit
    return unit
