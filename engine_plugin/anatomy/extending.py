"""Gives a rig the joints, morphs and springs that the parts of another bring along."""

from collections.abc import Sequence

import numpy as np

from engine_plugin.anatomy.humanoid import figure_of
from engine_plugin.anatomy.tailoring import Fit
from engine_plugin.assets.avatar import Avatar, resized, with_joints
from engine_plugin.assets.binding import match_morph
from engine_plugin.assets.mesh import Mesh, morphs_used
from engine_plugin.assets.quaternions import decompose
from engine_plugin.assets.rebinding import used_joints
from engine_plugin.assets.rig import Morph, Rig, with_avatar


def with_extras(
    rig: Rig, other: Rig, meshes: Sequence[Mesh], fit: Fit, *, adds_joints: bool
) -> tuple[Rig, Fit, dict[int, int]]:
    """The rig with them at its end, the fit that uses them, and the new index of each of their morphs."""
    extras = _loose_joints(other, meshes, fit) if adds_joints else []
    names, parents, carriers = list(rig.names), rig.parents.tolist(), list(fit.carriers)
    for joint in extras:
        name = other.names[joint]
        while name in names:
            name += "'"
        parents.append(carriers[other.parents[joint]])
        carriers[joint] = len(names)
        names.append(name)
    # The new joints keep the body's units, so that springs and clips treat them as its own.
    added = fit.moves[extras] @ other.rest_pose.matrices[extras]
    matrices = np.concatenate([rig.rest_pose.matrices, added])
    local = decompose(np.linalg.pinv(matrices[parents[len(rig) :]]) @ added)

    morphs, places = list(rig.morphs), dict[int, int]()
    for morph in sorted({morph for mesh in meshes for morph in morphs_used(mesh)}):
        name, joint, weight = other.morphs[morph]
        places[morph] = next(iter(match_morph(other, rig, morph)), len(morphs))
        if places[morph] == len(morphs):
            morphs.append(Morph(name, max(carriers[joint], 0), weight))
    fit = fit._replace(carriers=carriers)
    avatar = _merged(
        rig.avatar, other, {other.names[joint]: names[carriers[joint]] for joint in extras}, rig, fit, places
    )
    if not extras and len(morphs) == len(rig.morphs):
        return with_avatar(rig, avatar), fit, places
    rest = rig.rest_pose
    grown = Rig(
        names,
        parents,
        *map(np.concatenate, zip((rest.translations, rest.rotations, rest.scales), local, strict=True)),
        morphs=morphs,
        bones=[*rig.bones.tolist(), *range(len(rig), len(names))],
        roles=rig.declared_roles,
    )
    return with_avatar(grown.with_anatomy(**rig.declared_anatomy), avatar), fit, places


def _loose_joints(other: Rig, meshes: Sequence[Mesh], fit: Fit) -> list[int]:
    """The branches without a twin that carry these parts, such as a cape's or a ponytail's."""
    figure = figure_of(other)
    inner = {above for joint in fit.twins for above in figure.kinematics.lineage(joint)}
    bones = set(other.bones.tolist())
    used = {joint for mesh in meshes for joint in used_joints(mesh, other) if joint in bones} - inner
    roots = {
        [above for above in figure.kinematics.lineage(joint) if above not in inner][-1] for joint in used
    }
    return sorted(joint for root in roots for joint in figure.below(root))


def _merged(
    own: Avatar, other: Rig, added: dict[str, str], rig: Rig, fit: Fit, morphs: dict[int, int]
) -> Avatar:
    """With the springs of the added joints, which meet the wearer's colliders, and the parts' expressions."""
    theirs = other.avatar
    expressions = {one.name: one for one in own.expressions}
    for one in theirs.expressions:
        if binds := {morphs[morph]: weight for morph, weight in one.morphs if morph in morphs}:
            known = expressions.get(one.name, one._replace(morphs=()))
            expressions[one.name] = known._replace(morphs=tuple((binds | dict(known.morphs)).items()))

    def renamed(name: str) -> str:
        return added.get(name) or rig.names[max(fit.carriers[other.index(name)], 0)]

    kept = Avatar(
        springs=tuple(
            bone._replace(colliders=tuple(range(len(own.colliders))))
            for bone in theirs.springs
            if bone.joint in added
        ),
        constraints=tuple(one for one in theirs.constraints if one.joint in added and fit.is_kin),
    )
    kept = resized(with_joints(kept, renamed), fit.size)
    return own._replace(
        expressions=tuple(expressions.values()),
        springs=own.springs + kept.springs,
        constraints=own.constraints + kept.constraints,
    )
