"""How good lists are, against held-out ratings and events."""

from __future__ import annotations

import inspect
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.compute.threads import spans
from tastebits.data.ratings import Ratings
from tastebits.dataset.history import items_of_keys, pair_keys, users_of_keys
from tastebits.dataset.scale import Scale, are_liked
from tastebits.errors import InputError
from tastebits.metrics.figures import Figure, Figures
from tastebits.metrics.held_out import HeldOutRows, Trained
from tastebits.metrics.options import OwnMetric, ScoreOptions

_CELLS_AT_ONCE = 1 << 22
_LISTS_FOR_DIVERSITY = 1000


@dataclass(frozen=True, eq=False)
class Judge:
    """Knows what each user's list should hold.

    Attributes:
        users: Those whose lists are scored, by the indices of `trained`.
        wanted: A rising key for each relevant pair: a place in `users`, then an item of the test.
        strangers: How many more users have a relevant item, but are not among `trained.users`.
    """

    trained: Trained
    held: HeldOutRows
    options: ScoreOptions
    users: Ints
    wanted: Ints
    strangers: int

    @classmethod
    def of(
        cls, trained: Trained, test: Ratings, options: ScoreOptions, scale: Scale | None
    ) -> Judge:
        """Find what is relevant. `scale` is that of the training rows, if they are known."""
        held = trained.held_out_for_lists(test, options)
        keys = _relevant_pairs(held.rows, options.threshold, scale)
        with_relevant, rows = np.unique(users_of_keys(keys), return_inverse=True)
        users = trained.users.locate(held.rows.users)[with_relevant]
        if not (are_known := users >= 0).any():
            raise InputError(
                "no held-out row is an event or a high rating by a known user, so no list can be "
                "scored; `threshold=` sets how high is high"
            )
        places = (np.cumsum(are_known) - 1)[rows]
        wanted = pair_keys(places, items_of_keys(keys))[are_known[rows]]
        return cls(trained, held, options, users[are_known], wanted, int(np.sum(~are_known)))

    def sample(self, count: int) -> Judge:
        """Return the judge of at most `count` of these users, evenly spaced."""
        step = -(-len(self.users) // count)
        places, items = users_of_keys(self.wanted), items_of_keys(self.wanted)
        wanted = pair_keys(places // step, items)[places % step == 0]
        return replace(self, users=self.users[::step], wanted=wanted)

    @property
    def longest(self) -> int:
        """Return how long the lists must be."""
        return min(max(self.options.lengths), len(self.trained.items))

    def notes(self) -> list[str]:
        left_out = f"Users left out of the lists' score, as new to the model: {self.strangers:,}."
        return self.held.notes("the lists' score") + [left_out] * (self.strangers > 0)

    def figures(self, lists: Ints) -> Figures:
        """Score a row of distinct items for each of `users`, best first; -1 fills a row."""
        hits, ids, figures = self._hits(lists), self.trained.users.values[self.users], {}
        for n in self.options.lengths:
            accuracy = _accuracy(hits[:, :n], self._relevant_counts, n)
            for name in self.options.list_metrics(n):
                column, top = self.options.column(name, n), lists[:, :n]
                if name in accuracy:
                    figures[column] = Figure.mean(ids, accuracy[name])
                elif name in self.options.own:
                    figures[column] = Figure.mean(ids, self._own(name, self.options.own[name], top))
                elif name == "coverage":
                    figures[column] = Figure(self._coverage(top))
                elif self.trained.history is not None:
                    measure = self._novelty if name == "novelty" else self._diversity
                    figures[column] = Figure.mean(ids, measure(top))
        return figures

    @cached_property
    def _relevant_counts(self) -> Ints:
        return np.bincount(users_of_keys(self.wanted))

    def _hits(self, lists: Ints) -> Mask:
        in_test = np.append(self.held.rows.items.locate(self.trained.items), -1)
        hits, rows = np.empty(lists.shape, bool), np.arange(len(lists), dtype=np.int64)
        for block in spans(len(lists), _CELLS_AT_ONCE // max(lists.shape[1], 1)):
            keys = pair_keys(rows[block, None], in_test[lists[block]])
            hits[block] = self.wanted.take(np.searchsorted(self.wanted, keys), mode="clip") == keys
        return hits

    def _own(self, name: str, metric: OwnMetric, lists: Ints) -> Floats:
        test_items = self.held.rows.items.values[items_of_keys(self.wanted)]
        if self.trained.items.are_integers != self.held.rows.items.are_integers:
            found = self.trained.items.find(test_items)  # 7 and "7" must be spelled alike
            test_items = np.where(found < 0, test_items.astype(object), self._ids(found))
        relevant = np.split(test_items, np.cumsum(self._relevant_counts)[:-1])
        takes_user, values = "user" in inspect.signature(metric).parameters, []
        for user, items, wanted in zip(self.users.tolist(), lists, relevant, strict=True):
            named = {"user": self.trained.users[user]} if takes_user else {}
            listed = self._ids(items[items >= 0]).tolist()
            values.append(metric(listed, relevant=set(wanted.tolist()), **named))
        try:
            return np.array([math.nan if value is None else float(value) for value in values])
        except (TypeError, ValueError):
            raise InputError(f"the metric {name} must return a number, or None") from None

    def _ids(self, items: Ints) -> Any:
        return self.trained.items.values[items].astype(object)

    @cached_property
    def _audiences(self) -> Any:
        """A sparse matrix of items by training users, which is true where they met."""
        from scipy import sparse

        assert self.trained.history is not None
        shape = len(self.trained.users), len(self.trained.items)
        parts = [
            sparse.csr_array((np.ones(len(part), bool), part.items, part.indptr), shape).T.tocsr()
            for part in self.trained.history.parts
        ]
        met = sum(parts[1:], parts[0])
        met.sum_duplicates()
        return met

    @cached_property
    def _popularity(self) -> Ints:
        return np.diff(self._audiences.indptr)

    def _coverage(self, lists: Ints) -> float:
        are_listed = np.zeros(len(self.trained.items) + 1, bool)
        are_listed[lists] = True
        if self.trained.history is None:
            return float(are_listed[:-1].mean())
        return float(are_listed[:-1][self._popularity > 0].mean())

    def _novelty(self, lists: Ints) -> Floats:
        surprise = np.append(np.log2(len(self.trained.users) / np.maximum(self._popularity, 1)), 0)
        return _ratio(surprise[lists].sum(1), np.count_nonzero(lists >= 0, 1))

    def _diversity(self, lists: Ints) -> Floats:
        """The cosines of all pairs of unit vectors add up to (|their sum|^2 - their count) / 2."""
        from scipy import sparse

        values = np.full(len(lists), np.nan)
        sampled = np.arange(0, len(lists), -(-len(lists) // _LISTS_FOR_DIVERSITY))
        rows, places = np.nonzero(lists[sampled] >= 0)
        items, columns = np.unique(lists[sampled][rows, places], return_inverse=True)
        sizes = self._popularity[items][columns]
        units = sparse.csr_array(
            (1 / np.sqrt(np.maximum(sizes, 1)), (rows, columns)), (len(sampled), len(items))
        )
        audiences = self._audiences[items].astype(np.float64)
        blocks = spans(len(sampled), _CELLS_AT_ONCE // audiences.shape[1])
        sums = (units[block] @ audiences for block in blocks)
        squares = np.concatenate([total.power(2).sum(1) for total in sums])
        lengths, met = (np.bincount(rows, x, len(sampled)) for x in (None, sizes > 0))
        values[sampled] = np.clip(1 - _ratio(squares - met, lengths * (lengths - 1)), 0, 1)
        return values


def _relevant_pairs(test: Ratings, threshold: float | None, scale: Scale | None) -> Ints:
    """Return their rising keys. A low rating or a dislike outweighs any view of the same item."""

    def keys(part: Ratings, kept: Mask) -> Ints:
        return pair_keys(part.user_index[kept], part.item_index[kept])

    rated, events = test.rated(), test.events()
    assert events.weights is not None
    if threshold is not None:
        highest = max(scale.high if scale else -np.inf, rated.values.max(initial=-np.inf))
        if len(rated) and np.float32(threshold) > np.float32(highest):
            raise InputError(f"`threshold={threshold:g}` is above the highest rating, {highest:g}")
        are_high = rated.values >= np.float32(threshold)
    elif len(rated):
        low, high = test.scale or (rated.values.min(), rated.values.max())
        if scale and scale.high > scale.low:
            low, high = scale.low, scale.high
        are_high = are_liked(rated.values, float(low), float(high))
    else:
        are_high = np.zeros(0, bool)
    against = np.append(keys(events, events.weights < 0), keys(rated, ~are_high))
    return np.union1d(
        keys(rated, are_high), np.setdiff1d(keys(events, events.weights > 0), against)
    )


def _accuracy(hits: Mask, relevant: Ints, n: int) -> dict[str, Floats]:
    """Return each user's figures, given which places of their list hold a relevant item."""
    users, places = np.nonzero(hits)
    found, possible = np.bincount(users, minlength=len(hits)), np.minimum(relevant, n)
    so_far = np.arange(1, len(users) + 1) - (np.cumsum(found) - found)[users]

    def total(values: Floats) -> Array:
        return np.bincount(users, values, len(hits))

    ideal = np.cumsum(1 / np.log2(np.arange(possible.max()) + 2))[possible - 1]
    return {
        "ndcg": total(1 / np.log2(places + 2)) / ideal,
        "recall": found / relevant,
        "precision": found / n,
        "hit_rate": (found > 0).astype(np.float64),
        "mrr": total((so_far == 1) / (places + 1)),
        "map": total(so_far / (places + 1)) / possible,
    }


def _ratio(sums: Floats, counts: Any) -> Floats:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
