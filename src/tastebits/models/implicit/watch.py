"""The recipe of `watch`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from tastebits.arrays import Array, Floats
from tastebits.base.epochs import Run
from tastebits.base.protocols import ItemScorer, Learned
from tastebits.base.recipe import MAX_FACTORS, Recipe, Shape
from tastebits.base.settings import setting
from tastebits.base.update import IncrementalUpdate
from tastebits.dataset.interactions import Interactions
from tastebits.dataset.training_set import TrainingSet
from tastebits.models.implicit.axes import Axes
from tastebits.models.implicit.links import Links
from tastebits.models.implicit.mix import PROFILE, Mix
from tastebits.models.implicit.probes import Probes, query_for
from tastebits.models.implicit.sampling import MOST_INTERACTIONS, sampled, shuffled
from tastebits.models.implicit.scorer import SignalScorer
from tastebits.models.implicit.signals import Signals
from tastebits.models.implicit.trends import Trends

_AHEAD = 5
_FEWEST_USERS = 400  # to try to learn a mix
_FEWEST_LISTS = 200
_SCALING_USERS = 200


def ahead_setting() -> Any:
    """Declare `ahead`, for a model that makes its lists with `watch`."""
    text = (
        "How many of a user's next events a list should foresee; any ignores their order. "
        f"Auto is {_AHEAD} where there is an order, and else any."
    )
    return setting(None, text, kind=int, low=1, high=1000, choices=("any",), kw_only=True)


@dataclass(frozen=True)
class Watch(Recipe):
    """What someone would watch, buy or click, from who met what; it needs no ratings.

    It counts tables of links between items: met together, the weights of EASE (Steck 2019)
    among popular items, and met just after or just before. Summed over a user's history, in which
    old events fade, they give an item's signals:

        signal(u, i) = sum over the user's items j of weight(u, j) * link(j, i)
        score(u, i)  = mix(signals, popularity, trend, predicted rating, profile)

    The mix is a small network, which learns by a softmax loss to find the interactions that were
    held out from some users. With too few users it is fixed. A dislike gives no pull.

    It makes lists and finds similar items, and predicts no rating. An unknown user gets the items
    that are popular of late.
    """

    name: ClassVar[str] = "watch"

    factors: int = setting(
        192, "How many neighbours an item keeps in a table of links.", low=1, high=MAX_FACTORS,
        search=(64, 192, 512),
    )  # fmt: skip
    ahead: int | str | None = ahead_setting()

    def can_shard(self) -> bool:
        return True

    def working_bytes(self, shape: Shape) -> float:
        counted = min(shape.ratings, MOST_INTERACTIONS)
        return 80.0 * counted + 50 * min(self.factors * shape.items, 20 * counted, 1e7) + 5e7

    def learn(self, data: TrainingSet, run: Run) -> SignalScorer:
        met, mix = self._interactions(data), None
        if np.count_nonzero(met.rows.counts > 1) >= _FEWEST_USERS:
            probed, mix = self._learn_mix(met, data, run.beside)
            signals = self._counted_again(probed.scales, met, data, probed.axes)
        else:
            signals = self._signals(met, data, data.popularity)
        scorer = SignalScorer(signals, mix or Mix.fixed(), len(met))
        if mix is None and isinstance(run.beside, ItemScorer):
            scorer = replace(scorer, mix=Mix.fixed(_profile_spread(scorer, met, data, run.beside)))
        return scorer

    def update(self, update: IncrementalUpdate, run: Run) -> Learned:
        """Count the tables again. A learned mix stays until the data has doubled or halved."""
        old, data = update.learned, update.data
        if not (isinstance(old, SignalScorer) and old.mix.lists) or update.is_idle:
            return super().update(update, run)
        met = self._interactions(data)
        if not old.size / 2 < len(met) < 2 * old.size:
            return self.learn(data, run)
        return replace(old, signals=self._counted_again(old.signals.scales, met, data))

    def _interactions(self, data: TrainingSet) -> Interactions:
        met = sampled(data, self.seed)
        return met if met.is_ordered and self.ahead != "any" else shuffled(met, self.seed)

    def _signals(self, met: Interactions, data: TrainingSet, counts: Array) -> Signals:
        links = Links.count(met, data.item_count, self.factors, data.threads)
        return Signals.of(links, Trends.of(met, counts), _some_users(met))

    def _counted_again(
        self, scales: Floats, met: Interactions, data: TrainingSet, near: Axes | None = None
    ) -> Signals:
        links = Links.count(met, data.item_count, self.factors, data.threads)
        trends, axes = Trends.of(met, data.popularity), Axes.of(met, data, self.seed, near)
        return Signals(links, trends, met.is_ordered, scales, axes)

    def _learn_mix(
        self, met: Interactions, data: TrainingSet, beside: Learned | None
    ) -> tuple[Signals, Mix | None]:
        probes = Probes.draw(met, self.ahead if isinstance(self.ahead, int) else _AHEAD, self.seed)
        left, all_met = (
            np.bincount(x.items, minlength=data.item_count) for x in (probes.rest, met)
        )
        signals = self._signals(probes.rest, data, data.popularity * left / np.maximum(all_met, 1))
        signals = replace(signals, axes=Axes.of(probes.rest, data, self.seed))
        examples = probes.examples(SignalScorer(signals, Mix.fixed(), 0), data, beside, self.seed)
        if len(examples.sizes) < _FEWEST_LISTS:
            return signals, None
        return signals, Mix.fixed().trained(examples, self.seed)


def _some_users(met: Interactions) -> Interactions:
    return met.of_users(np.arange(0, len(met.rows), len(met.rows) // _SCALING_USERS + 1))


def _profile_spread(
    scorer: SignalScorer, met: Interactions, data: TrainingSet, profile: ItemScorer
) -> float:
    """Return how far the profile's scores of a user's candidates lie apart."""
    query, allowed = query_for(_some_users(met), data, profile), np.ones(data.item_count, bool)
    found = scorer.signals.candidates(query.interactions, allowed, min(len(allowed), 50), False)
    return float(scorer.features(query, found)[..., PROFILE].std(1).mean())
