"""A model's score on test data, beside that of something simple."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tastebits.api.model import Model
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads
from tastebits.data import readers
from tastebits.data.ratings import Ratings, counted
from tastebits.models.baseline import Baseline
from tastebits.web.charts.chart import Chart
from tastebits.web.charts.comparison import Measure, ladder
from tastebits.web.wording import Absent

_ALL_STRANGERS = (
    "This model knows none of these users, so each gets what any stranger would. The figure says "
    "nothing of how well it fits a person's taste."
)


@dataclass(frozen=True)
class Accuracy:
    """`headline` is a figure and what it is, and `warnings` are to be read before the `notes`."""

    chart: Chart
    headline: tuple[str, str]
    notes: list[str]
    warnings: list[str]


def accuracy_of(model: Model, test: Any) -> Accuracy | Absent:
    if test is None:
        return Absent("measure of accuracy", "this report was made without test data.")
    rows = readers.read_ratings(test).probe_or_all()
    if model.predicts_ratings and len(rows.rated()):
        return _of_ratings(model, rows)
    if not model.contents.history.size:
        why = "a list is scored from its user's history, and this model holds none."
        return Absent("measure of accuracy", why)
    scores = model.evaluate_lists(rows)
    chart = ladder(scores.to_dicts(), Measure("ndcg"))
    headline = f"{scores[0]['ndcg']:.3f}", "held-out NDCG at 10"
    scored = f"Lists of ten, scored on {counted(len(rows) - (scores.trained_on or 0), 'row')}"
    return Accuracy(chart, headline, [f"{scored}, beside plain popularity."], [*scores.notes])


def _of_ratings(model: Model, test: Ratings) -> Accuracy:
    contents, errors, label = model.contents, model.evaluate(test), model.recipe.label()
    rows, warnings = [{"model": label} | errors.to_dict()], [*errors.notes]
    notes = [f"On {errors.ratings:,} ratings, a prediction is off by {errors.mae:.2f} on average."]
    if not len(contents.history):
        notes.append("Without the model's ratings, no baseline can be fitted beside it.")
    elif label != Baseline().label():
        baseline = _baseline(contents).evaluate(test)
        rows.append({"model": "baseline"} | baseline.to_dict())
        gain = 1 - errors.rmse / baseline.rmse if baseline.rmse else 0.0
        notes.append(
            f"The RMSE is {abs(gain):.1%} {'below' if gain >= 0 else 'above'} that of the "
            "baseline, which knows only how high each user rates and each item is rated."
        )
    measure = Measure("rmse", is_held_out=errors.trained_on is not None)
    what = "held-out RMSE" if measure.is_held_out else "RMSE, perhaps not held out"
    if (contents.users.locate(test.users)[test.user_index] < 0).all():
        what, warnings = "RMSE, with all users as strangers", [_ALL_STRANGERS, *warnings]
    elif errors.cold_ratings:
        notes.append(f"{errors.cold_ratings:,} ratings have a user or an item new to the model.")
    return Accuracy(ladder(rows, measure), (f"{errors.rmse:.4f}", what), notes, warnings)


def _baseline(contents: Contents) -> Model:
    recipe, run = Baseline(), Run(False)
    with Threads() as threads, announcing_compilation():
        data = contents.training_set(threads)
        return Model.of(recipe, Contents.of(data, recipe.learn(data, run)))
