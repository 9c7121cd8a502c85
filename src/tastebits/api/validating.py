"""Scoring the epochs of a fit, for its curve or to stop it early."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tastebits.api.scoring import list_figures
from tastebits.base.contents import Contents
from tastebits.base.epochs import HeldOut, Run
from tastebits.base.protocols import ItemScorer, Learned, Query, RatingPredictor
from tastebits.base.recipe import Recipe
from tastebits.data.ratings import Ratings
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.metrics.held_out import Trained
from tastebits.metrics.lists import Judge
from tastebits.metrics.options import Metric, ScoreOptions
from tastebits.metrics.ratings import rating_figures

_MOST_LISTS = 5000  # each epoch


def watched(
    recipe: Recipe, data: TrainingSet, run: Run, validation: Ratings | None,
    monitor: Ratings | None, metric: Metric | ScoreOptions | None,
) -> HeldOut | None:  # fmt: skip
    """Return what scores each epoch on the `validation` or the `monitor` ratings, if any."""
    if (test := monitor if validation is None else validation) is None:
        if metric is not None:
            raise InputError("`metric=` needs ratings to score: give `validation=`")
        return None
    if metric is None:
        metric = "rmse" if len(data.history) and not recipe.only_ranks else "ndcg"
    options = metric if isinstance(metric, ScoreOptions) else ScoreOptions.of(metrics=metric)
    if len(options.asked) != 1:
        raise InputError("`metric=` takes one metric")
    options, (column,) = replace(options, is_brief=True), options.asked
    trained = Trained.of(data)
    if options.is_of_lists(column):
        judge = Judge.of(trained, test, options, data.scale)
        run.notes.extend(judge.held.notes())
        return _of_lists(data, judge.sample(_MOST_LISTS), column, validation is not None)
    if recipe.only_ranks:
        raise InputError(f"{recipe.name} predicts no ratings, so give a list metric, such as ndcg")
    held = trained.held_out_ratings(test)
    run.notes.extend(held.notes())
    return _of_ratings(data, held.rows, options, validation is not None)


def _of_ratings(data: TrainingSet, test: Ratings, options: ScoreOptions, decides: bool) -> HeldOut:
    data.scale.check_held_out(test, len(data))
    query = Query.of(test, data.user_table.ids, data.item_table.ids, data.history)
    (column,) = options.asked

    def measure(learned: Learned) -> float | None:
        if not isinstance(learned, RatingPredictor):
            return None
        predictions = data.scale.to_ratings(learned.score(query))
        if not np.isfinite(predictions).all():
            return None  # the fit is about to be found diverged
        return rating_figures(test, predictions, options)[column].value

    return HeldOut(column, measure, options.is_higher_better(column, test.values), decides)


def _of_lists(data: TrainingSet, judge: Judge, column: str, decides: bool) -> HeldOut:
    def measure(learned: Learned) -> float | None:
        if not isinstance(learned, ItemScorer | RatingPredictor):
            return None
        by = "both" if isinstance(learned, ItemScorer) else "rating"
        return list_figures(Contents.of(data, learned), judge, by, data.threads)[column].value

    return HeldOut(column, measure, True, decides)
