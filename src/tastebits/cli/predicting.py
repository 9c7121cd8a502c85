"""Commands that predict ratings."""

from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.loading import load_to_ask
from tastebits.cli.options import (
    AsJson,
    Item,
    ModelFile,
    OwnRatingsFile,
    Reading,
    SomeUser,
)


@options.with_reading_options
def predict(
    model: ModelFile,
    pairs: Annotated[str, typer.Argument(help="A table of user and item, and perhaps time.")],
    reading: Reading,
    path: Annotated[
        str, typer.Option("-o", "--output", metavar="FILE", help="CSV or Parquet; - is stdout.")
    ] = "-",
    interval: Annotated[
        float | None, typer.Option(metavar="LEVEL", help="Add an interval, such as 0.8.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Predict a rating for each pair, in order. Netflix's qualifying.txt gets a submission.

    Example: tastebits predict movies.tbits pairs.csv -o predictions.csv
    """
    from tastebits.compute.progress import notice
    from tastebits.data.writing import write_submission

    options.check_output(path, model, pairs)
    loaded, asked = tb.load(model), tb.read_pairs(pairs, **reading)
    table = loaded.predict_pairs(asked, interval)
    unknown = int((~(table["known_user"] & table["known_item"])).sum())
    if unknown:
        notice(
            f"{unknown:,} of {len(table):,} pairs have an unknown user or item, and are flagged."
        )
    if as_json and path == "-":
        return output.print_json(table)
    is_table = path == "-" or path.lower().endswith((".csv", ".tsv", ".gz", ".parquet", ".pq"))
    if pairs.lower().endswith("qualifying.txt") and not is_table:
        write_submission(asked, table["prediction"], path)
    else:
        table.save(path)
    if as_json:
        output.print_json({"file": path, "pairs": len(table), "unknown": unknown})
    return None


@options.with_reading_options
def explain(
    model: ModelFile,
    item: Item,
    reading: Reading,
    user: SomeUser = None,
    ratings: OwnRatingsFile = None,
    time: Annotated[str | None, typer.Option(help="When, for a model of time.")] = None,
    by: Annotated[str, typer.Option(help="Which list: both, profile or watching.")] = "both",
    as_json: AsJson = False,
) -> None:
    """Show the parts that add up to one prediction, and what puts the item in the user's list.

    Example: tastebits explain movies.tbits --user 42 --item "the matrix"
    """
    served, who = options.person(load_to_ask(model), user, ratings, reading)
    explanation = served.explain(who, item, time, by=by)
    if as_json:
        output.print_json(explanation.summary())
    else:
        print_explanation(explanation)


def print_explanation(explanation: "tb.Explanation") -> None:
    from tastebits.data.display import show

    output.heading(f"{explanation.title}, for {explanation.person}")
    if explanation.prediction is not None:
        _print_parts(explanation, "stars", "prediction", ".2f")
    if len(explanation.ranking):
        print("\n" * (explanation.prediction is not None) + "What puts it where it is in the list:")
        _print_parts(explanation.ranking, "score", "in all", ".3f")
    if explanation.taste:
        print(show(f"It suits {explanation.taste}."))
    for caveat in explanation.caveats():
        print(show(caveat))


def _print_parts(table: "tb.Table", unit: str, total: str, form: str) -> None:
    def owner(row: dict[str, Any]) -> str:
        named = [
            f"{kind} {row[kind]}: " for kind in ("interest", "bit") if row.get(kind) is not None
        ]
        return named[0] if named else ""

    parts = [*(owner(row) + row["part"] for row in table), total]
    values = [
        *(f"{value:+z{form}}" if value else "" for value in table["value"]),
        f"{table['value'].sum():{form}}",
    ]
    output.print_table(tb.Table({"part": parts, unit: values}), **{unit: ""})  # type: ignore[arg-type]
