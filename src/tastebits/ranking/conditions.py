"""Conditions on the columns of the item table: any of, all of, none of, and ranges."""

from __future__ import annotations

import difflib
import inspect
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date
from numbers import Real
from typing import Any, TypedDict

import numpy as np

from tastebits.arrays import Array, Mask
from tastebits.data.cells import as_number, as_text
from tastebits.dataset.item_index import ItemIndex
from tastebits.dataset.labels import WORD, Labels, words_of
from tastebits.dataset.titles import plain
from tastebits.errors import InputError, UnknownItemWarning

Value = str | float | bool


class Tests(TypedDict, total=False):
    """What a column must hold: `any` of, `all` of and `none` of some values, and a range."""

    any: Value | Iterable[Value]
    all: Value | Iterable[Value]
    none: Value | Iterable[Value]
    min: float | str | None
    max: float | str | None


Condition = Value | Iterable[Value] | tuple[float | None, float | None] | Tests
"""A value; a list, of which any will do; a (low, high) tuple on numbers; or `Tests`."""

_TESTS = tuple(Tests.__annotations__)
_SWITCHES = {True: ("true", "1", "yes", "y", "t"), False: ("false", "0", "no", "n", "f")}
_MOST_HINTS = 5000
_ISO_DATE = re.compile(r"\d{4}(-\d\d(?!\d)|$)")
_SPELLED_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_MOST_WARNINGS_KEPT = 1000
_warned: dict[Any, Any] = {}
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def several(given: Any) -> list[Any]:
    """Return one thing, or many, as a list."""
    if isinstance(given, np.ndarray):
        return np.atleast_1d(given).tolist()
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def by_column(option: str, given: Any) -> Mapping[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"`{option}=` takes a dict by the names of item columns, not {given!r}")
    return given


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Give a list that takes this thread's notes. Python's filters of warnings span all threads."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def note(text: str) -> None:
    """Tell the caller that something they named matches no item, and may be a slip."""
    if (notes := _notes.get()) is not None:
        notes.append(text)
        return
    frame: Any = inspect.currentframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tastebits."):
        frame = frame.f_back
    # `warnings.warn` would keep every text for good, and a service may be sent any number.
    if len(_warned) > _MOST_WARNINGS_KEPT:
        _warned.clear()
    warnings.warn_explicit(
        text, UnknownItemWarning, frame.f_code.co_filename, frame.f_lineno,
        frame.f_globals.get("__name__", ""), _warned,
    )  # fmt: skip


def passing(index: ItemIndex, column: str, condition: Condition) -> Mask:
    """Mark the items that meet a condition. The mask is shared, and must not be changed."""
    name, values = index.column(column)
    tests = _as_tests(name, values, condition)

    def build() -> tuple[Mask, list[str]]:
        mask, notes = np.ones(len(values), bool), list[str]()
        for test, wanted in tests.items():
            if test in ("min", "max"):
                mask &= _within(index, name, wanted, test == "max")
            elif test == "all":
                for value in wanted:
                    mask &= _with_any(index, name, [value], notes)
            else:
                mask &= _with_any(index, name, wanted, notes) == (test == "any")
        return mask, notes

    mask, notes = index.remembered(repr((name, tests)), build, len(values))
    for text in notes:
        note(text)
    return mask


def _as_tests(name: str, values: Array, condition: Any) -> dict[str, Any]:
    is_pair = isinstance(condition, tuple) and len(condition) == 2
    if is_pair and (values.dtype != object or not all(isinstance(x, str) for x in condition)):
        condition = {"min": condition[0], "max": condition[1]}
    tests = dict(condition) if isinstance(condition, Mapping) else {"any": condition}
    for test in tests:
        if test not in _TESTS:
            raise InputError(f"a condition on {name} takes {', '.join(_TESTS)}, not {test!r}")
        if test not in ("min", "max") and (tests[test] is not None or condition is None):
            tests[test] = several(tests[test])
            for value in tests[test]:
                if not isinstance(value, str | Real | np.bool_ | date):
                    raise InputError(f"{name} is compared with text or numbers, not {value!r}")
    low, high = (as_number(tests.get(end)) for end in ("min", "max"))
    if low is not None and high is not None and low > high:
        raise InputError(f"the range of {name} starts at {low:g}, after its end at {high:g}")
    return {test: wanted for test, wanted in tests.items() if wanted is not None}


