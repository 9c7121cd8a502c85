"""Reading item tables and user tables."""

from __future__ import annotations

import math
import re
import unicodedata
from dataclasses import replace
from functools import partial
from itertools import compress, islice
from typing import Any

import numpy as np

from tastebits.arrays import Array
from tastebits.data.attributes import GENRE_SEPARATOR, Attributes
from tastebits.data.cells import as_number, as_text
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.readers import columns
from tastebits.data.readers.options import ReadOptions, shows_options
from tastebits.data.readers.sheets import Batch, Row, Sheet, objects
from tastebits.data.readers.sources import Source
from tastebits.data.readers.values import MAYBE_THOUSANDS, IdColumn
from tastebits.errors import InputError

_MEANINGS = {"item": ("title", "year", "genres"), "user": ()}
_YEAR_IN_TITLE = re.compile(r"\((\d{4})(?:[-\u2013]\d{0,4})?\)\W*$")
_MISSING = {"", "null", "na", "n/a", "nan", "none", "\\n", "#n/a", "#div/0!", "#value!", "#ref!"}
_NO_GENRE = _MISSING | {"(no genres listed)", "unknown"}
_LABELS = {"zip", "zipcode", "postcode", "postalcode", "occupation"}  # digits, but not amounts
_ENDINGS = {"title": "title|name", "year": "year", "genres": "genres?|category|categories|class"}
_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_VECTOR = re.compile(r"\[[-+\d\s,e]*\.[-+\d\s,.e]*\]")  # as a frame writes one into a CSV
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,. '])\d{3}(\1\d{3})*(?!\1)[.,]\d+")  # 1,250.75 or 1.250,75
_FLAGGED_GENRES = (
    "unknown|Action|Adventure|Animation|Children's|Comedy|Crime|Documentary|Drama|Fantasy|"
    "Film-Noir|Horror|Musical|Mystery|Romance|Sci-Fi|Thriller|War|Western"
)


@shows_options
def read_items(
    source: Any, *, id_name: str | None = None, rated: Ids | None = None, **options: Any
) -> Attributes:
    """Read an item table: ids, and any of title, year, genres, vectors and other columns.

    Args:
        source: Whatever `read_ratings` takes. Without a year column, the title's "(1995)" serves.
        id_name: What the ratings call their item column, in case the table has several ids.
        rated: The ratings' items, which settle that if the name does not.
        **options: Those of `ReadOptions`.

    Returns:
        The table, which `items=` takes.

    Raises:
        InputError: It has no column of ids, or gives one id two titles.
    """
    if isinstance(source, Attributes):
        return source
    return read_table(Source(source, "items", ReadOptions.of(options)), id_name, rated)


def read_table(source: Source, id_name: str | None = None, rated: Ids | None = None) -> Attributes:
    role = "user" if source.kind == "users" else "item"
    id_column = IdColumn(role)
    batches: list[Batch] = []
    with source:
        for sheet in source.sheets(partial(_is_header, role, source.options)):
            header = sheet.header or _usual_header(sheet, role)
            named = replace(sheet, header=[_RECBOLE_TYPE.sub("", name) for name in header])
            chosen = _choose(named, role, source.options, id_name, rated)
            for batch in sheet.batches(chosen):
                if batches and batch.columns.keys() != batches[0].columns.keys():
                    raise columns.refusal(sheet, "its columns differ from those of the file before")
                id_column.add(batch)
                batches.append(batch)
        if not batches:
            raise InputError(f"{sheet.name} lists no {source.kind}")
        del chosen[role]
        cells = {name: _sequences(name, header[at], batches) for name, at in chosen.items()}
        if "flag 0" in cells:
            cells["genres"] = _from_flags(cells, source)
        links = _links(source) if header[:2] == ["movieId", "title"] else None
    ids, rows = id_column.finish()
    table = {name: _typed(name, column, role, batches) for name, column in cells.items()}
    first_rows = np.unique(rows, return_index=True)[1]
    if "title" in table and role == "item":
        titles, above = table["title"], table["title"][first_rows[rows]]
        for row in np.flatnonzero(titles != above)[:1]:
            raise _error(batches, row, f"this id is {titles[row]!r} here, but {above[row]!r} above")
        from_titles = np.array([year_in_title(title) for title in titles])
        years = table.get("year", from_titles)
        years = np.where(np.isnan(years), from_titles, years)
        table |= {} if np.isnan(years).all() else {"year": years}
    if columns.candidates("user" if role == "item" else "item", header):
        # In a table of ratings, what varies among an id's rows is no attribute of it.
        kept = [x for x in table if x in _MEANINGS[role] or _agree(table[x], first_rows[rows])]
        table = {name: table[name] for name in kept}
    last_rows = len(rows) - 1 - np.unique(rows[::-1], return_index=True)[1]
    read = Attributes.of(ids, {name: column[last_rows] for name, column in table.items()})
    return read.updated(links, ids) if links else read


