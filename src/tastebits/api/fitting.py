"""What happens around a recipe's `learn`, on this machine or on a cluster."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tastebits.api import refitting
from tastebits.api.model import Model
from tastebits.api.sharding import ShardedFit, fit_sharded
from tastebits.api.state import train_scorer
from tastebits.api.updating import as_events
from tastebits.api.validating import watched
from tastebits.base.checkpoint import Checkpoint
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.protocols import ItemScorer, RatingPredictor, with_edits
from tastebits.base.recipe import Recipe, Shape
from tastebits.compute.cluster import Cluster, Tasks, connected
from tastebits.compute.progress import announcing_compilation
from tastebits.compute.threads import Threads
from tastebits.data import readers
from tastebits.data.files import PathLike
from tastebits.data.parts import Parts, find_parts, parquet_parts
from tastebits.data.ratings import Ratings
from tastebits.dataset.training_set import TrainingSet
from tastebits.errors import InputError

_UNSHARDED = "The ratings were read here, since {} cannot be fitted in shards."


@dataclass
class Fit:
    """One call of `Recipe.fit`, step by step."""

    recipe: Recipe
    run: Run
    threads: int | None
    like: Model | None
    is_fresh: bool = False
    _reading: str = "{}"

    def __post_init__(self) -> None:
        self.recipe.declared_scorer()  # refuses a wrong one before any work
        if self.like is None:
            return
        if not isinstance(self.like, Model):
            raise InputError(f"like takes a fitted model, not {self.like!r}")
        if self.like.contents.has_edits and not (self._follows or self.is_fresh):
            raise InputError(
                f"the earlier model is {self.like.recipe.name}, and what was set or named by hand "
                f"in it cannot be carried over to {self.recipe.name}; add `fresh=True` to drop "
                "that, and keep the erasures"
            )

    @property
    def _follows(self) -> bool:
        is_kin = self.like is not None and self.like.recipe.name == self.recipe.name
        return is_kin and not self.is_fresh

    @property
    def _old(self) -> Contents | None:
        return None if self.like is None else self.like.contents

    def read(self, source: Any) -> Ratings:
        """Return the rows that may be fitted."""
        with self.run.clock.pause():
            if isinstance(source, Parts):
                paths, table = list(source.paths), source.item_table
                return readers.read_ratings(paths, items=table, **source.options)
            ratings = readers.read_ratings(source)
            if ratings.held_out is not None:
                self.run.notes.append(
                    "The probe was left out of the fit; `keep_probe=True` takes it in."
                )
            return ratings.without_probe()

    def prepare(self, ratings: Ratings) -> TrainingSet:
        """Check the ratings and sort them. After this, the fit has no use for them."""
        if self.like is not None:
            ratings = refitting.without_erased(ratings, self.like.contents, self.run.notes)
            ratings = refitting.with_all_of(ratings, self.like.contents, self._follows)
        self.recipe.check_memory(Shape.of(ratings))
        values = ratings.rated().values
        if len(values) != 1 and (not len(values) or values.min() == values.max()):
            self.recipe.refuse_click_data()
            ratings = replace(as_events(ratings), scale=None)
        self._reading = json.dumps(ratings.event_options)
        with announcing_compilation(self.run.progress):
            return TrainingSet.of(ratings, Threads(self.threads))

    def learn(
        self,
        data: TrainingSet,
        validation: Any = None,
        monitor: Any = None,
        checkpoint: PathLike | None = None,
        metric: Any = None,
    ) -> Model:
        if validation is not None and (monitor is not None or checkpoint is not None):
            raise InputError("validation goes with neither monitor nor checkpoint")
        run = self.run
        with data.threads, announcing_compilation(run.progress):
            with run.clock.pause():
                validation, monitor = map(self._read_held_out, (validation, monitor))
                held_out = watched(self.recipe, data, run, validation, monitor, metric)
                run = replace(run, held_out=held_out)
            if checkpoint is not None:
                run = replace(run, checkpoint=Checkpoint(checkpoint, self._fingerprint(data)))
                if run.checkpoint and run.checkpoint.path.exists():
                    run.notes.append(f"The fit resumed from {checkpoint}.")
            contents = self.contents(data, run, with_scorer=not self.recipe.defers_lists)
        if run.checkpoint:
            run.checkpoint.finish()
        if self.like is not None:
            run.notes.extend(refitting.dropped_in_words(self.like.contents, data))
        return Model.of(self.recipe, contents, run, self.threads)

    def contents(self, data: TrainingSet, run: Run, with_scorer: bool) -> Contents:
        """Learn from all the ratings, or from one shard of them."""
        old = self._old
        if old and self._follows:
            ids = data.user_table.ids, data.item_table.ids
            run = replace(run, like=refitting.learned_before(old, *ids))
        learned = self.recipe.learn(data, run)
        if not isinstance(learned, RatingPredictor | ItemScorer):
            raise InputError(f"{self.recipe.name} must learn a RatingPredictor or an ItemScorer")
        if run.like:
            learned = with_edits(learned, run.like, np.arange(data.user_count))
        contents = replace(Contents.of(data, learned), reading=self._reading)
        if with_scorer:
            contents = replace(contents, scorer=train_scorer(self.recipe, data, learned, run))
        if not old:
            return contents
        reading = old.reading if self._reading == "{}" else self._reading
        return replace(contents, erasures=old.erasures, reading=reading)

    def on_cluster(self, source: Any, cluster: Cluster) -> Model:
        is_in_parts = isinstance(source, Parts) or find_parts(source)
        with connected(cluster) as client:
            if self.recipe.can_shard() and is_in_parts:
                contents = fit_sharded(
                    ShardedFit(
                        self.recipe,
                        self._old,
                        partial(self.contents, with_scorer=True),
                    ),
                    parquet_parts(source),
                    client,
                    self.threads,
                    self.run,
                )
                return Model.of(self.recipe, contents, self.run)
            if is_in_parts:
                self.run.notes.append(_UNSHARDED.format(self.recipe.label()))
            ratings = self.read(source)
            if self.recipe.has_tasks:
                self.run = replace(self.run, client=client)
                return self.learn(self.prepare(ratings))
            job = self.recipe, self.threads, self.like, self.is_fresh
            model = next(Tasks(client, ratings).map(_fit_task, [job]))
            return replace(model, notes=(*self.run.notes, *model.notes))

    def _read_held_out(self, source: Any) -> Ratings | None:
        """Read rows to score, with their events weighed as those of the training rows are."""
        return None if source is None else readers.read_ratings(source, **json.loads(self._reading))

    def _fingerprint(self, data: TrainingSet) -> str:
        checksum, like = 0, self.like.contents.learned.arrays() if self.like else []
        for values in (*data.history.arrays(), *like, *data.item_table.vectors.values()):
            plain = repr(values.tolist()).encode() if values.dtype == object else values.tobytes()
            checksum = zlib.crc32(plain, checksum)
        for table in (data.user_table, data.item_table):
            for column in table.columns.values():
                checksum = zlib.crc32(repr(column.tolist()).encode(), checksum)
        return f"{self.recipe!r} {data.item_count} {checksum}"


def _fit_task(ratings: Ratings, task: tuple[Recipe, int | None, Model | None, bool]) -> Model:
    recipe, threads, like, fresh = task
    return recipe.fit(ratings, threads=threads, progress=False, like=like, fresh=fresh)
