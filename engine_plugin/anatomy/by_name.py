"""Fits a clip to a rig with the same joint names, where retargeting cannot: for animals and machines."""

from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.channels import linear_part, mapped, orientations, transferred
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import morph_channels, shared_joints
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.likeness import SAME_SHAPE, likeness
from engine_plugin.assets.rig import Rig

_SAME_SIZE = 0.002
_SQUARE = 0.02  # In radians: a turn this near to quarter turns is taken for them.


class Fitted(NamedTuple):
    clip: Clip
    misfit: float  # The share by which the bones' proportions differ. It is 0 where the result is exact.


def fit_by_name(clip: Clip, rig: Rig) -> Fitted:
    """Binds the clip, and makes up for another size and other axes. Bones keep the lengths that `rig` has."""
    bound, source = clip.bind(rig), clip.rig
    twins = shared_joints(source, rig)
    # A joint that the clip moves may rest anywhere on its way, so it shows nothing of the build.
    moving = {int(j) for g in curves_of(clip) if g.path == "translation" for j in g.targets[g.moving()]}
    alike = likeness(source, rig, twins, moving)
    if alike is None:
        return Fitted(bound, 0.0)
    keys = [c for c in clip.channels if c.path != "morph" and c.target in twins]
    rests_alike = alike.in_model_space < SAME_SHAPE
    has_other_axes = alike.in_joint_spaces > SAME_SHAPE
    # Files differ by quarter turns. With the same axes, any other turn is that of a frame of the motion.
    quarters = np.round(alike.turn)
    is_turned = rests_alike and np.abs(alike.turn - quarters).max() < _SQUARE and np.trace(quarters) < 3
    space: Floats = alike.size * (alike.turn if is_turned or (rests_alike and has_other_axes) else np.eye(3))
    if has_other_axes or is_turned:
        channels = [
            transferred(c, source.rest_pose, rig.rest_pose, twins[int(c.target)], space) for c in keys
        ]
    else:
        maps = [_offset_map(source, rig, int(c.target), twins[int(c.target)], space) for c in keys]
        if all(np.abs(matrix - np.eye(3)).max() < _SAME_SIZE for matrix in maps):
            return Fitted(bound, 0.0)
        channels = []
        for channel, matrix in zip(keys, maps, strict=True):
            twin = twins[int(channel.target)]
            if channel.path == "scale":
                channels.append(transferred(channel, source.rest_pose, rig.rest_pose, twin, space))
            elif channel.path == "rotation":
                turn = quaternions.from_matrix(orientations(matrix))
                channels.append(mapped(channel, twin, quaternions.multiply(turn, np.eye(4)).T))
            else:
                channels.append(mapped(channel, twin, matrix))
    fitted = rekeyed(clip, rig, [*channels, *morph_channels(clip.channels, source, rig)])
    misfit = min(alike.in_joint_spaces, alike.in_model_space)
    return Fitted(replaced(fitted, unmatched=bound.unmatched), misfit * (misfit > SAME_SHAPE))


def _offset_map(source: Rig, rig: Rig, joint: int, twin: int, space: Floats) -> Floats:
    """From the space of a joint's parent to that of its twin's. Parents that are twins share their axes."""
    theirs = space @ linear_part(source.rest_pose, source.parents[joint])
    ours = linear_part(rig.rest_pose, rig.parents[twin])
    if shared_joints(source, rig).get(int(source.parents[joint])) == rig.parents[twin]:
        return np.eye(3) * (float(np.linalg.norm(theirs)) / max(float(np.linalg.norm(ours)), 1e-30))
    return np.asarray(np.linalg.pinv(ours) @ theirs)
