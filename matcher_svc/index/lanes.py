"""Eight float32 values in one register, for compiled code.

The loops over a query's words are too short for the compiler to vectorise by itself. These operations are LLVM's
generic vector instructions, which become AVX on x86 and NEON on Arm. Nothing here checks bounds or handles NaN.
"""

from collections.abc import Callable
from typing import Any, NewType, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

WIDTH = 8
Lanes = NewType("Lanes", object)

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)
_intrinsic: Callable[..., Any] = extending.intrinsic


def padded(count: int, multiple: int = WIDTH) -> int:
    """The least multiple that holds `count` values."""
    return -(-count // multiple) * multiple


class _LanesType(types.Type):
    """numba's name for the register."""


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _FLOATS)


_LANES = _LanesType("Lanes")


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(array_type.dtype), WIDTH).as_pointer())


def _load(_: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, array, *arguments), align=1)
        if array.dtype == types.float32:
            return values
        return builder.sitofp(values, _FLOATS) if array.dtype.signed else builder.uitofp(values, _FLOATS)

    return _LANES(array, types.intp), emit


def _store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, _LANES), emit


def _splat(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INDICES(None))

    return _LANES(types.float32), emit


def _sqrt(_: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.sqrt.v{WIDTH}f32"), arguments)

    return _LANES(_LANES), emit


def _where_positive(_: Any, test: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", arguments[0], _FLOATS(None)), *arguments[1:])

    return _LANES(_LANES, _LANES, _LANES), emit


def _reaching(_: Any, values: Any, bar: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(_LANES, _LANES), emit


def _trailing_zeros(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes, Lanes], Lanes]:
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, signature, arguments: operation(builder, *arguments)

    return cast(Callable[[Lanes, Lanes], Lanes], _intrinsic(lanewise))


def _across(operation: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes], float]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = arguments[0]
        for step in (4, 2, 1):
            partners = _INDICES([lane ^ step for lane in range(WIDTH)])
            values = operation(builder, values, builder.shuffle_vector(values, values, partners))
        return builder.extract_element(values, ir.IntType(32)(0))

    def across(_: Any, values: Any) -> Any:
        return types.float32(_LANES), emit

    return cast(Callable[[Lanes], float], _intrinsic(across))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _lesser(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right, flags=["nnan", "nsz"])


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right, flags=["nnan", "nsz"])


load: Callable[[NDArray[Any], int], Lanes] = _intrinsic(_load)
"""Eight float32 or integer values of a contiguous array, from an offset that counts elements over all its axes."""

store: Callable[[NDArray[Any], int, Lanes], None] = _intrinsic(_store)
splat: Callable[[float], Lanes] = _intrinsic(_splat)
sqrt: Callable[[Lanes], Lanes] = _intrinsic(_sqrt)
where_positive: Callable[[Lanes, Lanes, Lanes], Lanes] = _intrinsic(_where_positive)

reaching: Callable[[Lanes, Lanes], int] = _intrinsic(_reaching)
"""A bit for each lane in which the first operand is at least the second, lowest lane first."""

trailing_zeros: Callable[[int], int] = _intrinsic(_trailing_zeros)

add = _lanewise(_add)
subtract = _lanewise(lambda builder, left, right: builder.fsub(left, right))
multiply = _lanewise(lambda builder, left, right: builder.fmul(left, right, flags=["contract"]))
minimum = _lanewise(_lesser)
maximum = _lanewise(_greater)

total = _across(_add)
least = _across(_lesser)
greatest = _across(_greater)
