"""Matrix factorisation of implicit feedback, by alternating least squares."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints, known
from tastebits.base.epochs import Learner, Run
from tastebits.base.protocols import Contribution, ItemScorer, ListQuery
from tastebits.base.recipe import MAX_EPOCHS, MAX_FACTORS, Recipe, Shape, stop_setting
from tastebits.base.settings import setting
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.scale import Scale
from tastebits.dataset.training_set import TrainingSet
from tastebits.linalg.dense import by_blocks, inner
from tastebits.linalg.rows import Rows, pad
from tastebits.models.implicit.histories import liked_pairs
from tastebits.models.implicit.pulls import explained, strongest_causes
from tastebits.storage.stored import Stored, array, item_cached, part

_STEPS = 2  # of conjugate gradients in an epoch, from the last epoch's solution
_NEWCOMER_STEPS = 24


@dataclass(frozen=True)
class Loss(Stored, kind="ials-loss"):
    """The weights of the loss that `IALS` states."""

    unobserved: float
    penalty: float

    def is_sound(self) -> bool:
        return self.unobserved > 0 and self.penalty > 0

    def improve(
        self, rows: Rows, weights: Floats, design: Floats, squares: Floats, factors: Floats,
        steps: int, threads: Threads,
    ) -> float:  # fmt: skip
        """Improve padded `factors`, given a `design` of orthogonal columns with these `squares`.

        Returns the squared error on the interactions, as it was before.
        """
        ridges = (self.penalty * (self.unobserved * len(design) + rows.counts)).astype(np.float32)
        diagonal = (self.unobserved * squares).astype(np.float32)

        def solve(chunk: slice) -> float:
            work = kernels.lanes.aligned_zeros((3, design.shape[1]))
            return kernels.conjugate.improve_rows(
                rows.indptr_of(chunk), rows.indices, weights, design, diagonal, ridges[chunk],
                steps, work, factors[chunk],
            )  # fmt: skip

        return float(sum(threads.map(solve, rows.chunks(1 << 14, row_cost=4))))


@dataclass(frozen=True, eq=False)
class FactorScorer(ItemScorer, kind="implicit-factors"):
    """score(u, i) = user_factors[u] . item_factors[i]."""

    user_factors: Floats = array("users", "factors")
    item_factors: Floats = array("items", "factors")
    loss: Loss = part()
    scale: Scale = part()

    def score_items(self, query: ListQuery) -> Floats:
        factors = self.user_vectors(query.users)
        scores = factors @ self.item_factors.T
        scores[~factors.any(1)] = query.catalogue.counts / max(query.catalogue.counts.max(), 1)
        return scores

    def causes(self, query: ListQuery, items: Ints) -> Ints:
        return strongest_causes(query, items, self._links)

    def contributions_to_rank(self, query: ListQuery, item: int) -> list[Contribution]:
        """At the optimum, a user's factors are a sum over their items (Hu et al., section 5)."""
        (rows, weights), factors = liked_pairs(query.interactions), self.item_factors
        ridge = self.loss.penalty * (self.loss.unobserved * len(factors) + len(weights))
        own = factors[rows.indices]
        system = self.loss.unobserved * self._gram + (own.T * weights) @ own
        pulls = own @ np.linalg.solve(system + ridge * np.eye(len(system)), factors[item])
        score = float(self.score_items(query)[0, item])
        return explained(query, item, lambda *_: pulls[:, None], score)

    def fold_in(self, history: History, threads: Threads) -> FactorScorer:
        rows, weights = liked_pairs(Interactions.of(history, self.scale, threads))
        design, squares, axes = self._orthogonal
        factors = kernels.lanes.aligned_zeros((len(rows), design.shape[1]))
        self.loss.improve(rows, weights, design, squares, factors, _NEWCOMER_STEPS, threads)
        return self.with_users(user_factors=factors @ axes[: len(self._gram)].T)

    def user_vectors(self, users: Ints) -> Floats:
        return known(self.user_factors, users)

    def item_vectors(self) -> Floats:
        return self.item_factors

    def _links(self, own: Ints, listed: Ints) -> Floats:
        return self.item_factors[own] @ self.item_factors[listed].T

    @item_cached
    def _gram(self) -> Floats:
        return self.item_factors.T @ self.item_factors

    @item_cached
    def _orthogonal(self) -> tuple[Floats, Floats, Floats]:
        design = pad(self.item_factors)
        return design, *_make_orthogonal(design, [], Threads(1))


