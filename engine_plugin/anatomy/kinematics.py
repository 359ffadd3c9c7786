"""Poses a rig by turns in model space, so that its local axes and mirrored scales do not matter.

A joint's *turn* is the model-space rotation from its rest pose to the pose in question.
"""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply, rotate
from engine_plugin.assets.rig import Rig

Placed: TypeAlias = Mapping[int, tuple[Floats, Floats]]  # By joint, its turn and its position.


class Kinematics:
    """`leaders` maps each joint that hangs from the wrong parent to the joint that it should move with."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.parents: list[int] = rig.parents.tolist()
        self.leaders: dict[int, int] = {}
        self._matrices = np.concatenate([rig.rest_pose.matrices, np.eye(4)[None]])  # joint -1
        self.rest = self._matrices[:, :3, 3]
        self._spaces: dict[int, Floats] = {}

    def lineage(self, joint: int) -> list[int]:
        """The joint, then its ancestors."""
        lineage = []
        while joint >= 0:
            lineage.append(joint)
            joint = self.parents[joint]
        return lineage

    def carriers(self, joint: int) -> list[int]:
        """The joint, then all that it moves with: its ancestors, or else its leaders."""
        carriers = []
        while joint >= 0:
            carriers.append(joint)
            joint = self.leaders.get(joint, self.parents[joint])
        return carriers

    def lead(self, joint: int, leader: int) -> None:
        """Makes `joint` move with `leader`, unless that would close a loop."""
        if joint not in self.carriers(leader):
            self.leaders[joint] = leader

    def place(
        self, turns: Mapping[int, Floats], joints: Iterable[int], shifts: Mapping[int, Floats] | None = None
    ) -> dict[int, tuple[Floats, Floats]]:
        """Turn and position of `joints` and of all that carries them, over any leading axes.

        Joints not in `turns` ride along. `shifts` move joints, and all that they carry, in model space.
        """
        placed: dict[int, tuple[Floats, Floats]] = {-1: (IDENTITY, np.zeros(3))}
        for joint in joints:
            way = []
            while joint not in placed:
                way.append(joint)
                joint = self.leaders.get(joint, self.parents[joint])
            for below in reversed(way):
                turn, position = placed[joint]
                offset = rotate(turn, self.rest[below] - self.rest[joint])
                if shifts and below in shifts:
                    offset = offset + shifts[below]
                placed[below] = turns.get(below, turn), position + offset
                joint = below
        return placed

    def local_rotation(self, joint: int, turn: Floats, parent_turn: Floats) -> Floats:
        relative = multiply(inverse(parent_turn), turn) @ self._to_model(self.parents[joint])
        return multiply(relative, self.rig.rest_pose.rotations[joint])

    def turn(self, joint: int, local_rotation: Floats, parent_turn: Floats) -> Floats:
        """The reverse of `local_rotation`."""
        relative = multiply(local_rotation, inverse(self.rig.rest_pose.rotations[joint]))
        return multiply(parent_turn, relative @ self._to_model(self.parents[joint]).T)

    def local_translation(self, joint: int, position: Floats, parent: tuple[Floats, Floats]) -> Floats:
        """`parent` is the turn and position of the joint's parent."""
        to_parent = np.linalg.pinv(self._matrices[self.parents[joint], :3, :3])
        return np.asarray(rotate(inverse(parent[0]), position - parent[1]) @ to_parent.T)

    def _to_model(self, joint: int) -> Floats:
        """The 4x4 matrix that takes quaternions from a joint's space at rest to model space."""
        if joint in self._spaces:
            return self._spaces[joint]
        left, _, right = np.linalg.svd(quaternions.normalize(self._matrices[joint, :3, :3].T).T)
        axes = left @ right
        matrix = np.eye(4)
        matrix[:3, :3] = axes * np.sign(np.linalg.det(axes))  # a mirror reverses the sense of a rotation
        self._spaces[joint] = matrix
        return matrix
