"""Puts the meshes of one file on the rig of another, by joint name."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.assets.arrays import Floats, frozen
from engine_plugin.assets.binding import match_morph, shared_joints
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.likeness import SAME_SHAPE, likeness
from engine_plugin.assets.mesh import (
    Mesh,
    Skin,
    made_for,
    material_morphs,
    morphs_used,
    origin_of,
    with_material_morphs,
)
from engine_plugin.assets.rig import Rig
from engine_plugin.assets.skinning import rest_skin

MISFIT = 0.15  # Skin stretches over bones that differ by less than this share, and still looks right.


def rebind(meshes: Sequence[Mesh], rig: Rig) -> tuple[tuple[Mesh, ...], list[str]]:
    """The meshes with this rig's joints and morphs, and what the user should be warned of."""
    groups: dict[Rig, list[int]] = {}
    for place, mesh in enumerate(meshes):
        if (
            (origin := origin_of(mesh)) is not None
            and origin.rest_pose.rotations is not rig.rest_pose.rotations
            and origin != rig
        ):
            groups.setdefault(origin, []).append(place)
    result, notes = list(meshes), []
    for origin, places in groups.items():
        move = _ByName(origin, rig, [meshes[place] for place in places])
        for place in places:
            if not move.is_needless(meshes[place]):
                result[place] = move.mesh(meshes[place])
        notes += move.notes()
    return tuple(result), notes


class Move:
    """From the rig that some meshes were made for to another.

    For each joint of the origin, `joints` has the one that takes its place, and `changes` the matrix into
    that one's space. Morphs that are not in `morphs` are left out.
    """

    def __init__(
        self, origin: Rig, rig: Rig, joints: list[int], changes: Floats, morphs: dict[int, int]
    ) -> None:
        self._origin, self._rig, self._joints, self._changes, self._morphs = (
            origin,
            rig,
            joints,
            changes,
            morphs,
        )
        self._skins: dict[Skin | None, Skin] = {}

    def mesh(self, mesh: Mesh) -> Mesh:
        origin, morphs = self._origin, self._morphs
        node = None if mesh.node is None else origin.index(mesh.node)
        moved = replaced(
            mesh,
            node=None if node is None else self._joints[node],
            morph_targets=tuple(
                one._replace(morph=morphs[one.morph]) for one in mesh.morph_targets if one.morph in morphs
            ),
        )
        changes = (
            one._replace(morph=morphs[one.morph]) for one in material_morphs(mesh) if one.morph in morphs
        )
        moved = with_material_morphs(moved, changes)
        if mesh.joints is not None:
            if mesh.skin not in self._skins:
                skin = mesh.skin or rest_skin(origin)
                self._skins[mesh.skin] = self._skin(skin.joints.tolist(), skin.inverse_binds)
            moved = replaced(moved, skin=self._skins[mesh.skin])
        elif node is not None and not np.allclose(self._changes[node], np.eye(4), atol=1e-6):
            # A rigid part has no matrix of its own, so it becomes a skin of one joint.
            joints, weights = (
                frozen(np.full((len(mesh.positions), 1), v)) for v in (np.int32(0), np.float32(1))
            )
            moved = replaced(moved, skin=self._skin([node], np.eye(4)[None]), joints=joints, weights=weights)
        return made_for(moved, self._rig)

    def is_needless(self, mesh: Mesh) -> bool:
        joints = used_joints(mesh, self._origin) if mesh.skin is None else mesh.skin.joints.tolist()
        return (
            all(self._joints[joint] == joint for joint in joints)
            and np.allclose(self._changes[joints], np.eye(4), atol=1e-6)
            and all(self._morphs.get(morph) == morph for morph in morphs_used(mesh))
        )

    def _skin(self, joints: list[int], inverse_binds: Floats) -> Skin:
        return Skin([self._joints[joint] for joint in joints], self._changes[joints] @ inverse_binds)


