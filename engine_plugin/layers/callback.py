"""A function of the game's that layers call."""

from typing import Any


class Callback:
    """Equal for equal functions, so that all who share one ask it once a tick."""

    def __init__(self, function: Any) -> None:
        self.function = function
        # Each mention of a method makes a new object.
        self._key = id(getattr(function, "__self__", None)), id(getattr(function, "__func__", function))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callback) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)
