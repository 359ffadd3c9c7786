"""Separates the path that a clip travels from the pose that it holds on the way."""

import math
from typing import NamedTuple

import numpy as np

from engine_plugin.anatomy.course import CLEAR_TURN, Carried, find_course
from engine_plugin.anatomy.sampling import before_jumps, local_poses
from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.clip import Clip, curves_of
from engine_plugin.assets.curves import Channel
from engine_plugin.assets.immutable import derived
from engine_plugin.assets.rig import Joint, Rig
from engine_plugin.assets.timeline import bake

_UP = (0.0, 1.0, 0.0)
_SWAY = 0.1  # A joint that ends this near its start only sways. It is a share of the joint's own motion.
_PLAY = 0.5  # The hips may leave a travelling root by this share of its travel, or of their height.
_SAME_POSE = 0.9998  # A loop ends within 2° of how it began. This is the cosine of half of that.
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


def _trunk(rig: Rig) -> list[int]:
    """From a root down to the hips, or to the last joint that has half of the bones below it."""
    if "hips" in rig.humanoid:
        return _chain(rig, rig.index(rig.humanoid["hips"]))
    below = np.zeros(len(rig), dtype=int)
    below[rig.bones if rig.bones.size else slice(None)] = 1
    for joint in range(len(rig) - 1, -1, -1):
        if rig.parents[joint] >= 0:
            below[rig.parents[joint]] += below[joint]
    return _chain(rig, int(np.flatnonzero(2 * below > below.max())[-1]))


def _height(rig: Rig) -> float:
    """How high the hips rest."""
    return abs(float(rig.rest_pose.joint_position(_trunk(rig)[-1])[1]))


def _is_pelvis(rig: Rig, joint: int) -> bool:
    """Whether the joint lies where the body branches, and not on the ground below it."""
    hips, at = _trunk(rig)[-1], rig.rest_pose.joint_position
    return rig.parents.tolist().count(hips) > 1 and math.dist(at(joint), at(hips)) <= _PLAY * _height(rig)


def carrying_joint(clip: Clip) -> int:
    """The topmost moving joint of the trunk, unless the body goes or turns somewhere that this does not."""
    if not len(clip.rig):
        raise ValueError(f"clip {clip.name!r} has no joint to take its travel from")
    return derived(clip, carrying_joint, lambda: _find_carrier(clip))


def _find_carrier(clip: Clip) -> int:
    trunk = _trunk(clip.rig)
    shifting, turning = (
        [j for j in trunk if any(j in g.targets[g.moving()] for g in curves_of(clip) if g.path == path)]
        for path in ("translation", "rotation")
    )
    carrier = (shifting or turning or trunk)[0]
    for joint in sorted({*shifting, *turning}):
        if joint > carrier and _outruns(clip, joint, carrier, joint in shifting):
            carrier = joint
    return carrier


def _outruns(clip: Clip, joint: int, above: int, shifts: bool) -> bool:
    """Whether a joint has travel of its own, beyond the play that a body has on its root."""
    times = _times(clip, joint)
    (_, _, places, rotations), (_, _, root_places, root_rotations) = (
        _placed(clip, j, times) for j in (joint, above)
    )
    own = quaternions.rotate(quaternions.inverse(root_rotations), places - root_places)
    extra = float(np.linalg.norm(own[-1] - own[0])) * shifts
    if _goes_somewhere(root_places, _yaw(root_rotations)):
        level = np.linalg.norm(quaternions.rotate(root_rotations[0], own[-1] - own[0])[::2]) * shifts
        return bool(
            level > _PLAY * max(float(np.linalg.norm(root_places[-1] - root_places[0])), _height(clip.rig))
        )
    return bool(extra > _SWAY * np.ptp(own, axis=0).max() + 1e-9 or abs(_yaw(rotations)[-1]) > CLEAR_TURN)


def _goes_somewhere(places: Floats, angles: Floats) -> bool:
    return bool(
        np.abs(places[-1] - places[0]).max() > _SWAY * np.ptp(places, axis=0).max() + 1e-9
        or abs(angles[-1]) > _SWAY * np.ptp(angles) + 1e-3
    )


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


