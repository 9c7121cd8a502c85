"""Reading one person's ratings, which name their items by id or by title."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from tastebits.arrays import Floats
from tastebits.data.cells import as_text
from tastebits.data.events import overruled
from tastebits.data.ids import spell
from tastebits.data.ratings import Ratings
from tastebits.data.readers import columns
from tastebits.data.readers.attributes import as_title, as_year, year_in_title
from tastebits.data.readers.options import ReadOptions, shows_options
from tastebits.data.readers.sheets import Batch, Row, Sheet
from tastebits.data.readers.sources import Source
from tastebits.data.readers.times import TimeColumn
from tastebits.data.readers.values import ValueColumns
from tastebits.data.table import Table
from tastebits.errors import InputError

# A column that only this site's export has, and the scale that the site fixes.
_EXPORTS = {
    "letterboxduri": ("Letterboxd", (0.5, 5.0)),
    "const": ("IMDb", (1.0, 10.0)),
    "exclusiveshelf": ("Goodreads", (1.0, 5.0)),
}
_CLUES = {"originaltitle": "original", "author": "author", "exclusiveshelf": "shelf"}
_EVENTS = ("event", "count", "weight")
_CODES = ("const", "isbn", "isbn13")
_NAMING = {"item", "title", "year", *_CLUES.values(), *_CODES}


@dataclass(frozen=True)
class OwnRatings:
    """One person's ratings, not yet matched to any model's items.

    Attributes:
        table: Columns item and title (text, or ""), year (or NaN), rating (NaN if the item was
            only met) and line; and any of `original` (title), `author` and an export's codes.
            Where the source does not say whether it names ids or titles, `item` holds either.
        weights: The sum of each item's events' weights, but for those that are `overruled`.
        scale: The scale that the export's format or the options fix, if any.
        export: The site that the file is from, if it is recognised.
        left_out: How many rows had no rating.
        times: Each row's, in seconds, if all can be read.
    """

    table: Table
    weights: Floats
    scale: tuple[float, float] | None = None
    export: str | None = None
    left_out: int = 0
    times: Floats | None = None


@shows_options
def read_own_ratings(source: Any, **options: Any) -> OwnRatings:
    """Read `{id or title: rating}`, a list of items, or a table of either, such as an export.

    Rows keep their order. Of those that name the same item alike, the latest rated one stays.
    """
    settings = ReadOptions.of(options)
    if isinstance(source, Ratings):
        source = source.to_table()
    if isinstance(source, list | tuple | Set) and all(map(_is_item, source)):
        source = dict.fromkeys(source)
    if hasattr(source, "items") and getattr(source, "ndim", 1) == 1:  # a dict, or a pandas Series
        pairs = list(source.items())
        if not (isinstance(source, Mapping) and any(np.ndim(value) for _, value in pairs)):
            source = {"item": [key for key, _ in pairs], "rating": [value for _, value in pairs]}
    batches: list[Batch] = []
    times, seconds = TimeColumn(settings.time_format), None
    with Source(source, "ratings", settings) as opened:
        for sheet in opened.sheets(partial(_is_header, settings)):
            export, settings = _as_export(sheet, settings)
            batches += sheet.batches(times.wanted(_choose(sheet, settings, export)))
    if len({as_text(cell) for batch in batches for cell in batch.columns.get("user", ())}) > 1:
        raise InputError(f"{sheet.name} should hold one person's ratings, but has several users")
    rows = [row for batch in batches for row in _rows(batch, settings)]
    counted = np.flatnonzero([row["weight"] for row in rows])
    rows = [rows[at] for at in counted]
    keys = [str([row.get(key) for key in ("item", "title", "year", "author")]) for row in rows]
    # Only where they must settle repeats can times be at fault.
    with suppress(*[InputError] * (len(set(keys)) == len(keys))):
        for batch in batches:
            times.add(batch)
        seconds = times.finish()
    seconds = seconds if seconds is None else seconds[counted]
    is_rated = np.array([not math.isnan(row["rating"]) for row in rows], bool)
    codes = np.unique(keys, return_inverse=True)[1]
    by_age = np.lexsort((np.arange(len(rows)) if seconds is None else seconds, is_rated))
    weights = np.array([row.pop("weight") for row in rows], np.float32)
    is_ordered = seconds is not None or settings.in_order
    weights[by_age] *= ~overruled(codes[by_age], weights[by_age], is_rated[by_age], is_ordered)
    weights = np.bincount(codes, weights)[codes].astype(np.float32)
    kept = sorted({keys[at]: at for at in by_age}.values())
    # An IMDb row without a rating is a film yet to see, like a book on the shelf to-read.
    wishes = ("", None) if export == "IMDb" else ("to-read",)
    kept = [at for at in kept if is_rated[at] or rows[at].get("shelf") not in wishes]
    kinds = dict.fromkeys(rows[0] if rows else ("item", "title"), object)
    kinds |= {"year": np.float64, "rating": np.float32, "line": np.int64}
    table = {name: np.array([rows[at].get(name, "") for at in kept], kinds[name]) for name in kinds}
    left_out, seconds = int(np.sum(~is_rated)), None if seconds is None else seconds[kept]
    return OwnRatings(Table(table), weights[kept], settings.scale, export, left_out, seconds)


def _is_item(entry: Any) -> bool:
    """Tell an id or a title from a row, and from a file in a list of files."""
    return isinstance(entry, Integral) or (isinstance(entry, str) and not os.path.isfile(entry))  # noqa: PTH113


def _is_header(options: ReadOptions, row: Row) -> int:
    is_plain = [columns.simplified(cell) for cell in row[:1]] == ["id"]
    roles = (*columns.ROLES, *_EVENTS, "title", "year")
    if len(row) == 1:
        return is_plain or any(columns.candidates(role, row) for role in ("item", "title"))
    return columns.names_roles(["item", *row[1:]] if is_plain else row, options, roles)


def _as_export(sheet: Sheet, options: ReadOptions) -> tuple[str | None, ReadOptions]:
    for name in map(columns.simplified, sheet.header or ()):
        if name == "letterboxduri" and sheet.name.endswith("watchlist.csv"):
            raise InputError(f"{sheet.name} lists films yet to see; give ratings.csv instead")
        if name in _EXPORTS:
            site, scale = _EXPORTS[name]
            unrated = "0" if site == "Goodreads" else options.unrated
            return site, replace(options, scale=options.scale or scale, unrated=unrated)
    return None, options


def _choose(sheet: Sheet, options: ReadOptions, export: str | None) -> dict[str, int]:
    if sheet.header is None:
        are_years = all(len(cell) in (0, 4) for cell in sheet.top(1))
        is_dated = are_years and len(set(sheet.top(0))) == len(sheet.sample)
        three = ["title", "year", "rating"] if is_dated else ["user", "item", "rating"]
        names = {1: ["item"], 2: ["item", "rating"], 3: three, 4: [*columns.ROLES]}.get(sheet.width)
        sheet = replace(sheet, header=names)
    chosen: dict[str, int] = {}
    # An export's ids are its own site's, and could pass for a model's.
    has_ids = export is None or options.item_column is not None
    is_plain = options.insists_on("clicks")
    has_stars = not is_plain and (not options.clicks or options.scale is not None)
    roles = ["rating"] * has_stars + ["title", "year", "user", *["item"] * has_ids]
    if not (is_plain or export):
        roles += ["event", "count", *["weight"] * (not options.insists_on("event_weights"))]
    for role in roles + ["time"] * (not options.ignore_times):
        at = columns.find(role, sheet, options, chosen.values())
        chosen |= {} if at is None else {role: at}
    for at, name in enumerate(map(columns.simplified, sheet.header or ())):
        if name in _CLUES or (name in _CODES and export) or (name == "id" and has_ids):
            chosen.setdefault("item" if name == "id" else _CLUES.get(name, name), at)
    has_values = chosen.keys() & {"rating", *_EVENTS}
    if not (export or options.clicks or has_values) and columns.unused(sheet, chosen):
        raise columns.refusal(sheet, "found no rating column; give `rating_column=` or `clicks=`")
    if not chosen.keys() & {"item", "title"}:
        raise columns.refusal(sheet, "found no column of ids or titles; give `item_column=`")
    return chosen


def _rows(batch: Batch, options: ReadOptions) -> Iterator[dict[str, Any]]:
    values = ValueColumns(options)
    found = values.read(batch, has_ratings="rating" in batch.columns)
    values.check_commas()
    weights = np.where(found.get("counts", 1) < 0, 0, found.get("weights", np.ones(len(batch))))
    readers: dict[str, Any] = {"item": lambda cell: as_text(cell) and spell(cell), "year": as_year}
    roles = sorted(batch.columns.keys() & _NAMING)
    cells = {role: batch.convert(role, readers.get(role, as_title), object) for role in roles}
    for at, line in enumerate(batch.lines):
        row = {"item": "", "title": "", "year": math.nan, "rating": found["values"][at]}
        row |= {"line": line, "weight": weights[at]} | {role: cells[role][at] for role in roles}
        if not row["item"] and not row["title"]:
            raise batch.error(at, "this rating has neither an id nor a title")
        if math.isnan(row["year"]):
            row["year"] = year_in_title(row["title"] or row["item"])
        yield row
