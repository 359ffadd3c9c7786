"""Saves work on characters that are far away or out of view."""

from typing import Any, Self

from engine_plugin.assets.arrays import finite
from engine_plugin.ecs.component import Component
from engine_plugin.kernels.world.detail import DetailRecord


class LevelOfDetail(Component[DetailRecord]):
    """Poses the entity only every few ticks. Its clocks, events and root motion stay exact.

    Each `distance` from the camera adds a tick between poses, up to one pose in `slowest` ticks. That is also
    the rate of an entity that the latest draw culled. While a pose is held, writes to its joints are dropped.

    Beyond `far` its feet ignore the ground, and its finer layers rest. By default that is twice `distance`
    for one with a `Locomotion`, and others keep their layers.
    """

    __slots__ = ()

    def __init__(self, distance: float = 20.0, *, slowest: int = 8, far: float | None = None) -> None:
        self._core = DetailRecord()
        self.distance, self.slowest, self.far = distance, slowest, far

    def _copy(self, memo: dict[Any, Any]) -> Self:
        return type(self)(self.distance, slowest=self.slowest, far=self.far)

    def _settings(self) -> dict[str, Any]:
        return {"distance": self.distance, "slowest": self.slowest, "far": self.far}

    @property
    def distance(self) -> float:
        return self._core.distance

    @distance.setter
    def distance(self, distance: float) -> None:
        self._core.distance = finite(distance, "distance", 1e-9)

    @property
    def slowest(self) -> int:
        return self._core.slowest

    @slowest.setter
    def slowest(self, ticks: int) -> None:
        self._core.slowest = int(finite(ticks, "slowest", 1, 1e6))

    @property
    def far(self) -> float | None:
        return self._core.far or None

    @far.setter
    def far(self, distance: float | None) -> None:
        self._core.far = 0.0 if distance is None else finite(distance, "far", 1e-9)

    @property
    def interval(self) -> int:
        """The ticks from one pose to the next, as of the latest tick."""
        return max(self._core.interval, 1)
