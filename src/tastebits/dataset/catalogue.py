"""A model's items: their ids, what is known of them, and how often they were rated."""

from __future__ import annotations

import difflib
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any, Self

import numpy as np

from tastebits.arrays import Array, Floats, Ints, Mask
from tastebits.data.attributes import Attributes
from tastebits.data.ids import UNKNOWN, Id, Ids
from tastebits.dataset.item_index import ItemIndex
from tastebits.dataset.labels import Labels
from tastebits.dataset.titles import Titles
from tastebits.errors import InputError
from tastebits.storage.stored import Stored, array

_WELL_KNOWN_COVER = 0.85
_WELL_KNOWN_RATINGS = 20
_FEWEST_WELL_KNOWN = 30
_SHOWN_CANDIDATES = 8
_MOST_HINTS = 20_000
_FEW_IDS = 100


@dataclass(frozen=True, eq=False)
class Column(Stored, kind="column"):
    name: str
    values: Array = array("items", dtype=None)


@dataclass(frozen=True, eq=False)
class VectorColumn(Stored, kind="vector column"):
    name: str
    values: Floats = array("items", "dimensions", is_copy=True)


@dataclass(frozen=True, eq=False)
class Catalogue(Stored, kind="catalogue"):
    """`counts` has the users who rated or met each item, and `rating_counts` those who rated it.

    An item that only the item table listed has none.
    """

    id_values: Array = array("items", dtype=None)
    counts: Ints = array("items", dtype=np.int64)
    rating_counts: Ints = array("items", dtype=np.int64)
    columns: tuple[Column, ...] = ()
    vectors: tuple[VectorColumn, ...] = ()

    @classmethod
    def of(cls, table: Attributes, counts: Ints, rating_counts: Ints) -> Catalogue:
        columns = tuple(Column(name, values) for name, values in table.columns.items())
        vectors = tuple(VectorColumn(name, values) for name, values in table.vectors.items())
        counts, rating_counts = counts.astype(np.int64), rating_counts.astype(np.int64)
        catalogue = cls(table.ids.values, counts, rating_counts, columns, vectors)
        vars(catalogue)["table"] = table  # with whatever look-ups it has
        return catalogue

    def changed(self, **changes: Any) -> Self:
        copy = super().changed(**changes)
        if changes.keys() <= {"counts", "rating_counts"}:
            vars(copy)["table"] = self.table
        return copy

    def is_sound(self) -> bool:
        kinds = {name: values.dtype for name, values in self.table.columns.items()}
        expected = {"title": object, "genres": object, "year": np.float64}
        return (
            len(self) > 0
            and self.ids.are_distinct()
            and int(min(self.counts.min(), self.rating_counts.min())) >= 0
            and all(kinds.get(name, kind) == kind for name, kind in expected.items())
        )

    def __len__(self) -> int:
        return len(self.id_values)

    @cached_property
    def table(self) -> Attributes:
        cells = {column.name: column.values for column in self.columns}
        return Attributes(Ids(self.id_values), cells, {x.name: x.values for x in self.vectors})

    @cached_property
    def index(self) -> ItemIndex:
        return ItemIndex.of(self.table)

    @property
    def ids(self) -> Ids:
        return self.table.ids

    @property
    def titles(self) -> Array:
        """Return each item's title, or its id if it has none."""
        return self.index.names

    @property
    def title_index(self) -> Titles:
        return self.index.titles

    @property
    def labels(self) -> Labels:
        """Return the genres, authors, decades, words and the like that items share."""
        return self.index.labels

    @cached_property
    def are_met(self) -> Mask:
        return self.counts > 0

    @cached_property
    def fame(self) -> Ints:
        """Return 0 for an item that nobody has met, 2 for a well-known one, and 1 for the rest."""
        return self.are_met.astype(np.int8) + (self.well_known & self.are_met)

    @cached_property
    def well_known(self) -> Mask:
        return well_known(self.counts)

    def most_met(self, among: Mask, n: int) -> Ints:
        """Return up to `n` of these items that somebody has met, the best known first."""
        items = np.flatnonzero(among & self.are_met)
        return items[np.argsort(-self.counts[items], kind="stable")[:n]]

    def describe(self, items: Ints) -> dict[str, Array]:
        """Return the columns with which a result names these items."""
        return {"item": self.id_values[items], "title": self.titles[items]}

    def titled(self, name: Any, year: float = math.nan, *, strict: bool = False) -> list[int]:
        """Return the items that a name, which is no item's id, is the whole title of.

        A bare number is an id, whatever titles there are. `strict` is for a name that may be a new
        item's id: it needs a title's year too.
        """
        if not self._may_be_title(name):
            return []
        titles = self.title_index
        return titles.match_strictly(name) if strict else titles.match(name, year)

    def locate(self, named: Ids, strict: bool = False) -> Ints:
        """Return the index of each id, or else of the one item that is so `titled`."""
        found = self.ids.locate(named)
        for at in () if named.are_integers else np.flatnonzero(found == UNKNOWN):
            matches = self.titled(named.values[at], strict=strict)
            found[at] = matches[0] if len(matches) == 1 else UNKNOWN
        return found

    def listed(self, entries: list[Any]) -> tuple[Ints, list[Any]]:
        """Return the items that are named by id or title, and the entries that name none."""
        kinds = set(map(type, entries))
        if kinds == {str} and len(entries) > _FEW_IDS:
            indices = map(self.index.places.get, entries, repeat(UNKNOWN))
            found: Ints = np.fromiter(indices, np.int32, len(entries))
            rest = np.flatnonzero(found == UNKNOWN)  # such as ids with padding
            found[rest] = self.ids.find([entries[at] for at in rest.tolist()])
        else:
            numbers = np.array(entries) if kinds == {int} else np.empty(0)
            found = self.ids.find(numbers if numbers.dtype == np.int64 else entries)
        titled = {at: self.titled(entries[at]) for at in np.flatnonzero(found == UNKNOWN).tolist()}
        if not titled:
            return found, []
        places = [at for at, matches in titled.items() for _ in matches]
        found = np.insert(found, places, [item for matches in titled.values() for item in matches])
        return found[found != UNKNOWN], [entries[at] for at in titled if not titled[at]]

    def search(self, text: str, n: int) -> Ints:
        """Return the items for a search box: whole titles, then the id, then starts of words."""
        is_id = bool(text.strip()) and not {"\n", "\r"} & set(text)
        with_id = self.ids.index(text) if is_id else UNKNOWN
        return self.title_index.ranked(text, self.counts, with_id, n)

    def hint(self, item: Any) -> str:
        """Return words that name the well-known title which `item` may be a slip for, if any."""
        if bare := self.number_hint(item):
            return bare
        if "title" not in self.table.columns:
            return ""
        titles = {
            title.split(" (")[0].casefold(): title
            for title in self.titles[self.well_known][:_MOST_HINTS]
        }
        close = difflib.get_close_matches(str(item).split(" (")[0].casefold()[:200], titles, 1, 0.8)
        return f"; did you mean {titles[close[0]]}?" if close else ""

    def number_hint(self, item: Any) -> str:
        """Return words for a bare number that is no item's id but is one's title, if it is."""
        is_number = str(item).strip().isdecimal() and "title" in self.table.columns
        if not (is_number and (found := self.title_index.match(str(item)))):
            return ""
        best = max(found, key=self.counts.__getitem__)
        return f"; a bare number is an id, and {self.titles[best]} has the id {self.ids[best]}"

    def find(self, item: Any) -> int:
        """Return the index of an id, a title or a part of one, or `UNKNOWN`. Refuse several."""
        index = self.ids.index(item)
        if index != UNKNOWN or not self._may_be_title(item):
            return index
        matches = self.title_index.search(item)
        if len(matches) > 1:
            ranked = sorted(matches, key=lambda match: -self.counts[match])
            listed = "".join(
                f"\n  {self.ids[match]}: {self.titles[match]}"
                for match in ranked[:_SHOWN_CANDIDATES]
            )
            raise InputError(f"{item!r} fits {len(matches)} items; give one of their ids:{listed}")
        return matches[0] if matches else UNKNOWN

    def require(self, item: Id) -> int:
        index = self.find(item)
        if index == UNKNOWN:
            names = "id" if self.number_hint(item) else "id or title"
            raise InputError(f"this model has no item with the {names} {item!r}{self.hint(item)}")
        return index

    def _may_be_title(self, name: Any) -> bool:
        has_titles = "title" in self.table.columns
        return has_titles and isinstance(name, str) and not name.strip().isdecimal()


def well_known(counts: Ints) -> Mask:
    """Mark the most rated items, which together hold most ratings, but none with only a few."""
    ranked = np.sort(counts)[::-1]
    covering = ranked[np.searchsorted(np.cumsum(ranked), _WELL_KNOWN_COVER * ranked.sum())]
    least = min(max(covering, _WELL_KNOWN_RATINGS), ranked[:_FEWEST_WELL_KNOWN][-1])
    return counts >= max(least, min(ranked[0], 1))
