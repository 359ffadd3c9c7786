"""Memory that Python and kernels share: records, buffers, and the addresses that join them.

Nothing here ever moves or is reused, so a handle or a view cannot come to show another character. The one
rule: whoever stores an address also keeps a reference to the object that owns it. 0 stands for "none".
"""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import ArrayLike, DTypeLike, NDArray

from engine_plugin.kernels.runtime.compiling import Doubles, Longs, Singles, inlined

Address: TypeAlias = int

CACHE_LINE = 64  # bytes
C_TYPES: dict[type, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}

address_of = ctypes.addressof


class Record(ctypes.Structure):
    """Fields that read the same way in Python and in a kernel. They start as zero."""

    __slots__ = ()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a component holds memory addresses and cannot be pickled: save its get_state()")


_Record = TypeVar("_Record", bound=Record)


def record(cls: type[_Record]) -> type[_Record]:
    """Lays out a `Record` from its int, float and bool annotations, in order."""
    cls._fields_ = [(name, C_TYPES[kind]) for name, kind in inspect.get_annotations(cls).items()]
    return cls


def accessor(cls: type[_Record]) -> Callable[[Address], _Record]:
    """The function with which a kernel opens the record at an address."""
    record_type = numba.from_dtype(np.dtype(cls))

    def open_record(typing_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(record_type))

        return record_type(numba.int64), generate

    return intrinsic(open_record)  # type: ignore[no-any-return]


def _viewer(element: Any) -> Any:
    array_type = element[::1]

    def view(typing_context: Any, address: Any, count: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            from numba.np.arrayobj import populate_array  # slow to import, and cached kernels do without

            array = context.make_array(array_type)(context, builder)
            size = context.get_constant(numba.intp, element.bitwidth // 8)
            data = builder.inttoptr(args[0], array.data.type)
            populate_array(array, data=data, shape=[args[1]], strides=[size], itemsize=size, meminfo=None)
            return array._getvalue()

        return array_type(numba.int64, numba.intp), generate

    return intrinsic(view)


# In a kernel: the array of `count` numbers at an address. numba's bounds checks, when on, use the count.
singles_at: Callable[[Address, int], Singles] = _viewer(numba.float32)
doubles_at: Callable[[Address, int], Doubles] = _viewer(numba.float64)
longs_at: Callable[[Address, int], Longs] = _viewer(numba.int64)


def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(args[0], pointer), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return numba.void(numba.int64), generate


# In a kernel: asks for the cache line at an address. Harmless for any address.
prefetch: Callable[[Address], None] = intrinsic(_prefetch)


@inlined
def prefetch_bytes(address: Address, size: int) -> None:
    for line in range(address & -CACHE_LINE, address + size, CACHE_LINE):
        prefetch(line)


class Buffer:
    """Zeroed numbers that start on a cache line."""

    __slots__ = ("_bytes", "_count", "_dtype", "address")

    def __init__(self, count: int, dtype: DTypeLike = np.float32) -> None:
        self._count = count
        self._dtype = np.dtype(dtype)
        self._bytes = bytearray(count * self._dtype.itemsize + CACHE_LINE)
        self.address: Address = -(-self._start() // CACHE_LINE) * CACHE_LINE

    __reduce__ = Record.__reduce__

    @classmethod
    def of(cls, values: ArrayLike, dtype: DTypeLike) -> "Buffer":
        """A buffer with a flat copy of `values`."""
        flat = np.ravel(values)
        buffer = cls(len(flat), dtype)
        buffer.array[:] = flat
        return buffer

    @property
    def array(self) -> NDArray[Any]:
        """A writable view, which keeps the memory alive."""
        return np.frombuffer(self._bytes, self._dtype, self._count, self.address - self._start())

    def _start(self) -> Address:
        return address_of(ctypes.c_char.from_buffer(self._bytes))
