"""Erasing users or their ratings, and keeping them erased in later fits."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from tastebits.api.sharing import without_rare
from tastebits.api.updating import applied
from tastebits.arrays import Ints
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.protocols import Profiles, with_edits
from tastebits.base.recipe import Recipe
from tastebits.base.update import IncrementalUpdate
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN
from tastebits.dataset.erasures import Erasures
from tastebits.dataset.history import History, items_of_keys, parted, users_of_keys
from tastebits.dataset.support import FEWEST_USERS
from tastebits.errors import InputError
from tastebits.storage.reindex import blanked, reindex


def forgotten(
    recipe: Recipe, contents: Contents, users: Ints, pairs: Ints, threads: Threads, run: Run
) -> Contents:
    """Return `contents` without these users, and without the rows that have these keys.

    A user who stays, and an item that few others have met, are made afresh from what is left.
    """
    rest, erased = parted(contents.history, users, pairs)
    if contents.history.size and not (len(rest) if contents.predictor else rest.size):
        raise InputError("these are all the ratings that the model has; delete its file instead")
    is_leaving = (rest.lengths == 0) & (erased.lengths > 0)
    if isinstance(contents.learned, Profiles):
        is_leaving[contents.learned.edited_users()] = False
    is_leaving[users] = True
    staying = np.flatnonzero(~is_leaving)
    ids = contents.users.picked(staying)
    contents = replace(contents, erasures=_recorded(contents, erased, users, pairs))
    if not contents.keeps_history:  # any rare item may have been theirs
        left = contents.of_users(staying, ids.values)
        run.notes.append(
            "This model keeps no history, so all that it had learned from fewer than "
            f"{FEWEST_USERS} users is gone too. A fit with `like=` brings that back, without them."
        )
        return without_rare(left, left, threads)
    data = replace(
        contents.training_set(threads),
        history=rest.of_users(staying),
        user_table=Attributes(ids, {}),
    )
    afresh = np.zeros(data.item_count, bool)
    for part, counts in zip(erased.parts, (data.item_counts, data.popularity), strict=False):
        afresh[part.items] |= counts[part.items] < FEWEST_USERS
    sources = np.where(erased.lengths[staying] > 0, UNKNOWN, staying)
    learned, scorer = reindex((contents.learned, contents.scorer), "users", sources)
    learned, scorer = blanked((learned, scorer), afresh)
    learned = with_edits(learned, contents.learned, staying)
    before = contents.history.of_users(sources)
    update = IncrementalUpdate(data, before, learned, afresh, moves_items=False, erased=erased)
    return applied(recipe, contents, update, scorer, run)


def _recorded(contents: Contents, erased: History, users: Ints, pairs: Ints) -> Erasures:
    """An erasure reaches to now, or to the user's last row if a clock ran ahead."""
    until = np.full(len(contents.users), int(time.time()))
    for part in erased.parts:
        if part.times is not None:
            np.maximum.at(until, part.rows.row_indices(), part.times)
    raters, items, ids = users_of_keys(pairs), items_of_keys(pairs), contents.user_values
    erasures = (contents.erasures or Erasures.empty()).adding_pairs(
        ids[raters].tolist(), contents.catalogue.id_values[items].tolist(), until[raters]
    )
    return erasures.adding_users(ids[users].tolist(), until[users])
