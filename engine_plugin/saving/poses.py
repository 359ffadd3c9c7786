"""A pose in a few hundred bytes."""

import zlib
from collections.abc import Collection

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.rig import Pose, Rig
from engine_plugin.saving.stream import POSE, Stream

_TURN_STEP, _SHARE_STEP, _MORPH_STEP = 1 / 4096, 1 / 2048, 1 / 128


def pack_pose(pose: Pose) -> bytes:
    """A pose as bytes, with each joint within 0.05°, and within a 2,000th of the rig's size."""
    if not isinstance(pose, Pose):
        raise TypeError(f"pose must be a Pose, such as skeleton.pose, not {pose!r:.80}")
    stream = Stream(POSE)
    stream_pose(stream, pose.rig, pose)
    return stream.packet()


def unpack_pose(rig: Rig, data: bytes) -> Pose:
    """What `pack_pose` made of a pose of this rig. Damaged bytes raise `ValueError`."""
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a Rig, such as model.rig, not {rig!r:.80}")
    try:
        return stream_pose(Stream(POSE, data), rig, None)
    except ValueError as error:
        raise ValueError(f"data is not what pack_pose gives for {rig!r}: {error}") from None


def stream_pose(stream: Stream, rig: Rig, pose: Pose | None, at_rest: Collection[int] = ()) -> Pose:
    """Only what differs from the rest pose takes room. The joints `at_rest` keep their rest rotations."""
    names, rest, pose = zlib.crc32(ascii(rig.names).encode()) % 8192, rig.rest_pose, pose or rig.rest_pose
    if stream.whole(names) != names:
        raise ValueError("it is of another rig")
    turns = quaternions.multiply(quaternions.inverse(rest.rotations), pose.rotations)
    # The tangent of a quarter of the angle is about as fine at half a turn as at none.
    tangents = turns[:, :3] / (turns[:, 3:] + np.copysign(1, turns[:, 3:]))
    tangents[list(at_rest)] = 0
    rounded = _rows(stream, tangents, _TURN_STEP)
    turns = np.column_stack([2 * rounded, 1 - (rounded**2).sum(axis=1)])
    return Pose(
        rig,
        rest.translations + _rows(stream, pose.translations - rest.translations, _lengths(rig) * _SHARE_STEP),
        quaternions.multiply(rest.rotations, turns),
        rest.scales + _rows(stream, pose.scales - rest.scales, _SHARE_STEP),
        rest.morph_weights
        + _rows(stream, (pose.morph_weights - rest.morph_weights)[:, None], _MORPH_STEP)[:, 0],
    )


def _lengths(rig: Rig) -> Floats:
    """(joints, 1): the rig's size, in the units of each joint's parent."""
    matrices = np.concatenate([rig.rest_pose.matrices, np.eye(4)[None]])
    scales = np.linalg.norm(matrices[rig.parents, :3, :3], axis=1).max(axis=1, keepdims=True)
    return np.asarray((np.ptp(matrices[:-1, :3, 3], axis=0).max(initial=0) or 1) / np.maximum(scales, 1e-9))


def _rows(stream: Stream, values: Floats, step: float | Floats) -> Floats:
    """Each row that is not all zeros, after the number of those that it skips."""
    steps = np.rint(values / step).clip(-(2.0**60), 2.0**60)
    places = np.flatnonzero(steps.any(axis=1))
    given = np.column_stack([np.diff(places, prepend=-1) - 1, steps[places]]).astype(np.int64).tolist()
    found, place = np.zeros_like(steps), -1
    for skipped, *row in stream.each(
        given, lambda row: [*map(stream.whole, row or [0] * (1 + steps.shape[1]))]
    ):
        place += 1 + skipped
        if not 0 <= place < len(found):
            raise ValueError("it has more joints")
        found[place] = row
    return np.asarray(found * step)
