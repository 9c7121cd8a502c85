"""What a recipe learns: a rating predictor, an item scorer, or a record that is both.

What a model can do follows from which of these its parts are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.compute.threads import Threads
from tastebits.data.ids import Ids
from tastebits.data.pairs import Pairs
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.history import History
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.scale import Scale
from tastebits.dataset.support import Shareable
from tastebits.errors import InputError
from tastebits.storage.reindex import has_axis


@dataclass(frozen=True)
class Query:
    """Pairs for a `RatingPredictor` to score.

    Attributes:
        users: Each pair's user, by index; -1 is one whom the model has never met.
        items: Each pair's item, likewise.
        times: Each pair's time in Unix seconds, or None for no particular time.
        history: All users' ratings. `history.of_users(users)` picks some.
    """

    users: Ints
    items: Ints
    times: Ints | None
    history: History

    @classmethod
    def of(cls, pairs: Pairs, users: Ids, items: Ids, history: History) -> Query:
        """Return `pairs` by the indices of a model that has these users and items."""
        user_index = users.locate(pairs.users)[pairs.user_index]
        return cls(user_index, items.locate(pairs.items)[pairs.item_index], pairs.times, history)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | Array) -> Query:
        times = None if self.times is None else self.times[rows]
        return replace(self, users=self.users[rows], items=self.items[rows], times=times)


@dataclass(frozen=True)
class ListQuery:
    """Users for an `ItemScorer` to make lists for.

    Attributes:
        users: Their indices; -1 is one whom the model has never met.
        interactions: What they rated or met: a row for each of `users`.
        history: All users' ratings and events, by the model's indices.
        catalogue: The items.
        scale: Maps scores to stars.
        predictor: The model's rating predictor, if the list should heed it.
        profile: The model's own scorer, if the list should heed it and this is another.
    """

    users: Ints
    interactions: Interactions
    history: History
    catalogue: Catalogue
    scale: Scale
    predictor: RatingPredictor | None = None
    profile: ItemScorer | None = None

    def of_users(self, rows: Ints) -> ListQuery:
        """Return the query for the users in these rows."""
        return replace(self, users=self.users[rows], interactions=self.interactions.of_users(rows))


class Contribution(NamedTuple):
    """One part of a score.

    Attributes:
        label: What the part is, in words.
        score: Its size; for a rating, in standard units.
        bit: The bit that it is owed to, if any.
        item: The user's own item that it is owed to, if any.
        interest: The interest that it is owed to, if any.
    """

    label: str
    score: float
    bit: int | None = None
    item: int | None = None
    interest: int | None = None


class Learned(Shareable):
    """What both protocols have. It is a frozen dataclass, whose arrays are declared by `array`."""

    def fold_in(self, history: History, threads: Threads) -> Self | None:
        """Return this record for other users, who have this history; None if it cannot."""
        return None if has_axis(self, "users") else self

    def item_vectors(self) -> Floats | None:
        """Return each item's place in a space where near means alike, if this model has one."""
        return None

    def similarities(self, item: int) -> Floats | None:
        """Return how like this item each one is, up to 1; by default, their vectors' cosines."""
        if (vectors := self.item_vectors()) is None:
            return None
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        return vectors @ vectors[item] / (lengths * lengths[item] + 1e-12)

    def parameter_count(self) -> int:
        """Return how many fitted numbers enter its answers."""
        return self.fitted_numbers()

    def bytes_per_user(self, history: History) -> float:
        """Return the bytes that its answers need of each user, on average."""
        needed = self.bytes_along("users") or 4 * history.size
        return needed / max(history.user_count, 1)


