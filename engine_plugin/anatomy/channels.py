"""Gives the keys of one joint to another. The maps are linear, so key times and tangents are kept."""

from collections.abc import Iterable, Iterator

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.curves import Channel, Path
from engine_plugin.assets.quaternions import IDENTITY, inverse, multiply
from engine_plugin.assets.rig import Pose

JOINT_PATHS: tuple[Path, ...] = ("translation", "rotation", "scale")
_SAME = 1e-4  # In quaternion components, or as a share of a vector's length.


def orientations(matrices: Floats) -> Floats:
    """The nearest orthogonal 3x3 matrices. A mirror stays a mirror."""
    left, _, right = np.linalg.svd(quaternions.normalize(matrices[..., :3, :3].swapaxes(-1, -2)))
    return np.asarray((left @ right).swapaxes(-1, -2))


def linear_part(pose: Pose, joint: int) -> Floats:
    """The joint's 3x3 matrix in model space. Joint -1 is the model."""
    return pose.matrices[joint, :3, :3] if joint >= 0 else np.eye(3)


def local_value(pose: Pose, joint: int, path: Path) -> Floats:
    rows = {"translation": pose.translations, "rotation": pose.rotations, "scale": pose.scales}[path]
    return np.asarray(rows[joint])


def held(pose: Pose, joint: int, path: Path) -> Channel:
    """A channel that holds the joint as it is in the pose."""
    return Channel(joint, path, [0.0], local_value(pose, joint, path)[None])


def departs(channel: Channel, pose: Pose) -> bool:
    """Whether a joint's channel ever differs from the pose."""
    value, keys = local_value(pose, int(channel.target), channel.path), np.asarray(channel.values)
    if channel.path == "rotation":
        return bool(np.abs(multiply(quaternions.unit_rotations(keys), inverse(value))[:, :3]).max() > _SAME)
    return bool(np.abs(keys - value).max() > _SAME * np.abs(value).max() + 1e-9)


def differences(pose: Pose, other: Pose) -> Iterator[Channel]:
    """Channels that hold `pose` wherever `other` is unlike it."""
    for path in JOINT_PATHS if pose is not other else ():
        yield from (c for j in range(len(pose.rig)) if departs(c := held(pose, j, path), other))


def with_held(channels: Iterable[Channel], pose: Pose, joints: Iterable[int]) -> list[Channel]:
    """The channels, and for these joints one that holds the pose on each path that they leave out."""
    given = list(channels)
    keyed = {(channel.target, channel.path) for channel in given}
    return given + [held(pose, j, path) for j in joints for path in JOINT_PATHS if (j, path) not in keyed]


def mapped(channel: Channel, target: int, matrix: Floats, offset: Floats | float = 0.0) -> Channel:
    """The channel for `target`, with `matrix @ value + offset` for each value."""
    values: Floats = np.asarray(channel.values, dtype=np.float64)
    if channel.path == "rotation" and channel.tangents is None:
        values = quaternions.unit_rotations(values)
    tangents = None if channel.tangents is None else np.asarray(channel.tangents) @ matrix.T
    return channel._replace(target=target, values=values @ matrix.T + offset, tangents=tangents)


def rotation_map(axes: Floats, before: Floats = IDENTITY, after: Floats = IDENTITY) -> Floats:
    """The 4x4 matrix that takes `q` to `q * before`, seen through the orthogonal `axes`, times `after`."""
    rows = multiply(np.eye(4), before)
    rows[:, :3] = rows[:, :3] @ axes.T * np.sign(np.linalg.det(axes))  # A mirror reverses a rotation.
    return multiply(rows, after).T


def scale_map(axes: Floats, source: Floats, target: Floats) -> Floats:
    """The 3x3 matrix that takes a scale to the same multiple of `target` as it is of `source`."""
    if np.abs([source, target]).min() < 1e-9:  # A joint that is hidden at rest gives no measure.
        return np.asarray(axes**2)
    return np.asarray(target[:, None] * axes**2 / source)


def transferred(channel: Channel, source: Pose, target: Pose, joint: int, space: Floats) -> Channel:
    """The channel for `joint`, which then leaves `target` just as the channel's own joint leaves `source`.

    `space` is the 3x3 matrix from the source's model space to the target's.
    """
    own = int(channel.target)
    theirs, ours = local_value(source, own, channel.path), local_value(target, joint, channel.path)
    frames = (own, joint) if channel.path == "scale" else (source.rig.parents[own], target.rig.parents[joint])
    start, stop = space @ linear_part(source, frames[0]), linear_part(target, frames[1])
    if channel.path == "translation":
        matrix = np.linalg.pinv(stop) @ start
        return mapped(channel, joint, matrix, ours - matrix @ theirs)
    axes = orientations(stop).T @ orientations(start)
    if channel.path == "rotation":
        return mapped(channel, joint, rotation_map(axes, inverse(theirs), ours))
    return mapped(channel, joint, scale_map(axes, theirs, ours))
