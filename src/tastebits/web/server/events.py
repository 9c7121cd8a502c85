"""The rows of a request as entries of the log. A bad one is named, and spoils the whole request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from tastebits.api.model import Model
from tastebits.data.events import event_weight
from tastebits.data.ids import UNKNOWN, Id, Ids, spell
from tastebits.data.timeline import instant_to_seconds
from tastebits.errors import InputError
from tastebits.eventlog.entries import EVENT, Entry
from tastebits.web.server import schemas
from tastebits.web.server.access import exactly


@contextmanager
def naming(field: str) -> Iterator[None]:
    """Put the name of a field before any refusal."""
    try:
        yield
    except InputError as refusal:
        raise type(refusal)(f"{field}: {refusal}") from None


def storable(id: Id) -> str:
    """Return the one spelling of an id, if a database can hold it."""
    text = spell(id)
    if "\0" in text:
        raise InputError("an id cannot hold the character NUL")
    return text


def user_id(user: Id) -> str:
    return storable(exactly(user))


def item_id(model: Model, item: Id) -> tuple[str, bool]:
    """Return the id of an item that may be given by its whole title, and whether it is known."""
    catalogue, name = model.contents.catalogue, storable(item)
    if catalogue.ids.index(name) != UNKNOWN:
        return name, True
    [at] = catalogue.locate(Ids.listed([name]), strict=True)
    if at != UNKNOWN:
        return str(catalogue.ids[at]), True
    if near := catalogue.titled(name):
        fits = ", ".join(f"{catalogue.ids[x]} is {catalogue.titles[x]}" for x in near[:5])
        raise InputError(f"{name!r} is not the whole title of one item, so give an id: {fits}")
    if catalogue.ids.are_integers and not Ids.listed([name]).are_integers:
        raise InputError(  # or one slip would turn every item's id into text
            f"no item has the id or title {name!r}, and all ids are whole numbers; "
            "if it is new, post it to /items first"
        )
    return name, False


def as_entries(
    model: Model, events: Sequence[schemas.OwnEvent], user: str | None = None
) -> tuple[list[Entry], list[int]]:
    """Return an entry for each event, and the places of those whose items the model lacks.

    `user` is a newcomer's name. Their events are not kept, so any item may be unknown.
    """
    find = item_id if user is None else _item_id_or_name
    scale, options = model.contents.scale, model.reading_options()
    user_of, item_of = cache(user_id), cache(lambda item: find(model, item))
    weight_of = cache(lambda kind, count: event_weight(kind, count, options))
    check = cache(
        lambda rating: scale.check(np.array([rating])) if model.contents.has_stars else None
    )
    entries, unknown = [], []
    for at, event in enumerate(events):
        name, time, weight, field = user, None, event.weight, "user"
        try:
            if isinstance(event, schemas.Event):
                name, field = user_of(event.user), "time"
                time = None if event.time is None else instant_to_seconds(event.time)
            field = "item"
            item, is_known = item_of(event.item)
            field = "event"
            kind = event.event and storable(event.event)
            if event.rating is None:
                weight = weight_of(kind, event.count) if weight is None else weight
            else:
                field = "rating"
                check(event.rating)
                if weight is not None or event.count is not None:
                    raise InputError("it goes with neither weight nor count; send two events")
        except InputError as refusal:
            raise InputError(f"events[{at}].{field}: {refusal}") from None
        entries.append(Entry(EVENT, name, item, event.rating, weight, time, kind))
        unknown += [at] * (not is_known)
    return entries, unknown


def _item_id_or_name(model: Model, item: Id) -> tuple[str, bool]:
    catalogue, name = model.contents.catalogue, spell(item)
    [at] = catalogue.locate(Ids.listed([name]))
    return (name, False) if at == UNKNOWN else (str(catalogue.ids[at]), True)
