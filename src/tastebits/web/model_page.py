"""What the report of a model says. All that it says of items comes from the shareable model."""

from __future__ import annotations

from typing import Any

import numpy as np

from tastebits.api.model import Model
from tastebits.data.ratings import counted
from tastebits.dataset.support import FEWEST_USERS
from tastebits.models.bits.predictor import BitPredictor
from tastebits.models.interests.profiles import InterestProfiles
from tastebits.web.charts.bits import card_charts
from tastebits.web.charts.chart import Chart
from tastebits.web.charts.interests import regions_chart
from tastebits.web.charts.item_map import report_map
from tastebits.web.charts.ratings import rating_charts
from tastebits.web.held_out import Accuracy, accuracy_of
from tastebits.web.interest_cards import interest_cards
from tastebits.web.item_groups import ItemGroups, most_rated
from tastebits.web.item_map import ItemMap
from tastebits.web.trial_data import MOST_ITEMS, bit_in_words, bit_trial, interest_trial
from tastebits.web.wording import Absent, what_it_is

Page = dict[str, Any]

_LISTED = 10
_TRIAL_SCRIPTS = ["parts.js", "titles.js", "trial.js"]


def model_page(model: Model, test: Any) -> Page:
    accuracy, shared = accuracy_of(model, test), model.shareable()
    about_data = rating_charts(model.contents)
    tastes = _tastes(model, shared)
    measured = accuracy if isinstance(accuracy, Accuracy) else None
    parts = [*tastes["parts"], measured.chart if measured else accuracy]
    page: Page = {
        "template": "model.html",
        "title": f"The {model.recipe.name} model",
        "lead": what_it_is(model.recipe),
        "label": model.recipe.label(),
        "facts": _facts(model) + ([measured.headline] if measured else []),
        "interests": [],
        "bits": [],
        "favourites": {},
        "map": None,
        "accuracy": measured,
        "about_data": [part for part in about_data if isinstance(part, Chart)],
        "charts": [part for part in parts + about_data if isinstance(part, Chart)],
        "absent": [part for part in parts + about_data if isinstance(part, Absent)],
        "left_out": _left_out(model, shared),
    }
    return page | tastes


def _facts(model: Model) -> list[tuple[str, str]]:
    """Return the figures at the head of the page, each with its noun."""
    summary = model.summary()
    if not model.predicts_ratings:  # its "ratings" are the pairs that were met
        summary |= {"ratings": 0, "events": summary["events"] or summary["ratings"]}
    nouns = ("users", "items", "ratings", "events", "parameters")
    return [(f"{summary[noun]:,}", noun) for noun in nouns if summary[noun]]


def _left_out(model: Model, shared: Model) -> str:
    before, after = (np.count_nonzero(x.contents.catalogue.counts) for x in (model, shared))
    return f" That leaves out {counted(int(before - after), 'item')}." if before > after else ""


def _tastes(model: Model, shared: Model) -> Page:
    """Return the sections about items. Their `parts` are their charts, and what they lack."""
    learned, catalogue = shared.contents.learned, shared.contents.catalogue
    if not catalogue.counts.any():
        why = f"no item has {FEWEST_USERS} users, so whatever was said of one would point to them."
        return {"parts": [Absent("interests, bits, map or lists of items", why)]}
    if isinstance(learned, InterestProfiles) and any(map(len, learned.groups.leading)):
        page = _interests(model, shared, learned)
    else:
        page = _bits(shared, learned) if isinstance(learned, BitPredictor) else _plain(shared)
        page["map"] = report_map(ItemMap(shared))
    page["parts"].insert(0, page["map"])
    if "title" not in catalogue.table.columns:
        why = "the model was fitted without a table of titles, so items go by their ids."
        page["parts"].append(Absent("titles", why))
    return page


