"""A model's users as the log has left them, with the items held fixed.

An entry was checked against the model that was then being served. One that does not fit this
model, such as an edit of a bit that it lacks, is passed over, and stays in the log.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress, groupby
from typing import Any

import numpy as np

from tastebits.api import overlay, updating
from tastebits.api.model import Model
from tastebits.arrays import Ints, Mask
from tastebits.base.contents import Contents
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.ratings import Ratings
from tastebits.data.readers import read_items
from tastebits.dataset.catalogue import Catalogue
from tastebits.errors import InputError
from tastebits.eventlog.backlog import Backlog
from tastebits.eventlog.edits import edited
from tastebits.eventlog.entries import (
    EDITS,
    ERASED_ITEM,
    ERASED_USER,
    EVENT,
    Entry,
    fingerprint,
)


def one_user(model: Model, user: str, own: Sequence[Entry], backlog: Backlog) -> Model:
    """Return a model of one user alone, after these entries of theirs."""
    if own[0].kind == ERASED_USER:
        # A model of any other id alone knows nothing of this user.
        model, own = model.for_user(f"not {user}"), own[1:]
        if not own:
            return model
    events = [entry for entry in own if entry.kind == EVENT]
    news, without = as_ratings(model, events), erased_items(model, user, own, backlog)
    early, late = edits_around_events(own)
    if early:
        model, without = edited(model.for_user(user, without=without), early), []
    return edited(model.for_user(user, news, without=without), late)


def several_users(model: Model, events: Sequence[Entry]) -> Model | None:
    """Return a model of these events' users alone, each as `one_user` makes them, but sooner.

    It lacks a user of whose events it can take none.
    """
    contents, ratings = model.listable, as_ratings(model, events)
    if ratings and (are_unknown := contents.catalogue.ids.locate(ratings.items) == UNKNOWN).any():
        ratings = None if are_unknown.all() else ratings.take(~are_unknown[ratings.item_index])
    if not ratings:
        return None
    before = overlay.users_as_they_are(contents, None, ratings.users)
    news, _ = updating.as_news(before, ratings)
    return model.of(model.recipe, updating.users_updated(model.recipe, before, news, [])[0])


def are_events(own: Sequence[Entry]) -> bool:
    return all(entry.kind == EVENT for entry in own)


def all_users(model: Model, backlog: Backlog) -> tuple[Model, Backlog]:
    """Return a model in which each user is as `one_user` makes them, and what it cannot hold.

    That is the events of items that it does not know, which wait for those items or for a fold.
    """
    contents, is_erased = model.listable, are_erased(model, backlog)
    if is_erased.any():
        staying = np.flatnonzero(~is_erased)
        contents = contents.of_users(staying, contents.users.picked(staying).values)
    (events, others), waiting = backlog.parted(), Backlog(backlog.store_id)
    named = [(own[-1].user, own) for own in others]
    views = [one_user(model, user, own, backlog).listable for user, own in named if user]
    every = events + [entry for own in others for entry in own if entry.kind == EVENT]
    items = list({entry.item for entry in every})
    is_unknown = contents.catalogue.ids.find(items) == UNKNOWN
    if unknown := set(compress(items, is_unknown)):
        waiting.add([entry for entry in every if entry.item in unknown])
        waiting.size = 0  # or they would count towards laying the backlog in again
    if several := several_users(model, events):
        views.append(several.listable)
    return with_users(model, contents, views), waiting


def with_users(model: Model, contents: Contents, views: list[Contents]) -> Model:
    """Return a model of `contents`, with the users of `views` in their places or appended."""
    while len(views) > 1:  # in pairs, so that nobody is copied again for each later user
        pairs = zip(views[::2], views[1::2], strict=False)
        views = [overlay.with_users_of(*pair) for pair in pairs] + views[len(views) // 2 * 2 :]
    return model.of(model.recipe, overlay.with_users_of(contents, views[0]) if views else contents)


def with_items(model: Model, entries: Sequence[Entry]) -> Model:
    """Return a model with the item tables of these entries."""
    catalogue, news = model.contents.catalogue, None
    tables = (json.loads(entry.detail or "[]") for entry in entries)
    with suppress(InputError):
        for _, alike in groupby(tables, _column_names):  # the names decide what each column is
            table = read_item_rows(catalogue, [row for rows in alike for row in rows])
            news = news.updated(table, news.ids.appended(table.ids)) if news else table
        return model.update(items=news, progress=False) if news else model
    for entry in entries if len(entries) > 1 else ():  # one that does not fit spoils no other
        model = with_items(model, [entry])
    return model


def read_item_rows(catalogue: Catalogue, rows: Sequence[dict[str, Any]]) -> Attributes:
    """Return rows as a table that fits a model's. Of two for one item, the later cells count."""
    by_item: dict[str, dict[str, Any]] = {}
    for row in rows:
        by_item[row["item"]] = by_item.get(row["item"], {}) | row
    columns = {name: [row.get(name) for row in by_item.values()] for name in _column_names(rows)}
    table = read_items(columns, id_name="item")
    catalogue.table.updated(table, catalogue.ids.appended(table.ids))
    return table


