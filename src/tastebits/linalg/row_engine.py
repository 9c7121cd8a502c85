"""The row engine: one small least-squares problem for each user, or for each item.

It builds every row's normal equations and finishes them with a ridge solve, a Gaussian draw or a
bit search. Folding in a newcomer is the same call on one row.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.compute.threads import Threads, spans
from tastebits.linalg.dense import by_blocks
from tastebits.linalg.rows import Rows

_HOTTEST = 0.3  # as a share of the cost of one wrong bit
_CHUNK_RATINGS = 1 << 16
_BLOCK_BYTES = 1 << 19  # systems are finished while they are still in the second-level cache
_SHARED_BLOCKS = 128

Finish = Callable[[slice, Floats], None]


@dataclass(frozen=True)
class RowProblems:
    """For each row r, the x that minimises

        data_weight[r] * sum of column_weight[c] * (target - offset[c] - design[c] . x)^2
        + prior_weight[r] * x'(prior)x - 2 * prior_linear[r] . x

    where the sum runs over the row's ratings, and c is a rating's column.
    """

    rows: Rows
    targets: Floats
    design: Floats
    prior: Floats
    offset: Floats | float = 0.0
    column_weight: Floats | float = 1.0
    data_weight: Floats | float = 1.0
    prior_weight: Floats | float = 1.0
    prior_linear: Floats | None = None

    @property
    def size(self) -> int:
        return self.design.shape[1]

    def solve(self, threads: Threads) -> Floats:
        """Return each row's minimiser."""
        solutions = np.zeros((len(self.rows), self.size), np.float32)
        self._finish_each(lambda block, systems: _solve(systems, solutions[block]), threads)
        return solutions

    def redraw(
        self, current: Floats, overshoot: float, key: tuple[int, ...], threads: Threads
    ) -> Floats:
        """Replace `current` by draws from each row's Gaussian posterior, and return the means.

        `key` fixes the draws. With an `overshoot` above 0, they correlate that much negatively
        with the rows they replace, and still leave the posterior unchanged.
        """
        means = np.zeros_like(current)
        fresh_share = (1 - overshoot**2) ** 0.5

        def finish(block: slice, systems: Floats) -> None:
            generator = np.random.Generator(np.random.SFC64([*key, block.start]))
            draws = generator.standard_normal(means[block].shape, np.float32)
            draws *= fresh_share
            _solve(systems, means[block], draws)
            current[block] = draws - overshoot * (current[block] - means[block])

        self._finish_each(finish, threads)
        return means

    def search_bits(self, start: Floats, effort: int, threads: Threads) -> Floats:
        """Return better rows than `start`, where all terms but the last are 0 or 1.

        Few bits are searched in full; more are annealed `effort` times over.
        """
        vectors = np.array(start, np.float32, order="C")
        bits, width = self.size - 1, kernels.lanes.WIDTH
        plans = _search_plans(bits, effort)

        def finish(block: slice, systems: Floats) -> None:
            gram = kernels.lanes.aligned_zeros((bits, bits, width))
            work = kernels.lanes.aligned_zeros((3, bits, width))
            for moves, tolerances in plans:
                kernels.bit_search.search(systems, moves, tolerances, vectors[block], gram, work)

        self._finish_each(finish, threads)
        return vectors

    def _compacted(self) -> RowProblems:
        rows, design = self.rows.compacted(self.design)
        if rows is self.rows:
            return self
        offset, weight = (
            values[self.rows.indices] if isinstance(values, np.ndarray) else values
            for values in (self.offset, self.column_weight)
        )
        return replace(self, rows=rows, design=design, offset=offset, column_weight=weight)

    def _finish_each(self, finish: Finish, threads: Threads) -> None:
        """Build the systems of a block of rows at a time, and hand them to `finish`."""
        builder = _Builder(self._compacted(), threads)
        if threads.shards > 1:
            return _finish_shared(builder, finish, threads)

        def work(chunk: slice) -> None:
            scratch = builder.scratch()
            memory = builder.empty_systems(min(builder.block_rows, chunk.stop - chunk.start))
            for block in builder.blocks(chunk):
                finish(block, builder.build(block, scratch, memory))

        ratings_per_chunk = max(_CHUNK_RATINGS, len(self.rows.indices) >> 9)
        threads.map(work, self.rows.chunks(ratings_per_chunk, row_cost=self.size))
        return None


