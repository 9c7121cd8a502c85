"""All that a fitted model is, apart from its recipe."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebits.arrays import Array, Ints
from tastebits.base.protocols import (
    ItemScorer,
    Learned,
    ListQuery,
    Profiles,
    Query,
    RatingPredictor,
)
from tastebits.base.spread import Spread
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Id, Ids
from tastebits.data.pairs import Pairs
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.erasures import Erasures
from tastebits.dataset.history import History
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.scale import Scale
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.storage.reindex import reindex
from tastebits.storage.stored import Stored, array, part

GUEST = "you"


@dataclass(frozen=True, eq=False)
class Contents(Stored, kind="model"):
    """A model's users, items and fitted numbers.

    Attributes:
        learned: What the recipe's `learn` returned.
        scorer: Makes the default lists, where `learned` does not. It may not be trained yet.
        spread: For intervals. It is stored only where there is no history to find it from.
        keeps_history: False for a model that was fitted in shards, whose `history` is blank.
        reading: The `event_options` as JSON, by which new events are weighed as the old ones were.
        pending: The `keys` of pairs that have moved their users, and not yet their items.
        store_id: The event store whose log has been folded in, up to `store_position`.
    """

    user_values: Array = array("users", dtype=None)
    catalogue: Catalogue = part()
    scale: Scale = part()
    learned: Learned = part()
    history: History = part()
    scorer: ItemScorer | None = None
    spread: Spread | None = None
    erasures: Erasures | None = None
    keeps_history: bool = True
    reading: str = "{}"
    store_id: str = ""
    store_position: int = 0
    pending: Ints | None = array("pending", dtype=np.int64, optional=True)

    @classmethod
    def of(cls, data: TrainingSet, learned: Learned) -> Contents:
        return cls(data.user_table.ids.values, data.catalogue, data.scale, learned, data.history)

    def is_sound(self) -> bool:
        can_list = self.history.size or self.scorer or isinstance(self.learned, ItemScorer)
        is_model = isinstance(self.learned, RatingPredictor | ItemScorer)
        has_options = isinstance(self.event_options, dict)
        return self.users.are_distinct() and bool(can_list) and is_model and has_options

    @cached_property
    def users(self) -> Ids:
        return Ids(self.user_values)

    @property
    def predictor(self) -> RatingPredictor | None:
        """Return what predicts this model's ratings; a model of lists alone has none."""
        return self.learned if isinstance(self.learned, RatingPredictor) else None

    @property
    def list_scorer(self) -> ItemScorer:
        """Return what makes the default lists. `Model.listable` sees to it that there is one."""
        scorer = self.scorer or self.learned
        assert isinstance(scorer, ItemScorer)
        return scorer

    @property
    def has_stars(self) -> bool:
        """Tell whether this model has a scale, or takes a rating for no more than a click."""
        return self.predictor is not None or self.scale.high > self.scale.low

    @property
    def has_edits(self) -> bool:
        """Tell whether anything was set or named by hand."""
        return isinstance(self.learned, Profiles) and self.learned.has_edits()

    @property
    def event_options(self) -> dict[str, Any]:
        """Return the `Ratings.event_options` of the rows that this model was fitted on."""
        return json.loads(self.reading)

    def require_predictor(self, name: str = "this model") -> RatingPredictor:
        if self.predictor is None:
            raise InputError(
                f"{name} predicts no ratings; it has recommend, similar and evaluate_lists"
            )
        return self.predictor

    def require_history(self) -> None:
        if not self.keeps_history:
            raise InputError(
                "this model was fitted in shards, and does not know what its users have seen; "
                "give their ratings, as for a newcomer, or as Parquet parts for everyone's lists"
            )

    def require_user(self, user: Id) -> int:
        index = self.users.index(user)
        if index == UNKNOWN:
            raise InputError(f"this model has no user {user!r}")
        return index

    def one_user(self, user: Id) -> Ints:
        """Return a user's index, or -1, as the users of a query."""
        return np.array([self.users.index(user)], np.int32)

    def query(self, pairs: Pairs) -> Query:
        users = self.users.locate(pairs.users)[pairs.user_index]
        items = self.catalogue.locate(pairs.items)[pairs.item_index]
        return Query(users, items, pairs.times, self.history)

    def list_query(self, users: Ints, heeds_model: bool = True) -> ListQuery:
        """Return the query for these users' lists, which may go by their histories alone."""
        interactions = Interactions.of(self.history.of_users(users), self.scale)
        heeded = self.learned if heeds_model and self.scorer else None
        return ListQuery(
            users, interactions, self.history, self.catalogue, self.scale,
            heeded if isinstance(heeded, RatingPredictor) else None,
            heeded if isinstance(heeded, ItemScorer) else None,
        )  # fmt: skip

    def training_set(self, threads: Threads) -> TrainingSet:
        users = Attributes(self.users, {})
        return TrainingSet(self.history, self.scale, users, self.catalogue.table, threads)

    def of_users(self, users: Ints, ids: Array | None = None) -> Contents:
        """Return the item side with only these users; -1 is a blank one, who needs `ids`."""
        return replace(
            self,
            user_values=self.user_values[users] if ids is None else ids,
            learned=reindex(self.learned, "users", users),
            scorer=reindex(self.scorer, "users", users),
            history=self.history.of_users(users),
        )

    def for_newcomers(
        self, ids: Array, history: History, threads: Threads, name: str = "this model"
    ) -> Contents:
        """Return the item side with other users, who are folded in from their history."""
        learned = self.learned.fold_in(history, threads)
        scorer = self.scorer and self.scorer.fold_in(history, threads)
        if learned is None or (self.scorer and scorer is None):
            raise InputError(
                f"{name} cannot serve a new user; bits and every other model can, "
                "but for the three averages and a blend with one of them"
            )
        return replace(
            self, user_values=ids, history=history, learned=learned, scorer=scorer,
            keeps_history=True,
        )  # fmt: skip
