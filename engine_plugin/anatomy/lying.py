"""A body that sits or lies rests on its trunk, whose thickness has nothing to do with its leg length."""

import numpy as np

from engine_plugin.anatomy.kinematics import Placed
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.vectors import length
from engine_plugin.assets.arrays import Floats

# All in leg lengths.
_TOUCHING = 0.15, 0.4  # Over this range of its clearance, the trunk stops bearing the body.
_FEET_AWAY = 0.3, 0.55  # Over this distance of the feet from under the pelvis, a squat turns into sitting.


def trunk_length(t_pose: TPose) -> float:
    """From the hips' sockets to the shoulders', in leg lengths."""
    figure = t_pose.figure
    return max(length(figure.middle("upper_arm") - figure.middle("upper_leg")) / figure.leg_length, 0.1)


def lying_share(t_pose: TPose, placed: Placed, clearance: Floats) -> Floats:
    """From 0 on its feet to 1 on its trunk, given the trunk's `clearance` in leg lengths."""
    figure, soles = t_pose.figure, t_pose.sole_points(placed)
    heels = (soles[0] + soles[3]) / 2 - t_pose.middle(placed, "upper_leg")
    away = np.linalg.norm(np.cross(heels, figure.up), axis=-1) / figure.leg_length
    return np.asarray(np.interp(clearance, _TOUCHING, (1, 0)) * np.interp(away, _FEET_AWAY, (0, 1)))
