"""Many skeletons of one rig, read and edited as arrays."""

from collections.abc import Sequence
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, frozen, in_xyzw_order
from engine_plugin.assets.rig import Joint, Pose
from engine_plugin.ecs.database import Components
from engine_plugin.kernels import edits
from engine_plugin.kernels.runtime.types import Doubles
from engine_plugin.layers.pose_access import PoseAccess, PoseArrays, unit_quaternions
from engine_plugin.layers.spaces import Space, TurnSpace

_C = TypeVar("_C")


class SkeletonBatch:
    """Has the methods of `Skeleton`, with a row for each of `entities`.

    Reads give new arrays. Writes take one value for all, or one for each. `skeleton_batches` makes them.
    """

    def __init__(self, access: PoseAccess, components: Sequence[Components], owners: object) -> None:
        self.rig = access.rig
        self.entities: Ints = frozen(access.rows["entity"].copy())
        self._access, self._components = access, components
        self._owners = owners  # They keep the addresses in the rows alive.

    def __len__(self) -> int:
        return len(self.entities)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} on {self.rig!r}>"

    @property
    def positions(self) -> Floats:
        """(n, 3): where the entities' Transforms stand."""
        return self._placements()[:, :3]

    @property
    def rotations(self) -> Floats:
        """(n, 4): how they are turned."""
        return quaternions.unit_rotations(self._placements()[:, 3:7])

    @property
    def pose(self) -> PoseArrays:
        """All joints and morph weights. Assign it again after an edit, or assign one `Pose` for all."""
        return self._access.read_pose()

    @pose.setter
    def pose(self, pose: Pose | PoseArrays) -> None:
        self._access.write_pose(pose)

    @property
    def matrices(self) -> Floats:
        """(n, joints, 4, 4): every joint in model space."""
        return self._access.read_matrices()

    @matrices.setter
    def matrices(self, matrices: ArrayLike) -> None:
        self._access.write_matrices(matrices)

    def components(self, kind: type[_C]) -> list[_C]:
        """Each entity's component of this type."""
        return list(map(itemgetter(kind), self._components))

    def joint_position(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 3)."""
        return self._access.read_joint(joint, space)[:, :3]

    def joint_rotation(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 4) quaternions, x y z w."""
        return self._access.read_joint(joint, space)[:, 12:]

    def joint_matrix(self, joint: Joint, space: Space = "model") -> Floats:
        """(n, 4, 4), for column vectors."""
        return self._access.joint_matrix(joint, space)

    def turn_joint(
        self, joint: Joint, axis: ArrayLike, angle: ArrayLike, space: TurnSpace = "character"
    ) -> None:
        """Turns a joint by `angle` radians about `axis`. In "character" space x is left, y up, z forward."""
        access = self._access
        axes, angles = quaternions.normalize(access.checked(axis, "axis", 3)), access.checked(angle, "angle")
        if np.any((angles != 0) & ~axes.any(axis=-1)):
            raise ValueError("axis must not be all zeros")
        access.turn_joint(joint, axes, angles, space)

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
        access = self._access
        if position is not None:
            position = access.checked(position, "position", 3)
        if rotation is not None:
            rotation = unit_quaternions(access.checked(in_xyzw_order(rotation), "rotation", 4), "rotation")
        if scale is not None:
            scale = access.checked(np.full(3, scale) if np.ndim(scale) == 0 else scale, "scale", 3)
        access.set_joint(joint, space, position, rotation, scale)

    def _placements(self) -> Floats:
        out = np.zeros((len(self), 10))
        edits.read_transforms(self._access.rows, out.ravel())
        return out


class LayerBatch(SkeletonBatch):
    """What `Layer.apply` gets. Its writes are scaled by each layer's weight, so fades need no code.

    layers: the layer of each row.
    times: the seconds for which each has run.
    """

    layers: tuple[Any, ...]
    times: Doubles

    @property
    def weights(self) -> Floats:
        return self._access.weights.copy()

    def values(self, attribute: str) -> Floats:
        """An attribute of each row's layer, as an array."""
        return np.array(list(map(attrgetter(attribute), self.layers)))
