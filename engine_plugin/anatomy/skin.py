"""Reads the sample of the skin that a model's rig carries."""

from collections.abc import Iterable

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints
from engine_plugin.assets.rig import Rig, skin_of
from engine_plugin.assets.skin_sample import NO_SKIN


def skin_at_rest(rig: Rig, landmarks: Iterable[int]) -> tuple[Ints, Floats]:
    """Joints and model-space points. Empty, if the mesh does not line up with the `landmarks`."""
    joints, matrices = skin_of(rig).joints, rig.rest_pose.matrices
    points = np.einsum("vij,vj->vi", matrices[joints, :3, :3], skin_of(rig).points) + matrices[joints, :3, 3]
    apart = 0
    for joint in landmarks:
        if len(own := points[joints == joint] - matrices[joint, :3, 3]) > 7:
            gap = np.linalg.norm(np.clip(0, own.min(axis=0), own.max(axis=0)))
            apart += gap > np.linalg.norm(np.ptp(own, axis=0))
    return (NO_SKIN.joints, NO_SKIN.points) if apart > 1 else (joints, points)


def bind_pose(rig: Rig, needed: Iterable[int]) -> Floats | None:
    """The matrices in which the skin was bound, if it has the `needed` joints. Other joints ride along."""
    skin, rest = skin_of(rig), rig.rest_pose.matrices
    if not len(skin.bound_joints) or not set(needed) <= set(skin.bound_joints.tolist()):
        return None
    moves = dict(
        zip(
            skin.bound_joints.tolist(),
            np.linalg.pinv(rest[skin.bound_joints] @ skin.inverse_binds),
            strict=True,
        )
    )
    for joint, parent in enumerate(rig.parents.tolist()):
        moves.setdefault(joint, moves.get(parent, moves[int(skin.bound_joints.min())]))
    return np.asarray(np.array([moves[joint] for joint in range(len(rig))]) @ rest)
