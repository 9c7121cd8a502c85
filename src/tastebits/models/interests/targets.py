"""What a profile imitates: a low-rank model of lists and, with ratings, one of stars.

Each gives a user a row of numbers. A profile's row is the last of the `shifts`, plus one more for
each bit that is on. So profiles are fitted among these short rows, and never meet the items.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.teacher import Teacher
from tastebits.linalg.dense import inner, mean_row
from tastebits.linalg.rows import pad, shares_of
from tastebits.models.interests.matrix import Matrix, attention, row_totals
from tastebits.storage.stored import Stored, array, part

_FAME_CUSHION = 30
# Powers of an item's popularity: on the way in, in the loss, and in a list.
_INWARD, _JUDGED, _OUTWARD = -0.4, 0.25, 0.3
_BUSY_DAMPING = 0.3
_RIDGE = 0.7  # times the weakest axis, which is about the level of noise
_OFFSET_CUSHION = 15
# The latest ratings move an offset by about half of what they suggest, and less in a long history.
_LATELY, _DRIFT_RATINGS, _DRIFT_CUSHION = 7, 45, 28


@dataclass(frozen=True, eq=False)
class ListTarget(Stored, kind="interest lists"):
    """Ridge regression of who met what on itself, at low rank. A user's scores have unit length."""

    vectors: Floats = array("items", "rank")
    shrinkage: Floats = array("rank")
    popularity: Floats = array("items")

    @classmethod
    def learn(cls, met: Matrix, popularity: Ints, rank: int, seed: int) -> ListTarget:
        axes, squares = _attention(met, popularity).svd(rank, seed)
        shrinkage = squares / (squares + _RIDGE * squares[-1:])
        return cls(axes, shrinkage.astype(np.float32), popularity.astype(np.float32))

    def followed(self, met: Matrix, popularity: Ints, moving: Ints) -> ListTarget:
        """Return this target with some items placed again, by the users who met them."""
        counts, axes = self.popularity.copy(), self.vectors.copy()
        counts[moving] = popularity[moving]
        matrix = _attention(met, counts)
        users = matrix.to_users(axes)
        gram = users.T.astype(float) @ users
        gram += 1e-4 * (np.trace(gram) / max(len(gram), 1) + 1e-9) * np.eye(len(gram))
        axes[moving] = np.linalg.solve(gram, matrix.to_items(users)[moving].T).T
        return self.changed(vectors=axes, popularity=counts)

    def is_sound(self) -> bool:
        return float(self.popularity.min()) >= 0

    @cached_property
    def metric(self) -> Floats:
        """The squared distance between two users' scores is d'(metric)d, for rows d apart."""
        columns = self._columns(_JUDGED)
        return columns.T @ columns

    def rows(self, met: History, threads: Threads) -> Floats:
        sums = met.rows.weighted_sums(attention(met.scores), self._inward, threads)
        rows = sums[:, : len(self.shrinkage)] * self.shrinkage
        squares = np.einsum("ij,ij->i", rows @ self.metric, rows)
        return rows / np.sqrt(np.maximum(squares, np.float32(1e-20)))[:, None]

    def scores(self, rows: Floats) -> Floats:
        """Return every item's score for each of these rows."""
        return rows @ self._columns(_OUTWARD).T

    def _columns(self, power: float) -> Floats:
        return self.vectors * (self.popularity[:, None] + _FAME_CUSHION) ** power

    @cached_property
    def _inward(self) -> Floats:
        return pad(self._columns(_INWARD))


def _attention(met: Matrix, popularity: Array) -> Matrix:
    scales = (popularity + _FAME_CUSHION).astype(np.float32) ** _INWARD
    return met.with_values(attention(met.values)).scaled(scales, _BUSY_DAMPING)


