"""Gibbs sampling of the factor model, a whole row at a time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.base.epochs import Learner
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.dataset.training_set import TrainingSet
from tastebits.latent.factors import FactorPredictor
from tastebits.latent.features import (
    landmark_features,
    svd_features,
)
from tastebits.latent.groups import TimeGroups
from tastebits.latent.placing import attribute_features, place_by_attributes
from tastebits.latent.teacher import Priors
from tastebits.linalg.dense import inner
from tastebits.linalg.row_engine import RowProblems, with_ones
from tastebits.linalg.rows import ITEMS, USERS
from tastebits.models.bayes.average import Average
from tastebits.models.bayes.noise import FOLD_IN_TRUST, Noise, TimeEffect
from tastebits.models.bayes.ordinal import HiddenScores, OrdinalPredictor
from tastebits.models.bayes.prior import RowPrior

# A start this wide keeps the learned prior from crushing the factors before they find anything.
_START_DEVIATION = 0.27
# Adler's over-relaxation: each draw lands opposite the last, so their errors largely cancel.
_OVERSHOOT = 0.85
_WARM_EPOCHS = 2
_REWEIGH_EVERY = 4, 8  # while burning in, and then
_LEFTOVERS_EVERY = 3  # noise and time effects move slowly, and cost a third of a sweep


@dataclass(frozen=True)
class Size:
    """How large a model to sample, and for how long."""

    factors: int
    epochs: int
    svd_rank: int


class Sampler(Learner[FactorPredictor]):
    """A row is a user's or an item's factors and then its bias. Lists hold users, then items."""

    label = "Sampling factors"

    def __init__(
        self,
        data: TrainingSet,
        size: Size,
        times: list[TimeGroups],
        seed: int,
        is_ordinal: bool = False,
    ) -> None:
        self.epochs = size.epochs
        self._burn_in = min(size.epochs // 2, 4 + size.epochs // 16)
        self._data, self._seed, self._factors = data, seed, size.factors
        self._sides = [data.by_user, data.by_item]
        self._over = [data.across, data.threads]  # for a sum over one side's rows
        svd = svd_features(data, size.svd_rank, seed)
        self._loadings = svd.loadings
        self._priors = [
            self._make_prior(svd.of_users, data.by_user.counts, data.user_table, data.across),
            self._make_prior(svd.of_items, data.item_counts, data.item_table, data.threads),
        ]
        generator = np.random.default_rng([seed, 3])
        self._rows = [
            _START_DEVIATION
            * over.own_generator(generator).standard_normal(
                (len(rows), size.factors + 1), np.float32
            )
            for rows, over in zip(self._sides, self._over, strict=True)
        ]
        self.noise = Noise(data)
        self._effects = [TimeEffect(groups, data) for groups in times]
        self._average = Average(data, size.factors, size.factors * 3 // 2 + 2)
        self._error = np.ones(1)
        self._targets = [
            data.scores.copy() if times or is_ordinal else data.scores,
            data.in_item_order(data.scores),
        ]
        self._residuals = np.empty(len(data), np.float32)
        self._scratch = np.empty(len(data) if times or is_ordinal else 0, np.float32)

    def _make_prior(
        self, svd: Floats, counts: Ints, table: Attributes, threads: Threads
    ) -> RowPrior:
        landmarks = landmark_features(svd, counts, svd.shape[1] * 3 // 4, self._seed, threads)
        features = [svd, landmarks, attribute_features(table)]
        return RowPrior(features, counts, self._factors + 1, threads)

    def state(self) -> list[Array]:
        parts: list[Any] = [*self._priors, self.noise, *self._effects, self._average]
        targets = [] if self._targets[USERS] is self._data.scores else self._targets
        return [*self._rows, self._error, *targets, *(x for part in parts for x in part.state())]

    def step(self, epoch: int) -> float:
        generator = np.random.default_rng([self._seed, 4, epoch])
        means = [self._draw_rows(side, epoch, generator) for side in (USERS, ITEMS)]
        if epoch <= self._burn_in:  # until then the latest sample stands alone, for the curve
            self._average.clear()
        self._average.add(means)
        if epoch % _LEFTOVERS_EVERY == 0 or epoch <= self._burn_in:
            self._draw_leftovers(epoch, generator)
        return float(self._error[0])

    def _draw_rows(self, side: int, epoch: int, generator: np.random.Generator) -> Floats:
        """Draw one side's prior and rows, given the other side. Return the rows' means."""
        prior, rows, other = self._priors[side], self._rows[side], self._rows[1 - side]
        reweigh = epoch > _WARM_EPOCHS and epoch % _REWEIGH_EVERY[epoch > self._burn_in] == 0
        overshoot = _OVERSHOOT if epoch >= _WARM_EPOCHS else 0.0
        prior_linear = prior.draw(rows, generator, reweigh, overshoot)
        weights = [self.noise.user_weights, self.noise.item_weights]
        problems = RowProblems(
            self._sides[side],
            self._targets[side],
            with_ones(other[:, :-1]),
            prior.precision,
            offset=other[:, -1],
            column_weight=weights[1 - side],
            data_weight=weights[side],
            prior_weight=prior.weights,
            prior_linear=prior_linear,
        )
        key = self._seed, epoch, side, self._over[side].rank
        return problems.redraw(rows, overshoot, key, self._over[1 - side])

    def redraw_targets(self, hidden: HiddenScores, epoch: int) -> None:
        """Put fresh hidden scores in the place of the ratings."""
        weights, targets = self.noise.rating_weights(self._scratch), self._targets[USERS]
        hidden.redraw(self._find_residuals(), weights, targets, [self._seed, 8, epoch])
        self._data.in_item_order(targets, out=self._targets[ITEMS])

    def _find_residuals(self) -> Floats:
        data, (users, items) = self._data, self._rows
        item_rows = np.insert(items, self._factors, 1, axis=1)
        data.by_user.products(with_ones(users), item_rows, data.threads, self._residuals)
        return np.subtract(self._targets[USERS], self._residuals, out=self._residuals)

    def _draw_leftovers(self, epoch: int, generator: np.random.Generator) -> None:
        data, residuals, targets = self._data, self._find_residuals(), self._targets[USERS]
        if self._effects and epoch > _WARM_EPOCHS:
            weights = self.noise.rating_weights(self._scratch)
            for effect in self._effects:
                sums = effect.groups.tally(weights, residuals, effect.over_ratings)
                moves = effect.draw(*sums, generator, keep=epoch >= self._burn_in)
                effect.groups.subtract(moves, residuals, targets, data.threads)
            data.in_item_order(targets, out=self._targets[ITEMS])
        self._error[0] = self.noise.draw(residuals, generator)

    def predictor(self) -> FactorPredictor:
        fitted = self._average.predictor(self._factors + 2)
        for effect in self._effects:
            term, usual = effect.groups.term(effect.average(), effect.over_ratings)
            bias = fitted.user_bias if effect.groups.of_users else fitted.item_bias
            bias += usual
            fitted = replace(fitted, terms=(*fitted.terms, term))
        items = fitted.item_rows()
        place_by_attributes(items, self._data.item_counts, self._data.item_table)
        fitted = fitted.with_item_rows(items)
        return replace(fitted, priors=self._stored_priors(fitted))

    def _stored_priors(self, fitted: FactorPredictor) -> Priors:
        """Carry the sampler's priors over to the basis of the average."""
        coefficients = self._priors[USERS].regress(fitted.user_rows(), self._loadings.shape[1])
        coefficients = coefficients.astype(np.float32)
        typical_user = float(
            np.median(self._data.across.gather(np.median(self.noise.user_weights)))
        )
        return Priors(
            self._carried_precision(USERS, fitted.user_rows(), fitted.item_factors),
            self._carried_precision(ITEMS, fitted.item_rows(), fitted.user_factors),
            self.noise.item_weights * typical_user * FOLD_IN_TRUST,
            coefficients[0],
            coefficients[1],
            self._loadings @ coefficients[2:],
        )

    def _carried_precision(self, side: int, rows: Floats, other_factors: Floats) -> Floats:
        """Map a sampled row to the averaged row that predicts most alike, and its prior with it."""
        threads, weights = self._over[1 - side], self._average.weights
        new = with_ones(other_factors)
        old = with_ones(self._average.latest_factors()[1 - side])
        gram = inner(new, new, threads, weights[1 - side]) + 1e-9 * np.eye(new.shape[1])
        carry = np.linalg.solve(gram, inner(new, old, threads, weights[1 - side]))
        covariance = carry @ np.linalg.solve(self._priors[side].precision, carry.T)
        # The average has directions that no single sample has.
        covariance += 0.03 * inner(rows, rows, self._over[side], weights[side])
        precision = np.linalg.inv(covariance + 1e-4 * np.eye(len(covariance)))
        return ((precision + precision.T) / 2).astype(np.float32)


class OrdinalSampler(Learner[OrdinalPredictor]):
    """Samples the same model on hidden scores, which it draws anew after each sweep."""

    label = Sampler.label

    def __init__(self, sampler: Sampler, hidden: HiddenScores) -> None:
        self.epochs, self._sampler, self._hidden = sampler.epochs, sampler, hidden

    def state(self) -> list[Array]:
        return [*self._sampler.state(), *self._hidden.state()]

    def step(self, epoch: int) -> float:
        error = self._sampler.step(epoch)
        if epoch >= _WARM_EPOCHS:
            self._sampler.redraw_targets(self._hidden, epoch)
        return error

    def predictor(self) -> OrdinalPredictor:
        return self._hidden.predictor(self._sampler.predictor(), self._sampler.noise.user_weights)
