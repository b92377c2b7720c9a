"""`Lanes`: a number type for kernels that holds one float32 for each of `WIDTH` regions.

Arithmetic on it works on all lanes at once, so a kernel reads like the algorithm for one region and solves
`WIDTH` of them. It is an LLVM vector, which becomes whatever the processor has: one AVX-512 register, two of AVX2
or four of NEON. Plain numbers are spread over the lanes. A comparison gives 1 or 0 in each lane.

The functions here take a float64 in place of `Lanes` too, as a single lane. So a solver is written once, and compiled
both for many regions in single precision and for one in double.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from decodelab.kernels import WIDTH
from decodelab.kernels.compiler import inlined, subroutine

type Lanes = Any
type LaneArray = Any

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_ZEROS, _ONES = _VECTOR([0.0] * WIDTH), _VECTOR([1.0] * WIDTH)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def _as_vector(context: Any, builder: Any, value: Any, type_: Any) -> Any:
    if type_ == _lanes:
        return value
    number = context.cast(builder, value, type_, types.float32)
    first = builder.insert_element(_ZEROS, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, _ZEROS, ir.VectorType(ir.IntType(32), WIDTH)([0] * WIDTH))


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Let kernels call `function` on two operands, of which one at least is `Lanes`."""
    type_callable(function)(lambda _context: lambda a, b: _lanes if _lanes in (a, b) else None)

    def lower(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        typed = zip(operands, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, value, type_) for value, type_ in typed))

    for operand_types in [(_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)]:
        lower_builtin(function, *operand_types)(lower)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return np.minimum(a, b)


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b)


for _add in (operator.add, operator.iadd):
    _define(_add, lambda builder, a, b: builder.fadd(a, b))
for _subtract in (operator.sub, operator.isub):
    _define(_subtract, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.le, lambda builder, a, b: builder.select(builder.fcmp_ordered("<=", a, b), _ONES, _ZEROS))
_define(operator.ge, lambda builder, a, b: builder.select(builder.fcmp_ordered(">=", a, b), _ONES, _ZEROS))
_define(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _define_of_one(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _context: lambda value: _lanes if value == _lanes else None)

    def lower(_context: Any, builder: Any, _signature: Any, operands: Any) -> Any:
        name, type_ = f"llvm.{instruction}.v{WIDTH}f32", ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, type_, name), operands)

    lower_builtin(function, _lanes)(lower)


_define_of_one(abs, "fabs")
_define_of_one(math.sqrt, "sqrt")
_define_of_one(math.exp, "exp")


def _zip_first_halves(a: Lanes, b: Lanes) -> Lanes: ...
def _zip_second_halves(a: Lanes, b: Lanes) -> Lanes: ...


def _zip_from(start: int) -> Callable[..., Any]:
    order = [start + position // 2 + WIDTH * (position % 2) for position in range(WIDTH)]
    return lambda builder, a, b: builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), WIDTH)(order))


