"""Gives all parts of a model one palette, so that skinned, rigid and static parts need one path."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine_plugin.assets import quaternions
from engine_plugin.assets.arrays import Floats, Ints, frozen
from engine_plugin.assets.errors import ModelError
from engine_plugin.assets.mesh import Mesh, Skin
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.skin_sample import NO_SKIN, SkinSample

_SKIN_SAMPLES = 4000


class PartBinding(NamedTuple):
    """A mesh's vertices in terms of the palette. Strongest first, and every row totals 1."""

    entries: Ints  # (vertices, n)
    weights: Floats  # (vertices, n)


class Binding(NamedTuple):
    """A palette entry is a joint with an inverse bind. Only pairs that some vertex uses get one."""

    joints: Ints  # ascending; -1 stands for the model itself
    inverse_binds: Floats  # (entries, 4, 4)
    parts: tuple[PartBinding, ...]


def bind_meshes(rig: Rig, meshes: Sequence[Mesh]) -> Binding:
    pairs: dict[tuple[int, bytes], Floats] = {}
    unsorted = []
    for mesh in meshes:
        joints, inverse_binds, slots, weights = _influences(rig, mesh)
        keys = {}
        for slot in np.flatnonzero(np.bincount(slots.ravel())).tolist():
            keys[slot] = int(joints[slot]), inverse_binds[slot].tobytes()
            pairs[keys[slot]] = inverse_binds[slot]
        unsorted.append((keys, slots, weights))

    entry_of = {key: entry for entry, key in enumerate(sorted(pairs, key=lambda key: key[0]))}
    parts = []
    for keys, slots, weights in unsorted:
        entries = np.zeros(max(keys, default=0) + 1, dtype=np.int32)
        entries[list(keys)] = [entry_of[key] for key in keys.values()]
        parts.append(PartBinding(frozen(entries[slots]), frozen(weights)))
    return Binding(
        frozen(np.array([joint for joint, _ in entry_of], dtype=np.int32)),
        frozen(np.array([pairs[key] for key in entry_of]).reshape(-1, 4, 4)),
        tuple(parts),
    )


def rest_skin(rig: Rig) -> Skin:
    """The skin of a mesh that has none of its own: every joint, bound in the rest pose."""
    return Skin(np.arange(len(rig)), np.linalg.pinv(rig.rest_pose.matrices))


def _influences(rig: Rig, mesh: Mesh) -> tuple[Ints, Floats, Ints, Floats]:
    """Joints and inverse binds, and per vertex the slots in those with their weights."""
    identity = np.eye(4)[None]
    if mesh.joints is None or mesh.weights is None:
        node = -1 if mesh.node is None else rig.index(mesh.node)
        shape = len(mesh.positions), 1
        return np.array([node]), identity, np.zeros(shape, np.int32), np.ones(shape, np.float32)
    skin = mesh.skin or rest_skin(rig)
    joints, inverse_binds = skin.joints, skin.inverse_binds
    weighted = mesh.weights > 0
    if mesh.joints[weighted].max(initial=-1) >= len(joints) or joints.max(initial=-1) >= len(rig):
        raise ModelError(f"mesh {mesh.name!r} is bound to a joint beyond the rig's {len(rig)}")
    slots, weights = np.array(mesh.joints), np.array(mesh.weights)
    loose = ~weighted[:, 0]
    slots[loose, 0], weights[loose, 0] = len(joints), 1
    slots = np.where(weighted, slots, slots[:, :1])  # a slot without weight must not claim an entry
    return np.append(joints, -1), np.concatenate([inverse_binds, identity]), slots, weights


def find_vertex(meshes: Sequence[Mesh], index: int) -> tuple[Mesh, int]:
    """From an index among the vertices of all parts: the part, and the index there."""
    for mesh in meshes:
        if index < len(mesh.positions):
            return mesh, index
        index -= len(mesh.positions)
    raise IndexError("there are not so many vertices")


def morphed_positions(mesh: Mesh, morph_weights: Floats) -> Floats:
    positions = mesh.positions.astype(np.float64)
    for target in mesh.morph_targets:
        if weight := morph_weights[target.morph]:
            positions += weight * target.positions
    return positions


def skin_linear(positions: Floats, part: PartBinding, palette: Floats) -> Floats:
    """Linear blend skinning with a palette of (entries, 3 or 4, 4)."""
    skinned = np.zeros((len(positions), 3))
    for entries, weights in zip(part.entries.T, part.weights.T, strict=True):
        rows = palette[entries, :3]
        skinned += weights[:, None] * (np.einsum("vij,vj->vi", rows[..., :3], positions) + rows[..., 3])
    return skinned


def strongest(part: PartBinding, count: int) -> PartBinding:
    """With at most `count` weights a vertex, which again total 1."""
    if count >= part.weights.shape[1]:
        return part
    weights = part.weights[:, :count].astype(np.float64)
    return PartBinding(part.entries[:, :count], weights / weights.sum(axis=1, keepdims=True))


def skin_dual(positions: Floats, part: PartBinding, palette: Floats) -> Floats:
    """Dual-quaternion skinning.

    For each vertex, an entry counts as the rigid motion that has its rotation and puts the vertex where the
    entry does. For rigid entries that is the usual blend, and it also carries scale and mirrors.
    """
    rotations = _rotations(palette[:, :3, :3].astype(np.float64))
    real, dual = np.zeros((2, len(positions), 4))
    for entries, weights in zip(part.entries.T, part.weights.T, strict=True):
        opposed = np.einsum("vi,vi->v", rotations[entries], rotations[part.entries[:, 0]]) < 0
        turn = rotations[entries] * np.where(opposed, -weights, weights)[:, None]
        moved = skin_linear(positions, PartBinding(entries[:, None], np.ones((len(entries), 1))), palette)
        real += turn
        dual += quaternions.multiply(np.pad(moved, ((0, 0), (0, 1))), turn)
    return np.asarray(
        quaternions.multiply(dual, quaternions.inverse(real))[:, :3] / (real**2).sum(1)[:, None]
    )


def _rotations(linear: Floats) -> Floats:
    """The turn of each matrix's X axis and XY plane. A mirror counts as a turn times -1."""
    x = quaternions.normalize(linear[..., 0]) * np.where(np.linalg.det(linear) < 0, -1, 1)[:, None]
    z = quaternions.normalize(np.cross(linear[..., 0], linear[..., 1]))
    turns = quaternions.from_matrix(np.stack([x, np.cross(z, x), z], axis=-1))
    return np.where((z**2).sum(axis=1, keepdims=True) > 0.5, turns, quaternions.IDENTITY)


def sample_skin(meshes: Sequence[Mesh], binding: Binding) -> SkinSample:
    step = 1 + sum(len(mesh.positions) for mesh in meshes) // _SKIN_SAMPLES
    entries = np.concatenate([part.entries[::step, 0] for part in binding.parts])
    points = np.concatenate([mesh.positions[::step] for mesh in meshes])
    binds, joints = binding.inverse_binds[entries], binding.joints[entries]
    local = np.einsum("vij,vj->vi", binds[:, :3, :3], points) + binds[:, :3, 3]
    skin = max((mesh.skin for mesh in meshes if mesh.skin), key=lambda skin: len(skin.joints), default=None)
    bound = (skin.joints, skin.inverse_binds) if skin else (NO_SKIN.bound_joints, NO_SKIN.inverse_binds)
    parts = np.repeat(np.arange(len(meshes), dtype=np.int32), [len(m.positions[::step]) for m in meshes])
    kept = joints >= 0
    return SkinSample(frozen(joints[kept]), frozen(local[kept]), *bound, frozen(parts[kept]))
