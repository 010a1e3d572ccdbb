"""Sixteen float32 numbers as one value inside Numba kernels.

A `Lanes` value is an LLVM vector: one register with AVX-512, and as many narrower ones as it takes elsewhere. It exists
only in compiled code. `+ - * /` and unary minus work lane by lane, a scalar operand is broadcast, and `a * b + c` fuses
into one instruction::

    @njit(cache=True)
    def axpy(a, x, y):
        for at in range(0, y.size, WIDTH):
            store(y, at, a * load(x, at) + load(y, at))

Numba's cache does not see edits to this file: delete the `__pycache__` folders after changing it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16

intrinsic: Any = extending.intrinsic  # Numba's annotation counts the typing context among a call's arguments

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)
_SCALARS = (types.Float, types.Integer)


class Lanes(types.Type):
    """The Numba type of sixteen float32 lanes."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Lanes) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def aligned_empty(*shape: int) -> np.ndarray:
    """An uninitialised float32 array that starts on a cache line, so that no `load` or `store` straddles two."""
    size = math.prod(shape)
    padded = np.empty(size + WIDTH, np.float32)
    start = -padded.ctypes.data // padded.itemsize % WIDTH
    return padded[start : start + size].reshape(shape)


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTS, order))


def _vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments of a call, with scalars broadcast."""
    vectors = []
    for value, kind in zip(arguments, signature.args, strict=True):
        if kind != _LANES:
            scalar = context.cast(builder, value, kind, types.float32)
            value = _shuffled(builder, builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0)), [0] * WIDTH)
        vectors.append(value)
    return vectors


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `emit(builder, *vectors)`."""
    return lambda context, builder, signature, args: emit(builder, *_vectors(context, builder, signature, args))


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), vectors)

    return _lanewise(emit)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    def typer(left: Any, right: Any) -> Lanes | None:
        fits = _LANES in (left, right) and all(isinstance(kind, (Lanes, *_SCALARS)) for kind in (left, right))
        return _LANES if fits else None

    type_callable(symbol)(lambda _: typer)
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(symbol, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)

type_callable(operator.neg)(lambda _: lambda value: _LANES if value == _LANES else None)
lower_builtin(operator.neg, Lanes)(_lanewise(lambda builder, value: builder.fneg(value)))


def _is_flat_float32(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]], inbounds=True), _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at : at + WIDTH]` of a C-contiguous float32 array of any shape. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES(array, types.intp), generate) if _is_flat_float32(array) else None


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Write `value` to `array.flat[at : at + WIDTH]`. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.none(array, types.intp, _LANES), generate) if _is_flat_float32(array) else None


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    return _LANES(scalar), _lanewise(lambda builder, vector: vector)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, where it matters which product of a longer expression is fused."""
    return _LANES(a, b, c), _llvm("fmuladd")


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """The square root of each lane."""
    return _LANES(value), _llvm("sqrt")


@intrinsic
def where_positive(_: Any, test: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `test > 0`, and `no` in the others."""

    def emit(builder: Any, test: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", test, _FLOATS(None)), yes, no)

    return _LANES(test, yes, no), _lanewise(emit)


@intrinsic(prefer_literal=True)
def swap(_: Any, value: Any, mask: Any) -> Any:
    """Lane i takes the value of lane `i ^ mask`, for a constant mask; 15 reverses the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], [lane ^ mask.literal_value for lane in range(WIDTH)])

    return (_LANES(_LANES, mask), generate) if isinstance(mask, types.IntegerLiteral) else None


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    """The sum of the lanes, added pairwise, as a float32."""

    def emit(builder: Any, vector: Any) -> Any:
        for mask in (8, 4, 2, 1):
            vector = builder.fadd(vector, _shuffled(builder, vector, [lane ^ mask for lane in range(WIDTH)]))
        return builder.extract_element(vector, _INT(0))

    return types.float32(_LANES), _lanewise(emit)


@intrinsic
def _negate_if_odd(_: Any, value: Any, counter: Any) -> Any:
    """`-value` in the lanes where the lowest mantissa bit of `counter` is set."""

    def emit(builder: Any, value: Any, counter: Any) -> Any:
        sign = builder.shl(builder.bitcast(counter, _INTS), ir.Constant(_INTS, [31] * WIDTH))
        return builder.bitcast(builder.xor(builder.bitcast(value, _INTS), sign), _FLOATS)

    return _LANES(_LANES, _LANES), _lanewise(emit)


@njit(forceinline=True)
def sincos(angle: Any) -> tuple[Any, Any]:
    """The sine and cosine of each lane, to 4e-7 for angles of up to 10,000 radians.

    angle = k pi + r with |r| <= pi / 2; Chebyshev fits give sin r and cos r, and an odd k negates both.
    """
    rounder = 1.5 * 2**23  # adding it leaves the nearest integer in the low mantissa bits
    counter = fma(angle, 1 / math.pi, rounder)
    k = counter - rounder
    r = fma(k, 3.140625 - math.pi, fma(k, -3.140625, angle))  # the short leading part makes its product exact
    square = r * r
    sine = ((2.63451956e-06 * square - 0.000198226663) * square + 0.00833324159) * square - 0.16666666
    cosine = ((-2.62950518e-07 * square + 2.47744731e-05) * square - 0.00138886502) * square + 0.0416666593
    sine = fma(sine, square * r, r)
    cosine = (cosine * square - 0.5) * square + 1
    return _negate_if_odd(sine, counter), _negate_if_odd(cosine, counter)
