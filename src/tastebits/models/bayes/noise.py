"""What the factors leave over: effects of time, and each user's and each item's noise."""

from __future__ import annotations

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.groups import Groups, TimeGroups

# Gamma shapes of the noise priors: users differ in how steadily they rate, items much less.
_USER_SHAPE = 16.0
_ITEM_SHAPE = 50.0
# Against averaged items, which are surer than sampled ones, a rating says a little less.
FOLD_IN_TRUST = 0.8
_LEAST_VARIANCE = 1e-3  # keeps the systems well conditioned on ratings without noise


class Noise:
    """A rating's noise precision is its user's weight times its item's."""

    def __init__(self, data: TrainingSet) -> None:
        self.user_weights = np.full(data.user_count, 1.6, np.float32)
        self.item_weights = np.ones(data.item_count, np.float32)
        self._data = data
        self._items = Groups(data.history.items, data.item_count)

    def state(self) -> list[Array]:
        return [self.user_weights, self.item_weights]

    def rating_weights(self, out: Floats) -> Floats:
        out[:] = 1
        return self._weighed(out)

    def _weighed(self, values: Floats) -> Floats:
        rows = self._data.by_user
        self._data.threads.map(
            lambda chunk: kernels.groups.weigh(
                rows.indptr_of(chunk), rows.indices, self.user_weights[chunk], self.item_weights,
                values,
            ),
            rows.chunks(1 << 18),
        )  # fmt: skip
        return values

    def draw(self, residuals: Floats, generator: np.random.Generator) -> float:
        """Draw the weights, overwriting `residuals`. Return their root mean square."""
        data, rows, before = self._data, self._data.by_user, self.item_weights.copy()
        squares = self._weighed(np.square(residuals, out=residuals))
        _, item_sums = self._items.tally(None, squares, data.across)
        rates = _ITEM_SHAPE + item_sums / self.item_weights / 2
        self.item_weights[:] = generator.gamma(_ITEM_SHAPE + data.item_counts / 2, 1 / rates)
        user_sums, changes = np.empty(data.user_count, np.float32), self.item_weights / before
        data.threads.map(
            lambda chunk: kernels.groups.row_sums(
                rows.indptr_of(chunk), rows.indices, squares, changes, user_sums[chunk]
            ),
            rows.chunks(1 << 18),
        )
        user_sums /= self.user_weights
        variance = float(data.across.total(user_sums.sum(dtype=np.float64))) / data.totals[1]
        rates = _USER_SHAPE * max(variance, _LEAST_VARIANCE) + user_sums / 2
        own_generator = data.across.own_generator(generator)
        self.user_weights[:] = own_generator.gamma(_USER_SHAPE + rows.counts / 2, 1 / rates)
        return variance**0.5


class TimeEffect:
    """A random effect for each of some `TimeGroups`, with one learned variance."""

    def __init__(self, groups: TimeGroups, data: TrainingSet) -> None:
        self.groups = groups
        # An item's ratings lie in all shards; a user's lie in one, and all shards have users.
        self.over_ratings = data.threads if groups.of_users else data.across
        self._over_groups = data.across if groups.of_users else data.threads
        self._effects = np.zeros(groups.size, np.float32)
        self._precision = np.array([50.0 if groups.of_users else 200.0], np.float32)
        self._total = np.zeros(groups.size, np.float32)
        self._kept = np.zeros(1, np.float32)

    def state(self) -> list[Array]:
        return [self._effects, self._precision, self._total, self._kept]

    def average(self) -> Floats:
        return self._total / max(self._kept[0], 1)

    def draw(
        self, weight_sums: Floats, residual_sums: Floats, generator: np.random.Generator, keep: bool
    ) -> Floats:
        """Draw the effects given each group's sums. Return how far each one moved."""
        precisions = weight_sums + self._precision
        means = (residual_sums + weight_sums * self._effects) / precisions
        own_generator = self._over_groups.own_generator(generator)
        drawn = means + own_generator.standard_normal(len(means), np.float32) / np.sqrt(precisions)
        count, squares = self._over_groups.total(np.array([len(drawn), drawn @ drawn]))
        self._precision[0] = generator.gamma(1 + count / 2, 1 / (0.01 + squares / 2))
        if keep:
            self._total += means
            self._kept += 1
        moves, self._effects = drawn - self._effects, drawn
        return moves
