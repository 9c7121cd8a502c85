"""Sums of outer products of chosen rows, a square tile at a time, held in vector registers.

A tile's sums lie in whatever order takes the fewest instructions, and `cells` says which is which.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tastebits.arrays import Ints
from tastebits.kernels.jit import FAST_MATH
from tastebits.kernels.lanes import WIDTH, emit_prefetch

TARGET = -1
"""Stands for a row's target, where `cells` names a term."""

_LANES, _FLOAT, _INT32 = np.arange(WIDTH), ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)


def _products(is_diagonal: bool) -> list[tuple[Ints, Ints]]:
    """Return, for each vector of sums, the two terms in each lane, counted from the tile's corner.

    Two neighbouring terms, repeated, take a single load; they meet the others as those lie, and
    then swapped. On the diagonal, the second half has only itself left to meet.
    """
    half, pairs = WIDTH // 2, [first + _LANES % 2 for first in range(0, WIDTH, 2)]
    whole = pairs[: half // 2] if is_diagonal else pairs
    products = [(terms, pair) for pair in whole for terms in (_LANES, _LANES ^ 1)]
    folded = half + (_LANES % half ^ _LANES // half)
    products += [(folded, pair) for pair in pairs[len(whole) :]]
    return products + [(_LANES, np.full(WIDTH, TARGET))] * is_diagonal


def cells(width: int) -> Ints:
    """Return the two terms of each sum, in a lower triangle of tiles: by rows, diagonal first."""
    vectors = [
        (top + rows, np.where(columns == TARGET, TARGET, left + columns))
        for top in range(0, width, WIDTH)
        for left in (top, *range(0, top, WIDTH))
        for rows, columns in _products(left == top)
    ]
    return np.hstack(vectors)


def _spread(builder: Any, row: Any, terms: Ints) -> Any:
    """Load a term, a pair or a whole vector of a row, and deal it to the lanes."""
    first, size = (int(terms.min()), int(np.ptp(terms)) + 1) if np.ptp(terms) < 2 else (0, WIDTH)
    address = builder.gep(row, [_INT32(first)])
    loaded = builder.load(
        builder.bitcast(address, ir.VectorType(_FLOAT, size).as_pointer()), align=4
    )
    order = ir.Constant(ir.VectorType(_INT32, WIDTH), (terms - first).tolist())
    return builder.shuffle_vector(loaded, loaded, order)


def _tile_adder(is_diagonal: bool) -> Any:
    products = _products(is_diagonal)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        design, indices, targets, sums = (
            context.make_array(signature.args[place])(context, builder, values[place])
            for place in range(4)
        )
        first, count, ahead, top, left, at, fresh = values[4:]
        width = builder.extract_value(design.shape, 1)
        out = builder.bitcast(builder.gep(sums.data, [at]), _VECTOR.as_pointer())
        homes = [builder.gep(out, [_INT32(place)]) for place in range(len(products))]
        registers = [cgutils.alloca_once(builder, _VECTOR, zfill=True) for _ in homes]
        with builder.if_then(builder.not_(fresh)):
            for register, home in zip(registers, homes, strict=True):
                builder.store(builder.load(home, align=4), register)

        def row(slot: Any, corner: Any) -> Any:
            index = builder.load(builder.gep(builder.gep(indices.data, [first]), [slot]))
            start = builder.mul(builder.sext(index, width.type), width)
            return builder.gep(builder.gep(design.data, [corner]), [start])

        with cgutils.for_range(builder, count) as loop:
            upper, lower = row(loop.index, top), row(loop.index, top if is_diagonal else left)
            if is_diagonal:
                emit_prefetch(builder, row(builder.add(loop.index, ahead), top))
            target = builder.gep(targets.data, [builder.sub(loop.index, at.type(TARGET))])
            for register, (terms, others) in zip(registers, products, strict=True):
                partner = _spread(builder, target if others[0] == TARGET else lower, others)
                product = builder.fmul(_spread(builder, upper, terms), partner, flags=FAST_MATH)
                builder.store(
                    builder.fadd(builder.load(register), product, flags=FAST_MATH), register
                )
        for register, home in zip(registers, homes, strict=True):
            builder.store(builder.load(register), home, align=4)
        return builder.add(at, at.type(len(products) * WIDTH))

    @intrinsic
    def add(
        _: Any, design: Any, indices: Any, targets: Any, sums: Any, first: Any, count: Any,
        ahead: Any, top: Any, left: Any, at: Any, fresh: Any,
    ) -> Any:  # fmt: skip
        """Add a tile to `sums` from `at` on, or if `fresh` set them. Return where the next begins.

        It runs over the rows of `design` that `count` of the `indices` name, from `first` on. A
        diagonal tile fetches its part of the row that comes `ahead` places later.
        """
        return types.intp(design, indices, targets, sums, *[types.intp] * 6, types.boolean), emit

    return add


add_tile, add_diagonal_tile = _tile_adder(is_diagonal=False), _tile_adder(is_diagonal=True)
