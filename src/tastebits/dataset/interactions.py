"""Ratings and events as one sequence for each user, which is how item scorers see them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.data.events import overruled
from tastebits.dataset.history import History, pair_keys
from tastebits.dataset.scale import Scale
from tastebits.linalg.rows import Rows, reorder

# A rating's weight at even steps along the scale. One or two of five stars are a dislike.
_RATING_WEIGHTS = (-1.0, -0.5, 0.55, 1.0, 1.2)
_CHUNK = 1 << 16
_FEW = 1 << 10


@dataclass(frozen=True, eq=False)
class Interactions:
    """What some users rated or met, as CSR rows. A row is oldest first if `is_ordered`.

    Attributes:
        indptr: User r has the interactions `indptr[r]:indptr[r + 1]`.
        items: The item of each; a user may have met one several times.
        scores: The rating in standard units, or NaN for an event.
        weights: How much each speaks for its item. A plain event has 1, and a dislike less than 0.
        times: Unix seconds, if they are known.
        is_ordered: Whether the order within a row means something.
    """

    indptr: Ints
    items: Ints
    scores: Floats
    weights: Floats
    times: Ints | None
    is_ordered: bool

    @classmethod
    def of(cls, history: History, scale: Scale, threads: Threads | None = None) -> Interactions:
        """Return the interactions of all users in `history`; one that is `overruled` weighs 0."""
        met = cls.as_given(history, scale, threads)
        if not history.events or met.weights.min() >= 0:
            return met
        pairs, are_ratings = np.unique(met.keys(), return_inverse=True)[1], ~np.isnan(met.scores)
        are_lost = overruled(pairs, met.weights, are_ratings, met.is_ordered)
        return replace(met, weights=np.where(are_lost, np.float32(0), met.weights))

    @classmethod
    def as_given(
        cls, history: History, scale: Scale, threads: Threads | None = None
    ) -> Interactions:
        """Return them with the weights that they came with."""
        indptr, columns = history.indptr, history.columns()
        columns["weights"] = rating_weights(history.scores, scale)
        if events := history.events:
            places = np.repeat(indptr[1:], events.rows.counts)
            theirs = events.columns() | {"scores": np.float32(np.nan)}
            columns = {name: np.insert(x, places, theirs[name]) for name, x in columns.items()}
            indptr = indptr + events.indptr
        if history.is_ordered:
            keys = [columns.get("times"), columns.pop("arrival", None)]
            columns = _in_order(Rows(indptr, columns["items"]), keys, columns, threads)
        return cls(
            indptr, times=columns.pop("times", None), is_ordered=history.is_ordered, **columns
        )

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.indptr, self.items)

    def keys(self) -> Ints:
        """Return a number for each interaction's pair of row and item."""
        return pair_keys(self.rows.row_indices(), self.items)

    def where(self, kept: Ints) -> Interactions:
        """Return only the interactions at these rising positions; every user keeps their row."""
        return self._with(np.searchsorted(kept, self.indptr), kept)

    def of_users(self, users: Ints) -> Interactions:
        """Return these rows alone, in the order given; -1 is empty."""
        return self._with(*self.rows.positions(users))

    def _with(self, indptr: Ints, at: Ints) -> Interactions:
        times = None if self.times is None else self.times[at]
        return replace(
            self, indptr=indptr, items=self.items[at], scores=self.scores[at],
            weights=self.weights[at], times=times,
        )  # fmt: skip


def rating_weights(scores: Floats, scale: Scale) -> Floats:
    """Return how much each rating speaks for its item."""
    low, high = scale.score_range
    steps = [low + (high - low) * step / 4 for step in range(len(_RATING_WEIGHTS))]
    weights = np.empty(len(scores), np.float32)
    for start in range(0, len(scores), _CHUNK):
        part = slice(start, start + _CHUNK)
        weights[part] = np.interp(scores[part], steps, _RATING_WEIGHTS)
    return weights if scale.high > scale.low else np.ones_like(weights)


def met_pairs(history: History, scale: Scale) -> History:
    """Return one row for each pair that was rated or met, scored by the sum of its weights."""
    rated = History(history.indptr, history.items, rating_weights(history.scores, scale))
    if not (events := history.events):
        return rated
    both = rated.merged(History(events.indptr, events.items, events.weights))
    firsts = np.flatnonzero(np.diff(both.keys(), prepend=-1))
    weights = both.scores
    if len(firsts) < len(both) and weights.min() < 0:  # a pair's rows may disagree
        met = Interactions.of(history, scale)
        weights = met.weights[np.argsort(met.keys())]
    return replace(both.where(firsts), scores=np.add.reduceat(weights, firsts))


def without_dislikes(history: History) -> History:
    """Return a history without the events that speak against their items, such as returns."""
    if not (events := history.events) or events.weights.min() > 0:
        return history
    return replace(history, events=events.where(np.flatnonzero(events.weights > 0)))


def _in_order(
    rows: Rows, keys: list[Ints | None], columns: dict[str, Array], threads: Threads | None
) -> dict[str, Array]:
    """Sort each row's values by the keys that there are, of which the first counts most."""
    given = [rows.row_indices(), *(key for key in keys if key is not None)]
    if len(rows.indices) < _FEW:
        few = np.lexsort(given[::-1])
        return {name: values[few] for name, values in columns.items()}
    order, threads = np.empty(len(rows.indices), np.int32), threads or Threads(1)

    def sort(chunk: slice) -> None:
        part = slice(rows.indptr[chunk.start], rows.indptr[chunk.stop])
        if part.stop > part.start:
            order[part] = part.start + _argsort([key[part] for key in given])

    threads.map(sort, rows.chunks(_CHUNK))
    return {name: reorder(values, order, threads) for name, values in columns.items()}


def _argsort(keys: list[Ints]) -> Ints:
    """Keys that fit into one integer together sort several times as fast."""
    packed, reach = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        span = int(key.max()) - int(key.min()) + 1
        if (reach := reach * span) >= 2**63:
            return np.lexsort(keys[::-1])
        packed = packed * span + (key - key.min())
    return np.argsort(packed, kind=None if len(keys) > 2 else "stable")
