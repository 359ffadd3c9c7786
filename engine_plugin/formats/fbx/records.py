"""The tree of records that both FBX encodings hold."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.errors import ModelError
from engine_plugin.formats.text import decode


class Packed(NamedTuple):
    """An array that is only unpacked if someone needs it."""

    unpack: Callable[[], NDArray[Any]]


class Record:
    """A name, its values (numbers, bytes or arrays) and the records within it."""

    __slots__ = ("children", "name", "values")

    def __init__(self, name: bytes, values: list[Any], children: list["Record"]) -> None:
        self.name, self.values, self.children = name, values, children

    def all(self, name: bytes) -> Iterator["Record"]:
        return (child for child in self.children if child.name == name)

    def child(self, name: bytes) -> "Record":
        """The first record of this name, or an empty one."""
        for child in self.children:
            if child.name == name:
                return child
        return Record(name, [], [])

    def value(self, name: bytes, default: Any = None) -> Any:
        values = self.child(name).values
        return values[0] if values else default

    def text(self, name: bytes) -> str:
        value = self.value(name)
        return decode(value) if isinstance(value, bytes) else ""

    def floats(self, name: bytes, width: int | None = None) -> Floats:
        array = self.array(name).astype(np.float64, copy=False)
        if width is not None and len(array) % width:
            raise ModelError(f"{name.decode()} has {len(array)} numbers, which is no multiple of {width}")
        return array if width is None else array.reshape(-1, width)

    def integers(self, name: bytes) -> Ints:
        return self.array(name).astype(np.int64, copy=False)

    def array(self, name: bytes) -> NDArray[Any]:
        values = self.child(name).values
        if values and isinstance(values[0], Packed):
            return values[0].unpack()
        return np.array(values, dtype=np.float64)


def check_version(version: int) -> None:
    if version < 6000:
        raise ModelError(
            f"FBX version {version // 1000}.{version % 1000 // 100} ({version}) is too old: "
            "export it again as FBX 2011 or later, or update it with Autodesk's FBX Converter"
        )
