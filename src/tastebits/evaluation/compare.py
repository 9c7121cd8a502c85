"""Models side by side, on one split or on folds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from tastebits.api import registry
from tastebits.base.recipe import Recipe, parse_recipe
from tastebits.compute.cluster import Cluster, Tasks, connected
from tastebits.data import readers
from tastebits.data.ratings import Ratings
from tastebits.data.table import Table
from tastebits.errors import InputError, NoTimesError
from tastebits.evaluation.ahead import looking_ahead, suited_ahead
from tastebits.evaluation.lists import read_lists
from tastebits.evaluation.plan import Plan, Splits, has_stars
from tastebits.evaluation.trial import GivenLists, Outcome, Trial, attempt
from tastebits.metrics.held_out import NothingHeldOutError
from tastebits.metrics.options import Lengths, Metrics, ScoreOptions
from tastebits.metrics.scores import Scores, averaged, cells
from tastebits.models.implicit.popular import Popular
from tastebits.ranking.conditions import several

_LIST_LADDER = ("popular", "ease", "ials", "watch", "interests")
_MOST_ROWS = 1000
_TWO_POPULARITIES = (
    "The row popularity ranks items by all their users; the model popular favours recent ones."
)
_FIRST_COLUMNS = ("rmse", "rmse_low", "rmse_high", "mae", "train_rmse", "gain")
_LAST_COLUMNS = ("seconds", "parameters", "bytes_per_user", "note")


@dataclass
class _Row:
    """One row of a comparison, as its folds come in."""

    name: str
    recipe: Recipe | None = None
    swept: dict[str, Any] = field(default_factory=dict)
    folds: list[Outcome] = field(default_factory=list)
    failure: Exception | None = None

    def cells(self, baseline_rmse: float | None) -> dict[str, Any]:
        row: dict[str, Any] = {"model": self.name} | self.swept
        if self.failure is not None:
            verdict = "skipped" if isinstance(self.failure, NoTimesError) else "failed"
            return row | {"note": f"{verdict}: {str(self.failure) or type(self.failure).__name__}"}
        row |= cells(averaged([fold.figures for fold in self.folds]))
        for name in self.folds[0].facts:
            mean = float(np.mean([fold.facts[name] for fold in self.folds]))
            row[name] = round(mean) if name == "parameters" else mean
        if baseline_rmse and "rmse" in row:
            row["gain"] = 1 - row["rmse"] / baseline_rmse
        notes = dict.fromkeys(note for fold in self.folds for note in fold.notes)
        return row | ({"note": " ".join(notes)} if notes else {})


class Comparison(Scores):
    """A row for each model, in the order given. `compare` returns it.

    `rmse_low` and `rmse_high` bound a 95% confidence interval, `gain` is the share of the
    baseline's RMSE that is saved, and `seconds` is the time of one fit. A model that failed or was
    skipped has no figures, and its `note` says why.

    Attributes:
        curves: Each model's error after each epoch, on the first split.
        swept: The names of the settings that were swept, which are columns too.
        metric: The column of the headline figure: `rmse` if there is one, or else NDCG.
        recipes: The recipe of each row that has one, by its `model`.
        about: The `users`, `items`, `ratings` and `held_out` rows of the first split, whether it
            `has_ratings` and on what `scale`, and the `split` in words.
    """

    def __init__(
        self, rows: list[_Row], baseline_rmse: float | None, swept: Sequence[str],
        options: ScoreOptions, notes: list[str], about: dict[str, Any],
    ) -> None:  # fmt: skip
        filled = [row.cells(baseline_rmse) for row in rows]
        present = dict.fromkeys(name for row in filled for name in row)
        first = [name for name in ("model", *swept, *_FIRST_COLUMNS) if name in present]
        names = first + [name for name in present if name not in (*first, *_LAST_COLUMNS)]
        names += [name for name in _LAST_COLUMNS if name in present]
        scored = [row.folds if row.failure is None else [] for row in rows]
        trained_on = max(sum(fold.trained_on for fold in folds) for folds in scored)
        super().__init__(
            ({name: row.get(name) for name in names} for row in filled),
            [[fold.figures for fold in folds] for folds in scored],
            trained_on,
            [*notes, *_test_notes(scored, trained_on)],
        )
        self.swept, self.about = list(swept), about
        self.recipes = {row.name: row.recipe for row in rows if row.recipe}
        self.metric = "rmse" if "rmse" in present else options.column("ndcg")
        self.curves = Table.from_rows(
            {"model": row.name} | point
            for row, folds in zip(rows, scored, strict=True)
            for point in (folds[0].curve if folds else ())
        )


def compare(
    models: Iterable[Recipe | str] | Recipe | str | None,
    train: Any,
    test: Any = None,
    *,
    folds: int | None = None,
    plan: Plan | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    ranking: bool = False,
    n: Lengths = None,
    metrics: Metrics = None,
    threshold: float | None = None,
    include_seen: bool = False,
    lists: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
    cluster: Cluster = None,
) -> Comparison:
    """Fit models on the same ratings and score them on the same held-out ones.

    Pairs that were trained on are left out of every score, and counted.

    Args:
        models: Recipes or names. None is one of each family that suits the data, without `blend`.
        train: The ratings to fit. With no `test`, they are split: by Netflix's probe, or else at
            random into nine tenths and one.
        test: The held-out ratings.
        folds: Cross-validate on this many folds of `train`, and average.
        plan: Any other way to split `train`.
        sweep: Settings and the values to try, such as `{"factors": [8, 32, 128]}`. A model that
            has such a setting gets a row for each value.
        ranking: Also score lists, with popularity as a row. Click data and each option of lists
            imply it. A model that was given no `ahead` gets the one that suits the split.
        n: The length of the lists; 10 by default. Several give columns such as `ndcg@5`.
        metrics: Functions of your own, as for `Model.evaluate`. Each gets a column.
        threshold: The lowest rating that is relevant; by default, the top quarter of the scale is.
        include_seen: Let lists repeat what a user has met. A later repeat is then held out.
        lists: Lists that others made from `train`, as for `evaluate_lists`. Each gets a row.
        threads: How many threads each fit uses.
        progress: Whether to show bars; by default, only on a terminal.
        cluster: A Dask client or a scheduler's address; each model on each fold is a task.

    Returns:
        The table, which also gives intervals, paired differences and each user's results.

    Raises:
        InputError: Nothing is held out, an option is wrong, or every model failed on the data.

    Examples:
        >>> import tastebits as tb
        >>> table = tb.compare(["mean", "baseline"], tb.generate(users=200, items=60, ratings=4000))
        >>> table[1]["rmse"] < table[0]["rmse"]
        True
    """
    options = ScoreOptions.of(n, metrics, threshold, include_seen=include_seen)
    if lists is not None and test is None:
        raise InputError("`lists=` were made from one training part, so give `test=` with them")
    given = {} if lists is None else read_lists(lists)
    ratings = readers.read_ratings(train)
    are_stars = has_stars(ratings)
    ranking |= asks_for_ranking(options, n) or bool(given) or not are_stars
    sweep = {name: several(values) for name, values in (sweep or {}).items()}
    entries = _entries(default_ladder(ratings, ranking) if models is None else models, sweep)
    splits = _splits(ratings, test, folds, plan)
    rows = {recipe: _Row(recipe.label(), recipe, values) for recipe, values in entries}
    scores_stars = are_stars and len(splits[0][1].rated()) > 0
    ranks = {recipe: ranking or not scores_stars or recipe.only_ranks for recipe in rows}
    ahead = suited_ahead(splits.plan, *splits[0], test is not None) if any(ranks.values()) else None
    told = {recipe: looking_ahead(recipe, ahead) for recipe in rows if ranks[recipe]}
    baseline = registry.recipe("baseline")
    if scores_stars and not all(recipe.only_ranks for recipe in rows):
        rows = {baseline: _Row("baseline")} | rows
    tasks: list[tuple[_Row | None, Trial | GivenLists]] = []
    for fold in range(len(splits)):
        if any(ranks.values()):
            tasks.append((None, GivenLists(given, fold, options, threads)))
        for recipe, row in rows.items():
            has_curve = scores_stars and not recipe.only_ranks
            trial = Trial(
                told.get(recipe, recipe), fold, options, ranks.get(recipe, False),
                ScoreOptions.of(metrics="rmse") if has_curve else None, threads,
                progress if cluster is None else False,
            )  # fmt: skip
            tasks.append((row, trial))
    unfitted = _run(tasks, splits, cluster)
    shown = [rows[recipe] for recipe, _ in entries]
    has_lists = any(options.column("ndcg") in fold.figures for row in shown for fold in row.folds)
    if has_lists and not unfitted:  # a recipe did not declare that it only ranks
        late = [(None, GivenLists({}, fold, options, threads)) for fold in range(len(splits))]
        unfitted = _run(late, splits, None)
    if failure := all(row.failure for row in shown) and shown[0].failure:
        raise failure
    reference = rows[baseline].cells(None).get("rmse") if baseline in rows else None
    was_told = any(recipe != changed for recipe, changed in told.items())
    notes = [f"Lists were made with ahead={ahead}, which suits this split."] * was_told
    if unfitted and any(isinstance(recipe, Popular) and recipe.recent for recipe in rows):
        notes += [_TWO_POPULARITIES] * (ratings.times is not None)
    return Comparison(shown + unfitted, reference, list(sweep), options, notes, splits.about())


def asks_for_ranking(options: ScoreOptions, n: Lengths) -> bool:
    has_option = n is not None or options.threshold is not None or options.include_seen
    return has_option or options.asks_for_lists


def default_ladder(ratings: Ratings, ranking: bool) -> list[str]:
    """Return one model of each family that suits the data, and gradient descent beside SGD."""
    if not has_stars(ratings):
        return list(_LIST_LADDER)
    own = [family.name for family in registry.LADDER]
    names = [name for name in own if name != "blend" and not registry.recipe(name).only_ranks]
    names.insert(names.index("mf"), "mf:solver=gd")
    return names + [name for name in _LIST_LADDER if ranking and name not in names]


def _run(
    tasks: Sequence[tuple[_Row | None, Trial | GivenLists]], splits: Splits, cluster: Cluster
) -> list[_Row]:
    """Put each outcome into its row. Return the rows of the tasks that have none."""
    unfitted: dict[str, _Row] = {}
    with connected(cluster) as client:
        results = Tasks(client, splits).map(attempt, [task for _, task in tasks])
        for (row, _), result in zip(tasks, results, strict=True):
            if isinstance(result, Exception):
                if row is None or isinstance(result, NothingHeldOutError):
                    raise result
                row.failure = row.failure or result
            elif row is not None:
                row.folds.append(result)
            else:
                for name, outcome in result.items():
                    unfitted.setdefault(name, _Row(name)).folds.append(outcome)
    return list(unfitted.values())


def _entries(models: Any, sweep: dict[str, list[Any]]) -> list[tuple[Recipe, dict[str, Any]]]:
    """Return each recipe to try, with the values of its swept settings."""
    recipes = list(map(parse_recipe, [models] if isinstance(models, str | Recipe) else models))
    if not recipes:
        raise InputError("there is no model to compare")
    for name, values in sweep.items():
        if not values:
            raise InputError(f"the sweep of {name} has no values")
        if not any(name in recipe.settings() for recipe in recipes):
            raise InputError(f"none of these models has a setting {name!r} to sweep")
    entries = []
    for recipe in recipes:
        names = [name for name in sweep if name in recipe.settings()]
        for values in product(*(sweep[name] for name in names)):  # type: ignore[assignment]
            swept = recipe.with_settings(dict(zip(names, values, strict=True)))
            entries.append((swept, {name: swept.settings()[name] for name in names}))
            if len(entries) > _MOST_ROWS:
                raise InputError(f"a comparison takes up to {_MOST_ROWS:,} rows")
    return entries


def _splits(ratings: Ratings, test: Any, folds: int | None, plan: Plan | None) -> Splits:
    ways = [test is not None, folds is not None, plan not in (None, Plan())]
    if sum(ways) > 1:
        raise InputError("give held-out ratings or a way to split, not both")
    plan = Plan(folds=folds) if folds is not None or plan is None else plan
    if test is None:
        return Splits(ratings, plan)
    held_out = readers.read_ratings(test, **ratings.event_options)
    return Splits(ratings.without_probe(), plan, held_out.probe_or_all())


def _test_notes(scored: list[list[Outcome]], trained_on: int) -> list[str]:
    if max(map(len, scored)) == 1:
        return [note for folds in scored for fold in folds for note in fold.test_notes]
    return [f"Left out {trained_on:,} rows in all, whose pairs were trained on."] * bool(trained_on)
