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
from engine_plugin.ecs.settings import Setting, layer_bits
from engine_plugin.kernels.physics.bodies import ALL_LAYERS
from engine_plugin.kernels.physics.mover import MoverRecord
from engine_plugin.kernels.physics.moving import find_mover_ground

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
# Those that the first release did not save, and their values in such a state.
_ADDED = {"collides_with": ALL_LAYERS, "normal_y": 1.0} | dict.fromkeys(
    [
        *("keep_apart", "has_face", "face", "is_placed", "is_riding", "anchor_yaw", "landing_speed"),
        *(f"{name}_{axis}" for name in ("side", "push", "placed", "normal", "wall") for axis in "xz"),
        *(f"{name}_{axis}" for name in ("anchor", "carry", "velocity") for axis in "xyz"),
    ],
    0,
)


class CharacterMover(Grounded):
    """Turns the entity's Transform to `wish`, and moves it through the level. See `install_gameplay`.

    Its body is an upright capsule, in the world's units whatever the Transform's scale. It slides along
    colliders, climbs slopes up to `max_slope` and stairs up to `step_height`, and falls off edges.
    `turn_time` is the seconds in which it turns about two thirds of the way. With a `RootMotion` on the
    entity, that travel goes through the mover too.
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
        keep_apart: bool = False,
        collides_with: int = -1,
    ) -> None:
        self._core = MoverRecord(normal_y=1.0)
        self.keep_apart, self.collides_with = keep_apart, collides_with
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
    def face(self) -> float | None:
        """A yaw to turn to while it moves any way. It can be set from a direction. None faces the travel."""
        return self._core.face if self._core.has_face else None

    @face.setter
    def face(self, face: float | ArrayLike | None) -> None:
        if isinstance(face, float | int | np.number):
            self._core.face = finite(float(face), "face")
        elif face is not None:
            x, _, z = as_vector(face, "face")
            if not (x or z):
                return  # A stick at rest, or an aim straight up, leaves it as it is.
            self._core.face = math.atan2(x, z)
        self._core.has_face = face is not None

    @property
    def keep_apart(self) -> bool:
        """Whether it keeps out of other movers. Two that both do share the push."""
        return self._core.keep_apart

    @keep_apart.setter
    def keep_apart(self, keep_apart: bool) -> None:
        self._core.keep_apart = bool(keep_apart)

    @property
    def collides_with(self) -> int:
        """The collision layers that it minds, as bits."""
        return self._core.collides_with

    @collides_with.setter
    def collides_with(self, layers: int) -> None:
        self._core.collides_with = layer_bits(layers, "collides_with")

    @property
    def speed(self) -> float:
        """How fast it really moves over its ground: 0 against a wall. This is what a gait should follow."""
        return self._core.speed

    @property
    def velocity(self) -> Floats:
        """In the world, with its fall and the motion of its platform."""
        return np.array([self._core.velocity_x, self._core.velocity_y, self._core.velocity_z])

    @property
    def ground_normal(self) -> Floats:
        """That of the ground that it stands or slides on. In the air it points straight up."""
        return np.array([self._core.normal_x, self._core.normal_y, self._core.normal_z])

    @property
    def ground_entity(self) -> int | None:
        """The entity whose collider it stands on, if any."""
        return self._core.ground_entity or None

    @property
    def landing_speed(self) -> float:
        """How fast it met the ground, if it landed in the latest tick. Otherwise 0."""
        return self._core.landing_speed

    @property
    def grounded(self) -> bool:
        return self._core.grounded

    def jump(self, height: float) -> None:
        """Leaves the ground just fast enough to rise by `height`. In the air it does nothing."""
        height = finite(height, "height", 0, _MOST / 2)
        if self.grounded:
            self._core.climb, self._core.grounded = math.sqrt(2 * self.gravity * height), False

    def push(self, velocity: ArrayLike) -> None:
        """Adds to its velocity, as a blow does. On the ground that dies away by its `acceleration`."""
        x, y, z = as_vector(velocity, "velocity")
        core = self._core
        finite(math.hypot(core.push_x + x, core.climb + y, core.push_z + z), "the speed of a push", 0, _MOST)
        core.push_x, core.push_z = core.push_x + x, core.push_z + z
        if y > 0 or not core.grounded:
            core.climb, core.grounded = core.climb + y, False

    @locked
    def ground_height(self, x: ArrayLike, z: ArrayLike) -> Floats:
        """The ground that it could step on from where it is, or NaN. Give this to `FootPlacement`."""
        xs, zs = sample_points(x, z)
        find_mover_ground(np.array([self._core.address]), xs.ravel(), zs.ravel())
        return xs[()]

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return {name: getattr(self._core, name) for name in (*_LIMITS, *_ADDED)}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, _LIMITS, "CharacterMover", _ADDED)
        values = {name: finite(state[name], name, *_LIMITS[name]) for name in _LIMITS}
        values |= {name: finite(state.get(name, value), name) for name, value in _ADDED.items()}
        values["collides_with"] = layer_bits(state.get("collides_with", -1), "collides_with")
        for name, value in values.items():
            setattr(self._core, name, value)
        self._core.ground_entity = 0
