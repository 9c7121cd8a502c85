"""A long list of items that is looked up once, and then serves many lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tastebits.arrays import Array, Mask
from tastebits.data.ids import Id
from tastebits.dataset.catalogue import Catalogue
from tastebits.errors import InputError
from tastebits.ranking.conditions import note, several

MOST_ITEMS = 1_000_000
_FEW_ITEMS = 200
_ENTRY_BYTES = 64


class ItemSet:
    """Items for `allow=` or `deny=`, such as all that are in stock, at no cost for each list.

    It belongs to no model, and so outlives updates: an id that a model lacks counts once it has it.

    Args:
        items: Up to a million ids or titles.

    Raises:
        InputError: There are more.

    Examples:
        >>> len(ItemSet([318, 858, "Heat (1995)"]))
        3
    """

    def __init__(self, items: Iterable[Id]) -> None:
        self._entries = several(items)
        if len(self._entries) > MOST_ITEMS:
            raise InputError(f"an item set holds up to {MOST_ITEMS:,} items, not {len(self):,}")
        self._found: list[tuple[Any, Mask, list[Any]]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<ItemSet: {len(self):,} items>"

    def __reduce__(self) -> tuple[type[ItemSet], tuple[list[Any]]]:
        return ItemSet, (self._entries,)

    def mask(self, catalogue: Catalogue) -> Mask:
        """Mark these items among a model's. The mask is shared, and must not be changed."""
        return self._look_up(catalogue)[1]

    def unmatched(self, catalogue: Catalogue) -> list[Any]:
        """Return the entries that name none of a model's items."""
        return self._look_up(catalogue)[2]

    def _look_up(self, catalogue: Catalogue) -> tuple[Any, Mask, list[Any]]:
        for found in self._found:
            if found[0] is catalogue.index:
                return found
        items, unmatched = catalogue.listed(self._entries)
        found = (catalogue.index, _marked(items, catalogue), unmatched)
        self._found = [found, *self._found[:1]]  # two models may serve side by side
        return found


def mask_of(items: ItemSet | Id | Iterable[Id], catalogue: Catalogue) -> Mask:
    """Mark items that are given by id or title. The mask may be shared."""
    if isinstance(items, ItemSet):
        return items.mask(catalogue)
    entries = items if isinstance(items, list) else several(items)
    if not _FEW_ITEMS < len(entries) <= MOST_ITEMS:
        return _marked(indices_of(entries, catalogue), catalogue)
    # A long list mostly comes again, and is compared much quicker than it is looked up.
    size = _ENTRY_BYTES * len(entries) + len(catalogue)
    last: list[Any] = catalogue.index.remembered(f"{len(entries)} items", lambda: [None], size)
    if (known := last[0]) is None or known._entries != entries:
        known = ItemSet(entries)
    _note_unmatched(known.unmatched(catalogue), catalogue)
    last[0] = known
    return known.mask(catalogue)


def indices_of(items: Id | Iterable[Id], catalogue: Catalogue) -> Array:
    """Return the items with these ids or titles. One that the model lacks only gets a note."""
    found, unmatched = catalogue.listed(several(items))
    _note_unmatched(unmatched, catalogue)
    return found


def _note_unmatched(unmatched: list[Any], catalogue: Catalogue) -> None:
    # Only text can have been meant as a title, and an index of titles takes time to build.
    hints = {x: catalogue.number_hint(x) for x in unmatched[:5] if isinstance(x, str)}
    for number, hint in hints.items():
        if hint:
            note(f"No item of this model has the id {number}{hint}.")
    if rest := [x for x in unmatched if not (isinstance(x, str) and hints.get(x))]:
        note(unmatched_in_words(rest))


def unmatched_in_words(unmatched: list[Any], quote: Callable[[Any], str] = repr) -> str:
    named = ", ".join(quote(entry)[:80] for entry in unmatched[:5])
    more = f", and {len(unmatched) - 5:,} more" if len(unmatched) > 5 else ""
    return f"No item of this model has the id or title {named}{more}."


def _marked(items: Array, catalogue: Catalogue) -> Mask:
    mask = np.zeros(len(catalogue), bool)
    mask[items] = True
    return mask
