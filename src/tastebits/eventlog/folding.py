"""Folding the log into a model file.

The file takes the new entries and the position that it has reached in one atomic save, and the
log keeps them. So whenever a process is killed, file and log together hold each entry once.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from tastebits.api import forgetting
from tastebits.api.model import Model, load
from tastebits.api.updating import require_ratings_kept
from tastebits.arrays import Ints
from tastebits.base.epochs import Run
from tastebits.compute.progress import notice
from tastebits.compute.threads import Threads
from tastebits.data.files import PathLike, editing, expanded
from tastebits.data.ids import Id, spell
from tastebits.dataset.history import pair_keys
from tastebits.errors import InputError
from tastebits.eventlog import replay
from tastebits.eventlog.backlog import Backlog, mark_of
from tastebits.eventlog.edits import Numbering, edited
from tastebits.eventlog.entries import (
    EDITS,
    ERASED_ITEM,
    ERASED_USER,
    ERASURES,
    EVENT,
    ITEMS,
    Entry,
    Write,
    store_beside,
)
from tastebits.eventlog.store import Store


@contextmanager
def folding(
    path: PathLike, store: PathLike, *, output: PathLike | None = None, threads: int | None = None
) -> Iterator[Model]:
    """Give the model of a file with a store's log folded in, to be saved inside the block.

    Other editors of the output wait meanwhile. Afterwards, erased rows are scrubbed from the store.

    Args:
        path: The model file.
        store: The store's URL, or the path of its SQLite file.
        output: Where the model will be saved; by default, at `path`.
        threads: How many to use; by default, one for each core.

    Yields:
        The model, whose `notes` say what came in.

    Raises:
        InputError: There is no store there, or the model keeps no ratings.
        StoreDownError: The store cannot be reached.
    """
    with closing(Store(store)) as opened, editing(output or path):
        model = load(path)
        require_ratings_kept(model.contents)
        if (head := opened.head()) is None:
            # A server makes its default store at the first write, which may not have come yet.
            if expanded(opened.name).resolve() != store_beside(path).resolve():
                raise InputError(f"there is no store at {opened.name}; a server makes it")
            yield replace(model, notes=("The store has had no writes yet.",))
            return
        start, backlog = mark_of(model).within(head.store_id), Backlog(head.store_id)
        numbering, tables = Numbering(model), []
        for entries in opened.entries(start, head.position):
            backlog.add(entries if start else numbering.renumbered(entries))
            tables += [entry for entry in entries if entry.kind == ITEMS]
        model = _folded(model, backlog, tables, threads)
        yield model.having_folded(head.store_id, max(start, head.position))
        if not opened.scrub():
            notice(f"Another program is reading {opened.name}, so its journal was not cleared.")


def erase(
    path: PathLike, store: PathLike, users: Iterable[Id], items: Iterable[Id] | None = None
) -> None:
    """Erase users, or what they did to some items, in a model's store. A fold does the rest.

    Args:
        path: The model file.
        store: As for `folding`.
        users: Their ids.
        items: Erase only their ratings and events of these, by id or title.

    Raises:
        InputError: There is no store there, or a title fits several items.
        StoreDownError: The store cannot be reached.
    """
    with closing(Store(store)) as opened:
        if opened.head() is None:
            raise InputError(f"there is no store at {opened.name}; a server makes it")
        model = load(path)
        entries = [Entry(ERASED_USER, spell(user)) for user in users]
        if items is not None:
            catalogue = model.contents.catalogue
            ids = [
                item if (at := catalogue.find(item)) < 0 else catalogue.ids[at] for item in items
            ]
            entries = [Entry(ERASED_ITEM, each.user, spell(id)) for each in entries for id in ids]
        opened.append([Write(entries, seen=mark_of(model))])


def _folded(model: Model, backlog: Backlog, tables: list[Entry], threads: int | None) -> Model:
    """Return a model that has learned from a backlog and from item tables."""
    events, others = backlog.parted()
    events += [entry for own in others for entry in own if entry.kind == EVENT]
    kinds = Counter(entry.kind for own in others for entry in own)
    notes = [
        f"From the store: events {len(events):,}, edits {sum(kinds[kind] for kind in EDITS):,}, "
        f"erasures {sum(kinds[kind] for kind in ERASURES):,}, item tables {len(tables):,}."
    ]
    model = replay.with_items(_without_erased(model, backlog, threads), tables)
    edits = list(map(replay.edits_around_events, others))
    early, late = ([own[side] for own in edits] for side in (0, 1))
    model, ratings = _with_edits(model, early), replay.as_ratings(model, events)
    if unfit := len(events) - len(ratings or ()):
        notes.append(f"Ratings that are off this model's scale, and stay in the store: {unfit:,}.")
    if ratings:
        model = model.update(ratings, move_items=True, threads=threads)
        notes += model.notes
    return replace(_with_edits(model, late), notes=tuple(notes))


def _without_erased(model: Model, backlog: Backlog, threads: int | None) -> Model:
    contents, is_erased = model.contents, replay.are_erased(model, backlog)
    pairs: list[Ints] = [np.empty(0, np.int64)]
    for own in backlog.by_user.values():
        user = None if own[0].kind == ERASED_USER else own[0].user
        if user and (items := replay.erased_items(model, user, own, backlog)):
            places = contents.catalogue.ids.find(items)
            pairs.append(pair_keys(contents.one_user(user), places))
    if not is_erased.any() and len(pairs) == 1:
        return model
    with Threads(threads) as pool:
        users = np.flatnonzero(is_erased)
        left = forgetting.forgotten(
            model.recipe, contents, users, np.concatenate(pairs), pool, Run()
        )
    return model.of(model.recipe, left)


def _with_edits(model: Model, edits_by_user: Iterable[list[Entry]]) -> Model:
    """Edit each user alone, since an edit of the whole model takes time for all its users."""
    views = [
        edited(model.for_user(edits[0].user or ""), edits).contents
        for edits in edits_by_user
        if edits
    ]
    return replay.with_users(model, model.contents, views) if views else model
