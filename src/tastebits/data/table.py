"""The tidy table in which results come back."""

from __future__ import annotations

import html
import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tastebits.arrays import Array, Ints, Mask
from tastebits.data.display import plain_values, show
from tastebits.data.files import PathLike

if TYPE_CHECKING:
    import pandas
    import polars

_SHOWN_ROWS = 40
_WIDTH = 120
_GAP = 2
_LONGEST_WORD = 30


class Table:
    """Named columns of equal length.

    `table["item"]` is a column, `table[0]` a row, and iterating gives each row as a dict. A slice,
    a mask or an array of positions gives a table of those rows.

    Args:
        columns: The values of each column, by its name.

    Examples:
        >>> table = Table({"item": [7, 9], "score": [4.5, 3.0]})
        >>> table[table["score"] > 4].to_dicts()
        [{'item': 7, 'score': 4.5}]
    """

    def __init__(self, columns: Mapping[str, Array | Sequence[Any]]) -> None:
        self._columns = {name: _as_column(values) for name, values in columns.items()}

    @classmethod
    def from_rows(cls, rows: Iterable[Mapping[str, Any]]) -> Table:
        """Return a table with a row for each dict. What a row lacks is None."""
        rows = list(rows)
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows = zip(*self.to_dict().values(), strict=True)
        return (dict(zip(self._columns, row, strict=True)) for row in rows)

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice | Mask | Ints) -> Table: ...
    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._columns[key]
        if isinstance(key, int | np.integer):
            return next(iter(self[np.array([key])]))
        return Table({name: column[key] for name, column in self._columns.items()})

    def to_dict(self) -> dict[str, list[Any]]:
        """Return each column as a list of plain Python values, with None for what is missing."""
        return {name: plain_values(column) for name, column in self._columns.items()}

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return each row as a dict of plain Python values."""
        return list(self)

    def to_pandas(self) -> pandas.DataFrame:
        """Return the table as a pandas data frame."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_polars(self) -> polars.DataFrame:
        """Return the table as a Polars data frame."""
        import polars

        return polars.DataFrame(self.to_dict(), strict=False)

    def save(self, path: PathLike) -> None:
        """Write the table to a file. One that tells of users is created for its owner alone.

        Args:
            path: Its ending picks the format: `.csv`, `.tsv`, either with `.gz`, or `.parquet`.
                `-` is CSV on standard output.

        Raises:
            InputError: If the file cannot be written, or its ending names another format.
        """
        from tastebits.data.writing import write_tables

        write_tables([self], path)

    def cells(self) -> list[list[str]]:
        """Return each row as text for people to read."""
        return [[show(value) for value in row.values()] for row in self]

    def __repr__(self) -> str:
        from rich.console import Console
        from rich.table import Column
        from rich.table import Table as Grid

        names, rows = list(map(show, self.columns)), self[:_SHOWN_ROWS].cells()
        width = shutil.get_terminal_size((_WIDTH, 0)).columns
        widths = _fitted_widths(list(zip(names, *rows, strict=True)), width)
        shown = [Column(names[at], width=it, overflow="fold") for at, it in enumerate(widths)]
        grid = Grid(*shown, box=None, pad_edge=False)
        for row in rows:
            grid.add_row(*row[: len(shown)])
        screen = Console(width=width, markup=False, highlight=False, emoji=False)
        lines = [
            "".join(part.text for part in line).rstrip()
            for line in screen.render_lines(grid, pad=False)
        ]
        if hidden := names[len(shown) :]:
            lines += textwrap.wrap(f"... no room for {', '.join(hidden)}", width)
        return "\n".join(lines + self._rest())

    def _repr_html_(self) -> str:
        rows = [("th", self.columns), *(("td", row) for row in self[:_SHOWN_ROWS].cells())]
        body = "".join(
            "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for tag, row in rows
        )
        return f"<table>{body}</table>{''.join(self._rest())}"

    def _rest(self) -> list[str]:
        return [f"... {len(self):,} rows in all"] if len(self) > _SHOWN_ROWS else []


def _fitted_widths(columns: list[tuple[str, ...]], room: int) -> list[int]:
    """Return the widths of the first columns: as many as fit with no word or number broken."""
    from rich.cells import cell_len

    full = np.array([max(1, *map(cell_len, cells)) for cells in columns], int)
    words = [max(map(cell_len, " ".join(cells).split()), default=1) for cells in columns]
    least = np.minimum(np.array(words, int), min(_LONGEST_WORD, room))
    count = np.count_nonzero(np.cumsum(least + _GAP) - _GAP <= room)
    choices = (np.clip(most, least, full)[:count] for most in range(room, -1, -1))
    return next(it.tolist() for it in choices if (it + _GAP).sum() - _GAP <= room)


def _as_column(values: Array | Sequence[Any]) -> Array:
    if isinstance(values, np.ndarray):
        return values
    kinds = {type(value.item() if isinstance(value, np.generic) else value) for value in values}
    if kinds in ({int}, {bool}, {float}, {int, float}):
        return np.array(values)
    return np.fromiter(values, object, len(values))
