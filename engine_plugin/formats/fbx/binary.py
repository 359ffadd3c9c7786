"""Binary FBX to records."""

import struct
import zlib
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets import limits
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.fbx.records import Packed, Record, check_version
from engine_plugin.formats.source import Source

SIGNATURE = b"Kaydara FBX"
_SCALARS = {"Z": "b", "B": "B", "C": "B", "Y": "h", "I": "i", "L": "q", "F": "f", "D": "d"}
_ARRAYS = {"b": "u1", "c": "u1", "i": "i4", "l": "i8", "f": "f4", "d": "f8"}
_STRINGS = b"SR"


def parse_binary(data: bytes, source: Source) -> tuple[Record, int]:
    """The root record and the file's version."""
    if len(data) < 27:
        raise ModelError("the file is truncated: it ends within the FBX header")
    order = ">" if data[22] else "<"
    (version,) = struct.unpack_from(order + "I", data, 23)
    check_version(version)
    return Record(b"", [], _Parser(data, order, version, source).records(27, len(data), 0)), version


class _Parser:
    def __init__(self, data: bytes, order: str, version: int, source: Source) -> None:
        self._data, self._source = data, source
        self._header = struct.Struct(order + ("QQQB" if version >= 7500 else "IIIB"))
        self._length = struct.Struct(order + "I").unpack_from
        self._array_header = struct.Struct(order + "III").unpack_from
        self._scalars = {ord(code): struct.Struct(order + kind) for code, kind in _SCALARS.items()}
        self._dtypes = {ord(code): np.dtype(order + kind) for code, kind in _ARRAYS.items()}

    def records(self, at: int, stop: int, depth: int) -> list[Record]:
        limits.check_limit(depth, limits.MAX_NESTING, "blocks within blocks")
        data, header = self._data, self._header
        records: list[Record] = []
        while at + header.size <= stop:
            end, count, size, name_size = header.unpack_from(data, at)
            if end == 0:
                return records
            first = at + header.size + name_size
            if not first + size <= end <= stop or count > size:
                raise _corrupt(at, len(data) < end)
            children = self.records(first + size, end, depth + 1) if first + size < end else []
            records.append(
                Record(data[at + header.size : first], self._values(first, first + size, count), children)
            )
            at = end
        if depth == 0:
            raise _corrupt(at, True)
        return records

    def _values(self, at: int, stop: int, count: int) -> list[Any]:
        data, scalars = self._data, self._scalars
        values: list[Any] = []
        for _ in range(count):
            code = data[at]
            if code in _STRINGS:
                start = at + 5
                at = start + self._length(data, at + 1)[0]
                values.append(data[start:at])
            elif code in scalars:
                scalar = scalars[code]
                values += scalar.unpack_from(data, at + 1)
                at += 1 + scalar.size
            elif code in self._dtypes:
                length, encoding, size = self._array_header(data, at + 1)
                values.append(
                    Packed(partial(self._array, self._dtypes[code], length, encoding, at + 13, size))
                )
                at += 13 + size
            else:
                raise _corrupt(at, False)
            if at > stop:
                raise _corrupt(stop, False)
        return values

    def _array(self, dtype: np.dtype[Any], length: int, encoding: int, at: int, size: int) -> NDArray[Any]:
        self._source.claim(length * 8, "an array")
        raw = self._data[at : at + size]
        if encoding == 1 and length:
            raw = zlib.decompressobj().decompress(raw, length * dtype.itemsize + 1)
        if encoding > 1 or (length and len(raw) != length * dtype.itemsize):
            raise ModelError(f"the array at byte {at:,} is corrupt: it does not hold its {length:,} numbers")
        return np.frombuffer(raw, dtype, length)


def _corrupt(at: int, is_short: bool) -> ModelError:
    return ModelError(f"the file is {'truncated or ' * is_short}corrupt, in the record at byte {at:,}")
