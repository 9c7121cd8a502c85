"""Predictions in stars, by the user's own ids."""

from __future__ import annotations

import numbers
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tastebits.api.state import ModelState
from tastebits.arrays import Floats, Mask
from tastebits.base.contents import Contents
from tastebits.base.protocols import Query
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads, spans
from tastebits.data import readers
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.table import Table
from tastebits.data.timeline import to_seconds
from tastebits.errors import InputError
from tastebits.latent.intervals import deviations, teacher_of

_PAIRS_PER_TASK = 1 << 15


class Predicting(ModelState):
    """The methods of `Model` that predict ratings."""

    def predict(self, users: ArrayLike, items: ArrayLike, times: ArrayLike | None = None) -> Floats:
        """Predict a rating for each (user, item).

        An unknown user or item gets the biases that are known; `predict_pairs` flags them.

        Args:
            users: Their ids. One id may stand for all pairs.
            items: Their ids or whole titles, likewise.
            times: When each rating would be given, for a model of time.

        Returns:
            Ratings on the model's scale, in the order asked.

        Raises:
            InputError: The lengths differ, or this model predicts no ratings.

        Examples:
            >>> import tastebits as tb
            >>> model = tb.ItemMean().fit([("ann", "Heat", 5), ("ann", "Up", 3), ("bob", "Up", 4)])
            >>> model.predict("bob", ["Heat", "Up"]).round(1)
            array([5. , 3.5])
        """
        self._require_ratings()
        contents = (self._view(users) if isinstance(users, int | str) else self).contents
        return ratings(contents, query_of(contents, users, items, times))

    def interval(
        self, users: ArrayLike, items: ArrayLike, level: float = 0.8, *,
        times: ArrayLike | None = None,
    ) -> Table:  # fmt: skip
        """Predict ratings, each with an interval.

        Args:
            users: As for `predict`.
            items: As for `predict`.
            level: The share of ratings that the intervals hold.
            times: As for `predict`.

        Returns:
            A table of `prediction`, `low` and `high`.

        Raises:
            InputError: As for `predict`; or this model cannot tell how uncertain it is.
        """
        self._require_ratings()
        return Table(self._intervals(query_of(self.contents, users, items, times), level))

    def predict_pairs(self, pairs: readers.Readable, interval: float | None = None) -> Table:
        """Predict a rating for each row of a table of pairs.

        Args:
            pairs: A file, a frame, or anything else that `read_pairs` takes.
            interval: A level, such as 0.8, to add `low` and `high`.

        Returns:
            A table of `user`, `item`, `prediction`, `known_user`, `known_item` and any `title`.

        Raises:
            InputError: The pairs cannot be read, or this model predicts no ratings.
        """
        self._require_ratings()
        asked, contents = readers.read_pairs(pairs), self.contents
        query, catalogue = contents.query(asked), contents.catalogue
        columns = {
            "user": asked.users.values[asked.user_index],
            "item": asked.items.values[asked.item_index],
        }
        if interval is None:
            columns["prediction"] = ratings(contents, query)
        else:
            columns |= self._intervals(query, interval)
        columns |= {"known_user": query.users != UNKNOWN, "known_item": are_rated(contents, query)}
        if "title" in catalogue.table.columns:
            columns["title"] = np.where(query.items == UNKNOWN, "", catalogue.titles[query.items])
        return Table(columns)

    def _intervals(self, query: Query, level: float) -> dict[str, Floats]:
        if not isinstance(level, numbers.Real) or not 0 < level < 1:
            raise InputError(
                f"an interval's level must lie between 0 and 1, such as 0.8, not {level!r}"
            )
        contents = self.contents
        scores = _scores(contents, query)
        teacher_of(contents)  # refuses a model that has no intervals
        with announcing_compilation():
            spread = self._deferred.spread
            reach = deviations(contents, query, spread.variance)
        margins = zip(("prediction", "low", "high"), (0.0, *spread.margins(level)), strict=True)
        return {
            name: contents.scale.to_ratings(scores + np.float32(at) * reach) for name, at in margins
        }


def query_of(contents: Contents, users: Any, items: Any, times: Any) -> Query:
    if isinstance(users, Set) and isinstance(items, Set):
        raise InputError("sets have no order, so give users and items as lists")
    named, item_of_pair = Ids.encode(items)
    columns = [contents.users.find(users), contents.catalogue.locate(named)[item_of_pair]]
    columns += [] if times is None else [to_seconds(times)]
    try:
        user_index, item_index, *seconds = map(np.array, np.broadcast_arrays(*columns))
    except ValueError:
        lengths = " and ".join(f"{len(column):,}" for column in columns)
        raise InputError(f"users, items and times must be equally long, not {lengths}") from None
    return Query(user_index, item_index, seconds[0] if seconds else None, contents.history)


def ratings(contents: Contents, query: Query) -> Floats:
    return contents.scale.to_ratings(_scores(contents, query))


def _scores(contents: Contents, query: Query) -> Floats:
    predictor, blocks = contents.require_predictor(), spans(len(query), _PAIRS_PER_TASK)
    with announcing_compilation():
        if len(blocks) == 1:
            return np.asarray(predictor.score(query))
        order = np.argsort(query.users) if predictor.works_by_user else slice(None)
        ordered, scores = query[order], np.empty(len(query), np.float32)
        scores[order] = np.concatenate(
            Threads().map(lambda at: predictor.score(ordered[at]), blocks)
        )
    return scores


def are_rated(contents: Contents, query: Query) -> Mask:
    return (query.items != UNKNOWN) & (contents.catalogue.rating_counts[query.items] > 0)