class RatingPredictor(Learned):
    """Predicts ratings. A subclass supplies `score`; all else has a plain default.

    Scores are in standard units, where 0 is the mean rating and 1 a deviation, and are not clipped.
    """

    @property
    def works_by_user(self) -> bool:
        """Tell whether it pays to score a user's pairs together, as where history is read."""
        return True

    def score(self, query: Query) -> Floats:
        """Return a score for each pair of `query`, in which an index may be -1."""
        raise NotImplementedError

    def contributions(self, query: Query) -> list[Contribution]:
        """Return, for a single pair, the parts that add up to its score."""
        stranger = replace(query, users=np.full(1, -1, np.int32))
        own, anyone = (float(self.score(pair)[0]) for pair in (query, stranger))
        return [Contribution("item, for anyone", anyone), Contribution("this user", own - anyone)]

    def score_all(self, users: Ints, item_count: int, history: History) -> Floats:
        """Return a row for each user, with their score for every item at no particular time."""
        items = np.tile(np.arange(item_count, dtype=np.int32), (len(users), 1))
        return self.score_rows(users, items, history)

    def score_rows(self, users: Ints, items: Ints, history: History) -> Floats:
        """Return the scores of a row of known `items` for each user, at no particular time."""
        query = Query(np.repeat(users, items.shape[1]), items.ravel(), None, history)
        return self.score(query).reshape(items.shape)


class ItemScorer(Learned):
    """Ranks items for a history. A subclass supplies `score_items`, or a quicker `top_items`."""

    def score_items(self, query: ListQuery) -> Floats:
        """Return a row for each user of `query`, with a score for every item. Higher is better."""
        raise NotImplementedError

    def score_chosen(self, query: ListQuery, items: Ints) -> Floats:
        """Return the scores of a row of `items` for each user."""
        return np.take_along_axis(np.asarray(self.score_items(query)), items, 1)

    def top_items(
        self, query: ListQuery, allowed: Mask, n: int, skips_seen: bool
    ) -> tuple[Ints, Floats]:
        """Return each user's `n` best allowed items, and their falling scores; -1 fills a row.

        A row is full whenever enough items are allowed, and a longer one starts with the shorter.
        An unknown user gets the popular items.
        """
        scores = np.asarray(self.score_items(query))
        if scores.shape != (len(query.users), len(allowed)) or np.isnan(scores).any():
            raise InputError("score_items must return a number for each user and each item")
        if (are_unknown := query.users < 0).any():
            scores = np.where(are_unknown[:, None], query.catalogue.counts, scores)
        return best_items(scores, query.interactions, allowed, n, skips_seen)

    def causes(self, query: ListQuery, items: Ints) -> Ints:
        """Return, for each of a user's `items`, two items of theirs that gave it most, or -1."""
        return np.full((*items.shape, 2), -1, np.int32)

    def contributions_to_rank(self, query: ListQuery, item: int) -> list[Contribution]:
        """Return, for a single user, what puts an item where it is in their list."""
        return [Contribution("list score", float(self.score_items(query)[0, item]))]


class Profiles(Learned):
    """A record whose users are readable bits, which they may set by hand."""

    def edited_users(self) -> Ints:
        """Return the users who have set something by hand."""
        raise NotImplementedError

    def has_edits(self) -> bool:
        """Tell whether a fresh fit would lose something that was set or named by hand."""
        return len(self.edited_users()) > 0

    def with_edits_of(self, other: Self, users: Ints) -> Self:
        """Return this record, whose users are `users` of `other` (or -1), with their edits."""
        raise NotImplementedError

    def steered(self, scorer: ItemScorer) -> ItemScorer:
        """Return a scorer that ranks as this one does, but obeys what its users set by hand."""
        return scorer

    def reasons(self, query: ListQuery, items: Ints) -> tuple[Array, Ints | None]:
        """Return, for each of a user's `items`, the taste that it suits in words, or "".

        A model with interests also returns the number of each, or -1.
        """
        raise NotImplementedError


def best_items(
    scores: Array, seen: Interactions, allowed: Mask, n: int, skips_seen: bool
) -> tuple[Ints, Floats]:
    """Return what `ItemScorer.top_items` does, given a row of scores for each user or for all."""
    users = len(seen.indptr) - 1
    keys = np.full((users, kernels.lanes.padded(len(allowed))), -np.inf, np.float32)
    np.copyto(keys[:, : len(allowed)], scores, "unsafe", allowed)
    best, best_keys = np.empty((users, n), np.int32), np.empty((users, n), np.float32)
    kernels.ranking.best_by_key(seen.indptr * skips_seen, seen.items, keys, best, best_keys)
    return best, best_keys


def with_edits(new: Learned, old: Learned, users: Ints) -> Learned:
    """Return `new`, whose users are `users` of `old`, with whatever they had set by hand."""
    if isinstance(new, Profiles) and isinstance(old, Profiles):
        return new.with_edits_of(old, users)
    return new