@dataclass(frozen=True, eq=False)
class RatingTarget(Stored, kind="interest ratings"):
    """The Bayesian factor model. A row is a user's factors, without their bias.

    Attributes:
        counts: Each item's ratings.
        means: Each item's mean rating.
        usual_item: The mean of the items' factors, over all ratings.
        usual_user: The mean of the users' factors, likewise.
        usual_length: The mean number of ratings of a user who has any.
        spread: The deviation of the part of a rating that the teacher puts down to taste.
        fond: The score of a rating three quarters of the way up the scale.
    """

    counts: Floats = array("items")
    means: Floats = array("items")
    usual_item: Floats = array("factors")
    usual_user: Floats = array("factors")
    teacher: Teacher = part()
    usual_length: float = 1.0
    spread: float = 1.0
    fond: float = 0.0

    @classmethod
    def of(cls, data: TrainingSet, teacher: Teacher, teacher_rows: Floats) -> RatingTarget:
        by_activity = shares_of(data.by_user.counts, data.across)
        usual_user = mean_row(teacher_rows[:, :-1], by_activity, data.across).astype(np.float32)
        usual_item = shares_of(data.item_counts) @ teacher.item_factors
        raters = data.across.total(np.array([np.count_nonzero(data.by_user.counts)]))[0]
        length = float(data.totals[1] / raters)
        target = cls(*_counts_and_means(data), usual_item, usual_user, teacher, length)
        tastes = teacher_rows[:, :-1] - usual_user
        variance = np.sum(inner(tastes, tastes, data.across, by_activity) * target.metric)
        low, high = data.scale.score_range
        return target.changed(spread=float(np.sqrt(max(variance, 0))), fond=(low + 3 * high) / 4)

    def followed(self, data: TrainingSet, teacher: Teacher) -> RatingTarget:
        counts, means = _counts_and_means(data)
        return self.changed(counts=counts, means=means, teacher=teacher)

    def is_sound(self) -> bool:
        fits = len(self.usual_item) == self.teacher.item_factors.shape[1]
        return fits and self.usual_length > 0 and float(self.counts.min()) >= 0

    @cached_property
    def factors(self) -> Floats:
        """The items' factors about their mean, so that a taste is no generosity."""
        return self.teacher.item_factors - self.usual_item

    @cached_property
    def metric(self) -> Floats:
        return (self.factors.T * (self.counts / max(self.counts.sum(), 1))) @ self.factors

    @property
    def flavours(self) -> Floats:
        """The items' factors at unit length, so that two products give how alike they are rated."""
        return self.factors / (np.linalg.norm(self.factors, axis=1, keepdims=True) + 1e-9)

    def offsets(
        self, history: History, teacher_rows: Floats, rows: Floats, threads: Threads
    ) -> Floats:
        """Return each user's level, with what their `rows` miss on the items that they rated."""
        factors = teacher_rows[:, :-1]
        sums = history.rows.weighted_sums(None, self._padded, threads)[:, : rows.shape[1]]
        missed = np.einsum("ij,ij->i", sums, factors - rows) / (
            history.rows.counts + _OFFSET_CUSHION
        )
        levels = teacher_rows[:, -1] + factors @ self.usual_item + missed
        return (levels + self._drifts(history, factors)).astype(np.float32)

    def _drifts(self, history: History, factors: Floats) -> Floats:
        """Return a little of how far each user's latest ratings lie from their usual level."""
        if history.times is None or not len(history):
            return np.zeros(len(factors), np.float32)
        rows, surprises = history.rows, np.empty(len(history), np.float32)
        kernels.sparse.pair_products(
            rows.indptr, rows.indices, pad(factors), self._padded, surprises
        )
        surprises = history.scores - surprises - self.teacher.item_bias[history.items]
        owners, counts = rows.row_indices(), rows.counts
        surprises -= (row_totals(rows, surprises) / np.maximum(counts, 1))[owners]
        # Ratings of one moment are equally late.
        keys = owners.astype(np.int64) << 40 | (history.times - history.times.min()).clip(
            None, 2**40 - 1
        )
        later = rows.indptr[1:][owners] - np.searchsorted(np.sort(keys), keys, "right")
        weights = np.exp(-later / _LATELY)
        drifts = row_totals(rows, weights * surprises) / (row_totals(rows, weights) + _LATELY)
        return drifts * _DRIFT_RATINGS / (counts + _DRIFT_CUSHION)

    @cached_property
    def _padded(self) -> Floats:
        return pad(self.factors)


def _counts_and_means(data: TrainingSet) -> tuple[Floats, Floats]:
    history, sums = data.history, np.zeros(data.item_count)
    for start in range(0, len(history), 1 << 22):
        block = slice(start, start + (1 << 22))
        sums += np.bincount(history.items[block], history.scores[block], data.item_count)
    means = data.across.total(sums) / np.maximum(data.item_counts, 1)
    return data.item_counts.astype(np.float32), means.astype(np.float32)
