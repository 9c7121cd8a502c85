"""The command that reruns the paper's experiments."""

from typing import TYPE_CHECKING, Annotated

import typer

from tastebits.cli import options, output, web
from tastebits.cli.options import AsJson, ItemsFile, RatingsFiles, Reading, Seed, Settings, Threads

if TYPE_CHECKING:
    from tastebits.data.table import Table

_HEADINGS = {
    "steps": "Step length and RMSE, by step",
    "items": "The share of the item means' error that the top items hold",
    "cover": "RMSE against cover",
    "bits": "RMSE against bits",
    "weights": "The spread of each bit's weights, in stars",
    "ends": "The items at both ends of each bit",
}


@options.with_reading_options
def study(
    ratings: RatingsFiles,
    reading: Reading,
    items: ItemsFile = None,
    held_out: Annotated[
        str | None,
        typer.Option(
            "--test",
            metavar="FILE",
            help="Held-out ratings; by default, Netflix's probe or a random tenth.",
        ),
    ] = None,
    experiments: Annotated[
        list[str] | None,
        typer.Option(
            "--experiment",
            metavar="NAME",
            help="steps, items, cover, bits, weights or ends; may be repeated. All by default.",
        ),
    ] = None,
    trials: Annotated[int, typer.Option(help="Fits of each cover and number of bits.")] = 5,
    bits: Annotated[int | None, typer.Option(help="Short for --set bits=N; 8.")] = None,
    settings: Settings = None,
    n: Annotated[int, typer.Option("-n", help="How many items at each end of a bit.")] = 5,
    seed: Seed = None,
    threads: Threads = None,
    report: web.ReportFile = None,
    charts: web.ChartsFolder = None,
    chart_format: web.ChartFormat = "svg",
    as_json: AsJson = False,
) -> None:
    """Rerun the experiments of Deyo and Elser's paper, with held-out error beside training error.

    It uses the paper's settings; --set preset=accurate uses those of the bar model.

    Example: tastebits study ml-1m.zip --experiment bits --trials 3
    """
    from tastebits.evaluation import study as paper
    from tastebits.models.bar.recipe import BAR

    recipe = BAR(preset="paper").with_settings(
        options.parse_settings(settings, bits=bits, seed=seed)
    )
    names = paper.check_study(experiments or paper.EXPERIMENTS, trials, n)
    web.check_pictures(
        report, charts, chart_format, *ratings, reading.get("events"), items, held_out
    )
    tables = paper.study(
        options.read_ratings(ratings, reading, items),
        options.read_held_out(held_out, reading) if held_out else None,
        recipe=recipe,
        experiments=names,
        trials=trials,
        n=n,
        threads=threads,
    )
    output.print_notes(tables.notes)
    web.save_pictures(tables, report, charts, chart_format)
    if as_json:
        return output.print_json(tables)
    for position, name in enumerate(names):
        if position:
            print()
        output.heading(_HEADINGS[name])
        _print_briefly(name, tables[name])
    return None


def _print_briefly(name: str, table: "Table") -> None:
    """Print what fits a terminal: the scored steps, and each spread beside its mean."""
    from tastebits.data.display import show
    from tastebits.data.table import Table

    rows, notes = [], []
    for row in table:
        if note := row.pop("note", None):
            notes.append(f"Left out: {note}.")
        elif name != "steps" or row["held_out_rmse"] is not None:
            for column in [column for column in row if column.endswith("_sd")]:
                mean, spread = column.replace("_sd", "_rmse"), row.pop(column)
                row[mean] = show(row[mean]) + ("" if spread is None else f" ± {spread:.4f}")
            rows.append(row)
    formats = {"cover": ".0%", "error_share": ".1%", "rating_share": ".1%", "movement": ",.2f"}
    if rows:
        output.print_table(Table.from_rows(rows), False, **formats)
    for note in notes:
        print(note)
