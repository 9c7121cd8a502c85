"""Commands that compare models and search their settings."""

from contextlib import nullcontext
from typing import Annotated

import typer

import tastebits as tb
from tastebits.cli import options, output, web
from tastebits.cli.evaluating import (
    Against,
    IncludeSeen,
    Intervals,
    Lengths,
    Metrics,
    PerUser,
    Threshold,
    details,
    named_lists,
    parse_lengths,
    parse_metrics,
    print_scores,
)
from tastebits.cli.fitting import Fresh, check_model_output, replacing_model, save_with_notes
from tastebits.cli.options import (
    AsJson,
    At,
    Folds,
    ItemsFile,
    Latest,
    ModelName,
    RatingsFiles,
    Reading,
    Seed,
    Settings,
    Threads,
    UsersFile,
)

_FORMATS = {"gain": "z.1%", "seconds": ".2f", "parameters": ",", "bytes_per_user": ",.0f"}


@options.with_reading_options
def compare(
    ratings: RatingsFiles,
    reading: Reading,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "--models",
            help="Names, with any settings, as in baseline,mf:factors=32. By default, the ladder.",
        ),
    ] = None,
    items: ItemsFile = None,
    users: UsersFile = None,
    test: Annotated[
        str | None, typer.Option(metavar="FILE", help="Held-out ratings; or else a random tenth.")
    ] = None,
    latest: Latest = None,
    at: At = None,
    folds: Folds = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B,C", help="Try each value of a setting.")
    ] = None,
    ranking: Annotated[
        bool, typer.Option("--ranking", help="Also score lists, as on click data.")
    ] = False,
    n: Lengths = None,
    metrics: Metrics = None,
    threshold: Threshold = None,
    include_seen: IncludeSeen = False,
    lists: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Lists that others made from RATINGS; each gets a row."),
    ] = None,
    intervals: Intervals = False,
    against: Against = None,
    per_user: PerUser = None,
    seed: Seed = None,
    threads: Threads = None,
    cluster: options.ClusterAddress = None,
    report: web.ReportFile = None,
    charts: web.ChartsFolder = None,
    chart_format: web.ChartFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Fit models on one split or on folds, and show them side by side.

    Example: tastebits compare ml-1m.zip --model baseline,mf,bits --sweep factors=8,32
    """
    from tastebits.base.recipe import parse_recipe
    from tastebits.evaluation.compare import asks_for_ranking, default_ladder
    from tastebits.metrics.options import ScoreOptions
    from tastebits.metrics.scores import find_row

    def recipes(names: list[str]) -> "list[tb.Recipe]":
        """A seed among a model's own settings outranks the seed for all."""
        for_all = {} if seed is None else {"seed": seed}
        return [
            parse_recipe(name).with_settings({} if "seed=" in name else for_all) for name in names
        ]

    chosen = recipes(
        [
            name
            for text in models or []
            for name in ([text] if "members=" in text else text.split(","))
        ]
    )
    lengths, measures = parse_lengths(n), parse_metrics(metrics)
    scoring = ScoreOptions.of(lengths, measures, threshold, include_seen=include_seen)
    ranking |= asks_for_ranking(scoring, lengths) or bool(lists)
    inputs = [*ratings, reading.get("events"), items, users, test, *(lists or [])]
    web.check_pictures(report, charts, chart_format, *inputs)
    if per_user:
        options.check_output(per_user, *inputs)
    plan = tb.Plan(None, latest, at, folds, 0 if test else seed or 0)
    train = options.read_ratings(ratings, reading, items, users)
    chosen = chosen or recipes(default_ladder(train, ranking))
    if against and not sweep:  # a slip should not cost the fits
        names = [*(recipe.label() for recipe in chosen), *named_lists(lists or []), "popularity"]
        find_row(names, against)
    comparison = tb.compare(
        chosen,
        train,
        options.read_held_out(test, reading) if test else None,
        plan=plan,
        sweep=_swept_values(sweep),
        ranking=ranking,
        n=lengths,
        metrics=measures,
        threshold=threshold,
        include_seen=include_seen,
        lists=named_lists(lists) if lists else None,
        threads=threads,
        cluster=cluster,
    )
    web.save_pictures(comparison, report, charts, chart_format)
    if per_user:
        comparison.per_user().save(per_user)
    output.print_notes(comparison.notes)
    more = details(comparison, intervals, against)
    if as_json:
        facts = {"trained_on": comparison.trained_on, "notes": comparison.notes}
        return output.print_json({"models": comparison, "curves": comparison.curves} | facts | more)
    return print_scores(comparison, more, comparison.swept, **_FORMATS)


