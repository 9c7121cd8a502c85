"""Why each item is in its list, in words that are true and suit any kind of item."""

from __future__ import annotations

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Ints, Mask
from tastebits.base.protocols import ListQuery
from tastebits.dataset.history import pair_keys
from tastebits.dataset.interactions import Interactions
from tastebits.ranking.likeness import table_features

NO_HISTORY = "; no history is known"
"""What a reason adds for a user, or a basket, with no item that the model knows."""

# How a reason starts where it cites none of the user's items: for an item that nobody has met, for
# a little known one, and for a well-known one.
_UNMET = "Has no ratings to go by"
_BY_POPULARITY = np.array([_UNMET, "Next by popularity", "Popular"], object)
_PLAIN = {
    "rating": np.array(["Ranked by its predicted rating"] * 3, object),
    "popularity": _BY_POPULARITY,
    "profile": np.array([_UNMET, *["Fits the profile as a whole"] * 2], object),
}
_BY_SCORE = np.array([_UNMET, "Next best by its score", "Popular"], object)


def reasons_for(
    query: ListQuery, items: Ints, by: str, causes: Ints, tastes: Array | None, may_be_seen: bool
) -> Array:
    """Return a reason, without its full stop, for each of the users' `items`.

    Args:
        query: The users.
        items: A row for each, where -1 gets a reason that means nothing.
        by: What ranked them.
        causes: For each item, two of the user's own that the scorer names, or -1.
        tastes: For each item, the user's taste that it suits, or "".
        may_be_seen: Whether a list may hold its user's own items.
    """
    own, catalogue = query.interactions, query.catalogue
    titles, fame = catalogue.titles, catalogue.fame[items]
    reasons = _PLAIN.get(by, _BY_SCORE)[fame]
    is_disliked = own.weights < 0
    if is_disliked.any():
        causes = np.where(are_among(own, is_disliked, causes), -1, causes)
    if may_be_seen:
        causes = np.where(causes == items[..., None], -1, causes)
    first = np.where(causes[..., 0] < 0, causes[..., 1], causes[..., 0])
    second = np.where(causes[..., 1] == first, -1, causes[..., 1])
    has_first, has_second = first >= 0, second >= 0
    reasons[has_first] = "Goes with " + titles[first[has_first]]
    reasons[has_second] += " and " + titles[second[has_second]]
    if not fame.all() and by not in ("rating", "popularity"):
        _cite_likeness(query, np.where((fame == 0) & ~has_first, items, -1), reasons)
    if may_be_seen:
        again = are_among(own, ~is_disliked, items) & ~are_among(own, is_disliked, items)
        reasons[again] = "Seen before"
    if not own.rows.counts.all():
        unknown = own.rows.counts == 0
        starts = _PLAIN[by] if by == "rating" else _BY_POPULARITY
        reasons[unknown] = (starts + NO_HISTORY)[fame[unknown]]
    if tastes is not None:
        has_taste = tastes != ""
        alone = has_taste & ((reasons == _BY_SCORE[1]) | (reasons == _PLAIN["profile"][1]))
        reasons[has_taste] += "; suits " + tastes[has_taste]
        reasons[alone] = "Suits " + tastes[alone]
    return reasons


def are_among(own: Interactions, counted: Mask, items: Ints) -> Mask:
    """Mark the `items`, of which each user has a row, that are among their counted interactions."""
    keys = np.sort(own.keys()[counted])
    rows = np.arange(len(items)).reshape(-1, *[1] * (items.ndim - 1))
    wanted = pair_keys(rows, items)
    return np.append(keys, -2)[keys.searchsorted(wanted)] == wanted  # -2 is no pair's key


def _cite_likeness(query: ListQuery, unmet: Ints, reasons: Array) -> None:
    """Name the user's item that each unmet one is most like, by the item table."""
    if (unmet < 0).all():
        return
    own, alike = query.interactions, np.empty(unmet.shape, np.int32)
    liked = own.where(np.flatnonzero(~is_of_disliked_pair(own)))
    features = table_features(query.catalogue)
    kernels.picking.most_alike(liked.indptr, liked.items, unmet.astype(np.int32), features, alike)
    titles = query.catalogue.titles[alike[alike >= 0]]
    reasons[alike >= 0] = "Resembles " + titles + "; it has no ratings to go by"


def is_of_disliked_pair(own: Interactions) -> Mask:
    """Mark the interactions with an item that their user has disliked, then or at another time."""
    keys = own.keys()
    return np.isin(keys, keys[own.weights < 0])