class _Builder:
    """Holds some `RowProblems` in the padded form that the Gram kernel takes."""

    def __init__(self, problems: RowProblems, threads: Threads) -> None:
        has_prior = threads.rank == 0  # the shards' systems are added up, and it must count once
        lanes, size, count = kernels.lanes, problems.size, len(problems.rows)
        self.problems = problems
        self._layout, self._entries = kernels.gram.layout(size)
        self.block_rows = max(_BLOCK_BYTES // (4 * self._entries * 16), 1) * 16
        scales = np.sqrt(_each(problems.column_weight, len(problems.design)))
        self._scalings = np.stack([scales, problems.offset * scales], 1, dtype=np.float32)
        self._design = design = lanes.aligned_zeros((len(scales), lanes.padded(size)))

        def fill(at: slice) -> None:
            np.multiply(
                problems.design[at], scales[at, None], design[at, :size], casting="same_kind"
            )

        by_blocks(len(design), fill, threads)
        self._prior = np.zeros(self._entries, np.float32)
        self._prior[: size * (size + 1) // 2] = problems.prior[np.tri(size, dtype=bool)]
        self._data_weights = _each(problems.data_weight, count)
        self._prior_weights = _each(problems.prior_weight if has_prior else 0.0, count)
        if has_prior and problems.prior_linear is not None:
            self._linear = np.ascontiguousarray(problems.prior_linear, np.float32)
        else:
            self._linear = np.zeros((count, size), np.float32)

    def blocks(self, rows: slice) -> list[slice]:
        firsts = range(rows.start, rows.stop, self.block_rows)
        return [slice(first, min(first + self.block_rows, rows.stop)) for first in firsts]

    def scratch(self) -> list[Floats]:
        lanes, panel = kernels.lanes, kernels.gram.PANEL
        shapes = (panel,), (lanes.WIDTH, len(self._layout)), (lanes.WIDTH, lanes.WIDTH)
        return [lanes.aligned_zeros(shape) for shape in shapes]

    def empty_systems(self, rows: int) -> Floats:
        lanes = kernels.lanes
        return lanes.aligned_zeros((-(-rows // lanes.WIDTH), self._entries, lanes.WIDTH))

    def build(self, block: slice, scratch: list[Floats], memory: Floats) -> Floats:
        """Return the systems of a block of rows, which are written to the start of `memory`."""
        rows = self.problems.rows
        systems = memory[: -(-(block.stop - block.start) // kernels.lanes.WIDTH)]
        kernels.gram.build_systems(
            rows.indptr_of(block), rows.indices, self.problems.targets, self._design,
            self._scalings, self._data_weights[block], self._prior, self._prior_weights[block],
            self._linear[block], self._layout, *scratch, systems,
        )  # fmt: skip
        return systems


def _finish_shared(builder: _Builder, finish: Finish, threads: Threads) -> None:
    """Finish rows whose ratings lie in many shards: add up their systems, a batch at a time."""
    blocks = builder.blocks(slice(0, len(builder.problems.rows)))
    width = kernels.lanes.WIDTH

    def finish_batch(batch: list[slice]) -> None:
        def part(block: slice) -> slice:
            return slice(
                (block.start - batch[0].start) // width, -(-(block.stop - batch[0].start) // width)
            )

        systems = builder.empty_systems(batch[-1].stop - batch[0].start)
        threads.map(
            lambda block: builder.build(block, builder.scratch(), systems[part(block)]), batch
        )
        systems = threads.total(systems)
        threads.map(lambda block: finish(block, systems[part(block)]), batch)

    for batch in spans(len(blocks), _SHARED_BLOCKS):
        finish_batch(blocks[batch])


@cache
def _search_plans(bits: int, effort: int) -> list[tuple[Ints, Floats]]:
    """Return moves for `kernels.bit_search.search`. All users share them, so no seed is needed."""
    temperatures = np.tile([0.0, *np.linspace(_HOTTEST, 0, 7), 0.0, 0.0], effort)
    if 2**bits <= 2 * bits * len(temperatures):
        steps = np.arange(1, 2**bits)
        return [(np.log2(steps & -steps).astype(np.int32), np.full(len(steps), np.inf, np.float32))]
    noise = np.random.default_rng(effort).logistic(size=(len(temperatures), bits))
    moves = np.tile(np.arange(bits, dtype=np.int32), len(temperatures))
    # The best bits may have been met in passing, so a last descent starts from them.
    descent = moves[: 5 * bits], np.zeros(5 * bits, np.float32)
    return [(moves, (temperatures[:, None] * noise).astype(np.float32).ravel()), descent]


def _solve(systems: Floats, *vectors: Floats) -> None:
    size = vectors[0].shape[1]
    kernels.cholesky.factorise(systems, size)
    work = np.zeros((size, kernels.lanes.WIDTH), np.float32)
    for shifts in vectors:
        kernels.cholesky.back_substitute(systems, shifts, work)


def _each(weight: Floats | float, count: int) -> Floats:
    return np.full(count, weight, np.float32)


def with_ones(matrix: Floats) -> Floats:
    """Append the column that a bias multiplies."""
    extended = np.ones((len(matrix), matrix.shape[1] + 1), np.float32)
    extended[:, :-1] = matrix
    return extended
