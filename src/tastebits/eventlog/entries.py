"""What the log is made of."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tastebits.data.files import PathLike, expanded
from tastebits.errors import InputError, TastebitsError

MOST_UNFOLDED_EVENTS = 10_000  # for each user

# These words are stored.
EVENT = "event"
INTEREST = "interest"
BIT = "bit"
ERASED_USER = "erased user"
ERASED_ITEM = "erased item"
ITEMS = "items"
ITEM_SET = "item set"

EDITS = (INTEREST, BIT)
ERASURES = (ERASED_USER, ERASED_ITEM)


class Entry(NamedTuple):
    """A row of the log. Ids are text, as `spell` gives them.

    Attributes:
        item: An item's id, the number of an interest or a bit, or the name of an item set. Once
            an erasure is stored, it has only a fingerprint here, and no `user` if that was erased.
        detail: An event's kind; or as JSON, an edit's state and core, or an item table's rows.
        position: The entry's place in the log, which the store gives it.
        user_key: The user's fingerprint, likewise.
    """

    kind: str
    user: str | None = None
    item: str | None = None
    rating: float | None = None
    weight: float | None = None
    time: int | None = None
    detail: str | None = None
    position: int = 0
    user_key: int | None = None


class Mark(NamedTuple):
    """A place in the log of one store."""

    store_id: str = ""
    position: int = 0

    def within(self, store_id: str) -> int:
        """Return how much of that store's log lies before this mark."""
        return self.position if store_id == self.store_id else 0


@dataclass(frozen=True)
class Write:
    """Entries that are stored together or not at all.

    Attributes:
        key: A later write with the same key is a retry.
        folded: How far the model file holds the log. A user's later events count to their limit.
        seen: How far the writer has read, which is beyond the end of a store that was restored.
    """

    entries: Sequence[Entry]
    key: str | None = None
    folded: Mark = Mark()
    seen: Mark = Mark()


class Receipt(NamedTuple):
    """Where a write ends in the log, and whether it was there already."""

    position: int
    repeated: bool = False


class StoreDownError(TastebitsError):
    """The store cannot be reached just now."""


class TooManyEventsError(InputError):
    """A user has reached the limit on events that no model file holds yet."""


class KeyReusedError(InputError):
    """A write has the key of another one."""


def store_beside(model: PathLike) -> Path:
    """Return where a model's store is by default."""
    return Path(f"{expanded(model)}.store")


def fingerprint(store_id: str, *texts: str | None) -> int:
    """Return a salted 64-bit hash, by which an erasure finds ids that it must not keep."""
    digest = hashlib.sha256("\n".join([store_id, *(text or "" for text in texts)]).encode())
    return int.from_bytes(digest.digest()[:8], "little", signed=True)
