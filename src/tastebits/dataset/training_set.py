"""Ratings as learners see them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.data.ids import Ids
from tastebits.data.ratings import Ratings
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.history import History
from tastebits.dataset.interactions import Interactions, met_pairs, without_dislikes
from tastebits.dataset.scale import Scale
from tastebits.errors import NoTimesError
from tastebits.linalg.rows import Rows, reorder


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a recipe learns from: ratings in standard units, and events, all by index.

    A user or an item may have no rating at all. A rating predictor reads `matrix()`, or `scores`
    with `by_user` and `by_item`. An item scorer reads `met` or `interactions()`.

    An array with one value for each rating is in user order, unless its name says otherwise.
    On a cluster, it holds one `shard` of the users, and all items.
    """

    history: History
    scale: Scale
    user_table: Attributes
    item_table: Attributes
    threads: Threads
    shard: Threads | None = None
    _derived: dict[str, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, ratings: Ratings, threads: Threads) -> TrainingSet:
        """Prepare ratings; items that only the item table lists get an index too."""
        table = ratings.item_table
        items = ratings.items if table is None else ratings.items.union(table.ids)
        scale = Scale.of(ratings.rated().values, ratings.scale, threads)
        return cls(
            History.of(ratings, ratings.users, items, scale, threads),
            scale,
            table_for(ratings.users, ratings.user_table),
            table_for(items, ratings.item_table),
            threads,
        )

    def __len__(self) -> int:
        return len(self.history)

    @property
    def across(self) -> Threads:
        """Return the threads for any sum over users, or over an item's ratings."""
        return self.shard or self.threads

    @property
    def totals(self) -> tuple[int, int]:
        """Return the numbers of users and of ratings in all shards."""
        users, ratings = self._total(
            "sizes", lambda: np.array([self.user_count, len(self)])
        ).tolist()
        return users, ratings

    @property
    def user_count(self) -> int:
        return len(self.user_table)

    @property
    def item_count(self) -> int:
        return len(self.item_table)

    @property
    def item_counts(self) -> Ints:
        """Return how many ratings each item has, without sorting the ratings by item."""

        def count() -> Ints:
            counts = np.zeros(self.item_count, np.int64)
            kernels.sparse.count_keys(self.history.items, counts)
            return counts

        return self._total("item counts", count)

    @property
    def met(self) -> TrainingSet:
        """Return one row for each pair that was rated or met, scored by the sum of its weights."""
        return self._once("met", lambda: replace(self, history=met_pairs(self.history, self.scale)))

    @property
    def popularity(self) -> Ints:
        """Return how many users rated each item, or met it by an event that is no dislike."""
        if self.event_total == 0:
            return self.item_counts

        def count() -> Ints:
            kept = without_dislikes(self.history)
            met = self.met.history if kept is self.history else met_pairs(kept, self.scale)
            return np.bincount(met.items, minlength=self.item_count)

        return self._total("popularity", count)

    @property
    def event_total(self) -> int:
        """Return the number of events in all shards."""
        return int(self._total("events", lambda: np.array([self.history.size - len(self)]))[0])

    @property
    def catalogue(self) -> Catalogue:
        return self._once(
            "catalogue", lambda: Catalogue.of(self.item_table, self.popularity, self.item_counts)
        )

    def interactions(self) -> Interactions:
        """Return each user's ratings and events together, oldest first where that is known."""
        return Interactions.of(self.history, self.scale, self.threads)

    def matrix(self) -> Any:
        """Return `scores` as a SciPy CSR array of users by items. A score of zero is stored too."""
        from scipy.sparse import csr_array

        parts = self.scores, self.history.items, self.history.indptr
        return csr_array(parts, (self.user_count, self.item_count), copy=True)

    def _total(self, name: str, own_part: Callable[[], Ints]) -> Ints:
        return self._once(name, lambda: self.across.total(own_part()))

    def _once(self, name: str, derive: Callable[[], Any]) -> Any:
        # Not a cached_property: Python 3.11 locks those for all instances at once, and two shards
        # on one worker would wait for each other.
        if name not in self._derived:
            self._derived[name] = derive()
        return self._derived[name]

    @property
    def scores(self) -> Floats:
        return self.history.scores

    @property
    def times(self) -> Ints | None:
        return self.history.times

    def require_times(self, what: str) -> Ints:
        if self.times is None:
            raise NoTimesError(f"{what} needs times, and these ratings have none")
        return self.times

    @property
    def by_user(self) -> Rows:
        return self.history.rows

    @property
    def by_item(self) -> Rows:
        return self._transposed[0]

    def in_item_order(self, values: Array, out: Array | None = None) -> Array:
        """Return one value for each rating in the order of `by_item`."""
        return reorder(values, self._transposed[1], self.threads, out)

    def where(self, kept: Ints) -> TrainingSet:
        """Return only the ratings at these rising positions, with the same indices and scale."""
        return replace(self, history=self.history.where(kept))

    @cached_property
    def _transposed(self) -> tuple[Rows, Ints]:
        return self.by_user.transposed(self.item_count, self.threads)


def table_for(ids: Ids, table: Attributes | None) -> Attributes:
    return Attributes(ids, {}) if table is None else table.aligned(ids)
