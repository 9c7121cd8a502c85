"""A column of times. How its dates are spelled is settled by the whole column, not by one row."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from tastebits.arrays import Array, Floats, Mask
from tastebits.data.cells import as_number, as_text
from tastebits.data.database import literal, workspace
from tastebits.data.readers.sheets import Batch, Wanted
from tastebits.data.readers.values import joined
from tastebits.data.timeline import DAY, moment, moments
from tastebits.errors import InputError

# Tried on a date whose punctuation has become slashes. Only the first three can be confused.
_ORDERS = (["%d/%m/%y", "%d/%m/%Y"], ["%m/%d/%y", "%m/%d/%Y"], ["%y/%m/%d"])
_PLAIN = ["%d/%b/%y", "%b/%d/%y", "%d/%b/%Y", "%b/%d/%Y", "%Y/%b/%d", "%Y/%m/%d"]
_PLAIN += ["%a/%d/%b/%Y", "%a/%b/%d/%Y"]
_CLOCKS = [
    f"%Y {hour}:%M{seconds}{half}{zone}"
    for zone in ("", "%z")
    for hour, half in (("%H", ""), ("%I", "%p"))
    for seconds in (":%S", "", ":%S.%f")
]
_ZONES = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1}
_ZONES |= {"CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_DAYS_AND_TIMES = rf"""
    SELECT regexp_replace(text, $2, '') AS date,
        regexp_replace(date, '(\d)(?:st|nd|rd|th)\b|(\pL{{3}})\pL+', '\1\2', 'g') AS words,
        CASE WHEN $3 THEN regexp_replace(date, '(\d)Z$', '\1+00')
            ELSE trim(regexp_replace(words, '\W+', '/', 'g'), '/') END AS day,
        regexp_replace(upper(regexp_extract(text, $2, 1)), '\pZ|UTC|GMT|Z$', '', 'g') AS clock,
        regexp_extract(clock, '({"|".join(_ZONES)})$') AS zone,
        regexp_replace(replace(clock, zone, ''), '([-+])(\d(:\d\d)?)$', '\10\2') AS hours,
        epoch(try_strptime('1970 ' || coalesce(nullif(hours, ''), '0:00'), {_CLOCKS}))
            - 3600 * coalesce(MAP {_ZONES}[zone], 0) AS time
    FROM unnest(string_split($1, chr(10))) AS texts(text)
