"""Results on standard output: tables for people, or JSON for programs."""

import json
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from tastebits.data.terminal import printable
from tastebits.errors import with_flags

if TYPE_CHECKING:
    from rich.console import Console

    from tastebits.data.table import Table

_MOST_STYLED_ROWS = 500  # Rich takes a millisecond a row
_PIPE_WIDTH = 200
_FOLDED = 22  # the least width that a column of text is given


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=lambda table: table.to_dicts(), allow_nan=False))


def console() -> "Console":
    """Return a console that takes no text for markup."""
    from rich.console import Console

    plain = Console(markup=False, highlight=False, emoji=False)
    if not plain.is_terminal:
        plain.width = max(plain.width, _PIPE_WIDTH)
    return plain


def heading(text: str) -> None:
    from tastebits.data.display import show

    console().print(show(text), style="bold")


def print_table(table: "Table", as_json: bool = False, **formats: str) -> None:
    """Print a table. `formats` gives a format such as ".2f" for some of its columns."""
    if as_json:
        return print_json(table)
    from rich import box
    from rich.table import Table as Grid

    from tastebits.data.display import show

    rows = [
        {
            name: format(value, formats[name])
            if name in formats and value is not None
            else show(value)
            for name, value in row.items()
        }
        for row in table
    ]
    if len(rows) > _MOST_STYLED_ROWS:
        return print("\n".join("\t".join(row) for row in [table.columns, *map(dict.values, rows)]))
    screen = console()
    numbers = {name for name in table.columns if name in formats or _are_numbers(table[name])}
    widths = {name: max([len(name), *(len(row[name]) for row in rows)]) for name in table.columns}
    least = {
        name: min(width, width if name in numbers else _FOLDED) for name, width in widths.items()
    }
    for number, names in enumerate(_panels(least, screen.width)):
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in names:
            side: Any = "right" if name in numbers else "left"
            grid.add_column(
                name.replace("_", " "), justify=side, no_wrap=name in numbers, overflow="fold"
            )
        for row in rows:
            grid.add_row(*(row[name] for name in names))
        screen.print(*[""] * (number > 0), grid)
    return None


def _are_numbers(column: Any) -> bool:
    return all(value is None or type(value) in (int, float) for value in column.tolist())


def _panels(widths: dict[str, int], room: int) -> list[list[str]]:
    """Deal the columns into tables that fit the screen; each repeats the first column."""
    panels = [list(widths)[:1]]
    for name in list(widths)[1:]:
        if len(panels[-1]) > 1 and sum(widths[x] + 3 for x in [*panels[-1], name]) > room + 3:
            panels.append(panels[0][:1])
        panels[-1].append(name)
    return panels


def print_facts(facts: Mapping[str, Any], as_json: bool = False) -> None:
    """Print names and values, a pair to a line."""
    if as_json:
        return print_json(facts)
    from tastebits.data.display import show

    width = max(map(len, facts))
    for name, value in facts.items():
        if value is not None:
            text = f"{value:,}" if type(value) is int else show(value)
            print(f"{name.replace('_', ' '):{width}}  {text}")
    return None


def size_in_words(size: float) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:,.1f} kB"


def spelled(message: str) -> str:
    """Name options as flags. A message may quote a file, which must not steer the terminal."""
    return "\n".join(map(printable, with_flags(message).split("\n")))


def print_notes(notes: Iterable[str]) -> None:
    """Say on standard error what a reader of the results must be told."""
    for note in notes:
        print(spelled(note), file=sys.stderr)
