"""Finds the smooth path along the ground that a humanoid follows in a long take."""

import numpy as np

from engine_plugin.anatomy.limbs import SIDES
from engine_plugin.anatomy.neutral import clip_t_pose
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of

# The seconds over which the hips' place and facing are smoothed, and those of a root of the take's own.
_OF_PLACE, _OF_FACING, _OF_OWN = 0.15, 0.2, 0.04
_NEAR, _ALIGNED = 0.6, 1.2  # Such a root keeps within these leg lengths and radians of the hips.
_SHADOW = 0.012  # One that strays less than this only copies them, with every wobble.


def blurred(rows: Floats, deviation: float) -> Floats:
    """Along the first axis, by a bell of so many rows. A trend goes on beyond the ends."""
    reach = round(3 * deviation)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    padded = np.pad(rows, [(reach, reach), *[(0, 0)] * (rows.ndim - 1)], "reflect", reflect_type="odd")
    return np.apply_along_axis(np.convolve, 0, padded, bell / bell.sum(), "valid")


def root_path(clip: Clip, times: Floats) -> Floats:
    """At evenly spaced times, the root's x and z from the pelvis and its yaw.

    They are in the rig's frame and in leg lengths, so they hold for a retargeted clip too.
    """
    t_pose = clip_t_pose(clip)
    figure, step = t_pose.figure, times[1] - times[0]
    above = list(t_pose.kinematics.lineage(figure.joints["hips"]))[1:]
    limbs = [figure.joints[f"{side}_upper_{limb}"] for limb in ("leg", "arm") for side in SIDES]
    matrices = joint_matrices(clip.rig, curves_of(clip), [*limbs, *above], times)
    points = (matrices[..., :3, 3] @ figure.frame / figure.leg_length)[..., ::2]
    pelvis, across = points[:, :2].mean(axis=1), points[:, 0:4:2] - points[:, 1:4:2]
    facing = _yaws((across / (np.linalg.norm(across, axis=2, keepdims=True) + 1e-12)).sum(axis=1))
    place, yaw = blurred(pelvis, _OF_PLACE / step), blurred(facing, _OF_FACING / step)
    for column, joint in enumerate(above, len(limbs)):
        apart = points[:, column] - pelvis
        follows = np.ptp(points[:, column], axis=0).max() > _NEAR > np.abs(apart).max()
        if follows and apart.std(axis=0).max() > _SHADOW:
            place = blurred(points[:, column], _OF_OWN / step)
            left = np.linalg.pinv(clip.rig.rest_pose.matrices[joint, :3, :3]) @ figure.left
            own = _yaws((matrices[:, column, :3, :3] @ left @ figure.frame)[:, ::2])
            if np.ptp(own) > 0.1 and np.cos(own - yaw).min() > np.cos(_ALIGNED):
                yaw = blurred(own, _OF_OWN / step)
            break
    return np.column_stack([place - pelvis, yaw])


def _yaws(lefts: Floats) -> Floats:
    return np.unwrap(np.arctan2(-lefts[:, 1], lefts[:, 0]))
