"""Users' text and a model's figures, as a page says them."""

from __future__ import annotations

from dataclasses import dataclass

from tastebits.base.recipe import Recipe
from tastebits.data.terminal import printable

_LONGEST_LINE = 400


@dataclass(frozen=True)
class Absent:
    """A part that a page lacks, and why."""

    part: str
    why: str


def shorten(text: object, length: int = _LONGEST_LINE) -> str:
    """Return one printable line of bounded length."""
    whole = str(text)
    line = whole if len(whole) <= length else whole[: length - 1].rstrip() + "…"
    return printable(line)


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def what_it_is(recipe: Recipe) -> str:
    """Return a line on a model's family."""
    return (type(recipe).__dict__.get("__doc__") or "").partition("\n")[0]
