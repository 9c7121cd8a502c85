"""The explorer's routes. The page holds nothing of the model, and asks for all that it shows."""

from functools import cache
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from tastebits.base.contents import GUEST
from tastebits.data.table import Table
from tastebits.errors import InputError
from tastebits.eventlog.entries import ERASED_ITEM, Entry
from tastebits.web import pages
from tastebits.web.explorer.exhibit import Exhibit
from tastebits.web.explorer.steps import WEIGHTS, Kind, Said, Value
from tastebits.web.explorer.undoing import Row, restored
from tastebits.web.explorer.view import Visitor, named
from tastebits.web.server import schemas
from tastebits.web.server.asking import Ask, Asking
from tastebits.web.server.events import as_entries, item_id
from tastebits.web.server.people import newcomer
from tastebits.web.server.responses import answer
from tastebits.web.server.served import Served
from tastebits.web.server.writes import Writing

MOST_STEPS = 2000
_FOUND = 8
_SCRIPTS = [
    "parts.js", "titles.js", "requests.js", "explorer_store.js", "explorer_state.js",
    "explorer_rows.js", "explorer_panels.js", "explorer.js",
]  # fmt: skip

router = APIRouter(include_in_schema=False)
_exhibits: WeakKeyDictionary[Served, Exhibit] = WeakKeyDictionary()


class Step(schemas.Asked):
    kind: Kind
    key: schemas.Text
    name: Annotated[str, Field(max_length=4000)]
    value: Value = None
    examples: list[str] = Field([], max_length=20)
    scale: tuple[float, float] | None = None


class Visit(schemas.Asked):
    """`generation` is that of the model which the page knows."""

    steps: list[Step] = Field([], max_length=MOST_STEPS)
    order: str = "both"
    genre: str = ""
    generation: str = ""


class OwnRow(schemas.Asked):
    rating: schemas.Number | None = None
    weight: schemas.Number | None = None
    time: schemas.Whole | None = None


class Undoing(schemas.Asked):
    """`expected` is what the page's steps left of an item, and `wanted` what the others would."""

    item: schemas.Text
    expected: list[OwnRow]
    wanted: list[OwnRow]


def warm_up(served: Served) -> Exhibit:
    if served not in _exhibits:
        _exhibits[served] = Exhibit(served.model)
    return _exhibits[served]


@router.get("/")
@router.get("/me")
def page() -> Response:
    return HTMLResponse(_shell())


@router.get("/explorer/items")
def find(ask: Asking, q: Annotated[schemas.Text, Query()]) -> Response:
    catalogue = ask.model.contents.catalogue
    return answer(list(map(named, Table(catalogue.describe(catalogue.search(q, _FOUND))))))


@router.post("/explorer/undo")
async def undo(writer: Writing, asked: Undoing) -> Response:
    """Erase a user's rows of an item and write what is to stay, in one step."""
    ask = writer.ask
    if (user := ask.caller.user) is None:
        raise InputError("this needs a user's token")
    item, is_known = item_id(ask.model, asked.item)
    if not is_known:
        raise InputError("the model no longer has this item")
    own = (row for row in ask.history_of(user) if str(row["item"]) == item)
    now = [Row(row["rating"], row["weight"], row["time"]) for row in own][::-1]
    expected, wanted = ([Row(**vars(x)) for x in rows] for rows in (asked.expected, asked.wanted))
    events = [  # a stored event may weigh more than a request's can
        schemas.Event.model_construct(user=user, item=item, **row._asdict())
        for row in restored(now, expected, wanted)
    ]
    entries, _ = as_entries(ask.model, events)
    return await writer.store([Entry(ERASED_ITEM, user, item), *entries])


@router.post("/explorer/view")
def view(ask: Asking, visit: Visit) -> Response:
    """A newcomer is made from their steps. A token's user is in the store, steps and all."""
    exhibit, user = warm_up(ask.served), ask.caller.user
    said = exhibit.matcher.said(visit.steps)
    if user is None:
        visitor, history = _newcomer(ask, exhibit, said), _history(ask, said)
    else:
        visitor = Visitor(exhibit, ask.model_of(user).for_user(user), user)
        history = [row | named(row) for row in ask.history_of(user)]
    return answer(
        visitor.view(visit.order, visit.genre, said.skipped)
        | {"history": history, "keys": said.keys, "user": user, "can_write": ask.can_write}
        | {"generation": ask.generation}
        | ({} if visit.generation == ask.generation else {"model": exhibit.description})
    )


def _newcomer(ask: Ask, exhibit: Exhibit, said: Said) -> Visitor:
    ratings = {item: x for item, x in said.items.items() if not isinstance(x, str)}
    events = [
        schemas.OwnEvent.model_validate({"item": item, "weight": WEIGHTS[x]})
        for item, x in said.items.items()
        if isinstance(x, str)
    ]
    guest = newcomer(ask.model, ratings, events)
    for interest, state in said.interests.items():
        guest = guest.with_interest(interest, state)
    for bit, on in said.bits.items():
        guest = guest.with_bit(bit, on)
    return Visitor(exhibit, guest.model, GUEST)


def _history(ask: Ask, said: Said) -> list[dict[str, Any]]:
    """Return a newcomer's items as a stored user's are given, newest first."""
    catalogue = ask.model.contents.catalogue
    rows = Table(catalogue.describe(catalogue.ids.find(list(said.items))))
    return [
        named(row) | ({"weight": WEIGHTS[value]} if isinstance(value, str) else {"rating": value})
        for row, value in zip(rows, said.items.values(), strict=True)
    ][::-1]


@cache
def _shell() -> str:
    return pages.render(
        "explorer.html", scripts=_SCRIPTS, data={"mostSteps": MOST_STEPS}, is_served=True,
        title="Find your taste",
    )  # fmt: skip
