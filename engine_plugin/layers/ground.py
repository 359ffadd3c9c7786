"""Asks a game's ground function for the heights of many points."""

import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from engine_plugin.ecs.lock import unlocked
from engine_plugin.kernels.runtime.types import Doubles
from engine_plugin.layers.callback import Callback

Ground: TypeAlias = Callable[[Any, Any], Any]


class _UsedAsNumber(TypeError, ValueError):
    """numpy raises one of these two, and a function that catches either must still work."""


class _Probe(np.ndarray[Any, np.dtype[np.float64]]):  # From numpy 2.5 on, NDArray cannot be a base.
    """Coordinates that tell when a function takes them for one number, as `math.sin` and `if` do."""

    def __float__(self) -> float:
        if self.size != 1:
            raise _UsedAsNumber("an array of coordinates was used as one number")
        return float(self.item())

    def __bool__(self) -> bool:
        return bool(float(self))

    def __int__(self) -> int:
        return int(float(self))

    def __index__(self) -> int:
        return int(self)

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(float(self))

    def __round__(self, digits: Any = None) -> Any:
        return round(float(self), digits)


class GroundFunction(Callback):
    function: Ground
    _takes_arrays: bool | None = None  # It is None until the function has shown which.

    def heights(self, xs: Doubles, zs: Doubles) -> Doubles:
        """A system calls this, with the lock held."""
        return unlocked(self._try_arrays if self._takes_arrays is None else self._ask, xs, zs)

    def _ask(self, xs: Doubles, zs: Doubles) -> Doubles:
        return (
            self._checked(self.function(xs.copy(), zs.copy()), xs, zs)
            if self._takes_arrays
            else self._one_by_one(xs, zs)
        )

    def _try_arrays(self, xs: Doubles, zs: Doubles) -> Doubles:
        try:
            found = self.function(xs.copy().view(_Probe), zs.copy().view(_Probe))
        except (TypeError, ValueError, IndexError) as error:
            if not isinstance(error, _UsedAsNumber) and not isinstance(error.__context__, _UsedAsNumber):
                self._excuse(error, xs, zs)
        else:
            return self._checked(found, xs, zs)
        self._takes_arrays = False
        return self._one_by_one(xs, zs)

    def _excuse(self, error: Exception, xs: Doubles, zs: Doubles) -> None:
        """Raises the error, unless the function takes numbers and fails on arrays every time."""
        try:
            self.function(float(xs[0]), float(zs[0]))
        except Exception as other:
            raise error from other
        try:
            self.function(xs.copy(), zs.copy())
        except type(error):
            self._takes_arrays = False
            warnings.warn(
                f"the ground function raised {error!r} for arrays, so it is called for each point instead",
                RuntimeWarning,
                stacklevel=1,
            )
        else:
            raise error

    def _checked(self, found: Any, xs: Doubles, zs: Doubles) -> Doubles:
        if np.shape(found) == xs.shape:
            self._takes_arrays = True
            return np.array(found, dtype=np.float64)
        if np.shape(found):
            raise ValueError(f"ground must give {len(xs)} heights, not an array of shape {np.shape(found)}")
        # One number may be a level floor, but also a norm or maximum taken over all the points.
        if all(self.function(float(xs[at]), float(zs[at])) == found for at in (0, -1)):
            return np.full(len(xs), found, dtype=np.float64)
        self._takes_arrays = False
        return self._one_by_one(xs, zs)

    def _one_by_one(self, xs: Doubles, zs: Doubles) -> Doubles:
        heights = np.array(list(map(self.function, xs.tolist(), zs.tolist())), dtype=np.float64)
        if heights.shape != xs.shape:
            raise ValueError(
                f"ground must give one height for a point, not an array of shape {heights.shape[1:]}"
            )
        return heights
