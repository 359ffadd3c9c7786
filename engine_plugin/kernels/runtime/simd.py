"""Sixteen floats as one value. LLVM maps it to the widest vector registers that the processor has."""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from engine_plugin.kernels.runtime.types import Singles

LANES = 16

_WORD = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_Type = object if TYPE_CHECKING else numba.types.Type
_PrimitiveModel = object if TYPE_CHECKING else models.PrimitiveModel


class Lanes(Protocol):
    """What kernels see. Arithmetic works lane by lane."""

    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __sub__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...
    def __truediv__(self, other: "Lanes") -> "Lanes": ...


Number = TypeVar("Number", Lanes, float)


class _LanesType(_Type):  # type: ignore[misc,valid-type]
    pass


class _LanesModel(_PrimitiveModel):  # type: ignore[misc,valid-type]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(_LanesType)(_LanesModel)
_lanes: Any = _LanesType("Lanes")


def _define_operator(instruction: str, function: Callable[..., Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _lanes if a == b == _lanes else None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))

    type_callable(function)(lambda context: typer)
    lower_builtin(function, _lanes, _lanes)(generate)


_define_operator("fadd", operator.add)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)


def _operation(result: Any, arguments: Sequence[Any], emit: Callable[..., Any]) -> Any:
    """A function for kernels. `emit(context, builder, *values)` writes its instructions."""

    def typed() -> Any:
        return result(*arguments), lambda context, builder, signature, args: emit(context, builder, *args)

    by_arity: dict[int, Callable[..., Any]] = {
        1: lambda typing_context, a: typed(),
        2: lambda typing_context, a, b: typed(),
        3: lambda typing_context, a, b, c: typed(),
    }
    return intrinsic(by_arity[len(arguments)])


def _pick(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_WORD, len(order)), list(order)))


def _pointer(context: Any, builder: Any, array: Any, index: Any, width: int) -> Any:
    floats = context.make_array(_SINGLES)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (index, builder.add(index, index.type(width - 1))):
            cgutils.do_boundscheck(context, builder, edge, floats.nitems)
    vector = ir.VectorType(ir.FloatType(), width)
    return builder.bitcast(builder.gep(floats.data, [index]), vector.as_pointer())


def _load(context: Any, builder: Any, array: Any, index: Any) -> Any:
    return builder.load(_pointer(context, builder, array, index, LANES), align=4)


def _load_row(context: Any, builder: Any, array: Any, index: Any) -> Any:
    row = builder.load(_pointer(context, builder, array, index, 4), align=4)
    return _pick(builder, row, row, [0, 1, 2, 3] * 4)


def _store(context: Any, builder: Any, array: Any, index: Any, value: Any) -> Any:
    builder.store(value, _pointer(context, builder, array, index, LANES), align=4)
    return context.get_dummy_value()


def _splat(context: Any, builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _WORD(0))
    return _pick(builder, first, first, [0] * LANES)


def _square_root(context: Any, builder: Any, value: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.sqrt.v16f32"), [value])


def _chooser(comparison: str) -> Any:
    def choose(context: Any, builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    def typed(typing_context: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, signature, args: choose(context, builder, *args)

    return intrinsic(typed)


def _lane(context: Any, builder: Any, value: Any, index: Any) -> Any:
    return builder.fpext(builder.extract_element(value, index), ir.DoubleType())


def _flip_where_negative(context: Any, builder: Any, value: Any, test: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", test, _VECTOR(None)), builder.fneg(value), value)


def _any_below(context: Any, builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def shuffler(order: Sequence[int]) -> Callable[[Lanes, Lanes], Lanes]:
    """A function for kernels that picks lanes from two values: 0 to 15 from one, 16 to 31 from the other."""
    return _operation(_lanes, [_lanes] * 2, lambda _, builder, a, b: _pick(builder, a, b, order))  # type: ignore[no-any-return]


_SINGLES = numba.float32[::1]

load: Callable[[Singles, int], Lanes] = _operation(_lanes, [_SINGLES, numba.intp], _load)
# Four floats, repeated four times.
load_row: Callable[[Singles, int], Lanes] = _operation(_lanes, [_SINGLES, numba.intp], _load_row)
store: Callable[[Singles, int, Lanes], None] = _operation(numba.void, [_SINGLES, numba.intp, _lanes], _store)
splat: Callable[[float], Lanes] = _operation(_lanes, [numba.float32], _splat)
square_root: Callable[[Lanes], Lanes] = _operation(_lanes, [_lanes], _square_root)
lane_of: Callable[[Lanes, int], float] = _operation(numba.float64, [_lanes, numba.intp], _lane)
any_below: Callable[[Lanes, Lanes], bool] = _operation(numba.boolean, [_lanes] * 2, _any_below)
# These two also take a pair of floats.
minimum: Callable[[Number, Number], Number] = _chooser("<")
maximum: Callable[[Number, Number], Number] = _chooser(">")
# The first argument, negated in the lanes where the second is below zero.
flip_where_negative: Callable[[Lanes, Lanes], Lanes] = _operation(_lanes, [_lanes] * 2, _flip_where_negative)
