"""The model that is being served, which follows its file and the store.

Each request first compares the end of the log with what this process has seen. So an answered
write shows in every later request, whichever process or machine took it.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from tastebits.compute.progress import notice
from tastebits.data.display import show
from tastebits.data.files import PathLike
from tastebits.errors import InputError, TastebitsError
from tastebits.eventlog import replay
from tastebits.eventlog.backlog import Backlog
from tastebits.eventlog.databases import LOCK_SECONDS
from tastebits.eventlog.entries import (
    ITEM_SET,
    ITEMS,
    Entry,
    Mark,
    Receipt,
    StoreDownError,
    Write,
    store_beside,
)
from tastebits.eventlog.store import Store
from tastebits.ranking.item_sets import ItemSet
from tastebits.web.server.batching import Batcher
from tastebits.web.server.served import Served
from tastebits.web.server.watched_file import WatchedFile

POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 1.0  # for one answer of the store, after which lists go on without it
_PATIENCE_WHEN_DOWN = 0.1
_WRITE_SECONDS = LOCK_SECONDS + 1
_QUIET_SECONDS = 10
_FEW_EVENTS = 100

# A user with a backlog costs a few lists' time after each of their writes, and memory in every
# worker. So a long backlog is laid into the model, and a shorter one once writes have paused.
_LONG_BACKLOG, _SHORT_BACKLOG, _PAUSE_SECONDS = 50_000, 2000, 1.0
_LAID_IN_AT_ONCE = 2_000_000
_RETRY_SECONDS = 60
_REST_FACTOR = 4  # laying in takes at most a fifth of the time


class LiveModel:
    """`current` is swapped in one step, and only for a model that has loaded and answered.

    Attributes:
        is_stale: Whether the file now holds something that is not being served.
        outage: Why the store could not be read at the last try, or None.
        has_caught_up: Whether the store has been read at all.
    """

    current: Served

    def __init__(
        self, path: PathLike, store: PathLike | None = None, *, read_only: bool = False,
        warm_up: Callable[[Served], None] = Served.warm_up,
    ) -> None:  # fmt: skip
        self.store, self.read_only = Store(store or store_beside(path)), read_only
        self.is_stale = self.has_caught_up = False
        self.outage: str | None = None
        self.item_sets: dict[str, tuple[Mark, ItemSet]] = {}
        self._file, self._warm_up = WatchedFile(path), warm_up
        self._reading = threading.Lock()
        self._asked_at: float | None = None
        self._catcher, self._writer = Batcher(self._catch_up_for), Batcher(self.store.append)
        self._news_at = self._rest_until = self._quiet_until = self._doubted_until = 0.0
        self._has_new_items = False
        self._tried = self._file.generation
        self._start(Served(self._file.load(), self._tried))

    @property
    def is_store_up(self) -> bool:
        """Tell whether the store can be read, and has not just failed to take a write."""
        return self.outage is None and time.monotonic() > self._doubted_until

    async def fresh(self) -> Served:
        """Return what is served, with every write so far, unless the store is down."""
        if self.store.is_local and self.outage is None:
            with suppress(TastebitsError):
                served, head = self.current, self.store.head()
                if not (head and _is_behind(served, head)) or self._took_few_events(served, head):
                    return served
        caught_up = self._catcher.submit(None)
        while not self._is_hanging():
            if (await asyncio.wait([caught_up], timeout=_PATIENCE_WHEN_DOWN))[0]:
                return caught_up.result()
        caught_up.cancel()
        self._note_outage(f"the store {self.store.name} does not answer")
        return self.current

    async def write(self, entries: list[Entry], key: str | None, served: Served) -> Receipt:
        """Return once these entries are durable."""
        stored = self._writer.submit(Write(entries, key, served.folded, served.seen))
        try:
            async with asyncio.timeout(_WRITE_SECONDS):
                result = await stored
        except (TimeoutError, StoreDownError) as error:
            self._doubted_until = time.monotonic() + _QUIET_SECONDS
            cause = str(error) or f"the store {self.store.name} does not answer"
            raise StoreDownError(cause) from None
        self._doubted_until = 0.0
        if isinstance(result, InputError):
            raise result
        await self.fresh()  # so that it shows here even if the store now goes down
        return result

    def note_failure(self, cause: str) -> None:
        """Say why a write failed, unless that has just been said."""
        if time.monotonic() > self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            notice(show(f"A request got 503, as {cause}"))

    def require_caught_up(self) -> None:
        if not self.has_caught_up:
            raise StoreDownError(self.outage)

    def catch_up(self) -> Served:
        """Read what is new in the log."""
        with self._reading:
            try:
                self.current = self._caught_up(self.current)
            except TastebitsError as error:
                self._note_outage(str(error))
            else:
                self._note_outage(None)
            return self.current

    def check(self) -> bool:
        """Serve the file if it is new, or lay in a long backlog. Tell whether anything changed."""
        self.catch_up()
        if self._file.is_still() and self._file.generation != self._tried:
            return self._swap()
        if self.outage is not None or not self._is_backlog_due():
            return False
        started, self._has_new_items = time.monotonic(), False
        with self._reading:
            served = self.current.with_model(
                self.current.model, self.current.backlog.copy(), self.current.seen
            )
        try:
            self._serve(_laid_in(served))
        except Exception as error:  # the backlog still gives the right answers
            notice(show(f"The backlog stays as it is for now: {error}"))
            self._rest_until = time.monotonic() + _RETRY_SECONDS
            return False
        self._rest_until = time.monotonic() + _REST_FACTOR * (time.monotonic() - started)
        return True

    @contextmanager
    def following(self, file: bool = True) -> Iterator[None]:
        """Follow the store, and perhaps the file, on a thread, for as long as this lasts."""
        ended = threading.Event()

        def follow() -> None:
            while not ended.wait(POLL_SECONDS):
                self.check() if file else self.catch_up()
                self._look_up_sets(self.current)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def close(self) -> None:
        """End the threads and the connections. The next use starts new ones."""
        self._catcher.close()
        self._writer.close()
        self.store.close()

    def _took_few_events(self, served: Served, head: Mark) -> bool:
        """Catch up here and now, if that takes less time than handing it to a thread would."""
        if not self._reading.acquire(blocking=False):
            return False
        try:
            store_id, after = served.seen
            is_near = store_id == head.store_id and 0 < head.position - after <= _FEW_EVENTS
            if served is not self.current or not is_near:
                return False
            entries = self._entries(after, head)
            if not replay.are_events(entries):
                return False
            served.add(entries)
            served.seen, self._news_at = head, time.monotonic()
            return True
        finally:
            self._reading.release()

    def _start(self, served: Served) -> None:
        try:
            if served.holds_users and not (self.read_only or self.store.is_local):
                self.store.create()  # so that a lack of rights shows now
            self._serve(self._with_log(served))
        except StoreDownError as error:
            self._note_outage(str(error))
            self._warm_up(served)
            self.current = served
        if served.folded.store_id and self.outage is None and served.holds_users:
            head = self.store.head()
            if head is None or head.store_id != served.folded.store_id:
                notice(show(f"This model was updated from another store than {self.store.name}."))

    def _swap(self) -> bool:
        was_stale, generation = self.is_stale, self._file.generation
        try:
            if self.outage is not None and self.has_caught_up:
                # The new model may lack what the old one was told.
                raise StoreDownError(self.outage)
            served = Served(self._file.load(), generation)
            if self.has_caught_up:
                self._serve(self._with_log(served))
            else:
                self._start(served)
        except StoreDownError:
            self.is_stale = True
            return not was_stale
        except Exception as error:  # whatever is wrong with the new model, the old one is sound
            self.is_stale = True
            notice(show(f"Still serving the old model: {error}"))
        else:
            self.is_stale = False
            notice(show(f"Now serving the new {self._file.path}."))
        self._tried = generation
        return not (was_stale and self.is_stale)

    def _with_log(self, served: Served) -> Served:
        """Return a model that was just loaded, with all of the log that its file lacks."""
        head = self.store.head() if served.holds_users else None
        while head is not None and _is_behind(served, head):
            last = min(head.position, served.seen.within(head.store_id) + _LAID_IN_AT_ONCE)
            served = self._read(served, Mark(head.store_id, last), self._entries)
            served = _laid_in(served) if served.backlog.size >= _SHORT_BACKLOG else served
        self._has_new_items = False
        return served

    def _serve(self, served: Served) -> None:
        self._warm_up(served)
        self._look_up_sets(served)
        with self._reading:
            self.current = self._caught_up(served, is_new=True)
        self._look_up_sets(self.current)

    def _look_up_sets(self, served: Served) -> None:
        for _, items in self.item_sets.values():
            served.look_up(items)

    def _caught_up(self, served: Served, is_new: bool = False) -> Served:
        if not served.holds_users:
            self.has_caught_up = True
            return served
        with self._asking():
            head = self.store.head()
        if head is not None:
            if is_new or not self.has_caught_up or head.store_id != served.seen.store_id:
                self._read_item_sets(head.store_id)
            if _is_behind(served, head):
                served, self._news_at = self._read(served, head, self._news), time.monotonic()
        self.has_caught_up = True
        return served

    def _read(
        self, served: Served, last: Mark, entries_of: Callable[[int, Mark], list[Entry]]
    ) -> Served:
        """Take in the log up to `last`. Requests go by `seen`, so it is set at the very end."""
        entries = entries_of(served.seen.within(last.store_id), last)
        if last.store_id != served.seen.store_id:  # it was made just now, or made anew
            served = served.with_model(served.whole(), Backlog(last.store_id), served.seen)
        if served.folded.store_id != last.store_id:
            entries = served.numbering.renumbered(entries)
        if tables := [entry for entry in entries if entry.kind == ITEMS]:
            model, self._has_new_items = replay.with_items(served.model, tables), True
            served = served.with_model(model, served.backlog, served.seen)
        served.add(entries)
        served.seen = last
        return served

    def _entries(self, after: int, last: Mark) -> list[Entry]:
        return [entry for part in self.store.entries(after, last.position) for entry in part]

    def _news(self, after: int, last: Mark) -> list[Entry]:
        entries: list[Entry] = []
        with self._asking():
            for part in self.store.entries(after, last.position):
                entries += part
                self._asked_at = time.monotonic()
        if any(entry.kind == ITEM_SET for entry in entries):
            self._read_item_sets(last.store_id)
        return entries

    def _read_item_sets(self, store_id: str) -> None:
        with self._asking():
            positions = self.store.item_sets()
        sets = {}
        for name, position in positions.items():
            mark, items = self.item_sets.get(name, (None, None))
            if items is None or mark != Mark(store_id, position):
                with self._asking():
                    ids = self.store.item_set(name)
                items = ItemSet(ids or ())
            sets[name] = Mark(store_id, position), items
        self.item_sets = sets

    def _catch_up_for(self, requests: list[None]) -> list[Served]:
        return [self.catch_up()] * len(requests)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Time a call to the store that may hang, so that requests can stop waiting for it."""
        may_hang = self.outage is not None or not self.store.is_local
        self._asked_at = time.monotonic() if may_hang else None
        try:
            yield
        finally:
            self._asked_at = None

    def _is_hanging(self) -> bool:
        patience = _PATIENCE_SECONDS if self.outage is None else _PATIENCE_WHEN_DOWN
        return (since := self._asked_at) is not None and time.monotonic() - since > patience

    def _is_backlog_due(self) -> bool:
        now, size = time.monotonic(), self.current.backlog.size
        is_worthwhile = size >= _SHORT_BACKLOG or self._has_new_items
        has_paused = now - self._news_at > _PAUSE_SECONDS
        return now > self._rest_until and (size >= _LONG_BACKLOG or (is_worthwhile and has_paused))

    def _note_outage(self, cause: str | None) -> None:
        if (cause is None) != (self.outage is None):
            notice(show(f"Lists go on, but {cause}" if cause else "The store answers again."))
        self.outage = cause


def _is_behind(served: Served, head: Mark | None) -> bool:
    if head is None or not served.holds_users:
        return False
    return head.store_id != served.seen.store_id or head.position > served.seen.position


def _laid_in(served: Served) -> Served:
    model, waiting = replay.all_users(served.model, served.backlog)
    return served.with_model(model.having_folded(*served.seen), waiting, served.seen)