def _times(clip: Clip, joint: int) -> Floats:
    """Enough for linear interpolation of the joint and its ancestors."""
    chain, curves = _chain(clip.rig, joint), []
    for group in curves_of(clip):
        if group.path != "morph" and (which := np.flatnonzero(np.isin(group.targets, chain))).size:
            curves.append(group.selected(which))
    return bake(curves, 0, clip.duration).times


def _placed(clip: Clip, joint: int, times: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Over `times`, in model space: the parent's matrix and rotation, the joint's position and rotation."""
    chain = _chain(clip.rig, joint)
    local = local_poses(clip.rig, curves_of(clip), chain, before_jumps(times))
    matrix, rotation = np.tile(np.eye(4), (len(times), 1, 1)), np.tile(quaternions.IDENTITY, (len(times), 1))
    for link in range(len(chain)):
        above, above_rotation = matrix, rotation
        translation, turn, scale = (values[:, link] for values in local)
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


def split_travel(clip: Clip, joint: int | None, *, yaw: bool, vertical: bool) -> Travel | None:
    """Takes all horizontal motion of a joint out of the clip, and its yaw and height if asked.

    With no joint given, it is the one that carries the body, and its sway stays in the clip. None means that
    there is nothing to take.
    """
    index = carrying_joint(clip) if joint is None else joint
    times = _times(clip, index)
    if yaw:
        parts = np.ceil(np.abs(np.diff(_yaw(_placed(clip, index, times)[3]))) / _MOST_YAW)
        rows = np.concatenate([[0], np.cumsum(np.where(np.diff(times) > 0, np.maximum(parts, 1), 1))])
        times = np.interp(np.arange(rows[-1] + 1), rows, times)
    above, above_rotation, positions, rotations = _placed(clip, index, times)
    angles, aside = _yaw(rotations), np.zeros_like(positions)
    if joint is None:
        angles, aside = find_course(
            Carried(times, positions, angles, _height(clip.rig), _is_pelvis(clip.rig, index), _loops(clip))
        )
    angles = angles * yaw
    turns = quaternions.from_axis_angle(_UP, angles)

    held = clip.rig.rest_pose.joint_position(index) + aside
    held[:, 1] = positions[0, 1] if vertical else positions[:, 1]
    path = np.column_stack([positions - quaternions.rotate(turns, held), angles])
    if not (path.any() if joint is not None else _goes_somewhere(path[:, :3] + aside, angles)):
        return None
    channels = _moved(clip, index, times, above, held)
    if angles.any():
        unturned = quaternions.multiply(quaternions.inverse(turns), rotations)
        local = quaternions.multiply(quaternions.inverse(above_rotation), unturned)
        channels.append(Channel(index, "rotation", times, local))
    return Travel(times, path, channels)


def _loops(clip: Clip) -> bool:
    """Whether the limbs move, and end as they began."""
    trunk, likeness = _trunk(clip.rig), []
    for group in curves_of(clip):
        which = group.moving()
        if group.path == "rotation" and (which := which[~np.isin(group.targets[which], trunk)]).size:
            start, end = group.evaluate(np.array([0, clip.duration]), which)
            likeness += np.abs((start * end).sum(axis=1)).tolist()
    return bool(likeness) and min(likeness) > _SAME_POSE


def without_travel(clip: Clip, joint: Joint | None) -> list[Channel]:
    """The clip's channels less the straight line from start to end, centred on the rest pose. Sway stays."""
    index = carrying_joint(clip) if joint is None else clip.rig.index(joint)
    times = _times(clip, index)
    above, _, positions, _ = _placed(clip, index, times)
    progress = times / clip.duration if clip.duration else times
    steady = positions - np.outer(progress, (positions[-1] - positions[0]) * (1, 0, 1))
    mean = np.trapezoid(steady, progress, axis=0) if clip.duration else steady[0]
    centred = steady + (clip.rig.rest_pose.joint_position(index) - mean) * (1, 0, 1)
    return _moved(clip, index, times, above, centred)
