"""Reading ratings and events, and pairs that wait for a rating."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from tastebits.data import repeats
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN
from tastebits.data.pairs import Pairs
from tastebits.data.ratings import Ratings
from tastebits.data.readers import attributes
from tastebits.data.readers.options import ReadOptions, shows_options
from tastebits.data.readers.rows import Rows
from tastebits.data.readers.sources import Readable, Source
from tastebits.errors import InputError, NoRatingsError

_OF_EVENTS = ("counts", "count_column", "event_column", "event_weights")
_OF_ONE_TABLE = ("table", "query", "sheet", "grid", "sequences", "clicks", "rating_column")
_CHANGE_ROWS = ("unrated", "clicks", "scale", "ignore_times", "in_order", *_OF_EVENTS)


@shows_options
def read_ratings(
    source: Readable,
    *,
    items: Readable | Attributes | bool | None = None,
    users: Readable | Attributes | bool | None = None,
    events: Readable | None = None,
    defaults: Mapping[str, Any] | None = None,
    **options: Any,
) -> Ratings:
    """Read ratings and events as they are, in their order. A row without a rating is an event.

    Args:
        source: A file, folder or archive, a list of them, "-" for standard input, or a database's
            URL; a pandas, Polars or Arrow frame; a dict of columns, rows, or a sparse matrix.
        items: A table of titles and more. By default the data set's own; False for none.
        users: A table of what is known about users, or True for the one beside the ratings.
        events: A second table, of views or purchases. Options about events then apply to it.
        defaults: Options that apply only where they fit, such as those of an earlier table.
        **options: Those of `ReadOptions`.

    Returns:
        Every row, repeats included. A fit takes the latest rating of each pair.

    Raises:
        InputError: If a row is broken, or the table is ambiguous. It names the line and the remedy.

    Examples:
        >>> read_ratings([("ann", "tea", 5), ("ann", "jam", None), ("bob", "tea", 3)])
        <Ratings: 2 and 1 event by 2 users of 2 items>
    """
    settings = ReadOptions.of(options | {"defaults": defaults})
    theirs = {"table": settings.events_table, "query": settings.events_query}
    events = source if events is None and any(theirs.values()) else events
    if events is not None:
        shared = {name: it for name, it in settings.given().items() if name not in _OF_ONE_TABLE}
        theirs |= {name: shared.pop(name) for name in _OF_EVENTS if settings.insists_on(name)}
        with Source(events, "events", ReadOptions.of(theirs | {"defaults": shared})) as opened:
            more = _read(opened)
        settings = replace(settings, counts=False, borrowed=settings.borrowed | {*_OF_EVENTS})
    with Source(source, "ratings", settings) as opened:
        ratings = _read(opened)
        if events is not None:
            ratings = Ratings.joined([ratings, more]).noting(event_table=dict(more.reading))
        elif ratings is not source:
            ratings = ratings.settled()
        return _with_tables(ratings, opened, items, users)


@shows_options
def read_pairs(source: Readable, **options: Any) -> Pairs:
    """Read (user, item) rows with optional times, ignoring any ratings.

    Args:
        source: Whatever `read_ratings` takes.
        **options: Those of `ReadOptions`.

    Returns:
        All the rows, in order.

    Raises:
        InputError: If a row is broken, or the table is ambiguous.
    """
    settings = ReadOptions.of(options)
    if not isinstance(source, Pairs):
        with Source(source, "ratings", settings) as opened:
            source = Rows(opened, "pairs").read().in_whole_seconds()
    pairs = Pairs(**{it.name: getattr(source, it.name) for it in fields(Pairs)})
    return replace(pairs, times=None, arrival=None) if settings.ignore_times else pairs


def _read(source: Source) -> Ratings:
    given, options = source.given, source.options
    if isinstance(given, Ratings) and not any(map(options.insists_on, _CHANGE_ROWS)):
        return given
    rows = Rows(source, source.kind).read()
    if not len(rows) and source.kind == "ratings":
        raise NoRatingsError(f"{rows.reading['source']} holds no ratings")
    probe: Pairs | None = None
    if isinstance(given, Ratings):
        probe = None if given.held_out is None else given.probe_or_all()
        rows = replace(rows, item_table=given.item_table, user_table=given.user_table)
        rows = replace(rows, scale=rows.scale or given.scale)
    elif rows.reading.get("layout") == "netflix" and (listed := source.companion("probe")):
        with listed, listed.given.open() as stream:
            probe = Rows(listed, "pairs").read() if stream.peek(1) else None
    if probe and (held_out := repeats.listed_in(rows, probe)).any():
        rows = replace(rows, held_out=held_out).noting(probe=int(held_out.sum()))
    named = {role: it for role, it in rows.reading["columns"].items() if isinstance(it, str)}
    usual: dict[str, Any] = {"event_column": named.get("event"), "count_column": named.get("count")}
    usual |= {"unrated": options.unrated, "counts": options.counts}
    if options.event_weights or "weight" in rows.reading["columns"]:
        usual["event_weights"] = dict(rows.event_weights) or None
    usual = ReadOptions.of(usual).given()
    return replace(rows, event_options={"defaults": usual} if usual else {})


def _with_tables(ratings: Ratings, source: Source, items: Any, users: Any) -> Ratings:
    options, is_asked_for = source.options, items is not None
    theirs = {it: getattr(options, it) for it in ("title_column", "genres_column")}
    theirs |= {"table": options.items_table, "query": options.items_query}
    if not is_asked_for and (options.items_table or options.items_query):
        items, is_asked_for = source.given, True
    try:
        if (table := _table(ratings, source, "items", items, theirs)) is not None:
            ratings = _with_items(ratings, table)
    except InputError as error:
        if is_asked_for:
            raise
        ratings = ratings.noting(items_unread=str(error))
    if users is not None and users is not False:
        return replace(ratings, user_table=_table(ratings, source, "users", users, {}))
    return ratings


def _table(rows: Ratings, near: Source, kind: str, given: Any, options: Any) -> Attributes | None:
    if given is False or isinstance(given, Attributes):
        return None if given is False else given
    if given is not None and given is not True:
        source = Source(given, kind, ReadOptions(encoding=near.options.encoding, **options))
    elif found := near.companion(kind, is_asked_for=bool(given), **options):
        source = found
    elif given:
        raise InputError(f"found no table of {kind} beside the ratings; give its path")
    else:
        return None
    name = rows.reading.get("columns", {}).get(kind.removesuffix("s"))
    id_name = name if isinstance(name, str) else None
    return attributes.read_table(source, id_name, getattr(rows, kind))


def _with_items(ratings: Ratings, table: Attributes) -> Ratings:
    rows = table.ids.locate(ratings.items)
    if len(ratings) and not len(rows := rows[rows != UNKNOWN]):
        examples = f"it has ids like {table.ids[0]!r}, and they have ids like {ratings.items[0]!r}"
        raise InputError(f"the item table lists none of the rated items: {examples}")
    titled = np.count_nonzero(table.columns["title"][rows] != "") if "title" in table.columns else 0
    untitled = len(ratings.items) - int(titled)
    return replace(ratings, item_table=table).noting(items_without_title=untitled)
