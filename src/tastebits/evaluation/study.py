"""The experiments of Deyo and Elser's paper, on any ratings, with held-out error beside theirs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tastebits.api.model import Model
from tastebits.api.tastes import bit_columns
from tastebits.arrays import Floats, Mask
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.protocols import Query
from tastebits.base.recipe import Shape, suggestion
from tastebits.base.settings import check_count
from tastebits.compute.progress import announcing_compilation, track
from tastebits.compute.threads import Threads, spans
from tastebits.data import readers
from tastebits.data.ratings import Ratings
from tastebits.data.table import Table
from tastebits.dataset.support import FEWEST_USERS
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.evaluation.plan import Plan, Splits, has_stars
from tastebits.metrics.held_out import HeldOutRows, Trained
from tastebits.models.bar.recipe import BAR
from tastebits.models.bar.subset import Means
from tastebits.models.bits.predictor import BitPredictor
from tastebits.models.bits.recipe import Bits

EXPERIMENTS = ("steps", "items", "cover", "bits", "weights", "ends")
COVERS = (0.1, 0.2, 0.3, 0.4, 0.5)
BIT_COUNTS = (1, 2, 4, 8, 16, 32)
_MOST_TRIALS = 1000
_SCORED_STEPS = 20
_HISTOGRAM_BINS = 40
_PAIRS_PER_TASK = 1 << 16
_ERRORS = ("search", "subset", "train", "held_out")
_SWEEP_COLUMNS = (
    "model", "items", "trials", *(f"{on}_{what}" for on in _ERRORS for what in ("rmse", "sd")),
    "restarts", "note",
)  # fmt: skip

Row = dict[str, Any]


class Study(dict[str, Table]):
    """The tables of a study, by name.

    Attributes:
        trained_on: How many held-out ratings were left out, since their pairs were trained on.
        notes: That, in words.
        about: The data and the split, as in a `Comparison`.
    """

    def __init__(self, tables: dict[str, Table], held: HeldOutRows, about: Row) -> None:
        super().__init__(tables)
        self.about = about
        self.trained_on, self.notes = held.trained_on, tuple(held.notes())


def study(
    ratings: Any,
    test: Any = None,
    *,
    recipe: BAR | None = None,
    experiments: str | Iterable[str] = EXPERIMENTS,
    trials: int = 5,
    covers: Sequence[float] = COVERS,
    bit_counts: Sequence[int] = BIT_COUNTS,
    n: int = 5,
    threads: int | None = None,
    progress: bool | None = None,
) -> Study:
    """Run the paper's experiments, and return their tables by name.

    Every RMSE is in stars, and is given on the subset, on all training ratings and on held-out
    ratings. `search_rmse` is RRR's own, with its concurred weights.

    - `steps`: |dx| (`movement`) and RMSE by step.
    - `items`: the share of the item means' error that the top items hold.
    - `cover` and `bits`: RMSE against each, for `bar` and for `bits`; `_sd` is over the trials.
    - `weights`: the spread of each bit's weights. It brings the table `histogram` too.
    - `ends`: the `n` well-known items at the top and the bottom of each bit.

    Args:
        ratings: `Ratings`, or anything that `read_ratings` takes.
        test: Held-out ratings. Without them: Netflix's probe if there is one, else a random tenth.
        recipe: The settings that the experiments vary; by default, the paper's.
        experiments: Which to run.
        trials: How often each cover and each number of bits is fitted, with the seeds that follow
            the recipe's.
        covers: The covers to try.
        bit_counts: The numbers of bits to try.
        n: How many items to list at each end of a bit.
        threads: How many to use; by default, one for each core.
        progress: Whether to show bars; by default, only on a terminal.

    Returns:
        A dict of tables. Its `trained_on` counts the held-out ratings that were left out, since
        their pairs were trained on.

    Raises:
        InputError: An option is wrong, the ratings are all alike, or nothing is held out.
    """
    recipe = BAR(preset="paper") if recipe is None else recipe
    if not isinstance(recipe, BAR):
        raise InputError(f"a study varies the settings of a BAR recipe, not {recipe!r}")
    names = check_study(experiments, trials, n)
    shares = [BAR(cover=cover).cover for cover in covers]  # a bad value is refused now
    counts = [BAR(bits=count).bits for count in bit_counts]
    whole = readers.read_ratings(ratings)
    if test is None:
        splits = Splits(whole, Plan(seed=recipe.seed))
    else:
        splits = Splits(whole.without_probe(), Plan(), readers.read_ratings(test).probe_or_all())
    train, test = splits[0][0].rated(), splits[0][1]
    if not has_stars(train):
        recipe.refuse_click_data()
    recipe.check_memory(Shape.of(train))
    with Threads(threads) as pool, announcing_compilation(progress):
        data = TrainingSet.of(train, pool)
        held = Trained.of(data).held_out_ratings(test)
        data.scale.check_held_out(held.rows, len(data))
        lab = _Lab(data, held.rows, recipe, trials, progress)
        if {"steps", "weights", "ends"} & set(names):
            recipe.subset_size(lab.data, lab.means)
        makers: dict[str, Callable[[], dict[str, Table]]] = {
            "steps": lambda: {"steps": lab.steps()},
            "items": lambda: {"items": lab.top_items()},
            "cover": lambda: {"cover": lab.sweep("cover", shares)},
            "bits": lambda: {"bits": lab.sweep("bits", counts)},
            "weights": lambda: _weight_tables(lab.model),
            "ends": lambda: {"ends": _ends(lab.model, n)},
        }
        return Study(
            {key: x for name in names for key, x in makers[name]().items()}, held, splits.about()
        )


def check_study(experiments: str | Iterable[str], trials: int, n: int) -> list[str]:
    """Refuse bad options, and return the experiments' names in the order in which they run."""
    check_count("trials", trials, _MOST_TRIALS)
    check_count("n", n)
    given = [experiments] if isinstance(experiments, str) else list(experiments)
    names = {name.strip().lower() for entry in given for name in str(entry).split(",")}
    if unknown := sorted(names - set(EXPERIMENTS)):
        hint = suggestion(unknown[0], list(EXPERIMENTS))
        raise InputError(f"there is no experiment {unknown[0]!r}; {hint}")
    if not names:
        raise InputError(f"name at least one experiment: {', '.join(EXPERIMENTS)}")
    return [name for name in EXPERIMENTS if name in names]


