"""Adding ratings, events and items to a model's own."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import replace

import numpy as np

from tastebits.api.matching import star_weights
from tastebits.arrays import Ints, Mask, known
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.protocols import ItemScorer, with_edits
from tastebits.base.recipe import Recipe
from tastebits.base.update import IncrementalUpdate
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.ratings import Ratings
from tastebits.data.timeline import DAY
from tastebits.dataset.history import Events, History, parted
from tastebits.dataset.scale import Scale
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.storage.reindex import join_users, reindex


def require_ratings_kept(contents: Contents) -> None:
    if not contents.history.size:
        raise InputError(
            "a shared model, or one fitted in shards, keeps no ratings; "
            "use the model that it came from, or fit again with `like=`"
        )


def as_news(contents: Contents, ratings: Ratings) -> tuple[Ratings, Scale]:
    """Return new rows in the model's terms, and its scale, which they may have widened."""
    scale, history = contents.scale, contents.history
    if not contents.has_stars:
        if ratings.scale:
            weights = 1 if ratings.weights is None else ratings.weights
            ratings = replace(
                ratings, weights=weights * star_weights(ratings.values, ratings.scale)
            )
        ratings = as_events(ratings)
    elif len(rated := ratings.rated()):
        scale = scale.widened(*ratings.scale) if ratings.scale else scale
        scale.check(rated.values)
    times = None
    if history.times is not None:  # a row without a time happens now
        times = np.full(len(ratings), int(time.time())) if ratings.times is None else ratings.times
    is_ordered = history.is_ordered and times is None
    if ratings.times is not None and times is None:  # which of two repeats counts is decided first
        ratings = replace(ratings.take(np.lexsort(ratings.order_keys())), arrival=None)
    return _by_ids(replace(ratings, times=times, rows_in_order=is_ordered), contents), scale


def surprises_in_words(contents: Contents, given: Ratings) -> list[str]:
    """Say what an update does with these rows that their sender may not expect."""
    notes = []
    if contents.erasures and (count := int(contents.erasures.cover(given).sum())):
        notes.append(f"Rows by users who had been erased, which are now back: {count:,}.")
    if not contents.has_stars and (count := len(given.rated())):
        taken = "likes or dislikes" if given.scale else "plain events"
        notes.append(
            f"Ratings that count as {taken}, since this model knows no stars: {count:,}. "
            "A fit with `like=` on all the rows would use them."
        )
    return notes + _of_unlisted_items(contents, given)


def _of_unlisted_items(contents: Contents, given: Ratings) -> list[str]:
    """Name new items that no table lists, where others have one: their ids may be mistyped."""
    catalogue = contents.catalogue
    if not catalogue.columns:
        return []
    is_new = catalogue.locate(given.items, strict=True) == UNKNOWN
    if given.item_table is not None:
        is_new &= given.item_table.ids.locate(given.items) == UNKNOWN
    if not len(new := given.items.as_text()[is_new]):
        return []
    unpadded = {text.lstrip("0"): text for text in catalogue.ids.as_text().tolist()}
    shown = next((text for text in new if text.lstrip("0") in unpadded), new[0])
    note = f"New items that no item table lists: {len(new):,}, such as {shown}."
    if twin := unpadded.get(shown.lstrip("0")):
        note += f" The model has {twin}: a spreadsheet may have dropped leading zeros."
    return [note]


def tells_more(news: Attributes, contents: Contents) -> bool:
    """Tell whether an item table has anything that the model's lacks. A split's often has not."""
    old = contents.catalogue.table
    if (old.ids.locate(news.ids) == UNKNOWN).any():
        return True
    had, has = ({**t.columns, **t.vectors} for t in (old, old.updated(news, old.ids)))
    return had.keys() != has.keys() or not all(
        np.array_equal(x, had[name], equal_nan=x.dtype != object) for name, x in has.items()
    )


def as_events(ratings: Ratings) -> Ratings:
    """Return rows whose ratings say no more than that an item was met."""
    return replace(ratings, values=np.full(len(ratings), np.nan, np.float32), is_plain=False)


def _by_ids(ratings: Ratings, contents: Contents) -> Ratings:
    """Put the model's ids in place of whole titles. An id that the news declares is an id."""
    catalogue, named = contents.catalogue, ratings.items
    found = catalogue.locate(named, strict=True)
    is_title = found != catalogue.ids.locate(named)
    if ratings.item_table is not None:
        is_title &= ratings.item_table.ids.locate(named) == UNKNOWN
    if not is_title.any():
        return ratings
    items, renamed = Ids.encode(
        np.where(is_title, catalogue.id_values[found].astype(object), named.as_text())
    )
    return replace(ratings, items=items, item_index=renamed[ratings.item_index], is_plain=False)


def users_updated(
    recipe: Recipe, own: Contents, news: Ratings, notes: list[str]
) -> tuple[Contents, bool]:
    """Return a few users with their news of known items, and whether their rows could move.

    The items stay exactly as they are.
    """
    threads, everyone = Threads(1), np.arange(len(own.users))
    added = History.of(news, own.users, own.catalogue.ids, own.scale, threads)
    history = _with_news(own.history, added, news, notes)
    data = replace(own, history=history).training_set(threads)
    no_items = np.zeros(data.item_count, bool)
    update = IncrementalUpdate(data, own.history, own.learned, no_items, moves_items=False)
    moved, scorer = recipe.update_users(update), own.scorer and own.scorer.fold_in(history, threads)
    if moved is None or (own.scorer and scorer is None):
        return replace(own, history=history), False
    learned = with_edits(join_users([moved], own.learned), own.learned, everyone)
    return replace(own, history=history, learned=learned, scorer=scorer), True


