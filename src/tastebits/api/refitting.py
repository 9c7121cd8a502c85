"""Fitting again, with what an earlier model was told: erasures, edits and names."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tastebits.arrays import Array, Mask, known
from tastebits.base.contents import Contents
from tastebits.base.protocols import Learned, Profiles
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.ratings import Ratings
from tastebits.dataset.history import pair_keys
from tastebits.dataset.training_set import TrainingSet
from tastebits.storage.reindex import reindex


def would_lose_edits(old: Contents, like: Contents | None) -> bool:
    """Tell whether a fit in the place of `old` would undo an erasure, or drop an edit or a name."""
    if like is None:
        return old.erasures is not None or old.has_edits
    erasures = like.erasures
    keeps_erasures = old.erasures is None or (erasures and erasures.includes(old.erasures))
    keeps_editors = (editors(like).locate(editors(old)) != UNKNOWN).all()
    return not (keeps_erasures and keeps_editors and like.has_edits >= old.has_edits)


def own_ratings(contents: Contents) -> Ratings:
    """Return a model's ratings and events, with its item table. Ordered rows come in order."""
    history, scale = contents.history, contents.scale
    parts = [part.columns() | {"users": part.rows.row_indices()} for part in history.parts]
    parts[0] |= {"scores": scale.as_given(history.scores), "weights": np.ones(len(history), "f4")}
    for events in parts[1:]:
        events["scores"] = np.full(len(events["items"]), np.nan, np.float32)
    rows: dict[str, Array] = {
        name: np.concatenate([part[name] for part in parts]) for name in parts[0]
    }
    ratings = Ratings(
        users=contents.users,
        items=contents.catalogue.ids,
        user_index=rows["users"],
        item_index=rows["items"],
        values=rows["scores"],
        weights=None if history.events is None else rows["weights"],
        times=rows.get("times"),
        rows_in_order=history.is_ordered and history.times is None,
        is_plain=history.events is None,
        scale=(scale.low, scale.high) if len(history) else None,
        item_table=contents.catalogue.table,
    )
    if not history.is_ordered:
        return ratings
    return ratings.take(np.argsort(pair_keys(rows["users"], rows["arrival"]), kind="stable"))


def without_erased(ratings: Ratings, old: Contents, notes: list[str]) -> Ratings:
    """Leave out what was erased from `old`, unless it has come back to it since."""
    if old.erasures is None or not (is_erased := old.erasures.cover(ratings)).any():
        return ratings
    is_erased[is_erased] = ~_are_held(ratings.take(is_erased), old)
    if count := int(is_erased.sum()):
        notes.append(f"{count:,} erased {'row stays' if count == 1 else 'rows stay'} out.")
    return ratings.take(~is_erased)


def _are_held(ratings: Ratings, old: Contents) -> Mask:
    """Mark the rows that a model holds: the same pair and stars, and time if both know it."""
    query, is_event = old.query(ratings), np.isnan(ratings.values)
    users, rows = np.unique(query.users, return_inverse=True)
    own, keys = old.history.of_users(users), pair_keys(rows, query.items)
    places = own.find(keys)
    held = (places >= 0) & (old.scale.as_given(known(own.scores, places)) == ratings.values)
    if own.times is not None and query.times is not None:
        held &= known(own.times, places) == query.times
    if (events := own.events) is None:
        return held
    if events.times is None or query.times is None:
        return held | is_event & np.isin(keys, events.keys())
    had = set(zip(events.keys().tolist(), events.times.tolist(), strict=True))
    given = zip(keys.tolist(), query.times.tolist(), strict=True)
    return held | is_event & [row in had for row in given]


def with_all_of(ratings: Ratings, old: Contents, keeps_edits: bool) -> Ratings:
    """Return `ratings` with the items of `old`, and those of its users who have set something."""
    users = ratings.users.appended(editors(old)) if keeps_edits else ratings.users
    return replace(ratings, users=users, item_table=item_table(old, ratings.item_table))


def item_table(old: Contents, news: Attributes | None) -> Attributes:
    table = old.catalogue.table
    return table if news is None else table.updated(news, table.ids.union(news.ids))


def editors(old: Contents) -> Ids:
    """Return the users who have set something by hand."""
    if not isinstance(old.learned, Profiles):
        return Ids(np.empty(0, np.int64))
    return old.users.picked(old.learned.edited_users())


def learned_before(old: Contents, users: Ids, items: Ids) -> Learned:
    """Return what `old` has learned, by the indices of these users and items."""
    learned = reindex(old.learned, "users", old.users.locate(users))
    return reindex(learned, "items", old.catalogue.ids.locate(items))


def dropped_in_words(old: Contents, data: TrainingSet) -> list[str]:
    """Say how many rows of `old` a new fit lacks, such as those that only an update brought."""
    users = data.user_table.ids.locate(old.users)
    items = data.item_table.ids.locate(old.catalogue.ids)
    history, new = old.history, data.history
    ratings, *events = (
        pair_keys(users[x.rows.row_indices()], items[x.items]) for x in history.parts
    )
    places = new.find(ratings)
    gaps = old.scale.to_ratings(history.scores) - data.scale.to_ratings(known(new.scores, places))
    count = np.count_nonzero((places < 0) | (np.abs(gaps) > 1e-3 * old.scale.unit))
    for keys in events:
        count += np.count_nonzero(np.all([part.find(keys) < 0 for part in new.parts], axis=0))
    if not count:
        return []
    return [
        f"{count:,} of the old model's {history.size:,} rows are not in these ratings, or have "
        "other stars there. To keep them, update the old model and refit it."
    ]
