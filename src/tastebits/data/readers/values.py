"""Checking ids, ratings, and events' kinds and counts, batch by batch."""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.data.cells import as_number, as_text
from tastebits.data.events import confidence, kind_name, kind_weight, unsigned
from tastebits.data.ids import UNKNOWN, Ids, spell
from tastebits.data.ratings import BLANKS
from tastebits.data.readers.options import ReadOptions
from tastebits.data.readers.sheets import Batch, objects
from tastebits.errors import InputError

_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+\d\d")  # what a spreadsheet makes of an ISBN
_FLOAT_ID = re.compile(r"(0|-?[1-9]\d*)\.0")
_MIXERS = np.full(8, 0x9E3779B97F4A7C15, np.uint64).cumprod()
_NUMBERS = ("rating", "count", "weight", "order")
_SLOT_BITS, _MANY_ROWS = 20, 10_000
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def joined(parts: list[Array], dtype: Any = None) -> Array:
    """Return the parts as one array, and let them go."""
    whole = np.concatenate(parts or [np.zeros(0, np.int32)], dtype=dtype, casting="unsafe")
    parts.clear()
    return whole


class Codes(dict[Any, int]):
    """Numbers a column's distinct `labels` as they come, and looks a code up by the cell."""

    def __init__(self, role: str, label_of: Callable[[Any], str]) -> None:
        self._role, self._label_of = role, label_of
        self.labels: dict[str, int] = {}
        self._seen: Array = np.zeros(0)
        self._seen_codes: Ints = np.zeros(0, np.int32)

    def of(self, batch: Batch) -> Ints:
        """Return the cells' codes. Python sees only bytes that differ from their slot's last."""
        cells = batch.columns[self._role]
        if cells.dtype.kind != "S" or len(cells) < _MANY_ROWS:
            return batch.convert(self._role, self.__getitem__, np.int32)
        if self._seen.dtype != cells.dtype:
            self._seen = np.zeros(1 << _SLOT_BITS, cells.dtype)
            self._seen_codes = np.full(1 << _SLOT_BITS, UNKNOWN, np.int32)
        words = cells.view(np.uint64).reshape(len(cells), -1)
        slots = (words @ _MIXERS[: words.shape[1]] >> 64 - _SLOT_BITS).view(np.int64)
        codes = self._seen_codes.take(slots)
        seen = self._seen.take(slots).view(np.uint64).reshape(words.shape)
        new = np.flatnonzero(reduce(np.logical_or, (seen != words).T, codes == UNKNOWN))
        codes[new] = batch.take(new).convert(self._role, self.__getitem__, np.int32)
        self._seen[slots[new]], self._seen_codes[slots[new]] = cells[new], codes[new]
        return codes

    def __missing__(self, cell: Any) -> int:
        self[cell] = code = self.labels.setdefault(self._label_of(cell), len(self.labels))
        return code


class IdColumn:
    """Keeps whole numbers as they are, and for other ids a code."""

    def __init__(self, role: str, skipper: str = "") -> None:
        self._role, self._remedy = role, skipper and f"; {skipper} leaves out such rows"
        self._parts: list[tuple[Ints, bool]] = []
        self._codes = Codes(role, self._label)

    def add(self, batch: Batch) -> None:
        column = batch.columns[self._role]
        if column.dtype.kind in "uf":
            with suppress(InputError):  # going cell by cell will find the line
                ids, rows = Ids.encode(column)
                column = ids.values[rows]
        if column.dtype.kind == "i":
            is_small = max(-int(column.min()), int(column.max())) < 2**31
            self._parts.append((column.astype(np.int32 if is_small else np.int64), False))
        else:
            self._parts.append((self._codes.of(batch), True))

    def finish(self) -> tuple[Ids, Ints]:
        has_text = bool(self._codes.labels)
        parts = [self._coded(it) if has_text and not coded else it for it, coded in self._parts]
        labels: list[Any] = list(self._codes.labels)
        del self._parts, self._codes
        if not has_text:
            return Ids.encode(joined(parts))
        if all(map(_FLOAT_ID.fullmatch, labels)):  # whole numbers, saved from a column of floats
            labels = list(map(float, labels))
        ids, index_of_code = Ids.encode(labels)
        return ids, index_of_code[joined(parts)]

    def _coded(self, numbers: Ints) -> Ints:
        ids, rows = Ids.encode(numbers)
        return np.array([self._codes[number] for number in ids.values.tolist()], np.int32)[rows]

    def _label(self, cell: Any) -> str:
        if not as_text(cell):
            raise InputError(f"the {self._role} id is empty{self._remedy}")
        if _ROUNDED_ID.fullmatch(label := spell(cell)):
            raise InputError(
                f"the id {label} is a float that may have lost digits; save it as text"
            )
        return label


