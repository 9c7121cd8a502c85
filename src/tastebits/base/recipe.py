"""A recipe: frozen settings that fit into a `Model`."""

from __future__ import annotations

import difflib
import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from tastebits.base.epochs import Run
from tastebits.base.protocols import ItemScorer, Learned, RatingPredictor
from tastebits.base.settings import declared_settings, setting, settings_help
from tastebits.base.update import IncrementalUpdate
from tastebits.compute.cluster import Cluster
from tastebits.compute.threads import Threads
from tastebits.data.files import PathLike
from tastebits.data.ratings import Ratings
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError, NotFittedError
from tastebits.machine import usable_memory

if TYPE_CHECKING:
    from tastebits.api.model import Model

MAX_FACTORS = 1024
MAX_EPOCHS = 100_000
_MAX_RATINGS = 2**31 - 1
_OF_MODELS = ("predict", "recommend", "evaluate", "explain", "similar", "save", "test", "score")
_BYTES_PER_RATING = 52  # the ratings as read, sorted by user, and indexed by item


def stop_setting() -> Any:
    """Declare `stop`, for a model that can overfit."""
    text = "End after this epoch, at the rates of a whole run; auto runs them all."
    return setting(None, text, kind=int, low=1, high=MAX_EPOCHS, kw_only=True)


class Shape(NamedTuple):
    """How much data there is."""

    users: int
    items: int
    ratings: int

    @property
    def density(self) -> float:
        """Return the ratings for each user or item."""
        return self.ratings / (self.users + self.items)

    @classmethod
    def of(cls, data: TrainingSet | Ratings) -> Shape:
        if isinstance(data, Ratings):
            return cls(len(data.users), len(data.items), len(data))
        rated = int(np.count_nonzero(data.item_counts))
        return cls(data.totals[0], rated, data.totals[1])


