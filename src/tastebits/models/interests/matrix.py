"""Who liked or met what, as a sparse matrix with scaled rows and columns."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History
from tastebits.dataset.training_set import TrainingSet
from tastebits.linalg.dense import randomised_svd
from tastebits.linalg.rows import Rows, pad

_POWER_STEPS = 3


def liking(weights: Floats) -> Floats:
    """Return how much each pair says that its user likes its item. Repeats add less and less."""
    return np.clip(weights, 0, 1) + np.log(np.maximum(weights, 1))


def attention(weights: Floats) -> Floats:
    """Return how much each pair says that its user seeks out such items, as a mild dislike does."""
    return np.sqrt(np.sqrt((1 + np.clip(weights, -1, 0) + liking(weights)) / 2))


def row_totals(rows: Rows, values: Array) -> Floats:
    """Return the sum of each row's values."""
    return np.bincount(rows.row_indices(), values, len(rows)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Matrix:
    """diag(user_scales) . values . diag(item_scales). On a cluster, it has one shard's users."""

    by_user: Rows
    by_item: Rows
    item_order: Ints
    values: Floats
    values_by_item: Floats
    user_scales: Floats
    item_scales: Floats
    threads: Threads
    across: Threads

    @classmethod
    def of(cls, met: History, data: TrainingSet) -> Matrix:
        """Return the pairs that were met, each with the sum of its weights."""
        by_item, order = met.rows.transposed(data.item_count, data.threads)
        users, items = np.ones(len(met.rows), np.float32), np.ones(data.item_count, np.float32)
        return cls(
            met.rows, by_item, order, met.scores, met.scores[order], users, items, data.threads,
            data.across,
        )  # fmt: skip

    def with_values(self, values: Floats) -> Matrix:
        return replace(self, values=values, values_by_item=values[self.item_order])

    def scaled(self, item_scales: Floats, power: float, cushion: float = 0.0) -> Matrix:
        """Scale the items, and divide each row by a power of its squared length.

        `cushion` typical entries join every length, so that a row of two items counts for little.
        """
        squares = row_totals(
            self.by_user, np.square(self.values * item_scales[self.by_user.indices])
        )
        total, count = self.across.total(np.array([squares.sum(dtype=float), len(self.values)]))
        typical = total / max(count, 1) or 1.0
        user_scales = (squares + np.float32((cushion + 1e-6) * typical)) ** -power
        return replace(self, user_scales=user_scales, item_scales=item_scales)

    def to_users(self, of_items: Floats) -> Floats:
        """Return this matrix times a dense one."""
        scaled = pad(of_items * self.item_scales[:, None])
        sums = self.by_user.weighted_sums(self.values, scaled, self.threads)
        return sums[:, : of_items.shape[1]] * self.user_scales[:, None]

    def to_items(self, of_users: Floats) -> Floats:
        """Return this matrix's transpose times a dense one."""
        scaled = pad(of_users * self.user_scales[:, None])
        sums = self.by_item.weighted_sums(self.values_by_item, scaled, self.threads)
        return self.across.total(sums[:, : of_users.shape[1]] * self.item_scales[:, None])

    def svd(self, rank: int, seed: int) -> tuple[Floats, Floats]:
        """Return up to `rank` of the items' singular vectors, and their squared values."""
        shape = len(self.by_item), min(rank, len(self.by_item))
        basis = np.random.default_rng([seed, 11]).standard_normal(shape, np.float32)
        sides = self.to_users, self.to_items
        return randomised_svd(*sides, basis, _POWER_STEPS, self.threads, self.across)

    def noise(self, seed: int) -> Matrix:
        """Return a matrix with no pattern, whose entries vary as much as chance makes these vary.

        Random signs do that (Hong, Sheng and Dobriban, 2020). A pair that was nearly sure to be
        met varies only by its value.
        """
        rows, counts = self.by_user, self.across.total(self.by_item.counts)
        sums = self.across.total(
            np.array([self.values.sum(dtype=float), np.square(self.values).sum(dtype=float)])
        )
        steady_share = sums[0] ** 2 / (sums[1] * counts.sum() or 1)
        chances = np.minimum(
            np.repeat(rows.counts, rows.counts) * (counts / counts.sum())[rows.indices], 1
        )
        signs = np.random.default_rng([seed, 12, self.across.rank]).choice((-1, 1), len(chances))
        spreads = np.sqrt(np.maximum(1 - steady_share * chances, 0.05))
        return self.with_values((self.values * signs * spreads).astype(np.float32))
