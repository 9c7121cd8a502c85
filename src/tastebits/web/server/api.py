"""The routes that read. Each is a call to the model; its docstring is its description in the docs.

Plain functions run on a thread pool. The few that are `async` run on the event loop: they are
short, and the hop to a thread would cost as much as their work.
"""

from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import parse_qsl

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError

from tastebits.api.model import Model
from tastebits.arrays import Ints
from tastebits.data.ids import Ids
from tastebits.data.pairs import Pairs
from tastebits.data.table import Table
from tastebits.data.timeline import instant_to_seconds
from tastebits.errors import InputError
from tastebits.ranking.conditions import collecting_notes
from tastebits.web.server import answers, schemas
from tastebits.web.server.asking import Ask, Asking
from tastebits.web.server.responses import answer

router = APIRouter(tags=["Reading"])

_REPEATABLE = {"genre", "allow", "deny", "basket"}
_MOST_VIEWS_AT_ONCE = 100  # beyond these, one model of all users is quicker than a model of each


class _OneListRoute(APIRoute):
    """Hands a query straight to Pydantic, as FastAPI's own way costs a third of a request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()

        async def handle(request: Request) -> Response:
            fields: dict[str, Any] = {}
            for name, value in parse_qsl(request.scope["query_string"].decode("latin-1"), True):
                if name in _REPEATABLE:
                    fields.setdefault(name, []).append(value)
                else:
                    fields[name] = value
            try:
                asked = schemas.OneList.model_validate(fields)
            except ValidationError:
                return await usual(request)
            return await recommend(await Ask.of(request), asked)

        return handle


async def recommend(ask: Asking, asked: Annotated[schemas.OneList, Query()]) -> Response:
    """A user's list, or a basket's, best first, with reasons. An unknown user gets the popular."""
    if asked.user is None and asked.basket is None:
        raise RequestValidationError([{"type": "missing", "loc": ("query", "user")}])
    is_quick = ask.are_sets_ready(asked)
    rules = ask.rules(asked) if is_quick else await run_in_threadpool(ask.rules, asked)
    model = ask.model if asked.user is None else ask.model_of(asked.user)
    with collecting_notes() as notes:
        items = model.recommend(asked.user, asked.n, basket=asked.basket, **rules)
    return answer(items, warnings=notes)


router.add_api_route(
    "/recommend",
    recommend,
    response_model=list[answers.Recommendation],
    route_class_override=_OneListRoute,
)


@router.post("/recommend", response_model=list[answers.UsersList])
def recommend_batch(ask: Asking, asked: schemas.ManyLists) -> Response:
    """A list for each of several users."""
    rules = ask.rules(asked)
    with collecting_notes() as notes:
        lists = [
            {"user": user, "recommendations": ask.model_of(user).recommend(user, asked.n, **rules)}
            for user in asked.users
        ]
    return answer(lists, warnings=notes)


@router.get("/predict", response_model=answers.Prediction)
def predict(ask: Asking, asked: Annotated[schemas.Pair, Query()]) -> Response:
    """One predicted rating."""
    model = ask.model_of(asked.user)
    model.contents.require_predictor(f"this {model.recipe.name} model")
    explanation = model.explain(asked.user, asked.item, asked.time)
    facts = ("user", "item", "title", "prediction", "known_user", "known_item")
    return answer(_of_user(ask, {name: getattr(explanation, name) for name in facts}))


@router.post("/predict", response_model=list[answers.Prediction])
def predict_batch(ask: Asking, asked: schemas.Pairs) -> Response:
    """A predicted rating for each pair, in the order asked."""
    lists = {"users": asked.users, "items": asked.items, "times": asked.times}
    lengths = {name: len(given) for name, given in lists.items() if given is not None}
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"the lists must be equally long, but {counts}")
    (users, user_index), (items, item_index) = Ids.encode(asked.users), Ids.encode(asked.items)
    times = None if asked.times is None else _seconds(asked.times)
    pairs = Pairs(
        users=users, items=items, user_index=user_index, item_index=item_index, times=times
    )
    rows: list[Any] = [None] * len(pairs)
    for model, theirs in _users_by_model(ask, users).items():
        places = np.flatnonzero(np.isin(user_index, theirs))
        predicted = model.predict_pairs(pairs.take(places), asked.interval)
        for at, row in zip(places.tolist(), predicted, strict=True):
            rows[at] = row | {"user": asked.users[at], "item": asked.items[at]}
    return answer(rows)


@router.get("/explain", response_model=answers.Explanation)
def explain(ask: Asking, asked: Annotated[schemas.Pair, Query()]) -> Response:
    """The parts that add up to one prediction, and to the item's place in the user's list."""
    explanation = ask.model_of(asked.user).explain(asked.user, asked.item, asked.time)
    return answer(_of_user(ask, explanation.summary()))


@router.get("/profile", response_model=list[answers.OwnBit])
def profile(ask: Asking, user: Annotated[schemas.User, Query()]) -> Response:
    """A user's interests or bits in words, and how sure each is."""
    return answer(ask.model_of(user).profile(user))


