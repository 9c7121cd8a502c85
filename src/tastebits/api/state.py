"""What a `Model` holds, on which each part of its interface builds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from tastebits.api.overlay import laid_over
from tastebits.base.contents import Contents
from tastebits.base.epochs import CurvePoint, Run
from tastebits.base.protocols import ItemScorer, Learned
from tastebits.base.recipe import Recipe
from tastebits.base.spread import Spread
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads
from tastebits.data.ids import UNKNOWN, Id
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError
from tastebits.latent.intervals import learn_spread
from tastebits.storage.reindex import has_axis


def train_scorer(
    recipe: Recipe, data: TrainingSet, learned: Learned, run: Run
) -> ItemScorer | None:
    """Train the scorer that a recipe declares beside what it has learned, if it declares one."""
    if (declared := recipe.scorer_recipe(learned)) is None:
        return None
    scorer = declared.learn(data, Run(run.progress, notes=run.notes, beside=learned))
    if not isinstance(scorer, ItemScorer):
        raise InputError(f"{declared.name} ranks no items, so it cannot be the scorer")
    return scorer


@dataclass(frozen=True, eq=False)
class Deferred:
    """The parts that a fit puts off until they are wanted: its scorer, and its intervals.

    They come from the fit's own contents, seed and threads, whichever model first asks for them.
    """

    recipe: Recipe
    contents: Contents
    threads: int | None = None

    @cached_property
    def listable(self) -> Contents:
        contents = self.contents
        if contents.scorer or self.recipe.scorer_recipe(contents.learned) is None:
            return contents
        with Threads(self.threads) as threads, announcing_compilation():
            data = contents.training_set(threads)
            return replace(
                contents, scorer=train_scorer(self.recipe, data, contents.learned, Run(None))
            )

    @cached_property
    def spread(self) -> Spread:
        with Threads(self.threads) as threads, announcing_compilation():
            return self.contents.spread or learn_spread(self.contents, threads)

    def with_scorer(self, contents: Contents) -> Contents:
        """Return contents that were made from these, perhaps for other users, with their scorer."""
        if contents.scorer or (scorer := self.listable.scorer) is None:
            return contents
        if contents is self.contents:
            return self.listable
        if has_axis(scorer, "users"):
            scorer = scorer.fold_in(contents.history, Threads(1))
        return replace(contents, scorer=scorer)


@dataclass(frozen=True, eq=False, repr=False)
class ModelState:
    """The fields of `Model`.

    `_recent` holds the few users who have had news since `_base` was made, as they now are, and
    `_recent_rows` counts that news. So a small update touches nobody else.
    """

    recipe: Recipe
    _base: Contents
    _deferred: Deferred
    fit_seconds: float = 0.0
    notes: tuple[str, ...] = ()
    _curve: tuple[CurvePoint, ...] = ()
    _recent: Contents | None = field(default=None, kw_only=True)
    _recent_rows: int = field(default=0, kw_only=True)

    @classmethod
    def of(
        cls, recipe: Recipe, contents: Contents, run: Run | None = None, threads: int | None = None
    ) -> Self:
        """Return the model of contents that were just fitted, updated or loaded."""
        facts = (run.clock.seconds(), tuple(run.notes), tuple(run.curve)) if run else (0.0, (), ())
        return cls(recipe, contents, Deferred(recipe, contents, threads), *facts)

    @cached_property
    def contents(self) -> Contents:
        """Return all users, items and fitted numbers. The scorer may not be trained yet."""
        return self._base if self._recent is None else laid_over(self._base, self._recent)

    @cached_property
    def listable(self) -> Contents:
        """Return `contents` with all that lists need."""
        return self._deferred.with_scorer(self.contents)

    @property
    def predicts_ratings(self) -> bool:
        """Tell whether this model predicts ratings, and does not only make lists."""
        return self._base.predictor is not None

    def _require_ratings(self) -> None:
        self._base.require_predictor(f"this {self.recipe.name} model")

    def _view(self, user: Id) -> Self:
        """Return a model that answers for this user as this one does, without joining all users."""
        if self._recent is None:
            return self
        of_base, of_recent = self._views
        return of_base if self._recent.users.index(user) == UNKNOWN else of_recent

    @cached_property
    def _views(self) -> list[Self]:
        return [self._holding(contents) for contents in (self._base, self._recent) if contents]

    def _holding(self, contents: Contents) -> Self:
        """Return this model with other contents that have the same items."""
        return replace(self, _base=contents, _recent=None, _recent_rows=0)

    def _with(self, **changes: Any) -> Self:
        return replace(self._holding(replace(self.contents, **changes)), notes=())
