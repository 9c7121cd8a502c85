"""Ratings grouped into rows: by user, or by item."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tastebits import kernels
from tastebits.arrays import Array, Floats, Ints
from tastebits.compute.threads import Threads, spans

USERS, ITEMS = 0, 1
"""Where each side stands in a list that has both."""

_CHUNK_RATINGS = 1 << 16
_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Rows:
    """A CSR pattern: row r rated `indices[indptr[r]:indptr[r + 1]]`, in rising order."""

    indptr: Ints
    indices: Ints

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def counts(self) -> Ints:
        return self.indptr[1:] - self.indptr[:-1]

    def row_indices(self) -> Ints:
        """Return the row of each rating."""
        return np.arange(len(self), dtype=np.int32).repeat(self.counts)

    def positions(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the `indptr` of these rows alone (-1 is empty), and where their entries stand."""
        return positions_in(self.indptr, rows)

    def pick(self, rows: Ints) -> tuple[Rows, Ints]:
        """Return these rows alone, and where their entries stand among all."""
        indptr, entries = self.positions(rows)
        return Rows(indptr, self.indices[entries]), entries

    def chunks(self, ratings: int = _CHUNK_RATINGS, row_cost: int = 1) -> list[slice]:
        """Cut the rows into runs of about equal work, where a row costs `row_cost` ratings."""
        work = self.indptr + row_cost * np.arange(len(self) + 1)
        cuts = np.searchsorted(work, [span.start for span in spans(int(work[-1]), ratings)])
        return [slice(*ends) for ends in pairwise(np.unique([*cuts, len(self)]).tolist())]

    def indptr_of(self, chunk: slice) -> Ints:
        return self.indptr[chunk.start : chunk.stop + 1]

    def compacted(self, dense: Array) -> tuple[Rows, Array]:
        """If these rows read few rows of `dense`, return them over a copy of just those.

        Serving one user then costs nothing for each item that they have not rated.
        """
        if not 0 < 2 * len(self.indices) < len(dense):
            return self, dense
        return Rows(self.indptr, np.arange(len(self.indices), dtype=np.int32)), dense[self.indices]

    def products(self, left: Floats, right: Floats, threads: Threads, out: Floats) -> Floats:
        """Fill `out` with left[row] . right[column] for each rating."""
        rows, right = self.compacted(right)
        left, right = pad(left), pad(right)
        threads.map(
            lambda chunk: kernels.sparse.pair_products(
                self.indptr_of(chunk), rows.indices, left[chunk], right, out
            ),
            self.chunks(),
        )
        return out

    def sums(self, dense: Floats, threads: Threads | None = None) -> Floats:
        """Return, for each row, the sum of the rows of `dense` that it rated."""
        rows, dense = self.compacted(dense)
        threads = threads or Threads(1)
        return threads.total(rows.weighted_sums(None, pad(dense), threads)[:, : dense.shape[1]])

    def weighted_sums(
        self, weights: Floats | None, padded: Floats, threads: Threads | None = None
    ) -> Floats:
        """Return the same for this shard alone, with a weight for each rating, in padded form."""
        out = kernels.lanes.aligned_zeros((len(self), padded.shape[1]))

        def add(chunk: slice) -> None:
            indptr = self.indptr_of(chunk)
            kernels.sparse.sum_columns(indptr, self.indices, weights, padded, out[chunk])

        if threads and len(self) > 1:
            threads.map(add, self.chunks())
        else:
            add(slice(0, len(self)))
        return out

    def transposed(self, columns: int, threads: Threads) -> tuple[Rows, Ints]:
        """Return the pattern by columns, and where each of its entries stands here."""
        places = np.arange(len(self.indices), dtype=np.int32)
        indptr, order = sort_by_key(self.indices, columns, places, threads)
        del places
        return Rows(indptr, reorder(self.row_indices(), order, threads)), order


def positions_in(indptr: Ints, rows: Ints) -> tuple[Ints, Ints]:
    if len(rows) == 1:  # as for each request to a server
        first, end = indptr[rows[0] : rows[0] + 2].tolist() if rows[0] >= 0 else (0, 0)
        return np.array([0, end - first]), np.arange(first, end)
    return ranges(indptr[rows], np.where(rows < 0, 0, indptr[rows + 1] - indptr[rows]))


def products_at(left: Floats, right: Floats, chosen: Ints) -> Floats:
    """Return right[chosen[row]] @ left[row].T for each row, without gathering a copy."""
    out = np.empty((*chosen.shape, left.shape[1]), np.float32)
    kernels.sparse.products_at(
        *(np.ascontiguousarray(matrix, np.float32) for matrix in (left, right)),
        np.maximum(chosen, 0, dtype=np.int32, order="C"), out.reshape(-1, left.shape[1]),
    )  # fmt: skip
    return out


def pad(matrix: Floats) -> Floats:
    """Return a float32 copy whose rows are whole vectors, filled up with zeros."""
    padded = kernels.lanes.aligned_zeros((len(matrix), kernels.lanes.padded(matrix.shape[1])))
    padded[:, : matrix.shape[1]] = matrix
    return padded


def shares_of(weights: Array, threads: Threads | None = None) -> Floats:
    """Return weights, such as counts of ratings, scaled to add up to one."""
    total = threads.total(weights.sum()) if threads else weights.sum()
    return (weights / (total or 1)).astype(np.float32)


def newcomer_shares(counts: Array, threads: Threads | None = None) -> Floats:
    """Return how much each user, or item, counts as a guide to an unknown one: the rarest most."""
    return shares_of((counts > 0) / np.maximum(counts, 1), threads)


def indptr_from(counts: Array) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def chunks_of_work(work: Ints, most: int, row_cost: int = 1) -> list[slice]:
    """Cut a run of jobs, each of this much `work`, into chunks of about `most`."""
    return Rows(indptr_from(work), work).chunks(most, row_cost)


def ranges(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Join runs of consecutive integers. Returns where each run starts, and the integers."""
    indptr = indptr_from(counts)
    return indptr, np.repeat(firsts - indptr[:-1], counts) + np.arange(indptr[-1])


def sort_by_key(keys: Ints, size: int, payload: Ints, threads: Threads) -> tuple[Ints, Ints]:
    """Sort int32 `payload` by its int32 key, stably. Returns each key's start, and the payload."""
    parts = spans(len(keys), max(_BLOCK, 16 * size))
    counts = np.zeros((len(parts), size), np.int64)
    threads.map(
        lambda at: kernels.sparse.count_keys(keys[parts[at]], counts[at]), range(len(parts))
    )
    indptr = indptr_from(counts.sum(0))
    cursors = np.cumsum(counts, 0) - counts + indptr[:-1]
    dealt = np.empty(len(keys), np.int32)
    threads.map(
        lambda at: kernels.sparse.deal(keys[parts[at]], payload[parts[at]], cursors[at], dealt),
        range(len(parts)),
    )
    return indptr, dealt


def reorder(values: Array, order: Ints, threads: Threads, out: Array | None = None) -> Array:
    """Return `values[order]`, on all threads and with no 64-bit copy of `order`."""
    result = np.empty(len(order), values.dtype) if out is None else out
    threads.map(
        lambda block: np.take(values, order[block], out=result[block], mode="wrap"),
        spans(len(order), _BLOCK // 2),
    )
    return result
