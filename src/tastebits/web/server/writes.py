"""The routes that write. Each answers once its entries are durable, and counts a retry once."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from tastebits.data.ids import Id, Ids, spell
from tastebits.errors import InputError
from tastebits.eventlog import entries as log
from tastebits.eventlog.entries import Entry
from tastebits.ranking.item_sets import unmatched_in_words
from tastebits.web.server import answers, schemas
from tastebits.web.server.access import DeniedError
from tastebits.web.server.asking import Ask
from tastebits.web.server.events import as_entries, item_id, naming, user_id
from tastebits.web.server.item_rows import checked_rows
from tastebits.web.server.responses import answer

router = APIRouter(tags=["Writing"])

_FEW_EVENTS = 100  # more are checked on a thread, so that lists go on meanwhile
_MOST_ITEM_SETS = 100


@dataclass
class _Writer:
    """A request that may write."""

    ask: Ask
    key: str | None
    request: Request

    @classmethod
    async def of(
        cls,
        request: Request,
        key: Annotated[
            schemas.Text | None,
            Header(alias="Idempotency-Key", description="A retry with the same key counts once."),
        ] = None,
    ) -> "_Writer":
        ask = await Ask.of(request)
        ask.require_writes()
        # One user's keys are not another's, and cannot use up the site's.
        return cls(ask, key and f"{ask.caller.user or ''}\n{key}", request)

    def user(self, user: Id) -> str:
        with naming("user"):
            return self.ask.caller.require_user(user_id(user))

    async def edit(self, kind: str, user: str, which: str, state: str | bool | None) -> Response:
        entry = self.ask.served.numbering.entry(kind, self.user(user), which, state)
        return await self.store([entry])

    async def store(self, entries: list[Entry], warnings: list[str] | None = None) -> Response:
        receipt = await self.ask.live.write(entries, self.key, self.ask.served)
        if not receipt.repeated:
            self.request.app.state.metrics.count_writes(entries)
        return answer(receipt._asdict(), warnings=warnings)


Writing = Annotated[_Writer, Depends(_Writer.of)]


@router.post("/events", response_model=answers.Receipt)
async def add_events(writer: Writing, asked: schemas.Events) -> Response:
    """Add ratings and events, all or none. A changed rating replaces the old one."""
    ask, events = writer.ask, asked.events
    if len(events) > _FEW_EVENTS:
        entries, unknown = await run_in_threadpool(as_entries, ask.model, events)
    else:
        entries, unknown = as_entries(ask.model, events)
    if ask.caller.user is not None:
        _check_own(ask, events, entries, unknown)
    strays = list(dict.fromkeys(entries[at].item for at in unknown))
    waiting = f"{unmatched_in_words(strays)} Such events are kept, and count once it has the item."
    counted = [entry for entry in entries if entry.weight != 0]
    return await writer.store(counted, [waiting] if strays else None)


@router.put("/users/{user}/interests/{interest}", response_model=answers.Receipt)
async def set_interest(
    writer: Writing, user: schemas.IdInPath, interest: schemas.IdInPath, asked: schemas.InterestEdit
) -> Response:
    """Set one of a user's interests by hand, by its number or its name. It then stays so."""
    return await writer.edit(log.INTEREST, user, interest, asked.state)


@router.put("/users/{user}/bits/{bit}", response_model=answers.Receipt)
async def set_bit(
    writer: Writing, user: schemas.IdInPath, bit: schemas.IdInPath, asked: schemas.BitEdit
) -> Response:
    """Set one of a user's bits by hand, by its number or its name. It then stays so."""
    return await writer.edit(log.BIT, user, bit, asked.on)


@router.delete("/users/{user}", response_model=answers.Receipt)
async def erase_user(writer: Writing, user: schemas.IdInPath) -> Response:
    """Erase a user: at once from every answer and from the store, and from the file at a fold."""
    return await writer.store([Entry(log.ERASED_USER, writer.user(user))])


