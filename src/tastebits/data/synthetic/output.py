"""Generated ratings in memory, as a table on disk, or in the Netflix Prize's files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from tastebits.arrays import Array, Ints
from tastebits.data.files import PathLike, check_writable, expanded, replacing
from tastebits.data.ids import Ids
from tastebits.data.ratings import Ratings
from tastebits.data.synthetic.stream import Block, Stream
from tastebits.data.synthetic.world import World
from tastebits.data.table import Table
from tastebits.data.timeline import DAY
from tastebits.data.writing import write_blocks, write_tables
from tastebits.errors import InputError

Progress = Callable[[int, int], object]

_NETFLIX_FILES = 4


def in_memory(world: World) -> Ratings:
    size = world.settings
    users, items = np.empty((2, size.ratings), np.int32)
    values, times = np.empty(size.ratings, np.float32), np.empty(size.ratings, np.int64)
    rows = slice(0, 0)
    for block in Stream(world):
        rows = slice(rows.stop, rows.stop + len(block.users))
        users[rows], items[rows] = block.users, block.items
        values[rows], times[rows] = block.values, block.times
    return Ratings(
        users=Ids(np.arange(1, size.users + 1)),
        items=Ids(np.arange(1, size.items + 1)),
        user_index=users,
        item_index=items,
        values=values,
        times=times,
        is_plain=True,
        item_table=world.item_table(),
    )


def write(world: World, path: PathLike, layout: str, progress: Progress | None) -> list[str]:
    if layout not in ("table", "netflix"):
        raise InputError(f"the layout must be table or netflix, not {layout!r}")
    stream = Stream(world)

    def blocks() -> Iterator[Block]:
        done = 0
        for block in stream:
            yield block
            done += len(block.users)
            if progress:
                progress(done, world.settings.ratings)

    if layout == "netflix":
        return _write_netflix(stream, blocks(), expanded(path))
    write_tables((_table(world, block, {"time": block.times}) for block in blocks()), path)
    if path == "-":
        return []
    folder, name = os.path.split(path)
    parts = re.fullmatch(r"(.+?)(\.(csv|tsv|parquet)(\.gz)?)?", name, re.IGNORECASE | re.DOTALL)
    beside = Path(folder, f"{parts[1]}.items{parts[2] or '.csv'}" if parts else "items.csv")
    items = world.item_table()
    Table({"item": items.ids.values, **items.columns, "year": world.years.astype(int)}).save(beside)
    return [os.fspath(path), str(beside)]


def _table(world: World, block: Block, when: dict[str, Array]) -> Table:
    values = block.values.astype(np.int8) if world.settings.stars else block.values
    return Table({"user": block.users + 1, "item": block.items + 1, "rating": values, **when})


def _dates(times: Ints) -> Array:
    return (times // DAY).astype("datetime64[D]")


def _write_netflix(stream: Stream, blocks: Iterator[Block], folder: Path) -> list[str]:
    world = stream.world
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    check_writable(folder / "probe.txt")
    probe, qualifying = [], []

    def training() -> Iterator[Table]:
        for block in blocks:
            probe.append(Table({"item": block.items + 1, "user": block.users + 1})[block.probe])
            users, items, times = stream.unrated(block)
            qualifying.append(Table({"item": items + 1, "user": users + 1, "date": _dates(times)}))
            yield _table(world, block, {"date": _dates(block.times)})

    # All four files are written, even if empty, so that none is left over from an earlier run.
    paths = [folder / f"combined_data_{number + 1}.txt" for number in range(_NETFLIX_FILES)]
    tables = training()
    for path, share in zip(paths, np.array_split(range(len(stream)), len(paths)), strict=True):
        write_blocks(islice(tables, None if path == paths[-1] else len(share)), path)
    paths += [folder / name for name in ("probe.txt", "qualifying.txt", "movie_titles.csv")]
    write_blocks(probe, paths[-3])
    write_blocks(qualifying, paths[-2])
    titles = zip(world.item_table().columns["title"], world.years, strict=True)
    lines = (
        f"{item},{year:.0f},{title.rpartition(' (')[0]}\n"
        for item, (title, year) in enumerate(titles, 1)
    )
    with replacing(paths[-1]) as draft:
        draft.write_bytes("".join(lines).encode("latin-1"))
    return list(map(str, paths))
