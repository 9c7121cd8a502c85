"""Commands for ratings files."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.options import AsJson, ItemsFile, RatingsFiles, Reading, Seed, UsersFile
from tastebits.data.files import expanded
from tastebits.errors import InputError


@options.with_reading_options
def inspect(
    ratings: RatingsFiles,
    reading: Reading,
    items: ItemsFile = None,
    users: UsersFile = None,
    as_json: AsJson = False,
) -> None:
    """Say what a ratings file holds, and how it was read.

    Example: tastebits inspect ratings.csv --items movies.csv
    """
    from tastebits.data.readers.notice import named_columns

    read = options.read_with_bar(ratings, reading, items, users)
    facts = read.summary()
    if not as_json:
        facts["scale"] = facts["scale"] and "{:g} to {:g}".format(*facts["scale"])
        facts["separator"] = facts.get("separator") and repr(facts["separator"])
        facts["columns"] = named_columns(facts["columns"])
        facts.pop("clicks", None)  # the counts of ratings and of events say it better
        if events := facts.pop("event_table", None):
            facts |= {
                "events_from": events["source"],
                "their_columns": named_columns(events["columns"]),
            }
    output.print_facts(facts, as_json)


@options.with_reading_options
def split(
    ratings: RatingsFiles,
    reading: Reading,
    folder: Annotated[str, typer.Option("-o", "--output", help="The folder to write to.")],
    items: ItemsFile = None,
    test: Annotated[
        float | None, typer.Option(help="Hold out this share at random; 0.1 by default.")
    ] = None,
    latest: options.Latest = None,
    at: options.At = None,
    folds: options.Folds = None,
    parquet: Annotated[bool, typer.Option("--parquet", help="Write Parquet, not CSV.")] = False,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Write train.csv, test.csv and any items.csv. Netflix's files are split by their probe.

    Example: tastebits split ml-1m.zip --latest 5 -o parts
    """
    from tastebits.compute.progress import notice

    plan = tb.Plan(test, latest, at, folds, seed or 0)
    read = options.read_ratings(ratings, reading, items)
    if latest is not None and not read.is_ordered and not len(read.rated()):
        notice("With no times, each user's last rows are taken for the latest.")
    folder = str(expanded(folder))
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    ending = ".parquet" if parquet else ".csv"
    marks = [f"-{fold + 1}" for fold in range(min(folds, len(read)))] if folds else [""]
    paths = [[str(Path(folder, f"{n}{mark}{ending}")) for n in ("train", "test")] for mark in marks]
    items_path = str(Path(folder, f"items{ending}"))
    for path in chain(*paths):
        options.check_output(path, *ratings, reading.get("events"), items)
    # An item table that lies beside the ratings may be the one that was read, so it is kept.
    homes = {
        place for name in ratings for place in (Path(name).resolve(), Path(name).resolve().parent)
    }
    is_given = items is not None and Path(items).resolve() == Path(items_path).resolve()
    is_kept = is_given or (Path(items_path).exists() and Path(folder).resolve() in homes)
    written = []
    for pair, parts in zip(paths, plan.parts(read), strict=True):
        for path, part in zip(pair, parts, strict=True):
            part.save(path)
            written.append({"file": path, "rows": len(part)})
    if (table := read.item_table) is not None and not is_kept:
        vectors = {name: list(map(str, rows.tolist())) for name, rows in table.vectors.items()}
        tb.Table({"item": table.ids.values, **table.columns, **vectors}).save(items_path)
        written.append({"file": items_path, "rows": len(table)})
    output.print_table(tb.Table.from_rows(written), as_json, rows=",")


def generate(
    path: Annotated[
        str, typer.Option("-o", "--output", help="A CSV or Parquet file, or a folder.")
    ],
    users: Annotated[int | None, typer.Option(help="How many users; 1,000 by default.")] = None,
    items: Annotated[int | None, typer.Option(help="How many items; 300 by default.")] = None,
    ratings: Annotated[int | None, typer.Option(help="How many ratings; 50 a user.")] = None,
    bits: Annotated[int | None, typer.Option(help="How many taste bits to plant; 8.")] = None,
    noise: Annotated[float | None, typer.Option(help="Each rating's noise, in stars; 0.7.")] = None,
    preset: Annotated[str | None, typer.Option(help="netflix, for its size and shape.")] = None,
    layout: Annotated[str, typer.Option(help="table, or netflix for the Prize's files.")] = "table",
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Write invented ratings with planted bits and time effects, and their item table.

    Example: tastebits generate --users 5000 --items 1000 -o invented.csv
    """
    from tastebits.compute.progress import progress_bar
    from tastebits.data.synthetic import write_generated

    sizes = {"users": users, "items": items, "ratings": ratings}
    with progress_bar("Generating ratings", None) as show:
        files = write_generated(
            path, preset, layout=layout, progress=show, bits=bits, noise=noise, seed=seed, **sizes
        )
    output.print_table(tb.Table({"file": files}), as_json)
