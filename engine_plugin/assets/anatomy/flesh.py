"""A sample of a model's vertices, which shows what joints cannot: soles, crown, a limb of one joint."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine_plugin.assets.arrays import Floats, Ints

if TYPE_CHECKING:
    from engine_plugin.assets.mesh import Mesh, Skin
    from engine_plugin.assets.rig import Rig
    from engine_plugin.assets.skinning import Binding

_SAMPLES = 4000


class Flesh(NamedTuple):
    joints: Ints  # per point, the joint that moves it most
    points: Floats  # in that joint's space
    skin: "Skin | None" = None  # the one with the most joints


NO_FLESH = Flesh(np.zeros(0, dtype=np.int32), np.zeros((0, 3)))


def sample_flesh(meshes: Sequence["Mesh"], binding: "Binding") -> Flesh:
    step = 1 + sum(len(mesh.positions) for mesh in meshes) // _SAMPLES
    entries = np.concatenate([part.entries[::step, 0] for part in binding.parts])
    points = np.concatenate([mesh.positions[::step] for mesh in meshes])
    binds, joints = binding.inverse_binds[entries], binding.joints[entries]
    local = np.einsum("vij,vj->vi", binds[:, :3, :3], points) + binds[:, :3, 3]
    skin = max((mesh.skin for mesh in meshes if mesh.skin), key=lambda skin: len(skin.joints), default=None)
    return Flesh(joints[joints >= 0], local[joints >= 0], skin)


def flesh_at_rest(rig: "Rig", landmarks: Iterable[int]) -> tuple[Ints, Floats]:
    """Joints and model-space points. Empty, if the mesh does not line up with the `landmarks`."""
    joints, matrices = rig._flesh.joints, rig.rest_pose.matrices
    points = np.einsum("vij,vj->vi", matrices[joints, :3, :3], rig._flesh.points) + matrices[joints, :3, 3]
    apart = 0
    for joint in landmarks:
        if len(own := points[joints == joint] - matrices[joint, :3, 3]) > 7:
            gap = np.linalg.norm(np.clip(0, own.min(axis=0), own.max(axis=0)))
            apart += gap > np.linalg.norm(np.ptp(own, axis=0))
    return NO_FLESH[:2] if apart > 1 else (joints, points)


def bind_pose(rig: "Rig", needed: Iterable[int]) -> Floats | None:
    """The matrices in which the skin was bound, if it has the `needed` joints. Other joints ride along."""
    skin, rest = rig._flesh.skin, rig.rest_pose.matrices
    if skin is None or not set(needed) <= set(skin.joints.tolist()):
        return None
    moves = dict(
        zip(skin.joints.tolist(), np.linalg.pinv(rest[skin.joints] @ skin.inverse_binds), strict=True)
    )
    for joint, parent in enumerate(rig.parents.tolist()):
        moves.setdefault(joint, moves.get(parent, moves[int(skin.joints.min())]))
    return np.asarray(np.array([moves[joint] for joint in range(len(rig))]) @ rest)