def _make_orthogonal(
    design: Floats, others: list[Floats], threads: Threads
) -> tuple[Floats, Floats]:
    """Turn `design`, and `others` with it, until its columns are orthogonal. No score changes.

    The pull of all unobserved pairs is then a diagonal. Returns the columns' squares, and the turn.
    """
    squares, axes = np.linalg.eigh(inner(design, design, threads))
    turn = np.ascontiguousarray(axes[:, ::-1], np.float32)

    def rotate(matrix: Floats) -> None:
        by_blocks(len(matrix), lambda at: np.copyto(matrix[at], matrix[at] @ turn), threads)

    for matrix in (design, *others):
        rotate(matrix)
    return np.maximum(squares[::-1], 0), turn


class _Alternation(Learner[FactorScorer]):
    label = "ials"
    overfits: ClassVar[bool] = True

    def __init__(self, recipe: IALS, data: TrainingSet) -> None:
        self.epochs, self._size, self._data = recipe.epochs, recipe.factors, data
        rows, weights = liked_pairs(data.interactions())
        by_item, order = rows.transposed(data.item_count, data.threads)
        self._sides = (rows, weights), (by_item, weights[order])
        cells = len(rows) * int(np.count_nonzero(data.popularity))
        self._loss = Loss(
            recipe.unobserved or min(1.5 * (len(weights) / cells) ** 0.5, 0.3),
            recipe.penalty or min(35 / cells**0.5, 0.02),
        )
        generator = np.random.default_rng([recipe.seed, 8])
        start = generator.standard_normal((data.item_count, self._size), np.float32)
        self._items = pad(
            start * (data.popularity[:, None] > 0) * np.float32(0.1 / self._size**0.5)
        )
        self._users = kernels.lanes.aligned_zeros((len(rows), self._items.shape[1]))

    def step(self, epoch: int) -> float:
        pairs, threads = (
            ((self._users, self._items), (self._items, self._users)),
            self._data.threads,
        )
        for (rows, weights), (factors, design) in zip(self._sides, pairs, strict=True):
            squares, _ = _make_orthogonal(design, [factors], threads)
            error = self._loss.improve(rows, weights, design, squares, factors, _STEPS, threads)
        return float(error / max(weights.sum(), 1)) ** 0.5

    def predictor(self) -> FactorScorer:
        users, items = (factors[:, : self._size].copy() for factors in self.state())
        return FactorScorer(users, items, self._loss, self._data.scale)

    def state(self) -> list[Array]:
        return [self._users, self._items]


@dataclass(frozen=True)
class IALS(Recipe):
    """Factors of who met what, by alternating least squares (Hu, Koren and Volinsky 2008).

        score(u, i) = p(u) . q(i), which minimise
            sum over interactions of weight * (1 - score)^2 + unobserved * sum over all of score^2
            + penalty * sum over p and q of (interactions + unobserved * others) * |factors|^2

    where `others` counts the items, for a user, and the users, for an item: the scaling of Rendle,
    Krichene, Zhang and Koren (2022). A dislike has no weight. It predicts no rating. An unknown
    user gets the popular items.
    """

    name: ClassVar[str] = "ials"

    factors: int = setting(
        128, "The length of a user's and an item's vector.", low=1, high=MAX_FACTORS,
        search=(32, 128, 256),
    )  # fmt: skip
    unobserved: float | None = setting(
        None, "The weight of any pair, where an interaction adds 1; auto is less on sparser data.",
        kind=float, low=1e-6, high=100, search=(0.01, 0.03, 0.1, 0.3, 1.0),
    )  # fmt: skip
    penalty: float | None = setting(
        None, "The ridge on the factors; auto is less on larger data.",
        kind=float, low=1e-6, high=100, search=(0.001, 0.003, 0.01, 0.03),
    )  # fmt: skip
    epochs: int = setting(10, "Passes over the users and the items.", low=1, high=MAX_EPOCHS)
    stop: int | None = stop_setting()

    def working_bytes(self, shape: Shape) -> float:
        return 50.0 * shape.ratings + 12 * self.factors * (shape.users + shape.items)

    def learn(self, data: TrainingSet, run: Run) -> FactorScorer:
        return run.train(_Alternation(self, data), self.stop)
