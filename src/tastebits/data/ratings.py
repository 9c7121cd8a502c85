"""Ratings and events."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.data import repeats, splits
from tastebits.data.attributes import Attributes
from tastebits.data.events import confidence
from tastebits.data.files import PathLike
from tastebits.data.ids import Ids
from tastebits.data.pairs import Pairs, ranks
from tastebits.data.table import Table
from tastebits.data.timeline import Instant, iso_date, to_seconds
from tastebits.errors import InputError

if TYPE_CHECKING:
    import pandas
    import polars

# What a row holds in a column that only other rows have a use for.
BLANKS: dict[str, Any] = {
    "values": np.float32("nan"),
    "weights": np.float32(1),
    "counts": np.float32("nan"),
    "kinds": np.array("", object),
    "times": np.float64("nan"),
    "arrival": np.int32(0),
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def stacked(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return each column of the parts as one, with blanks where a part has none. Empties them."""
    sizes, whole = [len(part["values"]) for part in parts], {}
    for name in {name for part in parts for name in part if part[name] is not None}:
        some = zip([part.pop(name, None) for part in parts], sizes, strict=True)
        whole[name] = np.concatenate(
            [np.full(n, BLANKS[name]) if x is None else x for x, n in some]
        )
    return whole


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Ratings(Pairs):
    """Ratings and events, a row each, repeats included. `read_ratings` makes them.

    An event is a row without a rating: the user viewed, bought or played the item. A fit takes
    all events, and of a pair that is rated twice, the latest rating.

    Attributes:
        values: Each row's rating as float32, or NaN for an event.
        weights: How much each event counts: its kind's weight, times log2(1 + its count).
            Below 0 it is a dislike. None if all are 1.
        kinds: Each event's kind, such as "view", if known.
        counts: Each event's count, such as of plays or hours, if known.
        event_weights: The weight of each kind.
        event_options: Arguments under which `read_ratings` reads later news alike.
        rows_in_order: The order of the rows stands for time.
        is_plain: It is known that every row has a rating, and that no pair comes twice.
        scale: The lowest and highest rating possible, if the user declared them.
        item_table: Titles, years, genres and so on. It may list items that nobody rated.
        user_table: What is known of users.
        held_out: The rows that the data set itself sets aside for testing: Netflix's probe.
        reading: What the reader chose and left out, as JSON-ready facts.

    Examples:
        >>> import tastebits as tb
        >>> rows = tb.read_ratings([("ann", "tea", 2), ("ann", "tea", 5), ("ann", "jam", None)])
        >>> rows.rated().values.tolist(), len(rows.events())
        ([5.0], 1)
    """

    values: Floats
    weights: Floats | None = None
    kinds: Array | None = None
    counts: Floats | None = None
    event_weights: Mapping[str, float] = field(default_factory=dict)
    event_options: Mapping[str, Any] = field(default_factory=dict)
    rows_in_order: bool = False
    is_plain: bool = False
    scale: tuple[float, float] | None = None
    item_table: Attributes | None = None
    user_table: Attributes | None = None
    held_out: Mask | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    _ROW_FIELDS: ClassVar[tuple[str, ...]] = ("user_index", "item_index", "held_out", *BLANKS)

    def __repr__(self) -> str:
        events = int(np.count_nonzero(np.isnan(self.values)))
        rows = f"{len(self) - events:,}" + f" and {counted(events, 'event')}" * bool(events)
        rows = counted(events, "event") if events == len(self) else rows
        return f"<Ratings: {rows} by {len(self.users):,} users of {len(self.items):,} items>"

    @classmethod
    def joined(cls, parts: Sequence[Ratings]) -> Ratings:
        """Return the rows of several, one after another, with the tables and scale of the first.

        Args:
            parts: Rows without times count as older than those with.
        """
        users = reduce(Ids.union, (part.users for part in parts))
        items = reduce(Ids.union, (part.items for part in parts))
        sizes = list(map(len, parts))
        names = BLANKS.keys() - {"arrival"}
        columns = stacked([{name: getattr(part, name) for name in names} for part in parts])
        if any(part.arrival is not None for part in parts):
            orders = [ranks([np.arange(len(it)), *it.order_keys()]) for it in parts]
            starts = np.cumsum([0, *sizes[:-1]])
            columns["arrival"] = np.concatenate(list(map(np.add, orders, starts)), dtype=np.int32)
        usual = dict(ChainMap(*(part.event_options.get("defaults", {}) for part in parts)))
        if not np.isnan(columns["values"]).all():
            usual.pop("counts", None)  # or the ratings among later news would be taken for counts
        held_out = [np.zeros(len(it), bool) if it.held_out is None else it.held_out for it in parts]
        return replace(
            parts[0],
            users=users,
            items=items,
            user_index=np.concatenate([users.locate(it.users)[it.user_index] for it in parts]),
            item_index=np.concatenate([items.locate(it.items)[it.item_index] for it in parts]),
            held_out=None if parts[0].held_out is None else np.concatenate(held_out),
            event_weights={kind: it for part in parts for kind, it in part.event_weights.items()},
            event_options={"defaults": usual} if usual else {},
            is_plain=False,
            **columns,
        ).settled()

    @property
    def is_ordered(self) -> bool:
        """Whether it is known which rows came first: by their times, or by their order."""
        return self.times is not None or self.rows_in_order

    def rated(self) -> Ratings:
        """Return the rows with a rating, the latest for each pair. All ids are kept."""
        if self.is_plain:
            return self
        is_event = np.isnan(self.values)
        if not is_event.any() and not len(self._superseded):
            return self
        stands = ~is_event
        stands[self._superseded] = False
        whole = self._numbered() if is_event.any() else self
        return replace(whole._rows(stands), weights=None, kinds=None, counts=None, is_plain=True)

    def events(self) -> Ratings:
        """Return the rows without a rating, with repeats and `weights`. All ids are kept."""
        is_event = None if self.is_plain else np.isnan(self.values)
        if is_event is None or not is_event.any():
            part = replace(self._rows(slice(0)), is_plain=False)
        else:
            part = self if is_event.all() else self._numbered()._rows(is_event)
        if part.weights is None:
            return replace(part, weights=np.ones(len(part), np.float32))
        return part

    @cached_property
    def _superseded(self) -> Ints:
        """The rows whose rating a later one of the same pair replaces."""
        is_event = np.isnan(self.values)
        if not is_event.any():
            return repeats.superseded(self)
        rows = np.flatnonzero(~is_event)
        return rows[repeats.superseded(self._rows(rows))]

    def _rows(self, rows: Mask | Ints | slice) -> Self:
        part = super()._rows(rows)
        may_repeat = not isinstance(rows, slice) and np.asarray(rows).dtype != bool
        return replace(part, is_plain=False) if may_repeat else part

    def settled(self) -> Self:
        """Return these rows in whole seconds, with `is_plain` and their counts worked out."""
        undated = 0 if self.times is None else int(np.count_nonzero(np.isnan(self.times)))
        rows = self.in_whole_seconds()
        events, repeated = int(np.count_nonzero(np.isnan(rows.values))), len(rows._superseded)
        rows = replace(rows, is_plain=not events + repeated)
        return rows.noting(clicks=events == len(rows), repeats=repeated, undated=undated)

    def noting(self, **facts: Any) -> Self:
        """Return these rows with more facts in `reading`."""
        return replace(self, reading={**self.reading, **facts})

    def summary(self) -> dict[str, Any]:
        """Return counts, scale and dates, followed by the reader's account."""
        values = self.rated().values
        ends = self.scale or ((values.min(), values.max()) if len(values) else ())
        return {
            "ratings": len(values),
            "events": int(np.count_nonzero(np.isnan(self.values))),
            "users": len(self.users),
            "items": len(self.items),
            "mean": float(values.mean(dtype=np.float64)) if len(values) else None,
            "scale": [float(str(end)) for end in ends] or None,
            "first": None if self.times is None else iso_date(self.times.min()),
            "last": None if self.times is None else iso_date(self.times.max()),
            "in_order": self.is_ordered,
            **({"event_weights": dict(self.event_weights)} if self.event_weights else {}),
            **self.reading,
        }

    def to_table(self) -> Table:
        """Return the rows as a table, which `read_ratings` reads back to the same rows.

        Returns:
            The columns user and item; then, where there are any, rating, time, event (the kind),
            count, event_weight (the kind's), and row_order, where times do not tell the order.
        """
        return next(self._tables(len(self) or 1))

    def to_pandas(self) -> pandas.DataFrame:
        """Return the rows of `to_table` as a pandas data frame."""
        return self.to_table().to_pandas()

    def to_polars(self) -> polars.DataFrame:
        """Return the rows of `to_table` as a Polars data frame."""
        return self.to_table().to_polars()

    def save(self, path: PathLike) -> None:
        """Write the rows of `to_table` to a file that only its owner may read.

        Args:
            path: Its ending picks the format: `.csv`, `.tsv`, either with `.gz`, or `.parquet`.

        Raises:
            InputError: If the file cannot be written.
        """
        from tastebits.data.writing import ROWS_AT_ONCE, write_tables

        write_tables(self._tables(ROWS_AT_ONCE), path, private=True)

    def _tables(self, size: int) -> Iterator[Table]:
        weights = self.weights
        if weights is not None and self.counts is not None:
            weights = (weights / confidence(self.counts)).round(5)
        if weights is not None and self.kinds is None and (weights == 1).all():
            weights = None
        is_untold = self.rows_in_order if self.times is None else self.arrival is not None
        columns = {
            "rating": None if len(self) and np.isnan(self.values).all() else self.values,
            "time": self.times,
            "event": self.kinds,
            "count": self.counts,
            "event_weight": weights,
            "row_order": self._numbered().arrival if is_untold else None,
        }
        for start in range(0, len(self) or 1, size):
            rows = slice(start, start + size)
            users, items = self.user_index[rows], self.item_index[rows]
            ids = {"user": self.users.values[users], "item": self.items.values[items]}
            yield Table(ids | {name: it[rows] for name, it in columns.items() if it is not None})

    def split_random(self, test: float = 0.1, seed: int = 0) -> tuple[Ratings, Ratings]:
        """Hold out pairs at random. All the rows of one user and item go to the same part.

        Args:
            test: Each pair's chance of being held out.
            seed: The same seed gives the same split.

        Returns:
            The training part and the test part.

        Raises:
            InputError: If either part would be empty.
        """
        held_out = splits.at_random(len(self), test, seed)
        return self._split(held_out if self.is_plain else held_out[repeats.first_rows(self)])

    def split_latest(self, per_user: int = 5) -> tuple[Ratings, Ratings]:
        """Hold out each user's last rows, but at most half of them.

        Args:
            per_user: How many. In a log of events without times, the last rows are the latest.

        Returns:
            The training part and the test part.

        Raises:
            InputError: If these are ratings whose order is not known, or a part would be empty.
        """
        if not self.is_ordered and not np.isnan(self.values).all():
            remedy = "if the rows are oldest first, read them with `in_order=True`"
            raise InputError(f"this split needs times, and these ratings have none; {remedy}")
        ordered = replace(self, rows_in_order=self.times is None)
        return ordered._split(splits.latest(self.user_index, self.times, per_user, self.arrival))

    def split_at(self, time: Instant) -> tuple[Ratings, Ratings]:
        """Hold out the rows from a moment on.

        Args:
            time: A date, a datetime, ISO 8601 text or Unix seconds.

        Returns:
            The training part and the test part.

        Raises:
            InputError: If there are no times, or `time` lies outside them.
        """
        if self.times is None:
            raise InputError("this split needs times, and these ratings have none")
        times, cut = self.times, to_seconds(time)[0]
        if not times.min() < cut <= times.max():
            raise InputError(
                f"cannot split at {iso_date(cut)}: the ratings run from "
                f"{iso_date(times.min())} to {iso_date(times.max())}; give a date between these"
            )
        return self._split(times >= cut)

    def split_probe(self) -> tuple[Ratings, Ratings]:
        """Hold out the pairs of Netflix's `probe.txt`.

        Returns:
            The training part and the test part.

        Raises:
            InputError: If no probe was read.
        """
        if self.held_out is None:
            raise InputError("these ratings were not read with a probe.txt beside them")
        return self._split(self.held_out)

    def without_probe(self) -> Ratings:
        """Return the ratings that may be fitted: all but Netflix's probe, if there is one."""
        return self if self.held_out is None else self.split_probe()[0]

    def probe_or_all(self) -> Ratings:
        """Return the ratings that may be scored: Netflix's probe, if there is one."""
        return self if self.held_out is None else self.take(self.held_out).with_probe()

    def with_probe(self) -> Ratings:
        """Return these ratings with the probe as ordinary ones, for a final fit."""
        return replace(self, held_out=None)

    def folds(self, k: int = 5, seed: int = 0) -> Iterator[tuple[Ratings, Ratings]]:
        """Hold out each pair of a user and an item once, with all its rows.

        Args:
            k: How many folds.
            seed: The same seed gives the same folds.

        Returns:
            The training part and the test part of each fold in turn.

        Raises:
            InputError: If `k` is below 2, or above the number of pairs.
        """
        if self.is_plain:
            fold_of_row = splits.folds(len(self), k, seed)
        else:
            firsts, pair_of_row = np.unique(repeats.first_rows(self), return_inverse=True)
            fold_of_row = splits.folds(len(firsts), k, seed)[pair_of_row]
        return (self._split(fold_of_row == fold) for fold in range(k))

    def _split(self, held_out: Mask) -> tuple[Ratings, Ratings]:
        if held_out.all() or not held_out.any():
            part = "training" if held_out.all() else "test"
            raise InputError(f"this split leaves none of {len(self):,} ratings in the {part} part")
        whole = replace(self, held_out=None, reading={})
        return whole.take(~held_out), whole.take(held_out)