def _within(index: ItemIndex, name: str, bound: Any, is_upper: bool) -> Mask:
    """Text is compared as numbers if the bound is one, and else by its start, as ISO dates are."""
    values, number = index.column(name)[1], as_number(bound)
    if values.dtype != object:
        if number is None or math.isnan(number):
            raise InputError(f"{name} holds numbers, so a range cannot end at {bound!r}")
        return values <= number if is_upper else values >= number
    labels, end = index.labels_of(name), as_text(bound)
    if number is None:
        texts = labels.texts.tolist()
        inside = [
            text[: len(end)] <= end if is_upper else text[: len(end)] >= end for text in texts
        ]
        if _ISO_DATE.match(end) or _SPELLED_DATE.match(end):
            for text in (end, *texts):
                if not _ISO_DATE.match(text) and any(map(str.isdigit, text)):
                    cause = f"a range of {name} needs dates written like 2024-01-31"
                    raise InputError(f"{cause}, unlike {text[:40]!r}")
            inside = [x and bool(_ISO_DATE.match(y)) for x, y in zip(inside, texts, strict=True)]
    else:
        amounts = np.array([as_number(text) for text in labels.texts.tolist()], float)
        if np.isnan(amounts).all():
            cell = str(next(iter(labels.texts), ""))[:40]
            remedy = "give a date whole, such as 2024-01-01"
            remedy = remedy if _ISO_DATE.match(cell) else "a range needs them without units"
            raise InputError(f"{name} holds no numbers, but text such as {cell!r}; {remedy}")
        inside = (amounts <= number if is_upper else amounts >= number).tolist()
    return _carrying(labels, np.flatnonzero(inside).tolist())


def _with_any(index: ItemIndex, name: str, wanted: list[Any], notes: list[str]) -> Mask:
    values = index.column(name)[1]
    if values.dtype != object:
        amounts = [_amount(name, value) for value in wanted]
        mask = np.isin(values, amounts)
        if any(as_text(value).lower() == "true" for value in wanted):  # as of a count in stock
            mask |= values > 0
        if len(wanted) == 2 and not mask.any() and len(notes) < 3:
            low, high = sorted(amounts)
            hint = f"for a range, give min and max, or ({low:g}, {high:g}) in Python"
            notes.append(f"No item has {low:g} or {high:g} in {name}; {hint}.")
        return mask
    labels = index.labels_of(name)
    mask, found = np.zeros(len(values), bool), list[int]()
    for value in wanted:
        if len(labels) and labels.kinds[0] == WORD:  # an item must have each word of a phrase
            words = [labels.find(word) for word in words_of(as_text(value))]
            if known := bool(words) and None not in words:
                mask |= labels.flags(word for word in words if word is not None).all(1)
        else:
            is_switch = isinstance(value, bool | np.bool_)
            spellings = _SWITCHES[bool(value)] if is_switch else [as_text(value)]
            own = [label for label in map(labels.find, spellings) if label is not None]
            found, known = found + own, bool(own) or is_switch
        if not known and len(notes) < 3:
            text = str(value)[:80]
            notes.append(f"No item has {text!r} in {name}{_hint(text, labels)}")
    return mask | _carrying(labels, found)


def _hint(text: str, labels: Labels) -> str:
    """Name a label that is spelled nearly so, or else one with these words in it."""
    spelled = {" ".join(plain(label)): label for label in labels.texts[:_MOST_HINTS]}
    wanted = " ".join(plain(text))
    close = difflib.get_close_matches(wanted, spelled, 1, 0.8)
    close += [label for label in spelled if f" {wanted} " in f" {label} "]
    return f"; did you mean {spelled[close[0]]!r}?" if close else "."


def _amount(name: str, value: Any) -> float:
    switch = {"true": 1.0, "false": 0.0}.get(as_text(value).lower())
    if (number := as_number(value) if switch is None else switch) is None:
        raise InputError(f"{name} holds numbers, not {value!r}")
    return number


def _carrying(labels: Labels, some: list[int]) -> Mask:
    mask = np.zeros(len(labels.by_item), bool)
    mask[labels.by_label.pick(np.array(some, np.int64))[0].indices] = True
    return mask