@dataclass(eq=False)
class _Lab:
    """One split, and the fits that several experiments share."""

    data: TrainingSet
    test: Ratings
    recipe: BAR
    trials: int
    progress: bool | None
    _first_fit: BitPredictor | None = None
    _distilled: dict[int, BitPredictor] = field(default_factory=dict)

    @cached_property
    def means(self) -> Means:
        return Means.of(self.data)

    @cached_property
    def model(self) -> Model:
        run = Run(self.progress)
        predictor = self._first_fit or run.train(self.recipe.search(self.data, self.means))
        # Its tables are exported, so they hold nothing that was learned from a few users.
        return Model.of(self.recipe, Contents.of(self.data, predictor), run).shareable()

    def steps(self) -> Table:
        """Follow one search. Now and then, finish that step's bits into a model, and score it."""
        search, rows = self.recipe.search(self.data, self.means), []
        size = self.recipe.subset_size(self.data, self.means)
        every = -(-search.epochs // _SCORED_STEPS)
        for step in track(range(search.epochs), search.label, self.progress):
            error = self.data.scale.unit * search.step(step)
            rows.append(
                {"step": step + 1, "movement": float(search.movements[step]), "search_rmse": error}
            )
            if step == 0 or (search.epochs - 1 - step) % every == 0:
                rows[-1] |= self._errors(search.completion.predictor(search.latest_bits()), size)
        self._first_fit = search.predictor()
        return Table.from_rows(rows)

    def top_items(self) -> Table:
        means, rated = self.means, len(self.means.ranking)
        marks = np.outer(10 ** np.arange(9), [1, 2, 3, 5, 7]).ravel()
        counts = np.append(marks[marks < rated], rated)
        given = np.cumsum(self.data.item_counts[means.ranking])
        counts = counts[np.diff(given[counts - 1], prepend=0) >= FEWEST_USERS]
        ratings = given / len(self.data)
        shares = {"error_share": means.covers[counts - 1], "rating_share": ratings[counts - 1]}
        return Table({"items": counts} | shares)

    def sweep(self, name: str, values: Sequence[Any]) -> Table:
        """Return two rows for each value of a setting: `bar` over its trials, and `bits`."""
        rows = []
        for value in values:
            row = {name: value, "model": "bar"}
            try:
                changes = {name: value} | ({"items": None} if name == "cover" else {})
                recipe = self.recipe.with_settings(changes)
                size = recipe.subset_size(self.data, self.means)
            except InputError as refusal:  # the other values are still worth having
                rows.append(row | {"note": str(refusal)})
                continue
            fits = [self._trial(recipe, size, trial) for trial in range(self.trials)]
            restarts = sum(fit["restarts"] for fit in fits)
            row |= {"items": size, "trials": self.trials, "restarts": restarts}
            for on in _ERRORS:
                errors = np.array([fit[f"{on}_rmse"] for fit in fits])
                row[f"{on}_rmse"] = float(errors.mean())
                row[f"{on}_sd"] = float(errors.std(ddof=1)) if self.trials > 1 else None
            beside = {name: value, "model": "bits", "items": size, "trials": 1}
            rows += [row, beside | self._errors(self._distil(recipe.bits), size)]
        return Table.from_rows(dict.fromkeys((name, *_SWEEP_COLUMNS)) | r for r in rows)

    def _trial(self, recipe: BAR, size: int, trial: int) -> Row:
        search = replace(recipe, seed=(recipe.seed + trial) % 2**63).search(self.data, self.means)
        search.label = f"RRR: {recipe.bits} bits, {size:,} items, trial {trial + 1}"
        errors = self._errors(Run(self.progress).train(search), size)
        best = self.data.scale.unit * float(search.errors.min())
        return {"search_rmse": best} | errors | {"restarts": search.restarts}

    def _distil(self, bits: int) -> BitPredictor:
        if bits not in self._distilled:
            recipe = Bits(bits=bits, seed=self.recipe.seed)
            self._distilled[bits] = recipe.learn(self.data, Run(self.progress))
        return self._distilled[bits]

    def _errors(self, predictor: BitPredictor, subset_size: int) -> Row:
        data = self.data
        in_subset = np.zeros(data.item_count, bool)
        in_subset[self.means.ranking[:subset_size]] = True
        train, held_out = self._queries
        ratings = data.scale.to_ratings(data.scores)
        squares = self._squared_errors(predictor, train, ratings)
        return {
            "subset_rmse": _root_mean(squares, in_subset[train.items]),
            "train_rmse": _root_mean(squares),
            "held_out_rmse": _root_mean(
                self._squared_errors(predictor, held_out, self.test.values)
            ),
        }

    @cached_property
    def _queries(self) -> tuple[Query, Query]:
        data, history = self.data, self.data.history
        held_out = Query.of(self.test, data.user_table.ids, data.item_table.ids, history)
        return Query(history.rows.row_indices(), history.items, None, history), held_out

    def _squared_errors(self, predictor: BitPredictor, query: Query, ratings: Floats) -> Floats:
        def part(block: slice) -> Floats:
            predictions = self.data.scale.to_ratings(predictor.score(query[block]))
            return np.square(predictions - ratings[block])

        return np.concatenate(self.data.threads.map(part, spans(len(query), _PAIRS_PER_TASK)))


def _root_mean(squares: Floats, where: Mask | bool = True) -> float:
    return float(np.sqrt(squares.mean(where=where)))


def _weight_tables(model: Model) -> dict[str, Table]:
    """Describe each bit's weights over the rated items, in stars."""
    table = model.weights()
    table = table[table["ratings"] > 0]
    if not len(table):
        return {"weights": Table({}), "histogram": Table({})}
    weights = bit_columns(table).T
    quantiles = np.quantile(weights, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1], axis=1)
    spread = {"bit": np.arange(len(weights)), "mean": weights.mean(1), "sd": weights.std(1)}
    spread |= zip(("min", "p5", "p25", "median", "p75", "p95", "max"), quantiles, strict=True)
    # The outer bins take the tails too, since rare items can have wild weights.
    reach = float(np.quantile(np.abs(weights), 0.99)) or 1.0
    edges = np.linspace(-reach, reach, _HISTOGRAM_BINS + 1)
    counts = [np.histogram(row.clip(-reach, reach), edges)[0] for row in weights]
    histogram = {
        "bit": np.repeat(spread["bit"], _HISTOGRAM_BINS),
        "weight": np.tile((edges[:-1] + edges[1:]) / 2, len(weights)),
        "items": np.concatenate(counts),
    }
    return {"weights": Table(spread), "histogram": Table(histogram)}


def _ends(model: Model, n: int) -> Table:
    return Table.from_rows(
        {"bit": taste["bit"], "name": taste["name"], "end": end} | item
        for taste in model.tastes(n)
        for end in ("top", "bottom")
        for item in taste[end]
    )
