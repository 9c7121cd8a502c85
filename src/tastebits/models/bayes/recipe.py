"""The recipe of `bayes`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastebits.base.epochs import Run
from tastebits.base.protocols import Learned, RatingPredictor
from tastebits.base.recipe import MAX_EPOCHS, MAX_FACTORS, Recipe, Shape
from tastebits.base.settings import setting
from tastebits.base.update import IncrementalUpdate
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.latent import groups, kalman
from tastebits.latent.factors import FactorPredictor
from tastebits.models.baseline import Baseline
from tastebits.models.bayes.ordinal import HiddenScores, levels_of
from tastebits.models.bayes.sampler import OrdinalSampler, Sampler, Size
from tastebits.models.factors.integrated import NeighbourLearner
from tastebits.models.neighbours.recipes import KNNWeights

_NEIGHBOUR_PENALTY = 3.0
_SITTINGS = {600: "user in those ten minutes", 60: "user in that minute", 1: "user in that second"}


@dataclass(frozen=True)
class Bayes(Recipe):
    """The Bayesian factor model, which has no learning rate and no penalty to tune.

    A rating is the user's bias, plus the item's bias, plus the product of their factors, plus the
    user's mood that day and the item's standing in those ten weeks. The prior mean of each user
    and item is regressed on who rated what, and on their attributes. Gibbs sampling follows
    Salakhutdinov and Mnih (2008); the samples are averaged into one ordinary factor model.
    An unknown user or item gets the biases that are known.
    """

    name: ClassVar[str] = "bayes"

    factors: int | None = setting(
        None, "Factors for each user and item.", kind=int, low=1, high=MAX_FACTORS,
        search=(14, 30, 62),
    )  # fmt: skip
    epochs: int | None = setting(
        None, "Sweeps of the sampler; more are slower and a little more accurate.", kind=int,
        low=1, high=MAX_EPOCHS,
    )  # fmt: skip
    patterns: int | None = setting(
        None, "Singular vectors of who rated what, which feed the priors.", kind=int, low=0,
        high=1024, search=(48, 128, 256),
    )  # fmt: skip
    thorough: bool = setting(False, "Choose more factors, many more sweeps, and neighbours.")
    neighbours: bool | None = setting(
        None, "Fit the neighbour term of integrated to what is left over; auto follows thorough.",
        kind=bool,
    )  # fmt: skip
    time: bool = setting(
        True, "Model each user's days and each item's seasons, if there are times."
    )
    sittings: bool = setting(
        False, "Also model each user's ten minutes, minute and second; no future rating gains."
    )
    ordinal: bool = setting(
        False, "Take a few distinct ratings for ordered levels, not numbers. It has no intervals."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.ordinal and self.neighbours:
            raise InputError("bayes takes neighbours or ordinal, not both")

    def size(self, shape: Shape, effort: float = 1.0) -> Size:
        """Return the settings, with those left open chosen to suit the data.

        With the bias, the factors nearly fill whole vectors.
        """
        per_row = shape.density
        effort *= 4 if self.thorough else 1
        richest = 30 if effort < 1 else 78 if self.thorough else 46
        factors = 14 if per_row < 8 else 30 if per_row < 50 else richest
        epochs = effort * np.clip(150 * (1e6 / shape.ratings) ** 0.25, 100, 200)
        if effort == 1 and not (self.ordinal or self.neighbours):  # these are for the last digit
            epochs = min(epochs, 90 * max(1e6 / shape.ratings, 1) ** 0.35)
        has_room = effort >= 1 and shape.users + shape.items < 200_000
        fewest_rows = min(shape.users, shape.items)
        patterns = 16 * min(16 if has_room else 8, -(-fewest_rows // 128), 1 + int(per_row))
        return Size(
            self.factors or factors,
            self.epochs or int(epochs),
            patterns if self.patterns is None else self.patterns,
        )

    @property
    def _has_neighbours(self) -> bool:
        return self.thorough and not self.ordinal if self.neighbours is None else self.neighbours

    def can_shard(self) -> bool:
        return not (self._has_neighbours or self.ordinal)

    def working_bytes(self, shape: Shape) -> float:
        sampling = (
            sampler_bytes(self.size(shape), shape)
            + (16 * self.time + 9 * self.ordinal) * shape.ratings
        )
        return max(sampling, self._has_neighbours * KNNWeights().working_bytes(shape))

    def learn(self, data: TrainingSet, run: Run) -> RatingPredictor:
        times = []
        if data.times is not None and self.time:
            times += [groups.user_days(data), groups.item_seasons(data)]
        if self.sittings:
            data.require_times("sittings")
            times += [groups.user_periods(data, *sitting) for sitting in _SITTINGS.items()]
        levels = levels_of(data) if self.ordinal else None
        sampler = Sampler(data, self.size(Shape.of(data)), times, self.seed, levels is not None)
        if levels is not None:
            return run.train(OrdinalSampler(sampler, HiddenScores(data, levels)))
        fitted = run.train(sampler)
        if not self._has_neighbours:
            return fitted
        baseline = Baseline(time=bool(times)).learn(data, run.unscored())
        keep = KNNWeights().kept(Shape.of(data))
        return run.train(NeighbourLearner(data, fitted, baseline, keep, _NEIGHBOUR_PENALTY, 0.0))

    def update_users(self, update: IncrementalUpdate) -> Learned | None:
        return kalman.update_users(update)

    def update(self, update: IncrementalUpdate, run: Run) -> Learned:
        if self._has_neighbours or not isinstance(update.learned, FactorPredictor):
            return super().update(update, run)
        return kalman.update_factors(update.learned, update)


def sampler_bytes(size: Size, shape: Shape) -> float:
    per_row = 4 * (3 * size.svd_rank + 11 * size.factors)
    return 20 * shape.ratings + per_row * (shape.users + shape.items)
