"""The base of assets."""

from typing import Any, Self


class Immutable:
    """An attribute can be set once. Copies are the object itself, so components copy without their assets."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            raise AttributeError(f"{type(self).__name__}.{name} is read-only: assets are shared")
        super().__setattr__(name, value)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _with(self, **changes: Any) -> Self:
        """A twin that shares everything else, caches included."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__ | changes)
        return twin
