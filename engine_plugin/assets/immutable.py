"""The base of assets, and the cache of what is worked out from each."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

_A = TypeVar("_A", bound="Immutable")
_T = TypeVar("_T")

_MOST_DERIVED = 256  # A game that makes a new mask in every frame must not grow without end.


class Immutable:
    """An attribute can be set once. Copies are the object itself, so components copy without their assets."""

    _members: ClassVar[
        frozenset[str]
    ]  # The names that the class has. An instance holds those only as caches.

    def __init_subclass__(cls) -> None:
        cls._members = frozenset(dir(cls))

    def __setattr__(self, name: str, value: Any) -> None:
        attributes = self.__dict__
        if name in attributes or name in self._members:
            raise _read_only(self, name)
        attributes[name] = value

    def __delattr__(self, name: str) -> None:
        raise _read_only(self, name)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the caches, some of which hold memory addresses."""
        return {name: value for name, value in vars(self).items() if name not in self._members}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _freeze(tuple(state.values()))  # Pickling makes arrays writable.
        vars(self).update(state)

    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}


def derived(asset: Immutable, key: Hashable, build: Callable[[], _T]) -> _T:
    """What `build` gives, made once per asset and key. Hold on to it while you use its addresses."""
    cache = asset._derived
    found: _T | None = cache.get(key)
    if found is None:
        if len(cache) >= _MOST_DERIVED:
            cache.clear()
        found = cache[key] = build()
    return found


def relabelled(asset: _A, **changes: Any) -> _A:
    """A twin that shares the caches too, for changes on which nothing that is derived depends."""
    twin = object.__new__(type(asset))
    vars(twin).update(vars(asset), _derived=asset._derived, **changes)
    return twin


def replaced(asset: _A, **changes: Any) -> _A:
    """A twin with other attributes, which are not checked, and with empty caches."""
    twin = object.__new__(type(asset))
    vars(twin).update(asset.__getstate__(), **changes)
    return twin


def _read_only(asset: Immutable, name: str) -> AttributeError:
    return AttributeError(f"{type(asset).__name__}.{name} is read-only: assets are shared")


def _freeze(value: object) -> None:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif isinstance(value, tuple):
        for item in value:
            _freeze(item)
