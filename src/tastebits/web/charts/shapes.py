"""Kinds of chart that several reports draw. Each names the fields that its rows need."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import altair as alt

from tastebits.web.charts.chart import STYLE, Spec, blank, finish
from tastebits.web.palette import LIGHT, SERIES

HEIGHT = 240
LINE = 13
"""The height of a line of text, in pixels."""

_LINE_LETTERS = 20
_BAR_ROOM = 17
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3]]


def by_sign(field: str) -> Any:
    return alt.condition(f"datum.{field} >= 0", alt.value(LIGHT["on"]), alt.value(LIGHT["off"]))


def wrapped(label: str) -> str:
    """Return a model's label on as many short lines as it needs."""
    if len(label) <= _LINE_LETTERS:
        return label
    family, bracket, settings = label.partition("(")
    lines = textwrap.wrap(family, _LINE_LETTERS) + textwrap.wrap(bracket + settings, _LINE_LETTERS)
    return "\n".join(lines)


def bars(count: int, x: alt.X, y_title: str, colour: Any = alt.Undefined) -> Spec:
    """A bar for each `label`, from top to bottom, as long as its `value`."""
    drawing = (
        blank()
        .mark_bar(cornerRadiusEnd=2)
        .encode(
            x=x,
            y=alt.Y("label:N", sort=None, title=y_title).scale(padding=0.25).axis(labelLimit=110),
            color=colour,
            tooltip=[
                alt.Tooltip("label:N", title=y_title),
                alt.Tooltip("value:Q", format=",.2~f"),
            ],
        )
    )
    return finish(drawing, _BAR_ROOM * count)


def columns(x_title: str, y_title: str, y_format: str) -> Spec:
    """A column for each `label`, in the order given, as high as its `value`."""
    marks = blank().mark_bar(cornerRadiusEnd=2)
    drawing = marks.encode(
        x=alt.X("label:N", sort=None, title=x_title).axis(labelAngle=0, labelOverlap="parity"),
        y=alt.Y("value:Q", title=y_title).axis(format=y_format),
        tooltip=[
            alt.Tooltip("label:N", title=x_title),
            alt.Tooltip("value:Q", title=y_title, format=y_format),
        ],
    )
    return finish(drawing, 170)


def colours(looks: Mapping[str, int]) -> alt.Scale:
    return alt.Scale(domain=list(looks), range=[SERIES[n % len(SERIES)] for n in looks.values()])


