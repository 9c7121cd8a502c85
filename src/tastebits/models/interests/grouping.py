"""Finding the groups of items that the same people like, by non-negative factorisation."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads
from tastebits.dataset.support import FEWEST_USERS
from tastebits.linalg.dense import by_blocks, inner
from tastebits.linalg.rows import pad
from tastebits.models.interests.matrix import Matrix, liking

CORE = 20
"""The items that stand for an interest."""

_MOST_BY_DEFAULT = 64
ABOVE_NOISE = 1.3  # how far the strongest pattern's squared singular value must stand out
_IN_THE_NOISE = 16
_CLEAR_GAP = 1.25
_FAME_CUSHION, _FAME_POWER = 50, -0.55
_CUSHION = 10.0
_SWEEPS = 2
_MOST_TURNED_ITEMS, _TURNING_STEPS = 8192, 20
_STEPS, _BROADENING_STEPS = 28, (4, 8, 12, 16)
_HIGHEST_PEAK = 0.45  # of a membership, in a group of unit length
_MOST_DAMPING = 0.65
_SPARE_EVERY = 8
_BLAND = 0.45  # of the median group's flavour
_LOYALTY = 0.5  # how hard old memberships hold, against the data's 1


def item_scales(popularity: Array) -> Floats:
    """Famous items are damped, or every group would be made of them."""
    return (popularity + _FAME_CUSHION).astype(np.float32) ** _FAME_POWER


class Patterns(NamedTuple):
    """Who liked what, its leading singular vectors, and how many of them stand out of the noise.

    `room` is the number of groups that suits it.
    """

    likes: Matrix
    axes: Floats
    real: int
    room: int

    @classmethod
    def of(cls, met: Matrix, popularity: Ints, groups: int | None, seed: int) -> Patterns:
        likes = met.with_values(liking(met.values)).scaled(item_scales(popularity), 0.5, _CUSHION)
        most = groups or _MOST_BY_DEFAULT
        axes, squares = likes.svd(most + most // _SPARE_EVERY + 8, seed)
        noise = likes.noise(seed).svd(2 * _IN_THE_NOISE, seed)[1]
        # The first axis is popularity, which any data has.
        if len(squares) < 2 or squares[1] < ABOVE_NOISE * noise.max(initial=0):
            return cls(likes, axes, 0, 0)
        real = room = int(np.count_nonzero(squares > noise.max(initial=0)))
        # Unless the patterns end at a clear gap, they go on a little way into the noise.
        if real < len(squares) and squares[real - 1] < _CLEAR_GAP * squares[real]:
            room = min(int(np.count_nonzero(squares > noise[len(noise) // 2])), 3 * real)
        room = room if room < 12 else -(-room // 7) * 8
        return cls(likes, axes, real, min(room, _MOST_BY_DEFAULT))


def find_groups(
    patterns: Patterns, count: int | None, flavours: Floats | None
) -> tuple[Floats, Floats]:
    """Return each item's membership of each group, and the scale that it had in the fit.

    There are `count` groups, or as many as suit the data; fewer, if the data has no more. The
    largest comes first. Items have like `flavours` if the same people rate them highly.
    """
    likes, axes, _, room = patterns
    if not room:
        return axes[:, :0], likes.item_scales
    count = count or room
    fit = _Factors(likes, _first_groups(axes[:, : count + count // _SPARE_EVERY]))
    for step in range(1, _STEPS + 1):
        fit.step()
        if step in _BROADENING_STEPS:
            fit.broaden()
    fit.keep(fit.distinct(flavours)[:count])
    fit.keep(np.argsort(-likes.across.total(fit.strengths.sum(0, float)), kind="stable"))
    return fit.memberships, fit.likes.item_scales


def follow_groups(met: Matrix, memberships: Floats, scales: Floats, steps: int) -> Floats:
    """Return the memberships that suit these pairs, and stay near the old ones.

    An item that is in no group is free to join any.
    """
    likes = met.with_values(liking(met.values)).scaled(scales, 0.5, _CUSHION)
    fit = _Factors(likes, memberships)
    for _ in range(steps):
        fit.step(anchor=memberships)
    return fit.memberships


def non_negative(
    gram: Floats, linear: Floats, start: Floats, sweeps: int, threads: Threads
) -> Floats:
    """Return rows x >= 0 that lower x'(gram)x - 2 linear . x, from `start`."""
    gram = (gram + 1e-9 * np.eye(len(gram))).astype(np.float32)
    rows, padded = pad(start), pad(gram)

    def descend(block: slice) -> None:
        slopes = pad(linear[block] - start[block] @ gram)
        kernels.interests.descend_non_negative(padded, slopes, rows[block], sweeps)

    by_blocks(len(rows), descend, threads)
    return rows[:, : len(gram)]


