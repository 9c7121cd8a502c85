"""EASE, exactly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastebits.arrays import Floats, Ints
from tastebits.base.epochs import Run
from tastebits.base.protocols import Contribution, ItemScorer, ListQuery
from tastebits.base.recipe import Recipe, Shape
from tastebits.base.settings import setting
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.models.implicit.histories import liked_pairs
from tastebits.models.implicit.pulls import explained, strongest_causes
from tastebits.models.implicit.ridge import gram_matrix, regress
from tastebits.storage.stored import array

MOST_ITEMS = 50_000


@dataclass(frozen=True, eq=False)
class ItemWeights(ItemScorer, kind="item-weights"):
    """score(u, i) = the sum, over the user's items j, of weight(u, j) * weights[j, i]."""

    weights: Floats = array("items", "items")

    def score_items(self, query: ListQuery) -> Floats:
        from scipy.sparse import csr_array

        rows, values = liked_pairs(query.interactions)
        liked = csr_array((values, rows.indices, rows.indptr), (len(rows), len(self.weights)))
        scores: Floats = liked @ self.weights
        scores[~scores.any(1)] = query.catalogue.counts / max(query.catalogue.counts.max(), 1)
        return scores

    def causes(self, query: ListQuery, items: Ints) -> Ints:
        return strongest_causes(query, items, self._links)

    def contributions_to_rank(self, query: ListQuery, item: int) -> list[Contribution]:
        return explained(query, item, self._links, float(self.score_items(query)[0, item]))

    def similarities(self, item: int) -> Floats:
        both = np.maximum(self.weights[item] + self.weights[:, item], 0)
        return both / both.max(initial=1e-30)

    def _links(self, own: Ints, listed: Ints) -> Floats:
        return self.weights[own[:, None], listed]


@dataclass(frozen=True)
class EASE(Recipe):
    """Each item regressed on all the others, in closed form (Steck 2019); up to 50,000 items.

        B minimises |X - XB|^2 + penalty * |B|^2, with zeros on its diagonal
        score(u, i) = X[u] . B[:, i]

    X holds the weight of each user's interactions with each item, and 0 for a dislike. Memory grows
    as the square of the items, and time as their cube. It predicts no rating. An unknown user gets
    the popular items.
    """

    name: ClassVar[str] = "ease"

    penalty: float | None = setting(
        None, "The ridge on the weights; auto is 40 plus twice an item's mean number of users.",
        kind=float, low=0.1, high=1e9, search=(20.0, 100.0, 500.0, 2500.0),
    )  # fmt: skip

    def working_bytes(self, shape: Shape) -> float:
        return 60.0 * shape.ratings + 4.0 * shape.items * (shape.items + 2048)

    def check_memory(self, shape: Shape) -> None:
        _check_items(shape.items)
        super().check_memory(shape)

    def learn(self, data: TrainingSet, run: Run) -> ItemWeights:
        _check_items(data.item_count)
        rows, values = liked_pairs(data.interactions())
        penalty = self.penalty or 40 + 2 * len(values) / int(np.count_nonzero(data.popularity))
        gram = gram_matrix(rows, values, data.item_count, data.threads)
        return ItemWeights(regress(gram, penalty, data.threads))


def _check_items(count: int) -> None:
    if count > MOST_ITEMS:
        raise InputError(
            f"ease holds a weight for every two items, so it takes at most {MOST_ITEMS:,} items, "
            f"not {count:,}; `model=watch` and `model=ials` take any number"
        )
