"""Tells numba what each `Inner` is: a helper, a step of simd.py, or a way into memory."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from engine_plugin.kernels.runtime.compiler.frontend import lower
from engine_plugin.kernels.runtime.types import LANES

# One gives the signature for some types of arguments. The other writes the instructions, from the context,
# the builder, the signature and the arguments.
_Definition: TypeAlias = tuple[Callable[..., Any], Callable[[Any, Any, Any, Any], Any]]

_WORD, _VECTOR, _SINGLES = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES), numba.float32[::1]
_Type: Any = types.Type
_PrimitiveModel: Any = models.PrimitiveModel
_Template: Any = AbstractTemplate


class _LanesType(_Type):  # type: ignore[misc]
    pass


class _LanesModel(_PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


register_model(_LanesType)(_LanesModel)
_lanes: Any = _LanesType("Lanes")


def function_type(name: str, details: Sequence[Any]) -> Any:
    signature_for, generate = _MAKERS[name](*details)

    class Template(_Template):  # type: ignore[misc]
        key = generate

        def generic(self, args: Any, keywords: Any) -> Any:
            # numba would compile a helper again for every constant that it is called with.
            return signature_for(*map(types.unliteral, args))

    cpu_target.target_context.insert_func_defn([(generate, generate, (types.VarArg(types.Any),))])
    return types.Function(Template)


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
cpu_target.typing_context.refresh()
cpu_target.target_context.refresh()


def _helper(function: Callable[..., Any], inline: bool) -> _Definition:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lowered = lower(function, signature.args, None, inline)
        context.add_linking_libs([lowered.library])
        return context.call_internal(builder, lowered.fndesc, signature, args)

    return lambda *kinds: lower(function, kinds, None, inline).signature, generate


def _fixed(signature: Any, emit: Callable[..., Any]) -> _Definition:
    """`emit(context, builder, *values)` writes its instructions."""
    return lambda *kinds: signature, lambda context, builder, _, args: emit(context, builder, *args)


def _accessor(dtype: np.dtype[Any]) -> _Definition:
    kind = numba.from_dtype(dtype)
    return _fixed(
        kind(numba.int64), lambda context, builder, at: builder.inttoptr(at, context.get_value_type(kind))
    )


def _viewer(dtype: np.dtype[Any]) -> _Definition:
    kind = numba.from_dtype(dtype)[::1]

    def emit(context: Any, builder: Any, address: Any, count: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), count.type(dtype.itemsize)
        data = builder.inttoptr(address, array.data.type)
        populate_array(array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return _fixed(kind(numba.int64, numba.intp), emit)


def _prefetch(context: Any, builder: Any, address: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _WORD, _WORD, _WORD])
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    builder.call(function, [builder.inttoptr(address, cgutils.voidptr_t), _WORD(0), _WORD(3), _WORD(1)])
    return context.get_dummy_value()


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


def _low_halves(context: Any, builder: Any, value: Any) -> Any:
    words = ir.VectorType(_WORD, LANES)
    return builder.bitcast(builder.shl(builder.bitcast(value, words), words([16] * LANES)), _VECTOR)


def _chooser(comparison: str) -> _Definition:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *args), *args)

    return lambda a, b: a(a, a), generate


def _lane(context: Any, builder: Any, value: Any, index: Any) -> Any:
    return builder.fpext(builder.extract_element(value, index), ir.DoubleType())


def _flip_where_negative(context: Any, builder: Any, value: Any, test: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", test, _VECTOR(None)), builder.fneg(value), value)


def _any_below(context: Any, builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


_MAKERS: dict[str, Callable[..., _Definition]] = {
    "helper": _helper,
    "accessor": _accessor,
    "viewer": _viewer,
    "choose": _chooser,
    "prefetch": lambda: _fixed(numba.void(numba.int64), _prefetch),
    "load": lambda: _fixed(_lanes(_SINGLES, numba.intp), _load),
    "load_row": lambda: _fixed(_lanes(_SINGLES, numba.intp), _load_row),
    "store": lambda: _fixed(numba.void(_SINGLES, numba.intp, _lanes), _store),
    "splat": lambda: _fixed(_lanes(numba.float32), _splat),
    "square_root": lambda: _fixed(_lanes(_lanes), _square_root),
    "low_halves": lambda: _fixed(_lanes(_lanes), _low_halves),
    "lane_of": lambda: _fixed(numba.float64(_lanes, numba.intp), _lane),
    "any_below": lambda: _fixed(numba.boolean(_lanes, _lanes), _any_below),
    "flip_where_negative": lambda: _fixed(_lanes(_lanes, _lanes), _flip_where_negative),
    "shuffle": lambda order: _fixed(
        _lanes(_lanes, _lanes), lambda _, builder, a, b: _pick(builder, a, b, order)
    ),
}
