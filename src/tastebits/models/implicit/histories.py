"""How a history is weighed: repeats are damped, dislikes give no pull, and old events fade."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tastebits.arrays import Floats, Ints, Mask
from tastebits.dataset.history import items_of_keys, users_of_keys
from tastebits.dataset.interactions import Interactions
from tastebits.linalg.rows import Rows

LATEST, RECENT, FADING, WHOLE, DISLIKED = VIEWS = range(5)
"""The ways to weigh a history. Without an order, the first three favour rare or loved items."""

TRAITS = 7

_FADES = np.array([[0.5], [2.5], [15.0]], np.float32)  # events, over which a weight falls to 1/e
_FAINT = 0.02
_MOST_ITEMS = 600  # of a longer history, only an even sample of so many pulls
_MOST_LATEST = 128  # or, with an order, the latest
_SESSION = 3600


@dataclass(frozen=True)
class Pairs:
    """Each user's distinct items, and which of them each interaction is with."""

    rows: Rows
    of_interactions: Ints | None
    weights: Floats
    """For each interaction. k repeats count as the root of k."""

    @classmethod
    def of(cls, met: Interactions) -> Pairs:
        if not np.isnan(met.scores).any():  # only events repeat
            return cls(met.rows, None, met.weights)
        keys = met.keys()
        distinct, pairs, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        if len(distinct) == len(keys):
            return cls(met.rows, None, met.weights)
        weights = met.weights / np.sqrt(repeats, dtype=np.float32)[pairs]
        indptr = np.searchsorted(users_of_keys(distinct), np.arange(len(met.indptr)))
        return cls(Rows(indptr, items_of_keys(distinct).astype(np.int32)), pairs, weights)

    def sums(self, values: Floats) -> Floats:
        """Add up a value for each interaction into one for each pair."""
        if self.of_interactions is None:
            return values
        return np.bincount(self.of_interactions, values).astype(np.float32)


def liked_pairs(met: Interactions) -> tuple[Rows, Floats]:
    """Return each user's distinct items with their weights; a disliked one has none."""
    pairs = Pairs.of(met)
    return pairs.rows, np.maximum(pairs.sums(pairs.weights), 0)


def weigh(met: Interactions, rarities: Floats, by_order: bool) -> tuple[Rows, Floats]:
    """Return each user's distinct items, with a weight in each of the `VIEWS`.

    `rarities` has a row for each item, with its factor in each view. A view adds up to one.
    """
    pairs, counts, ages = Pairs.of(met), met.rows.counts, _ages(met)
    weights = pairs.weights * _are_counted(met, ages, by_order)
    views = np.multiply(rarities.take(met.items, 0).T, weights, order="C")
    views[DISLIKED] *= -1
    np.maximum(views, 0, out=views)
    if not by_order:
        views[FADING] *= np.minimum(weights, 1.2) ** 4
    elif met.is_ordered:
        fades = np.exp(ages / -_FADES)
        views[:WHOLE] *= fades * (fades > _FAINT)
    counts = counts[counts > 0]
    totals = np.add.reduceat(views, np.cumsum(counts) - counts, 1)
    totals[DISLIKED] += totals[WHOLE]
    views /= np.repeat(totals + np.float32(1e-20), counts, 1)
    if pairs.of_interactions is not None:
        views = np.array([pairs.sums(view) for view in views])
    return pairs.rows, np.ascontiguousarray(views.T)


def pulling_pairs(met: Interactions, by_order: bool) -> tuple[Rows, Floats, Mask]:
    """Return the `liked_pairs`, and mark those to which `weigh` gives a pull."""
    pairs = Pairs.of(met)
    pulls = pairs.sums(np.maximum(pairs.weights, 0) * _are_counted(met, _ages(met), by_order))
    return pairs.rows, np.maximum(pairs.sums(pairs.weights), 0), pulls > 0


def _ages(met: Interactions) -> Floats:
    """Return how many of its user's interactions come after each."""
    return (met.indptr[1:].repeat(met.rows.counts) - np.arange(1, len(met) + 1)).astype(np.float32)


def _are_counted(met: Interactions, ages: Floats, by_order: bool) -> Mask | bool:
    if by_order and met.is_ordered:
        return ages < _MOST_LATEST
    counts = met.rows.counts
    if counts.max(initial=0) <= _MOST_ITEMS:
        return True
    return ages % np.maximum(counts / _MOST_ITEMS, 1).repeat(counts) < 1


def traits(met: Interactions, now: int | None) -> Floats:
    """Return a row of `TRAITS` for each user: how busy, how pleased, and how lately; or NaN."""
    owners, counts = met.rows.row_indices(), met.rows.counts
    found = np.full((TRAITS, len(counts)), np.nan, np.float32)
    found[0] = np.log1p(counts)
    found[1] = (np.bincount(owners, np.minimum(met.weights, 1.2), len(counts)) + 1) / (counts + 1)
    if met.times is not None and now is not None and len(met):
        lasts = met.indptr[1:] - 1
        earlier = np.maximum(lasts - np.array([[2], [10], [len(met)]]), met.indptr[:-1])
        latest = met.times[lasts]
        spans = latest - met.times.take(earlier, mode="clip")
        found[2] = np.log(np.maximum(now - latest, 0) + _SESSION)
        found[3:6] = np.log(np.maximum(spans, 0) + 60)
        found[6] = np.log1p(np.bincount(owners, met.times > latest[owners] - _SESSION, len(counts)))
    return found.T
