"""Commands that score a model or anyone's lists, and the options of all that score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.options import AsJson, ModelFile, RatingsFiles, Reading
from tastebits.errors import InputError

_PANEL = "Scoring"

Lengths = Annotated[
    list[str] | None,
    typer.Option(
        "-n",
        metavar="N",
        help="The lists' length, or several: 5,20. By default 10.",
        rich_help_panel=_PANEL,
    ),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        "--metrics",
        metavar="NAME",
        help="Such as mae or ndcg@20, or your own as FILE.py:FUNCTION; may be repeated.",
        rich_help_panel=_PANEL,
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        help="The lowest rating that is relevant; by default, the scale's top quarter is.",
        rich_help_panel=_PANEL,
    ),
]
IncludeSeen = Annotated[
    bool,
    typer.Option(
        "--include-seen",
        help="Lists may repeat items, so a later repeat is held out.",
        rich_help_panel=_PANEL,
    ),
]
IncludeTrained = Annotated[
    bool,
    typer.Option(
        "--include-trained", help="Also score pairs that were trained on.", rich_help_panel=_PANEL
    ),
]
Intervals = Annotated[
    bool,
    typer.Option(
        "--intervals", help="Show every figure's 95% confidence interval.", rich_help_panel=_PANEL
    ),
]
Against = Annotated[
    str | None,
    typer.Option(
        metavar="ROW",
        help="Show differences from this row, paired by user.",
        rich_help_panel=_PANEL,
    ),
]
PerUser = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Write each user's results here.", rich_help_panel=_PANEL),
]


@options.with_reading_options
def evaluate(
    model: ModelFile,
    ratings: RatingsFiles,
    reading: Reading,
    ranking: Annotated[
        bool, typer.Option("--ranking", help="Also score the model's lists, as on click data.")
    ] = False,
    by: Annotated[str, typer.Option(help="How those are ordered, as for recommend.")] = "both",
    n: Lengths = None,
    metrics: Metrics = None,
    threshold: Threshold = None,
    include_seen: IncludeSeen = False,
    include_trained: IncludeTrained = False,
    intervals: Intervals = False,
    against: Against = None,
    per_user: PerUser = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on held-out ratings or events. Of Netflix's files, it takes the probe.

    Pairs that the model was trained on are left out, and counted.

    Example: tastebits evaluate movies.tbits test.csv --ranking
    """
    from tastebits.api.scoring import evaluation, list_scores, remembered
    from tastebits.metrics.options import ScoreOptions

    lengths, measures = parse_lengths(n), parse_metrics(metrics)
    scoring = ScoreOptions.of(lengths, measures, threshold, by, include_seen, include_trained)
    ranking |= scoring.asks_for_lists or include_seen or by != "both"
    ranking |= any(option is not None for option in (lengths, threshold, against))
    if per_user:
        options.check_output(per_user, model, *ratings, reading.get("events"))
    loaded = tb.load(model)
    test = options.read_ratings(ratings, reading | {"defaults": remembered(loaded.contents)})
    if not (loaded.predicts_ratings and len(test.rated())):
        scoring.require_only_lists()
        scores = list_scores(loaded, test, scoring)
        return _show_lists(scores, details(scores, intervals, against), per_user, as_json, test)
    errors = evaluation(loaded.contents, test, scoring)
    lists = list_scores(loaded, test, scoring) if ranking else None
    together = errors.beside(loaded.recipe.label(), lists)
    more, facts = details(together, intervals, against), errors.to_dict()
    if per_user:
        together.per_user().save(per_user)
    output.print_notes(together.notes)
    if as_json:
        return output.print_json(facts | {"notes": together.notes, "ranking": lists} | more)
    output.print_facts(facts | {"notes": None, "trained_on": errors.trained_on or None})
    if lists:
        print()
    return print_scores(lists, more)


