"""Turning, moving or scaling one joint."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of, joint_index
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import as_direction, as_quaternion, as_scale, as_vector, finite
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.kernels.layers.offsets import OffsetRecord, SpotRecord, offset_joints
from engine_plugin.layers.layer import Layer
from engine_plugin.layers.spaces import TURN_SPACES, TurnSpace, space_code
from engine_plugin.layers.step import LayerContext, Step
from engine_plugin.tables.rig_table import rig_table


class JointOffset(Layer):
    """Turns a joint by `angle` about `axis`, or by a quaternion, moves it by `position`, and scales it.

    That is on top of the pose. With `override`, each part that is given starts from the rest pose instead.
    `space` is one of those of `Skeleton.turn_joint`.
    """

    _RECORD = OffsetRecord

    def __init__(
        self,
        joint: Joint,
        axis: ArrayLike = (0.0, 1.0, 0.0),
        angle: float | None = None,
        *,
        rotation: ArrayLike | None = None,
        position: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        space: TurnSpace = "character",
        override: bool = False,
        weight: float = 1.0,
    ) -> None:
        if not isinstance(joint, str | int | np.integer):
            raise TypeError(f"joint must be a name, a role or an index, not {joint!r}")
        if angle is not None and rotation is not None:
            raise ValueError("JointOffset takes an angle or a rotation, not both")
        space_code(space, TURN_SPACES)
        self._joint, self._space = joint, space
        self.axis, self.position, self.scale = axis, position, scale
        self.override, self.weight = override, weight
        if rotation is not None:
            self.rotation = rotation
        elif angle is not None or (position is None and scale is None):
            self.angle = 0.0 if angle is None else angle

    @property
    def angle(self) -> float:
        return float(self._core.angle)

    @angle.setter
    def angle(self, angle: float) -> None:
        self._core.angle, self._core.turns = finite(angle, "angle"), True

    @property
    def axis(self) -> ArrayLike:
        return self._core.axis_x, self._core.axis_y, self._core.axis_z

    @axis.setter
    def axis(self, axis: ArrayLike) -> None:
        as_direction(axis, "axis")  # It reads back as it was given.
        self._core.axis_x, self._core.axis_y, self._core.axis_z = as_vector(axis, "axis")

    @property
    def rotation(self) -> ArrayLike:
        """`axis` and `angle` as a quaternion, x y z w."""
        return tuple(quaternions.from_axis_angle(self.axis, self.angle).tolist())

    @rotation.setter
    def rotation(self, rotation: ArrayLike) -> None:
        *axis, w = as_quaternion(rotation, "rotation")
        if any(axis):
            self.axis = axis
        self.angle = math.copysign(2 * math.atan2(math.hypot(*axis), abs(w)), w)

    @property
    def position(self) -> ArrayLike | None:
        state = self._core
        return (state.position_x, state.position_y, state.position_z) if state.moves else None

    @position.setter
    def position(self, position: ArrayLike | None) -> None:
        state = self._core
        if position is not None:
            state.position_x, state.position_y, state.position_z = as_vector(position, "position")
        state.moves = position is not None

    @property
    def scale(self) -> ArrayLike | None:
        """Along the joint's own axes. It also takes one number."""
        state = self._core
        return (state.scale_x, state.scale_y, state.scale_z) if state.scales else None

    @scale.setter
    def scale(self, scale: ArrayLike | None) -> None:
        state = self._core
        if scale is not None:
            state.scale_x, state.scale_y, state.scale_z = as_scale(scale)
        state.scales = scale is not None

    @property
    def override(self) -> bool:
        return bool(self._core.override)

    @override.setter
    def override(self, override: bool) -> None:
        self._core.override = bool(override)

    def _arguments(self) -> dict[str, Any]:
        return {"joint": self._joint, "space": self._space}

    def _prepare(self, context: LayerContext) -> Step:
        rig, space = context.rig, self._space
        joint = joint_index(rig, self._joint, "JointOffset")
        return Step(
            offset_joints, derived(rig, (JointOffset, joint, space), lambda: _plan(rig, joint, space))
        )


def _plan(rig: Rig, joint: int, space: TurnSpace) -> SpotRecord:
    spot = SpotRecord.of(joint=joint, space=TURN_SPACES[space], rest=rig_table(rig).rest_skeleton)
    axes = figure_of(rig).frame if space == "character" else np.eye(3)
    spot.qx, spot.qy, spot.qz, spot.qw = quaternions.from_matrix(axes)
    return spot
