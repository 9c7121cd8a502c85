"""The charts of a comparison of models."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from numbers import Real

import altair as alt

from tastebits.evaluation.compare import Comparison
from tastebits.models.factors.recipes import MF
from tastebits.web.charts import shapes
from tastebits.web.charts.chart import Chart, Rows
from tastebits.web.charts.scatter import named_dots

Looks = dict[str, int]

MOST_MODELS = 60
_MOST_LINES = 8
_MOST_POINTS = 300  # of one curve
_HELD_OUT = "Held-out RMSE, in stars"


@dataclass(frozen=True)
class Measure:
    """A column by which models are ranked: `rmse`, or an NDCG such as `ndcg@5`."""

    column: str
    is_held_out: bool = True

    @property
    def is_error(self) -> bool:
        return self.column == "rmse"

    @property
    def noun(self) -> str:
        return "Error" if self.is_error else "List quality"

    @property
    def name(self) -> str:
        return "RMSE" if self.is_error else self.column.upper().replace("@", " at ")

    @property
    def axis_title(self) -> str:
        return "Held-out " * self.is_held_out + self.name + ", in stars" * self.is_error

    @property
    def better(self) -> str:
        return "Lower" if self.is_error else "Higher"

    def ranked(self, rows: Rows) -> Rows:
        """Return the rows that have this figure, best first."""
        scored = (row for row in rows if row.get(self.column) is not None)
        return sorted(scored, key=lambda row: row[self.column], reverse=not self.is_error)

    def interval(self, row: dict[str, object]) -> dict[str, object]:
        ends = {end: row.get(f"{self.column}_{end}") for end in ("low", "high")}
        return {end: row[self.column] if at is None else at for end, at in ends.items()}


def measures_of(comparison: Comparison) -> list[Measure]:
    """Return the error, if it was measured, and NDCG, if that was."""
    names = [name for name in comparison.columns if re.fullmatch(r"rmse|ndcg(@\d+)?", name)]
    return [Measure(name) for name in names[: 1 + ("rmse" in names)]]


def comparison_charts(comparison: Comparison) -> list[Chart]:
    rows, measures = comparison.to_dicts(), measures_of(comparison)
    if not measures:
        return []
    main, curves = measures[0], _curves(comparison)
    scored = main.ranked(rows)
    best = [row["model"] for row in scored if row["model"] in curves]
    solvers = {_with_solver(model): model for model in best if _family(model) == "mf"}
    ranked = dict.fromkeys([*best, *(row["model"] for row in scored)])
    looks = {model: number for number, model in enumerate(ranked)}
    training, named = partial(_training, curves, looks), {model: model for model in best}
    charts = [ladder(measure.ranked(rows)[:MOST_MODELS], measure) for measure in measures]
    charts += [
        _against(scored[:MOST_MODELS], looks, main, "parameters", "Number of parameters", "size"),
        _against(scored[:MOST_MODELS], looks, main, "seconds", "Seconds to fit", "time"),
        training("curves", "Training, by epoch", named, "epoch"),
        training("curves-by-time", "Training, by time", named, "seconds"),
    ]
    descents = [model for model in solvers if "solver=gd" in model]
    if len(solvers) > 1 and descents:
        solvers = {descents[0]: descents[0]} | solvers  # or eight better models would crowd it out
        charts.append(
            training("solvers", "Gradient descent against other solvers", solvers, "epoch")
        )
    charts += [_sweep(scored, looks, main, setting) for setting in comparison.swept]
    return [chart for chart in charts if chart.data["rows"]]


def ladder(figures: Rows, measure: Measure) -> Chart:
    """Return a rung for each of `figures`, of which the first stands out."""
    rows: Rows = [
        {"model": row["model"], "name": shapes.wrapped(row["model"]), "value": row[measure.column]}
        | {"stands_out": row is figures[0]}
        | measure.interval(row)
        for row in figures
    ]
    drawing = shapes.ladder([row["name"] for row in rows], measure.axis_title)
    caption = f"{measure.better} is better. Lines are 95% confidence intervals."
    if measure.is_error:
        title = "Error on held-out ratings" if measure.is_held_out else "Error on the test ratings"
        return Chart("ladder", title, caption, drawing, {"rows": rows}, 760)
    caption = f"How early a list holds what people went on to choose or like. {caption}"
    return Chart("lists", "Quality of the lists", caption, drawing, {"rows": rows}, 760)


def _family(label: str) -> str:
    return label.partition("(")[0]


def _with_solver(label: str) -> str:
    """Name the solver of an mf model, which its label leaves out if it is the default."""
    if "solver=" in label:
        return label
    others = label.partition("(")[2]
    return f"mf(solver={MF().solver}{', ' + others if others else ')'}"


def _against(
    scored: Rows, looks: Looks, measure: Measure, column: str, axis_title: str, noun: str
) -> Chart:
    rows = [
        {"model": row["model"], "x": row[column], "y": row[measure.column]}
        for row in scored
        if row.get(column)
    ]
    x = shapes.log_axis(
        axis_title, [row["x"] for row in rows], "~s" if column == "parameters" else "~g"
    )
    drawing, rows = named_dots(rows, looks, x, measure.axis_title, column) if rows else ({}, [])
    return Chart(
        f"{measure.column.partition('@')[0]}-by-{column}", f"{measure.noun} against {noun}",
        f"{measure.better} and further left is better. A line joins each dot to its name.",
        drawing, {"rows": rows}, 600,
    )  # fmt: skip


def _curves(comparison: Comparison) -> dict[str, Rows]:
    """Return the held-out curve of each model that has one; epochs count on through its stages."""
    curves: dict[str, Rows] = {}
    epochs: Counter[str] = Counter()
    for point in comparison.curves:
        epochs[point["model"]] += 1
        if point["held_out_rmse"] is not None:
            curves.setdefault(point["model"], []).append(point | {"epoch": epochs[point["model"]]})
    return {
        model: points[:: -(len(points) // _MOST_POINTS + 1)][::-1]
        for model, points in curves.items()
        if len(points) > 1
    }


def _training(
    curves: dict[str, Rows], looks: Looks, name: str, title: str, models: dict[str, str], by: str
) -> Chart:
    """`models` holds each model's label, under the name that its line takes."""
    drawn = dict(list(models.items())[:_MOST_LINES])
    rows = [
        {"series": series, "stage": point["stage"], "x": point[by], "y": point["held_out_rmse"]}
        | {"is_last": point is curves[model][-1]}
        for series, model in drawn.items()
        for point in curves[model]
        if point[by] > 0
    ]
    errors = [row["y"] for row in rows] or [1.0]
    # A model's first epochs can be far off, and would flatten all the rest.
    domain = [0.995 * min(errors), min(max(errors), 1.3 * min(errors))]
    drawing = shapes.lines(
        shapes.log_axis(by.title(), [row["x"] for row in rows]),
        shapes.error_axis(_HELD_OUT, domain=domain),
        {series: looks[model] for series, model in drawn.items()},
    )
    caption = "Held-out error as training goes on. A dot marks its end."
    caption += f" These are the best {len(drawn)} of {len(models)}." * (len(drawn) < len(models))
    return Chart(name, title, caption, drawing, {"rows": rows})


def _without(setting: str, label: str) -> str:
    """Return a model's label without this setting."""
    entry = rf"{re.escape(setting)}=[^,()]*"
    return re.sub(rf"\({entry}\)|(?<=\(){entry}, |, {entry}", "", label)


def _sweep(scored: Rows, looks: Looks, measure: Measure, setting: str) -> Chart:
    rows: Rows = []
    line_looks: Looks = {}
    for row in scored:
        if row[setting] is not None:
            series = _without(setting, row["model"])
            line_looks.setdefault(series, looks[row["model"]])  # that of its best model
            rows.append(
                {"series": series, "x": row[setting], "y": row[measure.column]}
                | measure.interval(row)
            )
    kind = "O" if all(isinstance(row["x"], Real) for row in rows) else "N"
    x = alt.X(f"x:{kind}", title=setting).axis(labelAngle=0)
    drawing = shapes.lines(x, shapes.error_axis(measure.axis_title), line_looks, points=True)
    caption = "Bars are 95% confidence intervals."
    title = f"{measure.noun} against {setting}"
    return Chart(f"sweep-{setting}", title, caption, drawing, {"rows": rows})
