"""Keeps what is prepared from an asset on the asset itself."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

_T = TypeVar("_T")

_MOST_KEPT = 256  # a game that makes a new mask every frame must not grow without end


class _Asset(Protocol):
    _derived: dict[Any, Any]


def derived(asset: _Asset, key: Hashable, build: Callable[[], _T]) -> _T:
    """What `build` gives, made once per asset and key. Hold on to it while you use its addresses."""
    found: _T | None = asset._derived.get(key)
    if found is None:
        if len(asset._derived) >= _MOST_KEPT:
            asset._derived.clear()
        found = asset._derived[key] = build()
    return found