def _column_names(rows: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def edits_around_events(own: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Return a user's edits before their last event, which that has to heed, and those after it."""
    edits = [entry for entry in own if entry.kind in EDITS]
    last = max((entry.position for entry in own if entry.kind == EVENT), default=0) if edits else 0
    return [x for x in edits if x.position < last], [x for x in edits if x.position > last]


def are_erased(model: Model, backlog: Backlog) -> Mask:
    """Mark the users of a model whom the log erases."""
    users = model.contents.users
    keys = {key for key, own in backlog.by_user.items() if own[0].kind == ERASED_USER}
    if not keys:
        return np.zeros(len(users), bool)
    return np.array([fingerprint(backlog.store_id, id) in keys for id in users.as_text()], bool)


def erased_items(model: Model, user: str, own: Sequence[Entry], backlog: Backlog) -> list[str]:
    """Return the items that a user has met in this model, and has erased since."""
    if not any(entry.kind == ERASED_ITEM for entry in own):
        return []
    contents = model.contents
    met = np.unique(contents.list_query(contents.one_user(user)).interactions.items)
    items = list(map(str, contents.catalogue.id_values[met].tolist()))
    erased = backlog.are_erased(user, items, own)
    return [item for item, is_erased in zip(items, erased, strict=True) if is_erased]


def as_ratings(model: Model, events: Sequence[Entry]) -> Ratings | None:
    """Return events, each user's in the order of the log, but for ratings off the model's scale."""
    if not events:
        return None
    (users, user_index) = _encoded([entry.user for entry in events])
    (items, item_index) = _encoded([entry.item for entry in events])
    values = np.array([entry.rating for entry in events], np.float32)
    is_event, scale = np.isnan(values), model.contents.scale
    weights = [1.0 if entry.weight is None else entry.weight for entry in events]
    ratings = Ratings(
        users=users,
        items=items,
        user_index=user_index,
        item_index=item_index,
        times=np.array([entry.time for entry in events], np.int64),
        values=values,
        weights=np.array(weights, np.float32) if is_event.any() else None,
        # A model that has none of the log may have had the same events from a database.
        reading={"are_new": bool(model.contents.store_id)},
    )
    if model.contents.has_stars and (is_off := scale.are_outside(values) & ~is_event).any():
        return None if is_off.all() else ratings.take(~is_off)
    return ratings


def _encoded(ids: list[Any]) -> tuple[Ids, Ints]:
    """Do as `Ids.encode` does, but look at each distinct id only once."""
    places = {text: place for place, text in enumerate(dict.fromkeys(ids))}
    distinct, indices = Ids.encode(list(places))
    return distinct, indices[list(map(places.__getitem__, ids))]