def all_updated(
    recipe: Recipe, base: Contents, now: Contents, news: Ratings | None, table: Attributes | None,
    threads: Threads, run: Run,
) -> Contents:  # fmt: skip
    """Return `base` having learned all that `now` has beyond it, and the news."""
    old_items = base.catalogue.ids
    users, items = now.users, old_items if table is None else old_items.appended(table.ids)
    if news is not None:
        users, items = users.appended(news.users), items.appended(news.items)
    history = _with_more_users(now.history, len(users))
    if news is not None:
        added = History.of(news, users, items, now.scale, threads)
        history = _with_news(history, added, news, run.notes)
    item_table = base.catalogue.table.updated(table or Attributes(old_items, {}), items)
    data = TrainingSet(history, now.scale, Attributes(users, {}), item_table, threads)
    user_sources, item_sources = _first(len(base.users), users), _first(len(old_items), items)
    before, everyone = _with_more_users(base.history, len(users)), user_sources.copy()
    if base.pending is not None:  # they are news to the items, so they count as news again
        before, pending = parted(before, everyone[:0], base.pending)
        user_sources[(before.lengths == 0) & (pending.lengths > 0)] = UNKNOWN
    learned, scorer = reindex((base.learned, base.scorer), "users", user_sources)
    learned = with_edits(learned, base.learned, everyone)
    learned, scorer = reindex((learned, scorer), "items", item_sources)
    update = IncrementalUpdate(data, before, learned, item_sources == UNKNOWN, moves_items=True)
    return applied(recipe, now, update, scorer, run)


def applied(
    recipe: Recipe, old: Contents, update: IncrementalUpdate, scorer: ItemScorer | None, run: Run
) -> Contents:
    """Return `old` after an update. A scorer that was not trained yet stays put off."""
    data, learned = update.data, recipe.update(update, run)
    declared, updated = recipe.scorer_recipe(learned), None
    if declared and scorer:
        beside = Run(run.progress, notes=run.notes, beside=learned)
        updated = declared.update(replace(update, learned=scorer), beside)
    assert updated is None or isinstance(updated, ItemScorer)
    return replace(
        old, user_values=data.user_table.ids.values, catalogue=data.catalogue, scale=data.scale,
        learned=learned, history=data.history, scorer=updated, spread=None, pending=None,
    )  # fmt: skip


def _first(count: int, ids: Ids) -> Ints:
    """Return the sources of ids of which only the first `count` are old."""
    return np.pad(np.arange(count), (0, len(ids) - count), constant_values=UNKNOWN)


def _with_more_users(history: History, count: int) -> History:
    more = (0, count + 1 - len(history.indptr))
    events = history.events
    if events is not None:
        events = replace(events, indptr=np.pad(events.indptr, more, "edge"))
    return replace(history, indptr=np.pad(history.indptr, more, "edge"), events=events)


def _with_news(old: History, added: History, news: Ratings, notes: list[str]) -> History:
    """Return both histories as one, and note each row of `news` that is not in it."""
    unapplied = {"a later row rates the same pair": len(news) - added.size}
    added = _arriving_after(old, added)
    places = old.find(added.keys())
    if added.times is not None and old.times is not None:
        # A bare date covers its day, and no rating was given later than now.
        was = np.minimum(known(old.times, places), int(time.time()))
        until = added.times + (added.times % DAY == 0) * (DAY - 1)
        current = np.flatnonzero((places == UNKNOWN) | (until >= was))
        unapplied["the model has a later rating of the same pair"] = len(added) - len(current)
        times = np.where(places == UNKNOWN, added.times, np.maximum(added.times, was))
        added, places = replace(added, times=times).where(current), places[current]
    replaced = places[places != UNKNOWN]
    kept = old.where(np.delete(np.arange(len(old)), replaced)) if len(replaced) else old
    history = kept.merged(added)
    if added.events is not None:
        events = old.blank_events() if old.events is None else old.events
        fresh = added.events
        if not news.reading.get("are_new"):  # as an event store vouches
            fresh = fresh.where(np.flatnonzero(~_are_known(fresh, events)))
        unapplied["the model has the same event already"] = len(added.events) - len(fresh)
        history = replace(history, events=events.merged(fresh))
    notes += [
        f"{count:,} {'row was' if count == 1 else 'rows were'} not applied: {cause}."
        for cause, count in unapplied.items()
        if count
    ]
    return history


def _arriving_after(old: History, added: History) -> History:
    if added.arrival is None:
        return added
    first = 1 + max(int(part.columns()["arrival"].max(initial=-1)) for part in old.parts)
    ratings, *events = (p.changed(arrival=p.columns()["arrival"] + first) for p in added.parts)
    return added.changed(arrival=ratings.arrival, events=next(iter(events), None))


def _are_known(added: Events, old: Events) -> Mask:
    """Mark the events that the model has, with time and weight, as from a file sent twice."""
    if added.times is None or old.times is None:
        return np.zeros(len(added), bool)
    old = old.where(np.flatnonzero(np.isin(old.keys(), added.keys())))
    rows = (
        zip(x.keys().tolist(), x.columns()["times"].tolist(), x.weights.tolist(), strict=True)
        for x in (old, added)
    )
    had = Counter(next(rows))
    are_known = np.zeros(len(added), bool)
    for at, row in enumerate(next(rows) if had else ()):
        are_known[at], had[row] = had[row] > 0, had[row] - 1
    return are_known
