"""Arguments and options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

import typer

import tastebits as tb
from tastebits.data.files import expanded
from tastebits.data.readers.options import OPTIONS, is_set
from tastebits.errors import InputError

Reading = dict[str, Any]

TABLE_ENDINGS = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".data",
    ".item",
    ".parquet",
    ".pq",
    ".jsonl",
    ".xlsx",
    ".gz",
    ".zip",
)

ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `fit` wrote.")]
RatingsFiles = Annotated[
    list[str],
    typer.Argument(
        metavar="RATINGS",
        help="Ratings or events: files, a folder, an archive, a database's URL, or - for a pipe.",
    ),
]
ItemsFile = Annotated[
    str | None,
    typer.Option("--items", metavar="FILE", help="A table of titles, years, genres and more."),
]
UsersFile = Annotated[
    str | None, typer.Option("--users", metavar="FILE", help="A table of what is known of users.")
]
SomeUser = Annotated[str | None, typer.Option("--user", help="A user's id.")]
OwnRatingsFile = Annotated[
    str | None,
    typer.Option(
        "--ratings",
        metavar="FILE",
        help="A newcomer's ratings, such as a Letterboxd or IMDb export.",
    ),
]
Latest = Annotated[int | None, typer.Option(help="Hold out this many of each user's last ratings.")]
At = Annotated[str | None, typer.Option(help="Hold out all ratings from this date on.")]
Folds = Annotated[int | None, typer.Option(help="Hold out each of this many folds in turn.")]
Item = Annotated[str, typer.Option("--item", help="An item's id or title.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Seed = Annotated[int | None, typer.Option(help="Fixes every random choice; 0 by default.")]
Threads = Annotated[int | None, typer.Option(help="How many threads; by default, one a core.")]
ClusterAddress = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to work on.")
]
ModelName = Annotated[str, typer.Option("--model", help="A name that `tastebits models` lists.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the model; may be repeated."),
]


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each field of `ReadOptions`. It gets those given as `reading`."""
    declared = {name: (it.type, it.metadata["help"]) for name, it in OPTIONS.items()}
    declared["events"] = str, "A second table, of views or purchases: a file or a database's URL."
    types = {"scale": tuple[float, float] | None}
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                types.get(name, bool if kind is bool else str | None),
                typer.Option(
                    "--" + name.replace("_", "-"), help=text, rich_help_panel=_panel(name)
                ),
            ],
        )
        for name, (kind, text) in declared.items()
    ]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = {flag.name: given.pop(flag.name) for flag in flags}
        command(reading={name: it for name, it in reading.items() if is_set(it)}, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in [*own, *flags]}
    return run


def _panel(option: str) -> str:
    if option.endswith(("table", "query")):
        return "Reading a database"
    is_about_events = option.startswith(("event", "count")) or option in ("clicks", "unrated")
    return "Reading events" if is_about_events else "Reading, where a guess is wrong"


def read_with_bar(
    paths: list[str], reading: Reading, items: str | bool | None, users: str | None
) -> "tb.Ratings":
    from tastebits.compute.progress import progress_bar

    with progress_bar("Reading ratings", False if "-" in paths else None):
        source = paths[0] if len(paths) == 1 else paths
        return tb.read_ratings(source, items=items, users=users, **reading)


def read_ratings(
    paths: list[str], reading: Reading, items: str | None = None, users: str | None = None
) -> "tb.Ratings":
    """Read ratings, and say on standard error what was read."""
    from tastebits.compute.progress import notice
    from tastebits.data.readers import describe

    ratings = read_with_bar(paths, reading, items, users)
    notice(describe(ratings))
    return ratings


def read_held_out(path: str, reading: Reading) -> "tb.Ratings":
    """Read a test set with the training set's options, where they fit it."""
    return read_ratings([path], {"defaults": _of_any_table(reading)})


def read_test_and_train(
    test: str, train: str | None, reading: Reading
) -> tuple["tb.Ratings", "tb.Ratings | None"]:
    """Read two sets with one set of options, each of which need fit only one of them."""
    from tastebits.data.readers.columns import ROLES, simplified

    if train is None:
        return read_ratings([test], reading), None
    usual = _of_any_table(reading)
    numbered = {
        name: it for name, it in usual.items() if name.endswith("column") and it.isdecimal()
    }
    own = {name: it for name, it in reading.items() if name not in usual} | numbered
    trained = read_ratings([train], own | {"defaults": usual})
    usual = trained.event_options.get("defaults", {}) | usual
    held_out = read_ratings([test], {"defaults": usual})
    for role in (*ROLES, "event", "count"):
        used = {simplified(it.reading["columns"].get(role)) for it in (held_out, trained)}
        pick = (
            None if "grid" in reading or f"{role}_column" in own else reading.get(f"{role}_column")
        )
        if pick and simplified(pick) not in used:
            raise InputError(f"`{role}_column={pick}` names no column of {test} or {train}")
    return held_out, trained


def _of_any_table(reading: Reading) -> Reading:
    """Return the options but for those about a training set's second tables."""
    has_events = reading.keys() & {"events", "events_table", "events_query"}
    theirs = ("event", "items_", "count") if has_events else ("items_",)
    return {name: it for name, it in reading.items() if not name.startswith(theirs)}


def parse_settings(
    assignments: list[str] | None,
    usage: str = "--set takes KEY=VALUE, such as bits=8",
    /,
    **flags: Any,
) -> dict[str, Any]:
    """Return `--set KEY=VALUE` options as a dict, with those flags that were given."""
    settings = {name: value for name, value in flags.items() if value is not None}
    for assignment in assignments or []:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not name:
            raise InputError(f"{usage}, not {assignment!r}")
        if str(settings.setdefault(name, value)) != value:
            raise InputError(f"{name} is given twice, as {settings[name]} and as {value}")
    return settings


def check_output(output: str, *inputs: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    from tastebits.data.files import check_writable

    if output != "-" and (target := check_writable(output)).exists():
        names = (re.sub(r"^(sqlite|duckdb):///", "", name) for name in inputs if name)
        for given in (expanded(name).resolve() for name in names if "://" not in name):
            is_inside = given in target.parents and target.suffix.lower() in TABLE_ENDINGS
            if is_inside or (given.exists() and target.samefile(given)):
                raise InputError(f"the output {output} would replace the input {given}")


def person(
    model: "tb.Model", user: str | None, ratings: str | None, reading: Reading
) -> tuple["tb.Model", str]:
    """Return a model and a user of it: the one named, or the newcomer whose ratings are given."""
    from tastebits.base.contents import GUEST
    from tastebits.compute.progress import notice
    from tastebits.data.display import show

    if (user is None) == (ratings is None):
        raise InputError("give either --user or --ratings")
    if user is not None:
        return model, user
    guest = model.for_new_user(ratings, **reading)
    notice(f"Ratings used: {len(guest.matched):,}. Rows unmatched: {len(guest.unmatched):,}.")
    if guest.unrated:
        notice(f"Rows without a rating: {guest.unrated:,}.")
    for row in guest.unmatched:
        year = f" ({row['year']})" if row["year"] and str(row["year"]) not in row["item"] else ""
        notice(show(f"  line {row['line']}: {row['item']}{year}: {row['reason']}"))
    return guest.model, GUEST
