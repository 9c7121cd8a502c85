"""The predictor that all factor models share."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tastebits.arrays import Floats, Ints, known
from tastebits.base.protocols import Contribution, Query, RatingPredictor
from tastebits.compute.threads import Threads, spans
from tastebits.dataset.history import History
from tastebits.dataset.support import Support
from tastebits.latent.teacher import Priors, Teacher
from tastebits.latent.terms import Term
from tastebits.linalg.row_engine import with_ones
from tastebits.linalg.rows import Rows, newcomer_shares, pad, products_at
from tastebits.storage.reindex import reindex
from tastebits.storage.stored import array, item_cached

_BLOCK_NUMBERS = 1 << 16  # gathered rows stay in cache


@dataclass(frozen=True, eq=False)
class LinearPredictor(RatingPredictor):
    """score = item bias + user bias + item factors . user vector.

    An item that the model never met is likely an obscure one, and users differ in how they rate
    those. So their bias on it moves by `obscure_factors` . (their vector - the typical one).
    """

    user_bias: Floats = array("users")
    item_bias: Floats = array("items")
    item_factors: Floats = array("items", "factors")
    obscure_factors: Floats | None = array("factors", optional=True, is_copy=True, kw_only=True)

    def user_vectors(self, users: Ints) -> Floats:
        """Return these users' vectors; an unknown user gets the typical one."""
        raise NotImplementedError

    def score(self, query: Query) -> Floats:
        scores = self._user_biases(query) + known(self.item_bias, query.items)
        if factors := self.item_factors.shape[1]:
            for block in spans(len(query), _BLOCK_NUMBERS // factors):
                vectors = self.user_vectors(query.users[block])
                item_factors = known(self.item_factors, query.items[block])
                scores[block] += np.einsum("ij,ij->i", vectors, item_factors)
        return scores

    def score_all(self, users: Ints, item_count: int, history: History) -> Floats:
        return self._user_rows(users) @ self._item_rows.T

    def score_rows(self, users: Ints, items: Ints, history: History) -> Floats:
        if self.works_by_user:
            return super().score_rows(users, items, history)
        tastes = products_at(self.user_vectors(users)[:, None], self.item_factors, items)
        return tastes[..., 0] + self.item_bias.take(items) + known(self.user_bias, users)[:, None]

    def score_factors(self, users: Ints) -> tuple[Floats, Floats] | None:
        """Return padded rows for these users and for all items whose products are `score_all`."""
        return pad(self._user_rows(users)), self._padded_item_rows

    def products(self, rows: Rows, threads: Threads) -> Floats:
        """Return the score of each pair in `rows`, which has every user, without any terms."""
        users, scores = np.arange(len(rows)), np.empty(len(rows.indices), np.float32)
        return rows.products(self._user_rows(users), self._item_rows, threads, scores)

    def item_vectors(self) -> Floats | None:
        return self.item_factors if self.item_factors.shape[1] else None

    def _user_biases(self, query: Query) -> Floats:
        biases = known(self.user_bias, query.users)
        if self.obscure_factors is not None and len(strays := np.flatnonzero(query.items < 0)):
            leanings = self.user_vectors(query.users[strays]) - self.user_vectors(np.array([-1]))
            biases[strays] += leanings @ self.obscure_factors
        return biases

    def _user_contribution(self, label: str, query: Query) -> Contribution:
        is_moved = self.obscure_factors is not None and query.items[0] < 0
        return Contribution(
            label + " on obscure items" * int(is_moved), float(self._user_biases(query)[0])
        )

    def _user_rows(self, users: Ints) -> Floats:
        return with_ones(np.column_stack([self.user_vectors(users), known(self.user_bias, users)]))

    @item_cached
    def _item_rows(self) -> Floats:
        return np.column_stack([with_ones(self.item_factors), self.item_bias])

    @item_cached
    def _padded_item_rows(self) -> Floats:
        return pad(self._item_rows)


@dataclass(frozen=True, eq=False)
class FactorPredictor(LinearPredictor, kind="factors"):
    """Real user vectors, of which there may be none, and optional terms.

    With `priors`, it can fold in new users and be updated.
    """

    user_factors: Floats = array("users", "factors")
    terms: tuple[Term, ...] = ()
    priors: Priors | None = None

    @classmethod
    def of_biases(cls, user_bias: Floats, item_bias: Floats) -> FactorPredictor:
        user_bias, item_bias = user_bias.astype(np.float32), item_bias.astype(np.float32)
        no_factors = (np.zeros((len(bias), 0), np.float32) for bias in (item_bias, user_bias))
        return cls(user_bias, item_bias, next(no_factors), next(no_factors))

    @property
    def works_by_user(self) -> bool:
        return bool(self.terms)

    def is_sound(self) -> bool:
        teacher = self.get_teacher()
        return teacher is None or teacher.is_sound()

    def user_vectors(self, users: Ints) -> Floats:
        return known(self.user_factors, users)

    def score(self, query: Query) -> Floats:
        scores = super().score(query)
        for term in self.terms:
            scores += term.score(query)
        return scores

    def score_all(self, users: Ints, item_count: int, history: History) -> Floats:
        scores = super().score_all(users, item_count, history)
        for term in self.terms:
            term.add_to_all(scores, users, history)
        return scores

    def score_factors(self, users: Ints) -> tuple[Floats, Floats] | None:
        adds_more = any(type(term).add_to_all is not Term.add_to_all for term in self.terms)
        return None if adds_more else super().score_factors(users)

    def contributions(self, query: Query) -> list[Contribution]:
        shares = [
            Contribution("item bias", float(known(self.item_bias, query.items)[0])),
            self._user_contribution("user bias", query),
        ]
        if self.item_factors.shape[1]:
            taste = self.user_vectors(query.users)[0] @ known(self.item_factors, query.items)[0]
            shares.append(Contribution("taste factors", float(taste)))
        return shares + [share for term in self.terms for share in term.contributions(query)]

    def get_teacher(self) -> Teacher | None:
        return self._teacher

    @item_cached
    def _teacher(self) -> Teacher | None:
        if self.priors is None:
            return None
        return Teacher(self.item_bias, self.item_factors, self.priors)

    def without_rare(self, support: Support) -> FactorPredictor:
        blank = support.blank(self)
        if self._teacher is None or self.obscure_factors is None:
            return blank  # such a family gives an unrated item zeros
        placed = self._teacher.without_rare(support)
        obscure = newcomer_shares(support.counts) @ placed.item_factors
        return blank.changed(
            item_bias=placed.item_bias, item_factors=placed.item_factors, obscure_factors=obscure
        )

    def fold_in(self, history: History, threads: Threads) -> Self | None:
        if self._teacher is None:
            return None
        rows = self._teacher.user_rows(history, threads)
        return reindex(self, "users", np.full(len(rows), -1)).with_user_rows(rows)

    def user_rows(self) -> Floats:
        """Return each user's factors, followed by their bias."""
        return np.column_stack([self.user_factors, self.user_bias])

    def with_user_rows(self, rows: Floats) -> Self:
        return self.with_users(user_factors=rows[:, :-1].copy(), user_bias=rows[:, -1].copy())

    def item_rows(self) -> Floats:
        return np.column_stack([self.item_factors, self.item_bias])

    def with_item_rows(self, rows: Floats) -> FactorPredictor:
        return replace(self, item_factors=rows[:, :-1].copy(), item_bias=rows[:, -1].copy())

    def parameter_count(self) -> int:
        if self.priors is None and not self.item_factors.size:  # an average fills one side at most
            return sum(len(bias) for bias in (self.user_bias, self.item_bias) if bias.any()) or 1
        return RatingPredictor.parameter_count(replace(self, priors=None))