class _ByName(Move):
    def __init__(self, origin: Rig, rig: Rig, meshes: Sequence[Mesh]) -> None:
        found = {morph: match_morph(origin, rig, morph) for mesh in meshes for morph in morphs_used(mesh)}
        morphs = {morph: morph if morph in twins else twins[0] for morph, twins in found.items() if twins}
        super().__init__(origin, rig, [], np.tile(np.eye(4), (len(origin), 1, 1)), morphs)
        self._meshes, self._dropped = meshes, sorted(found.keys() - morphs.keys())
        self._used = sorted({joint for mesh in meshes for joint in used_joints(mesh, origin)})
        self._twins = _twins(origin, rig)
        needed = set(self._used) | set(origin.parents[self._used].tolist())
        alike = likeness(origin, rig, {joint: twin for joint, twin in self._twins.items() if joint in needed})
        misses = (alike.in_joint_spaces, alike.in_model_space) if alike else (0.0, 0.0)
        self._misfit, size = min(misses), alike.size if alike else 1.0
        keeps_axes = misses[0] < max(misses[1], SAME_SHAPE)
        space = np.eye(4)
        space[:3, :3] = size * (alike.turn if alike and misses[1] < MISFIT else np.eye(3))

        theirs, ours = origin.rest_pose.matrices, rig.rest_pose.matrices
        for joint, parent in enumerate(origin.parents.tolist()):
            if (twin := self._twins.get(joint)) is not None:
                change = np.linalg.pinv(ours[twin, :3, :3]) @ space[:3, :3] @ theirs[joint, :3, :3]
                if not keeps_axes:
                    self._changes[joint, :3, :3] = change
                elif not 1 / 1.5 < (unit := float(np.linalg.norm(change)) / np.sqrt(3)) < 1.5 and unit:
                    self._changes[joint, :3, :3] *= unit  # The files use other units.
            elif parent >= 0:
                twin = self._joints[parent]
                self._changes[joint] = self._changes[parent] @ np.linalg.pinv(theirs[parent]) @ theirs[joint]
            else:
                twin, self._changes[joint] = 0, np.linalg.pinv(ours[0]) @ theirs[joint]
            self._joints.append(twin)

    def notes(self) -> list[str]:
        origin, notes = self._origin, []
        names = _listed(list(dict.fromkeys(mesh.name for mesh in self._meshes)))
        # The node of a rigid part only places it, so it is no loss where it hangs from a joint that is there.
        bones = set(origin.bones.tolist())
        lost = [
            j
            for j in self._used
            if j not in self._twins and (j in bones or origin.parents[j] not in self._twins)
        ]
        if lost:
            notes.append(
                f"the meshes {names} were made for another skeleton. This rig lacks their joints "
                f"{_listed([origin.names[joint] for joint in lost])}, so those follow the nearest joint above"
            )
        if self._misfit > MISFIT:
            notes.append(
                f"the meshes {names} were made for a skeleton whose bones differ from this rig's by "
                f"{self._misfit:.0%} in proportions or axes, so they are distorted"
            )
        if dropped := [origin.morphs[morph].name for morph in self._dropped]:
            notes.append(
                f"this rig lacks the morphs {_listed(dropped)} of the meshes {names}, so they were left out"
            )
        return notes


def _twins(origin: Rig, rig: Rig) -> dict[int, int]:
    """By name. A rig that is the origin with other names, and perhaps more joints, keeps the indices."""
    twins = shared_joints(origin, rig)
    if len(twins) < len(origin) and np.array_equal(rig.parents[: len(origin)], origin.parents):
        same = {joint: joint for joint in range(len(origin))}
        alike = likeness(origin, rig, same)
        if twins.items() <= same.items() and (
            not alike or min(alike.in_joint_spaces, alike.in_model_space) < SAME_SHAPE
        ):
            return same
    return twins


def used_joints(mesh: Mesh, rig: Rig) -> list[int]:
    if mesh.joints is None or mesh.weights is None:
        return [] if mesh.node is None else [rig.index(mesh.node)]
    slots = np.flatnonzero(np.bincount(mesh.joints[mesh.weights > 0]))
    return [int(joint) for joint in (slots if mesh.skin is None else mesh.skin.joints[slots])]


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:4])) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
