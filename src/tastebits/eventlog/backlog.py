"""The part of the log that a model does not hold yet, in memory."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tastebits.api.model import Model
from tastebits.eventlog.entries import (
    EDITS,
    ERASED_ITEM,
    ERASED_USER,
    EVENT,
    Entry,
    Mark,
    fingerprint,
)


def mark_of(model: Model) -> Mark:
    """Return how much of which log a model holds."""
    return Mark(model.contents.store_id, model.contents.store_position)


class Backlog:
    """Entries by user, without those that later ones have made void.

    One thread adds while others call `of`, so a user's entries are replaced and never changed.

    Attributes:
        by_user: Each user's entries, by their fingerprint. An erasure of the user comes first.
        size: How many entries were added.
    """

    def __init__(self, store_id: str = "") -> None:
        self.store_id, self.size = store_id, 0
        self.by_user: dict[int, tuple[Entry, ...]] = {}
        self._events: list[Entry] = []  # in order of arrival, which is quicker to go through
        self._editors: set[int] = set()
        self._changing = threading.Lock()

    def of(self, user: str) -> tuple[Entry, ...]:
        return self.by_user.get(fingerprint(self.store_id, user), ()) if self.by_user else ()

    def add(self, entries: Sequence[Entry]) -> None:
        """Take in the users' entries among the next of the log."""
        with self._changing:
            self._add(entries)

    def copy(self) -> Backlog:
        twin = Backlog(self.store_id)
        with self._changing:
            twin.by_user, twin.size = self.by_user.copy(), self.size
            twin._events, twin._editors = self._events.copy(), self._editors.copy()
        return twin

    def parted(self) -> tuple[list[Entry], list[tuple[Entry, ...]]]:
        """Return the events of users with nothing else, and each other user's entries."""
        editors = self._editors
        events = [entry for entry in self._events if entry.user_key not in editors]
        return events, [self.by_user[key] for key in sorted(editors)]

    def are_erased(self, user: str, items: Iterable[str], own: Sequence[Entry]) -> list[bool]:
        """Tell, for each item, whether these entries of the user erase it."""
        erased = {entry.item for entry in own if entry.kind == ERASED_ITEM}
        return [str(fingerprint(self.store_id, user, item)) in erased for item in items]

    def _left_by(self, entry: Entry, earlier: list[Entry]) -> list[Entry]:
        """Return those that `entry` leaves valid. They may have been read before it voided them."""
        if entry.kind == ERASED_USER:
            return []
        if entry.kind in EDITS:
            return [x for x in earlier if (x.kind, x.item) != (entry.kind, entry.item)]
        erased = self.are_erased(entry.user or "", (x.item or "" for x in earlier), [entry])
        return [x for x, gone in zip(earlier, erased, strict=True) if not gone or x.kind != EVENT]

    def _add(self, entries: Sequence[Entry]) -> None:
        added: dict[int, list[Entry]] = defaultdict(list)
        for entry in entries:
            key = entry.user_key
            if key is None:
                continue
            if key not in added:
                added[key] += self.by_user.get(key, ())
            if entry.kind == EVENT:
                self._events.append(entry)
            else:
                self._editors.add(key)
                added[key] = self._left_by(entry, added[key])
            added[key].append(entry)
        self.by_user.update({key: tuple(own) for key, own in added.items()})
        self.size += len(entries)
