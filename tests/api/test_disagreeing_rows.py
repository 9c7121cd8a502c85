"""A purchase and a return of one item come to the same thing in lists, reasons and profiles."""

import numpy as np
import pytest

import tastebits as tb
from tastebits.data.events import overruled

WEIGHTS = {"view": 1, "purchase": 5, "return": -3}
START = 10**9


@pytest.mark.parametrize(
    ("weights", "is_ordered", "is_liked"),
    [
        ([5, -3], True, False),
        ([1, 1, 1, -1], True, False),
        ([5, -3, 1], True, False),
        ([5, -3, 5], True, True),
        ([5, -3, 5, -3], True, False),
        ([-3, 5], False, False),
        ([1] * 11 + [-1], True, True),
    ],
)
def test_a_dislike_stands_unless_it_is_undone_or_far_outweighed(weights, is_ordered, is_liked):
    weights, pairs = np.array([2, *weights], np.float32), np.array([0] + [1] * len(weights))
    lost = overruled(pairs, weights, np.zeros(len(pairs), bool), is_ordered)
    assert lost.tolist() == [False, *((weights[1:] < 0) == is_liked)]


def shop(*more):
    """Each shopper buys in one of four aisles, and gives stars to one of those things."""
    generator, rows = np.random.default_rng(0), []
    for user in range(200):
        items = generator.permutation(10)[:6] + 10 * (user % 4)
        rows += [(user, item, "purchase", None) for item in items]
        rows.append((user, items[0], "", 4 + user % 2))
    return log([*rows, *more])


def log(rows):
    names = ("user", "item", "event", "rating")
    return [dict(zip(names, row, strict=True), time=START + at) for at, row in enumerate(rows)]


BOUGHT = [(999, item, "purchase", None) for item in range(3)]
RETURNED = [(999, item, "return", None) for item in range(3)]
PANNED = [(999, item, "", 1) for item in range(3)]


@pytest.mark.parametrize("then", [[], RETURNED, PANNED])
@pytest.mark.parametrize("is_newcomer", [False, True])
def test_what_was_returned_or_panned_is_not_liked_anywhere(then, is_newcomer):
    own = [*BOUGHT, *then]
    rows = shop(*[] if is_newcomer else own)
    model = tb.Interests().fit(tb.read_ratings(rows, event_weights=WEIGHTS, scale=(1, 5)))
    if is_newcomer:
        guest = model.for_new_user(log(own))
        profile, listed = guest.profile(), guest.recommend(5, repeats=True)
    else:
        profile, listed = model.profile(999), model.recommend(999, 5, repeats=True)
    assert ("into" in profile["state"]) == (not then)
    assert (listed["item"] < 10).tolist() == [not then] * 5
