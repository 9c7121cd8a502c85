"""Commands that make and describe model files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.evaluating import parse_metrics
from tastebits.cli.loading import load_to_ask
from tastebits.cli.options import (
    AsJson,
    ItemsFile,
    ModelFile,
    RatingsFiles,
    Reading,
    Seed,
    Settings,
    Threads,
    UsersFile,
)
from tastebits.data.files import expanded
from tastebits.errors import UnreadModelError

if TYPE_CHECKING:
    from tastebits.base.contents import Contents

ModelOutput = Annotated[
    str, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Drop edits and names; without --like, erasures too.")
]


@options.with_reading_options
def fit(
    ratings: RatingsFiles,
    reading: Reading,
    path: ModelOutput,
    items: ItemsFile = None,
    users: UsersFile = None,
    model: Annotated[
        str | None, typer.Option(help="A name that `tastebits models` lists; interests by default.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Keep this model's settings, names, edits and erasures."
        ),
    ] = None,
    fresh: Fresh = False,
    bits: Annotated[int | None, typer.Option(help="Short for --set bits=N.")] = None,
    factors: Annotated[int | None, typer.Option(help="Short for --set factors=N.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Short for --set epochs=N.")] = None,
    settings: Settings = None,
    seed: Seed = None,
    threads: Threads = None,
    cluster: options.ClusterAddress = None,
    validation: Annotated[
        str | None, typer.Option(metavar="FILE", help="Ratings that stop an overfitting model.")
    ] = None,
    metric: Annotated[
        str | None, typer.Option(help="What scores those, such as ndcg@20 or FILE.py:FUNCTION.")
    ] = None,
    checkpoint: Annotated[
        str | None, typer.Option(metavar="FILE", help="Keep the fit's state here; resume from it.")
    ] = None,
    keep_probe: Annotated[
        bool, typer.Option("--keep-probe", help="Fit on Netflix's probe too, for a submission.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model to ratings and save it.

    Example: tastebits fit ratings.csv --items movies.csv -o movies.tbits
    """
    from tastebits.data.parts import find_parts

    given = options.parse_settings(settings, bits=bits, factors=factors, epochs=epochs, seed=seed)
    check_model_output(path, *ratings, items, users, validation, checkpoint, reading.get("events"))
    measure: Any = parse_metrics([metric]) if metric else None

    def training_ratings() -> Any:
        if cluster and not users and "events" not in reading and find_parts(ratings):
            return tb.parquet_parts(ratings, items=items, **reading)
        train = options.read_ratings(ratings, reading, items, users)
        return train.with_probe() if keep_probe else train

    with replacing_model(path, is_meant=fresh, like=like):
        old = tb.load(like) if like else None
        recipe = _recipe(model, given, old)
        held_out = options.read_held_out(validation, reading) if validation else None
        fitted = recipe.fit(
            training_ratings(),
            threads=threads,
            like=old,
            fresh=fresh,
            validation=held_out,
            metric=measure,
            checkpoint=checkpoint,
            cluster=cluster,
        )
        save_model(fitted, path, as_json, seconds=fitted.fit_seconds)


def _recipe(name: str | None, settings: dict[str, Any], old: "tb.Model | None") -> "tb.Recipe":
    from tastebits.api import registry

    usual = "interests" if old is None else old.recipe.name
    name = name or ("bits" if "bits" in settings and usual != "bar" else usual)
    if old is not None and name == usual:
        return old.recipe.with_settings(settings)
    return registry.recipe(name, settings)


@contextmanager
def replacing_model(path: str, is_meant: bool, like: str | None = None) -> Iterator[None]:
    """Keep other editors away from a fit's output, and refuse to undo what they have done."""
    from tastebits.api.refitting import would_lose_edits
    from tastebits.data.files import editing

    with editing(path) as target:
        old = None if is_meant or not target.exists() else _contents_if_model(path)
        if old and would_lose_edits(old, load_to_ask(like).contents if like else None):
            raise tb.InputError(
                f"{path} holds erasures, or bits that were set or named by hand, which this fit "
                f"would undo; keep them with fit --like {path}, or drop them with --fresh"
            )
        yield


def _contents_if_model(path: str) -> "Contents | None":
    try:
        return load_to_ask(path).contents
    except UnreadModelError as error:
        raise tb.InputError(f"{error}. It may hold edits; --fresh replaces it anyway") from None
    except tb.ModelFileError:
        return None


def check_model_output(path: str, *inputs: str | None) -> None:
    if path == "-":
        raise tb.InputError("a model cannot go to standard output; name a file")
    if path.lower().endswith(options.TABLE_ENDINGS):
        raise tb.InputError(f"{path} is named like a table; end a model's name in .tbits")
    options.check_output(path, *inputs)


def save_with_notes(model: "tb.Model", path: str) -> None:
    output.print_notes(model.notes)
    model.save(path)


def save_model(model: "tb.Model", path: str, as_json: bool, **facts: Any) -> None:
    save_with_notes(model, path)
    facts = (
        model.summary()
        | facts
        | {
            "notes": list(model.notes),
            "file": path,
            "bytes": expanded(path).stat().st_size,
        }
    )
    if as_json:
        output.print_json(facts)
    else:
        print(
            f"Saved {model.recipe.label()} for {facts['users']:,} users and {facts['items']:,} "
            f"items to {path} ({output.size_in_words(facts['bytes'])})."
        )


def info(model: ModelFile, as_json: AsJson = False) -> None:
    """Say what a model file holds, and how large each part is.

    Example: tastebits info movies.tbits
    """
    from tastebits.api.model_file import part_sizes

    loaded = tb.load(model)
    sizes = part_sizes(loaded.contents) | {"whole file": expanded(model).stat().st_size}
    facts = loaded.summary() | {"bytes": sizes}
    if not as_json:
        facts["scale"] = "{:g} to {:g}".format(*facts["scale"])
        facts["settings"] = {k: "auto" if v is None else v for k, v in facts["settings"].items()}
        facts["bytes_per_user"] = f"{facts['bytes_per_user']:,.0f}"
        facts["bytes"] = {part: output.size_in_words(size) for part, size in sizes.items()}
    output.print_facts(facts, as_json)


def models(
    name: Annotated[str | None, typer.Argument(help="A model, to list its settings.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the models, or the settings of one.

    Example: tastebits models bayes
    """
    from tastebits.api import registry

    output.print_table(registry.settings_of(name) if name else registry.overview(), as_json)
