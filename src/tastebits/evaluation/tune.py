"""Searching a recipe's settings on a validation part of the training ratings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from tastebits.base.recipe import Recipe, parse_recipe
from tastebits.base.settings import check_count, check_switch, declared_settings
from tastebits.compute.cluster import Cluster, Tasks, connected
from tastebits.compute.progress import progress_bar
from tastebits.compute.threads import spans
from tastebits.data import readers
from tastebits.data.ratings import Ratings
from tastebits.data.table import Table
from tastebits.errors import DivergenceError, InputError
from tastebits.evaluation.ahead import ANY
from tastebits.evaluation.plan import Plan, Splits, has_stars
from tastebits.evaluation.trial import Trial
from tastebits.metrics.options import Lengths, Metric, Metrics, ScoreOptions, listed
from tastebits.metrics.scores import averaged, cells
from tastebits.ranking.conditions import several

_MOST_TRIALS = 100_000
_CLEAR_GAIN = 0.001
_USUAL_AHEAD = 5
Space = dict[str, list[Any]]


class _Attempt(NamedTuple):
    """`loss` is the metric, turned so that less is better; `cells` are the trial's columns."""

    loss: float
    recipe: Recipe
    cells: dict[str, Any]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Goal:
    """What every trial measures. The first metric of `options` decides."""

    options: ScoreOptions
    sign: int
    stops_early: bool
    threads: int | None

    @property
    def metric(self) -> str:
        return self.options.asked[0]


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`.

    Attributes:
        best: The best recipe, not yet fitted: call `best.fit(train)`.
        rmse: Its error on the validation ratings; None if it predicts no ratings.
        trials: Each trial's settings, metrics and `seconds`. The first is the recipe as given.
        metric: The column of `trials` that decided.
        score: The best recipe's value there, which flatters it a little.
        notes: What was left out of the validation ratings, as sentences.
    """

    best: Recipe
    rmse: float | None
    trials: Table
    metric: str
    score: float
    notes: tuple[str, ...]


def tune(
    recipe: Recipe | str,
    train: Any,
    *,
    trials: int = 30,
    grid: Mapping[str, Iterable[Any]] | None = None,
    method: str | None = None,
    plan: Plan | None = None,
    metric: Metric | None = None,
    metrics: Metrics = None,
    maximize: bool | None = None,
    n: Lengths = None,
    threshold: float | None = None,
    include_seen: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    cluster: Cluster = None,
) -> Tuning:
    """Look for better settings. No test ratings take part.

    Args:
        recipe: Where to start. Settings that differ from their defaults stay as they are. A
            trial that overfits gets its best epoch as `stop`.
        train: The training ratings, of which a random tenth is set aside to validate on. For a
            list metric on ratings in order, each user's last are, as many as the model's `ahead`.
        trials: How many trials, at most. A `grid` that is given is searched in full.
        grid: Settings and their values; by default, those that the model declares.
        method: "grid", or "optuna" (the `tune` extra), which searches the ranges that the values
            span. By default a given grid is searched as one, and otherwise Optuna is used if it is
            installed.
        plan: Another way to set validation ratings aside, such as `Plan(latest=5)`.
        metric: What decides: a name such as "mae" or "ndcg@20", or a function as for
            `Model.evaluate`. By default the first of `metrics`, or else RMSE, or NDCG for a model
            that only ranks and for click data.
        metrics: More metrics. Each gets a column of `trials`.
        maximize: Whether more of the metric is better. By default that holds for a list metric,
            and for a function of ratings that gives more to right predictions than to wrong ones.
        n: The length of the lists; 10 by default.
        threshold: The lowest rating that is relevant to a list.
        include_seen: Let lists repeat what a user has met. A later repeat is then held out.
        threads: How many threads each fit uses.
        progress: Whether to show a bar; by default, only on a terminal.
        cluster: A Dask client or a scheduler's address; each trial is a task.

    Returns:
        The best recipe, and every trial.

    Raises:
        InputError: There is no setting to search, the metric does not suit the model, or every
            trial diverged.

    Examples:
        >>> import tastebits as tb
        >>> ratings = tb.generate(users=200, items=60, ratings=4000)
        >>> tb.tune(tb.Baseline(shrinkage=1000), ratings, grid={"shrinkage": [5]}).best.label()
        'baseline(shrinkage=5.0)'
    """
    recipe = parse_recipe(recipe)
    check_count("trials", trials, _MOST_TRIALS)
    space = _space(recipe, grid)
    method = method or ("grid" if grid or not find_spec("optuna") else "optuna")
    if method not in ("grid", "optuna"):
        raise InputError(f"method must be grid or optuna, not {method!r}")
    if method == "optuna" and not find_spec("optuna"):
        raise InputError("Optuna is not installed; install the tune extra, or search a grid")
    points = (
        _grid_points(space, None if grid else trials - 1, recipe.seed) if method == "grid" else []
    )
    ratings = readers.read_ratings(train).without_probe()
    ranks_only = recipe.only_ranks or not has_stars(ratings)
    asked = [*listed(metric), *listed(metrics)] or ["ndcg" if ranks_only else "rmse"]
    options = replace(
        ScoreOptions.of(n, asked, threshold, include_seen=include_seen), is_brief=True
    )
    if ranks_only:
        options.require_only_lists()
    if maximize is None:
        maximize = options.is_higher_better(options.asked[0], ratings.rated().values)
    check_switch("maximize", maximize)
    may_stop = "stop" in recipe.settings().keys() - space.keys() - recipe.changed_settings().keys()
    goal = _Goal(options, -1 if maximize else 1, may_stop, threads)
    splits = Splits(ratings, _plan(plan, recipe, ratings, options.is_of_lists(goal.metric)))
    tried: list[_Attempt] = []
    with connected(cluster) as client, progress_bar(f"Tuning {recipe.name}", progress) as show:
        tasks = Tasks(client, splits)

        def attempt(batch: list[dict[str, Any]]) -> list[float]:
            for result in tasks.map(_attempt, [(recipe.with_settings(x), goal) for x in batch]):
                tried.append(result)
                show(len(tried), len(points) + 1 if method == "grid" else trials)
            return [result.loss for result in tried[-len(batch) :]]

        attempt([{}, *points])
        if method == "optuna":
            _search_with_optuna(space, attempt, spans(trials - 1, tasks.width), recipe.seed)
    best = min(tried, key=lambda trial: trial.loss)
    if best.loss == math.inf:
        raise DivergenceError(f"every trial of {recipe.name} diverged, or has no {goal.metric}")
    was_cut = may_stop and any(trial.recipe.settings()["stop"] for trial in tried)
    shown = [*space, "stop"] if was_cut else space
    table = Table.from_rows(
        {"trial": number}
        | {name: trial.recipe.settings()[name] for name in shown}
        | {name: trial.cells.get(name) for name in best.cells}
        for number, trial in enumerate(tried)
    )
    score = best.cells[goal.metric]
    return Tuning(best.recipe, best.cells.get("rmse"), table, goal.metric, score, best.notes)


def _plan(given: Plan | None, recipe: Recipe, ratings: Ratings, is_for_lists: bool) -> Plan:
    if given is not None:
        return given
    ahead = recipe.settings().get("ahead")
    if is_for_lists and ratings.is_ordered and ahead != ANY:
        return Plan(latest=int(ahead or _USUAL_AHEAD))
    # Not the usual split's seed, in case these are all the ratings and a test is yet to come.
    return Plan(seed=recipe.seed + 1)


def _attempt(splits: Splits, task: tuple[Recipe, _Goal]) -> _Attempt:
    """Try a recipe and, if it overfits and may be cut short, the same up to its best epoch."""
    recipe, goal = task
    whole, best_epoch = _validate(splits, recipe, goal)
    if best_epoch is None:
        return whole
    cut = recipe.with_settings({"stop": best_epoch})
    shorter, _ = _validate(splits, cut, replace(goal, stops_early=False))
    return min(whole, shorter, key=lambda trial: trial.loss)


def _validate(splits: Splits, recipe: Recipe, goal: _Goal) -> tuple[_Attempt, int | None]:
    options, folds = goal.options, []
    for fold in range(len(splits)):
        is_watched = goal.stops_early and fold == 0
        monitor = replace(options, asked=(goal.metric,)) if is_watched else None
        trial = Trial(recipe, fold, options, options.asks_for_lists, monitor, goal.threads, False)
        try:
            folds.append(trial.run(splits))
        except DivergenceError:
            return _Attempt(math.inf, recipe, {}), None
    figures = averaged([fold.figures for fold in folds])
    if goal.metric not in figures:
        raise InputError(f"{recipe.name} predicts no ratings here, so tune it on a list metric")
    values = cells(figures)
    row = {name: values[name] for name in (*options.asked, "rmse") if name in values}
    row["seconds"] = sum(fold.facts["seconds"] for fold in folds)
    loss = math.inf if (score := row[goal.metric]) is None else goal.sign * score
    best_epoch = _best_earlier_epoch(folds[0].curve, goal) if goal.stops_early else None
    return _Attempt(loss, recipe, row, folds[0].test_notes), best_epoch


def _best_earlier_epoch(curve: Table, goal: _Goal) -> int | None:
    """Look only at a fit's first stage, which is the one that `stop` ends."""
    points = [
        (goal.sign * value, point["epoch"])
        for point in curve
        if point["stage"] == curve["stage"][0]
        and (value := point.get(f"held_out_{goal.metric}")) is not None
    ]
    if not points:
        return None
    (least, epoch), last = min(points), points[-1][0]
    return epoch if least < last - _CLEAR_GAIN * abs(last) else None


def _space(recipe: Recipe, grid: Mapping[str, Iterable[Any]] | None) -> Space:
    if grid:
        space = {
            name: [
                recipe.with_settings({name: value}).settings()[name.replace("-", "_")]
                for value in several(values)
            ]
            for name, values in grid.items()
        }
    else:
        fixed = recipe.changed_settings()
        declared = declared_settings(recipe).items()
        space = {
            name: list(each.search) for name, each in declared if each.search and name not in fixed
        }
    if not space or not all(space.values()):
        raise InputError(f"{recipe.label()} has no setting left to search; give a grid of values")
    return {name.replace("-", "_"): values for name, values in space.items()}


def _grid_points(space: Space, most: int | None, seed: int) -> list[dict[str, Any]]:
    """Return the whole grid, or `most` of its points at random."""
    shape = [len(values) for values in space.values()]
    size = math.prod(shape)
    if most is None and size > _MOST_TRIALS:
        raise InputError(f"this grid has {size:,} points; the limit is {_MOST_TRIALS:,}")
    chosen = np.random.default_rng(seed).choice(
        size, min(size, size if most is None else most), replace=False
    )
    return [
        {name: values[at] for (name, values), at in zip(space.items(), point, strict=True)}
        for point in zip(*np.unravel_index(np.sort(chosen), shape), strict=True)
    ]


def _search_with_optuna(
    space: Space,
    attempt: Callable[[list[dict[str, Any]]], list[float]],
    batches: list[slice],
    seed: int,
) -> None:
    import optuna

    def suggest(trial: optuna.Trial, name: str, values: list[Any]) -> Any:
        kinds = set(map(type, values))
        if kinds not in ({int}, {float}):
            return trial.suggest_categorical(name, values)
        in_range = trial.suggest_int if kinds == {int} else trial.suggest_float
        return in_range(name, min(values), max(values), log=min(values) > 0)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed % 2**32))
        for batch in batches:
            asked = [study.ask() for _ in range(batch.start, batch.stop)]
            points = [
                {name: suggest(trial, name, x) for name, x in space.items()} for trial in asked
            ]
            for trial, error in zip(asked, attempt(points) if points else [], strict=True):
                study.tell(trial, error)
    finally:
        optuna.logging.set_verbosity(verbosity)