def year_in_title(title: str) -> float:
    found = _YEAR_IN_TITLE.search(title[-40:])
    return float(found[1]) if found else math.nan


def as_year(cell: Any) -> float:
    """Return the year in 1995, 1995-03-01 or 01-Mar-1995, or NaN."""
    found = re.search(r"(?<!\d)[12]\d{3}(?!\d)", as_text(cell))
    return float(found[0]) if found else math.nan


def as_title(cell: Any) -> str:
    return unicodedata.normalize("NFC", as_text(cell))


def _is_header(role: str, options: ReadOptions, row: Row) -> int:
    row = [_RECBOLE_TYPE.sub("", as_text(cell)) for cell in row]
    names = list(map(columns.simplified, row))
    if len(set(names) - {""}) < 2 or any(as_number(cell) is not None for cell in row[:2]):
        return 0
    # Further along a row, a word such as Anime or Book is more likely data than an id's name.
    ids = [at for at in columns.candidates(role, row) if at == 0 or names[at].endswith("id")]
    plain_ids = {"id", columns.simplified(columns.picked(role, options) or "id")}
    meanings = _MEANINGS[role] or ("user",)
    return bool(ids or plain_ids & {*names}) + sum(
        bool(columns.candidates(x, row)) for x in meanings
    )


def _usual_header(sheet: Sheet, role: str) -> list[str]:
    """Name the columns of a table that has no header, as MovieLens and Netflix order them."""

    def share(at: int, pattern: str) -> float:
        cells = sheet.top(at)
        return sum(bool(re.fullmatch(pattern, cell)) for cell in cells) / max(len(cells), 1)

    if role == "user":
        names = ["user"]
        if sheet.width == 5 and max(share(1, "[MF]"), share(2, "[MF]")) == 1:
            order = ["gender", "age"] if share(1, "[MF]") == 1 else ["age", "gender"]
            names += [*order, "occupation", "zip"]
    elif sheet.width > 5 and all(share(at, "[01]") == 1 for at in range(5, sheet.width)):  # u.item
        names = ["item", "title", "released", "", "", *map("flag {}".format, range(sheet.width))]
    elif share(1, r"\d{4}|NULL") > 0.5:
        names = ["item", "year", "title", "genres"]
    else:
        names = ["item", "title", *["year"] * (share(2, r"\d{4}") > 0.5), "genres"]
    return [*names, *(f"column {at + 1}" for at in range(len(names), sheet.width))][: sheet.width]


def _choose(
    sheet: Sheet, role: str, options: ReadOptions, id_name: str | None, rated: Ids | None
) -> dict[str, int]:
    """Return the column of ids, those with a meaning, and the rest under their own names."""
    header = sheet.header or []
    names = list(map(columns.simplified, header))
    titles = columns.candidates("title", header)
    id_name = columns.simplified(_RECBOLE_TYPE.sub("", id_name or "?"))

    def doubt(at: int) -> tuple[Any, ...]:
        """Of several ids, take the ratings' own; or else the first, and a title last."""
        cells = [cell for cell in sheet.top(at) if cell and cell.isprintable()]
        is_foreign = rated is not None and (rated.find(cells) == UNKNOWN).all()
        return is_foreign and names[at] == role, names[at] != id_name, is_foreign, at in titles, at

    ids = [at for at, name in enumerate(names) if name and name in ("id", id_name)]
    id_at = min(columns.candidates(role, header) + ids, key=doubt, default=None)
    if columns.picked(role, options) is not None:
        id_at = columns.find(role, sheet, options)
    if id_at is None:
        raise columns.refusal(sheet, f"found no column of {role} ids; call it {role} or id")
    chosen, thing = {role: id_at}, re.escape(names[id_at].removesuffix("id"))
    for meaning in _MEANINGS[role]:
        pick = columns.find(meaning, sheet, options) if columns.picked(meaning, options) else None
        found = [pick] if pick is not None else columns.candidates(meaning, header, chosen.values())
        # Such as "Game Name", or "movie" beside movie_id. Beside track_id, artist_name is not it.
        pattern = f"({thing}|item|product|movie|film|book|game|song|track)?({_ENDINGS[meaning]})"
        pattern += f"|{thing}" * (meaning == "title")
        found += [at for at, name in enumerate(names) if name and re.fullmatch(pattern, name)]
        found = [at for at in found if at != id_at or at == pick] + titles * (meaning == "title")
        chosen |= {meaning: found[0]} if found else {}
    others = {name: at for at, name in enumerate(header) if name and at not in chosen.values()}
    return chosen | {name: at for name, at in others.items() if name not in chosen}


