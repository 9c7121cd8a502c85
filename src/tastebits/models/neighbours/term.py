"""What all neighbour terms share: scoring and explaining from the user's own ratings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.base.protocols import Contribution, Query
from tastebits.compute.threads import Threads, spans
from tastebits.data.timeline import DAY
from tastebits.dataset.history import History
from tastebits.latent.factors import FactorPredictor
from tastebits.latent.terms import Term
from tastebits.linalg.rows import Rows, chunks_of_work, indptr_from
from tastebits.storage.reindex import reindex
from tastebits.storage.stored import array

NO_LINKS = np.zeros(0, np.float32)
EVERY = 2**31 - 1
_FEW_PAIRS = 16
_RATINGS_PER_CALL = 1 << 20
_LINKS_PER_CALL = 1 << 23
_OLDEST = 1 << 14  # days, after which a rating fades no further


class Rule(NamedTuple):
    """How the first `most` neighbours that a user has rated make a score:

        sum(a * strength * residual) / (1 + sum(a * strength))
        + sum(a * (weight * residual + offset)) / sqrt(sum(a) + damping)

    where a is (1 + days between the two ratings) ** -decay. Either line may have `NO_LINKS`.
    """

    baseline: FactorPredictor
    strengths: Floats = NO_LINKS
    weights: Floats = NO_LINKS
    offsets: Floats = NO_LINKS
    most: int = EVERY
    damping: float = 0.0
    decay: float = 0.0

    def combine(self, mean_sum: Any, strength: Any, linear_sum: Any, evidence: Any) -> Floats:
        """Return the score from the four sums."""
        spread = np.sqrt(np.maximum(evidence + self.damping, 1))
        return mean_sum / (1 + strength) + linear_sum / spread


@dataclass(frozen=True, eq=False)
class NeighbourTerm(Term):
    """Item i's links are `indptr[i]:indptr[i + 1]`, the closest first.

    A residual is a rating in the query's history, less the score that the baseline gives it.
    """

    indptr: Ints = array("items+1", dtype=np.int64, cuts="links")
    neighbours: Ints = array("links", dtype=np.int32, indexes="items")

    label = "rated neighbours"

    @property
    def rule(self) -> Rule:
        raise NotImplementedError

    def is_sound(self) -> bool:
        rule = self.rule
        are_in_range = all(0 <= x <= 1e6 for x in (rule.damping, rule.decay))
        return are_in_range and rule.most > 0 and bool((rule.strengths >= 0).all())

    def score(self, query: Query) -> Floats:
        if len(query) > _FEW_PAIRS:
            return self.rule.combine(*self.sums(query))
        parts = (self._parts(query[at : at + 1])[1] for at in range(len(query)))
        return np.array([part.sum() for part in parts], np.float32)

    def contributions(self, query: Query) -> list[Contribution]:
        items, parts = self._parts(query)
        largest = np.argsort(-np.abs(parts), kind="stable")
        return [Contribution("rated", float(parts[at]), item=int(items[at])) for at in largest]

    def add_to_all(self, scores: Floats, users: Ints, history: History) -> None:
        rule, lanes, links = self.rule, kernels.lanes, Rows(self.indptr, self.neighbours)
        own, residuals = self._residuals(users, history)
        chunks = links.chunks(_LINKS_PER_CALL) if len(self.neighbours) else []
        size, by_length = kernels.neighbour_scores.PANEL_USERS, np.argsort(own.rows.counts)
        panel, out = (lanes.aligned_zeros((len(links), size)) for _ in range(2))
        for group in spans(len(users), size):  # busy users, kept together, can stop early
            for chunk in chunks:
                kernels.neighbour_scores.panel_scores(
                    by_length[group], own.indptr, own.items, residuals, chunk.start,
                    links.indptr_of(chunk), self.neighbours, rule.strengths, rule.weights,
                    rule.offsets, np.float32(rule.most), np.float32(rule.damping), panel, out,
                    scores,
                )  # fmt: skip

    def fold_in(self, history: History, threads: Threads) -> Self:
        """Return this term for other users, who have this history."""
        baseline, strangers = self.rule.baseline, np.full(len(history.rows), -1)
        folded = baseline.fold_in(history, threads) or reindex(baseline, "users", strangers)
        return replace(self, baseline=folded)  # type: ignore[call-arg]

    def history_bytes(self, history: History) -> int:
        """Return the size of as much of the history as this term reads."""
        reads_times = self.rule.decay or self.rule.baseline.terms
        read = History(
            history.indptr, history.items, history.scores, history.times if reads_times else None
        )
        return read.bytes_along("users")

    def sums(self, query: Query) -> Floats:
        """Return the four sums of the rule, each for every pair."""
        rule, history = self.rule, query.history
        pairs = np.flatnonzero((query.users >= 0) & (query.items >= 0))
        pairs = pairs[np.argsort(query.users[pairs], kind="stable")]
        users, counts = np.unique(query.users[pairs], return_counts=True)
        asked = Rows(indptr_from(counts), query.items[pairs].astype(np.int32))
        fades = self._fades(query)
        asked_days = to_days(query.times if fades else None, len(query))[pairs]
        places, found = np.zeros(len(self.indptr), np.int32), np.empty(self._longest, np.int64)
        sums, in_order = np.zeros((len(query), 4), np.float32), np.empty((len(pairs), 4), "f4")
        ratings = history.indptr[users + 1] - history.indptr[users]
        for chunk in chunks_of_work(ratings, _RATINGS_PER_CALL):
            own, residuals = self._residuals(users[chunk], history)
            kernels.neighbour_scores.pair_sums(
                asked.indptr_of(chunk), asked.indices, asked_days, own.indptr, own.items, residuals,
                to_days(own.times if fades else None, len(own)), self.indptr, self.neighbours,
                rule.strengths, rule.weights, rule.offsets, rule.most, self._fading, places, found,
                in_order,
            )  # fmt: skip
        sums[pairs] = in_order
        return sums.T

    def _parts(self, query: Query) -> tuple[Ints, Floats]:
        """Return the rated neighbours of a single pair, and what each adds to its score."""
        rule, item = self.rule, int(query.items[0])
        own, residuals = self._residuals(query.users, query.history)
        if item < 0 or not len(own):
            return own.items[:0], residuals[:0]
        links = np.arange(self.indptr[item], self.indptr[item + 1])
        rated = np.minimum(np.searchsorted(own.items, self.neighbours[links]), len(own) - 1)
        counted = np.flatnonzero(own.items[rated] == self.neighbours[links])[: rule.most]
        links, rated = links[counted], rated[counted]
        shares = np.ones(len(links), np.float32)
        if self._fades(query):
            ages = to_days(own.times, len(own))[rated] - to_days(query.times, 1).astype(np.int64)
            shares = self._fading.take(np.abs(ages), mode="clip")
        strengths, weights, offsets = (
            shares * (values[links] if len(values) else 0)
            for values in (rule.strengths, rule.weights, rule.offsets)
        )
        mean_sums, linear_sums = strengths * residuals[rated], weights * residuals[rated] + offsets
        return own.items[rated], rule.combine(mean_sums, strengths.sum(), linear_sums, shares.sum())

    def _residuals(self, users: Ints, history: History) -> tuple[History, Floats]:
        own = history.of_users(users)
        rated = Query(np.repeat(users, own.rows.counts), own.items, own.times, history)
        return own, own.scores - self.rule.baseline.score(rated)

    def _fades(self, query: Query) -> bool:
        return self.rule.decay > 0 and query.times is not None and query.history.times is not None

    @cached_property
    def _fading(self) -> Floats:
        return fading(self.rule.decay)

    @cached_property
    def _longest(self) -> int:
        return int(np.diff(self.indptr).max(initial=0))


def fading(decay: float) -> Floats:
    """Return how much a rating counts at each distance in days; the last entry holds beyond."""
    return (np.arange(1.0, _OLDEST if decay else 2) ** -decay).astype(np.float32)


def to_days(times: Ints | None, count: int) -> Ints:
    """Return `count` days, which are all the same where there are no times."""
    return np.zeros(count, np.int32) if times is None else (times // DAY).astype(np.int32)
