"""Who rated and who met what, and when: the private part of a model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tastebits.arrays import Array, Floats, Ints, pick
from tastebits.compute.threads import Threads
from tastebits.data.ids import Ids
from tastebits.data.ratings import Ratings
from tastebits.dataset.scale import Scale
from tastebits.linalg.rows import Rows, positions_in, reorder, sort_by_key
from tastebits.storage.stored import ReadOnDemand, Stored, Unread, array, array_specs

_COLUMNS = ("items", "scores", "weights", "times", "arrival")


class UserRows(Stored):
    """Rows sorted by user and then by item, as in a CSR matrix, whatever order they came in.

    Where the order of a user's rows means something, it is by `times` and then by `arrival`.
    """

    indptr: Ints
    items: Ints
    times: Ints | None
    arrival: Ints | None

    @classmethod
    def sort(
        cls, users: Ints, items: Ints, shape: tuple[int, int], threads: Threads,
        keeps_order: bool = False, **columns: Array | None,
    ) -> Self:  # fmt: skip
        """Sort rows that come in any order; `shape` counts the users and the items.

        With `keeps_order`, that order is their `arrival`, unless one is given.
        """
        users, items = (np.require(index, np.int32, ["C", "W"]) for index in (users, items))
        order: Ints = np.arange(len(items), dtype=np.int32)
        if (items[1:] < items[:-1]).any():  # Netflix's files come sorted by item
            _, order = sort_by_key(items, shape[1], order, threads)
            users = reorder(users, order, threads)
        indptr, order = sort_by_key(users, shape[0], order, threads)
        del users
        given = {name: values for name, values in columns.items() if values is not None}
        fields: dict[str, Any] = {"indptr": indptr, "arrival": order if keeps_order else None}
        for name, values in ({"items": items} | given).items():
            fields[name] = reorder(values, order, threads)
        return cls(**fields)

    def __len__(self) -> int:
        return len(vars(self)["items"])  # `self.items` would read them from their file

    @property
    def user_count(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def counts(self) -> Ints:
        """Return each user's number of rows."""
        return np.diff(self.indptr)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.indptr, self.items)

    def columns(self) -> dict[str, Array]:
        """Return the arrays that have a value for each row."""
        return {name: getattr(self, name) for name in self._column_names()}

    def _column_names(self) -> list[str]:
        return [name for name in _COLUMNS if vars(self).get(name) is not None]

    def _order_names(self) -> tuple[str, ...]:
        return tuple(name for name in self._column_names() if name in ("times", "arrival"))

    def keys(self) -> Ints:
        """Return a rising number for each row's pair."""
        return pair_keys(self.rows.row_indices(), self.items)

    def find(self, keys: Ints) -> Ints:
        """Return the first row with each of these keys, or -1."""
        own = np.append(self.keys(), np.iinfo(np.int64).max)
        places = np.searchsorted(own, keys)
        return np.where(own[places] == keys, places, -1)

    def of_users(self, users: Ints) -> Self:
        """Return the rows of these users alone, numbered from 0 in the order given; -1 has none."""
        return self._with(*positions_in(self.indptr, users))

    def where(self, kept: Ints) -> Self:
        """Return only the rows at these rising positions; every user keeps their index."""
        return self._with(np.searchsorted(kept, self.indptr.astype(kept.dtype)), kept)

    def merged(self, other: Self) -> Self:
        """Return these rows with those of `other`, which has the same users and columns."""
        places, theirs = np.searchsorted(self.keys(), other.keys(), "right"), other.columns()
        columns = {name: np.insert(x, places, theirs[name]) for name, x in self.columns().items()}
        return self.changed(indptr=self.indptr + other.indptr, **columns)

    def _with(self, indptr: Ints, positions: Ints) -> Self:
        columns = {name: _picked(vars(self)[name], positions) for name in self._column_names()}
        return self.changed(indptr=indptr, **columns)


@dataclass(frozen=True, eq=False)
class Events(UserRows, kind="events"):
    """Views, purchases, plays and the like, with their repeats. A dislike has a negative weight."""

    indptr: Ints = array("users+1", dtype=np.int64, cuts="events")
    items: Ints = array("events", dtype=np.int32, indexes="items")
    weights: Floats = array("events", few_values=True)
    times: Ints | None = array("events", dtype=np.int64, optional=True)
    arrival: Ints | None = array("events", dtype=np.int32, optional=True)


