"""The one shape that every source takes: a sheet, which gives its columns in batches."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from operator import itemgetter
from typing import Any, Self

import numpy as np

from tastebits.arrays import Array, Ints, Mask
from tastebits.data.cells import as_number, as_text
from tastebits.data.readers.options import MAX_COLUMNS
from tastebits.errors import InputError

Row = Sequence[Any]
NumberedRow = tuple[int, Row]
Wanted = Mapping[str, int]  # role -> position of its column
IsHeader = Callable[[Row], int]  # the more, the surer; 0 for data

_TEXT = (str, bytes)
HEAD_ROWS = 100
BATCH_ROWS = 250_000


@dataclass(frozen=True)
class Batch:
    """Some rows, as one array for each role: numbers, datetimes, or cells yet to be checked."""

    columns: dict[str, Array]
    lines: Ints
    place: Callable[[int], str]  # line -> "file, line 7"

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int | np.integer[Any], cause: object) -> InputError:
        return InputError(f"{self.place(int(self.lines[row]))}: {cause}")

    def take(self, rows: Mask | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        columns = {role: column[rows] for role, column in self.columns.items()}
        return type(self)(columns, self.lines[rows], self.place)

    def convert(self, role: str, convert: Callable[..., Any], dtype: Any, *more: Any) -> Array:
        """Return `convert` of each cell in a column. Its error gets the line of the cell."""
        column = self.columns[role]
        cells = iter(list(column) if column.dtype.char in "efM" else column.tolist())
        try:
            return np.fromiter(map(convert, cells, *more), dtype, len(self))
        except (InputError, TypeError) as error:
            cause = error if isinstance(error, InputError) else f"the {role} is not a single value"
            raise self.error(len(self) - 1 - sum(1 for _ in cells), cause) from None

    def distinct(self, role: str) -> tuple[Self, Ints]:
        """Return a column's distinct cells, and each row's place among those."""
        first = self.convert(role, dict[Any, int]().setdefault, np.int32, count())
        is_first = first == np.arange(len(self))
        cells = type(self)({role: self.columns[role]}, self.lines, self.place)
        return cells.take(is_first), (np.cumsum(is_first, dtype=np.int32) - 1)[first]

    def holds(self, role: str, *texts: str) -> Mask:
        """Mark the cells that spell one of `texts`, whatever their padding or letter case."""
        if self.columns[role].dtype.kind not in "OS" and texts == ("",):
            return np.isnan(self.columns[role])
        firsts, codes = self.distinct(role)
        return firsts.convert(role, lambda cell: as_text(cell).lower() in texts, bool)[codes]


@dataclass(frozen=True)
class Sheet:
    """A table from anywhere. Its `header` is None if the first row is data. It is read once."""

    name: str
    header: list[str] | None
    width: int
    sample: list[Row]  # the first rows of data
    read: Callable[[Wanted], Iterator[Batch]]
    facts: dict[str, Any] = field(default_factory=dict)  # for the account of the reading
    first_line: int = 1

    def __post_init__(self) -> None:
        if self.width > MAX_COLUMNS:
            cause = f"has {self.width:,} columns; {MAX_COLUMNS:,} is the limit"
            raise InputError(f"{self.name} {cause}")

    def top(self, at: int) -> list[str]:
        """Return the first cells of a column, as text."""
        return [as_text(row[at]) for row in self.sample if at < len(row)]

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        """Give the wanted columns, without empty rows or the header where it comes again."""
        for batch in self.read(wanted):
            if all(column.dtype.kind in "OS" for column in batch.columns.values()):
                batch = _without(batch, dict.fromkeys(wanted, ""))
                if self.header:
                    rows, names = len(batch), {it: self.header[at] for it, at in wanted.items()}
                    batch = _without(batch, names)
                    before = self.facts.get("repeated_headers", 0)
                    self.facts["repeated_headers"] = before + rows - len(batch)
            yield from [batch] if len(batch) else []


def _without(batch: Batch, texts: Mapping[str, str]) -> Batch:
    alike = batch
    for role in sorted(texts, key=lambda role: role not in ("rating", "item")):  # few cells first
        cells, text = alike.columns[role].tolist(), texts[role].lower()
        found = {it for it in {c for c in cells if type(c) in _TEXT} if as_text(it).lower() == text}
        if not found:
            return batch
        alike = alike.take(np.array([type(cell) in _TEXT and cell in found for cell in cells]))
    return batch.take(~np.isin(batch.lines, alike.lines))


def objects(cells: Iterable[Any], count: int = -1) -> Array:
    return np.fromiter(cells, object, count)


def place_in(name: str, unit: str = "line") -> Callable[[int], str]:
    return lambda number: f"{name}, {unit} {number}"


def filled_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if as_text(row[width - 1])), 0)


def below_header(name: str, head: Iterable[NumberedRow], is_header: IsHeader, read: Any) -> Sheet:
    """Return the sheet that starts in these rows, under any title and header."""
    rows = [(line, row) for line, row in head if filled_width(row)]
    if not rows:
        raise InputError(f"{name} is empty")
    scores = [is_header(row) for _, row in rows]
    if any(scores):
        at = scores.index(max(scores))
        header = [as_text(cell) for cell in rows[at][1][: filled_width(rows[at][1])]]
        # Rows of data above the header mean that two files were joined.
        start = next((n for n in range(at) if _is_data(rows[n][1], len(header))), at + 1)
        line = rows[start][0] if start < len(rows) else rows[at][0] + 1
        sample = [row for _, row in rows[at + 1 :]]
        return Sheet(name, header, len(header), sample, read, {"lines_above": min(start, at)}, line)
    start = next((at for at, (_, row) in enumerate(rows) if not _is_remark(row)), 0)
    sample = [row for _, row in rows[start:]]
    usual = Counter(map(len, sample)).most_common(1)[0][0]
    width = max(filled_width(row) for row in sample if len(row) == usual)
    return Sheet(name, None, width, sample, read, {"lines_above": start}, rows[start][0])


def _is_data(row: Row, width: int) -> bool:
    is_full = filled_width(row) == width and all(map(as_text, row[:width]))
    return is_full and sum(as_number(cell) is not None for cell in row) >= (1 if width > 2 else 2)


def _is_remark(row: Row) -> bool:
    """Tell a title or a comment from the first row of a table that has no header."""
    first, has_numbers = as_text(row[0]), any(as_number(cell) is not None for cell in row)
    is_title = filled_width(row) == 1 and not any(map(str.isdigit, first))
    return is_title or first == "#" or (first.startswith(("#", "%")) and not has_numbers)


def sheet_of_rows(
    name: str, rows: Iterable[NumberedRow], is_header: IsHeader | list[str], unit: str = "row"
) -> Sheet:
    """Return a sheet for rows of Python values. Their header is given, or else looked for."""
    rest, place = iter(rows), place_in(name, unit)
    head = list(islice(rest, HEAD_ROWS))

    def read(wanted: Wanted) -> Iterator[Batch]:
        data = chain((row for row in head if row[0] >= sheet.first_line), rest)
        while some := list(islice(data, BATCH_ROWS)):
            some = [it for it in some if len(it[1]) == sheet.width or filled_width(it[1])]
            for line, row in some:
                if len(row) != sheet.width and not filled_width(row) <= sheet.width < len(row):
                    amount, cells = "few" if len(row) < sheet.width else "many", str(row)[:120]
                    raise InputError(f"{place(line)}: this row has too {amount} fields: {cells}")
            kept = [row for _, row in some]
            columns = {role: objects(map(itemgetter(at), kept)) for role, at in wanted.items()}
            yield Batch(columns, np.array([line for line, _ in some], np.int64), place)

    if isinstance(is_header, list):
        sheet = Sheet(name, is_header, len(is_header), [row for _, row in head], read)
    else:
        sheet = below_header(name, head, is_header, read)
    return sheet
