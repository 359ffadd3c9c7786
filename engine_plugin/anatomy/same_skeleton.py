"""Tells whether two humanoid rigs are builds of one skeleton, so that keys can be copied by name."""

from collections.abc import Mapping

import numpy as np

from engine_plugin.anatomy.channels import departs, orientations, with_held
from engine_plugin.anatomy.neutral import borrowed_t_pose, clip_t_pose, neutral_t_pose
from engine_plugin.anatomy.sampling import joint_matrices
from engine_plugin.anatomy.t_pose import TPose
from engine_plugin.anatomy.twist import twist_bones
from engine_plugin.assets.arrays import Floats
from engine_plugin.assets.binding import shared_joints
from engine_plugin.assets.clip import Clip, curves_of, rekeyed
from engine_plugin.assets.immutable import replaced
from engine_plugin.assets.quaternions import normalize, to_matrix
from engine_plugin.assets.rig import Rig, skin_of

# Distances are in leg lengths, and angles in degrees. Of each pair, the second is for a T-pose that had to
# be estimated from a frame of a motion.
_SAME_PLACE = 0.004
_SAME_STANCE = 0.006, 0.06
_SAME_AXES = 3, 35
_STRETCH = 0.1  # A joint whose translation is animated may rest this far from its twin.
_SAME_BONE = 0.9  # The cosine between a bone's directions in the spaces of its two parents.


def source_t_pose(clip: Clip, rig: Rig) -> TPose:
    """The T-pose to read the clip against. A rig with the same axes shows it better than any frame does."""
    source, target = clip_t_pose(clip), neutral_t_pose(rig)
    if target.figure.posed or len(skin_of(clip.rig).bound_joints) or not _rests_in_a_frame(clip, source):
        return source
    twins = shared_joints(clip.rig, rig)
    if not _same_tree(source, target, twins) or _axes_miss(source, target, twins) > _SAME_AXES[1]:
        return source
    limbs = [joint for joint in _body(source) if joint != source.figure.joints["hips"]]
    theirs = normalize(clip.rig.rest_pose.translations[limbs])
    ours = normalize(target.figure.rig.rest_pose.translations[[twins[joint] for joint in limbs]])
    if np.mean((theirs * ours).sum(axis=1) >= _SAME_BONE * (theirs * theirs).sum(axis=1)) < 0.8:
        return source
    return borrowed_t_pose(clip, target, twins)


def bound_by_name(clip: Clip, rig: Rig) -> Clip | None:
    """The clip with its own keys, if the rigs agree in bones, size, axes, facing and ground. Else None."""
    source, target, twins = clip_t_pose(clip), neutral_t_pose(rig), shared_joints(clip.rig, rig)
    if not _same_tree(source, target, twins) or not _same_bones(clip, source, target, twins):
        return None
    is_estimate = source.figure.posed or target.figure.posed or _rests_in_a_frame(clip, source)
    if (
        not _same_stance(source, target, is_estimate)
        or _axes_miss(source, target, twins) > _SAME_AXES[is_estimate]
    ):
        return None
    if not {bone.joint for bone in twist_bones(target.figure)} <= set(twins.values()):
        return None
    if not is_estimate and not _same_extras(source, target, twins):
        return None
    try:
        bound = clip.bind(rig)
    except (KeyError, ValueError):  # A name is ambiguous, or nothing that it keys is there.
        return None

    # What the clip leaves unkeyed has to rest as it does in the source.
    body = _body(source)
    members = [joint for joint in (*body, *(j for j, _ in source.any_digits.values())) if joint in twins]
    rests = with_held(clip.channels, clip.rig.rest_pose, members)[len(clip.channels) :]
    held = [c for rest in rests if departs(c := rest._replace(target=twins[int(rest.target)]), rig.rest_pose)]
    if held := [
        channel for channel in held if channel.path == "rotation" or channel.target == twins[body[0]]
    ]:
        bound = replaced(rekeyed(clip, rig, [*bound.channels, *held]), unmatched=bound.unmatched)

    times = np.linspace(0, clip.duration, 5)
    wanted = joint_matrices(clip.rig, curves_of(clip), body, times)
    found = joint_matrices(rig, curves_of(bound), [twins[joint] for joint in body], times)
    miss = np.linalg.norm((wanted - found)[..., :3, 3], axis=-1).max()
    return bound if miss < _SAME_PLACE * target.figure.leg_length else None


def _body(t_pose: TPose) -> list[int]:
    """The hips, and then the joints with roles and those between them."""
    figure, lineage = t_pose.figure, t_pose.kinematics.lineage
    hips = figure.joints["hips"]
    return [hips, *sorted({j for joint in figure.joints.values() for j in lineage(joint)} - {*lineage(hips)})]


