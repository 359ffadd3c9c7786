"""An entity's pose."""

from typing import Any, Literal, Self, TypeAlias

import esper
import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, as_quaternion, as_vector, finite
from engine_plugin.assets.errors import unknown_name
from engine_plugin.assets.rig import Joint, Pose, Rig, morph_indices
from engine_plugin.components.transform import Transform, _as_scale
from engine_plugin.ecs.component import Component
from engine_plugin.kernels import joints, records
from engine_plugin.kernels.runtime.memory import Address, address_of
from engine_plugin.kernels.runtime.slabs import Row
from engine_plugin.tables.rig_table import rig_table

Space: TypeAlias = Literal["parent", "model", "world"]
TurnSpace: TypeAlias = Literal["joint", "parent", "character", "model", "world"]

READ_SPACES = {"parent": joints.PARENT_SPACE, "model": joints.MODEL_SPACE, "world": joints.WORLD_SPACE}
TURN_SPACES = {"joint": joints.JOINT_SPACE, "character": joints.MODEL_SPACE, **READ_SPACES}


def space_code(space: str, known: dict[str, int]) -> int:
    if space not in known:
        raise unknown_name("space", space, known)
    return known[space]


def character_to_model(rig: Rig, rotations: ArrayLike) -> Floats:
    """Rotations about the character's left (x), up (y) and forward (z), as rotations in model space."""
    body = rig.humanoid
    given = np.asarray(rotations, dtype=np.float64)
    return np.concatenate([given[..., :3] @ np.array([body.left, body.up, body.forward]), given[..., 3:]], -1)


class Skeleton(Component):
    """The pose of a rig. With no player it holds the rest pose.

    A joint is a name, a humanoid role or an index. Reads see every earlier write. Each tick starts again from
    the blended pose, so write from a processor at `Stage.PROCEDURAL` or later.
    """

    __slots__ = ("_address", "_entity", "_pose", "_record", "_rig", "_table", "_transform")

    def __init__(self, rig: Rig) -> None:
        if not isinstance(rig, Rig):
            raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r}")
        self._rig = rig
        self._table = rig_table(rig)
        self._pose = Row(self._table.poses)
        self._record = records.SkeletonRecord(self._table.address, self._pose.address)
        self._address = address_of(self._record)
        self._entity = 0  # where it was last seen
        self._transform: Transform | None = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = type(self)(self._rig)
        twin._pose.array[:] = self._pose.array
        twin._record.moved = self._record.moved
        return twin

    @property
    def rig(self) -> Rig:
        return self._rig

    @property
    def pose(self) -> Pose:
        """A snapshot of all joints and morph weights."""
        return self._table.unpack(self._rig, self._flat_pose())

    def joint_position(self, joint: Joint, space: Space = "model") -> Floats:
        return self._read(joint, space)[:3]

    def joint_rotation(self, joint: Joint, space: Space = "model") -> Floats:
        """A quaternion, x y z w."""
        return self._read(joint, space)[12:]

    def joint_matrix(self, joint: Joint, space: Space = "model") -> Floats:
        """4x4, for column vectors."""
        origin, *tips = self._read(joint, space)[:12].reshape(4, 3)
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = (tips - origin).T, origin
        return matrix

    def morph_weight(self, morph: str | int) -> float:
        return float(self.pose.morph_weights[morph_indices(self._rig, morph)[0]])

    def turn_joint(self, joint: Joint, axis: ArrayLike, angle: float, space: TurnSpace = "character") -> None:
        """Turns a joint, and all below it, by `angle` radians about `axis`.

        In "character" space x is the character's left, y up and z forward, whatever the file's axes.
        """
        code = space_code(space, TURN_SPACES)
        direction = as_vector(axis, "axis")
        if not any(direction):
            raise ValueError("axis must not be all zeros")
        rotation = quaternions.from_axis_angle(direction, finite(angle, "angle"))
        if space == "character":
            rotation = character_to_model(self._rig, rotation)
        turn = np.ascontiguousarray(rotation, dtype=np.float64)
        joints.turn_joint(self._address, self._placement(code), self._rig.index(joint), code, turn)

    def set_joint(
        self,
        joint: Joint,
        *,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        """Replaces a joint's position, rotation or scale in its parent's space."""
        index = self._rig.index(joint)
        writes = []
        if position is not None:
            writes.append((records.TRANSLATION, (*as_vector(position, "position"), 0.0)))
        if rotation is not None:
            writes.append((records.ROTATION, as_quaternion(rotation, "rotation")))
        if scale is not None:
            writes.append((records.SCALE, (*_as_scale(scale), 0.0)))
        for kind, (x, y, z, w) in writes:
            joints.write_joint(self._address, kind, index, x, y, z, w)

    def _flat_pose(self) -> Floats:
        return self._table.completed(self._pose.array, self._record.moved)

    def _read(self, joint: Joint, space: Space) -> Floats:
        code, out = space_code(space, READ_SPACES), np.empty(16)
        joints.read_joint(self._address, self._placement(code), self._rig.index(joint), code, out)
        return out

    def _placement(self, space: int) -> Address:
        """The entity's Transform, if `space` needs it. In another world, the one last seen."""
        if space != joints.WORLD_SPACE:
            return 0
        if esper.try_component(self._entity, Skeleton) is not self:
            self._entity = next((e for e, found in esper.get_component(Skeleton) if found is self), 0)
        if self._entity:
            self._transform = esper.try_component(self._entity, Transform)
        return self._transform._address if self._transform else 0
