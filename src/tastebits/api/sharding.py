"""Fitting, and making lists, where each worker holds the ratings of some users and no more."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tastebits import kernels
from tastebits.api import refitting
from tastebits.arrays import Ints
from tastebits.base.contents import Contents
from tastebits.base.epochs import Run
from tastebits.base.recipe import Recipe, Shape
from tastebits.compute.cluster import Tasks
from tastebits.compute.shards import ShardThreads, run_in_step
from tastebits.compute.threads import Threads
from tastebits.data.attributes import Attributes
from tastebits.data.files import PathLike, expanded
from tastebits.data.ids import UNKNOWN, Ids
from tastebits.data.parts import Parts, survey
from tastebits.data.ratings import Ratings
from tastebits.data.table import Table
from tastebits.data.writing import write_tables
from tastebits.dataset.history import History
from tastebits.dataset.scale import Scale
from tastebits.dataset.training_set import TrainingSet, table_for
from tastebits.errors import InputError
from tastebits.latent.intervals import has_intervals, learn_spread
from tastebits.ranking.filters import Filters
from tastebits.ranking.ranker import Ranker
from tastebits.storage.reindex import join_users

_RATINGS_PER_LIST_TASK = 20_000_000


@dataclass(frozen=True)
class Partition:
    """Which users each shard takes: a run of the sorted ids, with about equal ratings."""

    parts: Parts
    users: Ids
    items: Ids
    ends: tuple[float, float]
    cuts: list[int]
    paths: list[list[str]]

    @classmethod
    def plan(
        cls, client: Any, parts: Parts, shards: int, most_ratings: float = np.inf
    ) -> Partition:
        found = zip(parts.paths, Tasks(client, parts).map(survey, parts.paths), strict=True)
        filled = {path: part for path, part in found if part is not None}
        if not filled:
            raise InputError("none of these parts holds a rating")
        parts, surveys = replace(parts, paths=tuple(filled)), list(filled.values())
        if len({part.has_times for part in surveys}) > 1:
            raise InputError("some of these parts have times, and others have none")
        users = reduce(Ids.union, (part.users for part in surveys))
        places = [users.locate(part.users) for part in surveys]
        counts = np.zeros(len(users), np.int64)
        for part, own in zip(surveys, places, strict=True):
            counts[own] += part.counts
        shards = max(shards, int(counts.sum() // most_ratings) + 1)
        starts = np.searchsorted(np.cumsum(counts), np.arange(shards) * counts.sum() / shards)
        cuts = [*np.unique(starts).tolist(), len(users)]
        paths = [
            [
                path
                for path, own in zip(parts.paths, places, strict=True)
                if ((own >= low) & (own < high)).any()
            ]
            for low, high in pairwise(cuts)
        ]
        ends = min(part.low for part in surveys), max(part.high for part in surveys)
        items = reduce(Ids.union, (part.items for part in surveys))
        return cls(parts, users, items, parts.options.get("scale") or ends, cuts, paths)

    def read(self, shard: int) -> tuple[Ids, Ratings]:
        """Return a shard's users, in the model's order, and their ratings."""
        users = Ids(self.users.values[self.cuts[shard] : self.cuts[shard + 1]])
        return users, self.parts.read_users(self.paths[shard], users)


@dataclass(frozen=True)
class ShardedFit:
    """What each shard does: `learn` turns its ratings into contents, `like` an earlier model."""

    recipe: Recipe
    like: Contents | None
    learn: Callable[[TrainingSet, Run], Contents]


def fit_sharded(
    fit: ShardedFit, parts: Parts, client: Any, threads: int | None, run: Run
) -> Contents:
    """Return a model that has every user's parameters, and nobody's history."""
    partition = Partition.plan(client, parts, len(client.nthreads()))
    if partition.ends[0] == partition.ends[1]:
        fit.recipe.refuse_click_data()
    program = partial(_fit_shard, fit, partition)
    results = run_in_step(client, program, len(partition.paths), threads, run.notes.append)
    shards, runs = zip(*results, strict=True)
    run.curve.extend(runs[0].curve)
    run.notes.append(
        f"Fitted in {len(shards)} shards on {shards[0].catalogue.counts.sum():,} ratings from "
        f"{len(partition.parts.paths):,} parts; of a repeated pair, the latest counts. "
        "The model keeps no history."
    )
    run.notes.extend(runs[0].notes)
    users = Ids.listed(np.concatenate([shard.users.as_text() for shard in shards]))
    return replace(
        shards[0],
        user_values=users.values,
        learned=join_users([shard.learned for shard in shards]),
        scorer=join_users([shard.scorer for shard in shards]),
        history=shards[0].history.of_users(np.full(len(users), UNKNOWN)),
        keeps_history=False,
    )


def _fit_shard(fit: ShardedFit, partition: Partition, across: ShardThreads) -> tuple[Contents, Run]:
    """Run the recipe's own learner on one shard. Return its users' part, without their ratings."""
    if len(set(across.gather(kernels.lanes.WIDTH))) > 1:
        raise InputError("some workers have AVX-512 and others do not; shard over one kind")
    (users, ratings), table, run = partition.read(across.rank), partition.parts.item_table, Run()
    if fit.like is not None:
        ratings, editors = (
            refitting.without_erased(ratings, fit.like, []),
            refitting.editors(fit.like),
        )
        is_here = users.locate(editors) != UNKNOWN
        is_here |= (partition.users.locate(editors) == UNKNOWN) & (across.rank == 0)
        users = ratings.users.appended(editors.picked(np.flatnonzero(is_here)))
        table = refitting.item_table(fit.like, table)
    items = partition.items if table is None else partition.items.union(table.ids)
    scale = Scale.of(ratings.rated().values, partition.ends, across)
    item_table = table_for(items, table)
    with Threads(across.count) as threads:
        history = History.of(ratings, users, items, scale, threads)
        event_options = ratings.event_options
        del ratings
        data = TrainingSet(history, scale, Attributes(users, {}), item_table, threads, across)
        fit.recipe.check_memory(Shape(data.user_count, data.item_count, history.size))
        contents = fit.learn(data, run)
        if event_options:
            contents = replace(contents, reading=json.dumps(event_options))
        if across.rank == 0 and has_intervals(contents):  # any shard is a sample
            contents = replace(contents, spread=learn_spread(contents, threads))
    nothing = history.of_users(np.full(len(users), UNKNOWN))
    return replace(contents, history=replace(nothing, events=None)), run


def write_lists(
    contents: Contents,
    parts: Parts,
    folder: PathLike,
    client: Any,
    options: tuple[int, str, Filters],
    reasons: bool,
    threads: int | None,
) -> list[str]:
    """Have the workers write lists for the users in `parts`, a Parquet file for each shard."""
    Ranker(contents, *options)  # refuses wrong options before any work
    target = expanded(folder).absolute()
    if target.suffix.lower() in (".csv", ".tsv", ".gz"):
        raise InputError(f"these lists are a folder of Parquet files, which {folder} does not name")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{folder} is in use; name a new or an empty folder for the lists")
    width = 1 if client is None else len(client.nthreads())
    partition = Partition.plan(client, parts, width, _RATINGS_PER_LIST_TASK)
    if (contents.catalogue.ids.locate(partition.items) == UNKNOWN).all():
        raise InputError("no item in these ratings is one of the model's")
    paths = [str(target / f"lists-{shard:05}.parquet") for shard in range(len(partition.paths))]
    nobody = contents.history.of_users(np.full(len(contents.users), UNKNOWN))
    shared = replace(contents, history=nobody), partition, (options, reasons, threads)
    return list(Tasks(client, shared).map(_write_shard, list(enumerate(paths))))


def _write_shard(shared: tuple[Contents, Partition, Any], task: tuple[int, str]) -> str:
    (contents, partition, (options, reasons, thread_count)), (shard, path) = shared, task
    users, ratings = partition.read(shard)
    items, places = contents.catalogue.ids, contents.users.locate(users)
    ratings = ratings.take(items.locate(ratings.items)[ratings.item_index] != UNKNOWN)
    if contents.predictor:
        contents.scale.check(ratings.rated().values)
    Path(path).parent.mkdir(parents=True, exist_ok=True)

    def tables(history: History, chosen: Ints, are_new: bool) -> Iterator[Table]:
        ids, own = users.values[chosen], history.of_users(chosen)
        served = (
            contents.for_newcomers(ids, own, threads)
            if are_new
            else replace(contents.of_users(places[chosen], ids), history=own)
        )
        return Ranker(served, *options).tables_for_all(reasons, threads, False)

    with Threads(thread_count) as threads:
        history = History.of(ratings, users, items, contents.scale, threads)
        groups = [
            (np.flatnonzero((places == UNKNOWN) == are_new), are_new) for are_new in (False, True)
        ]
        write_tables(
            chain(*(tables(history, *group) for group in groups if len(group[0]))),
            path,
            private=reasons,
        )
    return path