def _dashes(looks: Mapping[str, int]) -> alt.Scale:
    # Looks that share a colour differ in their dashes.
    patterns = [_DASHES[(n + n // len(SERIES)) % len(_DASHES)] for n in looks.values()]
    return alt.Scale(domain=list(looks), range=patterns)


def _legend(labels: Collection[str]) -> alt.Legend:
    entry = min(7 * max(map(len, labels)), STYLE["legend"]["labelLimit"]) + 40  # pixels, at most
    # `width` shrinks as Vega fits the axes, when it is too late to make room for another row.
    room = "min(containerSize()[0] || 560, width + 100) - 36"
    fitting = alt.expr(f"max(1, floor(({room}) / {entry}))")
    return alt.Legend(symbolType="stroke", symbolSize=400, columns=fitting)


def lines(
    x: alt.X, y: alt.Y, looks: Mapping[str, int] | None = None, *, points: bool = False
) -> Spec:
    """A line through `x` and `y` for each `series`, with a bar from `low` to `high` if given.

    `looks` numbers the series of the legend: a number has the same colour and dashes in any chart.
    A line breaks where `stage` changes. Without `points`, only a row that `is_last` has a dot.
    """
    base = blank().encode(x=x)
    key = _legend(looks) if looks else None
    palette = colours(looks) if looks else alt.Scale()
    # Vega-Lite merges the legends of equal domains, and warns if one of them is switched off.
    unlisted = colours({**looks, "": 0}) if looks else palette
    colour = alt.Color("series:N", legend=key, scale=palette)
    dashes = alt.StrokeDash("series:N", legend=key, scale=_dashes(looks) if looks else alt.Scale())
    along: Any = x.to_dict()
    tips = [
        alt.Tooltip("series:N", title="line"),
        alt.Tooltip(field=along["field"], type=along["type"], title="at"),
        alt.Tooltip("y:Q", title="value", format=".4~f"),
    ]
    opacity: Any = 1 if points else alt.expr("datum.is_last ? 1 : 0")
    layers = [
        base.mark_line(strokeWidth=2, clip=True).encode(
            y=y, color=colour, strokeDash=dashes, detail="stage:N"
        ),
        base.mark_circle(size=36, opacity=opacity, clip=not points, aria=False).encode(
            y=y, fill=alt.Fill("series:N", legend=None, scale=unlisted), tooltip=tips
        ),
    ]
    if points:
        ends = {end: f"isValid(datum.{end}) ? datum.{end} : datum.y" for end in ("low", "high")}
        spread = base.transform_calculate(**ends).mark_rule(strokeWidth=1.5)  # type: ignore[arg-type]
        stroke = alt.Stroke("series:N", legend=None, scale=unlisted)
        layers.append(spread.encode(y="low:Q", y2="high:Q", stroke=stroke))
    return finish(alt.layer(*layers), HEIGHT)


def padded(values: Sequence[float], share: float) -> tuple[float, float]:
    """Return the range of `values`, with this share of it more at each end."""
    low, high = min(values, default=0), max(values, default=0)
    room = share * (high - low) or 0.01
    return low - room, high + room


def log_axis(title: str, values: Sequence[float], number_format: str = ",~g") -> alt.X:
    """An axis for `x`. Vega's own ticks would leave out 5, 50 and so on, and often the far end."""
    low, high = padded([math.log10(value) for value in values], 0.04)
    steps = (1,) if high - low > 3 else (1, 2, 5) if high - low > 1 else range(1, 10)
    powers = range(math.floor(low), math.ceil(high))
    ticks = [float(f"{step}e{power}") for power in powers for step in steps]
    ticks = [tick for tick in ticks if low <= math.log10(tick) <= high]
    axis = alt.Axis(format=number_format, grid=False, labelFlush=False, labelOverlap="greedy")
    if len(ticks) > 1:
        axis.values, axis.tickCount = ticks, 100  # a low count would blank some labels
    scale = alt.Scale(type="log", domain=[10**low, 10**high], nice=False)
    return alt.X("x:Q", title=f"{title} (log scale)", scale=scale, axis=axis)


def error_axis(title: str = "RMSE, in stars", **scale: Any) -> alt.Y:
    return alt.Y("y:Q", title=title).scale(zero=False, **scale)


def ladder(names: Sequence[str], title: str) -> Spec:
    """A row for each `name`: a dot at `value`, on a line from `low` to `high`."""
    axis = alt.Axis(
        labelExpr="split(datum.label, '\\n')", labelLineHeight=LINE, labelFontSize=12,
        labelOffset=alt.expr(f"(1 - length(split(datum.value, '\\n'))) * {LINE / 2}"),
        labelColor=LIGHT["ink"], grid=True,
    )  # fmt: skip
    base = blank().encode(y=alt.Y("name:N", sort=None, title=None, axis=axis))
    x = alt.X("value:Q", title=title).scale(zero=False, padding=24, nice=False)
    x = x.axis(grid=False, labelFlush=True)
    colour = alt.condition("datum.stands_out", alt.value(LIGHT["on"]), alt.value(LIGHT["muted"]))
    tips = ["model:N", alt.Tooltip("value:Q", format=".4f")]
    drawing = alt.layer(
        base.mark_circle(size=80, opacity=1).encode(x=x, color=colour, tooltip=tips),
        base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q", color=colour),
        base.mark_text(dy=-12).encode(x=x, text=alt.Text("value:Q", format=".4f")),
    )
    lines = max((name.count("\n") + 1 for name in names), default=1)
    return finish(drawing, max(32, LINE * lines + 8) * len(names) + 8)


def histogram(height: int) -> Spec:
    """How many `items` have a weight from `low` to `high`."""
    drawing = (
        blank()
        .mark_bar(binSpacing=0.5)
        .encode(
            x=alt.X("low:Q", bin="binned", title="Weight, in stars").axis(
                tickCount=3, grid=False, format="~g"
            ),
            x2="high:Q",
            y=alt.Y("items:Q", title="Items").axis(tickCount=2, format="~s"),
            color=by_sign("high - 1e-9"),
            tooltip=[
                alt.Tooltip("low:Q", title="from", format="+.2f"),
                alt.Tooltip("high:Q", title="to", format="+.2f"),
                alt.Tooltip("items:Q", format=","),
            ],
        )
    )
    return finish(drawing, height)
