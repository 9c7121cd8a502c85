"""What to measure, and how: the options that every interface to scoring shares."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tastebits.base.settings import check_count, check_switch
from tastebits.errors import InputError

OwnMetric = Callable[..., Any]
Metric = str | OwnMetric
Metrics = Metric | Iterable[Metric | Mapping[str, OwnMetric]] | Mapping[str, OwnMetric] | None
Lengths = int | Iterable[int] | None

RATING_METRICS = ("rmse", "mae")
LIST_METRICS = (
    "ndcg", "recall", "precision", "hit_rate", "mrr", "map", "coverage", "novelty", "diversity",
)  # fmt: skip
_USUAL_LENGTH = 10
_OTHER_COLUMNS = (
    "model", "user", "fold", "trial", "seconds", "note", "gain", "parameters", "bytes_per_user",
    "train_rmse", "rmse_low", "rmse_high", "ndcg_low", "ndcg_high", "ratings", "trained_on",
)  # fmt: skip


@dataclass(frozen=True)
class ScoreOptions:
    """Checked options.

    Attributes:
        asked: The columns of the metrics that were asked for, in their order.
        own: The user's own functions, by name.
        shows_lengths: Whether a list metric's column is `ndcg@5`, and not `ndcg`.
        is_brief: Whether to measure only the list metrics that were asked for.
    """

    lengths: tuple[int, ...] = (_USUAL_LENGTH,)
    asked: tuple[str, ...] = ()
    own: Mapping[str, OwnMetric] = field(default_factory=dict)
    shows_lengths: bool = False
    threshold: float | None = None
    by: str = "both"
    include_seen: bool = False
    include_trained: bool = False
    is_brief: bool = False

    @classmethod
    def of(
        cls, n: Lengths = None, metrics: Metrics = None, threshold: float | None = None,
        by: str = "both", include_seen: bool = False, include_trained: bool = False,
    ) -> ScoreOptions:  # fmt: skip
        check_switch("include_seen", include_seen)
        check_switch("include_trained", include_trained)
        is_number = isinstance(threshold, numbers.Real) and np.isfinite(float(threshold))
        if threshold is not None and not is_number:
            raise InputError(f"`threshold=` takes a rating, such as 4, not {threshold!r}")
        named, own = _named(metrics)
        given: list[Any] = [] if n is None else list(n) if isinstance(n, Iterable) else [n]
        for length in given:
            check_count("n", length)
        attached = [length for _, length in named if length]
        lengths = tuple(dict.fromkeys(map(int, given + attached))) or (_USUAL_LENGTH,)
        shows_lengths = len(lengths) > 1 or bool(attached)
        asked = [
            f"{name}@{length or lengths[0]}" if shows_lengths and _is_of_lists(name, own) else name
            for name, length in named
        ]
        return cls(
            lengths, tuple(dict.fromkeys(asked)), own, shows_lengths, threshold, by,
            include_seen or include_trained, include_trained,
        )  # fmt: skip

    def column(self, name: str, length: int | None = None) -> str:
        """Return the column of a list metric at a length; by default, at the first."""
        return f"{name}@{length or self.lengths[0]}" if self.shows_lengths else name

    def is_of_lists(self, column: str) -> bool:
        return _is_of_lists(column.partition("@")[0], self.own)

    @property
    def asks_for_lists(self) -> bool:
        return any(map(self.is_of_lists, self.asked))

    def require_only_lists(self) -> None:
        for column in self.asked:
            if not self.is_of_lists(column):
                raise InputError(
                    f"{column} is a metric of ratings; one of lists is a function(items, relevant)"
                )

    def list_metrics(self, length: int) -> list[str]:
        names = [*LIST_METRICS, *filter(self.is_of_lists, self.own)]
        return [x for x in names if not self.is_brief or self.column(x, length) in self.asked]

    def own_rating_metrics(self) -> dict[str, OwnMetric]:
        return {name: own for name, own in self.own.items() if not self.is_of_lists(name)}

    def is_higher_better(self, column: str, ratings: np.ndarray) -> bool:
        """For a user's function of ratings, find out by scoring right and wrong predictions."""
        if self.is_of_lists(column) or column in RATING_METRICS:
            return column not in RATING_METRICS
        truth = ratings.astype(np.float64)
        wrong = np.where(truth > truth.mean(), truth.min(), truth.max())
        right_score, wrong_score = (np.nanmean(self.own[column](truth, x)) for x in (truth, wrong))
        return bool(right_score > wrong_score)


def listed(metrics: Metrics) -> list[Metric | Mapping[str, OwnMetric]]:
    """Return one metric, or many, as a list."""
    if isinstance(metrics, str | Mapping) or not isinstance(metrics, Iterable):
        return [] if metrics is None else [metrics]
    return list(metrics)


def _is_of_lists(name: str, own: Mapping[str, OwnMetric]) -> bool:
    if name in own:
        return "relevant" in inspect.signature(own[name]).parameters
    return name in LIST_METRICS


def _named(metrics: Metrics) -> tuple[list[tuple[str, int | None]], dict[str, OwnMetric]]:
    """Return each metric's name with any length that it gives, and the user's own functions."""
    named: list[tuple[str, int | None]] = []
    own: dict[str, OwnMetric] = {}
    for metric in listed(metrics):
        if isinstance(metric, str):
            named.append(_built_in(metric))
            continue
        functions = metric if isinstance(metric, Mapping) else {_name_of(metric): metric}
        for name, function in functions.items():
            if not callable(function):
                raise InputError(f"a metric is a name or a function, not {function!r}")
            is_taken = name in (*RATING_METRICS, *LIST_METRICS, *_OTHER_COLUMNS)
            if is_taken or "@" in name or own.setdefault(name, function) is not function:
                raise InputError(
                    f"a metric of your own cannot be called {name!r} here; "
                    'name it in a dict, as in {"mine": function}'
                )
            named.append((name, None))
    return named, own


def _name_of(function: Any) -> str:
    inner = getattr(function, "func", function)  # of a partial
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def _built_in(text: str) -> tuple[str, int | None]:
    name, at, length = text.strip().lower().replace("-", "_").partition("@")
    if name not in (LIST_METRICS if at else (*RATING_METRICS, *LIST_METRICS)):
        known = ", ".join((*RATING_METRICS, *LIST_METRICS))
        raise InputError(f"there is no metric {text!r}; there are {known}")
    if not at:
        return name, None
    check_count(f"the length in {text}", int(length) if length.isdecimal() else length)
    return name, int(length)
