"""Reads and writes the poses of some skeletons of one rig: the work behind `Skeleton` and its batches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import LARGEST, Floats
from engine_plugin.assets.curves import WIDTHS
from engine_plugin.assets.rig import Joint, Pose, Rig
from engine_plugin.ecs.lock import locked
from engine_plugin.kernels import edits, poses, records
from engine_plugin.kernels.edits import PoseRow
from engine_plugin.kernels.runtime.types import Doubles, Rows
from engine_plugin.layers.spaces import READ_SPACES, TURN_SPACES, Space, TurnSpace, space_code
from engine_plugin.tables.rig_table import KINDS


class PoseArrays(NamedTuple):
    """The arrays of a `Pose`, with a first axis for the characters."""

    translations: Floats
    rotations: Floats
    scales: Floats
    morph_weights: Floats


class PoseAccess(NamedTuple):
    """A write takes one value for all rows or one for each, and is scaled by `weights`."""

    rig: Rig
    rows: Rows[PoseRow]
    weights: Doubles

    @locked
    def read_joint(self, joint: Joint, space: Space, axes: bool = False) -> Floats:
        """(n, 16): the position, with `axes` the tips of the three axes, and the rotation."""
        code, out = space_code(space, READ_SPACES), np.empty((len(self.rows), 16))
        edits.read_joints(self.rows, self.rig.index(joint), code, axes, out.ravel())
        return out

    def joint_matrix(self, joint: Joint, space: Space) -> Floats:
        points = self.read_joint(joint, space, axes=True)[:, :12].reshape(-1, 4, 3)
        matrices = np.zeros((len(points), 4, 4))
        matrices[:, :3, :3], matrices[:, :3, 3] = (points[:, 1:] - points[:, :1]).swapaxes(1, 2), points[:, 0]
        matrices[:, 3, 3] = 1
        return matrices

    @locked
    def turn_joint(self, joint: Joint, axes: ArrayLike, angles: Floats | float, space: TurnSpace) -> None:
        """`axes` have length 1."""
        code, index = space_code(space, TURN_SPACES), self.rig.index(joint)
        if space == "character":
            axes = np.matmul(axes, figure_of(self.rig).frame.T)
        edits.turn_joints(
            self.rows, index, code, self._for_each(axes, 3), self._for_each(self.weights * angles)
        )

    @locked
    def set_joint(
        self,
        joint: Joint,
        space: Space,
        position: ArrayLike | None,
        rotation: ArrayLike | None,
        scale: ArrayLike | None,
    ) -> None:
        """The values are checked already."""
        code, index = space_code(space, READ_SPACES), self.rig.index(joint)
        for kind, values, width in (
            (records.TRANSLATION, position, 3),
            (records.ROTATION, rotation, 4),
            (records.SCALE, scale, 3),
        ):
            if values is not None:
                edits.write_joints(self.rows, kind, index, code, self._for_each(values, width), self.weights)

    @locked
    def read_pose(self) -> PoseArrays:
        found = []
        for path, width in WIDTHS.items():
            found.append(np.empty((len(self.rows), self._count(path), width)))
            poses.read_channels(self.rows, KINDS[path], self._count(path), width, found[-1].ravel())
        return PoseArrays(found[0], found[1], found[2], found[3][..., 0])

    @locked
    def write_pose(self, pose: Pose | PoseArrays) -> None:
        if not isinstance(pose, Pose | PoseArrays):
            raise TypeError(f"pose must be a Pose, such as clip.sample(0) gives, not {pose!r:.80}")
        if isinstance(pose, Pose) and not pose.rig.matches(self.rig):
            raise ValueError(f"pose is of another rig: {pose.rig!r}, not {self.rig!r}")
        checked = {}
        for name, (path, width) in zip(PoseArrays._fields, WIDTHS.items(), strict=True):
            shape = (self._count(path), width)[: 1 if path == "morph" else 2]
            checked[path] = self.checked(getattr(pose, name), f"pose.{name}", *shape)
        checked["rotation"] = unit_quaternions(checked["rotation"], "pose.rotations")
        for path, values in checked.items():
            flat = np.array(values, np.float64, order="C").ravel()
            poses.write_channels(self.rows, KINDS[path], self._count(path), WIDTHS[path], flat, self.weights)

    @locked
    def read_matrices(self) -> Floats:
        out = np.empty((len(self.rows), len(self.rig), 4, 4))
        poses.read_matrices(self.rows, len(self.rig), out.ravel())
        return out

    @locked
    def write_matrices(self, matrices: ArrayLike) -> None:
        shape = len(self.rig), 4, 4
        checked = self.checked(matrices, "matrices", *shape)
        if not np.allclose(checked[..., 3, :], (0, 0, 0, 1), atol=1e-4):
            raise ValueError("matrices must be for column vectors, with a last row of 0, 0, 0, 1")
        poses.write_matrices(self.rows, len(self.rig), self._for_each(checked, *shape), self.weights)

    def checked(self, values: ArrayLike, what: str, *shape: int) -> Floats:
        """One finite value of this shape, or one for each row."""
        try:
            array = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError):
            raise TypeError(f"{what} must be numbers, not {values!r:.80}") from None
        if array.shape not in (shape, (len(self.rows), *shape)):
            raise ValueError(
                f"{what} must have shape {shape} or {(len(self.rows), *shape)}, not {array.shape}"
            )
        if not np.abs(array).max(initial=0) <= LARGEST:
            raise ValueError(f"{what} must be finite")
        return array

    def _count(self, path: str) -> int:
        return len(self.rig.morphs if path == "morph" else self.rig)

    def _for_each(self, values: ArrayLike, *shape: int) -> Doubles:
        flat = np.empty((len(self.rows), *shape))
        flat[:] = values
        return flat.ravel()


def unit_quaternions(values: Floats, what: str) -> Floats:
    turns = quaternions.normalize(values)
    if not turns.any(axis=-1).all():
        raise ValueError(f"{what} must not be all zeros: no rotation is (0, 0, 0, 1)")
    return turns
