"""What the reports of a comparison and of a study say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from tastebits.base.recipe import Recipe
from tastebits.data.display import show
from tastebits.data.table import Table
from tastebits.errors import InputError
from tastebits.evaluation.compare import Comparison
from tastebits.evaluation.study import Study
from tastebits.models.bar.recipe import BAR
from tastebits.models.bits.recipe import Bits
from tastebits.web import glossary
from tastebits.web.charts.comparison import MOST_MODELS, comparison_charts, measures_of
from tastebits.web.charts.study import study_charts, weight_charts
from tastebits.web.wording import Absent, what_it_is

_MOST_ROWS = 1000
_MOST_COLUMNS = 14  # that fit across a sheet of A4
_FORMATS = {
    **dict.fromkeys(("gain", "error_share", "rating_share", "coverage"), ".1%"),
    **dict.fromkeys(("parameters", "bytes_per_user", "items", "ratings"), ",.0f"),
    "seconds": ".2f",
    "cover": ".0%",
    "movement": ",.2f",
    "weight": "+.2f",
}
_TOPICS = {
    "Error of the predicted ratings": r"(rmse|mae|train_rmse|gain)(_low|_high)?",
    "Quality of the lists": r"(ndcg|recall|precision|hit_rate|mrr|map|coverage|novelty|diversity)"
    r"(@\d+)?(_low|_high)?",
    "Cost": "seconds|parameters|bytes_per_user",
    "Notes": "note",
}
_OTHER_TOPIC = "Other measures"
_STUDY_TABLES = {
    "steps": "By step, where the bits were scored",
    "cover": "By cover",
    "bits": "By number of bits",
    "items": "By number of top items",
    "weights": "The spread of each bit's weights",
    "ends": "The items at both ends of each bit",
}
_POPULARITY = "No model, but a yardstick: the items that most users have ever met, in that order."
_HOW_RATINGS_RANK = (
    " A model of ratings makes its lists together with a model of who met what, so even a weak one"
    " can list well."
)


def comparison_page(comparison: Comparison) -> dict[str, Any]:
    charts, measures = comparison_charts(comparison), measures_of(comparison)
    rows = comparison.to_dicts()
    lead = "Each model was fitted on the same data, and scored on the same held-out part."
    if measures and len(scored := measures[0].ranked(rows)) > 1:
        best, measure = scored[0], measures[0]
        lead += f" The best {measure.name} is {best[measure.column]:.4f}, by {best['model']}"
        gain = best.get("gain") or 0
        lead += f": {gain:.1%} below the baseline's." if gain > 0 else "."
    absent = []
    if len(comparison) > MOST_MODELS:
        why = f"the charts show the best {MOST_MODELS}, and the tables have the rest."
        absent.append(Absent("dots for the weaker models", why))
    if all(measure.is_error for measure in measures):
        absent.append(Absent("scores of lists", "this comparison did not ask for a ranking."))
    elif any(row.get("rmse") and row.get(measures[-1].column) is None for row in rows):
        why = "this comparison did not ask for a ranking, so only models of lists have them."
        absent.append(Absent("scores of lists for the models of ratings", why))
    if "curves" not in {chart.name for chart in charts}:
        why = "none of these models was scored on ratings epoch by epoch."
        absent.append(Absent("training curves", why))
    models = _in_words(comparison.recipes.values())
    for name in comparison["model"].tolist():
        if name not in comparison.recipes:
            models[name] = (
                _POPULARITY if name == "popularity" else "Lists that were made elsewhere."
            )
    page = _setting(comparison)
    if len(measures) > 1 and any(all(row[x.column] for x in measures) for row in rows):
        page["split"] += _HOW_RATINGS_RANK
    return page | {
        "title": "Models side by side",
        "lead": lead,
        "charts": charts,
        "figures": charts,
        "histograms": [],
        "absent": absent,
        "models": models,
        "measures": glossary.meanings(comparison.columns),
        "tables": _by_topic(comparison),
    }


def study_page(tables: Mapping[str, Table]) -> dict[str, Any]:
    names = [name for name in _STUDY_TABLES if name in tables]
    if not names or not all(isinstance(table, Table) for table in tables.values()):
        raise InputError("a study's report needs the tables that `study` returned")
    figures = study_charts(tables)
    histograms = weight_charts(tables["histogram"]) if "histogram" in tables else []
    shown = {name: tables[name] for name in names}
    if "steps" in shown:
        shown["steps"] = Table.from_rows(x for x in shown["steps"] if x["train_rmse"] is not None)
    not_run = ", ".join(name for name in _STUDY_TABLES if name not in tables)
    return _setting(tables) | {
        "title": "A study of the bits",
        "lead": "The experiments of Deyo and Elser's paper on these ratings, "
        "with held-out error beside training error.",
        "charts": figures + histograms,
        "figures": figures,
        "histograms": histograms,
        "absent": [Absent(f"figures of {not_run}", "those experiments were not run.")]
        * bool(not_run),
        "models": _in_words([BAR(), Bits()]),
        "measures": glossary.meanings(name for table in shown.values() for name in table.columns),
        "tables": [_table(_STUDY_TABLES[name], x, x.columns) for name, x in shown.items()],
    }


def _setting(result: Comparison | Mapping[str, Table]) -> dict[str, Any]:
    """Return what a page says of the data and of its split. Bare tables tell neither."""
    page: dict[str, Any] = {"template": "experiment.html", "split": "", "notes": ()}
    if not isinstance(result, Comparison | Study):
        return page
    about = result.about
    rows = "ratings" if about["has_ratings"] else "events"
    nouns = {"users": "users", "items": "items", "ratings": f"{rows} to learn from"}
    counts = about | {"held_out": about["held_out"] - (result.trained_on or 0)}
    if about["split"].endswith(" folds"):
        split = (
            f"The {rows} were dealt into {about['split']}, and each was held out in turn. "
            "The figures are means over the folds; the counts above are those of the first."
        )
    else:
        split = f"Held out: {about['split']}. No model saw these {rows} while it was fitted."
    if about["scale"]:
        split += " Ratings run from {:g} to {:g}, and a star is one point.".format(*about["scale"])
    facts = [(f"{counts[key]:,}", noun) for key, noun in (nouns | {"held_out": "held out"}).items()]
    return page | {"facts": facts, "split": split, "notes": result.notes}


def _in_words(recipes: Iterable[Recipe]) -> dict[str, str]:
    return {recipe.name: what_it_is(recipe) for recipe in recipes}


def _by_topic(comparison: Comparison) -> list[dict[str, Any]]:
    """Return the comparison as several tables, each narrow enough to print."""
    topics: dict[str, list[str]] = {topic: [] for topic in (*_TOPICS, _OTHER_TOPIC)}
    for column in comparison.columns[1 + len(comparison.swept) :]:
        fitting = (topic for topic, names in _TOPICS.items() if re.fullmatch(names, column))
        topics[next(fitting, _OTHER_TOPIC)].append(column)
    keys = ["model", *comparison.swept]
    room = max(_MOST_COLUMNS - len(keys) - 2, 1)
    return [
        _table(topic + ", continued" * (start > 0), filled, keys + some)
        for topic, columns in topics.items()
        for start in range(0, len(columns), room)
        for some in [columns[start : start + room]]
        if len(
            filled := Table.from_rows(r for r in comparison if any(r[x] is not None for x in some))
        )
    ]


def _table(title: str, table: Table, names: list[str]) -> dict[str, Any]:
    shown = table[:_MOST_ROWS].to_dict()
    columns = {name: shown[name] for name in names if any(x is not None for x in shown[name])}
    cells = [[_cell(name, value) for value in values] for name, values in columns.items()]
    return {
        "title": title + (f" (the first {_MOST_ROWS:,} rows)" if len(table) > _MOST_ROWS else ""),
        "names": list(map(glossary.heading, columns)),
        "are_text": [any(isinstance(x, str) for x in values) for values in columns.values()],
        "rows": list(zip(*cells, strict=True)),
    }


def _cell(column: str, value: object) -> str:
    number_format = _FORMATS.get(column.partition("@")[0])
    is_formatted = number_format and isinstance(value, int | float)
    return format(value, str(number_format)) if is_formatted else show(value)
