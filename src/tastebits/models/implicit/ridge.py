"""Each item regressed on all the others, in closed form: EASE (Steck 2019)."""

from __future__ import annotations

import numpy as np

from tastebits import kernels
from tastebits.arrays import Floats, Ints
from tastebits.compute.threads import Threads, spans
from tastebits.linalg.rows import Rows, chunks_of_work, sort_by_key

_CELLS = 1 << 18  # of the Gram matrix, for each task


def gram_matrix(
    rows: Rows, values: Floats, size: int, threads: Threads, supports: Ints | None = None
) -> Floats:
    """Return the lower triangle of X'X, and fill that of `supports` with its users, up to 255."""
    owners = rows.row_indices()
    # Sorted by item and then dealt back to their users, the items of a row rise.
    places = np.arange(len(values), dtype=np.int32)
    visit_indptr, by_item = sort_by_key(rows.indices, size, places, threads)
    _, sources = sort_by_key(owners[by_item], len(rows), places, threads)
    visits = np.empty_like(places)
    visits[sources] = places
    order = by_item[sources]
    items, values, gram = rows.indices[order], values[order], np.zeros((size, size), np.float32)

    def add(chunk: slice) -> None:
        sums = np.zeros((chunk.stop - chunk.start, chunk.stop, 2), np.float32)
        kernels.links.add_products(
            visit_indptr[chunk.start : chunk.stop + 1], visits, owners, rows.indptr, items, values,
            sums,
        )  # fmt: skip
        gram[chunk, : chunk.stop] = sums[..., 0]
        if supports is not None:
            supports[chunk, : chunk.stop] = np.minimum(sums[..., 1], 255)

    threads.map(add, chunks_of_work(np.arange(size), _CELLS))
    return gram


def regress(gram: Floats, penalties: Floats | float, threads: Threads) -> Floats:
    """Turn the lower triangle of X'X, in place, into the weights B for which XB best predicts X.

    No item may predict itself, which gives B = -P / diag(P), with P = (X'X + penalties)^-1.
    """
    size = len(gram)
    gram[np.diag_indices(size)] += penalties
    blocks = spans(size, 128 if size < 4096 else 512)
    for block in blocks:
        _sweep(gram, block, blocks, threads)
    for block in blocks:
        gram[block, block.stop :] = gram[block.stop :, block].T
    gram /= -gram.diagonal()
    np.fill_diagonal(gram, 0)
    return gram


def _sweep(lower: Floats, pivot: slice, blocks: list[slice], threads: Threads) -> None:
    """Eliminate one block of a symmetric matrix. After all, its lower blocks hold -inverse.

    LAPACK would want a second copy, and would not run on our threads.
    """
    corner = np.tril(lower[pivot, pivot]) + np.tril(lower[pivot, pivot], -1).T
    inverse = np.linalg.inv(corner)
    column = np.concatenate([lower[pivot, : pivot.start].T, corner, lower[pivot.stop :, pivot]])

    def eliminate(block: slice) -> None:
        if block == pivot:
            lower[pivot, : pivot.start] = inverse @ column[: pivot.start].T
            lower[pivot, pivot] = -inverse
            return
        solved = column[block] @ inverse
        lower[block, : block.stop] -= solved @ column[: block.stop].T
        if block.start > pivot.start:
            lower[block, pivot] = solved

    threads.map(eliminate, blocks[::-1])
