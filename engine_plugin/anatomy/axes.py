"""Directions of the body, along the axes of single joints."""

import numpy as np

from engine_plugin.anatomy.anatomy import is_humanoid
from engine_plugin.anatomy.humanoid import figure_of, t_pose_of
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.quaternions import IDENTITY, from_matrix, inverse, multiply, rotate
from engine_plugin.assets.rig import Rig


def own_axis(rig: Rig, joint: int, axis: Floats) -> Floats:
    """An axis of the standing character, given in model space, as an axis of turns in the joint's own."""
    return rest_axis(
        rig, joint, rotate(inverse(t_pose_of(rig).turns[joint]), axis) if is_humanoid(rig) else axis
    )


def rest_axis(rig: Rig, joint: int, axis: Floats) -> Floats:
    """The same for an axis of the rest pose."""
    turned = figure_of(rig).kinematics.local_rotation(joint, np.append(axis, 0.0), IDENTITY)
    return multiply(inverse(rig.rest_pose.rotations[joint]), turned)[:3]


def rest_rotation(rig: Rig, joint: int) -> Floats:
    """The joint's rotation in model space at rest, as kernels find it, mirrors allowed for."""
    return from_matrix(np.array([rest_axis(rig, joint, axis) for axis in np.eye(3)]))