@dataclass(frozen=True, eq=False)
class History(UserRows, kind="history"):
    """Ratings in standard units, one for each pair, and beside them the users' `events`.

    Its length, its rows and its positions are those of the ratings. Click data has none.
    """

    indptr: Ints = array("users+1", dtype=np.int64, cuts="ratings")
    items: Ints = array("ratings", dtype=np.int32, indexes="items")
    scores: Floats = array("ratings", few_values=True)
    times: Ints | None = array("ratings", dtype=np.int64, optional=True)
    arrival: Ints | None = array("ratings", dtype=np.int32, optional=True)
    events: Events | None = None

    @classmethod
    def of(
        cls, ratings: Ratings, users: Ids, items: Ids, scale: Scale, threads: Threads
    ) -> History:
        """Return ratings and events by the indices of `users` and `items`, which hold their ids."""

        def renumbered(ids: Ids, own: Ids, index: Ints) -> Ints:
            return index if ids is own else reorder(ids.locate(own), index, threads)

        def in_rows(kind: Any, part: Ratings, **columns: Array | None) -> Any:
            return kind.sort(
                renumbered(users, part.users, part.user_index),
                renumbered(items, part.items, part.item_index),
                (len(users), len(items)), threads, ratings.is_ordered, times=part.times,
                arrival=part.arrival if ratings.is_ordered else None, **columns,
            )  # fmt: skip

        rated, events = ratings.rated(), ratings.events()
        history = in_rows(cls, rated, scores=scale.to_scores(rated.values, threads))
        if not len(events):
            return history
        return replace(history, events=in_rows(Events, events, weights=events.weights))

    def is_sound(self) -> bool:
        return len({part._order_names() for part in self.parts}) == 1

    @property
    def parts(self) -> list[UserRows]:
        """Return the ratings, and the events if there are any."""
        return [self] if self.events is None else [self, self.events]

    @property
    def size(self) -> int:
        """Return the number of ratings and events together."""
        return sum(map(len, self.parts))

    @property
    def is_ordered(self) -> bool:
        """Tell whether it is known in which order a user met their items."""
        return bool(self._order_names())

    @cached_property
    def lengths(self) -> Ints:
        """Return each user's number of ratings and events."""
        return self.counts + (self.events.counts if self.events else 0)

    def of_users(self, users: Ints) -> History:
        own = super().of_users(users)
        return own if self.events is None else replace(own, events=self.events.of_users(users))

    def blank_events(self) -> Events:
        """Return no events, for the same users and with the same columns."""
        none = {name: values[:0] for name, values in self.columns().items()}
        return Events(np.zeros_like(self.indptr), weights=none.pop("scores"), **none)

    def sample(self, count: int) -> tuple[Ints, Ints]:
        """Return the positions of about `count` evenly spaced ratings, and their users."""
        positions = np.arange(0, len(self), max(len(self) // count, 1))
        return positions, (np.searchsorted(self.indptr, positions, "right") - 1).astype(np.int32)

    def repeated(self, count: int) -> History:
        """Return one user's history as that of `count` users."""
        return self.of_users(np.zeros(count, np.int32))


def pair_keys(users: Ints, items: Ints) -> Ints:
    """Return a key for each pair, which sorts by user and then item. A -1 makes it negative."""
    return (np.asarray(users, np.int64) << 32) | np.asarray(items, np.int64)


def users_of_keys(keys: Ints) -> Ints:
    return keys >> 32


def items_of_keys(keys: Ints) -> Ints:
    return keys & 0xFFFFFFFF


def parted(history: History, users: Ints, pairs: Ints) -> tuple[History, History]:
    """Return a history without these users' rows and those of these pairs, and those rows."""
    halves = []
    for part in history.parts:
        is_erased = np.repeat(np.isin(np.arange(len(part.rows)), users), part.rows.counts)
        _, theirs = part.rows.positions(np.unique(users_of_keys(pairs)))
        owners = np.searchsorted(part.indptr, theirs, "right") - 1
        is_erased[theirs] |= np.isin(pair_keys(owners, part.items[theirs]), pairs)
        halves.append([part.where(np.flatnonzero(mask)) for mask in (~is_erased, is_erased)])
    rest, erased = (
        ratings.changed(events=events[0] if events else None)
        for ratings, *events in zip(*halves, strict=True)
    )
    return rest, erased


def _picked(column: Array | Unread, positions: Ints) -> Array:
    if not isinstance(column, Unread):
        return pick(column, positions)
    first, last = (int(positions.min()), int(positions.max())) if len(positions) else (0, -1)
    return column.read(first, last + 1)[positions - first]


# A question about one user then reads only their rows from a large file.
for _kind in (History, Events):
    for _name in set(_COLUMNS) & array_specs(_kind).keys():
        setattr(_kind, _name, ReadOnDemand(_name))