@router.delete("/users/{user}/ratings/{item}", response_model=answers.Receipt)
async def erase_rating(writer: Writing, user: schemas.IdInPath, item: schemas.IdInPath) -> Response:
    """Erase a user's rating and events of one item, by its id or its whole title."""
    name = writer.user(user)
    with naming("item"):
        id, is_known = item_id(writer.ask.model, item)
        if not is_known and all(entry.item != id for entry in writer.ask.served.backlog.of(name)):
            raise InputError(unmatched_in_words([id]))
    return await writer.store([Entry(log.ERASED_ITEM, name, id)])


@router.post("/items", response_model=answers.Receipt)
async def add_items(writer: Writing, asked: schemas.Items) -> Response:
    """Add items, or change what is known of them. A column that a row leaves out stays as it is."""
    writer.ask.caller.require_all_users()
    rows = await run_in_threadpool(checked_rows, writer.ask.model, asked.items)
    ids = writer.ask.model.contents.catalogue.ids
    turns_text = ids.are_integers and not Ids.encode([row["item"] for row in rows])[0].are_integers
    warnings = ["Not all ids of items are whole numbers now, so answers give them as text."]
    return await writer.store([Entry(log.ITEMS, detail=json.dumps(rows))], warnings * turns_text)


@router.delete("/item-sets/{name}", response_model=answers.Receipt)
async def delete_item_set(writer: Writing, name: schemas.NameInPath) -> Response:
    """Delete an item set."""
    writer.ask.caller.require_all_users()
    return await writer.store([Entry(log.ITEM_SET, item=name)])


@router.post("/users/{user}/token", response_model=answers.Token)
async def mint_token(
    request: Request, user: schemas.IdInPath, asked: Annotated[schemas.Lifetime, Query()]
) -> Response:
    """A signed token that reads and edits this user alone. It needs the write token."""
    caller, access = request.scope["caller"], request.app.state.access
    caller.require_all_users()
    if not caller.may_write or request.scope["is_foreign"]:
        raise DeniedError("minting a token needs TASTEBITS_WRITE_TOKEN, sent as a Bearer token")
    token = access.mint(user_id(user), asked.seconds)
    return answer({"token": token, "expires": access.caller(f"Bearer {token}".encode()).expires})


item_set_router = APIRouter(tags=["Writing"])  # it takes a larger body than any other route


@item_set_router.put("/item-sets/{name}", response_model=answers.Receipt)
async def put_item_set(
    writer: Writing, name: schemas.NameInPath, asked: schemas.SetOfItems
) -> Response:
    """Put a named set of items, such as all in stock, for allow_set and deny_set to name."""
    writer.ask.caller.require_all_users()
    if len(writer.ask.live.item_sets.keys() - {name}) >= _MOST_ITEM_SETS:
        raise InputError(f"a store holds up to {_MOST_ITEM_SETS} item sets; delete one first")
    ids = await run_in_threadpool(_checked_ids, asked.items)
    return await writer.store([Entry(log.ITEM_SET, item=name, detail=ids)])


def _check_own(
    ask: Ask, events: list[schemas.Event], entries: list[Entry], unknown: list[int]
) -> None:
    """A visitor writes only of themselves, and can neither invent items nor outweigh others."""
    for at, (event, entry) in enumerate(zip(events, entries, strict=True)):
        with naming(f"events[{at}]"):
            ask.caller.require_user(entry.user or "")
            if abs(event.weight or 0) > 1:
                raise DeniedError("a user's token gives weights from -1 to 1")
    if unknown:
        at = unknown[0]
        raise InputError(f"events[{at}].item: {unmatched_in_words([entries[at].item])}")


def _checked_ids(items: list[Any]) -> str:
    for at, item in enumerate(items):
        if type(item) is int and abs(item) < 2**64:
            continue
        if type(item) is not str or len(item) > schemas.MOST_LETTERS:
            raise InputError(
                f"items[{at}] should be a whole number, or 1 to {schemas.MOST_LETTERS} characters"
            )
        if not (item.isprintable() and item.strip()):
            with naming(f"items[{at}]"):
                spell(item)
    return json.dumps(items, separators=(",", ":"))