def _rests_in_a_frame(clip: Clip, t_pose: TPose) -> bool:
    """Whether the T-pose is an estimate, as in a file without a skin that rests in one of its frames."""
    figure = t_pose.figure
    if figure.posed or len(skin_of(clip.rig).joints):
        return figure.posed
    bent = [
        figure.segments[role].direction @ figure.segments[role.replace("lower", "upper")].direction < 0.999
        for role in figure.segments
        if "lower" in role
    ]
    if not any(bent) or not clip.duration:
        return False
    joints = list(figure.joints.values())
    frames = joint_matrices(clip.rig, curves_of(clip), joints, np.linspace(0, clip.duration, 48))[..., :3, 3]
    misses = np.abs(frames - figure.rest[joints]).max(axis=(1, 2)) / figure.leg_length
    ends = [
        figure.across(part)
        for part in ("lower_arm", "hand", "lower_leg", "foot")
        if f"left_{part}" in figure.joints and f"right_{part}" in figure.joints
    ]
    is_lopsided = (
        np.abs(np.reshape(ends, (-1, 3)) @ figure.frame[:, 1:]).max(initial=0) > 0.02 * figure.leg_length
    )
    return bool(is_lopsided and misses.min() < 0.1)


def _same_tree(source: TPose, target: TPose, twins: Mapping[int, int]) -> bool:
    """Whether the body's joints have the same names, roles and parents."""
    theirs, ours = source.kinematics.parents, target.kinematics.parents
    roles = {role: twins.get(joint) for role, joint in source.figure.joints.items()}
    return roles == dict(target.figure.joints) and all(
        joint in twins and twins.get(theirs[joint], -1) == ours[twins[joint]] for joint in _body(source)[1:]
    )


def _same_bones(clip: Clip, source: TPose, target: TPose, twins: Mapping[int, int]) -> bool:
    """Whether each joint below the hips has the same offset from its parent."""
    leg, rig = target.figure.leg_length, target.figure.rig
    joints = [j for j in (*_body(source)[1:], *(j for j, _ in source.any_digits.values())) if j in twins]
    joints = [joint for joint in joints if source.kinematics.parents[joint] in twins]
    ours = [twins[joint] for joint in joints]
    gaps = source.figure.rig.rest_pose.translations[joints] - rig.rest_pose.translations[ours]
    misses = np.linalg.norm(
        np.einsum("jab,jb->ja", rig.rest_pose.matrices[rig.parents[ours], :3, :3], gaps), axis=1
    )
    moving = [g.targets[g.moving()] for g in curves_of(clip) if g.path == "translation"]
    is_free = np.isin(joints, np.concatenate([list(source.kinematics.leaders), *moving]))
    limits = np.where(is_free, _STRETCH, _SAME_PLACE)
    return bool((misses < limits * leg).all() and abs(source.figure.leg_length - leg) < _SAME_PLACE * leg)


def _same_stance(source: TPose, target: TPose, is_estimate: bool) -> bool:
    """Whether both face one way, and stand on one spot with their ankles equally high."""
    leg, up = target.figure.leg_length, target.figure.up
    pelvis = [
        t.positions[[t.figure.joints[f"{s}_upper_leg"] for s in ("left", "right")]].mean(axis=0)
        for t in (source, target)
    ]
    rise = abs(float((pelvis[0] - pelvis[1]) @ up)) if source.grounded else 0.0
    return bool(
        np.abs(source.figure.frame - target.figure.frame).max() < np.radians(_SAME_AXES[0])
        and np.linalg.norm(source.home - target.home) < (0.3 if is_estimate else 0.02) * leg
        and rise < _SAME_STANCE[is_estimate] * leg
    )


def _same_extras(source: TPose, target: TPose, twins: Mapping[int, int]) -> bool:
    """Whether the bones without a role have the same axes too. Fingers are compared in a flat hand."""
    flat = [dict(t_pose.any_digits.values()) for t_pose in (source, target)]
    digits = {below for joint in flat[0] for below in source.figure.below(joint)}
    hung = set(source.figure.below(source.figure.joints["hips"])) & set(source.figure.rig.bones.tolist())
    joints = [
        joint for joint in twins if joint in hung - digits or (joint in flat[0] and twins[joint] in flat[1])
    ]
    theirs = _axes(source, joints, flat[0])
    return _widest_angle(theirs, _axes(target, [twins[j] for j in joints], flat[1])) < 3 * _SAME_AXES[0]


def _axes_miss(source: TPose, target: TPose, twins: Mapping[int, int]) -> float:
    """In degrees, by how much the axes of the joints with roles differ in the T-pose."""
    joints = list(source.figure.joints.values())
    return _widest_angle(_axes(source, joints, {}), _axes(target, [twins[joint] for joint in joints], {}))


def _axes(t_pose: TPose, joints: list[int], turns: Mapping[int, Floats]) -> Floats:
    """The joints' axes in the T-pose or with these `turns`, in the character's frame."""
    turned = to_matrix([turns.get(joint, t_pose.turns[joint]) for joint in joints])
    return np.asarray(
        t_pose.figure.frame.T @ turned @ orientations(t_pose.figure.rig.rest_pose.matrices[joints])
    )


def _widest_angle(one: Floats, other: Floats) -> float:
    cosines = (np.einsum("jab,jab->j", one, other) - 1) / 2
    return float(np.degrees(np.arccos(np.clip(cosines.min(), -1, 1))))
