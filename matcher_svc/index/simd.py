"""Runs of float32 values held in registers, for compiled code.

The compiler does not vectorise short loops or keep blocks of sums in registers by itself. These operations are LLVM's
generic vector instructions, which become AVX on x86 and NEON on Arm. Nothing here checks bounds or handles NaN.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

NARROW = 8
"""One AVX register."""

WIDE = 32
"""Four registers, whose independent sums hide the latency of each."""

LINE = 64
"""The bytes of a cache line."""


class Lanes(Protocol):
    """`NARROW` or `WIDE` values. A number on the right of an operation stands for itself in every lane."""

    def __add__(self, other: "Lanes | float") -> "Lanes": ...
    def __sub__(self, other: "Lanes | float") -> "Lanes": ...
    def __mul__(self, other: "Lanes | float") -> "Lanes": ...
    def __truediv__(self, other: "Lanes | float") -> "Lanes": ...


def padded(count: int, multiple: int) -> int:
    """The least multiple that holds `count` values."""
    return -(-count // multiple) * multiple


_numba: Any = extending


class _LanesType(types.Type):
    def __init__(self, width: int, double: bool = False) -> None:
        super().__init__(f"Lanes({width}, {double})")
        self.width, self.double = width, double


@_numba.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = ir.DoubleType() if kind.double else ir.FloatType()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))  # type: ignore[no-untyped-call]


def _broadcast(context: Any, builder: Any, value: Any, given: Any, width: int) -> Any:
    if isinstance(given, _LanesType):
        return value
    number = context.cast(builder, value, given, types.float32)
    first = builder.insert_element(ir.VectorType(ir.FloatType(), width)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))


def _emitter(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Adapts `operation(builder, *vectors)` to numba, making vectors of any operands that are numbers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, strict=True)
        return operation(builder, *(_broadcast(context, builder, *each, signature.args[0].width) for each in operands))

    return emit


def _unary(operation: Callable[..., Any], result: Any = None) -> Any:
    return _numba.intrinsic(lambda _, values: ((result or values)(values), _emitter(operation)))


def _binary(operation: Callable[..., Any], result: Any = None) -> Any:
    return _numba.intrinsic(lambda _, left, right: ((result or left)(left, right), _emitter(operation)))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, width: int) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [offset])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer())


def _loader(width: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature.args[0], arguments[0], arguments[1], width), align=1)
        dtype = signature.args[0].dtype
        if dtype == types.float32:
            return values
        convert = builder.sitofp if dtype in types.signed_domain else builder.uitofp
        return convert(values, ir.VectorType(ir.FloatType(), width))

    return _numba.intrinsic(lambda _, array, offset: (_LanesType(width)(array, types.intp), emit))


def _filler(width: int) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], types.float32, width)

    return _numba.intrinsic(lambda _, value: (_LanesType(width)(types.float32), emit))


def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    array, offset, values = arguments
    builder.store(values, _address(context, builder, signature.args[0], array, offset, values.type.count), align=1)


def _line_products(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    int32 = ir.IntType(32)
    addresses = [_address(context, builder, signature.args[i], arguments[i], arguments[i + 1], LINE) for i in (0, 2)]
    sums = builder.mul(*(builder.sext(builder.load(each, align=1), ir.VectorType(int32, LINE)) for each in addresses))
    # Adding neighbours first is the pattern that LLVM turns into one multiply-and-add instruction.
    sums = builder.add(*(_picked(builder, sums, range(first, LINE, 2)) for first in (0, 1)))
    while sums.type.count > NARROW:
        sums = builder.add(*_halves(builder, sums))
    return builder.sitofp(sums, ir.VectorType(ir.FloatType(), NARROW))


def _picked(builder: Any, values: Any, chosen: range) -> Any:
    return builder.shuffle_vector(values, values, ir.VectorType(ir.IntType(32), len(chosen))(list(chosen)))


def _halves(builder: Any, values: Any) -> tuple[Any, Any]:
    count = values.type.count
    return _picked(builder, values, range(count // 2)), _picked(builder, values, range(count // 2, count))


def _arithmetic(instruction: str, builder: Any, left: Any, right: Any) -> Any:
    # Fusing a product and a sum would make exact results differ between machines.
    return getattr(builder, instruction)(left, right, flags=["contract"] if left.type.element == ir.FloatType() else [])


def _choose(comparison: str, builder: Any, left: Any, right: Any, *choices: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), *(choices or (left, right)))


def _fold(operation: Callable[..., Any], builder: Any, values: Any) -> Any:
    while values.type.count > 1:
        values = operation(builder, *_halves(builder, values))
    return builder.extract_element(values, ir.IntType(32)(0))


def _sqrt(builder: Any, values: Any) -> Any:
    shape, name = ir.FunctionType(values.type, [values.type]), f"llvm.sqrt.v{values.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [values])


def _widen(builder: Any, values: Any) -> Any:
    return builder.fpext(values, ir.VectorType(ir.DoubleType(), values.type.count))


def _bits(comparison: str, builder: Any, left: Any, right: Any) -> Any:
    flags = builder.fcmp_ordered(comparison, left, right)
    return builder.zext(builder.bitcast(flags, ir.IntType(left.type.count)), ir.IntType(64))


def _type_of_arithmetic(context: Any) -> Any:
    return lambda left, right: left if isinstance(left, _LanesType) else None


for _instruction, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub,),
    "fmul": (operator.mul,),
    "fdiv": (operator.truediv,),
}.items():
    for _operator in _operators:
        _numba.type_callable(_operator)(_type_of_arithmetic)
        _numba.lower_builtin(_operator, _LanesType, types.Any)(_emitter(partial(_arithmetic, _instruction)))

narrow_at: Callable[[NDArray[Any], int], Lanes] = _loader(NARROW)
wide_at: Callable[[NDArray[Any], int], Lanes] = _loader(WIDE)
"""Values of a contiguous float32, integer or boolean array, from an offset that counts elements over all its axes."""

line_products: Callable[[NDArray[Any], int, NDArray[Any], int], Lanes] = _numba.intrinsic(
    lambda _, left, at, right, there: (_LanesType(NARROW)(left, types.intp, right, types.intp), _line_products)
)
"""`NARROW` partial sums of the dot product of `LINE` int8 values with as many int16."""

narrow: Callable[[float], Lanes] = _filler(NARROW)
wide: Callable[[float], Lanes] = _filler(WIDE)
store: Callable[[NDArray[Any], int, Lanes], None] = _numba.intrinsic(
    lambda _, array, offset, values: (types.void(array, types.intp, values), _store)
)

sqrt: Callable[[Lanes], Lanes] = _unary(_sqrt)
minimum: Callable[[Lanes, Lanes | float], Lanes] = _binary(partial(_choose, "<"))
maximum: Callable[[Lanes, Lanes | float], Lanes] = _binary(partial(_choose, ">"))
where_less: Callable[[Lanes, Lanes | float, Lanes | float, Lanes | float], Lanes] = _numba.intrinsic(
    lambda _, left, right, then, otherwise: (left(left, right, then, otherwise), _emitter(partial(_choose, "<")))
)

total: Callable[[Lanes], float] = _unary(partial(_fold, partial(_arithmetic, "fadd")), types.float32)
least: Callable[[Lanes], float] = _unary(partial(_fold, partial(_choose, "<")), types.float32)
greatest: Callable[[Lanes], float] = _unary(partial(_fold, partial(_choose, ">")), types.float32)

doubled: Callable[[Lanes], Lanes] = _unary(_widen, _LanesType(NARROW, double=True))
"""`NARROW` values in float64. Arithmetic between such lanes, and their total, round alike on every machine."""

doubled_total: Callable[[Lanes], float] = _unary(partial(_fold, partial(_arithmetic, "fadd")), types.float64)

bits_at_least: Callable[[Lanes, float], int] = _binary(partial(_bits, ">="), types.int64)
"""A bit for each lane that reaches the number, with the first lane lowest."""

lowest_bit: Callable[[int], int] = _numba.intrinsic(
    lambda _, bits: (types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit))
)
"""The position of the lowest bit that is set, in a number that is not zero."""
