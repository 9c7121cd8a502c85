"""What the training data looked like, in totals that point to no one."""

from __future__ import annotations

from itertools import pairwise

import altair as alt
import numpy as np

from tastebits.arrays import Array, Floats, Ints
from tastebits.base.contents import Contents
from tastebits.data.timeline import DAY
from tastebits.dataset.support import FEWEST_USERS
from tastebits.web.charts import shapes
from tastebits.web.charts.chart import Chart, Rows
from tastebits.web.wording import Absent

_SAMPLE = 1_000_000
_MOST_VALUES = 20
_MOST_PERIODS = 24
_FEWEST_RATINGS = 30
_YEAR = 365.2425 * DAY
_DATES = (-2 * 10**10, 10**11)  # what a browser can draw
_RANGE_STARTS = np.outer(10 ** np.arange(11), [1, 2, 5]).ravel()
_TOO_THIN = f"too few of them have {_FEWEST_RATINGS} ratings by {FEWEST_USERS} users behind them."


def rating_charts(contents: Contents) -> list[Chart | Absent]:
    """Return each chart of the data, or why this model has none such."""
    history, counts = contents.history, contents.catalogue.counts
    has_events = not contents.predictor or history.events is not None
    noun = "interactions" if has_events else "ratings"
    by_item = _by_count("item", "users" if has_events else noun, counts, FEWEST_USERS)
    if not history.size:
        why = "this model is a shared one, or was fitted in shards, so it holds no user's history."
        return [by_item, Absent("charts by user, by value or over time", why)]
    charts: list[Chart | Absent] = [_by_count("user", noun, history.lengths, 1), by_item]
    if not contents.predictor:
        return [*charts, Absent("charts of ratings", "this model learned from events alone.")]
    positions, users = history.sample(_SAMPLE)
    ratings = contents.scale.to_ratings(history.scores[positions])
    charts.insert(0, _by_value(ratings, users))
    if history.times is None:
        return [*charts, Absent("means over time or by item age", "the ratings have no times.")]
    # The one old item of an age, or the one item of a period, would give its stars away.
    common = contents.catalogue.rating_counts[history.items[positions]] >= FEWEST_USERS
    positions, users, ratings = positions[common], users[common], ratings[common]
    times = history.times[positions].clip(*_DATES)
    charts.append(_over_time(times, ratings, users))
    if (years := contents.catalogue.table.columns.get("year")) is None:
        return [*charts, Absent("mean by item age", "the items have no years.")]
    ages = np.floor(1970 + times / _YEAR) - years[history.items[positions]]
    return [*charts, _by_age(ages, ratings, users)]


def _by_value(ratings: Floats, users: Ints) -> Chart | Absent:
    values, groups = np.unique(ratings, return_inverse=True)
    if len(values) > _MOST_VALUES:
        edges = np.linspace(values[0], values[-1], _MOST_VALUES + 1)
        values, groups = (edges[:-1] + edges[1:]) / 2, np.digitize(ratings, edges[1:-1])
    places, shares = 3 - int(np.log10(np.ptp(values) or 1.0) // 1), np.bincount(groups) / len(users)
    rows = [  # adding 0 turns a rounded -0 into 0
        {"label": f"{round(float(values[at]), places) + 0:.10g}", "value": float(shares[at])}
        for at in np.flatnonzero(_people(groups, users) >= FEWEST_USERS)
    ]
    if not rows:
        return Absent("ratings by value", f"no value was given by {FEWEST_USERS} users.")
    drawing = shapes.columns("Rating", "Share of ratings", ".0%")
    caption = f"The mean is {ratings.mean():,.2f}."
    return Chart("ratings-by-value", "Ratings by value", caption, drawing, {"rows": rows})


def _by_count(whose: str, noun: str, counts: Ints, exact_from: int) -> Chart | Absent:
    """Counts below `exact_from` are shown as one range."""
    counts = counts[counts > 0]
    if not len(counts):
        return Absent(f"{noun} by {whose}", f"no {whose} has {exact_from} of them.")
    starts = np.union1d(_RANGE_STARTS[exact_from <= _RANGE_STARTS], [1]).tolist()
    sizes = np.bincount(np.digitize(counts, starts) - 1)
    ranges = (f"{a:,}" + f"\N{EN DASH}{b - 1:,}" * (b - 1 > a) for a, b in pairwise(starts))
    rows = [{"label": label, "value": n} for label, n in zip(ranges, sizes.tolist(), strict=False)]
    rows = rows[int(sizes.nonzero()[0][0]) :]
    x = alt.X("value:Q", title=f"{whose.title()}s").axis(format=",d", tickCount=3)
    drawing = shapes.bars(len(rows), x, f"Number of {noun}") | {"height": 170}
    median = f"{middle:,.0f}" if (middle := np.median(counts)) >= exact_from else None
    caption = f"The median {whose} has {median or f'fewer than {exact_from}'} {noun}."
    title = f"{noun.title()} by {whose}"
    return Chart(f"ratings-by-{whose}", title, caption, drawing, {"rows": rows})


def _over_time(times: Ints, ratings: Floats, users: Ints) -> Chart | Absent:
    first, last = (int(times.min()) // DAY * DAY, int(times.max())) if len(times) else (0, 0)
    span = (last - first) // _MOST_PERIODS + 1
    middles = 1000 * (first + span * (np.arange(_MOST_PERIODS) + 0.5))
    if not (rows := _means((times - first) // span, middles, ratings, users)):
        return Absent("mean over time", f"of the periods, {_TOO_THIN}")
    x = alt.X("x:T", title="Date of the rating").scale(type="utc").axis(tickCount=4, grid=False)
    drawing = shapes.lines(x, shapes.error_axis("Mean rating")) | {"height": 170}
    caption = "Periods with few ratings are left out."
    return Chart("mean-over-time", "The mean over time", caption, drawing, {"rows": rows})


def _by_age(ages: Floats, ratings: Floats, users: Ints) -> Chart | Absent:
    known = (ages >= 0) & (ages < 200)
    years = ages[known].astype(int)
    span = int(years.max(initial=0)) // _MOST_PERIODS + 1
    middles = span * np.arange(_MOST_PERIODS) + (span - 1) / 2
    if not (rows := _means(years // span, middles, ratings[known], users[known])):
        return Absent("mean by item age", f"of the ages, {_TOO_THIN}")
    x = alt.X("x:Q", title="Years from release to rating").axis(grid=False)
    drawing = shapes.lines(x, shapes.error_axis("Mean rating")) | {"height": 170}
    caption = "How old an item was when it was rated."
    return Chart("mean-by-age", "The mean by item age", caption, drawing, {"rows": rows})


def _people(groups: Ints, users: Ints) -> Ints:
    """Return how many different users each group has."""
    count = int(groups.max(initial=0)) + 1
    pairs = np.sort(users.astype(np.int64) * count + groups)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % count)


def _means(groups: Ints, places: Array, ratings: Floats, users: Ints) -> Rows:
    """Return each group's mean rating, at its place on the axis, if there is a line to draw."""
    counts, sums = np.bincount(groups), np.bincount(groups, ratings)
    shown = np.flatnonzero((counts >= _FEWEST_RATINGS) & (_people(groups, users) >= FEWEST_USERS))
    rows = [
        {"x": places[at].item(), "y": float(sums[at] / counts[at]), "series": "mean rating"}
        for at in shown
    ]
    return rows if len(rows) > 1 else []