@router.get("/questions", response_model=list[answers.Question])
def questions(ask: Asking, asked: Annotated[schemas.Questions, Query()]) -> Response:
    """The well-known items whose rating would settle most about a user's profile."""
    with collecting_notes() as notes:
        items = ask.model_of(asked.user).questions(asked.user, asked.n, asked.skip)
    return answer(items, warnings=notes)


@router.get("/similar", response_model=list[answers.Alike])
def similar(ask: Asking, asked: Annotated[schemas.Similar, Query()]) -> Response:
    """The items that are watched and liked by the same people as this one."""
    with collecting_notes() as notes:
        items = ask.model.similar(asked.item, asked.n, **ask.rules(asked))
    return answer(items, warnings=notes)


@router.get("/interests", response_model=list[answers.Interest])
def interests(ask: Asking, n: Annotated[schemas.FewItems, Query()] = 20) -> Response:
    """Each interest's name, its shares of users, and its items, core first."""
    return answer(ask.model.interests(n))


@router.get("/tastes", response_model=list[answers.Taste])
def tastes(ask: Asking, n: Annotated[schemas.FewItems, Query()] = 5) -> Response:
    """Each bit's name, its share of users, and the items at both ends."""
    return answer(ask.model.tastes(n))


@router.get("/audience", response_model=answers.Audience)
def audience(ask: Asking, asked: Annotated[schemas.Audience, Query()]) -> Response:
    """The users who have some bits on and others off, and their favourites."""
    return answer(ask.model_of_all().audience(asked.bit, asked.off, asked.n).summary())


@router.get("/items", response_model=list[answers.Found])
def search_items(
    ask: Asking,
    q: Annotated[schemas.Text, Query(description="An id, or the starts of words in a title.")],
    n: Annotated[schemas.Count, Query()] = 10,
) -> Response:
    """Search for items: by whole titles, then by id, then by the starts of words."""
    catalogue = ask.model.contents.catalogue
    items = catalogue.search(q, n)
    return answer(Table(catalogue.describe(items) | {"ratings": catalogue.counts[items]}))


@router.get("/item-sets", response_model=list[answers.SetSize])
def item_sets(ask: Asking) -> Response:
    """The item sets, each with its size, and how many of its entries name no item of the model."""
    ask.caller.require_all_users()
    catalogue = ask.model.contents.catalogue
    return answer(
        [
            {"name": name, "items": len(items), "unmatched": len(items.unmatched(catalogue))}
            for name, (_, items) in sorted(ask.live.item_sets.items())
        ]
    )


@router.get("/model", response_model=answers.Summary)
def model_summary(ask: Asking) -> Response:
    """What the model is, and how large."""
    model = ask.model_of_all() if ask.caller.user is None else ask.model
    summary = model.summary()  # it goes by the items' counts, which wait for a fold
    return answer(summary | {"ratings": len(model.contents.history) or summary["ratings"]})


def _of_user(ask: Ask, facts: dict[str, Any]) -> dict[str, Any]:
    return facts | {"user": ask.as_spelled(facts["user"])} if facts["known_user"] else facts


def _users_by_model(ask: Ask, users: Ids) -> dict[Model, list[int]]:
    names = [ask.caller.require_user(user) for user in users.as_text()]
    if sum(bool(ask.served.backlog.of(name)) for name in names) > _MOST_VIEWS_AT_ONCE:
        return {ask.model_of_all(): list(range(len(names)))}
    found = defaultdict(list)
    for place, name in enumerate(names):
        found[ask.model_of(name)].append(place)
    return found


def _seconds(times: list[Any]) -> Ints:
    seconds = np.empty(len(times), np.int64)
    for at, time in enumerate(times):
        try:
            seconds[at] = instant_to_seconds(time)
        except InputError as refusal:
            raise InputError(f"times[{at}]: {refusal}") from None
    return seconds