@options.with_reading_options
def evaluate_lists(
    lists: Annotated[
        list[str], typer.Argument(metavar="LISTS", help="Tables of user and item, best first.")
    ],
    test: Annotated[str, typer.Option(metavar="FILE", help="Held-out ratings or events.")],
    reading: Reading,
    train: Annotated[
        str | None, typer.Option(metavar="FILE", help="What the lists were made from.")
    ] = None,
    n: Lengths = None,
    metrics: Metrics = None,
    threshold: Threshold = None,
    include_seen: IncludeSeen = False,
    include_trained: IncludeTrained = False,
    intervals: Intervals = False,
    against: Against = None,
    per_user: PerUser = None,
    as_json: AsJson = False,
) -> None:
    """Score lists that any program made, by the same rules as a model's own.

    Example: tastebits evaluate-lists als.csv ours.csv --test test.csv --train train.csv
    """
    if per_user:
        options.check_output(per_user, *lists, test, train, reading.get("events"))
    held_out, trained = options.read_test_and_train(test, train, reading)
    scores = tb.evaluate_lists(
        named_lists(lists),
        held_out,
        parse_lengths(n),
        train=trained,
        metrics=parse_metrics(metrics),
        threshold=threshold,
        include_seen=include_seen,
        include_trained=include_trained,
    )
    _show_lists(scores, details(scores, intervals, against), per_user, as_json, held_out)


def _show_lists(
    scores: "tb.Scores", more: "dict[str, tb.Table]", per_user: str | None, as_json: bool,
    test: "tb.Ratings",
) -> None:  # fmt: skip
    if per_user:
        scores.per_user().save(per_user)
    output.print_notes(scores.notes)
    if not as_json:
        return print_scores(scores, more)
    facts = {"ratings": len(test.probe_or_all()), "trained_on": scores.trained_on}
    return output.print_json(facts | {"notes": scores.notes, "ranking": scores} | more)


def details(scores: "tb.Scores", intervals: bool, against: str | None) -> "dict[str, tb.Table]":
    """Return the further tables that were asked for."""
    tables = {"intervals": scores.intervals()} if intervals else {}
    return tables | ({"differences": scores.differences(against)} if against else {})


def print_scores(
    scores: "tb.Scores | None", more: "dict[str, tb.Table]", hidden: Sequence[str] = (),
    **formats: str,
) -> None:  # fmt: skip
    """Print the rows with each interval as a margin, then their notes, then the further tables."""
    shown = []
    for row in scores or ():
        cells, skipped = {}, {*hidden, "note"}
        for name, value in row.items():
            if name not in skipped:
                cells[name] = value
            if {low := f"{name}_low", high := f"{name}_high"} <= row.keys():
                cells[f"± {name}"] = None if row[low] is None else (row[high] - row[low]) / 2
                skipped |= {low, high}
        shown.append(cells)
    if shown:
        output.print_table(tb.Table.from_rows(shown), False, **formats)
    for row in scores or ():
        if row.get("note"):
            print(output.spelled(f"{row['model']}: {row['note']}"))
    for name, table in more.items():
        print()
        output.heading(f"{name.capitalize()}, with 95% confidence")
        output.print_table(table, difference="+.4f", users=",")


def named_lists(paths: list[str]) -> dict[str, str]:
    """Name each file of lists by its stem, or by its path where stems are alike."""
    stems = [Path(path).name.partition(".")[0] for path in paths]
    return dict(zip(stems if len(set(stems)) == len(paths) else paths, paths, strict=True))


def parse_lengths(given: list[str] | None) -> list[int] | None:
    texts = [text.strip() for entry in given or [] for text in entry.split(",")]
    if not all(map(str.isdecimal, texts)):
        raise InputError(f"-n takes whole numbers, such as 5,20, not {','.join(texts)!r}")
    return list(map(int, texts)) or None


def parse_metrics(given: list[str] | None) -> list[Any]:
    """Return names as they are, and run the file of each FILE.py:FUNCTION."""
    import runpy

    metrics: list[Any] = []
    for entry in given or []:
        path, _, name = entry.rpartition(":")
        if not path:
            metrics += entry.split(",")
        elif not Path(path).is_file():
            raise InputError(f"cannot read the metric {entry}: there is no file {path}")
        elif callable(function := runpy.run_path(path).get(name)):
            metrics.append({name: function})
        else:
            raise InputError(f"{path} has no function {name!r}")
    return metrics
