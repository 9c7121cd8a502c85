"""Interests that predict ratings too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tastebits.arrays import Array, Floats, Ints, known
from tastebits.base.protocols import Contribution, ListQuery, Query
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History
from tastebits.dataset.support import Support
from tastebits.latent.factors import LinearPredictor
from tastebits.latent.teacher import Teacher
from tastebits.linalg.row_engine import with_ones
from tastebits.linalg.rows import newcomer_shares
from tastebits.models.bits.predictor import TYPICAL
from tastebits.models.interests.choice import Judge
from tastebits.models.interests.profiles import InterestProfiles, sum_at, sum_of_rows
from tastebits.models.interests.targets import RatingTarget
from tastebits.storage.stored import item_cached, part

_LEAST_PULL = 0.02
LIKING_SLOPE = 2.4  # of the log odds of a high rating, for each deviation that is predicted


@dataclass(frozen=True, eq=False, kw_only=True)
class RatedProfiles(InterestProfiles, LinearPredictor, kind="rated interests"):
    """rating = the item's base + the user's offset + its weight for each of their bits that is on.

    A list goes by the appeal, times the root of the chance of a high rating. The bases and weights
    follow from the rest; `level` is a typical newcomer's offset, which the bases take in.
    """

    ratings: RatingTarget = part()
    level: float = 0.0

    @property
    def works_by_user(self) -> bool:
        return False

    def is_sound(self) -> bool:
        return super().is_sound() and self.item_factors.shape[1] == self.bit_count

    def with_weights(self) -> Self:
        """Return this record with the bases and weights that its teacher and shifts give."""
        ratings = self.ratings
        free = ratings.factors @ self._rating_shifts.T
        weights = self.true_to_words(free[:, :-1], _LEAST_PULL)
        bases = ratings.teacher.item_bias + free[:, -1] + np.float32(self.level)
        bases -= (weights - free[:, :-1]) @ self.on_shares
        obscure = newcomer_shares(ratings.counts) @ weights
        return self.changed(
            item_factors=weights, item_bias=bases, obscure_factors=obscure.astype(np.float32)
        )

    def without_rare(self, support: Support) -> Self:
        return (
            super()
            .without_rare(support)
            .changed(ratings=support.strip(self.ratings))
            .with_weights()
        )

    def contributions(self, query: Query) -> list[Contribution]:
        weights = known(self.item_factors, query.items)[0]
        usual = known(self.item_bias, query.items)[0] + weights @ self.on_shares
        parts = self.parts(query.users, weights) if query.items[0] >= 0 else []
        return [
            Contribution(TYPICAL, float(usual)),
            self._user_contribution("user offset", query),
            *parts,
        ]

    def score_items(self, query: ListQuery) -> Floats:
        vectors = self.user_vectors(query.users)
        return self._liked(self._appeal(vectors), sum_of_rows(vectors, self._log_odds), query.users)

    def score_chosen(self, query: ListQuery, items: Ints) -> Floats:
        odds = sum_at(self.user_vectors(query.users), self._log_odds, items)
        return self._liked(super().score_chosen(query, items), odds, query.users)

    def _liked(self, appeal: Floats, odds: Floats, users: Ints) -> Floats:
        """Return the appeal times the root of the chance of a high rating, in place of `odds`."""
        odds -= LIKING_SLOPE * known(self.user_bias, users)[:, None]
        np.exp(np.minimum(odds, 30, out=odds), out=odds)
        odds += 1
        return np.divide(appeal, np.sqrt(odds, out=odds), out=odds)

    @item_cached
    def _log_odds(self) -> Floats:
        """What each bit, and last the base, adds to the log odds against a high rating."""
        return np.multiply(
            -LIKING_SLOPE, np.vstack([self.item_factors.T, self.item_bias]), order="C"
        )

    @property
    def _rest_of_rank(self) -> str:
        return "the chance of a low rating"

    def get_teacher(self) -> Teacher:
        return self.ratings.teacher

    def item_vectors(self) -> Floats:
        return self.ratings.teacher.item_factors

    def parameter_count(self) -> int:
        return (len(self.user_bias) + len(self.item_bias)) * (self.bit_count + 1)

    def bytes_per_user(self, history: History) -> float:
        return super().bytes_per_user(history) + self.user_bias.itemsize

    @item_cached
    def judge(self) -> Judge:
        return Judge(self.groups, self.lists, self.ratings)

    def teacher_rows(self, history: History, threads: Threads) -> Floats:
        return self.ratings.teacher.user_rows(history, threads)

    @property
    def _rating_shifts(self) -> Floats:
        return self.shifts[:, len(self.lists.shrinkage) :]

    def _offsets(self, history: History, teacher_rows: Floats | None, bits: Array) -> Floats:
        assert teacher_rows is not None
        rows = with_ones(bits) @ self._rating_shifts
        offsets = self.ratings.offsets(history, teacher_rows, rows, Threads(1)) - np.float32(
            self.level
        )
        return offsets * (history.rows.counts > 0)

    def _with_offsets(self, offsets: Floats) -> dict[str, Any]:
        return {"user_bias": offsets}
