"""Attributes that are checked as they are set."""

from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import LARGEST, as_vector, finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.ecs.component import core_of
from engine_plugin.kernels.physics.bodies import ALL_LAYERS

Check: TypeAlias = Callable[[Any, str], Any]  # takes a value and its name, and returns what to store

TINY = 1e-18


def number(low: float = -LARGEST, high: float = LARGEST) -> Check:
    return lambda value, what: finite(value, what, low, high)


def optional(check: Check) -> Check:
    return lambda value, what: None if value is None else check(value, what)


def entity_or_none(value: Any, what: str) -> int | None:
    if not isinstance(value, int | np.integer | None) or isinstance(value, bool):
        raise TypeError(f"{what} must be an entity or None, not {value!r}")
    return None if value is None else int(value)


def layer_bits(value: Any, what: str) -> int:
    """Collision layers, as the bits of a whole number. A negative one, such as ~4, leaves some out."""
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise TypeError(f"{what} must be a whole number with a bit for each layer, not {value!r}")
    if not -ALL_LAYERS - 1 <= value <= ALL_LAYERS:
        raise ValueError(f"{what} must fit in 32 bits, not {value!r}")
    return int(value) & ALL_LAYERS


def flag(value: object, what: str) -> bool:
    return bool(value)


class Settings:
    """Checks each value as it is set, so that a mistake is raised at the line that made it."""

    _checks: ClassVar[dict[str, Check]]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._checks:
            raise AttributeError(str(unknown_name(f"setting of {type(self).__name__}", name, self._checks)))
        super().__setattr__(name, self._checks[name](value, f"{type(self).__name__}.{name}"))


class Setting:
    """A number of its holder's core, which is a record, as a checked attribute."""

    def __init__(self, low: float = -LARGEST, high: float = LARGEST) -> None:
        self.low, self.high = low, high

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, owner: type) -> Self: ...
    @overload
    def __get__(self, holder: object, owner: type) -> float: ...
    def __get__(self, holder: Any, owner: type) -> Any:
        return self if holder is None else getattr(core_of(holder), self._name)

    def __set__(self, holder: Any, value: float) -> None:
        setattr(core_of(holder), self._name, finite(value, self._name, self.low, self.high))


class VectorSetting:
    """Three numbers of its holder's record, whose names end in _x, _y and _z."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._fields = name, [f"{name}_{axis}" for axis in "xyz"]

    def __get__(self, holder: Any, owner: type) -> Any:
        return self if holder is None else tuple(getattr(core_of(holder), field) for field in self._fields)

    def __set__(self, holder: Any, value: ArrayLike) -> None:
        for field, number in zip(self._fields, as_vector(value, self._name), strict=True):
            setattr(core_of(holder), field, number)