class ValueColumns:
    """Reads what a row says of its pair: a rating, or else an event's kind, count and weight."""

    def __init__(self, options: ReadOptions) -> None:
        self._numbers = {role: NumberColumn(role, options) for role in _NUMBERS}
        self._kinds, self._given_weights = Codes("event", kind_name), options.weights
        self.ratings, self.weights = self._numbers["rating"], options.weights

    def read(self, batch: Batch, *, has_ratings: bool) -> dict[str, Array]:
        """Return `values`, and any other fields of `Ratings` that the columns give."""
        blank = np.broadcast_to(BLANKS["values"], len(batch))
        found = {"values": self.ratings.read(batch) if has_ratings else blank}
        is_event = np.isnan(found["values"])
        for name, column in self._events(batch.take(is_event)).items() if is_event.any() else ():
            found[name] = np.full(len(batch), BLANKS[name])
            found[name][is_event] = column
        if "order" in batch.columns:
            found["arrival"] = self._numbers["order"].read(batch)
        return found

    def _events(self, batch: Batch) -> dict[str, Array]:
        found: dict[str, Any] = {}
        if "weight" in batch.columns:
            found["weights"] = np.nan_to_num(self._numbers["weight"].read(batch), nan=1)
        if "event" in batch.columns:
            codes, kinds = self._kinds.of(batch), objects(self._kinds.labels)
            firsts, weights = np.full(len(kinds), len(batch)), np.zeros(len(kinds), np.float32)
            np.minimum.at(firsts, codes, np.arange(len(batch)))
            rows = np.sort(firsts[firsts < len(batch)])
            if "weights" not in found:
                weigh = partial(kind_weight, weights=self._given_weights)
                weights[codes[rows]] = batch.take(rows).convert("event", weigh, np.float32)
                found["weights"] = weights[codes]
            found["kinds"] = kinds[codes]
            self.weights |= zip(found["kinds"][rows], found["weights"][rows].tolist(), strict=True)
        if "count" in batch.columns:
            weights, counts = found.get("weights", 1), self._numbers["count"].read(batch)
            found["counts"] = unsigned(counts, weights)
            found["weights"] = weights * confidence(found["counts"])
        return found

    def check_commas(self) -> None:
        for column in self._numbers.values():
            if column.unsure and not column.has_decimal_comma:
                raise column.unsure


