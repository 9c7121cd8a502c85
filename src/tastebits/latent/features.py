"""What is known of a user or an item before looking at how they rated: features for priors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.dataset.training_set import TrainingSet
from tastebits.linalg.dense import by_blocks, mean_row, multiply, randomised_svd
from tastebits.linalg.rows import shares_of

_LANDMARK_RANK = 24


@dataclass(frozen=True, eq=False)
class SVDFeatures:
    """The leading singular vectors of who rated what.

    A user's features are the sum of the `loadings` of the items they rated, over the root of their
    number. So they can be found for a newcomer too.
    """

    of_users: Floats
    of_items: Floats
    loadings: Floats


def svd_features(data: TrainingSet, rank: int, seed: int) -> SVDFeatures:
    """Return up to `rank` features; fewer if the data has no more."""
    user_scales = np.maximum(data.by_user.counts, 1).astype(np.float32) ** -0.5
    item_scales = np.maximum(data.item_counts, 1).astype(np.float32) ** -0.25
    axes, _ = leading_axes(data, user_scales, item_scales, random_basis(data, rank, seed), 2)
    loadings = axes * item_scales[:, None]
    of_users = data.by_user.sums(loadings, data.threads) * user_scales[:, None]
    of_items = data.by_item.sums(of_users * user_scales[:, None], data.across)
    return SVDFeatures(of_users, of_items * item_scales[:, None] ** 2, loadings)


def random_basis(data: TrainingSet, rank: int, seed: int) -> Floats:
    return np.random.default_rng([seed, 1]).standard_normal((data.item_count, rank), np.float32)


def leading_axes(
    data: TrainingSet, user_scales: Floats, item_scales: Floats, basis: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Return the `randomised_svd` of who rated what, with its rows and columns scaled."""
    threads, across = data.threads, data.across

    def to_users(basis: Floats) -> Floats:
        sums = data.by_user.sums(basis * item_scales[:, None], threads)
        return np.multiply(sums, user_scales[:, None], out=sums)

    def to_items(basis: Floats) -> Floats:
        basis *= user_scales[:, None]
        return data.by_item.sums(basis, across) * item_scales[:, None]

    return randomised_svd(to_users, to_items, basis, steps, threads, across)


def landmark_features(
    features: Floats, counts: Ints, landmarks: int, seed: int, threads: Threads
) -> Floats:
    """Return how near each row's SVD features lie to those of some busy rows, picked at random.

    These let a prior mean bend: what fans of one kind of item share need not reverse for others.
    """
    leading, alike = features[:, :_LANDMARK_RANK], shares_of(np.ones(len(counts)), threads)
    leading = leading - mean_row(leading, alike, threads)
    spreads = np.sqrt(mean_row(np.square(leading), alike, threads))
    leading *= np.arange(1, leading.shape[1] + 1) ** -0.3 / (spreads + 1e-9)
    leading /= np.linalg.norm(leading, axis=1, keepdims=True) + np.float32(1e-9)
    own = min(landmarks // threads.shards, int(np.count_nonzero(counts)))
    generator = np.random.default_rng([seed, 2, threads.rank])
    chosen = generator.choice(len(counts), own, replace=False, p=counts / counts.sum())
    nearness = multiply(leading, np.concatenate(threads.gather(leading[chosen])).T, threads)
    by_blocks(len(nearness), lambda at: np.exp(3 * (nearness[at] - 1), out=nearness[at]), threads)
    return nearness