def _interests(model: Model, shared: Model, profiles: InterestProfiles) -> Page:
    whole = model.contents.learned
    assert isinstance(whole, InterestProfiles)
    cards = interest_cards(shared, whole)
    parts: list[Chart | Absent] = [card["chart"] for card in cards if card["chart"]]
    if not parts:
        why = "the items have no genres or other labels that set an interest apart."
        parts.append(Absent("charts on the cards", why))
    if not len(model.contents.users):
        why = "that is counted over the users, and a shared model has none."
        parts.append(Absent("word on what else an interest's people like", why))
    if hidden := len(profiles.groups) - len(cards):
        why = f"fewer than {FEWEST_USERS} users stand behind {'each' if hidden > 1 else 'it'}."
        parts.append(Absent(f"card for {counted(hidden, 'more interest')}", why))
    ratings = "predicts their ratings and " * model.predicts_ratings
    return {
        "title": f"Taste in {counted(len(cards), 'interest')}",
        "lead": "An interest is a group of items that the same people like. A person is into a "
        f"few{', and cool on a few others' * any(card['cool'] for card in cards)}. That short "
        f"profile {ratings}can make their list.",
        "interests": cards,
        "knows_users": len(model.contents.users) > 0,
        "map": regions_chart(shared, profiles),
        "parts": parts,
        **_trial(shared, interest_trial(shared, profiles), "ranking.js", "trial_interests.js"),
    }


def _bits(shared: Model, predictor: BitPredictor) -> Page:
    catalogue, tastes = shared.contents.catalogue, shared.tastes().to_dicts()
    known, names = most_rated(catalogue, catalogue.well_known, MOST_ITEMS), predictor.names.tolist()
    words = [bit_in_words(name) for name in names]
    named = [label for bit in words for pole in bit["poles"] for label in pole.split(" & ")]
    genres, decades = (
        ItemGroups.genres(catalogue, known, named),
        ItemGroups.decades(catalogue, known),
    )
    weights = shared.contents.scale.unit * predictor.item_factors[known].astype(float)
    cards = card_charts(names, weights, genres, decades)
    parts: list[Chart | Absent] = [chart for card in cards for chart in card]
    if len(genres.labels) < 2:
        parts.append(Absent("charts of the bits by label", "the items have no genres or the like."))
    if len(decades.labels) < 2:
        parts.append(
            Absent("charts of the bits by decade", "the items' years are missing or alike.")
        )
    return {
        "title": f"Taste in {counted(len(tastes), 'bit')}",
        "lead": "This model describes each person by a few yes-or-no tastes. A predicted rating is "
        "what a typical person would give, moved by each bit and by the person's own offset.",
        "bits": [
            taste | own | {"charts": charts}
            for taste, own, charts in zip(tastes, words, cards, strict=True)
        ],
        "parts": parts,
        **_trial(shared, bit_trial(shared, predictor), "trial_bits.js"),
    }


def _trial(shared: Model, data: dict[str, Any], *scripts: str) -> Page:
    count, known = len(data["items"]["ids"]), np.count_nonzero(shared.contents.catalogue.counts)
    return {
        "search_label": f"Look up any of {count:,} items",
        "held": f"This page holds {count:,} of the {known:,} items with ten users or more."
        if count < known
        else "",
        "scripts": [*_TRIAL_SCRIPTS, *scripts],
        "data": {"trial": data},
    }


def _plain(shared: Model) -> Page:
    """Return short lists of well-known items, for a model that has no tastes to show."""
    contents, catalogue = shared.contents, shared.contents.catalogue
    known = most_rated(catalogue, catalogue.well_known, MOST_ITEMS)
    titles, counts = catalogue.titles[known], catalogue.counts[known]
    famous = [(titles[at], f"{counts[at]:,}") for at in range(len(known))[:_LISTED]]
    lists = {"Most rated" if contents.predictor else "With the most users": famous}
    if contents.predictor:
        nobody = np.array([-1], np.int32)
        scores = contents.predictor.score_all(nobody, len(catalogue), contents.history)[0, known]
        if np.ptp(scores) > 0:
            ratings, best = contents.scale.to_ratings(scores), np.argsort(-scores, kind="stable")
            lists["Predicted highest for a newcomer"] = [
                (titles[at], f"{ratings[at]:.2f}") for at in best[:_LISTED]
            ]
    why = f"a {shared.recipe.name} model has neither; interests, bits and bar models have."
    if shared.has_interests:
        why = f"in this data, no group of items was found that {FEWEST_USERS} people are into."
    return {"favourites": lists, "parts": [Absent("interests or bits, and none to try", why)]}
