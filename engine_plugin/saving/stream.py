"""Small whole numbers as bytes. One function both writes and reads a value, so that the two cannot differ."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")

VERSION = 1
CHARACTER, POSE = 0xC0, 0xA0  # The first byte is one of these plus the version.
_MOST_BYTES = 1 << 22
_LARGEST = 2.0**62


class Stream:
    """With `data` it reads: each method ignores the value that it is given, and returns the next one."""

    def __init__(self, kind: int, data: bytes | None = None) -> None:
        self._kind, self.is_reading = kind, data is not None
        self._bytes, self._at = bytearray() if data is None else _opened(kind, data), 0

    def packet(self) -> bytes:
        """The first byte, the numbers deflated, and a CRC-32 of both."""
        body = bytes([self._kind + VERSION]) + zlib.compress(self._bytes, 9, wbits=-15)
        return body + zlib.crc32(body).to_bytes(4, "little")

    def whole(self, value: int | None) -> int:
        """Seven bits to a byte, with the sign in the lowest."""
        if not self.is_reading:
            left = 2 * abs(int(value or 0)) - ((value or 0) < 0)
            while left > 127:
                self._bytes.append(left & 127 | 128)
                left >>= 7
            self._bytes.append(left)
            return int(value or 0)
        found = 0
        for shift in range(0, 70, 7):
            if self._at == len(self._bytes):
                break
            byte, self._at = self._bytes[self._at], self._at + 1
            found |= (byte & 127) << shift
            if byte < 128:
                return -(found + 1 >> 1) if found & 1 else found >> 1
        raise ValueError("it ends too soon")

    def number(self, value: float | None, step: float, origin: float = 0.0) -> float:
        """It is rounded to a multiple of `step`, and is shortest near `origin`."""
        if not (self.is_reading or math.isfinite(value or 0)):
            raise ValueError(f"it holds {value}")
        base, steps = round(origin / step), round(min(max((value or 0) / step, -_LARGEST), _LARGEST))
        return (base + self.whole(steps - base)) * step

    def numbers(self, values: dict[str, Any], steps: Mapping[str, float]) -> None:
        for name, step in steps.items():
            values[name] = self.number(values.get(name), step)

    def flags(self, values: dict[str, Any], *names: str) -> None:
        bits = self.whole(sum(bool(values.get(name)) << place for place, name in enumerate(names)))
        values.update({name: bool(bits >> place & 1) for place, name in enumerate(names)})

    def choice(self, value: _T | None, choices: Sequence[_T]) -> _T:
        return choices[self._count(0 if self.is_reading else choices.index(value), len(choices) - 1)]

    def text(self, value: str | None) -> str:
        encoded = (value or "").encode()
        size = self._count(len(encoded), len(self._bytes) - self._at)
        if not self.is_reading:
            self._bytes += encoded
            return value or ""
        self._at += size
        return self._bytes[self._at - size : self._at].decode()

    def each(self, values: Sequence[Any] | None, one: Callable[[Any], _T]) -> list[_T]:
        """In reading, `one` is given None."""
        count = self._count(len(values or ()), len(self._bytes) - self._at)
        return list(map(one, [None] * count if self.is_reading else values or ()))

    def optional(self, value: Any, one: Callable[[Any], _T]) -> _T | None:
        return one(None if self.is_reading else value) if self.whole(value is not None) else None

    def _count(self, count: int, most: int) -> int:
        count = self.whole(count)
        if self.is_reading and not 0 <= count <= most:
            raise ValueError("it counts more than there is")
        return count


def _opened(kind: int, data: bytes) -> bytearray:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"data must be bytes, not {data!r:.80}")
    data = bytes(data)
    if len(data) < 6 or zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], "little"):
        raise ValueError("it is damaged or cut short")
    if data[0] & 0xE0 != kind:
        raise ValueError("it is another kind of packet")
    if data[0] - kind != VERSION:
        raise ValueError(f"it has version {data[0] - kind}, and this esper-rig reads version {VERSION}")
    try:
        return bytearray(zlib.decompressobj(-15).decompress(data[1:-4], _MOST_BYTES))
    except zlib.error:
        raise ValueError("it is damaged") from None
