"""Where an entity stands."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import ORIGIN, UNTURNED, Floats, as_quaternion, as_scale, as_vector, finite
from engine_plugin.ecs.component import Placed
from engine_plugin.ecs.saved import check_keys
from engine_plugin.kernels.records import TransformRecord

_SAVED = "position", "rotation", "scale"


class Transform(Placed):
    """Scales, rotates and then moves a model into the world.

    `position`, `rotation` (x y z w) and `scale` are live arrays: `transform.position[0] += 1` takes effect.
    `scale` also takes one number.
    """

    __slots__ = ("_view",)

    def __init__(
        self, position: ArrayLike = ORIGIN, rotation: ArrayLike = UNTURNED, scale: ArrayLike = 1.0
    ) -> None:
        self._core = TransformRecord(
            *(position if position is ORIGIN else as_vector(position, "position")),
            *(rotation if rotation is UNTURNED else as_quaternion(rotation, "rotation")),
            *as_scale(scale),
        )
        self._view: Floats | None = None

    @property
    def _values(self) -> Floats:
        """The record as an array. It is made on first use, since only kernels read most of a crowd."""
        if self._view is None:
            self._view = np.frombuffer(self._core)  # type: ignore[call-overload]
        return self._view

    def __repr__(self) -> str:
        position, rotation, scale = (part.round(4).tolist() for part in np.split(self._values, [3, 7]))
        return f"Transform({position=}, {rotation=}, {scale=})"

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)()
        twin._values[:] = self._values
        return twin

    @property
    def position(self) -> Floats:
        return self._values[:3]

    @position.setter
    def position(self, value: ArrayLike) -> None:
        self._values[:3] = as_vector(value, "position")

    @property
    def rotation(self) -> Floats:
        return self._values[3:7]

    @rotation.setter
    def rotation(self, value: ArrayLike) -> None:
        self._values[3:7] = as_quaternion(value, "rotation")

    @property
    def scale(self) -> Floats:
        return self._values[7:]

    @scale.setter
    def scale(self, value: ArrayLike) -> None:
        self._values[7:] = as_scale(value)

    @property
    def forward(self) -> Floats:
        """Where the entity faces: its +Z, which is the front of a glTF model."""
        x, y, z, w = self.rotation.tolist()
        squared = x * x + y * y + z * z + w * w
        twice = 2 / squared if squared else 0.0
        return np.array([twice * (x * z + w * y), twice * (y * z - w * x), 1 - twice * (x * x + y * y)])

    @property
    def yaw(self) -> float:
        """The heading about Y: 0 faces +Z, and π/2 faces +X. Setting it stands the entity upright."""
        x, _, z = self.forward.tolist()
        return math.atan2(x, z)

    @yaw.setter
    def yaw(self, angle: float) -> None:
        half = finite(angle, "yaw") / 2
        self._values[3:7] = 0.0, math.sin(half), 0.0, math.cos(half)

    @property
    def matrix(self) -> Floats:
        """4x4, from model space to the world, for column vectors."""
        return quaternions.compose(self.position, quaternions.unit_rotations(self.rotation), self.scale)

    def look_at(self, target: ArrayLike, up: ArrayLike = (0.0, 1.0, 0.0)) -> None:
        """Turns `forward` to a point in the world. For the entity's own position, nothing changes."""
        forward = quaternions.normalize(as_vector(target, "target") - self.position)
        if not forward.any():
            return
        for upward in (quaternions.normalize(as_vector(up, "up")), (0, 0, -forward[1]), (0, 1, 0)):
            left = np.cross(upward, forward)
            if left @ left > 1e-12:
                break
        left = quaternions.normalize(left)
        self._values[3:7] = quaternions.from_matrix(np.column_stack([left, np.cross(forward, left), forward]))

    def get_state(self) -> dict[str, Any]:
        """Plain data for a saved game."""
        return {name: getattr(self, name).tolist() for name in _SAVED}

    def set_state(self, state: dict[str, Any]) -> None:
        """Takes what `get_state` gave. On an error, nothing changes."""
        check_keys(state, _SAVED, "Transform")
        checked = Transform(**state)
        if np.allclose(checked.rotation, state["rotation"], rtol=0, atol=1e-12):
            checked.rotation[:] = state["rotation"]  # to the last bit, so that a replay does not drift
        self._values[:] = checked._values
