"""Vector registers as values inside kernels.

A `Lanes` holds `WIDTH` floats and has the arithmetic operators; a scalar operand is repeated in
every lane. LLVM lowers it to AVX-512, AVX2 or NEON. `load` and `store` address a C-ordered array
by its flat position and check nothing, so arrays are padded to a multiple of `WIDTH`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.extending import intrinsic, models, overload, register_model

from tastebits.kernels.jit import FAST_MATH


def _has_wide_vectors() -> bool:
    if config.CPU_FEATURES is not None:
        return "+avx512f" in config.CPU_FEATURES
    try:
        return bool(binding.get_host_cpu_features().get("avx512f"))
    except RuntimeError:  # LLVM cannot tell on some systems
        return False


WIDTH = 16 if _has_wide_vectors() else 8
_CACHE_LINE = 64
_INT32 = ir.IntType(32)
_POINTER = ir.IntType(8).as_pointer()

Lanes = Any
"""How a kernel's annotations name a vector."""


def padded(size: int) -> int:
    """Round `size` up to whole vectors."""
    return -(-size // WIDTH) * WIDTH


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float32) -> Any:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(shape)


class _LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        is_mask = lanes.element == types.boolean
        element = ir.IntType(1) if is_mask else manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


_MASK = _LanesType(types.boolean)


def _positions(positions: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT32, WIDTH), list(positions))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: _LanesType) -> Any:
    if isinstance(given, _LanesType):
        return value
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    scalar = context.cast(builder, value, given, lanes.element)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, _positions([0] * WIDTH))


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [position])
    vector = ir.VectorType(context.get_data_type(kind.dtype), WIDTH)
    return builder.bitcast(element, vector.as_pointer())


def _declared(module: Any, kind: Any, name: str) -> Any:
    return module.globals.get(name) or ir.Function(module, kind, name)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic `name` for the vector type of the last argument."""
    suffix = f"v{WIDTH}{arguments[-1].type.element.intrinsic_name}"
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = _declared(builder.module, kind, f"llvm.{name}.{suffix}")
    is_float = not isinstance(returns, ir.IntType)
    # Without `afn`, which would turn a square root into an estimate.
    return builder.call(function, arguments, fastmath=("reassoc", "nsz") if is_float else ())


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """Read the vector that starts at a flat position. Bytes come as floats."""
    lanes = _LanesType(types.float32 if array.dtype == types.uint8 else array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(_address(context, builder, array, *values), align=1)
        is_byte = array.dtype == types.uint8
        return builder.uitofp(vector, context.get_value_type(lanes)) if is_byte else vector

    return (lanes(array, types.intp), emit) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, position: Any, value: Any) -> Any:
    """Write a vector, or a scalar into every lane, at a flat position."""
    lanes = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_lanes(context, builder, values[2], value, lanes)
        builder.store(vector, _address(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, value), emit) if _is_flat(array) else None


@intrinsic
def peek(_: Any, array: Any, position: Any) -> Any:
    """Read one element at a flat position, with no test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]]))

    return (array.dtype(array, types.intp), emit) if _is_flat(array) else None


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start to fetch the cache line at a flat position; any position is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        emit_prefetch(builder, _address(context, builder, array, *values))

    return types.void(array, types.intp), emit


def emit_prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [_POINTER, _INT32, _INT32, _INT32])
    function = _declared(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, _POINTER), _INT32(0), _INT32(3), _INT32(1)])


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """Repeat a float32 or a float64 in every lane."""
    lanes = _LanesType(scalar)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], scalar, lanes)

    return lanes(scalar), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Add up the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = values[0].type.element
        return _call(builder, "vector.reduce.fadd", element, element(-0.0), values[0])

    return vector.element(vector), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "sqrt", values[0].type, values[0])

    return vector(vector), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Tell whether a comparison held in some lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.or", ir.IntType(1), values[0])

    return types.boolean(mask), emit


@intrinsic
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Take `chosen` in the lanes where a comparison held, and `otherwise` in the rest."""
    lanes = chosen if isinstance(chosen, _LanesType) else otherwise

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _as_lanes(context, builder, values[1], chosen, lanes)
        second = _as_lanes(context, builder, values[2], otherwise, lanes)
        return builder.select(values[0], first, second)

    return lanes(mask, chosen, otherwise), emit


@intrinsic
def transpose(_: Any, source: Any, start: Any, stride: Any, target: Any, position: Any) -> Any:
    """Write, at `position`, the transpose of the square whose rows lie `stride` apart."""
    half = WIDTH // 2
    low = _positions(lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH))
    high = _positions(half + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(kind: Any, where: Any, row: int) -> Any:
            array, first, step = where
            offset = builder.add(first, builder.mul(step, step.type(row)))
            return _address(context, builder, kind, array, offset)

        rows = [builder.load(address(source, values[:3], row), align=4) for row in range(WIDTH)]
        for _ in range(WIDTH.bit_length() - 1):  # log2(WIDTH) perfect shuffles transpose
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(a, b, order) for a, b in pairs for order in (low, high)]
        for row, vector in enumerate(rows):
            width = values[4].type(WIDTH)
            builder.store(vector, address(target, (*values[3:], width), row), align=4)

    return types.void(source, types.intp, types.intp, target, types.intp), emit


def _define(operations: list[Any], build: Callable[..., Any], *, compares: bool = False) -> None:
    """Give `Lanes` a binary operator."""

    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _LanesType) else right

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = _as_lanes(context, builder, values[0], left, lanes)
            return build(builder, first, _as_lanes(context, builder, values[1], right, lanes))

        return (_MASK if compares else lanes)(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        # Unannotated, since Numba wants the same signature here and in the lambda.
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return lambda left, right: apply(left, right)
        return None

    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(choose)


_define([operator.add, operator.iadd], lambda to, a, b: to.fadd(a, b, flags=FAST_MATH))
_define([operator.sub, operator.isub], lambda to, a, b: to.fsub(a, b, flags=FAST_MATH))
_define([operator.mul, operator.imul], lambda to, a, b: to.fmul(a, b, flags=FAST_MATH))
_define([operator.truediv], lambda to, a, b: to.fdiv(a, b))
_define([operator.lt], lambda to, a, b: to.fcmp_ordered("<", a, b), compares=True)
_define([operator.gt], lambda to, a, b: to.fcmp_ordered(">", a, b), compares=True)
_define([operator.ne], lambda to, a, b: to.fcmp_unordered("!=", a, b), compares=True)
_define([operator.and_], lambda to, a, b: to.and_(a, b))
