"""The recipes of `mf`, `svdpp`, `time-svdpp` and `integrated`."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np

from tastebits.base.epochs import Run
from tastebits.base.protocols import Learned
from tastebits.base.recipe import MAX_EPOCHS, MAX_FACTORS, Recipe, Shape, stop_setting
from tastebits.base.settings import setting
from tastebits.base.update import IncrementalUpdate
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent import kalman
from tastebits.latent.factors import FactorPredictor
from tastebits.linalg.rows import ITEMS, USERS
from tastebits.models.baseline import Baseline, BiasLearner
from tastebits.models.factors.batch import GradientLearner, LeastSquaresLearner
from tastebits.models.factors.effects import EFFECT_BYTES, Timeline, TimeSwitches
from tastebits.models.factors.implicit import ImplicitFactors
from tastebits.models.factors.integrated import NeighbourLearner
from tastebits.models.factors.learner import FactorLearner, Hyperparameters
from tastebits.models.factors.stochastic import Extras, StochasticLearner
from tastebits.models.neighbours.recipes import MAX_NEIGHBOURS, KNNWeights

# The rate times the epochs. How far SGD travels is as much a regulariser as the penalties are.
_TRAVEL, _TRAVEL_WITH_IMPLICIT = 0.6, 0.75
_SMALL = 300_000  # ratings
_THIN = 20  # ratings for each row
_FASTEST = 0.11
_ITEM_IMPLICIT_PENALTY = 0.4


@dataclass(frozen=True)
class _FactorRecipe(Recipe):
    factors: int | None = setting(
        None, "Factors for each user and item.", kind=int, low=1, high=MAX_FACTORS,
        search=(16, 64, 128),
    )  # fmt: skip
    epochs: int | None = setting(None, "Passes over the ratings.", kind=int, low=1, high=MAX_EPOCHS)
    stop: int | None = stop_setting()
    rate: float | None = setting(
        None, "The first learning rate; auto is lower for more epochs.", kind=float, low=1e-6,
        high=100, search=(0.03, 0.05, 0.08),
    )  # fmt: skip
    penalty: float | None = setting(
        None, "Pulls a user's or an item's numbers to zero, once for each rating.", kind=float,
        low=0, high=1e3, search=(0.01, 0.025, 0.06),
    )  # fmt: skip
    row_penalty: float | None = setting(
        None, "Pulls them to zero once more, however many ratings there are.", kind=float, low=0,
        high=1e6, search=(1.0, 3.0, 8.0),
    )  # fmt: skip
    bias_share: float | None = setting(
        None, "The share of both penalties that a bias bears.", kind=float, low=1e-3, high=1e3
    )
    biases: bool = setting(True, "Give each user and each item a bias.")
    start: str | None = setting(
        None, "Start from noise, or from the SVD with missing ratings as zero.", kind=str,
        choices=("random", "svd"),
    )  # fmt: skip

    def plan(self, shape: Shape) -> Hyperparameters:
        """Return the settings, with those left open chosen to suit the data and the solver."""
        given = {entry.name: getattr(self, entry.name, None) for entry in fields(Hyperparameters)}
        return replace(
            self._usual(shape), **{name: x for name, x in given.items() if x is not None}
        )

    def _usual(self, shape: Shape) -> Hyperparameters:
        density, epochs = shape.density, self.epochs or (24 if shape.ratings < _SMALL else 10)
        factors = 16 if density < 6 else 64 if density < 50 else 80
        return Hyperparameters(factors, epochs, _rate(_TRAVEL, epochs, shape), 0.023, 3.2)

    def _bias_shares(self, data: TrainingSet, plan: Hyperparameters) -> tuple[float, float]:
        """On thin data little but the biases can be learned, so shrink them as `baseline` does."""
        if self.bias_share is not None:
            return self.bias_share, self.bias_share
        shape = Shape.of(data)
        if shape.density >= _THIN:
            return plan.bias_shares
        learner = BiasLearner(data, Baseline())
        Run().train(learner)
        usual = plan.penalties(shape.ratings / np.array([shape.users, shape.items]))
        user_share, item_share = (learner.shrinkages() / usual).tolist()
        return user_share, item_share

    def update_users(self, update: IncrementalUpdate) -> Learned | None:
        return kalman.update_users(update)

    def _learner(self, data: TrainingSet, plan: Hyperparameters) -> FactorLearner:
        return StochasticLearner(data, plan, self._extras(data, plan))

    def _extras(self, data: TrainingSet, plan: Hyperparameters) -> Extras:
        return Extras()

    def working_bytes(self, shape: Shape) -> float:
        return 12.0 * shape.ratings + 3 * self._table_bytes(shape)

    def _table_bytes(self, shape: Shape) -> float:
        """Return the size of one padded copy of all factors."""
        return 4.0 * (self.plan(shape).factors + 16) * (shape.users + shape.items)

    def learn(self, data: TrainingSet, run: Run) -> FactorPredictor:
        plan = self.plan(Shape.of(data))
        learner = self._learner(data, replace(plan, bias_shares=self._bias_shares(data, plan)))
        fitted = run.train(learner, self.stop)
        run.notes.extend(learner.notes())
        return fitted


@dataclass(frozen=True)
class MF(_FactorRecipe):
    """Matrix factorisation: two biases, plus the product of the user's and the item's factors.

    Every solver minimises the squared error plus, for each user and item with n ratings,
    (penalty * n + row_penalty) * (|factors|^2 + bias_share * bias^2) (Koren, Bell and Volinsky,
    2009). An unknown user or item gets the biases that are known.
    """

    name: ClassVar[str] = "mf"

    solver: str = setting(
        "sgd", "Stochastic or full gradient descent, or alternating least squares.",
        choices=("sgd", "gd", "als"),
    )  # fmt: skip

    def can_shard(self) -> bool:
        return self.solver == "als"

    def _usual(self, shape: Shape) -> Hyperparameters:
        if self.solver == "sgd":
            return super()._usual(shape)
        # These come near the minimum, so they need more of a penalty. With the bias, the factors
        # nearly fill whole vectors.
        factors = 14 if shape.density < 6 else 30
        epochs, start = (5, "svd") if self.solver == "als" else (80, "random")
        return Hyperparameters(factors, epochs, 1.5, 0.03, 7.0, bias_shares=(0.3, 0.3), start=start)

    def _learner(self, data: TrainingSet, plan: Hyperparameters) -> FactorLearner:
        if self.solver == "sgd":
            return super()._learner(data, plan)
        return (LeastSquaresLearner if self.solver == "als" else GradientLearner)(data, plan)

    def working_bytes(self, shape: Shape) -> float:
        if self.solver == "sgd":
            return super().working_bytes(shape)
        return 24.0 * shape.ratings + 8 * self._table_bytes(shape)


@dataclass(frozen=True)
class SVDpp(_FactorRecipe):
    """SVD++: matrix factorisation that also learns from who rated what.

    A user's factors are their own part, plus the implicit factors of their n rated items, over
    sqrt(n) (Koren, 2008). Likewise, an item has those of its raters (Rendle, Zhang and Koren,
    2019). The objective is that of `mf`, except that `pull` penalises the own part in place of
    `row_penalty`, and the implicit factors bear a ridge penalty. An unknown user or item gets the
    biases that
    are known.
    """

    name: ClassVar[str] = "svdpp"

    history: bool = setting(True, "Add implicit factors for the items that a user rated.")
    item_history: bool = setting(True, "Add implicit factors for the raters of an item.")
    pull: float = setting(
        16.0,
        "Regularises factors towards their implicit part.",
        low=1,
        high=1e6,
        search=(8.0, 16.0, 32.0),
    )
    vote_penalty: float | None = setting(
        None, "Regularises the implicit factors, as a multiple of pull.", kind=float, low=1e-2,
        high=1e6, search=(0.4, 1.5, 5.0),
    )  # fmt: skip

    def _usual(self, shape: Shape) -> Hyperparameters:
        if not (self.history or self.item_history):
            return super()._usual(shape)
        density, epochs = shape.density, self.epochs or (32 if shape.ratings < _SMALL else 16)
        factors = 16 if density < 6 else 64
        penalty = 0.02 if self.history and self.item_history else 0.027
        return Hyperparameters(
            factors, epochs, _rate(_TRAVEL_WITH_IMPLICIT, epochs, shape), penalty, 2.5
        )

    def _extras(self, data: TrainingSet, plan: Hyperparameters) -> Extras:
        shape, implicit = Shape.of(data), {}
        if self.history:
            penalty = self.vote_penalty or float(np.clip(shape.ratings / shape.items / 100, 1, 2.5))
            implicit[USERS] = ImplicitFactors(
                data.by_user, data.by_item, plan.factors, self.pull, penalty, data.threads
            )
        if self.item_history:
            implicit[ITEMS] = ImplicitFactors(
                data.by_item,
                data.by_user,
                plan.factors,
                self.pull,
                _ITEM_IMPLICIT_PENALTY,
                data.threads,
            )
        return Extras(implicit)

    def working_bytes(self, shape: Shape) -> float:
        return super().working_bytes(shape) + 6 * self._table_bytes(shape)

    def update(self, update: IncrementalUpdate, run: Run) -> Learned:
        old = update.learned
        # A step of the rows would move absent biases, and would leave the neighbours' behind.
        can_step = self.biases and not isinstance(self, Integrated)
        # Every rating has a part in the implicit factors, which only a fresh fit takes out.
        if type(old) is FactorPredictor and can_step and update.erased is None:
            return kalman.update_factors(old, update)
        return super().update(update, run)


@dataclass(frozen=True)
class TimeSVDpp(SVDpp, TimeSwitches):
    """SVD++ over time: biases that follow the calendar, and user factors that drift.

    It adds the time terms of `baseline`, and moves each user's factors at their own slopes along
    sign(d) |d|^0.4, at d days from the user's mean day (Koren, 2009). A day that was never seen
    adds nothing, and drift stops at the last one. An unknown user or item gets the biases that
    are known.
    """

    name: ClassVar[str] = "time-svdpp"

    factor_drift: bool = setting(True, "Time term: each user's factors drift.")

    def _is_timed(self) -> bool:
        return self.factor_drift or self.has_time_effects()

    def _extras(self, data: TrainingSet, plan: Hyperparameters) -> Extras:
        if not self._is_timed():
            return super()._extras(data, plan)
        timeline = Timeline(data, self.name)
        drift = timeline.drift if self.factor_drift else None
        return replace(super()._extras(data, plan), effects=timeline.effects(self), drift=drift)

    def working_bytes(self, shape: Shape) -> float:
        per_rating = EFFECT_BYTES + 6
        return (
            super().working_bytes(shape) + per_rating * shape.ratings + 2 * self._table_bytes(shape)
        )


@dataclass(frozen=True)
class Integrated(TimeSVDpp):
    """Time SVD++ with learned neighbour weights, for what the factors are too coarse to see.

    It adds sum(weight * residual + offset) / sqrt(n + 15), over the n neighbours that the user has
    rated, where a residual is a rating less its baseline (Koren, 2008). The weights are fitted
    after the factors, by ridge regression on their errors. An unknown user or item gets the biases
    that are known.
    """

    name: ClassVar[str] = "integrated"

    neighbours: bool = setting(True, "Add the neighbour term.")
    keep: int | None = setting(
        None, "Neighbours stored for each item.", kind=int, low=1, high=MAX_NEIGHBOURS
    )
    neighbour_penalty: float = setting(
        2.5, "Pulls the neighbours' weights to zero.", low=1e-3, high=1e6, search=(1.0, 2.5, 8.0)
    )
    decay: float = setting(
        0.0, "A rating given d days apart counts (1 + d) ** -decay times as much.", low=0, high=2
    )

    def working_bytes(self, shape: Shape) -> float:
        second_stage = KNNWeights(keep=self.keep).working_bytes(shape) + 4 * self._table_bytes(
            shape
        )
        return max(super().working_bytes(shape), second_stage)

    def learn(self, data: TrainingSet, run: Run) -> FactorPredictor:
        if self.decay:
            data.require_times(f"{self.name} with decay")
        fitted = super().learn(data, run)
        if not self.neighbours:
            return fitted
        baseline = Baseline(
            time=self.has_time_effects(), drift=self.drift, seasons=self.seasons, days=self.days,
            scale=self.scale, frequency=self.frequency,
        ).learn(data, run.unscored())  # fmt: skip
        keep = KNNWeights(keep=self.keep).kept(Shape.of(data))
        return run.train(
            NeighbourLearner(data, fitted, baseline, keep, self.neighbour_penalty, self.decay)
        )


def _rate(travel: float, epochs: int, shape: Shape) -> float:
    """Rows with fewer ratings take fewer steps, so they are given longer ones."""
    return min(travel * float(np.clip((85 / shape.density) ** 0.3, 0.7, 1.35)) / epochs, _FASTEST)