def _sequences(name: str, declared: str, batches: list[Batch]) -> Array:
    """Join a column's batches, and make lists of the vectors and labels that are spelled out."""
    parts = [batch.columns[name] for batch in batches]
    if all(part.dtype.kind in "biuf" and part.ndim == 1 for part in parts):
        return np.concatenate(parts)
    cells = objects(cell for part in parts for cell in part)
    filled = [cell for cell in cells if not isinstance(cell, str | float | None) or as_text(cell)]
    is_spelled = filled and all(isinstance(x, str) and _VECTOR.fullmatch(x) for x in filled)
    if is_spelled or declared.endswith(":float_seq"):
        lists = (re.findall(r"[^][\s,]+", as_text(cell)) for cell in cells)
        return objects(list(map(as_number, numbers)) for numbers in lists)
    if declared.endswith(":token_seq") and re.search("genres|tag|keyword", name):
        has_commas = any("," in as_text(cell) for cell in cells)
        return objects(as_text(cell).split("," if has_commas else None) for cell in cells)
    return cells


def _typed(name: str, column: Array, role: str, batches: list[Batch]) -> Array:
    if name in _MEANINGS[role]:
        convert: Any = {"title": as_title, "year": as_year, "genres": _as_genres}[name]
        return np.fromiter(map(convert, column), float if name == "year" else object, len(column))
    is_label = columns.simplified(name) in _LABELS
    if column.dtype != object and not is_label:
        return np.where(np.isfinite(column), column.astype(np.float64), np.nan)
    lists = {row: cell for row, cell in enumerate(column) if _is_list(cell) and len(cell)}
    if any(isinstance(x, float | np.floating) for cell in islice(lists.values(), 9) for x in cell):
        vectors = np.zeros((len(column), len(lists[min(lists)])), np.float32)
        for row, cell in lists.items():
            numbers = np.asarray(cell)
            is_sound = numbers.dtype.kind in "iuf" and numbers.shape == vectors.shape[1:]
            if not (is_sound and np.abs(numbers).max() < 1e9):
                raise _error(batches, row, f"{name} is not {vectors.shape[1]} finite numbers here")
            vectors[row] = numbers
        return vectors
    texts = objects(map(_as_labels, column))
    amounts = {text: _as_amount(text) for text in set(texts)}
    is_text = lists or is_label or None in amounts.values()
    return texts if is_text else np.array([amounts[text] for text in texts], np.float64)


def _as_amount(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text)
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    number = math.nan if text.lower() in _MISSING else as_number(text)
    is_code = re.match(r"0\d", text) or MAYBE_THOUSANDS.fullmatch(text)
    return None if is_code or number in (math.inf, -math.inf) else number


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray)


def _as_labels(cell: Any) -> str:
    """Return a cell as text. Of a record, such as Amazon's author, only the name is a label."""
    if _is_list(cell):
        return GENRE_SEPARATOR.join(filter(None, map(_as_labels, cell)))
    return as_title(cell.get("name") if isinstance(cell, dict) else cell)


def _as_genres(cell: Any) -> str:
    text = _as_labels(cell)
    is_parted = _is_list(cell) or GENRE_SEPARATOR in text
    labels = re.split(r"\|" if is_parted else "[,;]", text.strip("[]"))
    distinct = dict.fromkeys(label.strip(" '\"") for label in labels)
    return GENRE_SEPARATOR.join(label for label in distinct if label.lower() not in _NO_GENRE)


def _from_flags(cells: dict[str, Array], source: Source) -> Array:
    """Take the genre flags of `u.item` out of `cells`, and name them as `u.genre` does."""
    flags = [cells.pop(name) for name in list(cells) if name.startswith("flag ")]
    names = _FLAGGED_GENRES.split("|")
    if listed := source.companion("genres"):
        with listed:
            sheet = next(listed.sheets(lambda row: False))
            names = [name for batch in sheet.batches({"name": 0}) for name in batch.columns["name"]]
    if len(names) != len(flags):
        raise InputError(f"the items have {len(flags)} genre flags, but u.genre names {len(names)}")
    are_set = np.array([[as_text(cell) == "1" for cell in column] for column in flags]).T
    return objects(list(compress(names, row)) for row in are_set)


def _agree(column: Array, other_rows: Array) -> bool:
    return np.array_equal(column, column[other_rows], equal_nan=column.dtype != object)


def _links(source: Source) -> Attributes | None:
    """Return the IMDb ids from MovieLens's `links.csv`, by which an IMDb export is matched."""
    links = read_table(listed) if (listed := source.companion("links")) else None
    if links is None or "imdbId" not in links.columns:
        return None
    numbers = map(as_text, links.columns["imdbId"])
    return Attributes(links.ids, {"imdb": objects(x and f"tt{x:0>7}" for x in numbers)})


def _error(batches: list[Batch], row: int | np.integer[Any], cause: str) -> InputError:
    ends = np.cumsum([len(batch) for batch in batches])
    at = int(np.searchsorted(ends, row, "right"))
    return batches[at].error(row - ends[at] + len(batches[at]), cause)
