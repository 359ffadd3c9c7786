"""The base of components that are a few plain values."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from engine_plugin.assets.arrays import LARGEST, finite
from engine_plugin.assets.errors import unknown_name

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


def flag(value: object, what: str) -> bool:
    return bool(value)


class Settings:
    """Checks each value as it is set, so that a mistake is raised at the line that made it."""

    _checks: ClassVar[dict[str, Check]]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._checks:
            raise AttributeError(str(unknown_name(f"setting of {type(self).__name__}", name, self._checks)))
        super().__setattr__(name, self._checks[name](value, f"{type(self).__name__}.{name}"))
