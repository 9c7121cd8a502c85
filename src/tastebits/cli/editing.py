"""Commands that make a new model file from an old one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

import tastebits as tb
from tastebits.cli import options, output
from tastebits.cli.fitting import ModelOutput, check_model_output, save_model
from tastebits.cli.options import (
    AsJson,
    ItemsFile,
    ModelFile,
    Reading,
    Threads,
)
from tastebits.errors import NoRatingsError

if TYPE_CHECKING:
    from tastebits.data.attributes import Attributes

Store = Annotated[
    str | None,
    typer.Option(
        metavar="URL", envvar="TASTEBITS_STORE", help="A server's event store, to fold in its log."
    ),
]


@options.with_reading_options
def update(
    model: ModelFile,
    reading: Reading,
    path: ModelOutput,
    ratings: Annotated[
        list[str] | None, typer.Argument(metavar="[RATINGS]", help="New ratings or events.")
    ] = None,
    items: ItemsFile = None,
    store: Store = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Add new ratings, events, users and items to a model. A changed rating replaces the old one.

    Example: tastebits update movies.tbits today.csv -o movies.tbits
    """
    events = reading.get("events")
    if not (ratings or events or items or store):
        raise tb.InputError("give RATINGS, --events, --items or --store")
    check_model_output(path, *ratings or [], events, items)
    with _edited(model, path, store, threads) as loaded:
        news, given = None, loaded.reading_options() | reading
        if not ratings and events:
            ratings, given = [given.pop("events")], given | {"clicks": True}
        table = _item_table(items, given, loaded) if items else None
        try:
            news = _news(ratings, given, has_items=bool(items)) if ratings else None
        except NoRatingsError:
            if not (items or store):
                raise
        if news or table:
            output.print_notes(loaded.notes)
            loaded = loaded.update(news, items=table, move_items=True, threads=threads)
        save_model(loaded, path, as_json)


def _item_table(path: str, reading: Reading, model: "tb.Model") -> "Attributes":
    """Read the table apart from the new ratings, whose items it need not list."""
    names = ("encoding", "title_column", "genres_column", "items_table", "items_query")
    theirs = {name.removeprefix("items_"): reading.get(name) for name in names}
    return tb.read_items(path, rated=model.contents.catalogue.ids, **theirs)


def _news(paths: list[str], reading: Reading, *, has_items: bool) -> "tb.Ratings":
    from tastebits.compute.progress import notice
    from tastebits.data.readers import describe

    news = options.read_with_bar(paths, reading, False if has_items else None, None)
    notice(describe(news.noting(items_without_title=0)))  # the model may have their titles
    return news


def refit(
    model: ModelFile,
    path: ModelOutput,
    store: Store = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model again from its own ratings. Updates, names, edits and erasures stay.

    Example: tastebits refit movies.tbits -o movies.tbits
    """
    check_model_output(path)
    with _edited(model, path, store, threads) as loaded:
        output.print_notes(loaded.notes)
        save_model(loaded.refit(threads=threads), path, as_json)


def forget(
    model: ModelFile,
    path: ModelOutput,
    user: Annotated[list[str] | None, typer.Option(help="A user's id; may be repeated.")] = None,
    users: Annotated[
        str | None, typer.Option(metavar="FILE", help="A file of users' ids, one a line.")
    ] = None,
    item: Annotated[
        list[str] | None, typer.Option(help="Only what they did to this item; may be repeated.")
    ] = None,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Remove users, or some of their ratings, from a model and from its server's store.

    Example: tastebits forget movies.tbits --user 42 --user 43 -o movies.tbits
    """
    if not (user or users):
        raise tb.InputError("give --user, or a file of them with --users")
    check_model_output(path, users)
    from tastebits.eventlog.entries import store_beside

    if not store and store_beside(model).exists():
        store = str(store_beside(model))
    with _edited(model, path, store) as loaded:
        named = [*(user or []), *(_listed_users(users, loaded) if users else [])]
        if store is None:
            return save_model(loaded.forget(named, item or None), path, as_json)
        from tastebits.eventlog.folding import erase

        loaded.forget(named, item or None)  # refuses a slip before anything is erased
        erase(model, store, named, item or None)  # or its log would bring them back
        with _edited(model, path, store) as erased:
            return save_model(erased, path, as_json)


def _listed_users(path: str, model: "tb.Model") -> list[str]:
    """Return the ids in a file that has one a line, perhaps in quotes or under a header."""
    from tastebits.data.item_lists import read_item_list
    from tastebits.data.readers.columns import candidates

    lines = (line for line in read_item_list(path) if not line.startswith('"'))
    ids = [x for x in lines if model.contents.users.index(x) >= 0 or not candidates("user", [x])]
    if not ids:
        raise tb.InputError(f"{path} names no user")
    return ids


@contextmanager
def _edited(
    model: str, path: str, store: str | None = None, threads: int | None = None
) -> Iterator["tb.Model"]:
    """Load a model with any store's log, and keep other editors from `path` until it is saved."""
    from tastebits.data.files import editing

    if store is None:
        with editing(path):
            yield tb.load(model)
        return
    if not find_spec("sqlalchemy"):
        raise tb.InputError("a store needs the serve extra: pip install '.[serve]'")
    from tastebits.eventlog.folding import folding

    with folding(model, store, output=path, threads=threads) as folded:
        yield folded


def share(model: ModelFile, path: ModelOutput, as_json: AsJson = False) -> None:
    """Write a model that is fit to publish: no user, and nothing learned from fewer than ten.

    Example: tastebits share movies.tbits -o public.tbits
    """
    check_model_output(path, model)
    save_model(tb.load(model).shareable(), path, as_json)
