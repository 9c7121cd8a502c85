"""The main axes of who met what, which see broad likeness where two items have no link."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.dataset.history import History
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.features import leading_axes, random_basis
from tastebits.linalg.rows import Rows, products_at
from tastebits.models.implicit.histories import liked_pairs
from tastebits.storage.stored import Stored, array

_RANK_AND_STEPS = {True: (128, 2), False: (256, 5)}  # with an order, the axes matter less
_MOST_NUMBERS = 16_000_000
_FEWEST_USERS = 4  # or one user's many rare items would get an axis of their own
_STEP = 16  # a rank is whole vectors on any processor


@dataclass(frozen=True, eq=False)
class Axes(Stored, kind="axes"):
    """The product of two items' vectors is their cosine, at low rank (as in GF-CF, Shen 2021)."""

    vectors: Floats = array("items", "rank")

    @classmethod
    def of(
        cls, met: Interactions, data: TrainingSet, seed: int, near: Axes | None = None
    ) -> Axes | None:
        """Return the axes of `met`, or None if it has too few users or items.

        Starting from axes that are `near`, such as those of most of `met`, one step will do.
        """
        rank, steps = _RANK_AND_STEPS[met.is_ordered]
        rank = min(rank, len(met.rows) // 8, data.item_count // 4, _MOST_NUMBERS // data.item_count)
        if (rank := rank - rank % _STEP) == 0:
            return None
        rows, weights = liked_pairs(met)
        liked = History(rows.indptr, rows.indices, weights).where(np.flatnonzero(weights > 0))
        own = replace(data, history=liked, shard=None)
        user_scales = np.maximum(liked.rows.counts, 1).astype(np.float32) ** -0.5
        item_scales = (own.item_counts + 10).astype(np.float32) ** -0.5
        item_scales[own.item_counts < _FEWEST_USERS] = 0
        basis, steps = (near.vectors, 1) if near else (random_basis(data, rank, seed), steps)
        axes, squares = leading_axes(own, user_scales, item_scales, basis[:, :rank], steps)
        if not len(squares):
            return None
        vectors = np.zeros((len(axes), rank), np.float32)
        vectors[:, : len(squares)] = axes * np.sqrt(squares / (squares + squares[-1]))
        return cls(vectors * np.float32((len(axes) / rank) ** 0.5))

    def is_sound(self) -> bool:
        return self.vectors.shape[1] % _STEP == 0

    def signals(self, rows: Rows, views: list[Floats], items: Ints) -> Floats:
        """Return, for each user's row of `items`, the sum over their history in each view."""
        tastes = [rows.weighted_sums(np.ascontiguousarray(view), self.vectors) for view in views]
        return products_at(np.stack(tastes, 1), self.vectors, items)
