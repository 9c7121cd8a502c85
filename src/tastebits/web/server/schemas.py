"""What requests may hold, with their limits."""

from __future__ import annotations

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Path
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    Json,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from tastebits.api.interests import State
from tastebits.ranking.item_sets import MOST_ITEMS
from tastebits.ranking.ranker import Order

MOST_LISTED = 1000
MOST_PAIRS = 10_000
MOST_RATINGS = 5000
MOST_EVENTS = 10_000  # in one request; and as many rows of items
MOST_USERS = 100
MOST_ITEMS_EACH = 100  # in a batch of lists, and at each end of a bit
MOST_LETTERS = 500
MOST_RULES = 50
MOST_WEIGHT = 100
MOST_TOKEN_SECONDS = 30 * 86_400


def _described(kind: str) -> WrapValidator:
    """Refuse a value once, in these words, where a union would refuse it for each of its types."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f"it should be {kind}") from None

    return WrapValidator(check)


Text = Annotated[str, Field(min_length=1, max_length=MOST_LETTERS)]
Whole = Annotated[StrictInt, Field(gt=-(2**64), lt=2**64)]
Id = Annotated[
    Whole | Text, _described(f"a whole number of up to 64 bits, or 1 to {MOST_LETTERS} characters")
]
Time = Annotated[
    Whole | StrictFloat | Text,
    _described("a time like 2024-01-31, 2024-01-31T18:30:00Z or 1706725800"),
]
User = Annotated[Text, Field(description="A user's id.")]
Item = Annotated[Text, Field(description="An item's id or title.")]
Count = Annotated[int, Field(ge=1, le=MOST_LISTED, description="How many items.")]
FewItems = Annotated[int, Field(ge=1, le=MOST_ITEMS_EACH, description="How many items for each.")]
Year = Annotated[int, Field(ge=0, le=9999)]
Number = Annotated[float, Field(strict=True)]
ByColumn = Annotated[dict[Text, Any], Field(max_length=MOST_RULES)]
SetName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", max_length=100)]
# The guard leaves a slash within an id escaped.
IdInPath = Annotated[Text, AfterValidator(unquote), Path()]
NameInPath = Annotated[SetName, AfterValidator(unquote), Path()]

_RULES = {
    "where": 'A condition for each of some item columns, as in {"price": {"max": 20}}.',
    "max_per": 'At most so many items with one label, as in {"author": 2}.',
    "boost": 'Factors by which ranks are divided, as in {"brand": {"Acme": 2}}.',
    "repeats": "Also what the user has met and not disliked: true, or conditions as in where.",
}


def _example(value: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [value]})


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Filtered(Asked):
    genre: list[Text] | None = Field(None, max_length=MOST_RULES, description="Only these genres.")
    year_from: Year | None = Field(None, description="Only items of this year or later.")
    year_to: Year | None = Field(None, description="Only items of this year or earlier.")
    min_ratings: int | None = Field(None, ge=0, le=10**9, description="Only items met so often.")
    allow: list[Id] | None = Field(None, max_length=MOST_LISTED, description="Only these items.")
    deny: list[Id] | None = Field(None, max_length=MOST_LISTED, description="Never these items.")
    allow_set: SetName | None = Field(None, description="Only the items of this item set.")
    deny_set: SetName | None = Field(None, description="Never the items of this item set.")
    where: ByColumn | None = Field(None, description=_RULES["where"])
    max_per: ByColumn | None = Field(None, description=_RULES["max_per"])
    boost: ByColumn | None = Field(None, description=_RULES["boost"])
    diversity: float = Field(0, ge=0, le=1, description="The cost of being like an item above.")
    offset: int = Field(0, ge=0, le=MOST_LISTED, description="Items to skip, for a later page.")

    def options(self) -> dict[str, Any]:
        """Return the keyword arguments that `Model.recommend` and `Model.similar` take."""
        given = {name: getattr(self, name) for name in self.model_fields_set & _OPTIONS}
        if (years := (self.year_from, self.year_to)) != (None, None):
            given["year"] = years
        if not self.genre:
            given.pop("genre", None)
        return {name: value for name, value in given.items() if value is not None}


class FilteredByQuery(Filtered):
    """In a query, a rule that has parts is written as JSON."""

    where: Json[ByColumn] | None = Field(None, description=_RULES["where"])
    max_per: Json[ByColumn] | None = Field(None, description=_RULES["max_per"])
    boost: Json[ByColumn] | None = Field(None, description=_RULES["boost"])


Repeats = Annotated[StrictBool | ByColumn, _described("true, false, or conditions as in where")]


class Ordered(Filtered):
    by: Order = Field("both", description="The order; both goes by history and model together.")
    include_seen: bool = Field(False, description="Also items that the user has met.")
    repeats: Repeats | None = Field(None, description=_RULES["repeats"])


_OPTIONS = Ordered.model_fields.keys() - {"year_from", "year_to", "allow_set", "deny_set"}


class OneList(FilteredByQuery, Ordered):
    user: User | None = None
    basket: list[Id] | None = Field(
        None, max_length=MOST_LISTED, description="Instead of a user: items, the latest last."
    )
    n: Count = 10
    repeats: Json[Repeats] | None = Field(None, description=_RULES["repeats"])


class ManyLists(Ordered):
    model_config = _example({"users": [1, 2], "n": 3})

    users: list[Id] = Field(min_length=1, max_length=MOST_USERS, description="Users' ids.")
    n: FewItems = 10


class Similar(FilteredByQuery):
    item: Item
    n: Count = 10


class Pair(Asked):
    user: User
    item: Item
    time: Text | None = Field(None, description="ISO 8601, or Unix seconds.")


class Pairs(Asked):
    model_config = _example({"users": [1, 2], "items": [1, 3]})

    users: list[Id] = Field(min_length=1, max_length=MOST_PAIRS, description="Users' ids.")
    items: list[Id] = Field(min_length=1, max_length=MOST_PAIRS, description="As many items' ids.")
    times: list[Time] | None = Field(
        None, max_length=MOST_PAIRS, description="As many times: ISO 8601, or Unix seconds."
    )
    interval: float | None = Field(None, gt=0, lt=1, description="A level, to add low and high.")


class Audience(Asked):
    bit: list[Text] = Field([], max_length=MOST_RULES, description="Bits that are on.")
    off: list[Text] = Field([], max_length=MOST_RULES, description="Bits that are off.")
    n: FewItems = 10


class Questions(Asked):
    user: User
    n: FewItems = 1
    skip: list[Id] = Field([], max_length=MOST_LISTED, description="Items not to ask about.")


class OwnEvent(Asked):
    item: Id = Field(description="An item's id, or its whole title.")
    rating: Number | None = Field(None, description="Without one, the user has met the item.")
    event: Text | None = Field(None, description="Its kind, such as view, purchase or dislike.")
    count: Number | None = Field(None, gt=0, le=1e12, description="How often, or for how long.")
    weight: Number | None = Field(
        None, ge=-MOST_WEIGHT, le=MOST_WEIGHT, description="In place of its kind's; -1 dislikes."
    )


class Event(OwnEvent):
    user: Id
    time: Time | None = Field(None, description="ISO 8601, or Unix seconds; by default, now.")


class Events(Asked):
    model_config = _example({"events": [{"user": 42, "item": 318, "rating": 5}]})

    events: list[Event] = Field(min_length=1, max_length=MOST_EVENTS)


class Overview(Ordered):
    model_config = _example({"n": 3, "questions": 1})

    n: Count = 10
    questions: int = Field(0, ge=0, le=MOST_ITEMS_EACH, description="How many items to ask about.")
    skip: list[Id] = Field([], max_length=MOST_LISTED, description="Items not to ask about.")
    explain: Id | None = Field(None, description="An item whose prediction and place to explain.")


class Newcomer(Overview):
    model_config = _example({"ratings": {"1": 5}, "n": 3})

    ratings: dict[Text, Number] = Field(
        {}, max_length=MOST_RATINGS, description="A rating for each id or title."
    )
    events: list[OwnEvent] = Field([], max_length=MOST_RATINGS, description="Oldest first.")
    bits: dict[Text, StrictBool] = Field(
        {}, max_length=64, description="Bits to set by hand, by number or name."
    )
    interests: dict[Text, State] = Field(
        {}, max_length=256, description="Interests to set by hand, by number or name."
    )


class InterestEdit(Asked):
    state: State | None = Field(description="null hands it back to the model.")


class BitEdit(Asked):
    on: StrictBool | None = Field(description="null hands it back to the model.")


class ItemRow(BaseModel):
    """Any other field is a column of the item table."""

    model_config = ConfigDict(extra="allow")

    item: Id


class Items(Asked):
    model_config = _example({"items": [{"item": 4000, "title": "Dune", "genres": ["Sci-Fi"]}]})

    items: list[ItemRow] = Field(min_length=1, max_length=MOST_EVENTS)


class SetOfItems(Asked):
    model_config = _example({"items": [1, 2, 3]})

    # Checked by the route: a validator for each of a million would hold up every other request.
    items: list[Any] = Field(max_length=MOST_ITEMS, description="Ids or whole titles.")


class Lifetime(Asked):
    seconds: int = Field(3600, ge=1, le=MOST_TOKEN_SECONDS, description="How long it lasts.")
