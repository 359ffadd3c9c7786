"""Separates the path that a clip travels from the pose that it holds on the way."""

from typing import NamedTuple

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of, sample_many
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.assets.timeline import bake

_UP = (0.0, 1.0, 0.0)
_MOST_YAW = 0.01  # radians between rows, so that the pose stays still between them too


class Travel(NamedTuple):
    times: Floats
    path: Floats  # (times, 4): x, y, z and yaw of the frame that the character rides on, in model space
    channels: list[Channel]  # the whole clip, as seen from that frame


def _chain(rig: Rig, joint: int) -> list[int]:
    """The joint's ancestors, root first, and then the joint."""
    chain = [joint]
    while rig.parents[chain[-1]] >= 0:
        chain.append(int(rig.parents[chain[-1]]))
    return chain[::-1]


def carrying_joint(clip: Clip) -> int:
    """The topmost joint with a moving translation that has the hips, or half of the bones, below it."""
    rig = clip.rig
    if not len(rig):
        raise ValueError(f"clip {clip.name!r} has no joint to take its travel from")
    if "hips" in rig.humanoid:
        trunk = _chain(rig, rig.index(rig.humanoid["hips"]))
    else:
        below = np.zeros(len(rig), dtype=int)
        below[rig.bones if rig.bones.size else slice(None)] = 1
        for joint in range(len(rig) - 1, -1, -1):
            if rig.parents[joint] >= 0:
                below[rig.parents[joint]] += below[joint]
        trunk = _chain(rig, int(np.flatnonzero(2 * below > below.max())[-1]))
    for path in ("translation", "rotation"):
        moving = {int(j) for g in curves_of(clip) if g.path == path for j in g.targets[g.moving()]}
        for joint in trunk:
            if joint in moving:
                return joint
    return trunk[0]


def net_travel(clip: Clip) -> Floats:
    if not len(clip.rig):
        return np.zeros(3)
    start, end = _placed(clip, carrying_joint(clip), np.array([0, clip.duration]))[2]
    return np.asarray(end - start)


def keys_travel(clip: Clip, joint: int) -> bool:
    """Whether the clip has any say in where the joint is."""
    chain = _chain(clip.rig, joint)
    return any(
        g.path in ("translation", "rotation") and np.isin(g.targets, chain).any() for g in curves_of(clip)
    )


def _placed(clip: Clip, joint: int, times: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Over `times`, in model space: the parent's matrix and rotation, the joint's position and rotation."""
    just_before = np.append(np.diff(times) == 0, False)  # the first row of a jump
    local = sample_many(clip, np.where(just_before, np.nextafter(times, -np.inf), times))
    matrix, rotation = np.tile(np.eye(4), (len(times), 1, 1)), np.tile(quaternions.IDENTITY, (len(times), 1))
    for link in _chain(clip.rig, joint):
        above, above_rotation = matrix, rotation
        translation, turn, scale = (local[path][:, link] for path in ("translation", "rotation", "scale"))
        matrix = above @ quaternions.compose(translation, turn, scale)
        rotation = quaternions.multiply(above_rotation, turn)
    return above, above_rotation, matrix[:, :3, 3], rotation


def _moved(clip: Clip, joint: int, times: Floats, above: Floats, positions: Floats) -> list[Channel]:
    """The clip's channels, with the joint at these model-space positions."""
    local = np.linalg.pinv(above[:, :3, :3]) @ (positions - above[:, :3, 3])[..., None]
    return [*clip.channels, Channel(joint, "translation", times, local[..., 0])]


def _yaw(rotations: Floats) -> Floats:
    """The turn about Y since the first row, unwrapped."""
    turned = quaternions.multiply(rotations, quaternions.inverse(rotations[0]))
    twist = turned[:, 1] + 1j * turned[:, 3]
    upright = np.abs(twist) > 0.2  # upside down, as in a somersault, yaw means nothing
    rows = np.arange(len(turned))
    angles = np.unwrap(2 * np.arctan2(turned[upright, 1], turned[upright, 3]))
    return np.asarray(np.interp(rows, rows[upright], angles))


def split_travel(clip: Clip, index: int, *, yaw: bool, vertical: bool) -> Travel:
    """Takes all horizontal motion of a joint out of the clip, and its yaw and height if asked."""
    times = bake(curves_of(clip), 0, clip.duration).times
    if yaw:
        parts = np.ceil(np.abs(np.diff(_yaw(_placed(clip, index, times)[3]))) / _MOST_YAW)
        rows = np.concatenate([[0], np.cumsum(np.where(np.diff(times) > 0, np.maximum(parts, 1), 1))])
        times = np.interp(np.arange(rows[-1] + 1), rows, times)
    above, above_rotation, positions, rotations = _placed(clip, index, times)
    angles = _yaw(rotations) if yaw else np.zeros(len(times))
    turns = quaternions.from_axis_angle(_UP, angles)

    held = np.tile(clip.rig.rest_pose.joint_position(index), (len(times), 1))
    held[:, 1] = positions[0, 1] if vertical else positions[:, 1]
    channels = _moved(clip, index, times, above, held)
    if angles.any():
        unturned = quaternions.multiply(quaternions.inverse(turns), rotations)
        local = quaternions.multiply(quaternions.inverse(above_rotation), unturned)
        channels.append(Channel(index, "rotation", times, local))
    path = np.column_stack([positions - quaternions.rotate(turns, held), angles])
    return Travel(times, path, channels)


def without_travel(clip: Clip, joint: Joint | None) -> list[Channel]:
    """The clip's channels less the straight line from start to end, centred on the rest pose. Sway stays."""
    index = carrying_joint(clip) if joint is None else clip.rig.index(joint)
    times = bake(curves_of(clip), 0, clip.duration).times
    above, _, positions, _ = _placed(clip, index, times)
    progress = times / clip.duration if clip.duration else times
    steady = positions - np.outer(progress, (positions[-1] - positions[0]) * (1, 0, 1))
    mean = np.trapezoid(steady, progress, axis=0) if clip.duration else steady[0]
    centred = steady + (clip.rig.rest_pose.joint_position(index) - mean) * (1, 0, 1)
    return _moved(clip, index, times, above, centred)
