"""Walks an entity through a level."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, as_vector, finite, sample_points
from engine_plugin.ecs.component import Grounded
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.saved import check_keys
from engine_plugin.ecs.settings import Setting
from engine_plugin.kernels.physics.moving import MoverRecord, find_footing

_MOST = 1e9
# The fields of the record, each with its least and greatest value.
_LIMITS = dict.fromkeys(("wish_x", "wish_z", "climb", "sunk"), (-_MOST, _MOST)) | {
    **dict.fromkeys(("radius", "height", "acceleration"), (1e-6, _MOST)),
    **dict.fromkeys(("step_height", "turn_time", "gravity"), (0, _MOST)),
    **dict.fromkeys(("pace", "speed"), (0, 2 * _MOST)),
    "max_slope": (0, 1.5),
    "placed_y": (-1e18, 1e18),
    "grounded": (0, 1),
}


class CharacterMover(Grounded):
    """Turns the entity's Transform to `wish`, and moves it the way it faces. See `install_gameplay`.

    Its body is an upright capsule, in the world's units whatever the Transform's scale. It slides along
    each `BoxCollider`, climbs slopes up to `max_slope` and stairs up to `step_height`, and falls off edges.
    `turn_time` is the seconds in which it turns about two thirds of the way.
    """

    __slots__ = ()

    radius = Setting(*_LIMITS["radius"])
    height = Setting(*_LIMITS["height"])
    step_height = Setting(*_LIMITS["step_height"])
    max_slope = Setting(*_LIMITS["max_slope"])
    acceleration = Setting(*_LIMITS["acceleration"])
    turn_time = Setting(*_LIMITS["turn_time"])
    gravity = Setting(*_LIMITS["gravity"])

    def __init__(
        self,
        radius: float = 0.3,
        height: float = 1.75,
        *,
        step_height: float = 0.3,
        max_slope: float = math.radians(45),
        acceleration: float = 9.0,
        turn_time: float = 0.12,
        gravity: float = 9.81,
    ) -> None:
        self._core = MoverRecord()
        self.radius, self.height, self.step_height, self.max_slope = radius, height, step_height, max_slope
        self.acceleration, self.turn_time, self.gravity = acceleration, turn_time, gravity

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)()
        twin.set_state(self.get_state())
        return twin

    @property
    def wish(self) -> ArrayLike:
        """The velocity that it tries for, in the world. The height is ignored."""
        return self._core.wish_x, 0.0, self._core.wish_z

    @wish.setter
    def wish(self, velocity: ArrayLike) -> None:
        x, _, z = as_vector(velocity, "wish")
        finite(math.hypot(x, z), "the speed of wish", 0, _MOST)
        self._core.wish_x, self._core.wish_z = x, z

    @property
    def speed(self) -> float:
        """How fast it really moves over the map: 0 against a wall. This is what a gait should follow."""
        return self._core.speed

    @property
    def grounded(self) -> bool:
        return self._core.grounded

    def jump(self, height: float) -> None:
        """Leaves the ground just fast enough to rise by `height`. In the air it does nothing."""
        height = finite(height, "height", 0, _MOST / 2)
        if self.grounded:
            self._core.climb, self._core.grounded = math.sqrt(2 * self.gravity * height), False

    @locked
    def ground_height(self, x: ArrayLike, z: ArrayLike) -> Floats:
        """The ground that it could step on from where it is, or NaN. Give this to `FootPlacement`."""
        xs, zs = sample_points(x, z)
        find_footing(np.array([self._core.address]), xs.ravel(), zs.ravel())
        return xs[()]

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return {name: getattr(self._core, name) for name in _LIMITS}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, _LIMITS, "CharacterMover")
        for name, value in [(name, finite(state[name], name, *_LIMITS[name])) for name in _LIMITS]:
            setattr(self._core, name, value)