def strongest(memberships: Floats, n: int) -> list[Ints]:
    """Return each group's items, up to `n`, by falling membership."""
    found: list[Ints] = []
    for column in memberships.T:
        items = np.flatnonzero(column > 0)
        if len(items) > n:
            items = items[column[items] >= np.partition(column[items], -n)[-n]]
        found.append(items[np.argsort(-column[items], kind="stable")[:n]].astype(np.int32))
    return found


def untwinned(memberships: Floats, ranked: Ints) -> Ints:
    """Return these groups, less each that is empty or shares most of its core with a better one."""
    cores = np.zeros(memberships.shape, np.float32)
    for group, items in enumerate(strongest(memberships, CORE)):
        cores[items, group] = 1
    sizes = cores.sum(0)
    are_twins = 2 * cores.T @ cores > np.minimum.outer(sizes, sizes)
    if len(cores) < 10 * CORE:  # among few items any two cores overlap, so more must be alike
        are_twins &= memberships.T @ memberships > 0.6
    kept: list[int] = []
    for group in ranked.tolist():
        if cores[:, group].any() and not are_twins[group, kept].any():
            kept.append(group)
    return np.array(kept, np.intp)


def _first_groups(axes: Floats) -> Floats:
    """Turn singular vectors until each rests on few items (varimax), and take its heavier side."""
    heaviest = np.argsort(-np.square(axes).sum(1), kind="stable")[:_MOST_TURNED_ITEMS]
    some, turn = axes[heaviest], np.eye(axes.shape[1], dtype=np.float32)
    some = some / (np.square(some).sum(1, keepdims=True) + np.float32(1e-12)) ** 0.25
    for _ in range(_TURNING_STEPS):
        turned = some @ turn
        squares = np.square(turned)
        left, _, right = np.linalg.svd(some.T @ (turned * (squares - squares.mean(0))))
        turn = left @ right
    turned = axes @ turn
    return np.maximum(
        turned * np.where((turned * np.abs(turned)).sum(0) < 0, -1, 1), 0, dtype=np.float32
    )


class _Factors:
    """likes = strengths . memberships', by hierarchical alternating least squares."""

    def __init__(self, likes: Matrix, memberships: Floats) -> None:
        self.likes, self.memberships = likes, memberships
        self._damped = np.ones(len(memberships), np.float32)
        self.strengths = np.zeros((len(likes.by_user), memberships.shape[1]), np.float32)
        self._normalise()
        self._solve_users()

    def step(self, anchor: Floats | None = None) -> None:
        likes = self.likes
        self._solve_users()
        gram = inner(self.strengths, self.strengths, likes.across)
        linear = likes.to_items(self.strengths)
        if anchor is not None:
            held = _LOYALTY * np.diag(gram) + 1e-6
            centres = np.where(anchor.any(1, keepdims=True), anchor, self.memberships)
            gram, linear = gram + np.diag(held), linear + centres * held.astype(np.float32)
        self.memberships = non_negative(gram, linear, self.memberships, _SWEEPS, likes.threads)
        self._normalise()

    def broaden(self) -> None:
        """Damp each item that is a group nearly by itself, since one hit is no taste."""
        items = np.count_nonzero(self.memberships.any(1))
        highest = max(_HIGHEST_PEAK, 2 * (self.memberships.shape[1] / max(items, 1)) ** 0.5)
        damping = np.float32(highest) / np.maximum(self.memberships.max(1), np.float32(highest))
        damping = np.maximum(damping, _MOST_DAMPING / self._damped)
        self._damped *= damping
        self.likes = self.likes.scaled(self.likes.item_scales * damping, 0.5, _CUSHION)
        self.memberships = self.memberships * damping[:, None]
        self._normalise()

    def distinct(self, flavours: Floats | None) -> Ints:
        """Return the groups that rest on enough users and are no better one's twin, best first."""
        across, squares = self.likes.across, np.square(self.strengths, dtype=float)
        energies = across.total(squares.sum(0))
        users = np.square(energies) / (across.total(np.square(squares).sum(0)) + 1e-30)
        enough = min(FEWEST_USERS, float(np.median(users)) / 2) if len(users) else 0
        if flavours is not None:  # what a site merely showed together has no flavour in common
            alike = np.square(np.square(self.memberships).T @ flavours).sum(1)
            energies *= alike * np.where(alike < _BLAND * np.median(alike), 1e-3, 1)
        ranked = np.argsort(-energies, kind="stable")
        return untwinned(self.memberships, ranked[users[ranked] > enough])

    def keep(self, groups: Ints) -> None:
        self.memberships = np.ascontiguousarray(self.memberships[:, groups])
        self.strengths = self.strengths[:, groups]

    def _solve_users(self) -> None:
        threads = self.likes.threads
        gram = inner(self.memberships, self.memberships, threads)
        linear = self.likes.to_users(self.memberships)
        self.strengths = non_negative(gram, linear, self.strengths, _SWEEPS, threads)

    def _normalise(self) -> None:
        lengths = np.linalg.norm(self.memberships, axis=0) + np.float32(1e-12)
        self.memberships, self.strengths = self.memberships / lengths, self.strengths * lengths
