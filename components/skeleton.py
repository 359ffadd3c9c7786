"""An entity's pose."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets.arrays import Floats, as_direction, as_quaternion, as_scale, as_vector, finite
from engine_plugin.assets.rig import Joint, Pose, Rig, morph_indices
from engine_plugin.components.transform import Transform
from engine_plugin.ecs.component import Component, core_of
from engine_plugin.ecs.database import Components, current_entities
from engine_plugin.ecs.lock import locked
from engine_plugin.ecs.reminder import expect_install
from engine_plugin.kernels.edits import PoseRow
from engine_plugin.kernels.records import SkeletonRecord, TransformRecord
from engine_plugin.kernels.runtime.memory import one_row
from engine_plugin.kernels.runtime.slabs import Slot
from engine_plugin.layers.pose_access import PoseAccess
from engine_plugin.layers.spaces import Space, TurnSpace
from engine_plugin.tables.rig_table import rig_table

_FULL_WEIGHT = np.ones(1)


class SkeletonCore:
    __slots__ = ("entity", "pose", "record", "rig", "transform")

    def __init__(self, rig: Rig) -> None:
        table = rig_table(rig)
        self.rig = rig
        self.pose = Slot(table.poses)
        self.record = SkeletonRecord.of(rig=table.record, pose=self.pose)
        self.entity = 0  # Where it was last seen, with the Transform that was there.
        self.transform: TransformRecord | None = None


class Skeleton(Component[SkeletonCore]):
    """The pose of a rig. With no player it holds the rest pose.

    A joint is a name, a humanoid role or an index. Reads see every earlier write. Each tick starts again from
    the blended pose, so write from a processor at `Stage.PROCEDURAL` or later.
    """

    __slots__ = ("_access",)

    def __init__(self, rig: Rig) -> None:
        if not isinstance(rig, Rig):
            raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r}")
        self._core = SkeletonCore(rig)
        self._access: PoseAccess | None = None  # It is made when the game first needs it.
        expect_install(Skeleton)

    def _copy(self, memo: dict[Any, Any]) -> Self:
        twin = type(self)(self.rig)
        twin._core.pose.array[:] = self._core.pose.array
        twin._core.record.moved = self._core.record.moved
        return twin

    def _arguments(self) -> dict[str, Any]:
        return {"rig": self.rig}

    def _settings(self) -> dict[str, Any]:
        pose = self.pose
        return {"pose": [pose.translations, pose.rotations, pose.scales, pose.morph_weights]}

    def _apply_settings(self, settings: dict[str, Any]) -> None:
        """A rig that has been edited since gets its pose in the next tick."""
        if (len(settings["pose"][0]), len(settings["pose"][3])) == (len(self.rig), len(self.rig.morphs)):
            self._core.record.held = False
            self.pose = Pose(self.rig, *settings["pose"])

    def _take_core(self, other: Self) -> None:
        self._core, self._access = other._core, None

    @property
    def rig(self) -> Rig:
        return self._core.rig

    @property
    def pose(self) -> Pose:
        """A snapshot of all joints and morph weights. Assign a `Pose` to replace them."""
        return Pose(self.rig, *(arrays[0] for arrays in self._in("model").read_pose()))

    @pose.setter
    def pose(self, pose: Pose) -> None:
        self._in("model").write_pose(pose)

    @property
    def matrices(self) -> Floats:
        """(joints, 4, 4): a copy of every joint in model space. Assigning sets the pose, less any shear."""
        return np.asarray(self._in("model").read_matrices()[0])

    @matrices.setter
    def matrices(self, matrices: ArrayLike) -> None:
        self._in("model").write_matrices(matrices)

    def joint_position(self, joint: Joint, space: Space = "model") -> Floats:
        return self._in(space).read_joint(joint, space)[0, :3]

    def joint_rotation(self, joint: Joint, space: Space = "model") -> Floats:
        """A quaternion, x y z w."""
        return self._in(space).read_joint(joint, space)[0, 12:]

    def joint_matrix(self, joint: Joint, space: Space = "model") -> Floats:
        """4x4, for column vectors."""
        return np.asarray(self._in(space).joint_matrix(joint, space)[0])

    def morph_weight(self, morph: str | int) -> float:
        return float(self.pose.morph_weights[morph_indices(self.rig, morph)[0]])

    def turn_joint(self, joint: Joint, axis: ArrayLike, angle: float, space: TurnSpace = "character") -> None:
        """Turns a joint, and all below it, by `angle` radians about `axis`.

        In "character" space x is the character's left, y up and z forward, whatever the file's axes.
        """
        self._in(space).turn_joint(joint, as_direction(axis, "axis"), finite(angle, "angle"), space)

    def set_joint(
        self,
        joint: Joint,
        *,
        position: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        space: Space = "parent",
    ) -> None:
        """Replaces a joint's position or rotation in `space`, or its scale along its own axes."""
        self._in(space).set_joint(
            joint,
            space,
            None if position is None else as_vector(position, "position"),
            None if rotation is None else as_quaternion(rotation, "rotation"),
            None if scale is None else as_scale(scale),
        )

    def _in(self, space: str) -> PoseAccess:
        """Access with the entity's Transform, if `space` needs it. In another world, the last one seen."""
        core = self._core
        if space == "world":
            self._find_transform()
        transform = core.transform.address if core.transform else 0
        if self._access is None or (space == "world" and self._access.rows["transform"][0] != transform):
            row = PoseRow.of(skeleton=core.record, transform=core.transform)
            self._access = PoseAccess(core.rig, one_row(row), _FULL_WEIGHT)
        return self._access

    @locked
    def _find_transform(self) -> None:
        core, entities = self._core, current_entities()
        if entities.get(core.entity, {}).get(Skeleton) is not self:
            _note_new_skeletons(entities, self)
        components = entities.get(core.entity, {})
        if components.get(Skeleton) is self:
            core.transform = core_of(components[Transform]) if Transform in components else None


def _note_new_skeletons(entities: dict[int, Components], wanted: Skeleton) -> None:
    """Tells the newest skeletons their entities, at least as far back as `wanted`.

    It goes on to the first that knew already, so that a crowd which no tick has seen is passed only once.
    """
    found = False
    for entity, components in reversed(entities.items()):
        if (skeleton := components.get(Skeleton)) is not None:
            if found and skeleton._core.entity == entity:
                return
            skeleton._core.entity = entity
            found |= skeleton is wanted