"""
_COMPACT = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}
_LOOKALIKES = {"excel": (30_000, 55_000), "%Y": (1950, 2100), "%Y%m": (195_001, 210_012)}
_EXCEL_1970 = 25_569


class TimeColumn:
    """Gives seconds. It keeps one reading for each order of day and month that still fits.

    A rating cannot go without a time while others have one: any stand-in would misplace it.
    """

    def __init__(self, time_format: str | None) -> None:
        self._format = time_format
        self._role = "time" if time_format in (None, "unix") else "formatted time"
        self._parts: list[Floats] = []  # each has one row, or one for each of the orders
        self._fits = np.ones(len(_ORDERS), bool)
        self._gap: InputError | None = None
        self._doubt: InputError | None = None
        self._first: str | None = None
        self._are_whole = True

    def wanted(self, chosen: Wanted) -> Wanted:
        """Return the columns to fetch: with a format given, nothing else may parse the times."""
        return {self._role if role == "time" else role: at for role, at in chosen.items()}

    def add(self, batch: Batch, needed: Mask | bool = True) -> None:
        """Take the times of `batch`. Where none is `needed`, an empty one gives NaN."""
        column = batch.columns.get(self._role, np.broadcast_to(np.nan, len(batch)))
        if self._role in batch.columns:
            self._format = self._format or (None if self._first else _compact_format(column))
            column = self._seconds(batch, column)
        self._parts.append(np.atleast_2d(column))
        self._are_whole = self._are_whole and bool((np.floor(column) == column).all())
        empty = np.isnan(self._parts[-1][0])
        if self._gap is None and (empty & needed).any():
            cause = "the time is empty; fill it in, or give `ignore_times=True` to read no times"
            self._gap = batch.error((empty & needed).argmax(), cause)
        self._first = self._first or (None if empty.all() else batch.place(batch.lines[0]))
        if self._gap and self._first:
            raise self._gap

    def finish(self) -> Array | None:
        if self._first is None:
            return None
        if self._doubt and self._fits.sum() > 1:
            raise self._doubt
        parts, self._parts = [part[self._fits.argmax() % len(part)] for part in self._parts], []
        seconds = joined(parts, np.int64 if self._are_whole else None)
        for way, (low, high) in _LOOKALIKES.items() if self._format is None else ():
            if low <= seconds[0] <= high and not ((seconds < low) | (seconds > high)).any():
                cause = f"{self._first}: times like {seconds[0]:g} could be dates or seconds"
                raise InputError(f"{cause}; give `time_format={way}` or `time_format=unix`")
        return seconds

    def _seconds(self, batch: Batch, column: Array) -> Floats:
        kind = column.dtype.kind
        if kind == "M" or (kind in "iuf" and self._format in (None, "unix")):
            with suppress(InputError):  # going cell by cell will find the line
                return moments(column)
        firsts, codes = batch.distinct(self._role)
        seconds = firsts.convert(self._role, self._unless_spelled, np.float64)[None]
        if np.isinf(seconds).any():
            is_spelled = np.isinf(seconds[0])
            parsed = self._spelled(firsts.take(is_spelled))
            seconds = seconds.repeat(len(parsed), axis=0)
            seconds[:, is_spelled] = parsed
        return seconds[:, codes]

    def _unless_spelled(self, cell: Any) -> float:
        """Return the time in a number, a datetime or ISO 8601; and for other text, infinity."""
        text, number = as_text(cell), as_number(cell)
        if self._format == "excel" and number is not None and abs(number) < 1e7:
            return round((number - _EXCEL_1970) * DAY, 3)
        if self._format in (None, "unix") or not (isinstance(cell, str) or number is not None):
            with suppress(InputError):
                return moment(cell)
        return math.inf if text else math.nan

    def _spelled(self, batch: Batch) -> Floats:
        texts, pattern = list(map(as_text, batch.columns[self._role])), self._format
        if pattern not in (None, "unix"):
            seconds = _parsed(texts, [[pattern]], as_given=True)
            for row in np.flatnonzero(np.isinf(seconds[0]))[:1]:
                raise batch.error(row, f"the time {texts[row][:40]!r} does not fit {pattern}")
            return seconds
        seconds = _parsed(texts, [order + _PLAIN for order in _ORDERS], as_given=False)
        failed = np.isinf(seconds)
        if failed[self._fits].any(axis=1).all():
            row = failed[self._fits].argmax(axis=1).max()  # of the order that got furthest
            remedy = "give `time_format=`, or `ignore_times=True` to read no times"
            cause = f"{texts[row][:40]!r} is not a time, or is not written like those above it"
            raise batch.error(row, f"{cause}; {remedy}")
        self._fits &= ~failed.any(axis=1)
        for row in np.flatnonzero(np.ptp(seconds[self._fits], axis=0))[: self._doubt is None]:
            mark, is_long = re.findall(r"\D", texts[row])[0], bool(re.search(r"\d{4}", texts[row]))
            orders = [_ORDERS[at][-is_long].replace("/", mark) for at in np.flatnonzero(self._fits)]
            ways = " or ".join(f"`time_format={order}`" for order in orders)
            cause = f"no row settles the order of day and month in {texts[row]!r}; give {ways}"
            self._doubt = batch.error(row, cause)
        return seconds


def _parsed(texts: list[str], readings: list[Any], *, as_given: bool) -> Floats:
    """Return the seconds under each list of formats, and infinity where none of it fits."""
    import duckdb

    has_clock = as_given and re.search("%-?[HIcXT]", readings[0][0])
    days = [f"epoch(try_strptime(day, [{', '.join(map(literal, it))}]))" for it in readings]
    cells = [f"CASE WHEN {it} > -3e10 THEN {it} + time END" for it in days]  # %Y takes 23 for AD 23
    clock = "$^()" if has_clock else r"[ T,]+(\d\d?:\d\d.*)"  # cut off, unless the format has it
    query = f"SELECT {', '.join(cells)} FROM ({_DAYS_AND_TIMES})"
    with workspace() as (database, _), suppress(duckdb.Error):  # the format may be none at all
        database.execute("SET TimeZone = 'UTC'")
        joint = "\n".join(text.replace("\n", " ") for text in texts)
        found = database.execute(query, [joint, clock, as_given]).fetchnumpy()
        return np.array([np.ma.filled(column, np.inf) for column in found.values()])
    return np.full((len(readings), len(texts)), np.inf)


def _compact_format(column: Array) -> str | None:
    """Return the pattern of numbers like 20240131, which are no likely count of seconds."""
    texts = [text for text in map(as_text, column[:: len(column) // 300 + 1]) if text]
    compact = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([0-2]\d[0-5]\d[0-5]\d)?"
    is_compact = len(set(map(len, texts))) == 1 and all(re.fullmatch(compact, it) for it in texts)
    return _COMPACT[len(texts[0])] if is_compact else None
