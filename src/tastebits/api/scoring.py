"""Judging a model by held-out ratings and events."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from tastebits.api.predictions import are_rated
from tastebits.api.predictions import ratings as predicted
from tastebits.api.state import ModelState
from tastebits.base.contents import Contents
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads
from tastebits.data import readers
from tastebits.data.ids import UNKNOWN
from tastebits.data.ratings import Ratings
from tastebits.metrics.figures import Figures
from tastebits.metrics.held_out import Trained
from tastebits.metrics.lists import Judge
from tastebits.metrics.options import Lengths, Metrics, ScoreOptions
from tastebits.metrics.ratings import Evaluation
from tastebits.metrics.scores import Scores
from tastebits.ranking.filters import Filters
from tastebits.ranking.ranker import Ranker

POPULARITY = "popularity"


class Scoring(ModelState):
    """The methods of `Model` that judge it."""

    def evaluate(
        self,
        ratings: Any,
        ranking: bool = False,
        n: Lengths = None,
        *,
        metrics: Metrics = None,
        threshold: float | None = None,
        include_trained: bool = False,
    ) -> Evaluation:
        """Measure the error on held-out ratings. Pairs that were trained on are left out.

        Args:
            ratings: `Ratings`, or anything that `read_ratings` takes. Of Netflix's, the probe.
            ranking: Also score lists, as `evaluate_lists` does. A list metric in `metrics` asks for
                that too.
            n: The length of those lists, or several lengths; 10 by default.
            metrics: Functions of your own, or a dict of them by name. `f(ratings, predictions)`
                returns a number, or one for each rating; `f(items, relevant)` scores one list.
            threshold: The lowest rating that is relevant to a list.
            include_trained: Score the pairs that were trained on too.

        Returns:
            The errors, with how many ratings were scored and how many left out.

        Raises:
            InputError: Every pair was trained on, the ratings are on another scale, or this model
                predicts no ratings.

        Examples:
            >>> import tastebits as tb
            >>> model = tb.Mean().fit([("ann", "Heat", 5), ("bob", "Up", 3)])
            >>> errors = model.evaluate([("ann", "Heat", 5), ("ann", "Up", 2)])
            >>> errors.rmse, errors.ratings, errors.trained_on
            (2.0, 1, 1)
        """
        options = ScoreOptions.of(n, metrics, threshold, include_trained=include_trained)
        test = readers.read_ratings(ratings, defaults=remembered(self.contents))
        errors = evaluation(self.contents, test, options)
        if not (ranking or options.asks_for_lists):
            return errors
        return replace(errors, ranking=list_scores(self, test, options))

    def evaluate_lists(
        self,
        ratings: Any,
        n: Lengths = None,
        by: str = "both",
        *,
        metrics: Metrics = None,
        threshold: float | None = None,
        include_seen: bool = False,
        include_trained: bool = False,
    ) -> Scores:
        """Score this model's lists on held-out ratings or events, beside those of popularity.

        All items compete. Pairs that were trained on are left out, as are users new to the model.

        Args:
            ratings: `Ratings`, or anything that `read_ratings` takes. Of Netflix's, the probe.
            n: The length of the lists; 10 by default. Several give columns such as `ndcg@5`.
            by: How the lists are ordered, as for `recommend`.
            metrics: Functions of your own, or a dict of them by name. `f(items, relevant)` scores
                one user's list, and is given their id if it has a parameter `user`.
            threshold: The lowest rating that is relevant; by default, the top quarter of the scale
                is. An event is relevant unless it is a dislike.
            include_seen: Let lists repeat what a user has met. A later repeat is then held out.
            include_trained: Score the pairs that were trained on too, with `include_seen`.

        Returns:
            A row for this model and one for popularity, with `ndcg`, `recall`, `precision`,
            `hit_rate`, `mrr`, `map`, `coverage`, `novelty` and `diversity`.

        Raises:
            InputError: Every pair was trained on, or no known user has a relevant item.

        Examples:
            >>> import tastebits as tb
            >>> train, test = tb.generate(users=200, items=60, ratings=4000).split_random()
            >>> scores = tb.Watch().fit(train).evaluate_lists(test, n=[5, 20])
            >>> scores["model"].tolist(), scores.columns[1]
            (['watch', 'popularity'], 'ndcg@5')
        """
        options = ScoreOptions.of(n, metrics, threshold, by, include_seen, include_trained)
        options.require_only_lists()
        test = readers.read_ratings(ratings, defaults=remembered(self.contents))
        return list_scores(self, test, options)


def remembered(contents: Contents) -> dict[str, Any]:
    """Return the options about events under which a model's own rows were read."""
    return dict(contents.event_options.get("defaults", {}))


def list_scores(model: ModelState, test: Ratings, options: ScoreOptions) -> Scores:
    judge = judge_for(model.contents, test, options)
    with Threads() as threads:
        models = {
            model.recipe.label(): list_figures(model.listable, judge, options.by, threads),
            POPULARITY: list_figures(model.contents, judge, POPULARITY, threads),
        }
    return Scores.of(models, judge.held.trained_on, judge.notes())


def trained_by(contents: Contents) -> Trained:
    history = contents.history if contents.history.size else None
    return Trained(contents.users, contents.catalogue.ids, history)


def evaluation(contents: Contents, test: Ratings, options: ScoreOptions) -> Evaluation:
    contents.require_predictor()
    contents.scale.check_held_out(test, int(contents.catalogue.rating_counts.sum()))
    held = trained_by(contents).held_out_ratings(test, options.include_trained)
    query = contents.query(held.rows)
    warm = (query.users != UNKNOWN) & are_rated(contents, query)
    return Evaluation.of(held, predicted(contents, query), warm, options)


def judge_for(contents: Contents, test: Ratings, options: ScoreOptions) -> Judge:
    contents.require_history()
    return Judge.of(trained_by(contents), test, options, contents.scale)


def list_figures(contents: Contents, judge: Judge, by: str, threads: Threads) -> Figures:
    """Make the lists of the judge's users, and score them."""
    ranker = Ranker(contents, judge.longest, by, Filters(include_seen=judge.options.include_seen))
    with announcing_compilation():
        batches = ranker.batches(judge.users, lambda ranked: ranked.items, threads, False)
        return judge.figures(np.concatenate([block for batch in batches for block in batch]))