@options.with_reading_options
def tune(
    ratings: RatingsFiles,
    reading: Reading,
    model: ModelName = "mf",
    settings: Settings = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,C", help="Try these values; all sweeps make a grid."),
    ] = None,
    trials: Annotated[int, typer.Option(help="How many fits, without --sweep.")] = 30,
    method: Annotated[str | None, typer.Option(help="grid, or optuna (the tune extra).")] = None,
    items: ItemsFile = None,
    latest: Latest = None,
    at: At = None,
    folds: Folds = None,
    metrics: Metrics = None,
    maximize: Annotated[
        bool | None,
        typer.Option("--maximize/--minimize", help="Which way the first metric gets better."),
    ] = None,
    n: Lengths = None,
    threshold: Threshold = None,
    include_seen: IncludeSeen = False,
    path: Annotated[
        str | None,
        typer.Option("-o", "--output", metavar="MODEL", help="Fit the best again, and save it."),
    ] = None,
    fresh: Fresh = False,
    seed: Seed = None,
    threads: Threads = None,
    cluster: options.ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Search a model's settings on a validation part of the ratings.

    The first --metric decides; by default RMSE, or NDCG for a model that only ranks.

    Example: tastebits tune train.csv --model mf --sweep factors=32,64,128 -o best.tbits
    """
    from tastebits.api import registry

    recipe = registry.recipe(model, options.parse_settings(settings, seed=seed))
    if path:
        check_model_output(path, *ratings, reading.get("events"), items)
    with replacing_model(path, fresh) if path else nullcontext():
        train = options.read_ratings(ratings, reading, items)
        is_planned = (latest, at, folds) != (None, None, None)
        tuning = tb.tune(
            recipe,
            train,
            trials=trials,
            grid=_swept_values(sweep),
            method=method,
            plan=tb.Plan(None, latest, at, folds, recipe.seed + 1) if is_planned else None,
            metrics=parse_metrics(metrics),
            maximize=maximize,
            n=parse_lengths(n),
            threshold=threshold,
            include_seen=include_seen,
            threads=threads,
            cluster=cluster,
        )
        output.print_notes(tuning.notes)
        if path:
            save_with_notes(tuning.best.fit(train, threads=threads), path)
    if as_json:
        best = {"model": recipe.name, "best": tuning.best.settings(), "rmse": tuning.rmse}
        return output.print_json(
            best | {"metric": tuning.metric, "score": tuning.score, "trials": tuning.trials}
        )
    trials_shown = [
        {k: "auto" if v is None and k in recipe.settings() else v for k, v in row.items()}
        for row in tuning.trials
    ]
    output.print_table(tb.Table.from_rows(trials_shown), seconds=".2f")
    flags = "".join(
        f" --set {name}={value}" for name, value in tuning.best.changed_settings().items()
    )
    metric = "RMSE" if tuning.metric == "rmse" else tuning.metric
    print(f"\nBest, at a validation {metric} of {tuning.score:.4f}: --model {recipe.name}{flags}")
    return None


def _swept_values(assignments: list[str] | None) -> dict[str, list[str]]:
    settings = options.parse_settings(assignments, "--sweep takes KEY=A,B,C, such as bits=8,16")
    return {name.replace("-", "_"): text.split(",") for name, text in settings.items()}
