"""The options that override the reader's guesses, and its limits. Imports nothing heavy."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypeVar

from tastebits.errors import InputError

MAX_LINE_BYTES = 4 << 20
MAX_COLUMNS = 200_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_WORKBOOK_BYTES = 2 << 30

_Reader = TypeVar("_Reader", bound=Callable[..., Any])
_EXCLUSIVE = {
    "rating_column": ("clicks", "sequences", "grid"),
    "time_column": ("ignore_times", "in_order", "sequences"),
    "grid": ("sequences", "event_column", "count_column"),
    "table": ("query",),
}


def _option(text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Left alone, each is worked out from the table itself."""

    user_column: str | int | None = _option("The column of user ids, by name or by number from 1.")
    item_column: str | int | None = _option("The column of item ids.")
    rating_column: str | int | None = _option("The column of ratings.")
    time_column: str | int | None = _option("The column of times.")
    time_format: str | None = _option("A pattern such as %d/%m/%Y, or unix, or excel.")
    ignore_times: bool = _option("Read no times, even if there are some.", False)
    in_order: bool = _option("The order of the rows stands for time, oldest first.", False)
    scale: tuple[float, float] | None = _option("The lowest and the highest rating possible.")
    unrated: str | float | None = _option("A value that stands for no rating, such as 0 or NA.")
    clicks: bool = _option("Read no ratings: each row only says that the user met the item.", False)
    counts: bool = _option("The numbers are counts, such as plays or hours, not ratings.", False)
    count_column: str | int | None = _option("The column of counts.")
    event_column: str | int | None = _option("The column that tells each event's kind.")
    event_weights: Mapping[str, float] | str | None = _option("Such as view=1,purchase=5,skip=-1.")
    skip_missing_ids: bool = _option("Leave out rows with no user or no item.", False)
    grid: bool = _option("The table has a row for each user and a column for each item.", False)
    sequences: bool = _option("Each line is a user and then their items, oldest first.", False)
    separator: str | None = _option("What stands between fields, such as ; or tab.")
    encoding: str | None = _option("The text's encoding, if not UTF-8, UTF-16 or Windows-1252.")
    sheet: str | None = _option("The sheet to read in a workbook.")
    table: str | None = _option("The table or view to read in a database.")
    query: str | None = _option("The SELECT to read from a database.")
    events_table: str | None = _option("The database's table of events.")
    events_query: str | None = _option("The SELECT that gives the events.")
    items_table: str | None = _option("The database's table of items.")
    items_query: str | None = _option("The SELECT that gives the items.")
    title_column: str | int | None = _option("The item table's column of titles.")
    genres_column: str | int | None = _option("The item table's column of genres.")
    borrowed: frozenset[str] = frozenset()  # these were meant for another table, and need not fit

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Return the options that keyword arguments name, and their `defaults` where they fit."""
        given = {name: value for name, value in options.items() if is_set(value)}
        defaults = given.pop("defaults", {})
        if unknown := {*options, *defaults} - {*OPTIONS, "defaults"}:
            raise InputError(f"there is no option {min(unknown)!r}; there are {', '.join(OPTIONS)}")
        return cls(**{**defaults, **given}, borrowed=frozenset(defaults.keys() - given.keys()))

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in OPTIONS if is_set(getattr(self, name))}

    @property
    def weights(self) -> dict[str, float]:
        return dict(self.event_weights or {})  # type: ignore[arg-type]

    def insists_on(self, name: str) -> bool:
        return is_set(getattr(self, name, None)) and name not in self.borrowed

    def __post_init__(self) -> None:
        for name, check in dict(scale=_scale, separator=_separator, event_weights=_weights).items():  # noqa: C408
            if getattr(self, name) is not None:
                object.__setattr__(self, name, check(getattr(self, name)))
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise InputError(f"`encoding={self.encoding}` is not a known encoding") from None
        if self.time_format not in (None, "unix", "excel") and "%" not in str(self.time_format):
            raise InputError("`time_format=` must be a pattern such as %d/%m/%Y, or unix, or excel")
        for name in filter(self.insists_on, _EXCLUSIVE):
            for other in filter(self.insists_on, _EXCLUSIVE[name]):
                raise InputError(f"`{name}=` cannot go with `{other}=`")


OPTIONS = {option.name: option for option in fields(ReadOptions) if option.metadata}


def is_set(value: Any) -> bool:
    return value is not None and value is not False


def shows_options(reader: _Reader) -> _Reader:
    """Spell out a reader's `**options` in its signature and its docstring."""
    own, options = inspect.signature(reader), inspect.signature(ReadOptions).parameters
    parameters = [*own.parameters.values()][:-1] + [options[name] for name in OPTIONS]
    reader.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    told = "\n        ".join(f"{name}: {it.metadata['help']}" for name, it in OPTIONS.items())
    reader.__doc__ = (reader.__doc__ or "").replace("**options: Those of `ReadOptions`.", told)
    return reader


def _scale(scale: Any) -> tuple[float, float]:
    try:
        low, high = map(float, scale)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(scale, str) or not -1e38 < low <= high < 1e38:
        raise InputError(f"`scale=` must be the lowest and then the highest rating, not {scale!r}")
    return low, high


def _separator(name: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if not separator or set(separator) & set('"\r\n\0'):
        raise InputError(f"`separator=` cannot be {name!r}")
    return separator


def _weights(given: Any) -> dict[str, float]:
    try:
        is_text = isinstance(given, str)
        pairs = [pair.rsplit("=", 1) for pair in given.split(",")] if is_text else given.items()
        weights = {str(kind).strip().lower(): float(weight) for kind, weight in pairs}
    except (AttributeError, TypeError, ValueError):
        weights, pairs = {}, []
    if not 0 < len(weights) == len(pairs) or not all(abs(it) <= 1e6 for it in weights.values()):
        form = "each kind one number, as in view=1,purchase=5"
        raise InputError(f"`event_weights=` must give {form}, unlike {given!r}")
    return weights
