"""Memory that Python and kernels share: records, buffers, and the addresses that join them.

Nothing here ever moves or is reused, so a handle or a view cannot come to show another character. Whoever
stores an address must keep its owner alive. `Record.of`, `Record.point` and `AddressTable.put` see to that.
"""

import ctypes
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from engine_plugin.kernels.runtime.compiling import inlined, inner
from engine_plugin.kernels.runtime.types import Address, Doubles, Longs, Rows, Singles

CACHE_LINE = 64  # bytes
_HUGE = 1 << 22  # From so many bytes on, numpy asks the system for huge pages, which a search misses less.
_C_TYPES: dict[Any, Any] = {
    Address: ctypes.c_int64,
    int: ctypes.c_int64,
    float: ctypes.c_double,
    bool: ctypes.c_bool,
}


class Owner(Protocol):
    """Keeps the memory at its address alive, and all that is reached from there."""

    @property
    def address(self) -> Address: ...


class Record(ctypes.Structure):
    """Fields that read the same way in Python and in a kernel. They start as zero."""

    __slots__ = ("_owners",)

    if TYPE_CHECKING:

        @property
        def address(self) -> Address: ...

    else:
        address = property(ctypes.addressof)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a component holds memory addresses and cannot be pickled: save its get_state()")

    @classmethod
    def of(cls, **fields: Any) -> Self:
        """A record with these values. Each `Address` field takes an `Owner` or None, and keeps it alive."""
        made, declared = cls(), _declared[cls]
        for field, value in fields.items():
            if value is not None:
                setattr(made, field, value.address if declared[field] is Address else value)
        made._owners = tuple(fields.values())
        return made

    def clone(self) -> Self:
        """A copy of a record that no longer changes. It keeps the original alive, and so its owners."""
        twin = type(self).from_buffer_copy(self)
        twin._owners = self
        return twin

    def point(self, field: str, owner: Owner | None) -> None:
        """Sets an `Address` field, and keeps its owner alive until the next call for that field."""
        address, owners = 0 if owner is None else owner.address, vars(self)
        # Ctrl-C arrives only after a call, so the old owner outlives its address.
        _previous, owners[field] = owners.get(field), owner
        setattr(self, field, address)


_Record = TypeVar("_Record", bound=Record)
_declared: dict[type, dict[str, Any]] = {}


def record(cls: type[_Record]) -> type[_Record]:
    """Lays out a `Record` from its annotations, after those of its bases, which must not be laid out."""
    declared = [inspect.get_annotations(base) for base in reversed(cls.__mro__)]
    fields = _declared[cls] = {name: kind for own in declared for name, kind in own.items()}
    for name, kind in fields.items():
        if sum(name in own for own in declared) > 1:
            raise TypeError(f"{cls.__name__}.{name} is a field of one of its bases too")
        if kind not in _C_TYPES:
            raise TypeError(f"{cls.__name__}.{name} must be an int, float, bool or Address, not {kind!r}")
    cls._fields_ = [(name, _C_TYPES[kind]) for name, kind in fields.items()]
    return cls


def declared_fields(cls: type[Record]) -> Mapping[str, Any]:
    """The annotation of each field, in order."""
    if cls not in _declared:
        raise TypeError(f"{cls.__name__} needs @record")
    return _declared[cls]


@cache
def row_dtype(cls: type[Record]) -> np.dtype[Any]:
    declared_fields(cls)  # It refuses a class that is not laid out.
    return np.dtype(cls)


def one_row(row: _Record) -> Rows[_Record]:
    """A view of a record as a table, for a kernel that serves many."""
    return cast(Rows[_Record], np.frombuffer(row, row_dtype(type(row))))  # type: ignore[call-overload]


def accessor(cls: type[_Record]) -> Callable[[Address], _Record]:
    """The function with which a kernel opens the record at an address."""
    return inner("accessor", row_dtype(cls))  # type: ignore[no-any-return]


# In a kernel: the array of `count` numbers at an address. numba's bounds checks, when on, use the count.
singles_at: Callable[[Address, int], Singles] = inner("viewer", np.dtype(np.float32))
doubles_at: Callable[[Address, int], Doubles] = inner("viewer", np.dtype(np.float64))
longs_at: Callable[[Address, int], Longs] = inner("viewer", np.dtype(np.int64))
# In a kernel: asks for the cache line at an address. Harmless for any address.
prefetch: Callable[[Address], None] = inner("prefetch")


@inlined
def prefetch_bytes(address: Address, size: int) -> None:
    for line in range(address & -CACHE_LINE, address + size, CACHE_LINE):
        prefetch(line)


class Buffer:
    """Zeroed numbers that start on a cache line, for a kernel to read."""

    __slots__ = ("_bytes", "_count", "_dtype", "address")

    def __init__(self, count: int, dtype: DTypeLike = np.float32) -> None:
        self._count = count
        self._dtype = np.dtype(dtype)
        size = count * self._dtype.itemsize + CACHE_LINE
        self._bytes = bytearray(size) if size < _HUGE else np.zeros(size, np.uint8).data
        self.address: Address = -(-self._start() // CACHE_LINE) * CACHE_LINE

    __reduce__ = Record.__reduce__

    def __deepcopy__(self, memo: object) -> "Buffer":
        return Buffer.of(self.array, self._dtype)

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
        return ctypes.addressof(ctypes.c_char.from_buffer(self._bytes))


class RecordArray:
    """Copies of records side by side. It keeps the originals, and so all that they point to."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._originals = records
        self._copies = Buffer.of(np.frombuffer(b"".join(map(bytes, records)), np.uint8), np.uint8)
        self.address = self._copies.address


class AddressArray:
    """The addresses of some owners as int64, with 0 for None. It keeps the owners alive."""

    def __init__(self, owners: Sequence[Owner | None]) -> None:
        self._owners = owners
        self._numbers = (ctypes.c_int64 * len(owners))(*(0 if one is None else one.address for one in owners))
        self.address = ctypes.addressof(self._numbers)
