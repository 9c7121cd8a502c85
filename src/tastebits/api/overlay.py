"""Laying a few users, as they now are, over a model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tastebits.arrays import Ints, known
from tastebits.base.contents import Contents
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.dataset.history import History, items_of_keys, pair_keys, users_of_keys
from tastebits.dataset.interactions import met_pairs, without_dislikes
from tastebits.storage.reindex import join_users


def with_users_of(base: Contents, recent: Contents) -> Contents:
    """Return `base` with the users of `recent` in their old places, or appended."""
    ids = base.users.appended(recent.users)
    sources = np.arange(len(ids))
    sources[ids.locate(recent.users)] = len(base.users) + np.arange(len(recent.users))
    return _joined(base, recent).of_users(sources, ids.values)


def laid_over(base: Contents, recent: Contents) -> Contents:
    """Return what `with_users_of` does, with the items' counts and what is pending up to date."""
    catalogue, old = base.catalogue, base.history.of_users(base.users.locate(recent.users))

    def gained(before: History, after: History) -> Ints:
        count = len(catalogue)
        return np.bincount(after.items, minlength=count) - np.bincount(
            before.items, minlength=count
        )

    met = (met_pairs(without_dislikes(history), base.scale) for history in (old, recent.history))
    counted = catalogue.changed(
        counts=catalogue.counts + gained(*met),
        rating_counts=catalogue.rating_counts + gained(old, recent.history),
    )
    joined = with_users_of(base, recent)
    keys = _changed_pairs(old, recent.history)
    keys = pair_keys(joined.users.locate(recent.users)[users_of_keys(keys)], items_of_keys(keys))
    pending = keys if base.pending is None else np.union1d(base.pending, keys)
    return replace(joined, catalogue=counted, pending=pending if len(pending) else None)


def _changed_pairs(old: History, new: History) -> Ints:
    """Return the keys of the pairs that have a new or another rating, or their first event."""
    keys, places = new.keys(), old.find(new.keys())
    rated = keys[(places == UNKNOWN) | (known(old.scores, places) != new.scores)]
    if new.events is None:
        return rated
    had = np.concatenate([part.keys() for part in old.parts])
    return np.union1d(rated, np.setdiff1d(new.events.keys(), had))


def users_as_they_are(base: Contents, recent: Contents | None, users: Ids) -> Contents:
    """Return these users alone, each from `recent` if they are there; a new one is blank."""
    own = base.of_users(base.users.locate(users), users.values)
    if recent is None:
        return own
    places = recent.users.locate(users)
    sources = np.where(places == UNKNOWN, np.arange(len(users)), len(users) + places)
    return _joined(own, recent).of_users(sources, users.values)


def _joined(first: Contents, second: Contents) -> Contents:
    """Return the users of both, one's after the other's, who have no ids yet."""
    histories = [first.history, second.history]
    if first.history.events is not None or second.history.events is not None:
        histories = [
            replace(each, events=each.blank_events()) if each.events is None else each
            for each in histories
        ]
    return replace(
        first,
        learned=join_users([first.learned, second.learned]),
        scorer=join_users([first.scorer, second.scorer]),
        history=join_users(histories),
    )
