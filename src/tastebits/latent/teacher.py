"""The item side of a factor model with its priors: all that a newcomer needs, and no user."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from tastebits.arrays import Floats, Mask
from tastebits.compute.threads import Threads
from tastebits.dataset.history import History
from tastebits.dataset.support import Shareable, Support
from tastebits.latent.placing import with_unrated_placed
from tastebits.linalg.row_engine import RowProblems, with_ones
from tastebits.linalg.rows import Rows
from tastebits.storage.stored import array, part


@dataclass(frozen=True, eq=False)
class Priors(Shareable, kind="priors"):
    """Gaussian priors of a factor model's rows, where a row is its factors and then its bias.

    A user who rated n items has the prior mean
    `user_mean + log(1 + n) * count_slope + (sum of those items' implicit factors) / sqrt(n)`.
    A rating of an item has the noise precision `item_weights`.
    """

    user_precision: Floats = array("row", "row")
    item_precision: Floats = array("row", "row")
    item_weights: Floats = array("items")
    user_mean: Floats = array("row")
    count_slope: Floats = array("row")
    implicit_factors: Floats | None = array("items", "row", optional=True)

    @classmethod
    def plain(cls, user_precision: Floats, item_precision: Floats, item_weights: Floats) -> Priors:
        """Return priors that are centred on zero for everyone."""
        zeros = np.zeros(len(user_precision), np.float32)
        given = (np.asarray(x, np.float32) for x in (user_precision, item_precision, item_weights))
        return cls(next(given), next(given), next(given), zeros, zeros)

    def is_sound(self) -> bool:
        precisions = np.stack([self.user_precision, self.item_precision]).astype(np.float64)
        return bool((self.item_weights > 0).all() and (np.linalg.eigvalsh(precisions) > 0).all())

    def without_rare(self, support: Support) -> Priors:
        return support.blank(self).with_new_items(~support.is_common)

    def with_new_items(self, are_new: Mask) -> Priors:
        """Return these priors with a typical noise for the items that start afresh."""
        if not are_new.any():
            return self
        typical = 1.0 if are_new.all() else np.median(self.item_weights[~are_new])
        return self.changed(item_weights=np.where(are_new, np.float32(typical), self.item_weights))

    def user_means(self, rows: Rows) -> Floats:
        """Return the prior mean of each user, from which items they rated."""
        counts = rows.counts[:, None].astype(np.float32)
        means = self.user_mean + np.log1p(counts) * self.count_slope
        if self.implicit_factors is None:
            return means
        return means + rows.sums(self.implicit_factors) / np.sqrt(np.maximum(counts, 1))


@dataclass(frozen=True, eq=False)
class Teacher(Shareable, kind="teacher"):
    """score = item_bias + item_factors . (the user's factors) + (the user's bias)."""

    item_bias: Floats = array("items")
    item_factors: Floats = array("items", "factors")
    priors: Priors = part()

    def is_sound(self) -> bool:
        return len(self.priors.user_mean) == self.item_factors.shape[1] + 1

    def without_rare(self, support: Support) -> Teacher:
        """Treat a rare item as an unrated one, which its attributes place."""
        blank = support.blank(self)
        factors, biases = with_unrated_placed(
            blank.item_factors, blank.item_bias, support.counts, support.table
        )
        return blank.changed(item_factors=factors, item_bias=biases)

    @cached_property
    def design(self) -> Floats:
        """Return what multiplies a user's row, for each item."""
        return with_ones(self.item_factors)

    def user_problems(self, history: History) -> RowProblems:
        """Return the problems whose solutions are the posterior mean rows of these users."""
        return RowProblems(
            history.rows,
            history.scores,
            self.design,
            self.priors.user_precision,
            offset=self.item_bias,
            column_weight=self.priors.item_weights,
            prior_linear=self.priors.user_means(history.rows) @ self.priors.user_precision,
        )

    def user_rows(self, history: History, threads: Threads) -> Floats:
        return self.user_problems(history).solve(threads)

    def plausible_rows(self, history: History, count: int, threads: Threads) -> Floats:
        """Return `count` draws from the posterior of one user's row, always the same ones."""
        rows = np.zeros((count, self.design.shape[1]), np.float32)
        self.user_problems(history.repeated(count)).redraw(rows, 0.0, (0,), threads)
        return rows


@runtime_checkable
class Taught(Protocol):
    """A rating predictor that may have a teacher, which tells how uncertain a user's tastes are."""

    def get_teacher(self) -> Teacher | None: ...
