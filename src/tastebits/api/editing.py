"""Making a new model from an old one: with news, without some users, or fit to share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tastebits.api import forgetting, overlay, sharing, updating
from tastebits.api.state import ModelState
from tastebits.arrays import Ints
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.protocols import with_edits
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads
from tastebits.data import readers
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Id, Ids
from tastebits.data.ratings import Ratings
from tastebits.dataset.history import pair_keys, parted
from tastebits.errors import InputError, NoRatingsError
from tastebits.latent.intervals import has_intervals
from tastebits.ranking.conditions import several

# Until the news is this share of a model's rows, it would hardly move an item.
_RECENT_SHARE = 1e-3
_MOST_RECENT_ROWS = 1000


class Editing(ModelState):
    """The methods of `Model` that add to it or take from it."""

    def update(
        self,
        ratings: readers.Readable | None = None,
        *,
        items: readers.Readable | Attributes | None = None,
        move_items: bool | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Self:
        """Return this model with new ratings, events, users and items.

        A changed rating replaces the old one, unless it is dated earlier. A bare date covers its
        day, and a row without a time happens now. `notes` counts the rows that were not applied.

        Args:
            ratings: `Ratings`, or anything that `read_ratings` takes, on this model's scale.
            items: A table of new or changed items. It needs no ratings beside it.
            move_items: Whether the items learn from the news too. By default, a few rows about
                known items move only their own users, at once, and the items catch up when such
                rows reach a thousandth of the model's.
            threads: How many to use; by default, one for each core.
            progress: Whether to show bars; by default, only on a terminal.

        Returns:
            The new model.

        Raises:
            InputError: The news cannot be read or is off the scale, or the model keeps no ratings.

        Examples:
            >>> import tastebits as tb
            >>> model = tb.Baseline().fit([("ann", "Heat", 5), ("bob", "Up", 1)])
            >>> model.update([("cy", "Up", 2)])
            <Model baseline: 3 users, 2 items>
        """
        updating.require_ratings_kept(self._base)
        with announcing_compilation(progress):
            given, table = self._read_news(ratings, items)
            table = table if table and updating.tells_more(table, self._base) else None
            news, scale = updating.as_news(self._base, given) if given else (None, self._base.scale)
            notes = updating.surprises_in_words(self._base, given) if given else []
            is_plain = news and not table and scale is self._base.scale and self._knows_items(news)
            if (
                news
                and is_plain
                and not move_items
                and (quick := self._users_moved(news, move_items))
            ):
                return replace(quick, notes=(*notes, *quick.notes))
            if move_items is False:
                raise InputError("this news needs `move_items=True`, or this model does")
            run, now = Run(progress, notes=notes), replace(self.contents, scale=scale)
            with Threads(threads) as pool:
                contents = updating.all_updated(
                    self.recipe, self._base, now, news, table, pool, run
                )
        return self.of(self.recipe, contents, run, threads)

    def for_user(
        self, user: Id, ratings: readers.Readable | None = None, *, without: Id | Iterable[Id] = ()
    ) -> Self:
        """Return a model of one user alone, with their fresh events. No other user or item moves.

        Its cost does not grow with the model, so a service can call it for each event.

        Args:
            user: Their id, which may be new.
            ratings: Their news, as for `update`. Rows about unknown items are left out.
            without: Items whose ratings and events, in this model, they have erased. They are then
                made afresh from the rest, and keep what they set by hand.

        Returns:
            A model that answers for this user as `update(..., move_items=False)` would.

        Raises:
            InputError: The news is another user's or cannot be read, or the model has no history.
        """
        self._base.require_history()
        own = overlay.users_as_they_are(self._base, self._recent, Ids.listed([user]))
        notes: list[str] = []
        with announcing_compilation():
            erased = own.catalogue.ids.find(several(without))
            if len(erased):
                own = _afresh(own, erased[erased != UNKNOWN])
            if ratings is not None:
                news, _ = updating.as_news(own, self._read_ratings(ratings))
                if (own.users.locate(news.users) == UNKNOWN).any():
                    raise InputError(f"these rows are not all by user {user}")
                is_known = own.catalogue.ids.locate(news.items) != UNKNOWN
                if is_known.any():
                    news = news if is_known.all() else news.take(is_known[news.item_index])
                    own, _ = updating.users_updated(self.recipe, own, news, notes)
            if not own.history.size:
                own = _afresh(own, erased[:0])
        return replace(self._holding(own), notes=tuple(notes))

    def reading_options(self) -> dict[str, Any]:
        """Return the options under which `read_ratings` reads news as this model's own was read."""
        scale, options = self._base.scale, self._base.event_options
        return options | ({"scale": (scale.low, scale.high)} if self._base.has_stars else {})

    def forget(self, user: Id | Iterable[Id], items: Id | Iterable[Id] | None = None) -> Self:
        """Return this model without some users, or without what they did to some items.

        Items that few others have met are made afresh without them, and `refit` removes the rest.
        The model keeps a salted hash of each id, so that `like=` cannot bring the rows back.

        Args:
            user: One user's id, or several.
            items: Erase only their ratings and events of these, by id or title.

        Returns:
            The new model.

        Raises:
            InputError: A user was never known or has not met an item, or nothing would be left.
        """
        contents = self._settled.contents
        named = several(user)
        found = contents.users.find(named)
        for at in np.flatnonzero(found == UNKNOWN):  # a list of erasures may be applied again
            if not (contents.erasures and contents.erasures.has_user(named[at])):
                contents.require_user(named[at])
        users = np.unique(found[found != UNKNOWN]).astype(np.int64)
        pairs: Ints = users[:0]
        if items is not None:
            users, pairs = users[:0], self._pairs_met(users, several(items))
        return self._forgetting(users, pairs) if len(users) or len(pairs) else self

    def shareable(self) -> Self:
        """Return a model that is fit to publish, and still serves `for_new_user`.

        It has no user and no history, and nothing that was learned about an item, or a pair of
        items, from fewer than ten users. Its `notes` say how much that left out.
        """
        whole = self._settled.listable
        with Threads() as threads, announcing_compilation():
            spread = self._settled._deferred.spread if has_intervals(whole) else None
            shared = sharing.without_private(replace(whole, spread=spread), threads)
        notes = sharing.left_out_in_words(whole, shared)
        return replace(self.of(self.recipe, shared), notes=notes)

    def having_folded(self, store_id: str, position: int) -> Self:
        """Return this model marked as holding the log of the store `store_id` up to `position`."""
        return replace(self._with(store_id=store_id, store_position=position), notes=self.notes)

    @cached_property
    def _settled(self) -> Self:
        """Return this model with its items caught up, so that they rest on all their users."""
        if self.contents.pending is None:
            return self
        with Threads() as threads, announcing_compilation():
            caught_up = updating.all_updated(
                self.recipe, self._base, self.contents, None, None, threads, Run()
            )
        return self.of(self.recipe, caught_up)

    def _forgetting(self, users: Ints, pairs: Ints) -> Self:
        run = Run()
        with Threads() as threads, announcing_compilation():
            left = forgetting.forgotten(
                self.recipe, self._settled.contents, users, pairs, threads, run
            )
        return self.of(self.recipe, left, run)

    def _pairs_met(self, users: Ints, items: list[Id]) -> Ints:
        contents = self.contents
        contents.require_history()
        chosen = np.unique([contents.catalogue.require(item) for item in items]).astype(np.int64)
        for user in users:
            met = contents.list_query(np.array([user])).interactions.items
            for item in np.setdiff1d(chosen, met):
                title = contents.catalogue.titles[item]
                raise InputError(f"user {contents.users[user]} has no rating of {title}")
        return pair_keys(np.repeat(users, len(chosen)), np.tile(chosen, len(users)))

    def _read_news(self, ratings: Any, items: Any) -> tuple[Ratings | None, Attributes | None]:
        if ratings is None and items is None:
            raise InputError("an update needs ratings, items, or both")
        table = (
            items if items is None or isinstance(items, Attributes) else readers.read_items(items)
        )
        try:
            news = None if ratings is None else self._read_ratings(ratings)
        except NoRatingsError:
            if table is None:
                raise
            news = None
        if news is None or table is None:
            return news, table or (news.item_table if news else None)
        return replace(news, item_table=table), table

    def _read_ratings(self, ratings: Any) -> Ratings:
        if isinstance(ratings, Ratings):
            return ratings
        return readers.read_ratings(ratings, **self.reading_options())

    def _knows_items(self, news: Ratings) -> bool:
        catalogue = self._base.catalogue
        found = catalogue.ids.locate(news.items)
        return bool((found != UNKNOWN).all() and catalogue.counts[found].all())

    def _users_moved(self, news: Ratings, move_items: bool | None) -> Self | None:
        """Return this model with the news laid over it, unless the items are due to move."""
        rows, base, recent = self._recent_rows + len(news), self._base, self._recent
        most = min(_RECENT_SHARE * base.history.size, _MOST_RECENT_ROWS)
        if move_items is None and rows + (0 if base.pending is None else len(base.pending)) > most:
            return None
        own, notes = overlay.users_as_they_are(base, recent, news.users), list[str]()
        own, has_moved = updating.users_updated(self.recipe, own, news, notes)
        if not has_moved:
            return None
        recent = own if recent is None else overlay.with_users_of(recent, own)
        return replace(self, notes=tuple(notes), _recent=recent, _recent_rows=rows)


def _afresh(own: Contents, erased_items: Ints) -> Contents:
    """Return one user, folded in from their rows but for those of some items."""
    pairs = pair_keys(np.zeros_like(erased_items), erased_items)
    rest, _ = parted(own.history, erased_items[:0], pairs)
    folded = (
        own.learned.fold_in(rest, Threads(1))
        or own.of_users(np.array([UNKNOWN]), own.user_values).learned
    )
    scorer = own.scorer and own.scorer.fold_in(rest, Threads(1))
    learned = with_edits(folded, own.learned, np.zeros(1, np.int64))
    return replace(own, history=rest, learned=learned, scorer=scorer)
