"""The small network that turns a candidate's features into its score, and its training."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.linalg.rows import indptr_from, pad, ranges
from tastebits.models.implicit.histories import TRAITS
from tastebits.storage.stored import Stored, array

# The columns of a candidate's features. Those from DISLIKES on enter the score only linearly, and
# with a fixed sign, so that a dislike never helps and a better prediction never hurts.
LINKED, BROAD, ITEM = slice(0, 15), slice(15, 17), slice(17, 21)
USER = slice(ITEM.stop, ITEM.stop + TRAITS)
ROUGH, DISLIKES, PREDICTION, LOW_PREDICTION, PROFILE, FEATURES = range(USER.stop, USER.stop + 6)

_FIXED = {ROUGH: 1.0, DISLIKES: 0.3, PREDICTION: 0.7, LOW_PREDICTION: 1.5}
_LEAST = {DISLIKES: 0.1, LOW_PREDICTION: 1.5}  # whatever the data says, shun what would displease
_HIDDEN = 32
_STEPS = 600
_BATCH = 64
_RATE = 0.02
_WEAK_LISTS = 110  # so few would hardly move the weights from where they start


class Examples(NamedTuple):
    """Lists to learn from, one after another.

    Attributes:
        gains: How much each candidate was wanted; a list's gains say how much the list counts.
        offsets: The log of how many candidates each stands for.
    """

    sizes: Ints
    features: Floats
    gains: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Mix(Stored, kind="mix"):
    """score = x . linear + relu(x . hidden + biases) . outputs, with x the features less `centres`.

    Attributes:
        linear: A row for lists that heed no other model, and one for those that do.
        lists: How many lists it was learned from; none for the fixed mix.
        floor: The log rough score below which it has seen few candidates, as a narrow filter
            brings up. There the score falls with the rough one, whatever the network guesses.
    """

    centres: Floats = array(FEATURES)
    linear: Floats = array(2, FEATURES)
    hidden: Floats = array(FEATURES, "units")
    biases: Floats = array("units")
    outputs: Floats = array("units")
    lists: int = 0
    floor: float = -1e9

    @classmethod
    def fixed(cls, profile_spread: float = 0.0) -> Mix:
        """Return the mix for data too small to learn one: mainly the log of the rough score."""
        linear, none = np.zeros((2, FEATURES), np.float32), np.zeros(0, np.float32)
        linear[:, list(_FIXED)] = list(_FIXED.values())
        linear[:, PROFILE] = 0.3 / profile_spread if profile_spread > 1e-6 else 0
        linear[0, PREDICTION:] = 0
        return cls(np.zeros(FEATURES, np.float32), linear, none.reshape(FEATURES, 0), none, none)

    def scores(self, features: Floats, is_guided: bool) -> Floats:
        scores = np.empty(features.shape[:-1], np.float32)
        kernels.signals.mix_scores(
            features, *self._padded, self.linear[int(is_guided)], scores.reshape(-1)
        )
        return scores + np.minimum(features[..., ROUGH] - self.floor, 0)

    def without_axes(self, stand_ins: list[int]) -> Mix:
        """Hand half the weight of the two broad signals to these, which tell much the same."""
        hidden, linear = self.hidden.copy(), self.linear.copy()
        for weights in (hidden, linear.T):
            weights[stand_ins] += weights[BROAD] / 2
            weights[BROAD] = 0
        return replace(self, hidden=hidden, linear=linear)

    @cached_property
    def _padded(self) -> tuple[Floats, Floats, Floats]:
        rows = pad(np.vstack([self.hidden, self.biases - self.centres @ self.hidden, self.outputs]))
        return rows[:-2], rows[-2], rows[-1]

    def trained(self, examples: Examples, seed: int) -> Mix:
        """Minimise a softmax loss over each list by Adam, from this mix and held near it."""
        generator, lists = np.random.default_rng([seed, 3]), len(examples.sizes)
        sample = examples.features[:: len(examples.features) // 20_000 + 1]
        centres, spreads = sample.mean(0), sample.std(0) + np.float32(1e-3)
        network = _Network(self.linear * spreads, generator)
        batches = _batches(examples, centres, spreads, generator)
        decay, steps = (_WEAK_LISTS / lists) ** 2, min(_STEPS, lists // 2)
        start = network.start()
        momentum, squares = np.zeros((2, len(start)), np.float32)
        least = np.zeros(network.linear.shape, np.float32)
        least[:, :DISLIKES], least[:, list(_LEAST)] = -np.inf, list(_LEAST.values())
        least[0, PREDICTION:] = 0
        least *= spreads
        for step in range(1, steps + 1):
            batch = batches[step % len(batches)]
            gradient = network.gradient(batch) + decay * (network.values - start)
            momentum += 0.1 * (gradient - momentum)
            squares += 0.01 * (gradient**2 - squares)
            scales = np.sqrt(squares / (1 - 0.99**step)) + 1e-8
            network.values -= _RATE * (1 - step / steps) * momentum / scales
            np.maximum(network.linear, least, out=network.linear)
        hidden = np.zeros((FEATURES, _HIDDEN), np.float32)
        hidden[:DISLIKES] = network.hidden[:-1] / spreads[:DISLIKES, None]
        return replace(
            self, centres=centres, linear=network.linear / spreads, hidden=hidden,
            biases=network.hidden[-1].copy(), outputs=network.outputs.copy(), lists=lists,
            floor=float(np.quantile(sample[:, ROUGH], 0.01)),
        )  # fmt: skip


def _batches(
    examples: Examples, centres: Floats, spreads: Floats, generator: np.random.Generator
) -> list[Examples]:
    """Deal the lists into batches, with a row of standard features for each column."""
    starts, lists = indptr_from(examples.sizes), len(examples.sizes)
    batches = []
    for chosen in np.array_split(generator.permutation(lists), -(-lists // _BATCH)):
        _, at = ranges(starts[chosen], examples.sizes[chosen])
        features = np.ascontiguousarray(((examples.features[at] - centres) / spreads).T)
        gains = examples.gains[at] * (lists / len(chosen) / examples.gains.sum())
        batches.append(Examples(examples.sizes[chosen], features, gains, examples.offsets[at]))
    return batches


class _Network:
    """The weights of a mix of standard features, as views of one vector."""

    def __init__(self, linear: Floats, generator: np.random.Generator) -> None:
        hidden = generator.standard_normal((DISLIKES + 1, _HIDDEN)) / DISLIKES**0.5
        hidden[-1] = 0  # the biases
        self.values = np.concatenate([linear, hidden, np.zeros(_HIDDEN)], None, dtype=np.float32)
        parts = np.split(self.values, [linear.size, linear.size + hidden.size])
        self.linear, self.hidden = parts[0].reshape(linear.shape), parts[1].reshape(hidden.shape)
        self.outputs = parts[2]

    def start(self) -> Floats:
        """Return what the weights are held near."""
        return np.pad(self.linear.ravel(), (0, len(self.values) - self.linear.size))

    def gradient(self, batch: Examples) -> Floats:
        features, starts = batch.features, indptr_from(batch.sizes)[:-1]
        units = self.hidden[:-1].T @ features[:DISLIKES]
        units += self.hidden[-1][:, None]
        is_on = (units > 0).astype(np.float32)
        units *= is_on
        scores = self.linear @ features + (self.outputs @ units + batch.offsets)
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts, 1), batch.sizes, 1))
        shares = np.add.reduceat(batch.gains, starts) / np.add.reduceat(odds, starts, 1)
        errors = odds * np.repeat(shares, batch.sizes, 1) - batch.gains
        linear, both = errors @ features.T, errors.mean(0)
        linear[0, PREDICTION:] = 0
        hidden = np.vstack([(features[:DISLIKES] * both) @ is_on.T, is_on @ both]) * self.outputs
        return np.concatenate([linear, hidden, units @ both], None)
