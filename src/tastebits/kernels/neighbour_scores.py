"""Scoring from a user's residuals on an item's neighbours.

Item i's links are `indptr[i]:indptr[i + 1]`, and only the first `most` that the user has rated
count. `strengths`, or `weights` and `offsets`, may be empty; their sums are then zero.
"""

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.kernels.jit import helper, kernel
from tastebits.kernels.lanes import WIDTH, Lanes, any_lane, load, peek, select, splat, sqrt, store

PANEL_USERS = 2 * WIDTH
Sums = tuple[Lanes, Lanes, Lanes]

_RUN = 64  # links, after which all the users may have met enough
_ZERO, _ONE = np.float32(0), np.float32(1)
_TRACE = np.float32(1e-12)


@helper
def marked(residual: np.float32) -> np.float32:
    """Return the residual, but never zero, which stands for an item that was not rated."""
    return residual if abs(residual) > _TRACE else _TRACE


@helper
def fade(fading: Floats, day: int, other_day: int) -> float:
    """Return how much a rating counts on another day."""
    return peek(fading, min(abs(np.int64(day) - np.int64(other_day)), len(fading) - 1))


@kernel
def pair_sums(
    pair_indptr: Ints, targets: Ints, target_days: Ints, user_indptr: Ints, rated: Ints,
    residuals: Floats, days: Ints, indptr: Ints, neighbours: Ints, strengths: Floats,
    weights: Floats, offsets: Floats, most: int, fading: Floats, places: Ints, found: Ints,
    sums: Floats,
) -> None:  # fmt: skip
    """Give each of each user's pairs four faded sums over its rated neighbours.

    They are of strength * residual, of strength, of weight * residual + offset, and of one.
    `places` is scratch, zero before and after; `found` has room for any item's links.
    """
    for user in range(len(pair_indptr) - 1):
        first, last = user_indptr[user], user_indptr[user + 1]
        for rating in range(first, last):
            places[np.uint32(peek(rated, rating))] = rating + 1
        for pair in range(pair_indptr[user], pair_indptr[user + 1]):
            count = 0
            for link in range(indptr[targets[pair]], indptr[targets[pair] + 1]):
                found[np.uintp(count)] = link  # no branch on the match, which is a coin toss
                count += peek(places, peek(neighbours, link)) > 0
                if count == most:
                    break
            mean_sum = strength = linear_sum = evidence = _ZERO
            for match in range(count):
                link = peek(found, match)
                rating = peek(places, peek(neighbours, link)) - 1
                residual = peek(residuals, rating)
                share = fade(fading, target_days[pair], peek(days, rating))
                if len(strengths):
                    mean_sum += share * peek(strengths, link) * residual
                    strength += share * peek(strengths, link)
                if len(weights):
                    linear_sum += share * (peek(weights, link) * residual + peek(offsets, link))
                evidence += share
            sums[pair, 0], sums[pair, 1] = mean_sum, strength
            sums[pair, 2], sums[pair, 3] = linear_sum, evidence
        for rating in range(first, last):
            places[np.uint32(peek(rated, rating))] = 0


@helper
def _add_to_mean(residual: Lanes, link: float, most: float, sums: Sums) -> Sums:
    mean_sum, strength, evidence = sums
    is_rated, has_room = residual != _ZERO, evidence < most
    return (
        select(has_room, mean_sum + residual * link, mean_sum),
        select(has_room & is_rated, strength + link, strength),
        select(is_rated, evidence + _ONE, evidence),
    )


@kernel
def panel_scores(
    users: Ints, user_indptr: Ints, rated: Ints, residuals: Floats, first_item: int, indptr: Ints,
    neighbours: Ints, strengths: Floats, weights: Floats, offsets: Floats, most: float,
    damping: float, panel: Floats, out: Floats, scores: Floats,
) -> None:  # fmt: skip
    """Add to `scores[user, item]` for a run of items and up to `PANEL_USERS` users, with no fading.

    Each user has a lane of `panel`, which is zero before and after. `out` is scratch.
    """
    for lane, user in enumerate(users):
        for rating in range(user_indptr[user], user_indptr[user + 1]):
            panel[rated[rating], lane] = marked(residuals[rating])
    zero, items = splat(_ZERO), len(indptr) - 1
    for item in range(items):
        begin, end = peek(indptr, item), peek(indptr, item + 1)
        low = high = zero, zero, zero
        for first in range(begin, end if len(strengths) else begin, _RUN):
            for link in range(first, min(first + _RUN, end)):
                at, strength = peek(neighbours, link) * PANEL_USERS, peek(strengths, link)
                low = _add_to_mean(load(panel, at), strength, most, low)
                high = _add_to_mean(load(panel, at + WIDTH), strength, most, high)
            if not (any_lane(low[2] < most) or any_lane(high[2] < most)):
                break
        store(out, item * PANEL_USERS, low[0] / (low[1] + _ONE))
        store(out, item * PANEL_USERS + WIDTH, high[0] / (high[1] + _ONE))
        for half in range(0, PANEL_USERS if len(weights) else 0, WIDTH):
            weighted = offset = evidence = zero
            for link in range(begin, end):
                residual = load(panel, peek(neighbours, link) * PANEL_USERS + half)
                weighted += residual * peek(weights, link)
                offset = select(residual != _ZERO, offset + peek(offsets, link), offset)
                evidence = select(residual != _ZERO, evidence + _ONE, evidence)
            evidence += damping
            at, spread = item * PANEL_USERS + half, sqrt(select(evidence < _ONE, _ONE, evidence))
            store(out, at, load(out, at) + (weighted + offset) / spread)
    for lane, user in enumerate(users):
        for item in range(items):
            scores[np.uintp(user), np.uintp(first_item + item)] += peek(
                out, item * PANEL_USERS + lane
            )
        for rating in range(user_indptr[user], user_indptr[user + 1]):
            panel[rated[rating], lane] = _ZERO