@dataclass(frozen=True)
class Recipe:
    """The settings of a model, which `fit` turns into a `Model`. A recipe never changes.

    To add a model, subclass it as a frozen dataclass: give it a `name`, declare its settings with
    `setting`, and supply `learn`.

    Raises:
        InputError: A setting is out of range, or of the wrong type.
    """

    name: ClassVar[str]
    defers_lists: ClassVar[bool] = True
    """Whether a separate scorer is trained only once lists are wanted, or the model is saved."""
    has_tasks: ClassVar[bool] = False
    """Whether `learn` spreads its own work over `run.client`."""
    by_name: ClassVar[dict[str, type[Recipe]]] = {}

    seed: int = setting(0, "Fixes every random choice.", low=0, high=2**63 - 1, kw_only=True)
    scorer: str | None = setting(
        None, "The model that makes the lists, such as ease/penalty=200; auto is watch, for a "
        "model that ranks no items itself.", kind=object, kw_only=True,
    )  # fmt: skip

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            return
        Recipe.by_name[cls.name] = cls
        # The decorator has not run yet, so the fields are gathered as it will gather them.
        fields = {
            name: entry
            for base in reversed(cls.__mro__)
            for name, entry in vars(base).get("__dataclass_fields__", vars(base)).items()
            if isinstance(entry, Field) and "setting" in entry.metadata
        }
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or cls.name)}\n\n{settings_help(fields)}"

    def __post_init__(self) -> None:
        if isinstance(scorer := vars(self).get("scorer"), Recipe):
            object.__setattr__(self, "scorer", scorer.as_text().replace(":", "/"))
        for name, declared in declared_settings(self).items():
            object.__setattr__(self, name, declared.accept(name, getattr(self, name)))

    if not TYPE_CHECKING:  # which would then take any attribute for granted

        def __getattr__(self, name: str) -> Any:
            if name.startswith(_OF_MODELS):
                raise NotFittedError(
                    f"{type(self).__name__} is a recipe, which stays as it is: fit returns the "
                    f"model. Write model = recipe.fit(ratings), and then model.{name}(...)"
                )
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def learn(self, data: TrainingSet, run: Run) -> Learned:
        """Fit the numbers of a model. Each family supplies this.

        Args:
            data: The ratings and events, by index.
            run: The fit's training loop and notes.

        Returns:
            A `RatingPredictor`, an `ItemScorer`, or a record that is both.
        """
        raise NotImplementedError

    @property
    def needs_ratings(self) -> bool:
        """Tell whether `learn` is declared to return a rating predictor, which needs ratings."""
        return issubclass(self._learned_type(), RatingPredictor)

    @property
    def only_ranks(self) -> bool:
        """Tell whether `learn` is declared to return a scorer that never predicts ratings."""
        learned = self._learned_type()
        kinds = [] if learned is ItemScorer else [learned, *learned.__subclasses__()]
        return issubclass(learned, ItemScorer) and not any(
            issubclass(kind, RatingPredictor) for kind in kinds
        )

    def _learned_type(self) -> type:
        try:
            learned = typing.get_type_hints(self.learn).get("return")
        except NameError:
            return Learned
        return learned if isinstance(learned, type) else Learned

    def scorer_recipe(self, learned: Learned) -> Recipe | None:
        """Return the recipe that makes the lists beside `learned`; None if that makes them."""
        makes_lists = self.scorer is None and isinstance(learned, ItemScorer)
        return None if makes_lists else self.declared_scorer()

    def declared_scorer(self) -> Recipe:
        """Return the recipe that the setting `scorer` names, with this one's seed."""
        recipe = parse_recipe((self.scorer or "watch").replace("/", ":"))
        if recipe.needs_ratings:
            raise InputError(f"{recipe.name} ranks no items, so it cannot be the scorer")
        return replace(recipe, seed=recipe.seed or self.seed)

    def update(self, update: IncrementalUpdate, run: Run) -> Learned:
        """Return what is learned after an `update`, in this `run`; by default, a fresh fit."""
        return update.learned if update.is_idle else self.learn(update.data, run)

    def update_users(self, update: IncrementalUpdate) -> Learned | None:
        """Return a record with new rows for the few users of `update`; its items are not used.

        By default they are folded in. None means that only a whole update will do.
        """
        return update.learned.fold_in(update.data.history, Threads(1))

    def can_shard(self) -> bool:
        """Tell whether `learn` takes every sum over users through `data.across`."""
        return False

    def working_bytes(self, shape: Shape) -> float:
        """Estimate the memory that `learn` takes on top of ratings of this `shape`."""
        return 8.0 * shape.ratings

    def settings(self) -> dict[str, Any]:
        """Return every setting, ready for JSON."""
        return {name: getattr(self, name) for name in declared_settings(self)}

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """Return this recipe with some settings changed. Values may be text, as typed."""
        known = list(declared_settings(self))
        changes = {name.strip().replace("-", "_"): value for name, value in settings.items()}
        for name in changes.keys() - set(known):
            raise InputError(f"{self.name} has no setting {name!r}; {suggestion(name, known)}")
        return replace(self, **changes)

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        declared = declared_settings(self)
        return {name: x for name, x in self.settings().items() if x != declared[name].default}

    def label(self) -> str:
        """Return the model's name, with its changed settings, for people."""
        changed = ", ".join(f"{name}={value}" for name, value in self.changed_settings().items())
        return f"{self.name}({changed})" if changed else self.name

    def as_text(self) -> str:
        """Return the text from which `parse_recipe` makes this recipe, unless it is a blend."""
        return self.name + "".join(f":{name}={x}" for name, x in self.changed_settings().items())

    def fit(
        self,
        ratings: Any,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        like: Model | None = None,
        fresh: bool = False,
        validation: Ratings | None = None,
        monitor: Ratings | None = None,
        metric: str | Callable[..., Any] | None = None,
        checkpoint: PathLike | None = None,
        cluster: Cluster = None,
    ) -> Model:
        """Fit a model, and return it. The recipe stays as it is.

        Args:
            ratings: `Ratings`, or anything that `read_ratings` takes.
            threads: How many to use; by default, one for each core. The model is the same.
            progress: Whether to show bars; by default, only on a terminal.
            like: An earlier model. Its erasures stay erased, and its bits or interests keep their
                numbers, their names and what users set by hand.
            fresh: Take only the erasures and the item table of `like`, and drop its bits.
            validation: Ratings that stop an overfitting model early, at its best epoch.
            monitor: Ratings that are scored for the training curve, and change nothing.
            metric: What scores those: a name such as "ndcg@20", or a function as for
                `Model.evaluate`. By default RMSE, or NDCG where no rating is predicted.
            checkpoint: A file for the fit's state. If it exists, the fit resumes from it.
            cluster: A Dask client or a scheduler's address. Given Parquet files, a model that can
                be is sharded by user, and keeps no history. A blend's members run as tasks; any
                other fit is one task.

        Returns:
            The fitted model.

        Raises:
            InputError: The ratings cannot be read, do not suit this model, or need too much memory.

        Examples:
            >>> import tastebits as tb
            >>> tb.Baseline().fit([("ann", "Heat", 5), ("ann", "Up", 3), ("bob", "Up", 4)])
            <Model baseline: 2 users, 2 items>
        """
        from tastebits.api.fitting import Fit

        fit = Fit(self, Run(progress), threads, like, fresh)
        if cluster is not None:
            if any(given is not None for given in (validation, monitor, metric, checkpoint)):
                raise InputError(
                    "validation, monitor, metric and checkpoint do not go with a cluster"
                )
            return fit.on_cluster(ratings, cluster)
        data = fit.prepare(ratings := fit.read(ratings))
        del ratings  # which frees them, unless the caller keeps them
        return fit.learn(data, validation, monitor, checkpoint, metric)

    def refuse_click_data(self) -> None:
        """Refuse data in which no ratings differ, unless this recipe can do without ratings."""
        if self.needs_ratings:
            raise InputError(
                f"this is click data, with no ratings that differ for {self.name} to predict; "
                "the models for it are `model=interests` and `model=watch`"
            )

    def check_memory(self, shape: Shape) -> None:
        """Refuse a fit of this `shape` if the machine cannot hold it."""
        if not 0 < shape.ratings <= _MAX_RATINGS:
            raise InputError(
                f"one machine takes 1 to {_MAX_RATINGS:,} ratings, not {shape.ratings:,}"
            )
        needed = _BYTES_PER_RATING * shape.ratings + self.working_bytes(shape)
        if needed > (usable := usable_memory()):
            raise InputError(
                f"fitting {self.name} needs about {needed / 1e9:,.1f} GB of memory, and there are "
                f"{usable / 1e9:,.1f} GB; {self._way_to_shrink(shape)}"
            )

    def _way_to_shrink(self, shape: Shape) -> str:
        """Name the setting whose lowest value saves most memory."""
        needs = {"": self.working_bytes(shape) * 0.9}
        for name, declared in declared_settings(self).items():
            if declared.low is not None:
                needs[name] = self.with_settings({name: declared.low}).working_bytes(shape)
        best = min(needs, key=needs.__getitem__)
        return f"lower the setting {best}, or fit fewer ratings" if best else "fit fewer ratings"


def parse_recipe(given: Recipe | str) -> Recipe:
    """Return a recipe, which may be given as text: a name, or such as "mf:factors=32:epochs=9"."""
    if isinstance(given, Recipe):
        return given
    if not isinstance(given, str):
        raise InputError(f"a model is given by a recipe, such as Bits(), or by name, not {given!r}")
    name, *assignments = given.split(":")
    family = Recipe.by_name.get(name.strip().lower().replace("_", "-"))
    if family is None:
        raise InputError(f"there is no model {name!r}; {suggestion(name, list(Recipe.by_name))}")
    settings: dict[str, str] = {}
    for key, _, value in (text.partition("=") for text in assignments):
        if settings.setdefault(key, value) != value:
            raise InputError(f"{key} is given twice, as {settings[key]} and as {value}")
    return family().with_settings(settings)


def suggestion(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name.lower(), known, 1)
    return f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
