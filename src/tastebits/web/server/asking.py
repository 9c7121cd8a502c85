"""What a route works with: the caller, and the model as the caller may see it."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, Request

from tastebits.api.model import Model
from tastebits.arrays import Mask
from tastebits.data.ids import UNKNOWN, Id, Ids, spell
from tastebits.data.table import Table
from tastebits.dataset.catalogue import Catalogue
from tastebits.dataset.interactions import Interactions
from tastebits.errors import InputError
from tastebits.eventlog.entries import EVENT
from tastebits.ranking.item_sets import ItemSet, mask_of
from tastebits.web.server import schemas
from tastebits.web.server.access import Caller, DeniedError
from tastebits.web.server.live import LiveModel
from tastebits.web.server.served import Served


@dataclass
class Ask:
    """One request's view of the service. Stored users are reached only through its methods.

    Attributes:
        is_foreign: Whether another site's page has sent the request.
    """

    live: LiveModel
    served: Served
    caller: Caller
    is_foreign: bool

    @classmethod
    async def of(cls, request: Request) -> Ask:
        live, scope = request.app.state.live, request.scope
        return cls(live, await live.fresh(), scope["caller"], scope["is_foreign"])

    @property
    def model(self) -> Model:
        """Return the model for questions about items and newcomers."""
        return self.served.model

    @property
    def generation(self) -> str:
        return self.served.generation

    @property
    def can_write(self) -> bool:
        return self._why_no_writes() is None

    def require_writes(self) -> None:
        if cause := self._why_no_writes():
            raise DeniedError(cause)

    def model_of(self, user: Id) -> Model:
        """Return a model that answers for a user, with their latest events and edits."""
        return self.served.model_of(self.caller.require_user(user))

    def model_of_all(self) -> Model:
        self.caller.require_all_users()
        return self.served.whole()

    def history_of(self, user: Id) -> Table:
        """Return a user's ratings and events, newest first."""
        contents = self.model_of(user).contents
        contents.require_history()
        own = Interactions.as_given(
            contents.history.of_users(contents.one_user(user)), contents.scale
        )
        is_event = np.isnan(own.scores)
        ratings = contents.scale.as_given(np.nan_to_num(own.scores))
        columns = contents.catalogue.describe(own.items) | {
            "rating": np.where(is_event, np.float32("nan"), ratings),
            "weight": np.where(is_event, own.weights, np.float32("nan")),
            "time": np.full(len(own.items), None) if own.times is None else own.times,
        }
        return Table.from_rows([*self._waiting(user), *Table(columns)[::-1]])

    def as_spelled(self, user: Id) -> Id:
        """Return an id in the type that the model's file gives it, whoever has joined since."""
        return Ids.listed([user])[0] if self.served.has_numbered_users else spell(user)

    def rules(self, asked: schemas.Filtered) -> dict[str, Any]:
        """Return the keyword arguments for a list, with the item sets that a request names."""
        rules = asked.options()
        for rule, name in (("allow", asked.allow_set), ("deny", asked.deny_set)):
            if name is not None:
                items = self.item_set(name, f"{rule}_set: ")
                rules[rule] = _Joined(items, rules[rule], rule) if rule in rules else items
        return rules

    def item_set(self, name: str, field: str = "") -> ItemSet:
        if (kept := self.live.item_sets.get(name)) is None:
            self.live.require_caught_up()
            raise InputError(f"{field}there is no item set {name!r}; put it at /item-sets/NAME")
        self.served.look_up(kept[1])
        return kept[1]

    def are_sets_ready(self, asked: schemas.Filtered) -> bool:
        """Tell whether `rules` would return at once."""
        sets = filter(
            None, map(self.live.item_sets.get, (asked.allow_set or "", asked.deny_set or ""))
        )
        return all(self.served.has_looked_up(items) for _, items in sets)

    def _waiting(self, user: Id) -> list[dict[str, Any]]:
        """Return a user's events of items that the model does not have yet."""
        events = [x for x in self.served.backlog.of(spell(user))[::-1] if x.kind == EVENT]
        places = self.model.contents.catalogue.ids.find([event.item for event in events])
        return [
            {"item": Ids.listed([x.item])[0], "title": x.item, "rating": x.rating}
            | {"weight": x.weight, "time": x.time}
            for x in compress(events, places == UNKNOWN)
        ]

    def _why_no_writes(self) -> str | None:
        if self.live.read_only:
            return "this server is read-only"
        if not self.served.holds_users:
            return "this model is a shared one, or was fitted in shards, and takes no writes"
        if not self.caller.may_write:
            return "a write needs TASTEBITS_WRITE_TOKEN or a user's token, sent as a Bearer token"
        return "another site's page may not write here" if self.is_foreign else None


Asking = Annotated[Ask, Depends(Ask.of)]


class _Joined(ItemSet):
    """An item set beside a request's own few items: both must allow, and either may deny."""

    def __init__(self, items: ItemSet, own: list[Id], rule: str) -> None:
        super().__init__(())
        self._parts, self._join = (items, own), np.logical_and if rule == "allow" else np.logical_or

    def mask(self, catalogue: Catalogue) -> Mask:
        return np.asarray(self._join(*(mask_of(part, catalogue) for part in self._parts)))
