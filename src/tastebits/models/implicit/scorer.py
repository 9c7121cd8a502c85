"""The item scorer of `watch` and of every default list."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tastebits.arrays import Floats, Ints, Mask
from tastebits.base.protocols import Contribution, ItemScorer, ListQuery
from tastebits.compute.threads import spans
from tastebits.dataset.support import Support
from tastebits.linalg.rows import pad
from tastebits.models.implicit import mix as columns
from tastebits.models.implicit.histories import traits
from tastebits.models.implicit.links import TOGETHER
from tastebits.models.implicit.mix import Mix
from tastebits.models.implicit.pulls import EXPLAINED_ITEMS, REST, own_items
from tastebits.models.implicit.signals import Candidates, Signals

CANDIDATES = 200
BLOCK_USERS = 64  # so that their features stay in the cache

_FAINT = 0.1  # a signal counts by its log above this size, and in proportion below it
_FAIR = 0.55  # of the way up the scale; a prediction under it, and under the mean, is low
_VECTOR_SIZE = 48


@dataclass(frozen=True, eq=False)
class SignalScorer(ItemScorer, kind="signal-scorer"):
    """Ranks a user's best `CANDIDATES` by a mix of their signals, and the rest by rough score.

    It holds no user, so a newcomer, a basket or a fresh event is served with no fit.

    Attributes:
        size: How many interactions there were when the mix was chosen.
    """

    signals: Signals
    mix: Mix
    size: int

    def top_items(
        self, query: ListQuery, allowed: Mask, n: int, skips_seen: bool
    ) -> tuple[Ints, Floats]:
        items = np.full((len(query.users), n), -1, np.int32)
        scores, signals = np.full(items.shape, -np.inf, np.float32), self.signals
        count, length = min(CANDIDATES, len(allowed)), min(n, len(allowed))
        for block, part in _in_blocks(query):
            found = signals.candidates(part.interactions, allowed, count, skips_seen)
            keys = np.where(found.items < 0, -np.inf, self._scores(part, found))
            order = np.argsort(-keys)[:, :n] + count * np.arange(len(keys))[:, None]
            items[block, :count], scores[block, :count] = found.items.take(order), keys.take(order)
            if length > count:
                rest, rough = signals.rough_list(part.interactions, allowed, length, skips_seen)
                logs = _following(rough, rough[:, count - 1, None], scores[block, count - 1, None])
                items[block, count:length] = rest[:, count:]
                scores[block, count:length] = np.where(rest < 0, -np.inf, logs)[:, count:]
        return items, scores

    def score_items(self, query: ListQuery) -> Floats:
        """Return the scores that the items would have as candidates."""
        everything = np.ones(len(self.signals.priors), bool)
        scores = np.empty((len(query.users), len(everything)), np.float32)
        for block, part in _in_blocks(query):
            found = self.signals.candidates(part.interactions, everything, len(everything), False)
            np.put_along_axis(scores[block], found.items, self._scores(part, found), 1)
        return scores

    def features(self, query: ListQuery, found: Candidates) -> Floats:
        """Return a row for each candidate, with the columns that `mix` names."""
        features = np.zeros((*found.items.shape, columns.FEATURES), np.float32)
        items, trends = np.maximum(found.items, 0), self.signals.trends
        logs = _signed_logs(found.signals)
        features[..., columns.LINKED] = logs[..., 1:]
        features[..., columns.BROAD] = _signed_logs(found.broad)
        features[..., columns.DISLIKES] = -logs[..., 0]
        features[..., columns.ITEM] = self._item_features.take(items, 0)
        own = traits(query.interactions, trends.now or None)
        features[..., columns.USER] = np.where(np.isnan(own), self.mix.centres[columns.USER], own)[
            :, None
        ]
        features[..., columns.ROUGH] = np.log(np.maximum(found.rough, 1e-30))
        if query.predictor:
            predicted = query.predictor.score_rows(query.users, items, query.history).clip(-4, 4)
            features[..., columns.PREDICTION] = predicted
            low, high = query.scale.score_range
            fair = min(low + _FAIR * (high - low), 0)
            features[..., columns.LOW_PREDICTION] = np.minimum(predicted - fair, 0)
        if query.profile:
            features[..., columns.PROFILE] = query.profile.score_chosen(query, items)
        # Items that nobody has met must tie, so that likeness to the history can order them.
        features[query.catalogue.counts[items] == 0, columns.PREDICTION :] = 0
        return features

    def _scores(self, query: ListQuery, found: Candidates) -> Floats:
        """Return log odds against a middling item that has no link with the user's."""
        features, is_guided = self.features(query, found), bool(query.predictor or query.profile)
        plain = self._unlinked(features, self._middling_item)

        def odds(mix: Mix, users: Mask | slice) -> Floats:
            return mix.scores(features[users], is_guided) - mix.scores(plain[users], is_guided)

        scores = odds(self.mix, slice(None))
        if (are_unknown := query.interactions.rows.counts == 0).any():  # it never saw such a user
            scores[are_unknown] = odds(Mix.fixed(), are_unknown)
        return scores

    def _unlinked(self, features: Floats, item: int) -> Floats:
        """Return the features that an item has for each user by its popularity alone."""
        plain = np.zeros((len(features), 1, columns.FEATURES), np.float32)
        plain[..., columns.USER] = features[:, :1, columns.USER]
        plain[..., columns.ITEM] = self._item_features[item]
        plain[..., columns.ROUGH] = np.log(self.signals.priors[item])
        return plain

    def without_rare(self, support: Support) -> SignalScorer:
        mix = self.mix.without_axes(self.signals.like_the_axes) if self.signals.axes else self.mix
        return replace(self, signals=support.strip(self.signals), mix=mix)

    def causes(self, query: ListQuery, items: Ints) -> Ints:
        return self.signals.causes(query.interactions, items)

    def contributions_to_rank(self, query: ListQuery, item: int) -> list[Contribution]:
        """Return parts that add up to the item's score in the user's list without rules.

        What the signals add to the score is shared among the user's items by their pulls. Those
        that `causes` names come first.
        """
        met, only = query.interactions, np.arange(len(self.signals.priors)) == item
        found = self.signals.candidates(met, only, 1, skips_seen=False)
        features, is_guided = self.features(query, found), bool(query.predictor or query.profile)
        mix = self.mix if len(met) else Mix.fixed()
        sides = features[0, 0] * mix.linear[int(is_guided)]
        features[..., columns.DISLIKES :] = 0
        stages = [*(self._unlinked(features, x) for x in (self._middling_item, item)), features]
        popularity, linked = np.diff(mix.scores(np.hstack(stages), is_guided)[0]).tolist()
        own, pulls = self.signals.pulls(met, item)
        causes = self.causes(query, found.items)[0, 0]
        cited = np.lexsort((-pulls, own != causes[1], own != causes[0]))[:EXPLAINED_ITEMS]
        pulls = np.maximum(pulls, 0)
        whole = max(float(found.rough[0, 0] - self.signals.priors[item]), float(pulls.sum()), 1e-30)
        shares = pulls[cited] * (max(linked, 0) / whole)
        others = {
            REST: linked - shares.sum(),
            "disliked items": sides[columns.DISLIKES],
            "predicted rating": sides[columns.PREDICTION : columns.PROFILE].sum(),
            "profile": sides[columns.PROFILE],
            f"not among the {CANDIDATES} candidates": self._shortfall(query, item, found),
        }
        return [
            Contribution("popularity", popularity),
            *own_items(query, own[cited], shares),
            *(Contribution(label, float(x)) for label, x in others.items() if abs(x) > 1e-6),
        ]

    def _shortfall(self, query: ListQuery, item: int, found: Candidates) -> float:
        """Return how far an unseen item's score lies from the one it would have as a candidate."""
        met, allowed = query.interactions, np.ones(len(self.signals.priors), bool)
        if len(allowed) <= CANDIDATES or item in met.items:
            return 0.0
        best = self.signals.candidates(met, allowed, CANDIDATES, skips_seen=True)
        if item in best.items:
            return 0.0
        listed = _following(found.rough, best.rough.min(), self._scores(query, best).min())
        return (listed - self._scores(query, found)).item()

    def similarities(self, item: int) -> Floats:
        """Return the cosines of who met this item and who met its neighbours; zero for others."""
        links = self.signals.links
        own = slice(links.indptr[item], links.indptr[item] + links.sizes[item, TOGETHER])
        found, strengths = np.zeros(len(links.sizes), np.float32), links.strengths[own]
        found[links.neighbours[own]] = strengths / strengths.max(initial=1e-30)
        return found

    def item_vectors(self) -> Floats:
        return self._vectors

    @cached_property
    def _vectors(self) -> Floats:
        """Smooth random vectors over the links, until neighbours lie close together."""
        rows, strengths = self.signals.links.table(TOGETHER)
        owners = rows.row_indices()
        shares = (strengths / np.bincount(owners, strengths)[owners]).astype(np.float32)
        size, is_linked = min(_VECTOR_SIZE, len(rows)), rows.counts[:, None] > 0
        vectors: Floats = np.random.default_rng(0).standard_normal((len(rows), size), np.float32)
        for _ in range(6):
            vectors = rows.weighted_sums(shares, pad(vectors))[:, :size] + vectors * is_linked / 4
            vectors -= is_linked * (vectors.sum(0) / np.float32(max(is_linked.sum(), 1)))
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
        return vectors

    @cached_property
    def _middling_item(self) -> int:
        counts = self.signals.trends.counts
        return int(np.argsort(-counts, kind="stable")[np.count_nonzero(counts) // 2])

    @cached_property
    def _item_features(self) -> Floats:
        trends = self.signals.trends
        return np.column_stack([np.log1p(trends.counts), trends.liking, trends.rises])


def _following(rough: Floats, least_rough: Floats, least_score: Floats) -> Floats:
    """Return scores by which the items that are no candidates follow on, just under the last."""
    logs, least_log = (np.log(np.maximum(values, 1e-30)) for values in (rough, least_rough))
    return logs + (least_score - least_log - 0.01)


def _signed_logs(signals: Floats) -> Floats:
    sizes = np.abs(signals)
    sizes *= 1 / _FAINT
    sizes += 1
    return np.copysign(np.log(sizes, out=sizes), signals, out=sizes)


def _in_blocks(query: ListQuery) -> Iterator[tuple[slice, ListQuery]]:
    blocks = spans(len(query.users), BLOCK_USERS)
    for at in blocks:
        yield at, query if len(blocks) == 1 else query.of_users(np.arange(at.start, at.stop))
