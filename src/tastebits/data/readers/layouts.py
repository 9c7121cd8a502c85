"""Layouts other than a row for each rating: grids, one user a line, and the Netflix Prize's."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from tastebits.data.cells import as_number
from tastebits.data.readers import columns, sheets, text
from tastebits.data.readers.delimited import Columns, Dialect
from tastebits.data.readers.options import ReadOptions
from tastebits.data.readers.sheets import Batch, Row, Sheet, Wanted, filled_width, objects
from tastebits.data.readers.text import Piece
from tastebits.errors import InputError

NETFLIX_ITEM = re.compile(rb"\s*[0-9]+:\n")
_NETFLIX_HEADERS = (["user"], ["user", "date"], ["user", "rating", "date"])


def is_grid_header(row: Row) -> bool:
    return filled_width(row) > 1 and as_number(row[0]) is None


def with_index(source: Any) -> Any:
    """Return a pandas frame with its index, which names the grid's rows, as its first column."""
    index = getattr(source, "index", None)
    if not hasattr(source, "reset_index") or index is None:
        return source
    is_default = index.name is None and type(index).__name__ == "RangeIndex"
    is_named = any(columns.candidates(role, list(source.columns)) for role in ("user", "time"))
    if is_default and (is_named or source.dtypes.iloc[0].kind == "O"):
        return source
    return source.rename_axis(index=index.name or "user").reset_index()


def melted(grid: Sheet, options: ReadOptions) -> Sheet:
    """Return a grid's filled cells, row by row. An array has no names, so ids count from 0."""
    if "lines_above" in grid.facts and grid.header is None:
        cause = "a grid needs item ids in its first row and users down its side"
        raise columns.refusal(grid, cause)
    side, top = ("user", "item") if options.item_column is None else ("item", "user")
    if side == "item" and options.user_column is not None:
        raise InputError("a grid has users or items down its side: pick only one of the columns")
    # A form's answers start with their time. Further along, Time may be a film.
    is_form = columns.candidates("time", (grid.header or [])[:1]) or columns.holds_dates(grid, 0)
    time_at = columns.find("time", grid, options) if options.time_column else 0 if is_form else None
    free = [at for at in range(grid.width) if at != time_at]
    side_at = columns.find(side, grid, options, [0] if time_at == 0 else [])
    if side_at is None and grid.header and free:
        cells = [cell or 0 for cell in grid.top(free[0])]
        is_anonymous = is_form and cells and None not in map(as_number, cells)
        side_at = None if is_anonymous else free[0]
    across = [at for at in free if at != side_at]
    if not across:
        raise columns.refusal(grid, "a grid needs a column of users and one for each item")
    names = objects(grid.header[at] if grid.header else at for at in across)

    def read(wanted: Wanted) -> Iterator[Batch]:
        for batch in grid.batches({f"column {at + 1}": at for at in range(grid.width)}):
            cells, roles = list(batch.columns.values()), list(batch.columns)
            filled = [np.flatnonzero(~batch.holds(roles[at], "")) for at in across]
            rows = np.concatenate(filled)
            found = [
                (batch.lines - grid.first_line if side_at is None else cells[side_at])[rows],
                np.repeat(names, list(map(len, filled))),
                np.concatenate([cells[at][some] for at, some in zip(across, filled, strict=True)]),
                cells[time_at or 0][rows],
            ]
            melt = {role: found[at] for role, at in wanted.items()}
            yield Batch(melt, batch.lines[rows], batch.place).take(np.argsort(rows, kind="stable"))

    header = [side, top, "rating", *["time"] * (time_at is not None)]
    return Sheet(grid.name, header, len(header), [], read, grid.facts | {"layout": "grid"})


def has_sequences(sheet: Sheet, options: ReadOptions) -> bool:
    """Tell lines of a user and their items, which vary in length, from a table with a bad row."""
    widths = Counter(len(row) for row in sheet.sample)
    usual, times = widths.most_common(1)[0] if widths else (0, 0)
    is_ragged = times < (0.8 if usual > 4 else 0.5) * widths.total()
    are_alike = len({it.strip().isdigit() for row in sheet.sample for it in row[1:] if it}) == 1
    is_picked = any(columns.picked(role, options) for role in ("user", "item", "rating"))
    return is_ragged and are_alike and not (sheet.header or is_picked or options.grid)


def open_sequences(sheet: Sheet, pieces: Iterable[Piece], separator: str | None) -> Sheet:
    def rows() -> Iterator[tuple[int, Row]]:
        for line, row in text.numbered(pieces):
            ids = row.split(separator) if separator else re.split(r':?[\s,;|"\[\]]+', row)
            user, *items = [it for it in ids if it.strip()] or [""]
            is_header = line == sheet.first_line and columns.candidates("user", [user])
            if line >= sheet.first_line and not is_header:
                yield from ((line, (user, item)) for item in items)

    pairs = sheets.sheet_of_rows(sheet.name, rows(), ["user", "item"], "line")
    return replace(pairs, facts=sheet.facts | {"layout": "sequences"})


def open_netflix(name: str, files: Iterable[tuple[str, Iterable[Piece]]]) -> Sheet:
    """Return one sheet for files, perhaps 17,770, of an `item:` line above each item's users."""
    names: list[str] = []
    lines_before, items, item_lines = [0], [], []

    def place(line: int) -> str:
        file = bisect_right(lines_before, line - 1) - 1
        return f"{names[file]}, line {line - lines_before[file]}"

    def joined() -> Iterator[Piece]:
        held, line, first_line = bytearray(), 1, 1
        for file, pieces in files:
            names.append(file)
            for piece in pieces:
                if piece.first_line == 1 and not NETFLIX_ITEM.match(piece.data):
                    raise InputError(f"{place(line)}: unlike the other files, it has no `item:`")
                *blocks, rest = piece.data.split(b":\n")
                for block in blocks:
                    rows, end, item = block.rpartition(b"\n")
                    line += block.count(b"\n") + 1
                    if not item.strip().isdigit():
                        raise InputError(f"{place(line - 1)}: this is not an item's number")
                    items.append(int(item))
                    item_lines.append(line)
                    held += rows + end + b"\n"  # its line stays, empty, to keep the numbering
                held += rest
                line += rest.count(b"\n")
                if len(held) >= text.PIECE_BYTES:
                    yield Piece(bytes(held), first_line)
                    held, first_line = bytearray(), line
            lines_before.append(line - 1)
        yield Piece(bytes(held), first_line)

    pieces = joined()
    first = next(pieces)
    header = _NETFLIX_HEADERS[min(first.data.lstrip().partition(b"\n")[0].count(b","), 2)]

    def read(wanted: Wanted) -> Iterator[Batch]:
        others = {role: at for role, at in wanted.items() if at < len(header)}
        table = Columns(Dialect(",", may_quote=False), len(header), 1, others, place)
        for batch in table.batches(chain([first], pieces)):
            item = np.array(items)[np.searchsorted(item_lines, batch.lines, "right") - 1]
            yield replace(batch, columns=dict.fromkeys(wanted, item) | batch.columns)

    return Sheet(name, [*header, "item"], len(header) + 1, [], read, {"layout": "netflix"})


def open_netflix_titles(name: str, pieces: Iterable[Piece]) -> Sheet:
    """Return `movie_titles`, where nothing is quoted and only the first two commas separate."""
    rows = ((line, row.split(",", 2)) for line, row in text.numbered(pieces))
    return sheets.sheet_of_rows(name, rows, ["item", "year", "title"], "line")
