"""Writes the entry point of a kernel: a METH_FASTCALL function, as binding.py describes it."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from engine_plugin.kernels.runtime.binding import API, TABLE

_INT, _LONG, _DOUBLE, _POINTER = ir.IntType(32), ir.IntType(64), ir.DoubleType(), cgutils.voidptr_t
# A Py_buffer starts with its data, its object, its bytes and those of an item.
_VIEW = ir.LiteralStructType([_POINTER, _POINTER, _LONG, _LONG, ir.ArrayType(_LONG, 6)])
_CONTIGUOUS = 8  # PyBUF_ND


class _Writer:
    def __init__(self, symbol: str, context: Any) -> None:
        self.context, self.module = context, context.codegen()._create_empty_module(symbol)
        kind = ir.FunctionType(_POINTER, [_POINTER, _POINTER.as_pointer(), _LONG])
        self.function = ir.Function(self.module, kind, symbol)
        table = ir.GlobalVariable(self.module, _POINTER.as_pointer(), symbol + TABLE)
        table.initializer = table.value_type(None)
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self._table, self._views = self.builder.load(table), list[Any]()

    def api(self, name: str) -> Any:
        return self.builder.load(self.builder.gep(self._table, [_LONG(API.index(name))]))

    def call(self, name: str, result: Any, *args: Any, fixed: int | None = None) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args[:fixed]], var_arg=fixed is not None)
        return self.builder.call(self.builder.bitcast(self.api(name), kind.as_pointer()), args)

    def text(self, text: str) -> Any:
        return self.context.insert_const_string(self.module, text)

    def leave(self, result: Any) -> None:
        for view in self._views:
            self.call("PyBuffer_Release", ir.VoidType(), view)
        self.builder.ret(result)

    def fail_if(self, condition: Any, error: str = "", message: str = "") -> None:
        """Without an error, Python has one already."""
        with cgutils.if_unlikely(self.builder, condition):
            if error:
                self.call("PyErr_SetString", ir.VoidType(), self.api(error), self.text(message))
            self.leave(_POINTER(None))

    def unbox(self, value: Any, kind: Any, name: str) -> Any:
        builder = self.builder
        if isinstance(kind, types.Array):
            return self._array(value, kind, name)
        if kind == types.boolean:
            number = builder.icmp_signed(">", self.call("PyObject_IsTrue", _INT, value), _INT(0))
        elif kind == types.float64:
            number = self.call("PyFloat_AsDouble", _DOUBLE, value)
        else:
            number = self.call("PyLong_AsLongLong", _LONG, value)
        self.fail_if(cgutils.is_not_null(builder, self.call("PyErr_Occurred", _POINTER)))
        return number

    def box(self, value: Any, kind: Any) -> tuple[str, list[Any]]:
        """The format and the arguments of Py_BuildValue."""
        if isinstance(kind, types.BaseTuple):
            items = list(map(self.box, cgutils.unpack_tuple(self.builder, value), kind))
            return f"({''.join(code for code, _ in items)})", [arg for _, args in items for arg in args]
        if kind == types.boolean:  # A C long has 32 or 64 bits, and is passed in a register of 64.
            return "N", [self.call("PyBool_FromLong", _POINTER, self.builder.zext(value, _LONG))]
        return ("", []) if kind == types.void else ("d" if kind == types.float64 else "L", [value])

    def _array(self, value: Any, kind: Any, name: str) -> Any:
        builder, context = self.builder, self.context
        view = cgutils.alloca_once(builder, _VIEW)
        status = self.call("PyObject_GetBuffer", _INT, value, view, _INT(_CONTIGUOUS))
        self.fail_if(cgutils.is_true(builder, status))
        self._views.append(view)
        data, length, given = (builder.load(cgutils.gep_inbounds(builder, view, 0, at)) for at in (0, 2, 3))
        size = _LONG(kind.dtype.size if isinstance(kind.dtype, types.Record) else kind.dtype.bitwidth // 8)
        self.fail_if(builder.icmp_signed("!=", given, size), "TypeError", f"{name} has the wrong dtype")
        array = context.make_array(kind)(context, builder)
        data, shape = builder.bitcast(data, array.data.type), [builder.udiv(length, size)]
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()


def entry_module(symbol: str, lowered: Any, names: Sequence[str]) -> Any:
    context, signature, name = lowered.target_context, lowered.signature, lowered.fndesc.qualname
    writer = _Writer(symbol, context)
    builder, (_, given, count) = writer.builder, writer.function.args
    is_wrong = builder.icmp_signed("!=", count, _LONG(len(names)))
    writer.fail_if(is_wrong, "TypeError", f"{name} takes {len(names)} arguments")
    arguments = [
        writer.unbox(builder.load(builder.gep(given, [_LONG(at)])), kind, f"{name}: {names[at]}")
        for at, kind in enumerate(signature.args)
    ]
    thread = writer.call("PyEval_SaveThread", _POINTER)
    status, result = context.call_internal_no_propagate(builder, lowered.fndesc, signature, arguments)
    writer.call("PyEval_RestoreThread", ir.VoidType(), thread)
    writer.fail_if(status.is_error, "IndexError", f"an index is out of bounds in the kernel {name}")
    code, values = writer.box(result, signature.return_type)
    writer.leave(writer.call("Py_BuildValue", _POINTER, writer.text(code), *values, fixed=1))
    return writer.module
