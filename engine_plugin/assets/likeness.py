"""Measures how alike the bones of two rigs are."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.rig import Rig

SAME_SHAPE = 0.03  # Two exports of one skeleton differ by less than this.


class Likeness(NamedTuple):
    """The misses are shares of all bones' lengths, once the sizes are made equal."""

    size: float  # The target's over the source's.
    in_joint_spaces: float  # It is small for the same bones and axes, in any rest pose.
    in_model_space: float  # It is small for the same bones and rest pose, with any axes.
    turn: Floats  # The 3x3 rotation that best lays the source's rest pose on the target's.


def likeness(
    source: Rig, target: Rig, twins: Mapping[int, int], ignored: Collection[int] = ()
) -> Likeness | None:
    """Compares each bone with its nearest ancestor that has a twin. None, if no bone has a length."""
    parents, bones = source.parents.tolist(), set(source.bones.tolist())
    pairs = []
    for joint in twins:
        above = parents[joint]
        while above >= 0 and above not in twins:
            above = parents[above]
        if joint in bones and above in bones:
            pairs.append((joint, above))
    # Where a clip moves nearly all joints, their rest pose is still the best evidence that there is.
    steady = [pair for pair in pairs if pair[0] not in ignored]
    ends = np.array(steady if 4 * len(steady) >= len(pairs) or len(pairs) < 8 else pairs, dtype=int).reshape(
        -1, 2
    )
    theirs, their_local = _bones(source, ends)
    ours, our_local = _bones(
        target, np.array([twins[joint] for joint in ends.ravel()], dtype=int).reshape(-1, 2)
    )
    total, other = (float(np.linalg.norm(offsets, axis=1).sum()) for offsets in (ours, theirs))
    if min(total, other) < 1e-9:
        return None
    size = total / other
    left, spread, right = np.linalg.svd(ours.T @ theirs)
    turn = (left * (1, 1, np.sign(np.linalg.det(left @ right)))) @ right
    if spread[1] < 1e-3 * spread[0]:  # Bones in one line do not show a turn.
        turn = np.eye(3)
    local, model = (
        float(np.linalg.norm(gaps, axis=1).sum()) / total
        for gaps in (size * their_local - our_local, size * theirs @ turn.T - ours)
    )
    return Likeness(size, local, model, turn)


def _bones(rig: Rig, ends: Ints) -> tuple[Floats, Floats]:
    """The offsets of joints from those above them: in model space, and along the axes of the upper ones."""
    joints, above = (rig.rest_pose.matrices[ends[:, column]] for column in (0, 1))
    offsets = joints[:, :3, 3] - above[:, :3, 3]
    axes = above[:, :3, :3] / np.maximum(np.linalg.norm(above[:, :3, :3], axis=1, keepdims=True), 1e-30)
    return offsets, np.einsum("jab,ja->jb", axes, offsets)