_define(_zip_first_halves, _zip_from(0))
_define(_zip_second_halves, _zip_from(WIDTH // 2))

# `minimum` and `maximum` for plain numbers too, so that one function can serve the lanes and the exact solver.
overload(minimum)(lambda a, b: None if _lanes in (a, b) else lambda a, b: min(a, b))
overload(maximum)(lambda a, b: None if _lanes in (a, b) else lambda a, b: max(a, b))


@intrinsic
def spread(_context: Any, number: Any) -> Any:
    """The same number in every lane."""
    return _lanes(number), lambda context, builder, _, args: _as_vector(context, builder, args[0], number)


@intrinsic
def total(_context: Any, value: Any) -> Any:
    """The sum over the lanes."""
    if value != _lanes:
        return value(value), lambda _context, _builder, _signature, args: args[0]

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        type_ = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        add_up = cgutils.get_or_insert_function(builder.module, type_, f"llvm.vector.reduce.fadd.v{WIDTH}f32")
        return builder.call(add_up, [ir.FloatType()(0), args[0]])

    return types.float32(_lanes), lower


@intrinsic
def in_lane(_context: Any, value: Any, lane: Any) -> Any:
    if value != _lanes:
        return value(value, lane), lambda _context, _builder, _signature, args: args[0]
    return types.float32(_lanes, lane), lambda _context, builder, _signature, args: builder.extract_element(*args)


@intrinsic
def choose(_context: Any, condition: Any, if_one: Any, if_zero: Any) -> Any:
    """Unlike a product with the condition, this lets no NaN through from the other side."""
    kind = _lanes if condition == _lanes else types.float64

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = (
            _as_vector if kind == _lanes else lambda _context, _builder, *typed: context.cast(builder, *typed, kind)
        )
        test, *sides = (convert(context, builder, *typed) for typed in zip(args, signature.args, strict=True))
        return builder.select(builder.fcmp_ordered(">", test, ir.Constant(test.type, None)), *sides)

    return kind(condition, if_one, if_zero), lower


@intrinsic
def as_lanes(_context: Any, floats: Any) -> Any:
    """View a contiguous float32 array of shape (..., WIDTH) as an array of `Lanes` of shape (...)."""
    if floats.dtype == types.float64:
        return floats(floats), lambda context, builder, _, args: impl_ret_borrowed(context, builder, floats, args[0])
    if floats.dtype != types.float32 or floats.layout != "C":
        return None
    view_type = types.Array(_lanes, floats.ndim - 1, "C", aligned=False)

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        source = context.make_array(floats)(context, builder, args[0])
        view = context.make_array(view_type)(context, builder)
        populate_array(
            view,
            data=builder.bitcast(source.data, _VECTOR.as_pointer()),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=4 * WIDTH,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, floats, args[0])
        return view._getvalue()

    return view_type(floats), lower


@subroutine
def lane_storage(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Zeros of shape (*shape, WIDTH) that start on a cache line; a load across two lines takes twice as long."""
    size = WIDTH
    for length in shape:
        size *= length
    spare = np.zeros(size + WIDTH, np.float32)
    start = (WIDTH - np.int64(spare.ctypes.data) // 4) % WIDTH
    return spare[start : start + size].reshape(shape + (WIDTH,))  # noqa: RUF005 (Numba cannot unpack here)


@subroutine
def lane_array(shape: tuple[int, ...]) -> LaneArray:
    return as_lanes(lane_storage(shape))


def zero_of(array: LaneArray) -> Lanes: ...
def zeros_as(array: LaneArray, shape: tuple[int, ...]) -> LaneArray: ...
def width_of(array: LaneArray) -> Any: ...
def rounding_of(array: LaneArray) -> Any: ...


def by_kind(function: Callable[..., Any], of_lanes: Callable[..., Any], of_numbers: Callable[..., Any]) -> None:
    """Give kernels a `function` that depends on whether its first argument is an array of `Lanes`."""
    overload(function, strict=False)(lambda array, *_: of_lanes if array.dtype == _lanes else of_numbers)


by_kind(zero_of, lambda _array: spread(0), lambda _array: 0.0)
by_kind(zeros_as, lambda _array, shape: lane_array(shape), lambda _array, shape: np.zeros(shape))
by_kind(width_of, lambda _array: WIDTH, lambda _array: 1)
by_kind(rounding_of, lambda _array: 2.0**-23, lambda _array: 2.0**-52)


@inlined
def transpose(square: LaneArray) -> None:
    """Swap the rows and the lanes of `square[0]`. `square` is (2, WIDTH), and the rest is scratch space."""
    for step in range(4):  # a riffle shuffle for each bit of a lane's number
        for i in range(WIDTH // 2):
            a, b = square[step % 2, i], square[step % 2, i + WIDTH // 2]
            square[1 - step % 2, 2 * i] = _zip_first_halves(a, b)
            square[1 - step % 2, 2 * i + 1] = _zip_second_halves(a, b)
