"""The recipe of `bits`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from tastebits.base.epochs import Run
from tastebits.base.recipe import MAX_EPOCHS, MAX_FACTORS, Recipe, Shape
from tastebits.base.settings import setting
from tastebits.base.update import IncrementalUpdate
from tastebits.dataset.training_set import TrainingSet
from tastebits.models.bayes.recipe import Bayes, sampler_bytes
from tastebits.models.bayes.sampler import Sampler, Size
from tastebits.models.bits.distiller import Distiller
from tastebits.models.bits.predictor import MAX_BITS, BitPredictor
from tastebits.models.bits.readable import followed_bits, were_known
from tastebits.models.bits.start import first_bits
from tastebits.models.bits.update import teacher_of, update_bits

_ROUNDS_LIKE = 4  # with more, the bits would drift from what their names say


@dataclass(frozen=True)
class Bits(Recipe):
    """Taste bits, distilled from the Bayesian factor model.

    A rating is the item's base, plus the user's offset, plus the item's weight for each of the
    user's bits that is on, and nothing else (Deyo and Elser, 2023). Bits and weights are fitted to
    the predictions of a `Bayes` teacher, since bits fitted to noisy ratings overfit. An unknown
    user gets what a typical user would; an unknown item, the mean plus the user's offset on
    obscure items.
    """

    name: ClassVar[str] = "bits"

    bits: int = setting(16, "Bits for each user.", low=1, high=MAX_BITS, search=(8, 16, 32))
    factors: int | None = setting(
        None, "The teacher's factors.", kind=int, low=1, high=MAX_FACTORS, search=(14, 30, 46)
    )
    epochs: int | None = setting(None, "The teacher's sweeps.", kind=int, low=1, high=MAX_EPOCHS)
    rounds: int = setting(24, "Rounds of distillation.", low=1, high=MAX_EPOCHS)

    def can_shard(self) -> bool:
        return True

    def working_bytes(self, shape: Shape) -> float:
        return sampler_bytes(self._teacher_size(shape), shape)

    def learn(self, data: TrainingSet, run: Run) -> BitPredictor:
        old = followed_bits(run, self.bits, Bits.bits)
        # A teacher with time effects gives worse bits, as they take a part of its biases.
        size = self._teacher_size(Shape.of(data))
        taught = run.unscored().train(Sampler(data, size, [], self.seed))
        teacher, rows = teacher_of(taught), taught.user_rows()
        if old is None:
            start = first_bits(data, teacher, rows, self.bits)
            return run.train(Distiller(data, teacher, rows, start, self.rounds))
        start, new = old.user_rows(), np.flatnonzero(~were_known(old))
        start[new] = old.fold_in(data.history.of_users(new), data.threads).user_rows()
        return run.train(Distiller(data, teacher, rows, start, min(self.rounds, _ROUNDS_LIKE), old))

    def update_users(self, update: IncrementalUpdate) -> BitPredictor:
        return update_bits(update)

    def update(self, update: IncrementalUpdate, run: Run) -> BitPredictor:
        return update_bits(update)

    def _teacher_size(self, shape: Shape) -> Size:
        effort = 0.4 if self.bits <= 16 else 1.0  # few bits cannot hold what more effort finds
        return Bayes(factors=self.factors, epochs=self.epochs).size(shape, effort)