class NumberColumn:
    """Reads ratings, counts or weights as float32, with NaN where a row has none."""

    def __init__(self, role: str, options: ReadOptions) -> None:
        self.role, self.empty, self.unrated = role, 0, 0
        self._scale = options.scale if role == "rating" else None
        self._unrated = options.unrated if role in ("rating", "count") else None
        self._extremes: list[tuple[float, str]] = []
        self.unsure: InputError | None = None
        self.has_decimal_comma = False

    def read(self, batch: Batch) -> Floats:
        values, unrated = batch.columns[self.role], np.zeros(len(batch), bool)
        if values.dtype.kind not in "biuf":
            firsts, codes = batch.distinct(self.role)
            values = firsts.convert(self.role, self._number, np.float64)[codes]
            for at, cell in enumerate(map(as_text, firsts.columns[self.role])):
                if not MAYBE_THOUSANDS.fullmatch(cell):
                    self.has_decimal_comma |= "," in cell
                elif self.unsure is None and self._scale is None:
                    cause = f"the comma in {cell!r} could mark decimals or thousands; write a point"
                    self.unsure = firsts.error(at, cause)
        if self._unrated is not None:
            number, text = as_number(self._unrated), as_text(self._unrated).lower()
            unrated = batch.holds(self.role, text) if number is None else values == number
        with np.errstate(over="ignore"):
            numbers: Array = values.astype(np.float64 if self.role == "order" else np.float32)
        numbers[unrated] = np.nan
        marked, missing = int(unrated.sum()), int(np.count_nonzero(np.isnan(numbers)))
        self.unrated, self.empty = self.unrated + marked, self.empty + missing - marked
        ends = (np.nanargmin, np.nanargmax) if missing else (np.argmin, np.argmax)
        for row in [end(numbers) for end in ends if missing < len(numbers)]:
            told, (low, high) = f"the {self.role} {values[row]:g}", self._scale or (-np.inf, np.inf)
            if np.isinf(numbers[row]):
                fault = "infinite" if np.isinf(values[row]) else "too large"
                raise batch.error(row, f"{told} is {fault}")
            if not np.float32(low) <= numbers[row] <= np.float32(high):
                raise batch.error(row, f"{told} is outside the scale of {low:g} to {high:g}")
            self._extremes.append((float(numbers[row]), batch.place(batch.lines[row])))
        return numbers

    def _number(self, cell: Any) -> float:
        text = unicodedata.normalize("NFKC", as_text(cell)).replace("\u2212", "-")
        text = re.sub(r"(?<=\d)[ '](?=\d{3}\b)", "", text) if self.role == "count" else text
        number = float(cell) if isinstance(cell, bool | np.bool_) else as_number(text)
        if number is None and text.lower() not in ("", as_text(self._unrated).lower()):
            remedy = f"if it stands for no {self.role}, name it with `unrated=`"
            raise InputError(f"the {self.role} {text[:40]!r} is not a number; {remedy}")
        return math.nan if number is None else number

    def check_are_ratings(self, values: Floats, name: str) -> None:
        """Without a declared scale, refuse numbers that are counts, or a mark for no rating."""
        if self._scale is not None or not self._extremes:
            return
        ends = [end(self._extremes, key=lambda it: it[0]) for end in (min, max)]
        some = values[:: len(values) // 50_000 + 1]
        some = np.r_[some[~np.isnan(some)], [end for end, _ in ends if end not in some]]
        some = np.sort(some).astype(np.float64)
        levels, times = np.unique(some, return_counts=True)
        usual = np.median(some[some > 0]) if some[-1] > 5 else np.inf
        if some[0] >= 0 and some[-1] >= 8 * usual and np.count_nonzero(levels > 2 * usual) > 5:
            raise InputError(
                f"{name}: these numbers look like counts, as half are at most {usual:g} and a few "
                f"reach {some[-1]:g}. If so, give `counts=True`; if they are ratings, give `scale=`"
            )
        for (value, where), step in zip(ends, (-1, 1), strict=True):
            rest = _without_wild_end(some[::step]) if len(some) > 2 else None
            if rest is None and _is_mark(levels[::-step], times[::-step]):
                rest = levels[::-step][1], levels[::-step][-1]
            if rest:
                raise InputError(
                    f"{where}: the rating {value:g} lies apart from the others, which run from "
                    f"{min(rest):g} to {max(rest):g}. If it is right, give `scale=`; if it stands "
                    f"for no rating, give `unrated={value:g}`; for counts, give `counts=True`"
                )


def _without_wild_end(ordered: Floats) -> tuple[float, float] | None:
    """Return the range of the rest, if a wide gap parts it from the last few of sorted ratings."""
    few = max(1, min(5, len(ordered) // 10), len(ordered) // 100)
    start, end = ordered[0], ordered[-few - 1 :]
    reach = np.maximum(np.abs(end[:-1] - start), np.maximum(np.abs(end[:-1]), abs(start)))
    # A handful of ratings, or ratings all alike, say little of their scale.
    is_vague = (len(ordered) < 30) | (end[:-1] == start)
    wide = np.abs(np.diff(end)) > np.where(is_vague, np.maximum(9 * reach, 10), 2 * reach)
    return (start, end[wide.argmax()]) if wide.any() else None


def _is_mark(levels: Floats, times: Ints) -> bool:
    """Tell whether the first of these values, which come so many times, stands for no rating."""
    if len(levels) < 4 or times[0] < 5:
        return False
    (gap, *steps), span = np.abs(np.diff(levels)), abs(levels[-1] - levels[1])
    if levels[0] > levels[1] or levels[0] > 0:  # such as 99
        return bool(gap > 2 * span)
    is_apart = gap > max(1.5 * min(steps), span / 12) and times[0] > times[1]
    is_spike = times[0] == times.max() > 5 * times[1] and times[2:].max() >= times[1]
    return bool(is_apart or (levels[0] == -1 < 0 < levels[1]) or (is_spike and levels[0] == 0))
